#include "analysis/mmu/explain.h"

#include "base/search.h"
#include "base/sort.h"
#include "model/pass_tree.h"

struct builder {
	const struct ms_view *view;
	const struct ms_time_index *index;
	const struct ms_run_index *runs;
	const struct ms_trace *trace;
	const struct ms_window *window;
	struct ms_span span;
	struct ms_explanation *out;
	struct ms_map lock_of, stack_of, pass_of; /* indexes in `out` */
};

static void builder_free(struct builder *builder)
{
	ms_map_free(&builder->lock_of);
	ms_map_free(&builder->stack_of);
	ms_map_free(&builder->pass_of);
}

/* `name` may be MS_NONE. */
static struct ms_error *charge_pass(struct builder *builder, uint32_t name,
				    struct ms_window_pass costs)
{
	if (name == MS_NONE)
		return NULL;
	uint32_t index;
	MS_TRY(ms_map_number(&builder->pass_of, name, &index));
	MS_TRY(ms_vec_resize(&builder->out->passes, builder->pass_of.count));
	struct ms_window_pass *row = &builder->out->passes.items[index];
	row->name = name;
	row->time_ns += costs.time_ns;
	row->pause_ns += costs.pause_ns;
	row->blame_ns += costs.blame_ns;
	return NULL;
}

static inline struct ms_error *charge_time(struct builder *builder, uint32_t name, int64_t time_ns)
{
	return time_ns ? charge_pass(builder, name, (struct ms_window_pass){ .time_ns = time_ns })
		       : NULL;
}

/* The name of the innermost pass that a thread was in, or MS_NONE. */
static uint32_t pass_name_at(const struct builder *builder, uint32_t thread, int64_t time_ns)
{
	const struct ms_trace *trace = builder->trace;
	if (thread == MS_NONE)
		return MS_NONE;
	if (trace->pass_runs.count)
		return ms_run_name_at(builder->runs, trace->threads.items[thread].id, time_ns);
	const struct ms_pass *pass = ms_pass_at(trace, thread, time_ns);
	return pass ? pass->name : MS_NONE;
}

/* The first stall of this cause, from here on, that meets the window; or NULL. Those that begin in
 * it lie in a row, and need no index. */
static const struct ms_stall *next_stall(const struct builder *builder, const struct ms_stall *from,
					 enum ms_cause cause)
{
	const struct ms_stalls *stalls = &builder->trace->stalls;
	for (size_t at = (size_t)(from - stalls->items); at < stalls->count; at++) {
		if (stalls->items[at].start_ns < builder->span.start_ns)
			at = ms_span_index_next(&builder->index->stalls, at, builder->span);
		if (at == stalls->count || stalls->items[at].start_ns >= builder->span.end_ns)
			break;
		if (stalls->items[at].cause == cause)
			return &stalls->items[at];
	}
	return NULL;
}

static struct ms_error *take_pauses(struct builder *builder)
{
	const struct ms_trace *trace = builder->trace;
	struct ms_explanation *out = builder->out;
	/* A safepoint may enclose a pause, so only the cause that took most is counted. */
	enum ms_cause cause = MS_CAUSE_STW;
	ms_causes_each (other, MS_CAUSES_PROCESS_WIDE)
		if (builder->window->lost[other] > builder->window->lost[cause])
			cause = other;
	if (!(builder->window->lost[cause] > 0))
		return NULL;
	int64_t longest_ns = 0;
	for (const struct ms_stall *stall = trace->stalls.items;
	     (stall = next_stall(builder, stall, cause)); stall++) {
		struct ms_span inside = ms_span_clip(builder->span, stall->start_ns, stall->end_ns);
		int64_t pause_ns = ms_view_ns(builder->view, stall->process, inside);
		if (!pause_ns || stall->process != builder->window->process)
			continue;
		out->pause_count++;
		if (pause_ns > longest_ns) {
			out->longest_pause = stall;
			out->longest_pause_ns =
				ms_view_ns(builder->view, stall->process, MS_SPAN_OF(stall));
			longest_ns = pause_ns;
		}
		int64_t start_ns =
			ms_view_hull(builder->view, stall->process, MS_SPAN_OF(stall)).start_ns;
		MS_TRY(charge_pass(builder, pass_name_at(builder, stall->thread, start_ns),
				   (struct ms_window_pass){ .pause_ns = pause_ns }));
	}
	return NULL;
}

