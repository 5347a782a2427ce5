/* vec.h: growable arrays of any type. A zeroed one is empty.
 * .moves: growing moves the items, so hold indexes across a push, not pointers.
 */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#include "base/error.h"

#define MS_VEC(type)                                                                               \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

/* `items` is the address of the array's pointer. Use the macros. */
struct ms_error *ms_vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

/* Makes room for `total` items. Yields an error or NULL, as do push and resize. */
#define ms_vec_reserve(vec, total)                                                                 \
	((total) <= (vec)->capacity ? (struct ms_error *)NULL                                      \
				    : ms_vec_grow(&(vec)->items, &(vec)->capacity, (total),        \
						  sizeof(__typeof__((vec)->items[0]))))

#define ms_vec_push(vec, ...)                                                                      \
	({                                                                                         \
		struct ms_error *ms_push_error = ms_vec_reserve(vec, (vec)->count + 1);            \
		if (!ms_push_error) {                                                              \
			(vec)->items[(vec)->count] = (__VA_ARGS__);                                \
			(vec)->count++;                                                            \
		}                                                                                  \
		ms_push_error;                                                                     \
	})

/* Has the system supply the pages of memory that is about to be written, which costs half as much
 * as a fault for each. It is only advice, so the memory may even have moved since. */
void ms_touch_pages(void *start, size_t size);

struct ms_error *ms_vec_set_count(void *items, size_t *count, size_t *capacity, size_t total,
				  size_t item_size);
/* Sets the count; items that this adds are zeroed. */
#define ms_vec_resize(vec, total)                                                                  \
	ms_vec_set_count(&(vec)->items, &(vec)->count, &(vec)->capacity, (total),                  \
			 sizeof(__typeof__((vec)->items[0])))

#define ms_vec_free(vec)                                                                           \
	(free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* Keeps, in order, the items for which `keep`, an expression in the pointer `item`, holds. */
#define ms_vec_keep(item, vec, keep)                                                               \
	do {                                                                                       \
		size_t ms_kept = 0;                                                                \
		ms_vec_each (item, vec)                                                            \
			if (keep)                                                                  \
				(vec)->items[ms_kept++] = *item;                                   \
		(vec)->count = ms_kept;                                                            \
	} while (0)

/* Frees a vector variable when it leaves scope: its pointer is its first member. */
#define MS_AUTO_VEC(type) MS_AUTO_FREE MS_VEC(type)

/* Declares `item`, a pointer to each item in turn. */
#define ms_vec_each(item, vec)                                                                     \
	for (__typeof__(*(vec)->items) *item = (vec)->items;                                       \
	     item && item < (vec)->items + (vec)->count; item++)
