/* Drops a Dequantize that is quantized again at the same scale. The opposite pair has to stay:
 * it rounds, and the model was trained to expect that. */
#include <math.h>

#include "passes.h"

static struct node *drop_pair(struct function *function, struct node *node)
{
	(void)function;
	if (node->op != OP_QUANTIZE)
		return node;
	const struct node *input = operand(node, 0);
	bool undoes = input->op == OP_DEQUANTIZE && input->scale == node->scale;
	return undoes && isfinite(I8_LIMIT * node->scale) ? operand(input, 0) : node;
}

size_t drop_quantize_pairs(struct function *function)
{
	return function_rewrite(function, drop_pair);
}
