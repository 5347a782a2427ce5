/* Pushes transposes down through element-wise operations, and cancels the pairs that meet. */
#include "passes.h"

/* Pushing must remove a transpose for the one that it adds. Those of constants will be folded. */
static bool worth_pushing_through(const struct node *node)
{
	bool removes_one = false;
	nodes_each (input, node->operands) {
		if (input->op != OP_TRANSPOSE && input->op != OP_CONST)
			return false;
		removes_one |= input->op == OP_TRANSPOSE && input->uses == 1;
	}
	return removes_one;
}

static struct node *transposed(struct function *function, struct node *node)
{
	return node->op == OP_TRANSPOSE ? operand(node, 0)
					: add_op(function, OP_TRANSPOSE, node, NULL);
}

static struct node *push(struct function *function, struct node *node)
{
	if (node->op == OP_TRANSPOSE && operand(node, 0)->op == OP_TRANSPOSE)
		return transposed(function, operand(node, 0));
	if (!has_trait(node, ELEMENTWISE) || !worth_pushing_through(node))
		return node;

	struct node *inner = node_new(node->op, NULL, NULL);
	nodes_each (input, node->operands)
		nodes_push(&inner->operands, transposed(function, input));
	return transposed(function, add_node(function, inner));
}

size_t push_transposes(struct function *function)
{
	return function_rewrite(function, push);
}
