/* events.h: the single events that a timeline can be zoomed in on, thinned to a limit.
 * .all:     if the lanes have no more than the limit, every event is kept.
 * .longest: otherwise the longest are, with a share each for stalls, idleness, passes and the
 *           path.
 * .whole:   so are all that meet the spans that were asked for, in turn, while there is room. Of
 *           the first three, at least the longest are kept.
 * .uncut:   an event keeps its own times, even where they lie outside the view.
 */
#pragma once

#include "analysis/picture/timeline_grid.h"

enum ms_event_source {
	MS_EVENT_STALL,
	MS_EVENT_BLOCK,
	MS_EVENT_PASS,
	MS_EVENT_PATH
};

struct ms_lane_event {
	int64_t start_ns, end_ns;
	uint32_t lane;
	uint32_t source, record; /* an index into the records of that source */
};

struct ms_events_request {
	const struct ms_timeline_grid *grid;
	const struct ms_critical_path *path; /* or NULL */
	size_t limit;
	const struct ms_span *spans;
	size_t span_count;
};

struct ms_events {
	MS_VEC(struct ms_lane_event) list; /* by lane and start; a pass comes before those in it */
	MS_VEC(struct ms_span) whole;	   /* in which none was left out; they may overlap */
	MS_VEC(uint32_t) lane_of;	   /* by thread and then by process; MS_NONE for no lane */
	size_t total;
	int64_t longest_lost_ns; /* of the stalls that may have been left out */
};

/* The caller frees `out`, even after an error. */
struct ms_error *ms_events_choose(struct ms_analysis *analysis,
				  const struct ms_events_request *request, struct ms_events *out);
void ms_events_free(struct ms_events *events);
