#include "analysis/mmu/per_thread/window_counts.h"

#include <math.h>
#include <string.h>

#include "base/search.h"
#include "base/sort.h"

/* A window of a segment keeps the shared level at its start, less the segment's `rise_ns`. */
struct ms_counted_segment {
	const struct ms_cover *pauses;
	struct ms_span starts;
	int64_t rise_ns, weight;
	uint32_t kind;	   /* its process, and which edges are stalled */
	uint32_t slots[2]; /* the first, and the one after the last */
};

enum {
	LEFT_STALLED = 1,
	RIGHT_STALLED = 2,
	KINDS_PER_PROCESS = 4
};

enum {
	FANOUT = 8,
	FETCH_AHEAD = 8 /* changes or segments, whose slots are asked of memory early */
};

struct ms_level_change {
	int64_t level_ns, mass;
	uint32_t slot;
	int32_t density;
};

/* The mass below a level is `base` plus the level times `density`. The terms may wrap around, since
 * the result does not. */
struct ms_slot_sum {
	uint64_t base, density;
};

/* Where a segment begins or ends. */
struct cut {
	int64_t start_ns;
	uint32_t kind, segment;
	bool is_end;
};

static struct ms_error *add_segment(struct ms_window_counts *counts,
				    const struct ms_segment *segment, int64_t weight)
{
	if (counts->segments.count >= UINT32_MAX / 2)
		return &ms_out_of_memory;
	counts->window_ns = segment->window_ns;
	counts->total += (ms_area)ms_span_ns(segment->starts) * weight;
	return ms_vec_push(&counts->segments,
			   (struct ms_counted_segment){
				   .pauses = segment->series->pauses,
				   .weight = weight,
				   .starts = segment->starts,
				   .rise_ns = segment->right.offset_ns - segment->left.offset_ns -
					      segment->window_ns,
				   .kind = segment->series->process * KINDS_PER_PROCESS +
					   segment->left.is_stalled * LEFT_STALLED +
					   segment->right.is_stalled * RIGHT_STALLED });
}

/* The first pause that ends after a time. A stalled edge is in one that never ends. */
static const struct ms_cover_span *pause_after(const struct ms_cover *pauses, bool is_stalled,
					       int64_t time_ns)
{
	static const struct ms_cover_span always = { .end_ns = MS_NEVER };
	return is_stalled ? &always : &pauses->spans.items[ms_cover_after(pauses, time_ns)];
}

/* Moves an edge to a time, and returns how far it is from there to a pause's start or end. */
static int64_t move_edge(const struct ms_cover_span **pause, int64_t time_ns)
{
	*pause += (*pause)->end_ns == time_ns;
	return ((*pause)->start_ns > time_ns ? (*pause)->start_ns : (*pause)->end_ns) - time_ns;
}

static struct ms_error *add_change(struct ms_window_counts *counts, struct ms_level_change change)
{
	return change.mass || change.density ? ms_vec_push(&counts->changes, change) : NULL;
}

/* Slides over a slot of the same kind as `segment`. The level moves as fast as the start, or not at
 * all, so each move spreads its positions with a density of 1. */
static struct ms_error *fill_slot(struct ms_window_counts *counts,
				  const struct ms_counted_segment *segment, struct ms_span starts,
				  uint32_t slot)
{
	int64_t at_ns = starts.start_ns, window_ns = counts->window_ns;
	const struct ms_cover_span *left =
		pause_after(segment->pauses, segment->kind & LEFT_STALLED, at_ns);
	const struct ms_cover_span *right =
		pause_after(segment->pauses, segment->kind & RIGHT_STALLED, at_ns + window_ns);
	struct ms_level_change change = { .level_ns = ms_covered_before(left, at_ns) -
						      ms_covered_before(right, at_ns + window_ns),
					  .slot = slot };
	while (at_ns < starts.end_ns) {
		int64_t way_ns =
			ms_min(move_edge(&left, at_ns), move_edge(&right, at_ns + window_ns));
		way_ns = ms_min(way_ns, starts.end_ns - at_ns);
		at_ns += way_ns;
		int64_t level_ns = ms_covered_before(left, at_ns) -
				   ms_covered_before(right, at_ns + window_ns);
		if (level_ns == change.level_ns) {
			change.mass += way_ns;
			continue;
		}
		int32_t density = level_ns > change.level_ns ? 1 : -1;
		change.density += density;
		MS_TRY(add_change(counts, change));
		change = (struct ms_level_change){ level_ns, 0, slot, -density };
	}
	return add_change(counts, change);
}

/* `sums` is a tree, row after row: the slots, then the sums of each FANOUT of those, and so on.
 * Slots come in no order, so what counts is how few lines of the cache a change touches. */
static size_t row_above(size_t length)
{
	return length > FANOUT ? length / FANOUT + 1 : 0;
}

