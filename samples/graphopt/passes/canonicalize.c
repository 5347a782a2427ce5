/* Folds constants, removes operations that do nothing, and puts constant operands last. */
#include <math.h>

#include "../kernels.h"
#include "passes.h"

static bool is_filled_with(const struct node *node, float value)
{
	if (node->op != OP_CONST)
		return false;
	for (int i = 0; i < type_size(node->type); i++)
		if (node->value->values[i] != value)
			return false;
	return true;
}

/* The node's value, if it is known now and worth storing. */
static const struct tensor *fold(const struct node *node)
{
	/* Folding a Dequantize would undo the quantization of a weight. */
	if (!has_trait(node, PURE) || node->op == OP_CONST || node->op == OP_DEQUANTIZE)
		return NULL;
	const struct node *a = operand(node, 0), *b = operand(node, node->operands.count - 1);
	if (!a->value || !b->value ||
	    type_size(node->type) > type_size(a->type) + type_size(b->type))
		return NULL;
	const struct tensor *value = compute(node, a->value, b->value);
	for (int i = 0; i < type_size(value->type); i++)
		if (!isfinite(value->values[i]))
			return NULL;
	return value;
}

static struct node *simplify(struct function *function, struct node *node)
{
	if (node->op == OP_IDENTITY)
		return operand(node, 0);
	const struct tensor *value = fold(node);
	if (value)
		return add_constant(function, value);
	if (node->op != OP_ADD && node->op != OP_MUL)
		return node;

	bool swap = operand(node, 0)->op == OP_CONST && operand(node, 1)->op != OP_CONST;
	struct node *left = operand(node, swap), *right = operand(node, !swap);
	if (is_filled_with(right, node->op == OP_ADD ? 0 : 1) && same_type(left->type, node->type))
		return left;
	return swap ? add_op(function, node->op, left, right) : node;
}

size_t canonicalize_and_fold(struct function *function)
{
	return function_rewrite(function, simplify);
}
