#include "analysis/analysis.h"

struct built_utilization {
	struct ms_utilization_options options;
	struct ms_utilization *utilization;
};

#define MEMBER(name, type, ...) type name;
#define FLAG(name, ...) bool has_##name;

struct ms_results {
	MS_RESULTS(MEMBER)
	MS_VEC(struct built_utilization) utilizations;
	MS_RESULTS(FLAG)
};

static struct ms_span stall_span(const void *stalls, size_t at)
{
	return MS_SPAN_OF((const struct ms_stall *)stalls + at);
}

static struct ms_span block_span(const void *blocks, size_t at)
{
	return ms_block_span(blocks, at);
}

static struct ms_span pass_span(const void *passes, size_t at)
{
	return MS_SPAN_OF((const struct ms_pass *)passes + at);
}

static struct ms_error *build_time_index(struct ms_analysis *analysis, struct ms_time_index *out)
{
	const struct ms_trace *trace = analysis->view.trace;
	MS_TRY(ms_span_index_build(&out->stalls, trace->stalls.items, trace->stalls.count,
				   stall_span));
	MS_TRY(ms_span_index_build(&out->blocks, &trace->blocks, trace->blocks.count, block_span));
	return ms_span_index_build(&out->passes, trace->passes.items, trace->passes.count,
				   pass_span);
}

static void free_time_index(struct ms_time_index *index)
{
	ms_span_index_free(&index->stalls);
	ms_span_index_free(&index->blocks);
	ms_span_index_free(&index->passes);
}

static struct ms_error *build_run_index(struct ms_analysis *analysis, struct ms_run_index *out)
{
	return ms_run_index_build(analysis->view.trace, out);
}

static struct ms_error *build_losses(struct ms_analysis *analysis, struct ms_thread_losses *out)
{
	const struct ms_view *view = &analysis->view;
	out->view = view;
	/* A log of a million pauses has no thread to ask about. */
	return view->trace->threads.count ? ms_thread_losses_build(view, MS_CAUSES_GC, out) : NULL;
}

static struct ms_error *build_blame_index(struct ms_analysis *analysis, struct ms_blame_index *out)
{
	const struct ms_time_index *times;
	MS_TRY(ms_analysis_time_index(analysis, &times));
	return ms_blame_index_build(&analysis->view, &times->blocks, out);
}

static struct ms_error *build_blame(struct ms_analysis *analysis, struct ms_blame_list *out)
{
	const struct ms_blame_index *index;
	if (!analysis->view.wait_count)
		return NULL;
	MS_TRY(ms_analysis_blame_index(analysis, &index));
	const struct ms_thread_losses *losses;
	MS_TRY(ms_analysis_losses(analysis, &losses));
	return ms_blame_split_all(index, losses, out);
}

static struct ms_error *build_states(struct ms_analysis *analysis, struct ms_states *out)
{
	const struct ms_view *view = &analysis->view;
	out->losses.view = view;
	return view->observed & MS_SEES_LIFETIMES ? ms_states_build(view, out) : NULL;
}

static struct ms_error *build_busy(struct ms_analysis *analysis, struct ms_busy *out)
{
	const struct ms_states *states;
	return ms_analysis_states(analysis, &states) ?: ms_busy_build(states, out);
}

static struct ms_error *build_account(struct ms_analysis *analysis, struct ms_account *out)
{
	return ms_account_build(&analysis->view, out);
}

static struct ms_error *build_blocks(struct ms_analysis *analysis, struct ms_block_profile *out)
{
	const struct ms_blame_index *index;
	MS_TRY(ms_analysis_blame_index(analysis, &index));
	return ms_block_profile_build(index, MS_BLOCK_ANY & ~MS_BLOCK_READY, out);
}

static struct ms_error *build_pauses(struct ms_analysis *analysis, struct ms_pauses *out)
{
	return ms_pauses_build(&analysis->view, out);
}

static struct ms_error *build_pause_sites(struct ms_analysis *analysis, struct ms_pause_sites *out)
{
	return ms_pause_sites_build(&analysis->view, out);
}

static struct ms_error *build_profile(struct ms_analysis *analysis, bool by_name,
				      struct ms_lock_profile *out)
{
	const struct ms_thread_losses *losses;
	const struct ms_blame_list *blame;
	MS_TRY(ms_analysis_losses(analysis, &losses));
	MS_TRY(ms_analysis_blame(analysis, &blame));
	return ms_lock_profile_build(losses, blame, by_name, out);
}

static struct ms_error *build_locks(struct ms_analysis *analysis, struct ms_lock_profile *out)
{
	return build_profile(analysis, false, out);
}

