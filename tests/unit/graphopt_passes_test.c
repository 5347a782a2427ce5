/* Each of the sample's passes on a small function: what it must rewrite, and what it must not. */
#include "unit/graphopt_support.h"
#include "unit/support.h"

#define ONLY(pass) (1U << (pass))
#define THEN_DCE(pass) (ONLY(pass) | ONLY(PASS_DCE))
#define CLUSTER (ONLY(PASS_SCOPES) | ONLY(PASS_RESOURCES) | ISLANDS)
#define ISLANDS (ONLY(PASS_ISLANDS) | ONLY(PASS_ENCAPSULATE))

/* Every function starts with these, which `outline` leaves out. */
#define ARGUMENTS "x = _Arg f32[2,2]; row = _Arg f32[1,2]; v = _Arg resource[2,2];"
#define MATRIX "Const f32[2,2] 0.3 -1 0.7 0.1"

static const char write_then_read[] =
	"a = Relu x; b = Tanh a; w = AssignVariable v b; c = ReadVariable v; d = Add c b;"
	"e = Relu d; r = _Retval e";
static const char two_cells[] = "s = Const f32[1,2] 0 0; t = Const f32[1,2] 0 0; a = Rnn x s;"
				"b = Rnn x t; r = _Retval a; q = _Retval b";
static const char two_stages[] =
	"a = Relu x; b = Tanh a; c = Relu b; s = Stage c; d = Tanh c; e = Relu d;"
	"f = Tanh e; g = Rnn f row; q = _Retval g; r = _Retval s";