static struct ms_error *fill_slots(struct ms_window_counts *counts, const struct cut *cuts,
				   size_t count)
{
	uint32_t slot = 0, open_segments = 0;
	for (size_t i = 0; i < count; i++) {
		const struct cut *cut = &cuts[i];
		struct ms_counted_segment *segment = &counts->segments.items[cut->segment];
		if (open_segments && cut[-1].start_ns < cut->start_ns)
			MS_TRY(fill_slot(counts, segment,
					 (struct ms_span){ cut[-1].start_ns, cut->start_ns },
					 slot++));
		segment->slots[cut->is_end] = slot;
		open_segments += cut->is_end ? -1 : 1;
	}
	size_t size = FANOUT; /* for fetch_slot */
	for (size_t length = counts->slot_count = slot; length; length = row_above(length))
		size += length;
	return ms_vec_resize(&counts->sums, size);
}

static struct ms_error *seal(struct ms_window_counts *counts)
{
	MS_TRY(ms_vec_sort_by(&counts->segments, rise_ns));
	MS_AUTO_VEC(struct cut) cuts = { 0 };
	for (uint32_t i = 0; i < counts->segments.count; i++) {
		const struct ms_counted_segment *segment = &counts->segments.items[i];
		MS_TRY(ms_vec_push(
			&cuts, (struct cut){ segment->starts.start_ns, segment->kind, i, false }));
		MS_TRY(ms_vec_push(&cuts,
				   (struct cut){ segment->starts.end_ns, segment->kind, i, true }));
	}
	MS_TRY(ms_vec_sort_by(&cuts, start_ns));
	MS_TRY(ms_vec_sort_by(&cuts, kind));
	MS_TRY(fill_slots(counts, cuts.items, cuts.count));
	return ms_vec_sort_by(&counts->changes, level_ns);
}

static void take_change(struct ms_window_counts *counts, const struct ms_level_change *change)
{
	uint64_t density = (uint64_t)change->density;
	uint64_t base = (uint64_t)change->mass - density * (uint64_t)change->level_ns;
	struct ms_slot_sum *row = counts->sums.items;
	for (size_t i = change->slot, length = counts->slot_count; length;
	     i /= FANOUT, row += length, length = row_above(length)) {
		row[i].base += base;
		row[i].density += density;
	}
}

static inline void add_sums(struct ms_slot_sum *sum, const struct ms_slot_sum *row, size_t first,
			    size_t end)
{
	for (size_t i = first; i < end; i++) {
		sum->base += row[i].base;
		sum->density += row[i].density;
	}
}

static struct ms_slot_sum sum_slots(const struct ms_window_counts *counts, size_t first, size_t end)
{
	const struct ms_slot_sum *row = counts->sums.items;
	struct ms_slot_sum sum = { 0, 0 };
	for (size_t length = counts->slot_count; end - first > FANOUT; length = row_above(length)) {
		size_t first_above = (first + FANOUT - 1) / FANOUT, end_above = end / FANOUT;
		add_sums(&sum, row, first, first_above * FANOUT);
		add_sums(&sum, row, end_above * FANOUT, end);
		first = first_above;
		end = end_above;
		row += length;
	}
	add_sums(&sum, row, first, end);
	return sum;
}

MS_ALWAYS_INLINE void fetch_slot(const struct ms_window_counts *counts, size_t slot)
{
	const struct ms_slot_sum *group = &counts->sums.items[slot / FANOUT * FANOUT];
	__builtin_prefetch(group);
	__builtin_prefetch(group + FANOUT / 2);
	__builtin_prefetch(group + FANOUT - 1);
	__builtin_prefetch(&counts->sums.items[counts->slot_count + slot / FANOUT]);
}

struct exact_count {
	ms_area mass, density;
};

static struct exact_count count_below(struct ms_window_counts *counts, int64_t limit_ns)
{
	memset(counts->sums.items, 0, counts->sums.count * sizeof *counts->sums.items);
	struct exact_count count = { 0, 0 };
	const struct ms_level_change *changes = counts->changes.items;
	size_t taken = 0, change_count = counts->changes.count;
	ms_vec_each (segment, &counts->segments) {
		if (counts->segments.items + counts->segments.count - segment > FETCH_AHEAD) {
			fetch_slot(counts, segment[FETCH_AHEAD].slots[0]);
			fetch_slot(counts, segment[FETCH_AHEAD].slots[1]);
		}
		int64_t level_ns = limit_ns + segment->rise_ns;
		for (; taken < change_count && changes[taken].level_ns < level_ns; taken++) {
			if (taken + FETCH_AHEAD < change_count)
				fetch_slot(counts, changes[taken + FETCH_AHEAD].slot);
			take_change(counts, &changes[taken]);
		}
		struct ms_slot_sum sum = sum_slots(counts, segment->slots[0], segment->slots[1]);
		count.mass +=
			(ms_area)segment->weight * (sum.base + sum.density * (uint64_t)level_ns);
		count.density += (ms_area)segment->weight * sum.density;
	}
	return count;
}

struct ms_position_count ms_window_counts_below(struct ms_window_counts *counts, int64_t limit_ns)
{
	struct exact_count count = count_below(counts, limit_ns);
	return (struct ms_position_count){ (long double)count.mass, (long double)count.density };
}

