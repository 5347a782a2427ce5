/* filter.h: --from, --to, --pass and --pid. A narrowed trace is a trace like any other.
 * .range:   it starts at `from_ns`, so no window can leave the range. Print a time, as against a
 *           length, through ms_trace_shown_ns.
 * .clipped: stalls, waits and passes keep the parts that lie in the range while some thread of
 *           their process is in the pass. A record's later parts are marked as CONTINUED.
 * .blame:   each instant that is kept is blamed on the same release as before.
 * .unknown: what has no time (acquisitions, holds, lock order, totals) cannot be narrowed to one,
 *           and becomes unobserved. Narrowing to a process loses nothing.
 */
#ifndef MS_ANALYSIS_FILTER_H
#define MS_ANALYSIS_FILTER_H

#include "model/trace.h"

struct ms_filter {
	int64_t from_ns, to_ns; /* MS_NO_TIME if unset */
	const char *pass;	/* NULL if unset */
	int64_t pid;		/* MS_UNKNOWN if unset */
};

#define MS_NO_FILTER ((struct ms_filter){ MS_NO_TIME, MS_NO_TIME, NULL, MS_UNKNOWN })

/* Call it once, on a finished trace, which must have been read with MS_SEES_PASSES to find a pass.
 * A filter that matches nothing is a usage error. After an error the trace can only be freed. */
struct ms_error *ms_trace_narrow(struct ms_trace *trace, const struct ms_filter *filter);

#endif