static struct pass_case {
	const char *name;
	unsigned passes;
	const char *nodes, *outline;
} cases[] = {
	{ "constants fold", THEN_DCE(PASS_CANONICALIZE),
	  "a = " MATRIX "; b = Tanh a; c = MatMul a b; r = _Retval c", "Const _Retval" },
	{ "no-ops go", THEN_DCE(PASS_CANONICALIZE),
	  "z = Const f32[1,1] 0; o = Const f32[1,2] 1 1; a = Add z x; b = Mul a o; c = Identity b;"
	  "r = _Retval c",
	  "_Retval" },
	{ "a zero that broadcasts stays", THEN_DCE(PASS_CANONICALIZE),
	  "z = Const f32[2,1] 0 0; a = Add row z; r = _Retval a", "Const Add _Retval" },
	{ "infinity is not folded", THEN_DCE(PASS_CANONICALIZE),
	  "z = Const f32[1,1] 0; a = Rsqrt z; r = _Retval a", "Const Rsqrt _Retval" },
	{ "i8 weights are not folded", THEN_DCE(PASS_CANONICALIZE),
	  "w = Const i8[1,1] 3; a = Dequantize w 2; r = _Retval a", "Const Dequantize _Retval" },
	{ "operands are put in order for cse", THEN_DCE(PASS_CANONICALIZE) | ONLY(PASS_CSE),
	  "w = " MATRIX "; a = Mul w x; b = Mul x w; c = Add a b; r = _Retval c",
	  "Const Mul Add _Retval" },
	{ "equal chains merge", ONLY(PASS_CSE),
	  "w = " MATRIX "; u = " MATRIX "; a = MatMul x w; b = MatMul x u; c = Add a b",
	  "Const MatMul Add" },
	{ "scales, shapes and reads do not merge", ONLY(PASS_CSE),
	  "a = Quantize x 1; b = Quantize x 2; c = Const f32[1,2] 1 2; d = Const f32[2,1] 1 2;"
	  "e = ReadVariable v; w = AssignVariable v x; f = ReadVariable v",
	  "Quantize Quantize Const Const ReadVariable AssignVariable ReadVariable" },
	{ "dead chains go, but not writes", ONLY(PASS_DCE),
	  "a = Relu x; b = Tanh a; c = Softmax x; w = AssignVariable v c",
	  "Softmax AssignVariable" },
	{ "transposes meet and cancel", THEN_DCE(PASS_TRANSPOSES),
	  "a = Transpose x; b = Relu a; c = Transpose row; d = Add b c; e = Transpose d;"
	  "r = _Retval e",
	  "Relu Add _Retval" },
	{ "a transpose moves to a constant", THEN_DCE(PASS_TRANSPOSES),
	  "w = " MATRIX "; a = Transpose x; b = Mul a w; c = Transpose b; r = _Retval c",
	  "Const Transpose Mul _Retval" },
	{ "a softmax stops a transpose", THEN_DCE(PASS_TRANSPOSES),
	  "a = Transpose x; b = Softmax a; c = Transpose b; r = _Retval c",
	  "Transpose Softmax Transpose _Retval" },
	{ "a shared transpose is not doubled", THEN_DCE(PASS_TRANSPOSES),
	  "a = Transpose x; b = Relu a; r = _Retval a; q = _Retval b",
	  "Transpose Relu _Retval _Retval" },
	{ "kernels are quantized", ONLY(PASS_QUANTIZE),
	  "w = " MATRIX "; a = MatMul x w; b = Add a w; r = _Retval b",
	  "Const Const Dequantize MatMul Add _Retval" },
	{ "a kernel of zeros has no scale", ONLY(PASS_QUANTIZE),
	  "w = Const f32[2,2] 0 0 0 0; a = Conv x w; r = _Retval a", "Const Conv _Retval" },
	{ "only the redundant pair is dropped", ONLY(PASS_QUANTIZE_PAIRS),
	  "a = Quantize x 0.1; b = Dequantize a 0.1; c = Quantize b 0.1; d = Quantize b 0.3;"
	  "r = _Retval c; q = _Retval d",
	  "Quantize Dequantize Quantize _Retval _Retval" },
	{ "a pair that overflows stays", ONLY(PASS_QUANTIZE_PAIRS),
	  "a = Const i8[1,1] 5; b = Dequantize a 1e38; c = Quantize b 1e38; r = _Retval c",
	  "Const Dequantize Quantize _Retval" },
	{ "merged states are split", ONLY(PASS_CSE) | ONLY(PASS_SPLIT_OPERANDS), two_cells,
	  "Const Const Rnn Rnn _Retval _Retval" },
	{ "a computed state is copied", ONLY(PASS_SPLIT_OPERANDS),
	  "a = Rnn x row; b = Add a row; r = _Retval b", "Identity Rnn Add _Retval" },
	{ "a cluster takes each value once", CLUSTER,
	  "a = Relu x; b = Add a x; c = Mul b row; r = _Retval c; q = _Retval c",
	  "Call{ _Arg Relu Add _Arg Mul _Retval } Result _Retval _Retval" },
	{ "a path through the host parts a cluster", CLUSTER,
	  "a = Relu x; b = Tanh a; c = Relu b; h = Rnn c row; d = Add c h; e = Tanh d; f = Relu e;"
	  "r = _Retval f",
	  "Call{ _Arg Relu Tanh Relu _Retval } Result Rnn "
	  "Call{ _Arg _Arg Add Tanh Relu _Retval } Result _Retval" },
	{ "without scopes a cluster spans stages", ISLANDS, two_stages,
	  "Call{ _Arg Relu Tanh Relu Tanh Relu Tanh _Retval _Retval } Result Result "
	  "Rnn Stage _Retval _Retval" },
	{ "scopes part the stages", CLUSTER, two_stages,
	  "Call{ _Arg Relu Tanh Relu _Retval } Result "
	  "Call{ _Arg Tanh Relu Tanh _Retval } Result Rnn Stage _Retval _Retval" },
	{ "a write is parted from a later read", CLUSTER, write_then_read,
	  "Call{ _Arg Relu Tanh _Arg AssignVariable _Retval } Result "
	  "Call{ _Arg ReadVariable _Arg Add Relu _Retval } Result _Retval" },
	{ "a read may share a cluster with a later write", CLUSTER,
	  "a = ReadVariable v; b = Add a x; w = AssignVariable v b",
	  "Call{ _Arg ReadVariable _Arg Add AssignVariable }" },
	{ "the delegate's operations run together", ONLY(PASS_PARTITION),
	  "a = Relu x; b = Tanh x; c = Mul a b; d = Softmax a; e = Add c x; f = Add d e;"
	  "r = _Retval f",
	  "Tanh Relu Mul Add Softmax Add _Retval" },
};

