#include "analysis/mmu/table.h"

#include <math.h>
#include <stdatomic.h>

#include "base/parallel.h"

enum {
	RECORDS_WORTH_A_THREAD = 100000
};

/* The figures of every length, as the search leaves them. */
struct found {
	const struct ms_utilization *utilization;
	const int64_t *windows_ns;
	size_t count;
	MS_VEC(double) mmu, bmu;
	MS_VEC(struct ms_window) worst;
	MS_VEC(size_t) worst_counts;
	size_t worst_limit;
	bool is_brief;
};

static void found_free(struct found *found)
{
	ms_vec_free(&found->mmu);
	ms_vec_free(&found->bmu);
	ms_vec_free(&found->worst);
	ms_vec_free(&found->worst_counts);
}

static struct ms_error *search(void *context)
{
	struct found *found = context;
	size_t count = found->count;
	MS_TRY(ms_vec_resize(&found->mmu, count));
	MS_TRY(ms_vec_resize(&found->bmu, count));
	MS_TRY(ms_vec_resize(&found->worst_counts, count));
	/* Reserved and not cleared, so that places which stay empty cost no memory. */
	MS_TRY(ms_vec_reserve(&found->worst, count * found->worst_limit));
	struct ms_window_figures figures = { found->mmu.items,
					     found->is_brief ? NULL : found->bmu.items,
					     found->worst_limit, found->worst.items,
					     found->worst_counts.items };
	return ms_window_search(found->utilization, found->windows_ns, count, &figures);
}

static struct ms_error *build_indexes(void *analysis)
{
	const struct ms_time_index *times;
	const struct ms_run_index *runs;
	return ms_analysis_time_index(analysis, &times) ?: ms_analysis_run_index(analysis, &runs);
}

/* The search does not use the analysis, so what explains its windows can be indexed meanwhile. */
static struct ms_error *search_and_index(struct ms_analysis *analysis, struct found *found)
{
	const struct ms_trace *trace = analysis->view.trace;
	if (!found->worst_limit || found->is_brief)
		return search(found);
	return ms_run_both((struct ms_work){ search, found },
			   (struct ms_work){ build_indexes, analysis },
			   trace->pass_steps.count + trace->stalls.count >= RECORDS_WORTH_A_THREAD);
}

static struct ms_error *explain_worst(struct ms_analysis *analysis, const struct found *found,
				      size_t index, struct ms_mmu_point *point)
{
	MS_TRY(ms_vec_resize(&point->worst, found->worst_counts.items[index]));
	for (size_t i = 0; i < point->worst.count; i++) {
		struct ms_worst *worst = &point->worst.items[i];
		worst->window = found->worst.items[index * found->worst_limit + i];
		if (!found->is_brief)
			MS_TRY(ms_explain(analysis, &worst->window, &worst->explanation));
	}
	return NULL;
}

/* Each of two threads takes the next length. */
struct quantile_job {
	const struct ms_utilization *utilization;
	struct ms_mmu_table *table;
	atomic_size_t taken;
};

static struct ms_error *take_quantiles(void *context)
{
	struct quantile_job *job = context;
	const struct ms_mmu_table *table = job->table;
	for (size_t i; (i = job->taken++) < table->points.count;) {
		struct ms_mmu_point *point = &table->points.items[i];
		MS_TRY(ms_window_quantiles(job->utilization, point->window_ns, table->request.q,
					   table->request.q_count, point->quantiles.items));
	}
	return NULL;
}

static struct ms_error *find_quantiles(const struct ms_utilization *utilization,
				       struct ms_mmu_table *table)
{
	struct quantile_job shared = { .utilization = utilization, .table = table };
	struct ms_work job = { take_quantiles, &shared };
	size_t records = table->view->stall_count + table->view->wait_count;
	return ms_run_both(job, job, records * table->points.count >= RECORDS_WORTH_A_THREAD);
}

struct ms_error *ms_mmu_table_of(struct ms_analysis *analysis,
				 const struct ms_utilization *utilization,
				 const struct ms_mmu_request *request, struct ms_mmu_table *out)
{
	*out = (struct ms_mmu_table){ .view = &analysis->view, .request = *request };
	int64_t decades_ns[MS_MAX_DECADES];
	const int64_t *windows_ns = request->window_count ? request->windows_ns : decades_ns;
	size_t count = request->window_count ?: ms_window_decades(out->view, decades_ns);

	out->causes = ms_utilization_causes(utilization);
	out->assumed_threads = ms_utilization_assumed_threads(utilization);
	MS_CLEANUP(found_free)
	struct found found = { utilization, windows_ns, count, .worst_limit = request->worst_limit,
			       request->is_brief };
	MS_TRY(search_and_index(analysis, &found));

	MS_TRY(ms_vec_resize(&out->points, count));
	for (size_t i = 0; i < count; i++) {
		struct ms_mmu_point *point = &out->points.items[i];
		point->window_ns = windows_ns[i];
		point->mmu = found.mmu.items[i];
		point->bmu = request->is_brief ? NAN : found.bmu.items[i];
		MS_TRY(explain_worst(analysis, &found, i, point));
		MS_TRY(ms_vec_resize(&point->quantiles, request->q_count));
		MS_TRY(ms_vec_resize(&point->bins, request->bins));
		if (request->bins)
			MS_TRY(ms_window_distribution(utilization, point->window_ns, request->bins,
						      point->bins.items));
	}
	return request->q_count ? find_quantiles(utilization, out) : NULL;
}

struct ms_error *ms_mmu_table_build(struct ms_analysis *analysis,
				    const struct ms_mmu_request *request, struct ms_mmu_table *out)
{
	const struct ms_utilization *utilization;
	*out = (struct ms_mmu_table){ 0 };
	MS_TRY(ms_analysis_utilization(analysis, request->options, &utilization));
	return ms_mmu_table_of(analysis, utilization, request, out);
}

void ms_mmu_table_free(struct ms_mmu_table *curve)
{
	ms_vec_each (point, &curve->points) {
		ms_vec_each (worst, &point->worst)
			ms_explanation_free(&worst->explanation);
		ms_vec_free(&point->worst);
		ms_vec_free(&point->quantiles);
		ms_vec_free(&point->bins);
	}
	ms_vec_free(&curve->points);
}
