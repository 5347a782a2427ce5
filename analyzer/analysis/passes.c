/* passes.c: each thread's life is cut into stretches with one innermost pass. Costs are measured
 * on those, as the self costs of the tree's nodes; every other figure is a sum of them.
 */
#include "analysis/passes.h"

#include <math.h>
#include <string.h>

#include "base/heap.h"
#include "base/search.h"
#include "base/sort.h"
#include "model/confidence.h"
#include "model/stalls.h"

/* Over the time in which each process was in a pass. */
struct busy_sum {
	double busy_ns, wall_ns;
};

/* Node 0 is the root, and holds what lies outside any pass. A child follows its parent. */
struct node {
	struct ms_pass_row row;
	struct busy_sum busy;
	uint32_t parent;
	uint32_t flat; /* the row of its name */
	uint32_t descendants;
	bool recursive; /* an ancestor has its name */
};

struct builder {
	const struct ms_view *view;
	const struct ms_trace *trace;
	struct ms_pass_profile *out;
	MS_VEC(struct node) nodes;
	struct ms_map node_of_path; /* (parent, name) */
	struct ms_map flat_of_name;
	/* By flat row: how many of its name enclose the pass that is being placed. */
	MS_VEC(uint32_t) enclosing;
	MS_VEC(uint32_t) node_of; /* by pass */
	const struct ms_thread_losses *losses;
	struct ms_cover waits; /* for locks, by thread */
	const struct ms_busy *busy;
	struct ms_state_walk walk;
	struct ms_sum_cursor sums;
	MS_VEC(struct busy_sum) flat_busy;
	struct ms_map busy_until; /* by (node or flat row, process): the latest end so far */
};

static void free_builder(struct builder *builder)
{
	ms_vec_free(&builder->nodes);
	ms_map_free(&builder->node_of_path);
	ms_map_free(&builder->flat_of_name);
	ms_vec_free(&builder->enclosing);
	ms_vec_free(&builder->node_of);
	ms_cover_free(&builder->waits);
	ms_vec_free(&builder->flat_busy);
	ms_map_free(&builder->busy_until);
}

static struct ms_error *find_node(struct builder *builder, uint32_t parent, uint32_t name,
				  uint32_t *index)
{
	const uint64_t *known = ms_map_find(&builder->node_of_path, ms_pair_key(parent, name));
	*index = known ? *known : builder->nodes.count;
	if (known)
		return NULL;
	struct node node = { .row = { .name = name }, .parent = parent };
	if (parent)
		node.row.depth = builder->nodes.items[parent].row.depth + 1;
	MS_TRY(ms_map_number(&builder->flat_of_name, name, &node.flat));
	if (node.flat == builder->out->flat.count)
		MS_TRY(ms_vec_push(&builder->out->flat, (struct ms_pass_row){ .name = name })
			       ?: ms_vec_push(&builder->enclosing, 0));
	node.recursive = builder->enclosing.items[node.flat] > 0;
	MS_TRY(ms_map_put(&builder->node_of_path, ms_pair_key(parent, name), *index));
	return ms_vec_push(&builder->nodes, node);
}

static void leave_nodes(struct builder *builder, uint32_t inner, uint32_t outer)
{
	for (uint32_t at = inner; at != outer; at = builder->nodes.items[at].parent)
		builder->enclosing.items[builder->nodes.items[at].flat]--;
}

static struct ms_error *find_nodes(struct builder *builder)
{
	const struct ms_passes *passes = &builder->trace->passes;
	MS_TRY(ms_vec_resize(&builder->node_of, passes->count));
	uint32_t *of_pass = builder->node_of.items, inner = 0;
	for (size_t i = 0; i < passes->count; i++) {
		const struct ms_pass *pass = &passes->items[i];
		uint32_t parent = pass->parent == MS_NONE ? 0 : of_pass[pass->parent];
		leave_nodes(builder, inner, parent);
		MS_TRY(find_node(builder, parent, pass->name, &inner));
		builder->enclosing.items[builder->nodes.items[inner].flat]++;
		of_pass[i] = inner;
	}
	leave_nodes(builder, inner, 0);
	return NULL;
}

/* `pass` may be NULL. */
static struct ms_pass_costs *costs_of(struct builder *builder, const struct ms_pass *pass)
{
	uint32_t node = pass ? builder->node_of.items[pass - builder->trace->passes.items] : 0;
	return &builder->nodes.items[node].row.self;
}

