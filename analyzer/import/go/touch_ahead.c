/* touch_ahead.c: grows the largest tables, and has their pages touched before they are used. */
#include <string.h>

#include "import/go/convert.h"

struct ms_error *ms_go_touch_ahead(const struct ms_go_converter *converter, void *items,
				   size_t *capacity, size_t count, size_t item_size,
				   size_t *touched)
{
	size_t from = *touched, needed = count + 2 * MS_GO_TOUCH_AHEAD / item_size;
	char *array;
	memcpy(&array, items, sizeof array);
	if (needed > *capacity) {
		/* Not by ms_vec_grow: to touch one of its huge pages could hold the merge up. */
		array = reallocarray(array, 2 * needed, item_size);
		if (!array)
			return &ms_out_of_memory;
		memcpy(items, &array, sizeof array);
		*capacity = 2 * needed;
	}
	*touched = needed * item_size;
	if (from) /* or a short trace would pay for pages that it never uses */
		ms_go_prefetch_touch(converter->stream.prefetch, array + from, *touched - from);
	return NULL;
}
