/* Prints each signal that it gets and each line that it reads, until its input ends. It declines
 * the first Ctrl-Z. */
#include <signal.h>

#include "targets/target.h"

static int first_realtime;

static void say(int number)
{
	const char *text = number == SIGTSTP	      ? "declined\n"
			   : number == SIGTERM	      ? "signal TERM\n"
			   : number == first_realtime ? "signal first\n"
						      : "signal last\n";
	CHECK(write(STDOUT_FILENO, text, strlen(text)) > 0);
}

int main(void)
{
	struct sigaction action = { .sa_handler = say, .sa_flags = SA_RESTART };
	sigfillset(&action.sa_mask);
	first_realtime = SIGRTMIN;
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGRTMIN, &action, NULL);
	sigaction(SIGRTMAX, &action, NULL);
	action.sa_flags |= SA_RESETHAND;
	sigaction(SIGTSTP, &action, NULL);
	dprintf(STDOUT_FILENO, "ready %d %d\n", getpid(), getppid());
	for (char line[64]; fgets(line, sizeof line, stdin);)
		dprintf(STDOUT_FILENO, "read %s", line);
}