static struct ms_error *take_blame(struct builder *builder, const struct ms_blame *share)
{
	const struct ms_trace *trace = builder->trace;
	const struct ms_lock *lock = &trace->locks.items[share->lock];
	struct ms_explanation *out = builder->out;
	uint32_t index;
	MS_TRY(ms_map_number(&builder->lock_of, lock->name, &index));
	MS_TRY(ms_vec_resize(&out->locks, builder->lock_of.count));
	out->locks.items[index].name = lock->name;
	out->locks.items[index].last_owner = MS_NONE;
	out->locks.items[index].flags |= lock->flags;
	out->locks.items[index].wait_ns += share->blame_ns;

	uint32_t site = share->stack ? ms_stack_site(&trace->symbols, share->stack) : 0;
	MS_TRY(ms_map_number(&builder->stack_of, ms_pair_key(lock->name, site), &index));
	MS_TRY(ms_vec_resize(&out->stacks, builder->stack_of.count));
	out->stacks.items[index].lock = lock->name;
	out->stacks.items[index].site = site;
	out->stacks.items[index].blame_ns += share->blame_ns;
	return charge_pass(builder, pass_name_at(builder, share->thread, share->time_ns),
			   (struct ms_window_pass){ .blame_ns = share->blame_ns });
}

static uint32_t find_last_owner(const struct builder *builder, const struct ms_hang *hang,
				const struct ms_window_holder *unknown)
{
	const struct ms_trace *trace = builder->trace;
	const struct ms_window *window = builder->window;
	uint32_t owner = MS_NONE;
	int64_t open_ns = 0;
	ms_vec_each (open, &hang->open_waits) {
		const struct ms_block *wait = MS_BLOCK_AT(trace, open->wait);
		int64_t wait_ns =
			ms_view_ns(builder->view, window->process,
				   ms_span_clip(builder->span, wait->start_ns, wait->end_ns));
		if (!wait_ns || trace->locks.items[wait->lock].name != unknown->lock ||
		    ms_process_of(trace, wait->thread) != window->process ||
		    (window->thread != MS_NONE && window->thread != wait->thread))
			continue;
		if (open_ns && wait->owner != owner)
			return MS_NONE;
		owner = wait->owner;
		open_ns += wait_ns;
	}
	return open_ns >= unknown->blame_ns ? owner : MS_NONE;
}

static struct ms_error *take_last_owners(struct builder *builder, struct ms_analysis *analysis)
{
	ms_vec_each (holder, &builder->out->stacks) {
		if (holder->site)
			continue;
		const struct ms_hang *hang;
		MS_TRY(ms_analysis_hang(analysis, &hang));
		uint32_t lock;
		MS_TRY(ms_map_number(&builder->lock_of, holder->lock, &lock));
		builder->out->locks.items[lock].last_owner = find_last_owner(builder, hang, holder);
	}
	return NULL;
}

static struct ms_error *take_locks(struct builder *builder, struct ms_analysis *analysis)
{
	const struct ms_blame_index *index;
	MS_TRY(ms_analysis_blame_index(analysis, &index));
	struct ms_blame_scope scope = { builder->span.start_ns, builder->span.end_ns,
					builder->window->process, builder->window->thread, NULL };
	MS_AUTO_FREE struct ms_blame_list list;
	MS_TRY(ms_blame_split(index, &scope, &list));
	ms_vec_each (share, &list)
		if (share->blame_ns &&
		    builder->trace->locks.items[share->lock].kind != MS_LOCK_UNCLASSIFIED)
			MS_TRY(take_blame(builder, share));
	return take_last_owners(builder, analysis);
}

/* Moves a pass's time in the window to it from the pass around it. */
static struct ms_error *take_pass(struct builder *builder, const struct ms_pass *pass)
{
	int64_t time_ns = ms_view_ns(builder->view, builder->window->process,
				     ms_span_clip(builder->span, pass->start_ns, pass->end_ns));
	MS_TRY(charge_time(builder, pass->name, time_ns));
	return pass->parent == MS_NONE
		       ? NULL
		       : charge_time(builder, builder->trace->passes.items[pass->parent].name,
				     -time_ns);
}