static struct ms_pass_costs *costs_at(struct builder *builder, uint32_t thread, int64_t time_ns)
{
	return costs_of(builder, ms_pass_at(builder->trace, thread, time_ns));
}

static void charge_gc(const struct builder *builder, struct ms_pass_costs *costs, uint32_t thread,
		      struct ms_span span)
{
	int64_t gc_ns = ms_lost_to_gc_ns(builder->losses, thread, span);
	if (!gc_ns)
		return;
	costs->gc_ns += gc_ns;
	struct ms_cover_slice waits = ms_cover_find(&builder->waits, thread, span);
	ms_vec_each (wait, &waits)
		costs->wait_during_gc_ns += ms_lost_to_gc_ns(
			builder->losses, thread, ms_span_clip(span, wait->start_ns, wait->end_ns));
}

/* A thread's spans come in order. */
static void charge_states(struct builder *builder, struct ms_pass_costs *costs, uint32_t thread,
			  struct ms_span span)
{
	struct ms_state_walk *walk = &builder->walk;
	if (!builder->busy)
		return;
	if (!walk->states || walk->thread != thread || walk->rest.start_ns > span.start_ns)
		*walk = (struct ms_state_walk){ .states = builder->busy->states,
						.thread = thread,
						.gc_within = 1U << MS_STATE_RUNNING |
							     1U << MS_STATE_READY };
	uint32_t process = ms_process_of(builder->trace, thread);
	for (struct ms_stretch stretch; ms_next_stretch(walk, span, &stretch);) {
		int64_t ns = ms_view_ns(builder->view, process, MS_SPAN_OF(&stretch));
		ms_placement_add_stretch(&costs->placement, builder->view, thread, &stretch,
					 &builder->sums);
		if (stretch.state == MS_STATE_UNEXPLAINED)
			costs->unexplained_ns += ns;
		if (stretch.state != MS_STATE_RUNNING && stretch.state != MS_STATE_READY)
			continue;
		*(stretch.state == MS_STATE_READY ? &costs->ready_ns : &costs->running_ns) += ns;
		costs->serial_ns +=
			ms_min(ns, ms_cover_ns(&builder->busy->serial, 0, MS_SPAN_OF(&stretch)));
	}
}

static void charge_stretch(struct builder *builder, uint32_t node, uint32_t thread,
			   struct ms_span span)
{
	int64_t time_ns = ms_view_ns(builder->view, ms_process_of(builder->trace, thread), span);
	if (!time_ns)
		return;
	struct ms_pass_costs *costs = &builder->nodes.items[node].row.self;
	costs->time_ns += time_ns;
	costs->lock_wait_ns += ms_cover_ns(&builder->waits, thread, span);
	charge_gc(builder, costs, thread, span);
	charge_states(builder, costs, thread, span);
}

/* Charges what is left of the passes from `inner` outward, up to but without `outer`. */
static void leave_passes(struct builder *builder, uint32_t inner, uint32_t outer, int64_t *now_ns)
{
	const struct ms_pass *passes = builder->trace->passes.items;
	for (uint32_t at = inner; at != outer; at = passes[at].parent) {
		charge_stretch(builder, builder->node_of.items[at], passes[at].thread,
			       (struct ms_span){ *now_ns, passes[at].end_ns });
		*now_ns = passes[at].end_ns;
	}
}

static void charge_passes(struct builder *builder)
{
	const uint32_t *node_of = builder->node_of.items;
	uint32_t inner = MS_NONE;
	int64_t now_ns = 0;
	for (uint32_t i = 0; i < builder->trace->passes.count; i++) {
		const struct ms_pass *pass = &builder->trace->passes.items[i];
		leave_passes(builder, inner, pass->parent, &now_ns);
		if (pass->parent != MS_NONE)
			charge_stretch(builder, node_of[pass->parent], pass->thread,
				       (struct ms_span){ now_ns, pass->start_ns });
		inner = i;
		now_ns = pass->start_ns;
		if (ms_view_keeps(MS_IN(builder->view, pass))) {
			builder->nodes.items[node_of[i]].row.runs++;
			builder->nodes.items[node_of[i]].row.open_runs +=
				!!(pass->flags & MS_SPAN_OPEN);
		}
	}
	leave_passes(builder, inner, MS_NONE, &now_ns);
}