int64_t ms_window_counts_most_kept_ns(struct ms_window_counts *counts)
{
	if (!counts->total)
		return 0;
	int64_t limit_ns =
		(int64_t)ms_first_where(ns, 1, counts->window_ns + 1,
					count_below(counts, (int64_t)ns).mass == counts->total);
	/* The last positions spread right up to that limit, or are a point mass just below. */
	return count_below(counts, limit_ns).density ? limit_ns : limit_ns - 1;
}

/* What shared counting costs, measured in pauses that an edge could have slid over instead. */
enum {
	SEGMENT_COST = 24,
	PAUSE_COST = 16
};

static size_t pauses_saved(const struct ms_segment *segment)
{
	size_t pauses = ms_segment_pauses(segment);
	return pauses > SEGMENT_COST ? pauses - SEGMENT_COST : 0;
}

static uint32_t process_of(const struct ms_series *series, const struct ms_start_range *range)
{
	return series[range->series].process;
}

/* For the ranges of one process. */
static bool sharing_pays(const struct ms_series *series, const struct ms_start_range *first,
			 const struct ms_start_range *end, int64_t window_ns)
{
	size_t saving = 0;
	for (const struct ms_start_range *range = first; range < end; range++) {
		const struct ms_series *own = &series[range->series];
		if (!own->pauses)
			continue;
		struct ms_segment segment = ms_segment_first(own, range->starts, window_ns);
		do
			saving += pauses_saved(&segment);
		while (ms_segment_next(&segment));
		if (saving > PAUSE_COST * own->pauses->spans.count)
			return true;
	}
	return false;
}

static struct ms_error *add_range(struct ms_positions *positions, struct ms_start_range range)
{
	return ms_span_ns(range.starts) ? ms_vec_push(&positions->ranges, range) : NULL;
}

static struct ms_error *divide(struct ms_positions *positions, const struct ms_series *sparse,
			       struct ms_start_range rest)
{
	struct ms_segment segment = ms_segment_first(sparse, rest.starts, positions->window_ns);
	do {
		if (!pauses_saved(&segment))
			continue;
		struct ms_start_range before = rest;
		before.starts.end_ns = segment.starts.start_ns;
		MS_TRY(add_range(positions, before));
		MS_TRY(add_segment(&positions->counts, &segment, rest.weight));
		rest.starts.start_ns = segment.starts.end_ns;
	} while (ms_segment_next(&segment));
	return add_range(positions, rest);
}

static double mass_of(const struct ms_start_range *range)
{
	return (double)ms_span_ns(range->starts) * (double)range->weight;
}

static int least_first(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;
	return (a > b) - (a < b);
}

/* One from each equal part of the mass, at a place in it that no period of the stalls follows. */
static struct ms_error *take_samples(struct ms_positions *positions,
				     const struct ms_start_ranges *all)
{
	const double golden_ratio = (1 + sqrt(5)) / 2;
	double total = 0, before = 0;
	ms_vec_each (range, all)
		total += mass_of(range);
	ms_vec_each (range, all) {
		while (positions->samples.count < MS_POSITION_SAMPLES) {
			double part = (double)positions->samples.count;
			double at = (part + fmod(part * golden_ratio, 1)) / MS_POSITION_SAMPLES;
			if (at * total >= before + mass_of(range))
				break;
			int64_t way_ns = (int64_t)((at * total - before) / (double)range->weight);
			int64_t start_ns = range->starts.start_ns + way_ns;
			double lost_ns = ms_series_lost_ns(
				&positions->series[range->series],
				(struct ms_span){ start_ns, start_ns + positions->window_ns });
			MS_TRY(ms_vec_push(&positions->samples,
					   (double)positions->window_ns - lost_ns));
		}
		before += mass_of(range);
	}
	ms_vec_sort_with(&positions->samples, least_first);
	return NULL;
}

struct ms_error *ms_positions_list(const struct ms_utilization *utilization, int64_t window_ns,
				   struct ms_positions *out)
{
	const struct ms_series *series = ms_utilization_series(utilization);
	*out = (struct ms_positions){ .series = series, .window_ns = window_ns };
	MS_AUTO_FREE struct ms_start_ranges all = { 0 };
	MS_TRY(ms_start_ranges_count(utilization, window_ns, &all));
	MS_TRY(take_samples(out, &all));
	const struct ms_start_range *list = all.items;
	for (size_t i = 0, end = 0; i < all.count;) {
		while (end < all.count &&
		       process_of(series, &list[end]) == process_of(series, &list[i]))
			end++;
		bool is_shared = sharing_pays(series, list + i, list + end, window_ns);
		for (; i < end; i++) {
			const struct ms_series *own = &series[list[i].series];
			MS_TRY(is_shared && own->pauses ? divide(out, own, list[i])
							: add_range(out, list[i]));
		}
	}
	return seal(&out->counts);
}

void ms_positions_free(struct ms_positions *positions)
{
	ms_vec_free(&positions->ranges);
	ms_vec_free(&positions->samples);
	ms_vec_free(&positions->counts.segments);
	ms_vec_free(&positions->counts.changes);
	ms_vec_free(&positions->counts.sums);
}
