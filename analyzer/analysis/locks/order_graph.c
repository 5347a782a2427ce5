#include "analysis/locks/order_graph.h"

#include "base/sort.h"

enum {
	MAX_EDGES = 1 << 24
};

static uint64_t hash_step(uint64_t hash, int64_t instance, uint32_t lock, uint32_t flags)
{
	const uint64_t words[] = { hash, instance, ms_pair_key(lock, flags) };
	return ms_hash_bytes(words, sizeof words);
}

static bool are_alike(const struct ms_trace *trace, const struct ms_nesting *a,
		      const struct ms_nesting *b)
{
	if (a->instance != b->instance || a->lock != b->lock || a->flags != b->flags ||
	    a->held_count != b->held_count)
		return false;
	for (uint32_t i = 0; i < a->held_count; i++) {
		const struct ms_held *x = &trace->held.items[a->first_held + i];
		const struct ms_held *y = &trace->held.items[b->first_held + i];
		if (x->instance != y->instance || x->lock != y->lock || x->flags != y->flags)
			return false;
	}
	return true;
}

static struct ms_error *note_nesting(const struct ms_trace *trace, struct ms_map *seen,
				     uint32_t index, bool *is_new)
{
	const struct ms_nesting *nesting = &trace->nestings.items[index];
	uint64_t hash = hash_step(0, nesting->instance, nesting->lock, nesting->flags);
	for (uint32_t i = 0; i < nesting->held_count; i++) {
		const struct ms_held *held = &trace->held.items[nesting->first_held + i];
		hash = hash_step(hash, held->instance, held->lock, held->flags);
	}
	const uint64_t *known = ms_map_find(seen, hash);
	*is_new = !known || !are_alike(trace, nesting, &trace->nestings.items[*known]);
	return known ? NULL : ms_map_put(seen, hash, index);
}

static struct ms_error *add_edges(const struct ms_trace *trace, struct ms_order_graph *graph,
				  uint32_t index, uint32_t to)
{
	const struct ms_nesting *nesting = &trace->nestings.items[index];
	for (uint32_t i = 0; i < nesting->held_count; i++) {
		uint32_t held = nesting->first_held + i;
		struct ms_graph_edge edge = {
			.origin = { index, held },
			.from = graph->node_of_held.items[held],
			.to = to,
			.holds_shared = trace->held.items[held].flags & MS_SPAN_SHARED,
			.wants_shared = nesting->flags & MS_SPAN_SHARED,
		};
		if (edge.from != to)
			MS_TRY(ms_vec_push(&graph->edges, edge));
	}
	return NULL;
}

static struct ms_error *gather_edges(const struct ms_view *view, struct ms_order_graph *graph)
{
	const struct ms_trace *trace = view->trace;
	MS_CLEANUP(ms_map_free) struct ms_map nodes = { 0 }, seen = { 0 };
	MS_TRY(ms_vec_resize(&graph->node_of_held, trace->held.count));
	for (size_t i = 0; i < trace->held.count; i++)
		MS_TRY(ms_map_number(&nodes, trace->held.items[i].instance,
				     &graph->node_of_held.items[i]));
	graph->node_count = nodes.count;
	/* Most repeat the last of their lock, which is cheaper to look at than the maps. */
	MS_AUTO_VEC(const struct ms_nesting *) last_of_lock = { 0 };
	MS_TRY(ms_vec_resize(&last_of_lock, trace->locks.count));
	for (uint32_t i = 0; i < trace->nestings.count && !graph->cut_short; i++) {
		const struct ms_nesting *nesting = &trace->nestings.items[i];
		const struct ms_nesting *last = last_of_lock.items[nesting->lock];
		last_of_lock.items[nesting->lock] = nesting;
		if ((last && are_alike(trace, nesting, last)) ||
		    !ms_view_has(view, trace->locks.items[nesting->lock].process))
			continue;
		/* A lock under which nothing was ever taken is on no cycle. */
		const uint64_t *to = ms_map_find(&nodes, nesting->instance);
		if (!to || nesting->flags & MS_SPAN_TRY)
			continue;
		bool is_new;
		MS_TRY(note_nesting(trace, &seen, i, &is_new));
		graph->cut_short = is_new && graph->edges.count + nesting->held_count > MAX_EDGES;
		if (is_new && !graph->cut_short)
			MS_TRY(add_edges(trace, graph, i, *to));
	}
	return ms_vec_sort_by(&graph->edges, from);
}

/* Nothing keeps a reader out of a lock that no edge holds for writing. */
static struct ms_error *drop_free_readers(struct ms_order_graph *graph)
{
	MS_AUTO_VEC(bool) written = { 0 };
	MS_TRY(ms_vec_resize(&written, graph->node_count));
	ms_vec_each (edge, &graph->edges)
		written.items[edge->from] |= !edge->holds_shared;
	ms_vec_keep(edge, &graph->edges, !edge->wants_shared || written.items[edge->to]);
	return NULL;
}