static struct ms_error *take_pass_runs(struct builder *builder)
{
	MS_AUTO_FREE struct ms_name_times times = { 0 };
	MS_TRY(ms_run_times_in(builder->runs, builder->span, &times));
	ms_vec_each (time, &times.list)
		MS_TRY(charge_time(builder, time->name, time->time_ns));
	return NULL;
}

static struct ms_error *take_passes(struct builder *builder)
{
	const struct ms_trace *trace = builder->trace;
	const struct ms_window *window = builder->window;

	const struct ms_pass *passes = trace->passes.items;
	size_t at = 0, end = trace->passes.count;
	if (window->thread != MS_NONE) {
		at = ms_first_where(i, 0, end, passes[i].thread >= window->thread);
		end = ms_first_near(i, at, end, passes[i].thread > window->thread);
	}
	for (; (at = ms_span_index_next(&builder->index->passes, at, builder->span)) < end; at++)
		if (trace->threads.items[passes[at].thread].process == window->process)
			MS_TRY(take_pass(builder, &passes[at]));
	if (trace->pass_runs.count && window->thread == MS_NONE) /* a task has no windows */
		MS_TRY(take_pass_runs(builder));
	ms_vec_keep(pass, &builder->out->passes, pass->time_ns || pass->pause_ns || pass->blame_ns);
	return NULL;
}

static int compare_locks(const void *left, const void *right)
{
	const struct ms_window_lock *a = left, *b = right;
	return ms_larger_first(a->wait_ns, b->wait_ns) ?: ms_smaller_first(a->name, b->name);
}

static int compare_holders(const void *left, const void *right)
{
	const struct ms_window_holder *a = left, *b = right;
	return ms_larger_first(a->blame_ns, b->blame_ns) ?: ms_smaller_first(a->lock, b->lock) ?: ms_smaller_first(a->site, b->site);
}

/* The stacks come heaviest first. */
static struct ms_error *sum_lines(const struct ms_symbols *symbols, struct ms_explanation *out)
{
	MS_CLEANUP(ms_map_free) struct ms_map line_of = { 0 };
	ms_vec_each (stack, &out->stacks) {
		const uint64_t key[] = { stack->lock, ms_line_of(symbols, stack->site) };
		uint32_t index;
		MS_TRY(ms_map_number(&line_of, ms_hash_bytes(key, sizeof key), &index));
		if (index == out->holders.count)
			MS_TRY(ms_vec_push(&out->holders, *stack));
		else
			out->holders.items[index].blame_ns += stack->blame_ns;
	}
	return NULL;
}

static int64_t caused_ns(const struct ms_window_pass *pass)
{
	return pass->pause_ns > pass->blame_ns ? pass->pause_ns : pass->blame_ns;
}

static int compare_passes(const void *left, const void *right)
{
	const struct ms_window_pass *a = left, *b = right;
	int order = ms_larger_first(caused_ns(a), caused_ns(b))
			    ?: ms_larger_first(a->time_ns, b->time_ns);
	return order ?: ms_smaller_first(a->name, b->name);
}

struct ms_error *ms_explain(struct ms_analysis *analysis, const struct ms_window *window,
			    struct ms_explanation *out)
{
	*out = (struct ms_explanation){ 0 };
	MS_CLEANUP(builder_free)
	struct builder builder = { .view = &analysis->view,
				   .trace = analysis->view.trace,
				   .window = window,
				   .span = { window->start_ns,
					     window->start_ns + window->length_ns },
				   .out = out };
	MS_TRY(ms_analysis_time_index(analysis, &builder.index));
	MS_TRY(ms_analysis_run_index(analysis, &builder.runs));
	MS_TRY(take_pauses(&builder));
	if (window->lost[MS_CAUSE_LOCK] > 0)
		MS_TRY(take_locks(&builder, analysis));
	MS_TRY(take_passes(&builder));
	ms_vec_sort_with(&out->locks, compare_locks);
	ms_vec_sort_with(&out->stacks, compare_holders);
	MS_TRY(sum_lines(&builder.trace->symbols, out));
	ms_vec_sort_with(&out->holders, compare_holders);
	ms_vec_sort_with(&out->passes, compare_passes);
	return NULL;
}

void ms_explanation_free(struct ms_explanation *explanation)
{
	ms_vec_free(&explanation->locks);
	ms_vec_free(&explanation->holders);
	ms_vec_free(&explanation->stacks);
	ms_vec_free(&explanation->passes);
}
