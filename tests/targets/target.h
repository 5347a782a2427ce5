/* target.h: what the programs that the tests record share. It works from C and C++. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition)                                                                           \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);            \
			_exit(1);                                                                  \
		}                                                                                  \
	} while (0)

#define FAILS(call, error) CHECK((call) == -1 && errno == (error))
#define KEEPS_ERRNO(call) CHECK((errno = EDOM, (call) == 0 && errno == EDOM))

/* Keeps a function whole and under its own name. */
#ifdef __clang__
#define NAMED __attribute__((noinline))
#else
#define NAMED __attribute__((noipa))
#endif

static inline long now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000L + now.tv_nsec;
}

static inline pthread_t start_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;
	CHECK(pthread_create(&thread, NULL, function, argument) == 0);
	return thread;
}

/* A thread's state letter, and how often it has gone to sleep. */
static inline char thread_state(pid_t tid, long *sleeps)
{
	char text[4096];
	snprintf(text, sizeof text, "/proc/%d/status", tid);
	/* Raw calls, which are no cancellation points. */
	long fd = syscall(SYS_openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);
	long size = fd < 0 ? -1 : syscall(SYS_read, fd, text, sizeof text - 1);
	CHECK(size > 0 && syscall(SYS_close, fd) == 0);
	text[size] = '\0';
	const char *state = strstr(text, "\nState:\t"),
		   *switches = strstr(text, "\nvoluntary_ctxt_switches:");
	CHECK(state && switches);
	*sleeps = strtol(strchr(switches, ':') + 1, NULL, 10);
	return state[strlen("\nState:\t")];
}

/* A raw call, so that polling leaves no events. It is then unexplained time unless a sample catches
 * it, so a program whose rules must be decided defines TIMED_PAUSES. */
static inline void pause_briefly(void)
{
	struct timespec length = { 0, 200000 };
#ifdef TIMED_PAUSES
	nanosleep(&length, NULL);
#else
	syscall(SYS_nanosleep, &length, NULL);
#endif
}

/* The handshake for "it is blocked now": returns once the thread has published its id, and is
 * found in one and the same sleep twice. */
static inline void await_blocked(const pid_t *tid)
{
	for (long before = -1, sleeps = 0;; pause_briefly()) {
		pid_t known = __atomic_load_n(tid, __ATOMIC_ACQUIRE);
		bool asleep = known && thread_state(known, &sleeps) == 'S';
		if (asleep && sleeps == before)
			return;
		before = asleep ? sleeps : -1;
	}
}

static inline void publish_tid(pid_t *tid)
{
	__atomic_store_n(tid, gettid(), __ATOMIC_RELEASE);
}

/* Returns once some thread has gone to sleep on this mutex, which the caller holds. */
static inline void await_waiter(pthread_mutex_t *mutex)
{
	while (__atomic_load_n(&mutex->__data.__lock, __ATOMIC_ACQUIRE) < 2)
		pause_briefly();
}

struct scenario {
	const char *name;
	void (*run)(void);
};

/* Runs the one that the first argument names. The table ends with { 0 }. */
static inline void run_scenario(const struct scenario *scenarios, int argc, char **argv)
{
	CHECK(argc > 1);
	while (scenarios->name && strcmp(scenarios->name, argv[1]) != 0)
		scenarios++;
	CHECK(scenarios->run);
	scenarios->run();
}
