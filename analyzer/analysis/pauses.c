#include "analysis/pauses.h"

#include <math.h>

#include "base/sort.h"
#include "model/stalls.h"

/* What the view keeps of one stall. */
struct sample {
	int64_t length_ns, start_ns;
	uint32_t cause, label;
};

struct samples {
	MS_VEC(struct sample) list;
};

/* Leaves the stalls of these causes in order of length. */
static struct ms_error *take_samples(const struct ms_view *view, unsigned causes,
				     struct samples *samples)
{
	ms_vec_each (stall, &view->trace->stalls) {
		struct ms_span span = MS_SPAN_OF(stall);
		if (!(causes & MS_CAUSE_BIT(stall->cause)) ||
		    !ms_view_keeps(view, stall->process, span))
			continue;
		struct sample sample = { ms_view_ns(view, stall->process, span),
					 ms_view_hull(view, stall->process, span).start_ns,
					 stall->cause, stall->label };
		MS_TRY(ms_vec_push(&samples->list, sample));
	}
	ms_vec_each (stall, &view->trace->untimed_stalls)
		if (causes & MS_CAUSE_BIT(stall->cause) && !view->is_cut &&
		    ms_view_has(view, stall->process))
			MS_TRY(ms_vec_push(&samples->list,
					   (struct sample){ stall->end_ns, MS_UNKNOWN, stall->cause,
							    stall->label }));
	return ms_vec_sort_by(&samples->list, length_ns);
}

static int64_t percentile_ns(const struct sample *sorted, size_t count, double percent)
{
	if (!count)
		return 0;
	/* 99.9 is a little more than that as a double, which must not cost a rank. */
	size_t rank = (size_t)ceil(percent / 100 * (double)count * (1 - 1e-14));
	return sorted[rank ? (rank < count ? rank : count) - 1 : 0].length_ns;
}

static struct ms_pause_stats stats_of(const struct sample *sorted, size_t count)
{
	struct ms_pause_stats stats = { .count = (int64_t)count,
					.max_ns = percentile_ns(sorted, count, 100),
					.p50_ns = percentile_ns(sorted, count, 50),
					.p90_ns = percentile_ns(sorted, count, 90),
					.p99_ns = percentile_ns(sorted, count, 99) };
	for (size_t i = count; i-- > 0;) {
		stats.total_ns += sorted[i].length_ns;
		if (sorted[i].length_ns == stats.max_ns &&
		    (i + 1 == count || sorted[i].start_ns < stats.max_start_ns))
			stats.max_start_ns = sorted[i].start_ns;
	}
	return stats;
}

static int larger_total_first(const void *left, const void *right)
{
	const struct ms_pause_kind *a = left, *b = right;
	int order = ms_smaller_first(a->cause, b->cause)
			    ?: ms_larger_first(a->stats.total_ns, b->stats.total_ns);
	return order ?: ms_smaller_first(a->label, b->label);
}

/* The end of the run of samples that share the first one's cause and, if asked, its label. */
static size_t run_end(const struct samples *samples, size_t first, bool by_label)
{
	const struct sample *items = samples->list.items;
	size_t end = first + 1;
	while (end < samples->list.count && items[end].cause == items[first].cause &&
	       (!by_label || items[end].label == items[first].label))
		end++;
	return end;
}

struct ms_error *ms_pauses_build(const struct ms_view *view, struct ms_pauses *out)
{
	static const struct ms_pause_stats unknown = { MS_UNKNOWN, MS_UNKNOWN, MS_UNKNOWN,
						       MS_UNKNOWN, MS_UNKNOWN, MS_UNKNOWN,
						       MS_UNKNOWN };
	*out = (struct ms_pauses){ 0 };
	for (int cause = 0; cause < MS_CAUSE_COUNT; cause++)
		if (!(view->observed & MS_CAUSE_BIT(cause)))
			out->by_cause[cause] = unknown;

	MS_AUTO_FREE struct samples samples = { 0 };
	MS_TRY(take_samples(view, view->observed, &samples));
	MS_TRY(ms_vec_sort_by(&samples.list, cause));
	const struct sample *items = samples.list.items;
	for (size_t first = 0, end; first < samples.list.count; first = end) {
		end = run_end(&samples, first, false);
		out->by_cause[items[first].cause] = stats_of(items + first, end - first);
	}
	MS_TRY(ms_vec_sort_by(&samples.list, label));
	for (size_t first = 0, end; first < samples.list.count; first = end) {
		end = run_end(&samples, first, true);
		struct ms_pause_kind kind = { items[first].cause, items[first].label,
					      stats_of(items + first, end - first) };
		MS_TRY(ms_vec_push(&out->by_label, kind));
	}
	ms_vec_sort_with(&out->by_label, larger_total_first);
	/* Where these are blocks, many are estimated, so only their total is a figure. */
	ms_causes_each (cause, view->trace->time_sums.count ? view->observed & MS_CAUSES_OS : 0) {
		out->by_cause[cause] = unknown;
		out->by_cause[cause].total_ns =
			ms_view_total(view, ms_stalling_blocks(MS_CAUSE_BIT(cause)))->ns;
		ms_vec_each (sample, &samples.list)
			out->by_cause[cause].total_ns +=
				sample->cause == cause ? sample->length_ns : 0;
	}
	return NULL;
}

void ms_pauses_free(struct ms_pauses *pauses)
{
	ms_vec_free(&pauses->by_label);
}

struct ms_error *ms_pause_percentile_ns(const struct ms_view *view, double percent, int64_t *out_ns)
{
	MS_AUTO_FREE struct samples samples = { 0 };
	MS_TRY(take_samples(view, MS_CAUSE_BIT(MS_CAUSE_STW), &samples));
	*out_ns = view->observed & MS_CAUSE_BIT(MS_CAUSE_STW)
			  ? percentile_ns(samples.list.items, samples.list.count, percent)
			  : MS_UNKNOWN;
	return NULL;
}

struct ms_error *ms_pause_curve_build(const struct ms_view *view, enum ms_cause cause,
				      struct ms_pause_curve *out)
{
	MS_AUTO_FREE struct samples samples = { 0 };
	MS_TRY(take_samples(view, MS_CAUSE_BIT(cause), &samples));
	size_t count = samples.list.count;
	for (size_t as_long = count; as_long; as_long -= 1 + as_long / 64)
		MS_TRY(ms_vec_push(
			&out->points,
			(struct ms_pause_point){ 100 * (1 - (double)as_long / (double)count),
						 samples.list.items[count - as_long].length_ns }));
	return NULL;
}

struct ms_error *ms_pauses_count_by_length(const struct ms_view *view, struct ms_span ending,
					   const int64_t *bounds_ns, int64_t *counts,
					   int64_t *total_ns)
{
	MS_AUTO_FREE struct samples samples = { 0 };
	MS_TRY(take_samples(view, view->observed & MS_CAUSE_BIT(MS_CAUSE_STW), &samples));
	size_t bucket = 0;
	ms_vec_each (sample, &samples.list) {
		int64_t end_ns = sample->start_ns + sample->length_ns;
		if (end_ns < ending.start_ns || end_ns >= ending.end_ns)
			continue;
		while (sample->length_ns > bounds_ns[bucket])
			bucket++;
		counts[bucket]++;
		*total_ns += sample->length_ns;
	}
	return NULL;
}
