/* A static executable ignores LD_PRELOAD. It must still run, and a profiler should say
 * that it saw nothing rather than report no contention. */
#include "targets/contend.h"

int main(void)
{
	alarm(60);
	contend();
	puts("ok");
}