static void charge_outside_stretch(struct builder *builder, uint32_t thread, struct ms_span span)
{
	struct ms_pass_costs *outside = &builder->nodes.items[0].row.self;
	outside->time_ns += ms_view_ns(builder->view, ms_process_of(builder->trace, thread), span);
	charge_gc(builder, outside, thread, span);
	if (ms_span_ns(span))
		charge_states(builder, outside, thread, span);
}

/* Not where goroutines run the passes, since only their Ps have lifetimes. */
static bool knows_lives(const struct ms_view *view)
{
	ms_vec_each (pass, &view->trace->passes)
		if (!ms_is_unit(view->trace, pass->thread) && ms_view_keeps(MS_IN(view, pass)))
			return false;
	return view->observed & MS_SEES_LIFETIMES;
}

static struct ms_error *charge_outside_time(struct builder *builder, bool *known)
{
	const struct ms_trace *trace = builder->trace;
	*known = knows_lives(builder->view);
	if (!*known)
		return NULL;
	MS_CLEANUP(ms_cover_free) struct ms_cover taken = { 0 };
	ms_vec_each (pass, &trace->passes)
		if (pass->parent == MS_NONE)
			MS_TRY(ms_cover_add(&taken, pass->thread, pass->start_ns, pass->end_ns));
	ms_view_each_block (idle, builder->view, MS_BLOCK_IDLE)
		MS_TRY(ms_cover_add(&taken, idle->thread, idle->start_ns, idle->end_ns));
	MS_TRY(ms_cover_seal(&taken));
	for (uint32_t i = 0; *known && i < trace->threads.count; i++) {
		const struct ms_thread *thread = &trace->threads.items[i];
		if (!(thread->flags & MS_THREAD_UNIT))
			continue;
		struct ms_span rest = MS_SPAN_OF(thread);
		struct ms_cover_slice view = ms_cover_find(&taken, i, rest);
		ms_vec_each (span, &view) {
			charge_outside_stretch(builder, i,
					       (struct ms_span){ rest.start_ns, span->start_ns });
			rest.start_ns = span->end_ns;
		}
		charge_outside_stretch(builder, i, rest);
		/* Lives, unlike other spans, are not known to add up to little enough. */
		*known = builder->nodes.items[0].row.self.time_ns <= MS_TIME_MAX;
	}
	return NULL;
}

static void charge_outside_waits(struct builder *builder)
{
	int64_t wait_ns = 0;
	ms_vec_each (span, &builder->waits.spans)
		wait_ns += span->end_ns - span->start_ns;
	ms_vec_each (node, &builder->nodes)
		wait_ns -= node->row.self.lock_wait_ns;
	builder->nodes.items[0].row.self.lock_wait_ns = wait_ns;
}

/* Returns whether the input tells who triggered its pauses. */
static bool charge_collections(struct builder *builder)
{
	bool any = false, any_known = false;
	ms_vec_each (stall, &builder->trace->stalls) {
		if (stall->cause != MS_CAUSE_STW ||
		    !ms_view_keeps(builder->view, stall->process, MS_SPAN_OF(stall)))
			continue;
		any = true;
		if (stall->thread == MS_NONE)
			continue;
		any_known = true;
		struct ms_span kept =
			ms_view_hull(builder->view, stall->process, MS_SPAN_OF(stall));
		costs_at(builder, ms_stall_payer(stall), kept.start_ns)->collections++;
	}
	return builder->view->observed & MS_CAUSE_BIT(MS_CAUSE_STW) && (any_known || !any);
}

static void charge_blame(struct builder *builder, const struct ms_blame_list *blame)
{
	const struct ms_trace *trace = builder->trace;
	ms_vec_each (share, blame) {
		if (trace->locks.items[share->lock].kind == MS_LOCK_UNCLASSIFIED)
			continue;
		if (share->thread != MS_NONE)
			costs_of(builder, share->pass)->lock_blame_ns += share->blame_ns;
		else
			builder->out->unplaced_blame_ns += share->blame_ns;
	}
}

