/* Reads its own wake-ups back from the arena, and prints "ok" if just those that woke somebody are
 * there. */
#include <limits.h>
#include <sys/shm.h>
#include <threads.h>

#include "shared_memory.h"
#include "targets/target.h"

int old_wait(void *, pthread_mutex_t *), old_signal(void *), old_broadcast(void *);
__asm__(".symver old_wait,pthread_cond_wait@GLIBC_2.2.5\n"
	".symver old_signal,pthread_cond_signal@GLIBC_2.2.5\n"
	".symver old_broadcast,pthread_cond_broadcast@GLIBC_2.2.5");

static const struct ms_arena *arena;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static mtx_t c11_mutex;
static pthread_barrier_t barrier;
static pid_t sleeper_tid;

/* A thread's events all fit its first block. */
static int count_wakes(uintptr_t object)
{
	const struct ms_slot *slot = arena->slots;
	while (!slot->live || slot->tid != gettid())
		CHECK(++slot < arena->slots + arena->slot_pool.used);
	const struct ms_stream_block *block = &arena->blocks[slot->first_block - 1];
	CHECK(!block->next);
	int count = 0;
	const struct ms_release_event *event;
	for (uint32_t at = 0; at < block->used; at += event->size) {
		event = (const void *)(block->bytes + at);
		count += event->code == MS_EVENT_WAKE && event->stack &&
			 event->instance == (object | MS_FUTEX_INSTANCE);
	}
	return count;
}

static void unlock(void *locked)
{
	pthread_mutex_unlock(locked);
}

#define SLEEPER(name, lock, call)                                                                  \
	static void *name(void *condition)                                                         \
	{                                                                                          \
		pthread_mutex_lock(lock);                                                          \
		pthread_cleanup_push(unlock, lock);                                                \
		publish_tid(&sleeper_tid);                                                         \
		CHECK((call) == 0);                                                                \
		pthread_cleanup_pop(1);                                                            \
		return NULL;                                                                       \
	}

SLEEPER(sleep_posix, &mutex, pthread_cond_wait(condition, &mutex))
SLEEPER(sleep_old, &mutex, old_wait(condition, &mutex))
SLEEPER(sleep_c11, (pthread_mutex_t *)&c11_mutex, cnd_wait(condition, &c11_mutex))

static pthread_t start_sleeper(void *(*function)(void *), void *object)
{
	sleeper_tid = 0;
	pthread_t thread = start_thread(function, object);
	await_blocked(&sleeper_tid);
	return thread;
}

/* Of three calls, the first finds nobody, and the third only one who is woken already. */
#define EXPECT_ONE_WAKE(sleeper, wake)                                                             \
	do {                                                                                       \
		static pthread_cond_t storage;                                                     \
		void *condition = &storage;                                                        \
		CHECK(wake(condition) == 0);                                                       \
		pthread_t thread = start_sleeper(sleeper, condition);                              \
		CHECK(wake(condition) == 0 && wake(condition) == 0);                               \
		CHECK(pthread_join(thread, NULL) == 0 && count_wakes((uintptr_t)condition) == 1);  \
	} while (0)

static void *arrive_first(void *unused)
{
	publish_tid(&sleeper_tid);
	pthread_barrier_wait(&barrier);
	CHECK(count_wakes((uintptr_t)&barrier) == 0);
	return unused;
}

static pthread_key_t key;

/* The destructor of a later key runs after the collector's, in each round. */
static void expect_exit_wake(void *rounds)
{
	static int round;
	CHECK(count_wakes(pthread_self()) == (++round >= PTHREAD_DESTRUCTOR_ITERATIONS - 1));
	CHECK(pthread_setspecific(key, rounds) == 0);
}

static void *end_when_joined(void *unused)
{
	CHECK(pthread_key_create(&key, expect_exit_wake) == 0 && pthread_setspecific(key, "") == 0);
	await_blocked(&(pid_t){ getpid() });
	return unused;
}

int main(void)
{
	const char *address = getenv(MS_ARENA_VARIABLE);
	CHECK(address && mtx_init(&c11_mutex, mtx_plain) == thrd_success);
	arena = shmat((int)strtol(address, NULL, 10), NULL, SHM_RDONLY);
	CHECK((intptr_t)arena != -1);
	EXPECT_ONE_WAKE(sleep_posix, pthread_cond_signal);
	EXPECT_ONE_WAKE(sleep_posix, pthread_cond_broadcast);
	EXPECT_ONE_WAKE(sleep_old, old_signal);
	EXPECT_ONE_WAKE(sleep_old, old_broadcast);
	EXPECT_ONE_WAKE(sleep_c11, cnd_signal);
	EXPECT_ONE_WAKE(sleep_c11, cnd_broadcast);

	static pthread_cond_t deserted = PTHREAD_COND_INITIALIZER;
	pthread_t thread = start_sleeper(sleep_posix, &deserted);
	CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0);
	CHECK(pthread_cond_signal(&deserted) == 0 && count_wakes((uintptr_t)&deserted) == 0);

	CHECK(pthread_barrier_init(&barrier, NULL, 2) == 0);
	thread = start_sleeper(arrive_first, NULL);
	pthread_barrier_wait(&barrier);
	CHECK(pthread_join(thread, NULL) == 0 && count_wakes((uintptr_t)&barrier) == 1);

	CHECK(pthread_join(start_thread(end_when_joined, NULL), NULL) == 0);
	puts("ok");
}
