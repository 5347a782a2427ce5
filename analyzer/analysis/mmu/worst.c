/* worst.c: picks windows best-first from a heap of ranges of starts.
 * .bound: no window of a range that is still free lost more than its `most_ns`, so when a single
 *         window comes out on top, nothing is worse, and nothing as bad is earlier.
 */
#include <string.h>

#include "analysis/mmu/per_thread/thread_search.h"
#include "analysis/mmu/slide.h"
#include "base/heap.h"

enum {
	PARTS = 16, /* into how many a range of several cells is split */
	FEW_PIECES =
		32 /* under the edges of a sparse series' range, to slide over rather than halve */
};

struct range {
	double most_ns;
	struct ms_span starts;
	uint32_t series;
	bool settled;	       /* its first window is its worst free one, and lost `most_ns` */
	int64_t cell_first_ns; /* if settled: where the range began before */
};

struct picker {
	struct ms_search *search;
	MS_VEC(struct range) heap;
	MS_VEC(int64_t) picked_ns; /* the starts, in order of time */
	struct ms_slide slide;
};

static void picker_free(struct picker *picker)
{
	ms_vec_free(&picker->heap);
	ms_vec_free(&picker->picked_ns);
	ms_slide_free(&picker->slide);
}

static bool comes_first(const struct range *a, const struct range *b)
{
	if (a->most_ns != b->most_ns)
		return a->most_ns > b->most_ns;
	if (a->starts.start_ns != b->starts.start_ns)
		return a->starts.start_ns < b->starts.start_ns;
	return a->series < b->series;
}

static struct ms_error *push(struct picker *picker, struct range range)
{
	return range.most_ns > 0 ? ms_heap_push(&picker->heap, comes_first, range) : NULL;
}

/* The first pick that ends after a time. */
static size_t pick_after(const struct picker *picker, int64_t time_ns)
{
	return ms_first_where(i, 0, picker->picked_ns.count,
			      picker->picked_ns.items[i] + picker->search->window_ns > time_ns);
}

/* The first start from here on whose window overlaps no pick; any beyond `last_ns` if none does. */
static int64_t next_free(const struct picker *picker, int64_t start_ns, int64_t last_ns)
{
	int64_t window_ns = picker->search->window_ns;
	for (size_t i = pick_after(picker, start_ns);
	     i < picker->picked_ns.count && start_ns <= last_ns &&
	     picker->picked_ns.items[i] < start_ns + window_ns;
	     i++)
		start_ns = picker->picked_ns.items[i] + window_ns;
	return start_ns;
}

static bool is_free(const struct picker *picker, int64_t start_ns)
{
	return next_free(picker, start_ns, start_ns) == start_ns;
}

/* Whether no window of a series has an edge on a step, as when each holds all of its stalls. Its
 * first and last windows then stand in, or a loss would go unexplained. */
static bool meets_no_step(const struct ms_series *series, struct ms_span starts, int64_t window_ns)
{
	struct ms_span around = { starts.start_ns - 1, starts.end_ns + 1 };
	return ms_series_lost_ns(series, around) == 0 &&
	       ms_series_lost_ns(series, ms_span_shift(around, window_ns)) == 0;
}

/* Finds the worst free window of a range of few pieces. */
static struct ms_error *settle(struct picker *picker, struct range range)
{
	const struct ms_search *search = picker->search;
	const struct ms_series *series = ms_search_series(search, range.series);
	struct ms_span all =
		ms_series_starts(series, search->window_ns, search->utilization->view->range);
	struct ms_slide *slide = &picker->slide;
	MS_TRY(ms_slide_begin(slide, series, range.starts, search->window_ns));
	range.settled = true;
	range.cell_first_ns = range.starts.start_ns;
	range.most_ns = 0;
	for (ms_area most = 0; ms_slide_next(slide);) {
		if (slide->lost <= most) /* which spares most stops a division */
			continue;
		double lost_ns = ms_area_ns(slide->lost, series->own.scale);
		if (lost_ns <= range.most_ns)
			continue;
		bool at_end = slide->start_ns == all.start_ns || slide->start_ns == all.end_ns;
		bool is_corner =
			slide->on_step || (at_end && meets_no_step(series, all, search->window_ns));
		if (is_corner && is_free(picker, slide->start_ns)) {
			most = slide->lost;
			range.most_ns = lost_ns;
			range.starts.start_ns = slide->start_ns;
		}
	}
	return push(picker, range);
}

static struct ms_error *split_full(struct picker *picker, struct range range)
{
	MS_TRY(ms_search_cells(picker->search, range.series, range.starts));
	const struct ms_search_cell *cells = picker->search->cells.items;
	size_t count = picker->search->cells.count, each = (count + PARTS - 1) / PARTS;
	if (count == 1)
		return settle(picker, range);
	for (size_t first = 0; first < count; first += each) {
		struct range part = { .starts = cells[first].starts, .series = range.series };
		for (size_t i = first; i < first + each && i < count; i++) {
			part.most_ns = ms_max(part.most_ns, cells[i].most_ns);
			part.starts.end_ns = cells[i].starts.end_ns;
		}
		part.most_ns = ms_min(part.most_ns, range.most_ns);
		MS_TRY(push(picker, part));
	}
	return NULL;
}

