/* A library that is built twice, alike but for its names, so that each loads where the other was.
 * It also stands in for a preload of the program's own, and counts the calls that it sees. */
#include <dlfcn.h>

#include "targets/contend.h"

#ifndef PLUGIN
#define PLUGIN alpha
#endif
#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)

static pthread_mutex_t JOIN(PLUGIN, _lock) = PTHREAD_MUTEX_INITIALIZER;
static int tries;

NAMED static void JOIN(PLUGIN, _work)(void)
{
	contend();
	CHECK(pthread_mutex_lock(&JOIN(PLUGIN, _lock)) == 0 &&
	      pthread_mutex_unlock(&JOIN(PLUGIN, _lock)) == 0);
}

int plugin_run(void);

int plugin_run(void)
{
	JOIN(PLUGIN, _work)();
	return tries;
}

int pthread_rwlock_tryrdlock(pthread_rwlock_t *rwlock)
{
	tries++;
	return ((__typeof__(pthread_rwlock_tryrdlock) *)dlsym(RTLD_NEXT,
							      "pthread_rwlock_tryrdlock"))(rwlock);
}
