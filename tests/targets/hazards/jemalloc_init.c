/* jemalloc takes pthread mutexes while it initialises, before a preload's constructor
 * has run. One arena and no thread cache make its own locks contended too. */
#include "targets/contend.h"

const char *malloc_conf = "narenas:1,tcache:false";
extern int mallctl(const char *, void *, size_t *, void *, size_t);

static void *worker(void *arg)
{
	for (int i = 0; i < 20000; i++) {
		char *p = malloc(i % 16 ? 64 : 100000);
		CHECK(p);
		memset(p, i, 64);
		free(p);
	}
	return arg;
}

int main(void)
{
	alarm(60);
	unsigned arenas = 0;
	size_t len = sizeof arenas;
	CHECK(mallctl("opt.narenas", &arenas, &len, NULL, 0) == 0 && arenas == 1);
	pthread_t t[4];
	for (int i = 0; i < 4; i++)
		CHECK(pthread_create(&t[i], NULL, worker, NULL) == 0);
	contend();
	for (int i = 0; i < 4; i++)
		pthread_join(t[i], NULL);
	puts("ok");
}
