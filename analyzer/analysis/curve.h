/* curve.h: which MMU curves a picture of a trace shows, and their points. Every point is exact. */
#ifndef MS_ANALYSIS_CURVE_H
#define MS_ANALYSIS_CURVE_H

#include "analysis/windows.h"

#define MS_MAX_CAUSE_SETS 2

/* GC alone, and everything where lock waits were observed too. Returns how many sets there are;
 * each has a cause that was observed. */
size_t ms_default_cause_sets(const struct ms_trace *trace, unsigned sets[MS_MAX_CAUSE_SETS]);

/* 10 ms, or the power of ten that fits ten times into a shorter trace. */
int64_t ms_default_window_ns(const struct ms_trace *trace);

struct ms_curve_point {
	int64_t window_ns;
	double mmu, bmu;
};

/* The utilization that the worst 1% and 10% of windows reach at most. */
struct ms_quantile_point {
	int64_t window_ns;
	double p1, p10;
};

struct ms_curve {
	MS_VEC(struct ms_curve_point) points;	    /* by window */
	MS_VEC(struct ms_quantile_point) quantiles; /* fewer, since each costs more */
	int64_t from_ns;			    /* points before this are only the extra ones */
};

/* Covers the trace, and has a point at each of `extra_ns` that is above 0 and fits in it. The
 * caller frees `out`, even after an error. */
struct ms_error *ms_curve_build(const struct ms_trace *trace,
				const struct ms_utilization *utilization, const int64_t *extra_ns,
				size_t extra_count, struct ms_curve *out);
void ms_curve_free(struct ms_curve *curve);

#endif
