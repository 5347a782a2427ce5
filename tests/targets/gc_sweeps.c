/* Keeps one cell in each of many blocks, so that libgc must sweep them as the program refills them.
 * Prints how long that took. With an argument,
 * it refills them through a pointer from dlsym, which no hook sees.
 */
#include <dlfcn.h>
#include <gc.h>
#include <stdio.h>
#include <time.h>

enum {
	CELLS = 1 << 20,
	KEPT_ONE_IN = 64,
	CELL_SIZE = 24,
	NORMAL_KIND = 1
};

static void *volatile kept[CELLS / KEPT_ONE_IN];

static long long now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int main(int argc, char **argv)
{
	(void)argv;
	void *(*hidden)(size_t, int) = dlsym(RTLD_DEFAULT, "GC_generic_malloc");
	GC_INIT();
	GC_disable();
	for (int i = 0; i < CELLS; i++) {
		void *cell = GC_MALLOC(CELL_SIZE);
		if (i % KEPT_ONE_IN == 0)
			kept[i / KEPT_ONE_IN] = cell;
	}
	GC_enable();
	GC_gcollect();
	GC_disable();
	long long start_ns = now_ns();
	for (int i = 0; i < CELLS / 2; i++)
		if (!(argc > 1 ? hidden(CELL_SIZE, NORMAL_KIND) : GC_MALLOC(CELL_SIZE)))
			return 1;
	printf("%lld\n", now_ns() - start_ns);
	return 0;
}
