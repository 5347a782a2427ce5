/* Contends under frames of two libraries that are loaded and unloaded in turn, often at
 * the same address. Cached unwind data goes stale, and dlclose must really unload. */
#include <dlfcn.h>

#include "targets/contend.h"

static int calls;

static void *allocate(void *opaque, unsigned n, unsigned size)
{
	(void)opaque;
	calls++;
	contend();
	return calloc(n, size);
}

static void release(void *opaque, void *p)
{
	(void)opaque;
	free(p);
}

int main(void)
{
	alarm(60);
	for (int i = 0; i < 10; i++) {
		const char *name = i & 1 ? "libbz2.so.1.0" : "libz.so.1";
		void *before = dlopen(name, RTLD_NOW | RTLD_NOLOAD), *lib = dlopen(name, RTLD_NOW);
		CHECK(lib);
		/* z_stream or bz_stream on LP64: the allocator hooks are words 8-9 or 7-8. */
		void *stream[14] = { 0 };
		stream[i & 1 ? 7 : 8] = (void *)allocate;
		stream[i & 1 ? 8 : 9] = (void *)release;
		if (i & 1)
			CHECK(((int (*)(void *, int, int))dlsym(lib, "BZ2_bzDecompressInit"))(
				      stream, 0, 0) == 0);
		else
			CHECK(((int (*)(void *, const char *, int))dlsym(lib, "inflateInit_"))(
				      stream, "1", sizeof stream) == 0);
		CHECK(((int (*)(void *))dlsym(lib, i & 1 ? "BZ2_bzDecompressEnd" : "inflateEnd"))(
			      stream) == 0);
		CHECK(dlclose(lib) == 0);
		CHECK(before || !dlopen(name, RTLD_NOW | RTLD_NOLOAD));
	}
	CHECK(calls >= 10);
	puts("ok");
}
