/* summary.c: a utilization can be as large as the trace, so each is freed before the next, unless
 * it is to be drawn. */
#include "analysis/summary.h"

#include <math.h>

#define OUTAGE 0.1
#define NOTABLE_OUTAGE_NS (100 * MS_MS)
#define ROUNDING 1e-9
/* Short stalls matter if they add up to this share of the run. */
#define NOTABLE_SHARE 0.01

static double paused_share(const struct ms_summary *summary)
{
	const struct ms_view *view = summary->view;
	double lived_ns = 0;
	ms_view_each_process (process, view)
		if (ms_view_observed(view, process) & MS_CAUSE_BIT(MS_CAUSE_STW))
			lived_ns +=
				(double)ms_view_ns(view, process, ms_process_life(view, process));
	/* Pauses that overlap can add up to more than the time there was. */
	double total_ns = (double)summary->pauses->by_cause[MS_CAUSE_STW].total_ns;
	return lived_ns > 0 && total_ns <= lived_ns ? total_ns / lived_ns : NAN;
}

static struct ms_error *search_rows(const struct ms_summary *summary,
				    const struct ms_utilization_options *options,
				    const struct ms_window_figures *figures)
{
	MS_CLEANUP(ms_utilization_free) struct ms_utilization *utilization = NULL;
	MS_TRY(ms_utilization_build(summary->view, options, &utilization));
	return ms_window_search(utilization, summary->windows_ns, summary->row_count, figures);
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
	ms_causes_each (cause, ~MS_CAUSES_PROCESS_WIDE)
		if (window->lost[cause] > 0)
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
	for (size_t i = 0; i < summary->row_count; i++) {
		struct ms_summary_row *row = &summary->rows[i];
		row->whole_is_worst = mmu[i] > row->all + ROUNDING;
		row->worst_thread = mmu[i] > row->all ? row->all : mmu[i];
		if (!row->whole_is_worst && counts[i] && lost_to_own_stalls(&worst[i]))
			row->thread = worst[i].thread;
	}
	return NULL;
}

/* Of the rows in which anything was lost, the first that was not lost entirely, or else the last.
 */
static size_t telling_row(const double *mmu, size_t count)
{
	size_t row = count;
	for (size_t i = 0; i < count; i++)
		if (mmu[i] < 1 && (row == count || mmu[row] <= 0))
			row = i;
	return row;
}

/* The caller frees `*own`, which may stay NULL. */
static struct ms_error *get_utilization(const struct ms_summary *summary,
					const struct ms_time_index *index,
					struct ms_utilization_options options,
					struct ms_utilization **own,
					const struct ms_utilization **out)
{
	if (summary->analysis->will_be_drawn)
		return ms_analysis_utilization(summary->analysis, options, out);
	MS_TRY(index ? ms_utilization_build_total(summary->view, index, &options, own)
		     : ms_utilization_build(summary->view, &options, own));
	*out = *own;
	return NULL;
}

static struct ms_error *find_own_curve(struct ms_summary *summary, uint32_t threads)
{
	struct ms_mmu_request request = { .options = { MS_CAUSES_ALL, false, threads },
					  .worst_limit = 1,
					  .is_brief = true };
	MS_CLEANUP(ms_utilization_free) struct ms_utilization *built = NULL;
	const struct ms_utilization *utilization;
	MS_TRY(get_utilization(summary, NULL, request.options, &built, &utilization));
	return ms_mmu_table_of(summary->analysis, utilization, &request, &summary->curve);
}

/* Every program waits for a processor now and then, so that must not hide its own stalls. */
static struct ms_error *find_with_os(struct ms_summary *summary, uint32_t threads)
{
	struct ms_utilization_options options = { MS_CAUSES_ALL | MS_CAUSES_OS, false, threads };
	double mmu[MS_MAX_DECADES];
	const struct ms_time_index *index;
	MS_TRY(ms_analysis_time_index(summary->analysis, &index));
	MS_CLEANUP(ms_utilization_free) struct ms_utilization *built = NULL;
	const struct ms_utilization *total;
	MS_TRY(get_utilization(summary, index, options, &built, &total));
	MS_TRY(ms_window_search(total, summary->windows_ns, summary->row_count,
				&(struct ms_window_figures){ .mmu = mmu }));
	const struct ms_worst *own = summary->worst;
	bool is_worse = !own;
	for (size_t i = 0; i < summary->row_count; i++) {
		struct ms_summary_row *row = &summary->rows[i];
		row->with_os = mmu[i];
		is_worse |=
			own &&
			row->window_ns >= ms_max(10 * own->window.length_ns, NOTABLE_OUTAGE_NS) &&
			row->with_os < OUTAGE;
	}
	if (!is_worse)
		return NULL;
	summary->worst_causes |= MS_CAUSES_OS;
	size_t row = telling_row(mmu, summary->row_count);
	if (row == summary->row_count)
		return NULL;
	struct ms_mmu_request request = { options, &summary->windows_ns[row], 1, .worst_limit = 1 };
	MS_TRY(ms_mmu_table_of(summary->analysis, total, &request, &summary->os_curve));
	summary->worst = summary->os_curve.points.items->worst.items;
	return NULL;
}

