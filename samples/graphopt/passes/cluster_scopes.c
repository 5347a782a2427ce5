/* Marks each node with its pipeline stage, counted from the last. Stages are meant to overlap in
 * time, which a cluster that spanned two would prevent. Counts the nodes before the last stage. */
#include "passes.h"

size_t mark_cluster_scopes(struct function *function)
{
	size_t marked = 0;
	nodes_each (node, function->nodes)
		node->cluster_scope = 0;
	for (size_t i = function->nodes.count; i-- > 0;) {
		const struct node *node = function->nodes.at[i];
		uint32_t scope = node->cluster_scope + (node->op == OP_STAGE);
		nodes_each (input, node->operands)
			if (input->cluster_scope < scope)
				input->cluster_scope = scope;
		if (node->after && node->after->cluster_scope < scope)
			node->after->cluster_scope = scope;
		marked += node->cluster_scope > 0;
	}
	return marked;
}
