/* Removes the nodes that no result and no variable depends on. */
#include "passes.h"

static bool is_dead(const struct node *node)
{
	return !node->uses && !has_trait(node, ORDERED);
}

size_t remove_dead_nodes(struct function *function)
{
	function_count_uses(function);
	struct nodes old = function_take_nodes(function);
	for (size_t i = old.count; i-- > 0;)
		if (is_dead(old.at[i]))
			nodes_each (input, old.at[i]->operands)
				input->uses--;
	nodes_each (node, old)
		if (!is_dead(node))
			function_append(function, node);
	return old.count - function->nodes.count;
}
