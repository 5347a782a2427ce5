#include "generate.h"

#include <math.h>

enum {
	POSITIONS = 8,
	CHANNELS = 64,
	TAPS = 3,
	MIN_BLOCKS = 3,
	MAX_BLOCKS = 7
};

struct model {
	struct function *function;
	struct node *memory; /* a variable that outlives the call */
	uint64_t *random;
};

static bool one_in(struct model *m, unsigned odds)
{
	return random_draw(m->random) % odds == 0;
}

static struct node *unary(struct model *m, enum op op, struct node *a)
{
	return add_op(m->function, op, a, NULL);
}

static struct node *binary(struct model *m, enum op op, struct node *a, struct node *b)
{
	return add_op(m->function, op, a, b);
}

static struct node *filled(struct model *m, int columns, float value)
{
	return add_constant(m->function, tensor_filled((struct type){ F32, 1, columns }, value));
}

static struct node *weights(struct model *m, int rows, int columns, float low, float high)
{
	struct type type = { F32, rows, columns };
	return add_constant(m->function, tensor_random(type, low, high, m->random));
}

/* Stored as [outputs, inputs], the other way round from how it is used. */
static struct node *kernel(struct model *m, int inputs, int outputs)
{
	float bound = sqrtf(3 / (float)inputs);
	return unary(m, OP_TRANSPOSE, weights(m, outputs, inputs, -bound, bound));
}

static struct node *dense(struct model *m, struct node *x, int outputs)
{
	x = binary(m, OP_MATMUL, x, kernel(m, x->type.columns, outputs));
	struct node *bias = one_in(m, 2) ? filled(m, outputs, 0) : weights(m, 1, outputs, -1, 1);
	return binary(m, OP_ADD, x, bias);
}

/* `x` has its channels first and Conv wants them last, so transposes surround it. */
static struct node *conv_batch_norm_relu(struct model *m, struct node *x)
{
	x = unary(m, OP_TRANSPOSE, x);
	x = unary(m, OP_TRANSPOSE, binary(m, OP_CONV, x, kernel(m, TAPS * CHANNELS, CHANNELS)));

	struct node *variance = weights(m, CHANNELS, 1, 0.5F, 2);
	struct node *factor = unary(m, OP_RSQRT, binary(m, OP_ADD, variance, filled(m, 1, 1e-3F)));
	factor = binary(m, OP_MUL, factor, weights(m, CHANNELS, 1, 0.5F, 1));
	x = binary(m, OP_MUL, factor, x);
	return unary(m, OP_RELU, binary(m, OP_ADD, x, weights(m, CHANNELS, 1, -0.2F, 0.2F)));
}

static struct node *convolutional_block(struct model *m, struct node *x)
{
	x = unary(m, OP_TRANSPOSE, x);
	x = binary(m, OP_ADD, x, conv_batch_norm_relu(m, conv_batch_norm_relu(m, x)));
	return unary(m, OP_TRANSPOSE, x);
}

static struct node *transformer_block(struct model *m, struct node *x)
{
	struct node *query = dense(m, unary(m, OP_LAYER_NORM, x), CHANNELS);
	struct node *key = dense(m, unary(m, OP_LAYER_NORM, x), CHANNELS);
	struct node *value = dense(m, unary(m, OP_LAYER_NORM, x), CHANNELS);
	struct node *scores = binary(m, OP_MATMUL, query, unary(m, OP_TRANSPOSE, key));
	scores = binary(m, OP_MUL, unary(m, OP_RSQRT, filled(m, 1, CHANNELS)), scores);
	struct node *attention = unary(m, OP_SOFTMAX, scores);

	/* Left over from training: a penalty that nothing reads, and dropout switched off. */
	binary(m, OP_MUL, attention, attention);
	attention = unary(m, OP_IDENTITY, attention);

	x = binary(m, OP_ADD, x, dense(m, binary(m, OP_MATMUL, attention, value), CHANNELS));
	struct node *hidden = dense(m, unary(m, OP_LAYER_NORM, x), 2 * CHANNELS);
	return binary(m, OP_ADD, x, dense(m, unary(m, OP_RELU, hidden), CHANNELS));
}

/* Two cells whose initial states are equal, and which cse will therefore make share one. */
static struct node *recurrent_block(struct model *m, struct node *x)
{
	struct node *gate = unary(m, OP_TANH, dense(m, x, CHANNELS));
	gate = binary(m, OP_RNN, gate, filled(m, CHANNELS, 0));
	struct node *cell = binary(m, OP_RNN, x, filled(m, CHANNELS, 0));
	return binary(m, OP_ADD, x, binary(m, OP_MUL, gate, cell));
}

/* Updates a moving average, and then reads it back. */
static struct node *memory_block(struct model *m, struct node *x)
{
	struct node *sum = binary(m, OP_ADD, x, unary(m, OP_READ, m->memory));
	binary(m, OP_ASSIGN, m->memory, binary(m, OP_MUL, sum, filled(m, 1, 0.5F)));
	return binary(m, OP_ADD, x, unary(m, OP_READ, m->memory));
}

/* How training for quantization marks a value that will be an i8. */
static struct node *fake_quantize(struct model *m, struct node *x)
{
	const float scale = 1.0F / 32;
	x = add_scaled(m->function, OP_QUANTIZE, x, scale);
	return add_scaled(m->function, OP_DEQUANTIZE, x, scale);
}

static void generate_model(struct model *m)
{
	struct node *x = add_argument(m->function, (struct type){ F32, POSITIONS, CHANNELS });
	m->memory = add_argument(m->function, (struct type){ RESOURCE, POSITIONS, CHANNELS });
	bool quantized = one_in(m, 2);
	unsigned blocks = MIN_BLOCKS + random_draw(m->random) % (MAX_BLOCKS - MIN_BLOCKS + 1);
	for (unsigned i = 0; i < blocks; i++) {
		if (i > 0 && one_in(m, 4))
			x = unary(m, OP_STAGE, x);
		x = quantized ? fake_quantize(m, x) : x;
		x = one_in(m, 2) ? convolutional_block(m, x) : transformer_block(m, x);
		x = one_in(m, 4) ? recurrent_block(m, x) : x;
		x = one_in(m, 4) ? memory_block(m, x) : x;
		x = unary(m, OP_LAYER_NORM, x);
		x = quantized ? fake_quantize(m, x) : x;
	}
	unary(m, OP_RETVAL, x);
}

void generate_models(struct module *module, size_t count, uint64_t seed)
{
	for (size_t i = 0; i < count; i++) {
		struct symbol *name = scope_fresh_name(module->scope, "model");
		generate_model(&(struct model){ .function = module_add_function(module, name),
						.random = &seed });
	}
}
