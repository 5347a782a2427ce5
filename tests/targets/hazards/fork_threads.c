/* Forks while other threads contend a mutex and walk the loader's list. Each child then
 * contends too, and hangs if it needs a profiler or loader lock that was copied held. */
#include <link.h>
#include <sys/wait.h>

#include "targets/contend.h"

static pthread_mutex_t hot = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int stop;

static int visit(struct dl_phdr_info *i, size_t n, void *a)
{
	(void)i, (void)n, (void)a;
	usleep(500);
	return 1;
}

static void *busy(void *walk)
{
	while (!stop)
		if (walk) {
			dl_iterate_phdr(visit, NULL);
			usleep(100);
		} else {
			pthread_mutex_lock(&hot);
			usleep(20);
			pthread_mutex_unlock(&hot);
		}
	return NULL;
}

int main(void)
{
	alarm(60);
	pthread_t t[4];
	for (long i = 0; i < 4; i++)
		CHECK(pthread_create(&t[i], NULL, busy, i ? NULL : t) == 0);
	for (int i = 0; i < 20; i++) {
		int status;
		pid_t pid = fork();
		CHECK(pid >= 0);
		if (pid == 0) {
			alarm(30);
			contend();
			exit(0);
		}
		CHECK(waitpid(pid, &status, 0) == pid && status == 0);
	}
	stop = 1;
	for (int i = 0; i < 4; i++)
		pthread_join(t[i], NULL);
	puts("ok");
}
