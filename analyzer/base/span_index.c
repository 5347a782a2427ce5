#include "base/span_index.h"

#include <string.h>

#define BLOCK 256

static struct ms_span span_at(const struct ms_span_index *index, size_t at)
{
	struct ms_span span;
	memcpy(&span, index->records + at * index->size, sizeof span);
	return span;
}

struct ms_error *ms_span_index_records(struct ms_span_index *index, const void *records,
				       size_t count, size_t size)
{
	*index = (struct ms_span_index){ .records = records, .count = count, .size = size };
	MS_TRY(ms_vec_resize(&index->bounds, (count + BLOCK - 1) / BLOCK));
	for (size_t at = 0; at < count; at++) {
		struct ms_span span = span_at(index, at);
		struct ms_span *bounds = &index->bounds.items[at / BLOCK];
		if (at % BLOCK == 0 || span.start_ns < bounds->start_ns)
			bounds->start_ns = span.start_ns;
		if (span.end_ns > bounds->end_ns)
			bounds->end_ns = span.end_ns;
	}
	return NULL;
}

void ms_span_index_free(struct ms_span_index *index)
{
	ms_vec_free(&index->bounds);
}

size_t ms_span_index_next(const struct ms_span_index *index, size_t at, struct ms_span within)
{
	while (at < index->count) {
		if (at % BLOCK == 0 && !ms_overlap_ns(index->bounds.items[at / BLOCK], within))
			at += BLOCK;
		else if (ms_overlap_ns(span_at(index, at), within))
			return at;
		else
			at++;
	}
	return index->count;
}