static struct ms_error *find_worst(struct ms_summary *summary, uint32_t threads)
{
	const struct ms_view *view = summary->view;
	double mmu[MS_MAX_DECADES] = { 0 };
	MS_TRY(find_own_curve(summary, threads));
	if (!summary->curve.causes)
		return NULL;
	ms_vec_each (point, &summary->curve.points) {
		mmu[summary->row_count] = point->mmu;
		summary->windows_ns[summary->row_count] = point->window_ns;
		summary->rows[summary->row_count++] =
			(struct ms_summary_row){ point->window_ns, point->mmu, point->mmu, NAN,
						 point->mmu,	   MS_NONE,    false };
	}
	size_t row = telling_row(mmu, summary->row_count);
	struct ms_worst *worst =
		row < summary->row_count ? summary->curve.points.items[row].worst.items : NULL;
	MS_TRY(worst ? ms_explain(summary->analysis, &worst->window, &worst->explanation) : NULL);
	summary->worst = worst;
	summary->worst_causes = MS_CAUSES_ALL;
	return view->observed & MS_CAUSES_OS && summary->row_count ? find_with_os(summary, threads)
								   : NULL;
}

struct ms_error *ms_reported_window(struct ms_analysis *analysis, uint32_t threads,
				    int64_t *window_ns, unsigned *causes)
{
	MS_CLEANUP(ms_summary_free)
	struct ms_summary summary = { .analysis = analysis, .view = &analysis->view };
	MS_TRY(find_worst(&summary, threads));
	*window_ns = summary.worst ? summary.worst->window.length_ns : 0;
	*causes = summary.worst ? summary.worst_causes : MS_CAUSES_ALL;
	return NULL;
}

static struct ms_error *find_utilization(struct ms_summary *summary, uint32_t threads)
{
	const struct ms_view *view = summary->view;
	MS_TRY(find_worst(summary, threads));
	if (!summary->curve.causes)
		return NULL;
	/* The other columns are the same unless something sets them apart. */
	if (view->observed & MS_CAUSES_ALL & ~MS_CAUSES_GC)
		MS_TRY(find_gc_alone(summary, threads));
	return view->trace->threads.count ? find_worst_threads(summary, threads) : NULL;
}

static struct ms_error *find_top_passes(struct ms_summary *summary)
{
	static const struct ms_pass_profile none;
	summary->passes = &none;
	if (summary->view->pass_count)
		MS_TRY(ms_analysis_passes(summary->analysis, &summary->passes));
	if (!summary->passes->flat.count)
		return NULL;
	summary->top_pass_count =
		(size_t)ms_min((int64_t)summary->passes->flat.count, MS_TOP_PASSES);
	summary->most_collections = summary->most_blame = summary->passes->by_self.items[0];
	ms_vec_each (row, &summary->passes->flat) {
		if (row->self.collections > summary->most_collections->self.collections)
			summary->most_collections = row;
		if (row->self.lock_blame_ns > summary->most_blame->self.lock_blame_ns)
			summary->most_blame = row;
	}
	return NULL;
}

static struct ms_error *find_doubt(struct ms_summary *summary)
{
	const struct ms_blame_index *index;
	if (!summary->view->doubt.ns)
		return NULL;
	MS_TRY(ms_analysis_blame_index(summary->analysis, &index));
	MS_TRY(ms_block_profile_build(index, MS_BLOCK_DOUBTFUL, &summary->doubtful));
	summary->most_doubtful = summary->doubtful.rows.items;
	return NULL;
}

/* Of equal ones, the first. */
static void offer_longest(struct ms_summary *summary, struct ms_stall stall, struct ms_span part)
{
	int64_t more_ns = ms_span_ns(part) - ms_span_ns(MS_SPAN_OF(&summary->longest));
	if (more_ns < 0 || (!more_ns && part.start_ns >= summary->longest.start_ns))
		return;
	summary->longest = stall;
	summary->longest.start_ns = part.start_ns;
	summary->longest.end_ns = part.end_ns;
}

