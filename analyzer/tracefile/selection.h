/* selection.h: the records that the figures of a range rest on, so that a reader can leave out the
 * others. A first reading keeps every sum, and the blocks that meet the range. It yields what the
 * second must keep:
 * .sums:   of each thread, those that meet the range and a few on either side, which may pass ready
 *          time on (estimate.h).
 * .blocks: those that meet the range or a kept sum of their thread.
 * .wakes:  those during any block on their object that meets the range; the last before and the
 *          next after those; and those of readers that held the lock then (blame.h).
 * Times are the file's.
 */
#pragma once

#include "model/trace.h"

/* Start from a zeroed one. */
struct ms_selection {
	bool is_known; /* the first reading is over */
	struct ms_span range;
	int64_t earliest_ns; /* no span that ends sooner is kept */
	MS_VEC(struct ms_span) by_thread;
	struct ms_map object_index;
	MS_VEC(struct ms_selected_object) objects;
	bool has_wake_stack;
};

/* Prepares the first reading. */
void ms_selection_begin(struct ms_selection *selection, struct ms_span range);
/* Prepares the second. It reorders the sums of the `first`, which is not finished. */
struct ms_error *ms_selection_learn(struct ms_selection *selection, struct ms_trace *first);
void ms_selection_free(struct ms_selection *selection);

/* For a block or a sum. */
static inline bool ms_selection_keeps(const struct ms_selection *selection, uint32_t thread,
				      struct ms_span span)
{
	struct ms_span kept = thread < selection->by_thread.count
				      ? selection->by_thread.items[thread]
				      : selection->range;
	return span.start_ns <= kept.end_ns && span.end_ns >= kept.start_ns;
}

/* Whether it keeps any of the object's wakes in a span, other than the last before and the next. */
bool ms_selection_keeps_wakes(const struct ms_selection *selection, int64_t object,
			      struct ms_span span);
/* Adds a wake to the trace, sets it aside until the end, or leaves it out. */
struct ms_error *ms_selection_offer(struct ms_selection *selection, const struct ms_wake *wake,
				    struct ms_trace *trace);
/* Adds those that were set aside. */
struct ms_error *ms_selection_finish(const struct ms_selection *selection, struct ms_trace *trace);
