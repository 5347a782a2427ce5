/* Prints each module whose data libgc scans for pointers. */
#include <gc.h>
#include <stdio.h>

static int print_module(const char *name, void *start, size_t size)
{
	(void)start, (void)size;
	puts(name);
	return 1;
}

int main(void)
{
	puts("Roots:");
	GC_INIT();
	GC_register_has_static_roots_callback(print_module);
	GC_gcollect();
	return 0;
}