static struct ms_error *build_named_locks(struct ms_analysis *analysis, struct ms_lock_profile *out)
{
	return build_profile(analysis, true, out);
}

static struct ms_error *build_passes(struct ms_analysis *analysis, struct ms_pass_profile *out)
{
	const struct ms_thread_losses *losses;
	const struct ms_blame_list *blame;
	MS_TRY(ms_analysis_losses(analysis, &losses));
	MS_TRY(ms_analysis_blame(analysis, &blame));
	const struct ms_busy *busy = NULL;
	if (!ms_running_gap(&analysis->view))
		MS_TRY(ms_analysis_busy(analysis, &busy));
	return ms_pass_profile_build(losses, blame, busy, out);
}

static struct ms_error *predict(struct ms_analysis *analysis, int64_t cpus, bool wants_path_spans,
				struct ms_speedup *out)
{
	struct ms_speedup_inputs inputs = { .wants_path_spans = wants_path_spans };
	const struct ms_account *account;
	const struct ms_pauses *pauses;
	*out = (struct ms_speedup){ 0 };
	MS_TRY(ms_analysis_states(analysis, &inputs.states));
	MS_TRY(ms_analysis_blame_index(analysis, &inputs.wakes));
	MS_TRY(ms_analysis_named_locks(analysis, &inputs.locks));
	if (analysis->view.pass_count)
		MS_TRY(ms_analysis_passes(analysis, &inputs.passes));
	MS_TRY(ms_analysis_account(analysis, &account) ?: ms_analysis_pauses(analysis, &pauses));
	inputs.gc_ns =
		ms_max(account->total.ns[MS_STATE_GC], pauses->by_cause[MS_CAUSE_STW].total_ns);
	inputs.busy_ns = account->total.ns[MS_STATE_RUNNING] + account->total.ns[MS_STATE_READY];
	return ms_speedup_build(&inputs, cpus, out);
}

struct ms_error *ms_analysis_speedup_on(struct ms_analysis *analysis, int64_t cpus,
					struct ms_speedup *out)
{
	return predict(analysis, cpus, false, out);
}

static struct ms_error *build_speedup(struct ms_analysis *analysis, struct ms_speedup *out)
{
	return predict(analysis, MS_UNKNOWN, true, out);
}

static struct ms_error *build_hang(struct ms_analysis *analysis, struct ms_hang *out)
{
	return ms_hang_find(&analysis->view, out);
}

static struct ms_error *build_inversions(struct ms_analysis *analysis, struct ms_inversions *out)
{
	return ms_inversions_find(&analysis->view, out);
}

#define GETTER(name, type, ...)                                                                    \
	struct ms_error *ms_analysis_##name(struct ms_analysis *analysis, const type **out)        \
	{                                                                                          \
		struct ms_results *results = analysis->results;                                    \
		*out = &results->name;                                                             \
		if (results->has_##name)                                                           \
			return NULL;                                                               \
		results->has_##name = true;                                                        \
		return build_##name(analysis, &results->name);                                     \
	}
MS_RESULTS(GETTER)

struct ms_error *ms_analysis_utilization(struct ms_analysis *analysis,
					 struct ms_utilization_options options,
					 const struct ms_utilization **out)
{
	struct ms_results *results = analysis->results;
	options.causes = ms_known_causes(&analysis->view, options.causes);
	ms_vec_each (built, &results->utilizations) {
		*out = built->utilization;
		if (built->options.causes == options.causes &&
		    built->options.threads == options.threads &&
		    built->options.per_thread == options.per_thread)
			return NULL;
	}
	MS_TRY(ms_vec_push(&results->utilizations, (struct built_utilization){ options, NULL }));
	struct built_utilization *added =
		&results->utilizations.items[results->utilizations.count - 1];
	MS_TRY(ms_utilization_build(&analysis->view, &options, &added->utilization));
	*out = added->utilization;
	return NULL;
}

struct ms_error *ms_analysis_open(struct ms_analysis *analysis, const struct ms_trace *trace,
				  struct ms_filter filter)
{
	*analysis = (struct ms_analysis){ .results = calloc(1, sizeof *analysis->results) };
	return analysis->results ? ms_view_open(&analysis->view, trace, filter) : &ms_out_of_memory;
}

#define FREE(name, type, free_it) free_it(&results->name);

void ms_analysis_close(struct ms_analysis *analysis)
{
	struct ms_results *results = analysis->results;
	if (!results)
		return;
	MS_RESULTS(FREE)
	ms_vec_each (built, &results->utilizations)
		ms_utilization_free(&built->utilization);
	ms_vec_free(&results->utilizations);
	free(results);
	ms_view_close(&analysis->view);
	analysis->results = NULL;
}