static void sum_nodes(struct builder *builder)
{
	struct node *nodes = builder->nodes.items;
	for (size_t i = builder->nodes.count - 1; i; i--) {
		struct ms_pass_row *row = &nodes[i].row,
				   *flat = &builder->out->flat.items[nodes[i].flat];
		ms_pass_costs_add(&row->total, &row->self);
		ms_pass_costs_add(&nodes[nodes[i].parent].row.total, &row->total);
		ms_pass_costs_add(&flat->self, &row->self);
		if (!nodes[i].recursive)
			ms_pass_costs_add(&flat->total, &row->total);
		flat->runs += row->runs;
		flat->open_runs += row->open_runs;
	}
}

/* The next pass of one thread, or the rest of a pass that the view cuts. */
struct head {
	int64_t start_ns;
	uint32_t pass;
	bool is_rest;
};

static bool starts_first(const struct head *a, const struct head *b)
{
	return a->start_ns < b->start_ns;
}

/* Runs come in order of their starts; `until_ns` is the latest end among those before. */
static void add_wall_time(struct ms_pass_row *row, int64_t *until_ns, struct ms_span run)
{
	row->wall_ns += ms_span_ns(ms_span_clip(run, *until_ns, INT64_MAX));
	*until_ns = ms_max(*until_ns, run.end_ns);
}

/* As add_wall_time, but for each process apart. `key` tells nodes from flat rows. */
static struct ms_error *add_busy(struct builder *builder, struct busy_sum *sum, uint32_t key,
				 uint32_t process, struct ms_span run)
{
	const uint64_t *until_ns = ms_map_find(&builder->busy_until, ms_pair_key(key, process));
	struct ms_span fresh = ms_span_clip(run, until_ns ? (int64_t)*until_ns : 0, INT64_MAX);
	if (!ms_span_ns(fresh))
		return NULL;
	sum->wall_ns += (double)ms_span_ns(fresh);
	sum->busy_ns += (double)ms_busy_ns(builder->busy, process, fresh);
	return ms_map_put(&builder->busy_until, ms_pair_key(key, process), (uint64_t)run.end_ns);
}

static struct ms_error *add_run_busy(struct builder *builder, uint32_t index, uint32_t process,
				     struct ms_span run)
{
	struct node *node = &builder->nodes.items[index];
	if (!builder->busy)
		return NULL;
	MS_TRY(add_busy(builder, &node->busy, 2 * index, process, run));
	return add_busy(builder, &builder->flat_busy.items[node->flat], 2 * node->flat + 1, process,
			run);
}

static void set_busy_threads(struct builder *builder)
{
	ms_vec_each (node, &builder->nodes)
		node->row.busy_threads =
			node->busy.wall_ns > 0 ? node->busy.busy_ns / node->busy.wall_ns : NAN;
	for (size_t i = 0; i < builder->flat_busy.count; i++) {
		const struct busy_sum *sum = &builder->flat_busy.items[i];
		builder->out->flat.items[i].busy_threads =
			sum->wall_ns > 0 ? sum->busy_ns / sum->wall_ns : NAN;
	}
}

/* Merges the threads, whose passes are each in order, so that none has to be copied or sorted. */
static struct ms_error *measure_wall_time(struct builder *builder)
{
	const struct ms_pass *passes = builder->trace->passes.items;
	size_t count = builder->trace->passes.count;
	MS_AUTO_VEC(struct head) heads = { 0 };
	for (uint32_t first = 0; first < count;
	     first = ms_first_near(i, first, count, passes[i].thread != passes[first].thread))
		MS_TRY(ms_heap_push(&heads, starts_first,
				    (struct head){ passes[first].start_ns, first, false }));
	MS_AUTO_VEC(int64_t) node_until_ns = { 0 }, flat_until_ns = { 0 };
	MS_TRY(ms_vec_resize(&node_until_ns, builder->nodes.count));
	MS_TRY(ms_vec_resize(&flat_until_ns, builder->out->flat.count));
	MS_TRY(ms_vec_resize(&builder->flat_busy, builder->out->flat.count));
	while (heads.count) {
		struct head head = *heads.items;
		const struct ms_pass *pass = &passes[head.pass];
		if (!head.is_rest && head.pass + 1 < count && pass[1].thread == pass->thread) {
			*heads.items = (struct head){ pass[1].start_ns, head.pass + 1, false };
			ms_heap_sink_top(&heads, starts_first);
		} else {
			ms_heap_drop_top(&heads, starts_first);
		}
		struct ms_span part = { head.start_ns, pass->end_ns };
		struct ms_kept_parts parts = ms_view_parts(
			builder->view, ms_process_of(builder->trace, pass->thread), part);
		bool has_part = ms_next_part(&parts, &part);
		if (has_part && part.start_ns == head.start_ns) {
			uint32_t index = builder->node_of.items[head.pass];
			struct node *node = &builder->nodes.items[index];
			add_wall_time(&node->row, &node_until_ns.items[index], part);
			add_wall_time(&builder->out->flat.items[node->flat],
				      &flat_until_ns.items[node->flat], part);
			MS_TRY(add_run_busy(builder, index,
					    ms_process_of(builder->trace, pass->thread), part));
			has_part = ms_next_part(&parts, &part);
		}
		if (has_part)
			MS_TRY(ms_heap_push(&heads, starts_first,
					    (struct head){ part.start_ns, head.pass, true }));
	}
	set_busy_threads(builder);
	return NULL;
}

