/* span_index.h: finds the records that meet a span, without moving or copying them.
 * .meet:   a record meets a span if they overlap, or if it is empty and lies within the span.
 * .blocks: records are skipped by blocks, and by blocks of blocks, which pays where neighbours are
 *          close in time. One long record does not slow the way past those that follow it.
 */
#pragma once

#include <stdbool.h>

#include "base/span.h"
#include "base/vec.h"

#define MS_SPAN_INDEX_LEVELS 5
#define MS_FANOUT_BITS 5

/* The span of the record at a place; its times are 0 or more. */
typedef struct ms_span ms_span_getter(const void *records, size_t at);

/* A zeroed one has no records. */
struct ms_span_index {
	MS_VEC(struct ms_span) bounds[MS_SPAN_INDEX_LEVELS]; /* of each block, smallest first */
	struct ms_span hull;
	const void *records;
	ms_span_getter *get;
	size_t count;
};

/* The steps of ms_span_index_build, which is inline so that `get` is too. */
MS_ALWAYS_INLINE struct ms_error *ms_span_index_bound(struct ms_span_index *index, size_t level,
						      const void *parts, size_t count,
						      ms_span_getter *get)
{
	for (size_t at = 0; at < count;) {
		struct ms_span bounds = { MS_NEVER, 0 };
		do {
			struct ms_span part = get(parts, at++);
			bounds.start_ns = ms_min(bounds.start_ns, part.start_ns);
			bounds.end_ns =
				ms_max(bounds.end_ns, ms_max(part.end_ns, part.start_ns + 1));
		} while (at % (1 << MS_FANOUT_BITS) && at < count);
		MS_TRY(ms_vec_push(&index->bounds[level], bounds));
	}
	return NULL;
}

struct ms_error *ms_span_index_finish(struct ms_span_index *index);

/* The caller frees `index`, even after an error. */
MS_ALWAYS_INLINE struct ms_error *ms_span_index_build(struct ms_span_index *index,
						      const void *records, size_t count,
						      ms_span_getter *get)
{
	*index = (struct ms_span_index){ .hull = { MS_NEVER, 0 }, records, get, count };
	return ms_span_index_bound(index, 0, records, count, get) ?: ms_span_index_finish(index);
}

void ms_span_index_free(struct ms_span_index *index);

size_t ms_span_index_search(const struct ms_span_index *index, size_t at, struct ms_span within);

static inline bool ms_span_meets(struct ms_span record, struct ms_span within)
{
	record.end_ns += record.end_ns == record.start_ns;
	return ms_overlap_ns(record, within);
}

/* Whether all its records meet the span. */
static inline bool ms_span_index_is_within(const struct ms_span_index *index, struct ms_span within)
{
	return within.start_ns <= index->hull.start_ns && within.end_ns >= index->hull.end_ns;
}

/* The first record from `at` on that meets `within`, or the number of records. */
static inline size_t ms_span_index_next(const struct ms_span_index *index, size_t at,
					struct ms_span within)
{
	return ms_span_index_is_within(index, within) ? at
						      : ms_span_index_search(index, at, within);
}

/* Declares `at`, the place of each record that meets `within`. */
#define ms_span_index_each(at, index, within)                                                      \
	for (size_t at = ms_span_index_next(index, 0, within); at < (index)->count;                \
	     at = ms_span_index_next(index, at + 1, within))
