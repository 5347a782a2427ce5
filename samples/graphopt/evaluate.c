#include "evaluate.h"

#include <math.h>
#include <string.h>

#include "heap.h"
#include "kernels.h"

/* What a node yields: a tensor or, for a call, the slots of its body. */
struct slot {
	struct tensor *tensor;
	struct slot *body;
};

/* Gives `target` the last values of `source`: all of them, or the final row. */
static void overwrite(struct tensor *target, const struct tensor *source)
{
	int count = type_size(target->type);
	memmove(target->values, source->values + type_size(source->type) - count,
		count * sizeof(float));
}

static struct tensor *input(const struct slot *slots, const struct node *node, size_t i)
{
	return slots[operand(node, i)->index].tensor;
}

static void run_node(const struct node *node, struct slot *slots, enum buffers buffers)
{
	struct tensor **result = &slots[node->index].tensor;
	switch (node->op) {
	case OP_ARG:
		break;
	case OP_CONST:
		*result = tensor_copy(node->value);
		break;
	case OP_RETVAL:
		*result = tensor_copy(input(slots, node, 0));
		break;
	case OP_ASSIGN:
		overwrite(input(slots, node, 0), input(slots, node, 1));
		break;
	case OP_RESULT: {
		const struct node *call = operand(node, 0);
		const struct node *retval = call->body->results.at[node->position];
		*result = tensor_copy(slots[call->index].body[retval->index].tensor);
		break;
	}
	default:
		*result = compute(node, input(slots, node, 0),
				  input(slots, node, node->operands.count - 1));
		if (node->op == OP_RNN && buffers == IN_PLACE)
			overwrite(input(slots, node, 1), *result);
	}
}

/* A cluster writes its variables only as it ends, so a read inside it misses those writes. */
static void run_call(const struct node *call, struct slot *slots, enum buffers buffers)
{
	const struct function *body = call->body;
	struct slot *inner = slots[call->index].body = NEW_ARRAY(struct slot, body->nodes.count);
	for (size_t i = 0; i < call->operands.count; i++)
		inner[body->arguments.at[i]->index].tensor = input(slots, call, i);
	nodes_each (node, body->nodes)
		if (node->op != OP_ASSIGN)
			run_node(node, inner, buffers);
	nodes_each (node, body->nodes)
		if (node->op == OP_ASSIGN)
			run_node(node, inner, buffers);
}

static struct tensor *random_argument(struct type type, uint64_t *random)
{
	struct tensor *tensor = tensor_random(type, -1, 1, random);
	if (type.element == I8)
		for (int i = 0; i < type_size(type); i++)
			tensor->values[i] = quantize_value(tensor->values[i], 1.0F / I8_LIMIT);
	return tensor;
}

struct outcome evaluate(const struct function *function, uint64_t seed, enum buffers buffers)
{
	struct slot *slots = NEW_ARRAY(struct slot, function->nodes.count);
	nodes_each (argument, function->arguments)
		slots[argument->index].tensor = random_argument(argument->type, &seed);
	nodes_each (node, function->nodes)
		(node->op == OP_CALL ? run_call : run_node)(node, slots, buffers);

	size_t most = (size_t)function->results.count + function->arguments.count;
	struct outcome outcome = { NEW_ARRAY(struct tensor *, most), 0 };
	nodes_each (retval, function->results)
		outcome.tensors[outcome.count++] = slots[retval->index].tensor;
	nodes_each (argument, function->arguments)
		if (argument->type.element == RESOURCE)
			outcome.tensors[outcome.count++] = slots[argument->index].tensor;
	return outcome;
}

static double tensor_error(const struct tensor *expected, const struct tensor *actual)
{
	if (!same_type(expected->type, actual->type))
		return INFINITY;
	double difference = 0, size = 0;
	for (int i = 0; i < type_size(expected->type); i++) {
		double a = expected->values[i], b = actual->values[i];
		if (a != b && !(isnan(a) && isnan(b)))
			difference += (a - b) * (a - b);
		size += isfinite(a) ? a * a : 0;
	}
	return isnan(difference) ? INFINITY : difference > 0 ? sqrt(difference / size) : 0;
}

double outcome_error(struct outcome expected, struct outcome actual)
{
	if (expected.count != actual.count)
		return INFINITY;
	double worst = 0;
	for (size_t i = 0; i < expected.count; i++)
		worst = fmax(worst, tensor_error(expected.tensors[i], actual.tensors[i]));
	return worst;
}
