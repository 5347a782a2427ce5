#include "ops.h"

#include "graph.h"

enum {
	HOST_MATH = PURE | COMPILABLE,
	DEVICE_MATH = PURE | COMPILABLE | DELEGATED
};

const struct op_info ops[OP_COUNT] = {
	[OP_ARG] = { "_Arg", 0, ORDERED, HAS_TYPE },
	[OP_RETVAL] = { "_Retval", 1, ORDERED, HAS_NOTHING },
	[OP_CONST] = { "Const", 0, DEVICE_MATH, HAS_VALUE },
	[OP_IDENTITY] = { "Identity", 1, DEVICE_MATH, HAS_NOTHING },
	[OP_ADD] = { "Add", 2, DEVICE_MATH | ELEMENTWISE, HAS_NOTHING },
	[OP_MUL] = { "Mul", 2, DEVICE_MATH | ELEMENTWISE, HAS_NOTHING },
	[OP_RELU] = { "Relu", 1, DEVICE_MATH | ELEMENTWISE, HAS_NOTHING },
	[OP_TANH] = { "Tanh", 1, HOST_MATH | ELEMENTWISE, HAS_NOTHING },
	[OP_RSQRT] = { "Rsqrt", 1, HOST_MATH | ELEMENTWISE, HAS_NOTHING },
	[OP_TRANSPOSE] = { "Transpose", 1, HOST_MATH, HAS_NOTHING },
	[OP_MATMUL] = { "MatMul", 2, DEVICE_MATH, HAS_NOTHING },
	[OP_CONV] = { "Conv", 2, DEVICE_MATH, HAS_NOTHING },
	[OP_SOFTMAX] = { "Softmax", 1, HOST_MATH, HAS_NOTHING },
	[OP_LAYER_NORM] = { "LayerNorm", 1, HOST_MATH, HAS_NOTHING },
	[OP_QUANTIZE] = { "Quantize", 1, DEVICE_MATH, HAS_SCALE },
	[OP_DEQUANTIZE] = { "Dequantize", 1, DEVICE_MATH, HAS_SCALE },
	[OP_RNN] = { "Rnn", 2, 0, HAS_NOTHING },
	[OP_READ] = { "ReadVariable", 1, ORDERED | COMPILABLE, HAS_NOTHING },
	[OP_ASSIGN] = { "AssignVariable", 2, ORDERED | COMPILABLE, HAS_NOTHING },
	[OP_STAGE] = { "Stage", 1, 0, HAS_NOTHING },
	[OP_CALL] = { "Call", 0, ORDERED, HAS_BODY },
	[OP_RESULT] = { "Result", 1, 0, HAS_POSITION },
};

static const char *check_call(const struct node *call)
{
	const struct nodes *arguments = &call->body->arguments;
	if (call->operands.count != arguments->count)
		return "needs one operand for each _Arg of its body";
	for (size_t i = 0; i < arguments->count; i++)
		if (!same_type(operand(call, i)->type, arguments->at[i]->type))
			return "needs operands of the types that its body declares";
	return NULL;
}

static const char *infer_result(struct node *node)
{
	const struct function *body = operand(node, 0)->body;
	if (!body || node->position >= body->results.count)
		return "needs a Call and the number, from 0, of one of its results";
	node->type = operand(body->results.at[node->position], 0)->type;
	return NULL;
}

/* The size that two dimensions stretch to, or 0. */
static int broadcast(int a, int b)
{
	return a == 1 ? b : b == 1 || a == b ? a : 0;
}

/* `a` and `b` are the types of the first and last operands; `*type` starts as `a`. */
static const char *infer_arithmetic(enum op op, struct type a, struct type b, struct type *type)
{
	if (a.element != F32 || b.element != F32)
		return "needs f32 operands";
	switch (op) {
	case OP_ADD:
	case OP_MUL:
		type->rows = broadcast(a.rows, b.rows);
		type->columns = broadcast(a.columns, b.columns);
		return type_size(*type) ? NULL : "needs dimensions that are equal or 1";
	case OP_TRANSPOSE:
		*type = (struct type){ F32, a.columns, a.rows };
		return NULL;
	case OP_MATMUL:
		type->columns = b.columns;
		return a.columns == b.rows ? NULL : "needs shapes [m,k] and [k,n]";
	case OP_CONV:
		type->columns = b.columns;
		return b.rows % a.columns == 0 ? NULL : "needs shapes [m,k] and [taps*k,n]";
	case OP_RNN:
		return b.rows == 1 && b.columns == a.columns ? NULL
							     : "needs shapes [m,n] and [1,n]";
	case OP_QUANTIZE:
		type->element = I8;
		return NULL;
	default:
		return NULL;
	}
}

const char *infer_type(struct node *node)
{
	if (node->op == OP_CALL)
		return check_call(node);
	if (node->op == OP_RESULT)
		return infer_result(node);
	if (node->op == OP_CONST)
		node->type = node->value->type;
	if (!node->operands.count)
		return NULL;

	struct type a = operand(node, 0)->type, b = operand(node, node->operands.count - 1)->type;
	node->type = a;
	switch (node->op) {
	case OP_RETVAL:
		node->type.element = NO_VALUE;
		return a.element == F32 || a.element == I8 ? NULL : "needs an f32 or i8 operand";
	case OP_DEQUANTIZE:
		node->type.element = F32;
		return a.element == I8 ? NULL : "needs an i8 operand";
	case OP_READ:
		node->type.element = F32;
		return a.element == RESOURCE ? NULL : "needs a resource";
	case OP_ASSIGN:
		node->type.element = NO_VALUE;
		return a.element == RESOURCE && b.element == F32 && same_shape(a, b)
			       ? NULL
			       : "needs a resource and an f32 value of its shape";
	default:
		return infer_arithmetic(node->op, a, b, &node->type);
	}
}
