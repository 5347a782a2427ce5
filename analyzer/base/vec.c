#include "base/vec.h"

#include <malloc.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	FIRST_SIZE = 64, /* a trace may have several short vectors for each thread */
	LARGE_SIZE = 8 << 20
};

/* Faults on small pages would take a third of the time on a large trace. The advice covers all of
 * malloc's mapping, since one that is split cannot grow without a copy. */
static void prefer_huge_pages(void *array)
{
	size_t offset = (uintptr_t)array % (size_t)getpagesize();
	madvise((char *)array - offset, offset + malloc_usable_size(array), MADV_HUGEPAGE);
}

void ms_touch_pages(void *start, size_t size)
{
	size_t offset = (uintptr_t)start % (size_t)getpagesize();
	madvise((char *)start - offset, offset + size, MADV_POPULATE_WRITE);
}

struct ms_error *ms_vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t wanted = *capacity ? *capacity + *capacity / 2 : FIRST_SIZE / item_size;
	if (wanted < needed)
		wanted = needed;
	void *array;
	memcpy(&array, items, sizeof array);
	array = reallocarray(array, wanted, item_size);
	if (!array)
		return &ms_out_of_memory;
	if (wanted * item_size >= LARGE_SIZE)
		prefer_huge_pages(array);
	memcpy(items, &array, sizeof array);
	*capacity = wanted;
	return NULL;
}

struct ms_error *ms_vec_set_count(void *items, size_t *count, size_t *capacity, size_t total,
				  size_t item_size)
{
	if (total > *capacity)
		MS_TRY(ms_vec_grow(items, capacity, total, item_size));
	if (total > *count) {
		char *array;
		memcpy(&array, items, sizeof array);
		memset(array + *count * item_size, 0, (total - *count) * item_size);
	}
	*count = total;
	return NULL;
}
