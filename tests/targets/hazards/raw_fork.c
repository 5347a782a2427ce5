/* Forks in the two ways that run no fork handlers. A child that went on writing to its parent's
 * buffers would garble them. */
#include <signal.h>
#include <sys/wait.h>

#include "targets/contend.h"

static void churn(void)
{
	static pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
	for (int i = 0; i < 20000; i++)
		CHECK(pthread_mutex_lock(&own) == 0 && pthread_mutex_unlock(&own) == 0);
}

static void run_child(pid_t pid)
{
	CHECK(pid >= 0);
	churn();
	if (pid == 0)
		_exit(0);
	int status;
	CHECK(waitpid(pid, &status, 0) == pid && status == 0);
	contend();
}

int main(void)
{
	alarm(60);
	churn();
	run_child(_Fork());
	run_child((pid_t)syscall(SYS_clone, SIGCHLD, 0L, 0L, 0L, 0L));
	puts("ok");
}
