/* view.h: the part of a trace that --from, --to, --pass and --pid leave, and what is known of it.
 * Analyses ask the view how much of a record counts, and so need not know whether there is a
 * filter.
 * .absolute: times and indexes are the trace's own.
 * .kept:     a stall, wait or pass counts for the time that lies in the range while some thread of
 *            its process is in the chosen pass. Lives and idleness only say who was active, so the
 *            range alone cuts them. Wakes are never cut: they explain the waits that are kept.
 * .untimed:  what has no time (acquisitions, holds, lock order, totals) is not observed in a view
 *            that is cut in time. Choosing a process loses nothing.
 * .no-gc:    if no collector was found in any of its processes, collections are not observed.
 * .doubt:    unexplained and unclassified blocks may be any kind of stall. Short remainders of
 *            sums (estimate.h) are the method's own error, unless they exceed both 1 ms and 1% of
 *            the threads' time.
 */
#pragma once

#include "base/search.h"
#include "model/block_scan.h"
#include "model/estimate.h"

struct ms_filter {
	int64_t from_ns, to_ns; /* MS_NO_TIME if unset */
	const char *pass;	/* NULL if unset */
	int64_t pid;		/* MS_UNKNOWN if unset */
};

#define MS_NO_FILTER ((struct ms_filter){ MS_NO_TIME, MS_NO_TIME, NULL, MS_UNKNOWN })

struct ms_doubt {
	int64_t ns, count, max_ns;
};

/* What a view keeps of the blocks of one kind. Of idleness, only `count` and `flags` hold. */
struct ms_kind_total {
	size_t count, parts;
	int64_t ns;
	unsigned flags;		/* of any */
	uint32_t longest_block; /* which has the first of the longest parts */
	struct ms_span longest;
};

struct ms_view {
	const struct ms_trace *trace;
	struct ms_span range;
	int64_t duration_ns;	   /* of the range */
	int64_t longest_window_ns; /* the most of that with no missing stretch in it */
	int64_t cpu_ns;		   /* MS_UNKNOWN unless the view is the whole run */
	unsigned observed;	   /* the union over its processes */
	unsigned occurring;	   /* the causes of which it has a stall, or a wait */
	size_t process_count, block_count, wait_count, pass_count;
	size_t stall_count; /* with the blocks that are stalls but no waits */
	unsigned estimated; /* the ms_block_kinds of which it has an estimated one */
	bool is_cut;	    /* in time */
	bool has_pass_filter, lacks_collector, has_open_blocks;
	struct ms_doubt doubt;
	struct ms_kind_total totals[MS_BLOCK_KIND_COUNT];
	struct ms_block_kinds blocks; /* all of the trace's */

	/* Private. */
	int64_t pid;
	unsigned untimed; /* what the cut made unobserved */
	bool forgives_remainders;
	unsigned doubt_cause; /* the bit of the cause that doubtful blocks count as, or 0 */
	struct ms_cover kept; /* by process, if it is cut */
};

/* The trace must be finished, and outlive the view. It must have been read with MS_SEES_PASSES to
 * find a pass. A filter that matches nothing is a usage error. Close the view even after one. */
struct ms_error *ms_view_open(struct ms_view *view, const struct ms_trace *trace,
			      struct ms_filter filter);
void ms_view_close(struct ms_view *view);

/* The same view, were all its doubtful blocks stalls of this cause. It is not closed, and must not
 * outlive the view. */
static inline struct ms_view ms_view_at_worst(const struct ms_view *view, enum ms_cause cause)
{
	struct ms_view worst = *view;
	worst.doubt_cause = MS_CAUSE_BIT(cause);
	worst.occurring |= worst.doubt_cause;
	return worst;
}

static inline const struct ms_kind_total *ms_view_total(const struct ms_view *view,
							enum ms_block_kind kind)
{
	return &view->totals[__builtin_ctz(kind)];
}

static inline bool ms_raises_doubt(const struct ms_view *view, const struct ms_block *block)
{
	return block->kind & MS_BLOCK_DOUBTFUL &&
	       !(view->forgives_remainders && ms_block_is_remainder(block));
}

static inline const char *ms_view_string(const struct ms_view *view, uint32_t id)
{
	return ms_trace_string(view->trace, id);
}

/* The index of the first missing stretch that ends after a time. */
static inline size_t ms_missing_after(const struct ms_trace *trace, int64_t time_ns)
{
	return ms_first_where(i, 0, trace->missing.count, trace->missing.items[i].end_ns > time_ns);
}

