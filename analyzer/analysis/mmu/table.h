/* table.h: all that `mutscope mmu` says of a trace.
 * .unknown: a figure that the input does not give, or a window that does not fit, is NAN.
 */
#pragma once

#include "analysis/mmu/explain.h"

struct ms_mmu_request {
	struct ms_utilization_options options;
	const int64_t *windows_ns;
	size_t window_count; /* 0 for a few that suit the trace */
	const double *q;
	size_t q_count;
	size_t worst_limit;
	size_t bins;   /* for the distribution of each length; 0 for none */
	bool is_brief; /* no BMU is found, and no window is explained */
};

struct ms_worst {
	struct ms_window window;
	struct ms_explanation explanation;
};

struct ms_mmu_point {
	int64_t window_ns;
	double mmu, bmu;
	MS_VEC(double) quantiles; /* one for each q */
	MS_VEC(double) bins;
	MS_VEC(struct ms_worst) worst;
};

struct ms_mmu_table {
	const struct ms_view *view;
	struct ms_mmu_request request;
	unsigned causes; /* those that the figures count; with none, there are no figures */
	uint32_t assumed_threads; /* see ms_utilization_assumed_threads */
	MS_VEC(struct ms_mmu_point) points;
};

/* The caller frees `out`, even after an error. It refers to the analysis and the request's arrays.
 */
struct ms_error *ms_mmu_table_build(struct ms_analysis *analysis,
				    const struct ms_mmu_request *request, struct ms_mmu_table *out);
/* The same from a utilization of the caller's, which may be freed at once. */
struct ms_error *ms_mmu_table_of(struct ms_analysis *analysis,
				 const struct ms_utilization *utilization,
				 const struct ms_mmu_request *request, struct ms_mmu_table *out);
void ms_mmu_table_free(struct ms_mmu_table *curve);