/* Whether few pieces pass under the edges, in this segment and those after it. */
static bool has_few_pieces(struct ms_segment segment)
{
	size_t pieces = 0;
	do
		pieces += 1 + ms_segment_pauses(&segment);
	while (pieces <= FEW_PIECES && ms_segment_next(&segment));
	return pieces <= FEW_PIECES;
}

static struct ms_error *push_sparse(struct picker *picker, uint32_t series, int64_t first_ns,
				    int64_t last_ns)
{
	struct range range = { .starts = { next_free(picker, first_ns, last_ns), last_ns },
			       .series = series };
	if (range.starts.start_ns > last_ns)
		return NULL;
	MS_TRY(ms_sparse_most(picker->search, series, range.starts, &range.most_ns));
	return push(picker, range);
}

/* Where the second half of a range of several windows begins. `segment` is its first. */
static int64_t middle_of(const struct picker *picker, const struct ms_segment *segment)
{
	int64_t first_ns = segment->starts.start_ns, last_ns = segment->last_ns;
	/* Inside long stalls no edge is on a step, yet any number of threads may tie there. */
	if (segment->left.is_stalled && segment->right.is_stalled &&
	    ms_span_ns(segment->starts) > segment->window_ns)
		return segment->starts.end_ns;
	/* The neighbours of a pick are not free, but would keep the bound high. */
	size_t next_pick = pick_after(picker, first_ns);
	if (next_pick < picker->picked_ns.count && segment->window_ns > (last_ns - first_ns) / 8) {
		int64_t taken_ns = picker->picked_ns.items[next_pick] - segment->window_ns + 1;
		if (taken_ns <= last_ns)
			return taken_ns;
	}
	return last_ns - (last_ns - first_ns) / 2;
}

static struct ms_error *split_sparse(struct picker *picker, struct range range)
{
	const struct ms_series *series = ms_search_series(picker->search, range.series);
	int64_t window_ns = picker->search->window_ns;
	if (ms_span_ns(series->life) < window_ns)
		return settle(picker, range);
	struct ms_segment segment = ms_segment_first(series, range.starts, window_ns);
	if (has_few_pieces(segment))
		return settle(picker, range);
	int64_t middle_ns = middle_of(picker, &segment);
	MS_TRY(push_sparse(picker, range.series, range.starts.start_ns, middle_ns - 1));
	return push_sparse(picker, range.series, middle_ns, range.starts.end_ns);
}

static struct ms_error *refine(struct picker *picker, struct range range)
{
	if (range.settled)
		range.starts.start_ns = range.cell_first_ns;
	range.starts.start_ns = next_free(picker, range.starts.start_ns, range.starts.end_ns);
	if (range.starts.start_ns > range.starts.end_ns)
		return NULL;
	return ms_search_series(picker->search, range.series)->pauses ? split_sparse(picker, range)
								      : split_full(picker, range);
}

static struct ms_error *pick(struct picker *picker, const struct range *range,
			     struct ms_window *out)
{
	const struct ms_utilization *utilization = picker->search->utilization;
	const struct ms_series *series = ms_search_series(picker->search, range->series);
	int64_t start_ns = range->starts.start_ns, window_ns = picker->search->window_ns;
	*out = (struct ms_window){
		.start_ns = start_ns,
		.length_ns = window_ns,
		.utilization = ((double)window_ns - range->most_ns) / (double)window_ns,
		.process = series->process,
		.thread = series->thread,
	};
	MS_TRY(ms_utilization_lost(utilization, out->process, out->thread, start_ns,
				   start_ns + window_ns, out->lost));

	size_t at = pick_after(picker, start_ns), after = picker->picked_ns.count - at;
	MS_TRY(ms_vec_push(&picker->picked_ns, start_ns));
	int64_t *place = picker->picked_ns.items + at;
	memmove(place + 1, place, after * sizeof *place);
	*place = start_ns;
	return NULL;
}

struct ms_error *ms_search_worst(struct ms_search *search, size_t limit, struct ms_window *out,
				 size_t *count)
{
	MS_CLEANUP(picker_free) struct picker picker = { .search = search };
	for (size_t i = 0; i < search->ranges.count; i++) {
		const struct ms_start_range *range = &search->ranges.items[i];
		MS_TRY(push(&picker, (struct range){ .most_ns = search->range_most_ns.items[i],
						     .starts = range->starts,
						     .series = range->series }));
	}
	for (*count = 0; *count < limit && picker.heap.count;) {
		struct range range = picker.heap.items[0];
		ms_heap_drop_top(&picker.heap, comes_first);
		if (range.settled && is_free(&picker, range.starts.start_ns))
			MS_TRY(pick(&picker, &range, &out[(*count)++]));
		if (*count < limit)
			MS_TRY(refine(&picker, range));
	}
	return NULL;
}