static struct ms_error *index_edges(struct ms_order_graph *graph)
{
	graph->first_edges.count = 0;
	MS_TRY(ms_vec_resize(&graph->first_edges, graph->node_count + 1));
	ms_vec_each (edge, &graph->edges)
		graph->first_edges.items[edge->from + 1]++;
	for (size_t node = 0; node < graph->node_count; node++)
		graph->first_edges.items[node + 1] += graph->first_edges.items[node];
	return NULL;
}

/* A node in Tarjan's search for strongly connected components, which needs no recursion. */
struct visit {
	uint32_t number, low; /* from 1; 0 until it is reached */
	uint32_t caller, next_edge;
	uint32_t below;	    /* on the stack of nodes that have no component yet */
	uint32_t component; /* one of its nodes, or MS_NONE */
};

struct components {
	const struct ms_order_graph *graph;
	struct visit *visits;
	uint32_t reached, top;
};

static void enter(struct components *search, uint32_t node, uint32_t caller)
{
	uint32_t number = ++search->reached;
	search->visits[node] =
		(struct visit){ number,	     number, caller, search->graph->first_edges.items[node],
				search->top, MS_NONE };
	search->top = node;
}

static void leave(struct components *search, uint32_t node)
{
	struct visit *visits = search->visits, *visit = &visits[node];
	if (visit->low == visit->number) {
		while (visit->component == MS_NONE) {
			visits[search->top].component = node;
			search->top = visits[search->top].below;
		}
	} else if (visit->low < visits[visit->caller].low) {
		visits[visit->caller].low = visit->low;
	}
}

static void find_components_from(struct components *search, uint32_t root)
{
	const struct ms_order_graph *graph = search->graph;
	enter(search, root, MS_NONE);
	for (uint32_t node = root; node != MS_NONE;) {
		struct visit *visit = &search->visits[node];
		if (visit->next_edge == graph->first_edges.items[node + 1]) {
			leave(search, node);
			node = visit->caller;
			continue;
		}
		uint32_t to = graph->edges.items[visit->next_edge++].to;
		const struct visit *ahead = &search->visits[to];
		if (!ahead->number) {
			enter(search, to, node);
			node = to;
		} else if (ahead->component == MS_NONE && ahead->number < visit->low) {
			visit->low = ahead->number;
		}
	}
}

static bool holds_alone(const struct ms_trace *trace, const struct ms_nesting *nesting,
			int64_t instance)
{
	const struct ms_held *held = &trace->held.items[nesting->first_held];
	for (uint32_t i = 0; i < nesting->held_count; i++)
		if (held[i].instance == instance && !(held[i].flags & MS_SPAN_SHARED))
			return true;
	return false;
}

/* Of the outermost locks at a component's first edge, those that every edge so far holds alone. */
struct gates {
	const struct ms_nesting *first;
	uint8_t common;
};

static void narrow_gates(const struct ms_trace *trace, struct gates *gates,
			 const struct ms_nesting *nesting)
{
	if (!gates->first)
		*gates = (struct gates){ nesting, nesting->held_count < 8
							  ? (1U << nesting->held_count) - 1
							  : UINT8_MAX };
	for (unsigned i = 0; gates->common >> i; i++)
		if (gates->common >> i & 1 &&
		    !holds_alone(trace, nesting,
				 trace->held.items[gates->first->first_held + i].instance))
			gates->common &= ~(1U << i);
}

static struct ms_error *drop_harmless_edges(const struct ms_trace *trace,
					    struct ms_order_graph *graph)
{
	MS_AUTO_VEC(struct visit) by_node = { 0 };
	MS_AUTO_VEC(struct gates) by_component = { 0 };
	MS_TRY(ms_vec_resize(&by_node, graph->node_count));
	MS_TRY(ms_vec_resize(&by_component, graph->node_count));
	struct visit *visits = by_node.items;
	struct gates *gates = by_component.items;
	struct components search = { graph, visits, 0, MS_NONE };
	for (uint32_t node = 0; node < graph->node_count; node++)
		if (!visits[node].number)
			find_components_from(&search, node);
	ms_vec_each (edge, &graph->edges)
		if (visits[edge->from].component == visits[edge->to].component)
			narrow_gates(trace, &gates[visits[edge->to].component],
				     &trace->nestings.items[edge->origin.nesting]);
	ms_vec_keep(edge, &graph->edges,
		    visits[edge->from].component == visits[edge->to].component &&
			    !gates[visits[edge->to].component].common);
	return NULL;
}

struct ms_error *ms_order_graph_build(const struct ms_view *view, struct ms_order_graph *out)
{
	*out = (struct ms_order_graph){ 0 };
	MS_TRY(gather_edges(view, out));
	MS_TRY(drop_free_readers(out));
	if (!out->edges.count)
		return NULL;
	return index_edges(out) ?: drop_harmless_edges(view->trace, out) ?: index_edges(out);
}

void ms_order_graph_free(struct ms_order_graph *graph)
{
	ms_vec_free(&graph->node_of_held);
	ms_vec_free(&graph->edges);
	ms_vec_free(&graph->first_edges);
}
