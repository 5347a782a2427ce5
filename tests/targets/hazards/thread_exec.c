/* The first thread leaves early, and another calls exec while it holds a robust mutex. The kernel
 * then marks neither thread's death in the usual way. */
#include "targets/contend.h"

static void *survivor(void *program)
{
	pthread_mutexattr_t attributes;
	pthread_mutex_t robust;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	CHECK(pthread_mutex_init(&robust, &attributes) == 0 && pthread_mutex_lock(&robust) == 0);
	contend();
	execl(program, program, "again", (char *)NULL);
	_exit(1);
}

int main(int argc, char **argv)
{
	alarm(60);
	if (argc == 1) {
		start_thread(survivor, argv[0]);
		pthread_exit(NULL);
	}
	contend();
	puts("ok");
}
