/* Contends before any library constructor (.preinit_array), in static constructors and
 * destructors, in thread_local and pthread key destructors (every round) and in atexit. */
#include <atomic>
#include <climits>
#include <cstdlib>

#include "targets/contend.h"

static std::atomic<int> steps;
static pthread_key_t key;

static void step()
{
	contend();
	steps++;
}

static void early(int, char **, char **)
{
	alarm(60);
	step();
}

[[gnu::used, gnu::section(".preinit_array")]] static void (*preinit)(int, char **, char **) = early;
struct Both {
	Both()
	{
		step();
	}
	~Both()
	{
		step();
	}
};
static Both global;

static void key_destructor(void *value)
{
	step();
	pthread_setspecific(key, value);
}

static void *worker(void *)
{
	thread_local Both local;
	pthread_setspecific(key, &local);
	return nullptr;
}

[[gnu::destructor(101)]] static void last()
{
	step();
	CHECK(steps == 7 + PTHREAD_DESTRUCTOR_ITERATIONS);
	puts("ok");
}

int main()
{
	pthread_t t;
	CHECK(atexit(step) == 0 && pthread_key_create(&key, key_destructor) == 0);
	CHECK(pthread_create(&t, nullptr, worker, nullptr) == 0);
	pthread_join(t, nullptr);
}
