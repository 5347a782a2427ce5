/* The sample's pipeline on seeded models, and on graphs that are wired at random. */
#include "unit/graphopt_support.h"
#include "unit/support.h"

/* A weight moves by up to 0.4% of the largest, and a model is up to 50 kernels deep. */
static const double quantization_error = 0.06;

static struct node *pick(const struct function *function, uint64_t *random)
{
	int64_t count = function->nodes.count, reach = random_below(random, 4) ? 4 : count;
	return function->nodes.at[count - 1 - random_below(random, reach)];
}

/* Chance alone would seldom string these two together. */
static enum op pick_op(const struct function *function, uint64_t *random)
{
	enum op last = function->nodes.at[function->nodes.count - 1]->op;
	if ((last == OP_QUANTIZE || last == OP_DEQUANTIZE) && random_below(random, 4))
		return last == OP_QUANTIZE ? OP_DEQUANTIZE : OP_QUANTIZE;
	return (enum op)random_below(random, OP_CALL);
}

/* Proposes any operation on any nodes, and keeps it if the types allow. */
static void try_random_node(struct function *function, uint64_t *random)
{
	enum op op = pick_op(function, random);
	struct node *node = node_new(op, NULL, NULL);
	if (op == OP_READ || op == OP_ASSIGN)
		nodes_push(&node->operands, function->arguments.at[random_below(random, 2)]);
	while (node->operands.count < ops[op].operand_count)
		nodes_push(&node->operands, pick(function, random));
	node->type = (struct type){ F32, random_below(random, 2) ? 3 : 1, 3 };
	if (op == OP_CONST && random_below(random, 2))
		node->value = tensor_random(node->type, -1, 1, random);
	else if (op == OP_CONST)
		node->value = tensor_filled(node->type, (float)random_below(random, 2));
	if (ops[op].attribute == HAS_SCALE)
		node->scale = random_below(random, 4) ? 0.1F : 0.3F;
	/* Rsqrt would fill the graph with NaNs, which hide errors. */
	if (op != OP_RSQRT && !infer_type(node))
		add_node(function, node);
}

static struct module *random_graph(uint64_t *random)
{
	struct module *module = module_new(1);
	struct function *function = module_add_function(module, scope_intern(module->scope, "f"));
	for (int i = 0; i < 4; i++)
		add_argument(function, (struct type){ i < 2 ? RESOURCE : F32, 3, 3 });
	for (int64_t tries = random_below(random, 200); tries > 0; tries--)
		try_random_node(function, random);
	return module;
}

static void assert_sorted(const struct function *function)
{
	nodes_each (node, function->nodes) {
		assert_true(function_holds(function, node));
		nodes_each (input, node->operands)
			assert_true(function_holds(function, input) && input->index < node->index);
		if (node->body)
			assert_sorted(node->body);
	}
}

static void check_each_pass(struct function *function, uint64_t seed, size_t *changes)
{
	struct outcome before = evaluate(function, seed, BY_VALUE);
	for (enum pass pass = 0; pass < PASS_COUNT; pass++) {
		changes[pass] += passes[pass].run(function);
		assert_sorted(function);
		struct outcome after =
			evaluate(function, seed, pass >= PASS_SPLIT_OPERANDS ? IN_PLACE : BY_VALUE);
		if (pass != PASS_QUANTIZE && outcome_error(before, after) != 0)
			fail_msg("%s changed the results", passes[pass].name);
		before = after;
	}
}

static void assert_every_pass_worked(const size_t *changes)
{
	for (enum pass pass = 0; pass < PASS_COUNT; pass++)
		if (!changes[pass])
			fail_msg("%s found nothing to do", passes[pass].name);
}

static void passes_are_exact_on_random_graphs(void **state)
{
	(void)state;
	uint64_t random = test_seed();
	size_t changes[PASS_COUNT] = { 0 };
	for (int round = 0; round < 500; round++) {
		struct module *module = random_graph(&random);
		/* The second time, the graph has calls in it. */
		for (int time = 0; time < 2; time++)
			check_each_pass(module->first, random_next(&random), changes);
		assert_true(survives_round_trip(module));
	}
	assert_every_pass_worked(changes);
}

