/* The runtime updates an Rnn's state in place, so nothing else may use that operand. cse merges
 * equal initial states; this gives each Rnn its own again. */
#include "passes.h"

static struct node *split_state(struct function *function, struct node *node)
{
	if (node->op != OP_RNN || operand(node, 1)->uses == 1)
		return node;
	struct node *shared = operand(node, 1);
	struct node *own = shared->op == OP_CONST ? add_constant(function, shared->value)
						  : add_op(function, OP_IDENTITY, shared, NULL);
	return add_op(function, OP_RNN, operand(node, 0), own);
}

size_t split_shared_operands(struct function *function)
{
	return function_rewrite(function, split_state);
}
