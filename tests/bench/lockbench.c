/* Cost of one mutex lock+unlock pair.
 * usage: lockbench uncontended|contended [pairs per thread] [inside] [outside]
 * uncontended: one thread, after a second one has existed (so glibc uses atomics).
 * contended:   4 threads on one mutex at stack depth about 15; `inside` and
 *              `outside` are rounds of busy work in and between critical sections.
 * Prints wall-clock nanoseconds per pair. */
#include <sched.h>

#include "targets/target.h"

enum {
	THREADS = 4
};
static pthread_mutex_t mu = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t gate;
static long pairs, inside, outside, count;

static inline void work(long n)
{
	unsigned long x = 1;
	while (n-- > 0) {
		x = x * 6364136223846793005UL + 1;
		__asm__ volatile("" : "+r"(x));
	}
}

__attribute__((noinline)) static void descend(int depth)
{
	if (depth > 0) {
		descend(depth - 1);
		__asm__ volatile("");
		return;
	}
	for (long i = 0; i < pairs; i++) {
		pthread_mutex_lock(&mu);
		count++;
		work(inside);
		pthread_mutex_unlock(&mu);
		work(outside);
	}
}

static void *idle(void *a)
{
	return a;
}

/* Spread the workers over the allowed CPUs; left alone, a short run can stay on one. */
static void pin(long n)
{
	cpu_set_t all, one;
	if (sched_getaffinity(0, sizeof all, &all))
		return;
	n %= CPU_COUNT(&all);
	CPU_ZERO(&one);
	for (int c = 0; c < CPU_SETSIZE; c++)
		if (CPU_ISSET(c, &all) && n-- == 0)
			CPU_SET(c, &one);
	sched_setaffinity(0, sizeof one, &one);
}

static void *worker(void *a)
{
	static _Atomic long started;
	pin(started++);
	pthread_barrier_wait(&gate);
	descend(11);
	return a;
}

int main(int argc, char **argv)
{
	int contended = argc > 1 && !strcmp(argv[1], "contended");
	if (!contended && (argc < 2 || strcmp(argv[1], "uncontended"))) {
		fputs("usage: lockbench uncontended|contended [pairs] [inside] [outside]\n",
		      stderr);
		return 2;
	}
	pairs = argc > 2 ? atol(argv[2]) : contended ? 250000 : 10000000;
	inside = argc > 3 ? atol(argv[3]) : contended ? 50 : 0;
	outside = argc > 4 ? atol(argv[4]) : contended ? 50 : 0;
	pthread_t t[THREADS];
	long start_ns;
	if (contended) {
		pthread_barrier_init(&gate, NULL, THREADS + 1);
		for (long i = 0; i < THREADS; i++)
			pthread_create(&t[i], NULL, worker, NULL);
		start_ns = now_ns();
		pthread_barrier_wait(&gate);
		for (int i = 0; i < THREADS; i++)
			pthread_join(t[i], NULL);
	} else {
		pthread_create(&t[0], NULL, idle, NULL);
		pthread_join(t[0], NULL);
		start_ns = now_ns();
		descend(0);
	}
	printf("%.2f ns/pair\n", (double)(now_ns() - start_ns) / (double)count);
	return count != pairs * (contended ? THREADS : 1);
}
