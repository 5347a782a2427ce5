#include "base/vec.h"

#include <string.h>

enum {
	FIRST_CAPACITY = 16
};

struct ms_error *ms_vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t wanted = *capacity ? *capacity + *capacity / 2 : FIRST_CAPACITY;
	if (wanted < needed)
		wanted = needed;
	void *array;
	memcpy(&array, items, sizeof array);
	array = reallocarray(array, wanted, item_size);
	if (!array)
		return &ms_out_of_memory;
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