static void passes_are_exact_on_models(void **state)
{
	(void)state;
	struct module *module = module_new(1);
	generate_models(module, 3, test_seed());
	size_t changes[PASS_COUNT] = { 0 };
	for (struct function *function = module->first; function; function = function->next)
		check_each_pass(function, 1, changes);
}

static void optimized_models_are_within_the_quantization_error(void **state)
{
	(void)state;
	struct module *module = module_new(1);
	generate_models(module, 16, test_seed());
	size_t changes[PASS_COUNT] = { 0 };
	for (struct function *function = module->first; function; function = function->next) {
		struct outcome before = evaluate(function, 1, BY_VALUE);
		optimize(function, changes);
		double error = outcome_error(before, evaluate(function, 1, IN_PLACE));
		assert_true(error > 0 && error < quantization_error);
	}
	assert_every_pass_worked(changes);
}

enum {
	MAX_NODES = 204
};

/* Closes the edges between islands by Warshall's algorithm, trusting no order of the nodes. */
static bool islands_form_a_cycle(const struct function *function)
{
	bool reaches[MAX_NODES][MAX_NODES] = { 0 };
	size_t count = function->nodes.count;
	assert_true(count <= MAX_NODES);
	nodes_each (node, function->nodes) {
		nodes_each (input, node->operands)
			reaches[input->island][node->island] |= input->island != node->island;
		if (node->after && node->after->island != node->island)
			reaches[node->after->island][node->island] = true;
	}
	for (size_t via = 0; via < count; via++)
		for (size_t from = 0; from < count; from++)
			for (size_t to = 0; reaches[from][via] && to < count; to++)
				reaches[from][to] |= reaches[via][to];
	for (size_t i = 0; i < count; i++)
		if (reaches[i][i])
			return true;
	return false;
}

static void assert_may_share_a_cluster(const struct node *earlier, const struct node *later)
{
	assert_true(has_trait(earlier, COMPILABLE) && has_trait(later, COMPILABLE));
	assert_int_equal(earlier->cluster_scope, later->cluster_scope);
	if (earlier->op == OP_ASSIGN && later->op == OP_READ)
		assert_ptr_not_equal(operand(earlier, 0), operand(later, 0));
}

static void islands_are_legal_and_form_no_cycle(void **state)
{
	(void)state;
	uint64_t random = test_seed();
	size_t merges = 0;
	for (int round = 0; round < 200; round++) {
		struct function *function = random_graph(&random)->first;
		passes[PASS_SCOPES].run(function);
		passes[PASS_RESOURCES].run(function);
		merges += passes[PASS_ISLANDS].run(function);
		assert_false(islands_form_a_cycle(function));
		nodes_each (earlier, function->nodes)
			nodes_each (later, function->nodes)
				if (earlier->island == later->island &&
				    earlier->index < later->index)
					assert_may_share_a_cluster(earlier, later);
	}
	assert_true(merges > 1000);
}

static size_t delegate_partitions(const struct function *function)
{
	size_t count = 0;
	bool delegated = false;
	nodes_each (node, function->nodes) {
		count += !delegated && has_trait(node, DELEGATED);
		delegated = has_trait(node, DELEGATED);
	}
	return count;
}

static void sorting_never_adds_a_partition(void **state)
{
	(void)state;
	uint64_t random = test_seed();
	size_t saved = 0;
	for (int round = 0; round < 200; round++) {
		struct function *function = random_graph(&random)->first;
		size_t before = delegate_partitions(function);
		passes[PASS_PARTITION].run(function);
		assert_true(delegate_partitions(function) <= before);
		saved += before - delegate_partitions(function);
	}
	assert_true(saved > 200);
}

int main(void)
{
	heap_start();
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(passes_are_exact_on_random_graphs),
		cmocka_unit_test(passes_are_exact_on_models),
		cmocka_unit_test(optimized_models_are_within_the_quantization_error),
		cmocka_unit_test(islands_are_legal_and_form_no_cycle),
		cmocka_unit_test(sorting_never_adds_a_partition),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
