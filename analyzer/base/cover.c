#include "base/cover.h"

#include "base/search.h"
#include "base/sort.h"

struct ms_error *ms_cover_add(struct ms_cover *cover, uint32_t key, int64_t start_ns,
			      int64_t end_ns)
{
	if (start_ns >= end_ns)
		return NULL;
	return ms_vec_push(&cover->spans, (struct ms_cover_span){ start_ns, end_ns, 0, key });
}

static void merge_spans(struct ms_cover *cover)
{
	struct ms_cover_span *spans = cover->spans.items;
	size_t count = 0;
	for (size_t i = 0; i < cover->spans.count; i++) {
		struct ms_cover_span span = spans[i];
		if (count && spans[count - 1].key == span.key) {
			struct ms_cover_span *last = &spans[count - 1];
			if (span.start_ns <= last->end_ns) {
				if (span.end_ns > last->end_ns)
					last->end_ns = span.end_ns;
				continue;
			}
			span.before_ns = last->before_ns + (last->end_ns - last->start_ns);
		}
		spans[count++] = span;
	}
	cover->spans.count = count;
}

struct ms_error *ms_cover_seal(struct ms_cover *cover)
{
	if (!cover->spans.count)
		return NULL;
	MS_TRY(ms_vec_sort_by(&cover->spans, start_ns));
	MS_TRY(ms_vec_sort_by(&cover->spans, key));
	merge_spans(cover);
	size_t keys = (size_t)cover->spans.items[cover->spans.count - 1].key + 1;
	MS_TRY(ms_vec_resize(&cover->firsts, keys + 1));
	for (size_t i = 0; i < cover->spans.count; i++)
		cover->firsts.items[cover->spans.items[i].key + 1]++;
	for (size_t key = 0; key < keys; key++)
		cover->firsts.items[key + 1] += cover->firsts.items[key];
	return NULL;
}

void ms_cover_free(struct ms_cover *cover)
{
	ms_vec_free(&cover->spans);
	ms_vec_free(&cover->firsts);
}

struct ms_cover_view ms_cover_find(const struct ms_cover *cover, uint32_t key,
				   struct ms_span within)
{
	if ((size_t)key + 1 >= cover->firsts.count || within.end_ns < within.start_ns)
		return (struct ms_cover_view){ 0 };
	struct ms_cover_span *spans = cover->spans.items;
	size_t limit = cover->firsts.items[key + 1];
	int64_t last_ns = within.end_ns > within.start_ns ? within.end_ns - 1 : within.start_ns;
	size_t first = ms_first_where(i, cover->firsts.items[key], limit,
				      spans[i].end_ns > within.start_ns);
	size_t end = ms_first_near(i, first, limit, spans[i].start_ns > last_ns);
	return (struct ms_cover_view){ spans + first, end - first };
}

int64_t ms_cover_ns(const struct ms_cover *cover, uint32_t key, struct ms_span within)
{
	struct ms_cover_view view = ms_cover_find(cover, key, within);
	if (!view.count)
		return 0;
	const struct ms_cover_span *first = view.items, *last = first + view.count - 1;
	struct ms_span hull = ms_span_clip(within, first->start_ns, last->end_ns);
	return (last->before_ns + (hull.end_ns - last->start_ns)) -
	       (first->before_ns + (hull.start_ns - first->start_ns));
}
