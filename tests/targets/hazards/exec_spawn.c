/* Contends, starts copies of itself by posix_spawn, vfork+exec and with an empty
 * environment, then execs itself. Every image contends; none may disturb another's trace. */
#include <limits.h>
#include <spawn.h>
#include <sys/wait.h>

#include "targets/contend.h"

static void reap(pid_t pid)
{
	int status;
	CHECK(pid > 0 && waitpid(pid, &status, 0) == pid && WIFEXITED(status) &&
	      WEXITSTATUS(status) == 7);
	contend();
}

int main(int argc, char **argv)
{
	alarm(60);
	contend();
	if (argc > 1 && !strcmp(argv[1], "child"))
		return 7;
	if (argc > 1)
		return puts("ok") < 0;
	static char self[PATH_MAX];
	CHECK(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
	static char *child[] = { self, "child", NULL }, *no_env[] = { NULL };
	pid_t pid;
	CHECK(posix_spawn(&pid, self, NULL, NULL, child, environ) == 0);
	reap(pid);
	CHECK(posix_spawn(&pid, self, NULL, NULL, child, no_env) == 0);
	reap(pid);
	/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): it is what is tested */
	if ((pid = vfork()) == 0) {
		execv(self, child);
		_exit(1);
	}
	reap(pid);
	execl(self, self, "last", (char *)NULL);
	return 1;
}