/* A pass that a filter left out has a row only if it is to blame for something that was kept. */
static bool is_shown(const struct ms_pass_row *row)
{
	return row->runs || row->total.time_ns || row->total.lock_blame_ns ||
	       row->total.collections;
}

static int compare_rows(const void *left, const void *right, void *symbols)
{
	const struct ms_pass_row *a = left, *b = right;
	return ms_larger_first(a->total.time_ns, b->total.time_ns)
		       ?: strcmp(ms_string(symbols, a->name), ms_string(symbols, b->name));
}

static int compare_nodes(const void *left, const void *right, void *context)
{
	const struct builder *builder = context;
	const struct node *a = &builder->nodes.items[*(const uint32_t *)left];
	const struct node *b = &builder->nodes.items[*(const uint32_t *)right];
	if (a->row.depth != b->row.depth)
		return a->row.depth < b->row.depth ? -1 : 1;
	return compare_rows(&a->row, &b->row, (void *)&builder->trace->symbols);
}

/* Level by level, each node takes the next free stretch of rows within its parent's. */
static struct ms_error *lay_out_tree(struct builder *builder)
{
	struct node *nodes = builder->nodes.items;
	MS_AUTO_VEC(uint32_t) shown = { 0 }, next_row = { 0 };
	for (uint32_t i = builder->nodes.count - 1; i; i--) {
		if (!nodes[i].descendants && !is_shown(&nodes[i].row))
			continue;
		nodes[nodes[i].parent].descendants += nodes[i].descendants + 1;
		MS_TRY(ms_vec_push(&shown, i));
	}
	if (!shown.count)
		return NULL;
	qsort_r(shown.items, shown.count, sizeof *shown.items, compare_nodes, builder);
	MS_TRY(ms_vec_resize(&next_row, builder->nodes.count));
	MS_TRY(ms_vec_resize(&builder->out->tree, shown.count));
	ms_vec_each (index, &shown) {
		const struct node *node = &nodes[*index];
		uint32_t row = next_row.items[node->parent];
		builder->out->tree.items[row] = node->row;
		next_row.items[*index] = row + 1;
		next_row.items[node->parent] += node->descendants + 1;
	}
	return NULL;
}

static int compare_own_times(const void *left, const void *right)
{
	const struct ms_pass_row *const *a = left, *const *b = right;
	return ms_larger_first((*a)->self.time_ns, (*b)->self.time_ns)
		       ?: ms_smaller_first(*a - *b, 0);
}

static struct ms_error *sort_flat(struct ms_pass_profile *out, const struct ms_symbols *symbols)
{
	ms_vec_keep(row, &out->flat, is_shown(row));
	if (out->flat.count)
		qsort_r(out->flat.items, out->flat.count, sizeof *out->flat.items, compare_rows,
			(void *)symbols);
	ms_vec_each (row, &out->flat) {
		MS_TRY(ms_map_put(&out->row_of_name, row->name, out->by_self.count));
		MS_TRY(ms_vec_push(&out->by_self, row));
	}
	ms_vec_sort_with(&out->by_self, compare_own_times); /* NOLINT(bugprone-sizeof-expression) */
	return NULL;
}

struct known {
	bool gc, collections, waits, blame, running;
	bool is_rough; /* the running time of some row */
};

