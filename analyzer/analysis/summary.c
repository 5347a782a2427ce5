#include "analysis/summary.h"

#include <math.h>

static double paused_share(const struct ms_summary *summary)
{
	const struct ms_trace *trace = summary->trace;
	double lived_ns = 0;
	for (uint32_t i = 0; i < trace->processes.count; i++)
		if (trace->processes.items[i].observed & MS_CAUSE_BIT(MS_CAUSE_STW))
			lived_ns += (double)ms_trace_kept_ns(
				trace, i, MS_SPAN_OF(&trace->processes.items[i]));
	/* Pauses that overlap can add up to more than the time there was. */
	double total_ns = (double)summary->pauses.by_cause[MS_CAUSE_STW].total_ns;
	return lived_ns > 0 && total_ns <= lived_ns ? total_ns / lived_ns : NAN;
}

static struct ms_error *search_rows(const struct ms_summary *summary,
				    const struct ms_utilization_options *options,
				    const struct ms_window_figures *figures)
{
	int64_t windows_ns[MS_MAX_DECADES];
	for (size_t i = 0; i < summary->row_count; i++)
		windows_ns[i] = summary->rows[i].window_ns;
	MS_CLEANUP(ms_utilization_free) struct ms_utilization *utilization = NULL;
	MS_TRY(ms_utilization_build(summary->trace, options, &utilization));
	return ms_window_search(utilization, windows_ns, summary->row_count, figures);
}

static struct ms_error *find_gc_alone(struct ms_summary *summary, uint32_t threads)
{
	double mmu[MS_MAX_DECADES];
	MS_TRY(search_rows(summary,
			   &(struct ms_utilization_options){ MS_CAUSES_GC, false, threads },
			   &(struct ms_window_figures){ .mmu = mmu }));
	for (size_t i = 0; i < summary->row_count; i++)
		summary->rows[i].gc = mmu[i];
	return NULL;
}

static bool lost_to_own_stalls(const struct ms_window *window)
{
	for (enum ms_cause cause = 0; cause < MS_CAUSE_COUNT; cause++)
		if (!ms_cause_stops_process(cause) && window->lost[cause] > 0)
			return true;
	return false;
}

static struct ms_error *find_worst_threads(struct ms_summary *summary, uint32_t threads)
{
	double mmu[MS_MAX_DECADES];
	struct ms_window worst[MS_MAX_DECADES];
	size_t counts[MS_MAX_DECADES];
	MS_TRY(search_rows(summary,
			   &(struct ms_utilization_options){ MS_CAUSES_ALL, true, threads },
			   &(struct ms_window_figures){ mmu, NULL, 1, worst, counts }));
	ms_vec_each (stall, &summary->trace->stalls)
		summary->has_dedicated_workers |= !!(stall->flags & MS_STALL_DEDICATED);
	for (size_t i = 0; i < summary->row_count; i++) {
		summary->rows[i].worst_thread = mmu[i];
		if (counts[i] && lost_to_own_stalls(&worst[i]))
			summary->rows[i].thread = worst[i].thread;
	}
	return NULL;
}

static struct ms_error *find_utilization(struct ms_summary *summary, uint32_t threads)
{
	const struct ms_trace *trace = summary->trace;
	struct ms_mmu_request request = { .options = { MS_CAUSES_ALL, false, threads },
					  .worst_limit = 1 };
	MS_TRY(ms_mmu_table_build(trace, &request, &summary->curve));
	if (!summary->curve.causes)
		return NULL;
	ms_vec_each (point, &summary->curve.points) {
		summary->rows[summary->row_count++] =
			(struct ms_summary_row){ point->window_ns, point->mmu, point->mmu,
						 point->mmu, MS_NONE };
		if (point->worst.count &&
		    (!summary->worst || summary->worst->window.utilization <= 0))
			summary->worst = point->worst.items;
	}
	/* The other columns are the same unless something sets them apart. */
	if (trace->observed & MS_CAUSES_ALL & ~MS_CAUSES_GC)
		MS_TRY(find_gc_alone(summary, threads));
	return trace->threads.count ? find_worst_threads(summary, threads) : NULL;
}

static struct ms_error *find_top_passes(struct ms_summary *summary)
{
	MS_TRY(ms_pass_profile_build(summary->trace, &summary->passes));
	const struct ms_pass_row **top = summary->top_passes;
	ms_vec_each (row, &summary->passes.flat) {
		size_t at = summary->top_pass_count;
		summary->top_pass_count += at < MS_TOP_PASSES;
		for (; at && top[at - 1]->self.time_ns < row->self.time_ns; at--)
			if (at < MS_TOP_PASSES)
				top[at] = top[at - 1];
		if (at < MS_TOP_PASSES)
			top[at] = row;
	}
	return NULL;
}

struct ms_error *ms_summary_build(const struct ms_trace *trace, uint32_t threads,
				  struct ms_summary *out)
{
	*out = (struct ms_summary){ .trace = trace };
	MS_TRY(ms_pauses_build(trace, &out->pauses));
	out->paused_share = paused_share(out);
	MS_TRY(find_utilization(out, threads));
	MS_TRY(ms_lock_profile_build(trace, &out->locks));
	MS_TRY(ms_hang_find(trace, &out->hang));
	MS_TRY(ms_inversions_find(trace, &out->inversions));
	return trace->passes.count ? find_top_passes(out) : NULL;
}

void ms_summary_free(struct ms_summary *summary)
{
	ms_pauses_free(&summary->pauses);
	ms_mmu_table_free(&summary->curve);
	ms_lock_profile_free(&summary->locks);
	ms_hang_free(&summary->hang);
	ms_inversions_free(&summary->inversions);
	ms_pass_profile_free(&summary->passes);
}
