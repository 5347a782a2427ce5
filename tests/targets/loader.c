/* Loads, runs and unloads each library in turn, and prints what each returns. With "gc", it loads
 * libgc late instead, and prints its count of collections. */
#include <dlfcn.h>

#include "targets/target.h"

static void *find(void *library, const char *name)
{
	void *symbol = dlsym(library, name);
	CHECK(symbol);
	return symbol;
}

static void collect_late(void)
{
	void *library = dlopen("libgc.so.1", RTLD_NOW | RTLD_LOCAL);
	CHECK(library);
	((void (*)(void))find(library, "GC_init"))();
	for (int i = 0; i < 5; i++)
		((void (*)(void))find(library, "GC_gcollect"))();
	printf("%lu\n", ((unsigned long (*)(void))find(library, "GC_get_gc_no"))());
}

int main(int argc, char **argv)
{
	static pthread_rwlock_t tried = PTHREAD_RWLOCK_INITIALIZER;
	CHECK(argc > 1 && pthread_rwlock_tryrdlock(&tried) == 0);
	if (strcmp(argv[1], "gc") == 0) {
		collect_late();
		return 0;
	}
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		CHECK(library && chdir("/") == 0); /* as a daemon does */
		printf("%d\n", ((int (*)(void))find(library, "plugin_run"))());
		CHECK(dlclose(library) == 0);
	}
}
