/* utilization.h: u(t), the share of a process's active units that can do their own work.
 * .steps:  u(t) is a step function: 0 during a process-wide stall, and otherwise
 *          1 - stalled units / active units, or 1 when none is active.
 * .once:   each instant of each unit counts once, for the included cause that stands first.
 * .series: each process is a series or, per thread, each unit. Outside its life a series is 1.
 */
#ifndef MS_ANALYSIS_UTILIZATION_H
#define MS_ANALYSIS_UTILIZATION_H

#include "model/trace.h"

struct ms_utilization_options {
	unsigned causes;
	bool per_thread;
	uint32_t threads; /* the number of units where the input has no lifetimes; 0: those named */
};

/* Refers to the trace, which must outlive it. */
struct ms_utilization;

struct ms_error *ms_utilization_build(const struct ms_trace *trace,
				      const struct ms_utilization_options *options,
				      struct ms_utilization **out);
void ms_utilization_free(struct ms_utilization **utilization);

/* The included causes that the input observed. With none, every figure is unknown (NAN). */
unsigned ms_utilization_causes(const struct ms_utilization *utilization);

/* The share of [start_ns, end_ns) that each cause took from one series; they add up to 1 - mean u.
 * `thread` is MS_NONE for a whole process. */
struct ms_error *ms_utilization_lost(const struct ms_utilization *utilization, uint32_t process,
				     uint32_t thread, int64_t start_ns, int64_t end_ns,
				     double lost[MS_CAUSE_COUNT]);

#endif