static inline bool ms_view_has(const struct ms_view *view, uint32_t process)
{
	return view->pid == MS_UNKNOWN || view->trace->processes.items[process].pid == view->pid;
}

static inline bool ms_view_keeps_all(const struct ms_view *view)
{
	return !view->is_cut && view->pid == MS_UNKNOWN;
}

/* Declares `process`, the index of each. */
#define ms_view_each_process(process, view)                                                        \
	for (uint32_t process = 0; process < (view)->trace->processes.count; process++)            \
		if (ms_view_has(view, process))

/* 0 for a process that is left out. */
static inline unsigned ms_view_observed(const struct ms_view *view, uint32_t process)
{
	return ms_view_has(view, process)
		       ? view->trace->processes.items[process].observed & view->observed
		       : 0;
}

/* A life or an idle span, forced into the range. */
static inline struct ms_span ms_view_clamp(const struct ms_view *view, struct ms_span span)
{
	struct ms_span range = view->range;
	return (struct ms_span){ ms_min(ms_max(span.start_ns, range.start_ns), range.end_ns),
				 ms_min(ms_max(span.end_ns, range.start_ns), range.end_ns) };
}

static inline struct ms_span ms_process_life(const struct ms_view *view, uint32_t process)
{
	return ms_view_clamp(view, MS_SPAN_OF(&view->trace->processes.items[process]));
}

static inline struct ms_span ms_thread_life(const struct ms_view *view, uint32_t thread)
{
	return ms_view_clamp(view, MS_SPAN_OF(&view->trace->threads.items[thread]));
}

/* The parts of a span that are kept, in order. An empty span has one if its instant is kept. */
struct ms_kept_parts {
	struct ms_span whole;
	const struct ms_cover_span *next; /* NULL if the whole is one part */
	size_t count;			  /* of those still to come */
};

static inline struct ms_kept_parts ms_view_parts(const struct ms_view *view, uint32_t process,
						 struct ms_span span)
{
	if (!view->is_cut)
		return (struct ms_kept_parts){ span, NULL, ms_view_has(view, process) };
	struct ms_cover_slice kept = ms_cover_find(&view->kept, process, span);
	return (struct ms_kept_parts){ span, kept.items, kept.count };
}

static inline bool ms_next_part(struct ms_kept_parts *parts, struct ms_span *part)
{
	if (!parts->count)
		return false;
	parts->count--;
	*part = parts->whole;
	if (parts->next) {
		*part = ms_span_clip(*part, parts->next->start_ns, parts->next->end_ns);
		parts->next++;
	}
	return true;
}

static inline bool ms_view_keeps(const struct ms_view *view, uint32_t process, struct ms_span span)
{
	return ms_view_parts(view, process, span).count;
}

/* How much of a span is kept. */
static inline int64_t ms_view_ns(const struct ms_view *view, uint32_t process, struct ms_span span)
{
	if (view->is_cut)
		return ms_cover_ns(&view->kept, process, span);
	return ms_view_has(view, process) ? ms_span_ns(span) : 0;
}

/* From the first instant of a span that is kept to the last; empty if there is none. */
static inline struct ms_span ms_view_hull(const struct ms_view *view, uint32_t process,
					  struct ms_span span)
{
	if (view->is_cut)
		return ms_cover_hull(&view->kept, process, span);
	return ms_view_has(view, process) ? span : (struct ms_span){ 0 };
}

/* The arguments for those functions, from a block or a pass: ms_view_ns(MS_IN(view, block)). */
#define MS_IN(view, record) view, ms_process_of((view)->trace, (record)->thread), MS_SPAN_OF(record)

static inline bool ms_view_keeps_block(const struct ms_view *view, const struct ms_block *block)
{
	if (block->kind == MS_BLOCK_IDLE && view->is_cut)
		return ms_view_has(view, ms_process_of(view->trace, block->thread)) &&
		       ms_overlap_ns(view->range, MS_SPAN_OF(block));
	return ms_view_keeps(MS_IN(view, block));
}

/* Declares `block`: each of these ms_block_kinds of which some part is kept, uncut, in order. */
#define ms_view_each_block(block, view, wanted)                                                    \
	ms_scan_each (block, &(view)->blocks, .kinds = (wanted))                                   \
		if (ms_view_keeps_block(view, block))