/* Semicolons stand for line ends. */
static struct function *parse(const char *nodes)
{
	char text[1000];
	size_t size = snprintf(text, sizeof text, "function f {;" ARGUMENTS "%s;}", nodes);
	assert_true(size < sizeof text);
	for (char *end = text; (end = strchr(end, ';'));)
		*end = '\n';
	struct module *module = module_new(1);
	assert_string_equal(read_bytes(module, text, size) ?: "", "");
	return module->first;
}

static void outline(const struct function *function, FILE *file)
{
	nodes_each (node, function->nodes) {
		if (node->op != OP_ARG || !function->name)
			fprintf(file, " %s", ops[node->op].name);
		if (node->body) {
			fputs("{", file);
			outline(node->body, file);
			fputs(" }", file);
		}
	}
}

/* Runs the chosen passes, with dce last. Returns the error in the results. */
static double error_after(struct function *function, unsigned chosen, enum buffers buffers)
{
	struct outcome before = evaluate(function, 1, BY_VALUE);
	for (enum pass pass = 0; pass < PASS_COUNT; pass++)
		if (chosen & ONLY(pass) && pass != PASS_DCE)
			passes[pass].run(function);
	if (chosen & ONLY(PASS_DCE))
		passes[PASS_DCE].run(function);
	return outcome_error(before, evaluate(function, 1, buffers));
}

static void check_case(void **state)
{
	const struct pass_case *c = *state;
	struct function *function = parse(c->nodes);
	bool split = c->passes & ONLY(PASS_SPLIT_OPERANDS);
	double error = error_after(function, c->passes, split ? IN_PLACE : BY_VALUE);
	assert_true(error <= (c->passes & ONLY(PASS_QUANTIZE) ? 0.01 : 0));

	char text[1000] = "";
	FILE *file = fmemopen(text, sizeof text, "w");
	outline(function, file);
	fclose(file);
	assert_string_equal(text + 1, c->outline);
}

static void the_evaluator_notices_a_missing_pass(void **state)
{
	(void)state;
	assert_true(error_after(parse(write_then_read), ISLANDS, BY_VALUE) > 0.01);
	assert_true(error_after(parse(two_cells), 0, IN_PLACE) == 0);
	assert_true(error_after(parse(two_cells), ONLY(PASS_CSE), IN_PLACE) > 0.01);
}

static void the_evaluator_matches_worked_examples(void **state)
{
	(void)state;
	static const struct {
		const char *op;
		float values[4];
	} examples[] = {
		{ "Add m c", { 11, 8, 23, 24 } },
		{ "Mul m s", { 2, 4, 6, -8 } },
		{ "Relu m", { 1, 0, 3, 4 } },
		{ "Transpose m", { 1, 3, -2, 4 } },
		{ "MatMul m m", { -5, -10, 15, 10 } },
		{ "Conv c k", { 130, 160, 70, 100 } },
		{ "Softmax m", { 0.95257F, 0.04743F, 0.26894F, 0.73106F } },
		{ "LayerNorm m", { 1, -1, -1, 1 } },
		{ "Quantize m 0.03", { 33, -67, 100, 127 } },
		{ "Rnn m s", { 0.96403F, -0.99505F, 0.99811F, 0.99819F } },
	};
	for (size_t i = 0; i < MS_COUNT_OF(examples); i++) {
		char nodes[300];
		snprintf(nodes, sizeof nodes,
			 "m = Const f32[2,2] 1 -2 3 4; c = Const f32[2,1] 10 20;"
			 "s = Const f32[1,2] 2 -2; k = Const f32[3,2] 1 2 3 4 5 6;"
			 "y = %s; r = _Retval y",
			 examples[i].op);
		const struct tensor *result = evaluate(parse(nodes), 1, BY_VALUE).tensors[0];
		assert_int_equal(type_size(result->type), 4);
		for (int k = 0; k < 4; k++)
			assert_float_equal(result->values[k], examples[i].values[k], 1e-4);
	}
}

int main(void)
{
	heap_start();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_evaluator_matches_worked_examples),
		cmocka_unit_test(the_evaluator_notices_a_missing_pass),
	};
	return cmocka_run_group_tests(tests, NULL, NULL) | run_cases(check_case, cases, name);
}
