/* 5,000 short threads, started in batches against a held mutex. Per-thread profiler
 * state must be recycled: descriptors, mappings and resident memory stay bounded. */
#include "targets/target.h"

static pthread_mutex_t mu = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int arrived;
static int total;

static void *worker(void *arg)
{
	arrived++;
	pthread_mutex_lock(&mu);
	total++;
	pthread_mutex_unlock(&mu);
	return arg;
}

int main(void)
{
	alarm(60);
	for (int batch = 1; batch <= 100; batch++) {
		pthread_t t[50];
		pthread_mutex_lock(&mu);
		for (int i = 0; i < 50; i++)
			CHECK(pthread_create(&t[i], NULL, worker, NULL) == 0);
		while (arrived < batch * 50)
			usleep(100);
		pthread_mutex_unlock(&mu);
		for (int i = 0; i < 50; i++)
			pthread_join(t[i], NULL);
	}
	CHECK(total == 5000);
	long pages, mappings = 0;
	FILE *statm = fopen("/proc/self/statm", "r"), *maps = fopen("/proc/self/maps", "r");
	CHECK(statm && maps && fscanf(statm, "%*d %ld", &pages) == 1);
	for (int c; (c = getc(maps)) != EOF;)
		mappings += c == '\n';
	CHECK(fileno(maps) < 256 && mappings < 2000 && pages * getpagesize() < 256L << 20);
	puts("ok");
}