static void hide_unknown(struct ms_pass_costs *costs, struct known *known)
{
	if (!known->gc)
		costs->gc_ns = MS_UNKNOWN;
	if (!known->collections)
		costs->collections = MS_UNKNOWN;
	if (!known->waits)
		costs->lock_wait_ns = MS_UNKNOWN;
	if (!known->blame)
		costs->lock_blame_ns = MS_UNKNOWN;
	if (!known->running)
		costs->running_ns = costs->ready_ns = costs->unexplained_ns = costs->serial_ns =
			MS_UNKNOWN;
	if (ms_placement_is_rough(&costs->placement, costs->time_ns)) {
		costs->running_ns = costs->ready_ns = MS_UNKNOWN;
		known->is_rough = true;
	}
}

static void finish_row(struct ms_pass_row *row, struct known *known)
{
	row->parallelism = row->wall_ns ? (double)row->total.time_ns / (double)row->wall_ns : NAN;
	hide_unknown(&row->total, known);
	hide_unknown(&row->self, known);
}

static void finish_rows(struct builder *builder, bool knows_collections)
{
	const struct ms_view *view = builder->view;
	struct ms_pass_profile *out = builder->out;
	const struct ms_pass_row *root = &builder->nodes.items[0].row;
	struct known known = {
		.gc = view->observed & MS_CAUSES_GC,
		.collections = knows_collections,
		.running = builder->busy,
		.waits = view->observed & MS_CAUSE_BIT(MS_CAUSE_LOCK) ||
			 (view->observed & MS_SEES_WAITS && !view->trace->wait_totals.count),
	};
	known.blame =
		view->observed & MS_SEES_WAITS && known.waits &&
		(!out->unplaced_blame_ns || root->self.lock_blame_ns || root->total.lock_blame_ns);
	ms_vec_each (row, &out->flat)
		finish_row(row, &known);
	ms_vec_each (row, &out->tree)
		finish_row(row, &known);
	out->outside = root->self;
	out->running_gap = ms_running_gap(view);
	hide_unknown(&out->outside, &known);
	out->has_rough_rows = known.is_rough;
	if (!known.waits || !(view->observed & MS_SEES_WAITS))
		out->unplaced_blame_ns = MS_UNKNOWN;
	if (!known.collections)
		out->collections_gap =
			ms_view_missing(view, MS_CAUSE_BIT(MS_CAUSE_STW))
				?: "This input does not say which thread triggered a pause.";
	if (!known.waits)
		out->lock_wait_gap = ms_view_missing(view, MS_SEES_WAITS)
					     ?: ms_view_gap(view, MS_CAUSE_BIT(MS_CAUSE_LOCK));
	if (!known.blame)
		out->blame_gap = out->lock_wait_gap
					 ?: "This input does not say which thread released a lock.";
}

struct ms_error *ms_pass_profile_build(const struct ms_thread_losses *losses,
				       const struct ms_blame_list *blame,
				       const struct ms_busy *busy, struct ms_pass_profile *out)
{
	const struct ms_view *view = losses->view;
	*out = (struct ms_pass_profile){ 0 };
	MS_CLEANUP(free_builder)
	struct builder builder = { view, view->trace, out, .losses = losses, .busy = busy };
	MS_TRY(ms_vec_resize(&builder.nodes, 1));
	MS_TRY(find_nodes(&builder));
	ms_stalls_each (wait, view, .causes = MS_CAUSE_BIT(MS_CAUSE_LOCK))
		MS_TRY(ms_cover_add(&builder.waits, ms_stall_payer(wait), wait->start_ns,
				    wait->end_ns));
	MS_TRY(ms_cover_seal(&builder.waits));

	bool knows_outside;
	charge_passes(&builder);
	MS_TRY(charge_outside_time(&builder, &knows_outside));
	charge_outside_waits(&builder);
	bool knows_collections = charge_collections(&builder);
	charge_blame(&builder, blame);

	sum_nodes(&builder);
	MS_TRY(measure_wall_time(&builder));
	MS_TRY(lay_out_tree(&builder));
	MS_TRY(sort_flat(out, &view->trace->symbols));
	finish_rows(&builder, knows_collections);
	if (!knows_outside) {
		out->outside.time_ns = out->outside.gc_ns = MS_UNKNOWN;
		out->outside.wait_during_gc_ns = 0;
	}
	return NULL;
}

void ms_pass_profile_free(struct ms_pass_profile *profile)
{
	ms_vec_free(&profile->flat);
	ms_vec_free(&profile->tree);
	ms_vec_free(&profile->by_self);
	ms_map_free(&profile->row_of_name);
}
