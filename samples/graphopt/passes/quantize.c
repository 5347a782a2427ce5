/* Stores the kernel of each MatMul and Conv as i8, behind a Dequantize. The scale is symmetric and
 * covers the whole tensor, so no weight moves by more than half of it. */
#include <math.h>

#include "../kernels.h"
#include "passes.h"

/* A smaller kernel saves too little to be worth the error. */
enum {
	MIN_WEIGHTS = 4
};

static float choose_scale(const struct tensor *weights)
{
	float largest = 0;
	for (int i = 0; i < type_size(weights->type); i++)
		largest = fmaxf(largest, fabsf(weights->values[i]));
	return largest / I8_LIMIT;
}

static struct node *quantize_kernel(struct function *function, struct node *node)
{
	if (node->op != OP_MATMUL && node->op != OP_CONV)
		return node;
	const struct tensor *weights = operand(node, 1)->value;
	if (!weights || type_size(weights->type) < MIN_WEIGHTS)
		return node;
	float scale = choose_scale(weights);
	if (!isnormal(scale))
		return node;

	struct tensor *quantized = tensor_copy(weights);
	quantized->type.element = I8;
	for (int i = 0; i < type_size(weights->type); i++)
		quantized->values[i] = quantize_value(weights->values[i], scale);
	struct node *kernel =
		add_scaled(function, OP_DEQUANTIZE, add_constant(function, quantized), scale);
	return add_op(function, node->op, operand(node, 0), kernel);
}

size_t quantize_weights(struct function *function)
{
	return function_rewrite(function, quantize_kernel);
}