static void find_longest(struct ms_summary *summary)
{
	const struct ms_view *view = summary->view;
	ms_vec_each (stall, &view->trace->stalls) {
		if (!(MS_CAUSE_BIT(stall->cause) & MS_CAUSES_ALL) ||
		    stall->reach == MS_REACH_CAPACITY)
			continue;
		struct ms_kept_parts parts = ms_view_parts(view, stall->process, MS_SPAN_OF(stall));
		for (struct ms_span part; ms_next_part(&parts, &part);)
			offer_longest(summary, *stall, part);
	}
	const struct ms_kind_total *waits = ms_view_total(view, MS_BLOCK_LOCK);
	if (!waits->ns)
		return;
	const struct ms_block *wait = MS_BLOCK_AT(view->trace, waits->longest_block);
	offer_longest(summary,
		      (struct ms_stall){ .thread = wait->thread,
					 .task = MS_NONE,
					 .label = view->trace->locks.items[wait->lock].name,
					 .process = ms_process_of(view->trace, wait->thread),
					 .cause = MS_CAUSE_LOCK,
					 .flags = wait->flags & MS_SPAN_OPEN },
		      waits->longest);
}

static bool is_trivial(const struct ms_view *view, unsigned needs, int64_t total_ns, int64_t max_ns)
{
	return ms_confidence_in(view, needs, 0).level == MS_FIGURE_WHOLE &&
	       ms_max(max_ns, view->doubt.max_ns) < MS_NOTABLE_STALL_NS &&
	       (double)(total_ns + view->doubt.ns) < NOTABLE_SHARE * (double)view->duration_ns;
}

/* An input that is not a recording was given for its pauses or its locks, so they always matter. */
static struct ms_error *find_what_matters(struct ms_summary *summary)
{
	const struct ms_view *view = summary->view;
	if (ms_running_gap(view))
		return NULL;
	const struct ms_lock_figures *locks = &summary->locks->total;
	summary->locks_are_trivial =
		!summary->is_stuck && !summary->inversions->cycles.count &&
		is_trivial(view, MS_SEES_WAITS, locks->wait_ns, locks->max_wait_ns);
	int64_t gc_ns = 0, max_ns = 0;
	ms_causes_each (cause, view->occurring & MS_CAUSES_RUNTIME) {
		gc_ns += summary->pauses->by_cause[cause].total_ns;
		max_ns = ms_max(max_ns, summary->pauses->by_cause[cause].max_ns);
	}
	summary->gc_is_trivial = view->lacks_collector ||
				 is_trivial(view, MS_CAUSE_BIT(MS_CAUSE_STW), gc_ns, max_ns);
	if (!ms_is_quick_to_replay(view))
		return NULL;
	return ms_analysis_busy(summary->analysis, &summary->busy)
		       ?: ms_analysis_speedup(summary->analysis, &summary->speedup);
}

static bool locks_matter_most(const struct ms_summary *summary)
{
	const struct ms_worst *worst = summary->worst;
	if (summary->hang->deadlocks.count || summary->inversions->cycles.count)
		return true;
	if (summary->locks->total.wait_ns <= 0 || summary->locks_are_trivial)
		return false;
	return !worst || worst->window.lost[MS_CAUSE_LOCK] >= (1 - worst->window.utilization) / 2 ||
	       summary->locks->total.wait_ns > summary->pauses->by_cause[MS_CAUSE_STW].total_ns;
}

struct ms_error *ms_summary_build(struct ms_analysis *analysis, uint32_t threads,
				  struct ms_summary *out)
{
	*out = (struct ms_summary){ .analysis = analysis, .view = &analysis->view };
	MS_TRY(find_utilization(out, threads)); /* first, while little else is held */
	MS_TRY(ms_analysis_account(analysis, &out->account));
	MS_TRY(ms_analysis_pauses(analysis, &out->pauses));
	MS_TRY(ms_analysis_pause_sites(analysis, &out->pause_sites));
	out->paused_share = paused_share(out);
	MS_TRY(ms_analysis_locks(analysis, &out->locks));
	MS_TRY(find_doubt(out));
	MS_TRY(ms_analysis_hang(analysis, &out->hang));
	MS_TRY(ms_analysis_inversions(analysis, &out->inversions));
	MS_TRY(find_top_passes(out));
	out->is_stuck = out->hang->deadlocks.count || out->locks->total.open_waits > 0 ||
			out->view->trace->run.timed_out;
	find_longest(out);
	MS_TRY(find_what_matters(out));
	out->locks_matter_most = locks_matter_most(out);
	return NULL;
}

void ms_summary_free(struct ms_summary *summary)
{
	ms_block_profile_free(&summary->doubtful);
	ms_mmu_table_free(&summary->curve);
	ms_mmu_table_free(&summary->os_curve);
}
