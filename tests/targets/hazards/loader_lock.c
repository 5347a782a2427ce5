/* One thread waits for a mutex inside a dl_iterate_phdr callback while that mutex's owner
 * contends another. An unwinder that calls dl_iterate_phdr there closes a deadlock cycle. */
#include <link.h>

#include "targets/contend.h"

static pthread_mutex_t outer = PTHREAD_MUTEX_INITIALIZER;
static sem_t in_callback;

static int visit(struct dl_phdr_info *info, size_t size, void *arg)
{
	(void)info, (void)size, (void)arg;
	sem_post(&in_callback);
	pthread_mutex_lock(&outer);
	pthread_mutex_unlock(&outer);
	return 1;
}

static void *walker(void *arg)
{
	dl_iterate_phdr(visit, NULL);
	return arg;
}

int main(void)
{
	alarm(60);
	pthread_t t;
	sem_init(&in_callback, 0, 0);
	pthread_mutex_lock(&outer);
	CHECK(pthread_create(&t, NULL, walker, NULL) == 0);
	while (sem_wait(&in_callback)) {
	}
	await_waiter(&outer);
	contend();
	pthread_mutex_unlock(&outer);
	pthread_join(t, NULL);
	puts("ok");
}
