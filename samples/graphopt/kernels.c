#include "kernels.h"

#include <math.h>

float quantize_value(float value, float scale)
{
	return fminf(fmaxf(rintf(value / scale), -I8_LIMIT), I8_LIMIT);
}

static float stretched(const struct tensor *tensor, int row, int column)
{
	return AT(tensor, tensor->type.rows > 1 ? row : 0, tensor->type.columns > 1 ? column : 0);
}

/* MatMul is a convolution with one tap. */
static float convolve(const struct tensor *input, const struct tensor *kernel, int row, int column)
{
	int channels = input->type.columns, taps = kernel->type.rows / channels;
	float sum = 0;
	for (int tap = 0; tap < taps; tap++) {
		int source = row + tap - taps / 2;
		if (source < 0 || source >= input->type.rows)
			continue;
		for (int i = 0; i < channels; i++)
			sum += AT(input, source, i) * AT(kernel, tap * channels + i, column);
	}
	return sum;
}

static void softmax(float *row, int count)
{
	float largest = -INFINITY, sum = 0;
	for (int i = 0; i < count; i++)
		largest = fmaxf(largest, row[i]);
	for (int i = 0; i < count; i++) {
		row[i] = expf(row[i] - largest);
		sum += row[i];
	}
	for (int i = 0; i < count; i++)
		row[i] /= sum;
}

static void normalize(float *row, int count)
{
	float mean = 0, variance = 0;
	for (int i = 0; i < count; i++)
		mean += row[i] / (float)count;
	for (int i = 0; i < count; i++)
		variance += (row[i] - mean) * (row[i] - mean) / (float)count;
	for (int i = 0; i < count; i++)
		row[i] = (row[i] - mean) / sqrtf(variance + 1e-5F);
}

/* The rows of `result` before `row` are already known. */
static float element(const struct node *node, const struct tensor *a, const struct tensor *b,
		     const struct tensor *result, int row, int column)
{
	switch (node->op) {
	case OP_ADD:
		return stretched(a, row, column) + stretched(b, row, column);
	case OP_MUL:
		return stretched(a, row, column) * stretched(b, row, column);
	case OP_RELU:
		return fmaxf(AT(a, row, column), 0);
	case OP_TANH:
		return tanhf(AT(a, row, column));
	case OP_RSQRT:
		return 1 / sqrtf(AT(a, row, column));
	case OP_TRANSPOSE:
		return AT(a, column, row);
	case OP_MATMUL:
	case OP_CONV:
		return convolve(a, b, row, column);
	case OP_QUANTIZE:
		return quantize_value(AT(a, row, column), node->scale);
	case OP_DEQUANTIZE:
		return AT(a, row, column) * node->scale;
	case OP_RNN: {
		float state = row ? AT(result, row - 1, column) : AT(b, 0, column);
		return tanhf(AT(a, row, column) + state / 2);
	}
	default:
		return AT(a, row, column);
	}
}

struct tensor *compute(const struct node *node, const struct tensor *a, const struct tensor *b)
{
	struct tensor *result = tensor_filled(node->type, 0);
	for (int row = 0; row < node->type.rows; row++) {
		for (int column = 0; column < node->type.columns; column++)
			AT(result, row, column) = element(node, a, b, result, row, column);
		if (node->op == OP_SOFTMAX)
			softmax(&AT(result, row, 0), node->type.columns);
		if (node->op == OP_LAYER_NORM)
			normalize(&AT(result, row, 0), node->type.columns);
	}
	return result;
}
