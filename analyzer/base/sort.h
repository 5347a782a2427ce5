/* sort.h: a stable sort of records by one integer member, in linear time.
 * To sort by several members, sort by the least significant first.
 */
#ifndef MS_BASE_SORT_H
#define MS_BASE_SORT_H

#include <stddef.h>

#include "base/error.h"

/* The key is an int64_t (size 8) or a uint32_t (size 4). Sorted input costs one pass. */
struct ms_error *ms_sort_records(void *items, size_t count, size_t item_size, size_t key_offset,
				 size_t key_size);

#define ms_vec_sort_by(vec, member)                                                                \
	ms_sort_records((vec)->items, (vec)->count, sizeof *(vec)->items,                          \
			offsetof(__typeof__(*(vec)->items), member), sizeof((vec)->items->member))

#endif
