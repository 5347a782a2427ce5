/* critical_path.h: the chain of work that set the run's length, found by walking back from its end
 * and crossing to the waker at each wait.
 * .whole: every instant of the run is on the path once, so its rows add up to the run's length.
 */
#pragma once

#include "analysis/speedup/script.h"

enum ms_path_grouping {
	MS_PATH_BY_PASS,
	MS_PATH_BY_FUNCTION, /* the innermost that was on the stack before and after each stretch */
	MS_PATH_BY_PROCESS
};

struct ms_path_span {
	int64_t start_ns, end_ns;
	uint32_t thread;
};

/* `subject` is a pass's name, a function's name or a process; 0 for no pass or function. */
struct ms_path_row {
	int64_t time_ns;
	int64_t blocked_ns; /* the part that was sleep or I/O */
	uint32_t subject;
};

struct ms_critical_path {
	MS_VEC(struct ms_path_span) spans; /* in order of time; empty unless they were asked for */
	MS_VEC(struct ms_path_row) rows;   /* longest first */
	enum ms_path_grouping grouping;
	int64_t time_ns, request_ns; /* in all, and waiting for the network */
	int64_t message_ns;	     /* in steps of MS_STEP_MESSAGE */
};

/* The caller frees `out`, even after an error. */
struct ms_error *ms_critical_path_find(const struct ms_script *script, bool with_spans,
				       struct ms_critical_path *out);
void ms_critical_path_free(struct ms_critical_path *path);
