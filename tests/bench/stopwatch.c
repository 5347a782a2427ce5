/* Runs a command and writes its wall time, in nanoseconds, to descriptor 3. Recorded along with the
 * command, it leaves out the time that `record` takes before and after. */
#include <spawn.h>
#include <sys/wait.h>

#include "targets/target.h"

int main(int argc, char **argv)
{
	pid_t pid;
	int status;
	long start_ns = now_ns();
	CHECK(argc > 1 && posix_spawnp(&pid, argv[1], NULL, NULL, argv + 1, environ) == 0);
	CHECK(waitpid(pid, &status, 0) == pid && status == 0);
	return dprintf(3, "%ld\n", now_ns() - start_ns) < 0;
}
