#include "heap.h"

#include <stdio.h>
#include <stdlib.h>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
/* That check moves local variables off the stack, where the collector cannot find them. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "detect_stack_use_after_return=0";
}
#endif

void heap_start(void)
{
	GC_INIT();
}

static void *or_exit(void *memory)
{
	if (!memory) {
		fputs("graphopt: out of memory\n", stderr);
		_Exit(2);
	}
	return memory;
}

void *heap_allocate(size_t size)
{
	return or_exit(GC_MALLOC(size));
}

void *heap_allocate_plain(size_t size)
{
	return or_exit(GC_MALLOC_ATOMIC(size));
}
