/* A topological sort that keeps the delegate's operations together, since each switch between host
 * and delegate costs a transfer. Even partitions are the host's and odd ones the delegate's. Every
 * node joins the first of its kind that its inputs allow, so no order has fewer delegate ones. */
#include "../heap.h"
#include "passes.h"

size_t sort_into_partitions(struct function *function)
{
	size_t moved = 0, *partitions = NEW_ARRAY(size_t, function->nodes.count);
	nodes_each (node, function->nodes) {
		size_t earliest = node->after ? partitions[node->after->index] : 0;
		nodes_each (input, node->operands)
			if (earliest < partitions[input->index])
				earliest = partitions[input->index];
		partitions[node->index] = earliest + (earliest % 2 != has_trait(node, DELEGATED));
		if (node->body)
			moved += sort_into_partitions(node->body);
	}
	return moved + function_reorder(function, partitions);
}
