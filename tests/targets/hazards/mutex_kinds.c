/* Normal, recursive, error-checking and adaptive mutexes, with and without priority
 * inheritance, keep their return codes. The last user unmaps each mutex at once, so
 * nothing may read a mutex after unlocking it. */
#include <errno.h>
#include <sys/mman.h>

#include "targets/target.h"

static int type;
static pid_t arrived;

static void *last_user(void *m)
{
	CHECK(pthread_mutex_trylock(m) == EBUSY);
	if (type == PTHREAD_MUTEX_ERRORCHECK || type == PTHREAD_MUTEX_RECURSIVE)
		CHECK(pthread_mutex_unlock(m) == EPERM);
	publish_tid(&arrived);
	CHECK(pthread_mutex_lock(m) == 0 && pthread_mutex_unlock(m) == 0);
	CHECK(pthread_mutex_destroy(m) == 0 && munmap(m, 4096) == 0);
	return NULL;
}

int main(void)
{
	alarm(60);
	const int types[] = { PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_RECURSIVE,
			      PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_ADAPTIVE_NP };
	for (int i = 0; i < 40; i++) {
		pthread_mutex_t *m = mmap(NULL, 4096, PROT_READ | PROT_WRITE,
					  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		pthread_mutexattr_t attr;
		pthread_mutexattr_init(&attr);
		pthread_mutexattr_settype(&attr, type = types[i % 4]);
		pthread_mutexattr_setprotocol(&attr,
					      i & 4 ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
		CHECK(m != MAP_FAILED && pthread_mutex_init(m, &attr) == 0 &&
		      pthread_mutex_lock(m) == 0);
		pthread_t t;
		arrived = 0;
		CHECK(pthread_create(&t, NULL, last_user, m) == 0);
		await_blocked(&arrived);
		if (type == PTHREAD_MUTEX_ERRORCHECK)
			CHECK(pthread_mutex_lock(m) == EDEADLK);
		if (type == PTHREAD_MUTEX_RECURSIVE)
			CHECK(pthread_mutex_lock(m) == 0 && pthread_mutex_unlock(m) == 0);
		CHECK(pthread_mutex_unlock(m) == 0);
		pthread_join(t, NULL);
	}
	puts("ok");
}
