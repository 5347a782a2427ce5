/* Starts with one island a node, merges neighbours, and lists each island's nodes together.
 *
 * A node's depth is the most cuts on any path from it, where a cut is an edge that no cluster may
 * hold. Exactly the edges between equal depths are merged. So each edge between two islands leads
 * to a smaller depth, and the islands can form no cycle.
 */
#include "../heap.h"
#include "passes.h"

static bool is_cut(const struct node *from, const struct node *to)
{
	return !has_trait(from, COMPILABLE) || !has_trait(to, COMPILABLE) ||
	       from->cluster_scope != to->cluster_scope;
}

static void deepen(size_t *depths, const struct node *from, const struct node *to, bool cut)
{
	if (depths[from->index] < depths[to->index] + cut)
		depths[from->index] = depths[to->index] + cut;
}

static size_t *measure_depths(const struct function *function)
{
	size_t *depths = NEW_ARRAY(size_t, function->nodes.count);
	for (size_t i = function->nodes.count; i-- > 0;) {
		const struct node *node = function->nodes.at[i];
		if (node->unsafe_read)
			deepen(depths, node, node->unsafe_read, true);
		nodes_each (input, node->operands)
			deepen(depths, input, node, is_cut(input, node));
		if (node->after)
			deepen(depths, node->after, node, is_cut(node->after, node));
	}
	return depths;
}

/* Union-find: `island` is the index of a node nearer to the island's leader. */
static struct node *leader(const struct function *function, struct node *node)
{
	while (node->island != node->index) {
		node->island = function->nodes.at[node->island]->island;
		node = function->nodes.at[node->island];
	}
	return node;
}

static bool merge(const struct function *function, const size_t *depths, struct node *from,
		  struct node *to)
{
	if (!from || depths[from->index] != depths[to->index])
		return false;
	from = leader(function, from);
	to = leader(function, to);
	to->island = from->index;
	return from != to;
}

size_t coarsen_islands(struct function *function)
{
	size_t merges = 0, count = function->nodes.count, *depths = measure_depths(function);
	nodes_each (node, function->nodes) {
		node->island = node->index;
		nodes_each (input, node->operands)
			merges += merge(function, depths, input, node);
		merges += merge(function, depths, node->after, node);
	}

	size_t *ranks = NEW_ARRAY(size_t, count);
	nodes_each (node, function->nodes) {
		node->island = leader(function, node)->index;
		ranks[node->index] = (count - depths[node->index]) * count + node->island;
	}
	function_reorder(function, ranks);
	return merges;
}
