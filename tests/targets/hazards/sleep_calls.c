/* Short sleeps are timed by the collector. Signals, cancellation and jumps end them as ever. */
#include <errno.h>
#include <setjmp.h>
#include <signal.h>

#include "targets/contend.h"

static const struct timespec length = { .tv_nsec = 9000000 };
static _Atomic int stage;
static _Atomic bool jumps;
static sigjmp_buf top;

static void on_signal(int number)
{
	if (jumps) {
		jumps = false;
		siglongjmp(top, number);
	}
}

static void note_cleanup(void *unused)
{
	(void)unused;
	stage++;
}

static void *sleeper(void *unused)
{
	struct timespec rest = { -1, -1 };
	while (nanosleep(&length, &rest) == 0)
		;
	CHECK(errno == EINTR && rest.tv_sec == 0 && rest.tv_nsec >= 0);
	int error;
	errno = 0;
	while ((error = clock_nanosleep(CLOCK_MONOTONIC, 0, &length, &rest)) == 0)
		;
	CHECK(error == EINTR && errno == 0);
	CHECK(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, (void *)8, NULL) == EFAULT);
	CHECK(clock_nanosleep(CLOCK_THREAD_CPUTIME_ID, 0, &length, NULL) == EINVAL && errno == 0);
	while (usleep(9000) == 0)
		;
	CHECK(errno == EINTR);
	if (!sigsetjmp(top, 1))
		for (jumps = true;;)
			usleep(9000);
	contend();
	pthread_cleanup_push(note_cleanup, NULL);
	for (stage = 1;;)
		nanosleep(&length, NULL);
	pthread_cleanup_pop(0);
	return unused;
}

int main(void)
{
	alarm(60);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_RESTART },
		  NULL);
	pthread_t thread = start_thread(sleeper, NULL);
	while (!stage) {
		pthread_kill(thread, SIGUSR1);
		usleep(2000);
	}
	void *result;
	CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
	CHECK(result == PTHREAD_CANCELED && stage == 2);
	puts("ok");
}
