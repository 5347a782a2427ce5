/* A fast timer's handler takes a lock of its own wherever it lands, inside the profiler too. The
 * signal mask must come through unchanged. */
#include <signal.h>
#include <sys/time.h>

#include "targets/contend.h"

static void on_timer(int number)
{
	static __thread pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
	(void)number;
	if (pthread_mutex_trylock(&own) == 0)
		pthread_mutex_unlock(&own);
}

int main(void)
{
	sigset_t before, after;
	sigemptyset(&before);
	sigaddset(&before, SIGUSR2);
	CHECK(sigprocmask(SIG_SETMASK, &before, NULL) == 0);
	CHECK(sigaction(SIGALRM,
			&(struct sigaction){ .sa_handler = on_timer, .sa_flags = SA_RESTART },
			NULL) == 0);
	CHECK(setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 100 }, { 0, 100 } }, NULL) == 0);
	for (int i = 0; i < 50; i++)
		contend();
	CHECK(setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL) == 0);
	CHECK(sigprocmask(SIG_SETMASK, NULL, &after) == 0);
	for (int number = 1; number < SIGSYS; number++)
		CHECK(sigismember(&before, number) == sigismember(&after, number));
	puts("ok");
}
