/* window_counts.h: every position of a window within a series, once, arranged to be counted
 * cheaply.
 * .divided: a position is in one start range, to be slid over, or else in the shared counts. Those
 *           take the segments that pass many pauses, if many threads pass the same ones.
 * .mass:    a window "keeps" its length less its loss. A set of positions is measured by its
 *           "mass", the nanoseconds that its starts span.
 * .shared:  segments of one process whose edges are stalled alike differ only by a constant, so
 *           their windows are slid over once. What they keep, but for that constant, is the
 *           "level".
 * .changes: a slide leaves a point mass where the level stands still, and a change of density where
 *           it begins or ceases to move.
 * .slots:   starts are cut into slots wherever a segment begins or ends. A count takes the changes
 *           from the lowest up, each into its slot, and sums a segment's slots on reaching its
 *           limit.
 * .exact:   every figure of a segment is a whole number.
 */
#pragma once

#include "analysis/mmu/per_thread/range_segments.h"
#include "analysis/mmu/start_ranges.h"

/* Nanoseconds of positions, and how many more each further nanosecond kept has added. */
struct ms_position_count {
	long double mass, density;
};

/* The segments that are not slid over one by one. */
struct ms_window_counts {
	int64_t window_ns;
	ms_area total; /* the mass of all segments */
	MS_VEC(struct ms_counted_segment) segments;
	MS_VEC(struct ms_level_change) changes;
	MS_VEC(struct ms_slot_sum) sums;
	size_t slot_count;
};

#define MS_POSITION_SAMPLES 256

struct ms_positions {
	const struct ms_series *series; /* which the ranges count into */
	int64_t window_ns;
	MS_VEC(struct ms_start_range) ranges;
	struct ms_window_counts counts;
	MS_VEC(double) samples; /* what so many positions keep, least first; none without mass */
};

/* The caller frees `out`, even after an error. */
struct ms_error *ms_positions_list(const struct ms_utilization *utilization, int64_t window_ns,
				   struct ms_positions *out);
void ms_positions_free(struct ms_positions *positions);

/* The positions that keep less than `limit_ns`, and the density in the nanosecond before that. */
struct ms_position_count ms_window_counts_below(struct ms_window_counts *counts, int64_t limit_ns);
/* The most that any position keeps; 0 if there is none. */
int64_t ms_window_counts_most_kept_ns(struct ms_window_counts *counts);
