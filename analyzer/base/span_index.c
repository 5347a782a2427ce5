#include "base/span_index.h"

/* How many records a block of that level holds. */
static size_t block_size(size_t level)
{
	return (size_t)1 << MS_FANOUT_BITS * (level + 1);
}

/* An empty record stands for the instant at which it lies. */
static struct ms_span span_at(const struct ms_span_index *index, size_t at)
{
	struct ms_span span = index->get(index->records, at);
	span.end_ns += span.end_ns == span.start_ns;
	return span;
}

static struct ms_span bounds_at(const void *bounds, size_t at)
{
	return ((const struct ms_span *)bounds)[at];
}

struct ms_error *ms_span_index_finish(struct ms_span_index *index)
{
	for (size_t level = 1; level < MS_SPAN_INDEX_LEVELS; level++)
		MS_TRY(ms_span_index_bound(index, level, index->bounds[level - 1].items,
					   index->bounds[level - 1].count, bounds_at));
	ms_vec_each (bounds, &index->bounds[MS_SPAN_INDEX_LEVELS - 1])
		index->hull = (struct ms_span){ ms_min(index->hull.start_ns, bounds->start_ns),
						ms_max(index->hull.end_ns, bounds->end_ns) };
	return NULL;
}

void ms_span_index_free(struct ms_span_index *index)
{
	for (size_t level = 0; level < MS_SPAN_INDEX_LEVELS; level++)
		ms_vec_free(&index->bounds[level]);
}

/* The size of the largest block that begins at `at` and misses `within`, or 1. */
static size_t stride_at(const struct ms_span_index *index, size_t at, struct ms_span within)
{
	size_t stride = 1;
	for (size_t level = 0; level < MS_SPAN_INDEX_LEVELS; level++) {
		size_t size = block_size(level);
		if (at % size || ms_overlap_ns(index->bounds[level].items[at / size], within))
			break;
		stride = size;
	}
	return stride;
}

size_t ms_span_index_search(const struct ms_span_index *index, size_t at, struct ms_span within)
{
	for (; at < index->count; at += stride_at(index, at, within))
		if (ms_overlap_ns(span_at(index, at), within))
			return at;
	return index->count;
}
