#include "pipeline.h"

#include <mutscope.h>

#include "passes/passes.h"

enum {
	MAX_ROUNDS = 10
};

const struct pass_info passes[PASS_COUNT] = {
	[PASS_CANONICALIZE] = { "canonicalize", canonicalize_and_fold },
	[PASS_TRANSPOSES] = { "transposes", push_transposes },
	[PASS_CSE] = { "cse", eliminate_common_subexpressions },
	[PASS_DCE] = { "dce", remove_dead_nodes },
	[PASS_QUANTIZE] = { "quantize", quantize_weights },
	[PASS_QUANTIZE_PAIRS] = { "quantize-pairs", drop_quantize_pairs },
	[PASS_SPLIT_OPERANDS] = { "split-operands", split_shared_operands },
	[PASS_SCOPES] = { "scopes", mark_cluster_scopes },
	[PASS_RESOURCES] = { "resources", find_unsafe_resource_pairs },
	[PASS_ISLANDS] = { "islands", coarsen_islands },
	[PASS_ENCAPSULATE] = { "encapsulate", encapsulate_clusters },
	[PASS_PARTITION] = { "partition", sort_into_partitions },
};

/* Every pass goes through here, so two calls instrument them all. */
static size_t run(enum pass pass, struct function *function, size_t *changes)
{
	mutscope_pass_begin(passes[pass].name);
	size_t count = passes[pass].run(function);
	mutscope_pass_end();
	changes[pass] += count;
	return count;
}

/* Passes nest: this one shows in `mutscope passes` as the parent of the four that it repeats. */
static void simplify(struct function *function, size_t *changes)
{
	mutscope_pass_begin("simplify");
	size_t count = 1;
	for (int round = 0; count && round < MAX_ROUNDS; round++) {
		count = run(PASS_CANONICALIZE, function, changes);
		count += run(PASS_TRANSPOSES, function, changes);
		count += run(PASS_CSE, function, changes);
		count += run(PASS_DCE, function, changes);
	}
	mutscope_pass_end();
}

static void compress(struct function *function, size_t *changes)
{
	mutscope_pass_begin("compress");
	run(PASS_QUANTIZE, function, changes);
	run(PASS_QUANTIZE_PAIRS, function, changes);
	run(PASS_CSE, function, changes);
	run(PASS_DCE, function, changes);
	mutscope_pass_end();
}

static void cluster(struct function *function, size_t *changes)
{
	mutscope_pass_begin("cluster");
	run(PASS_SCOPES, function, changes);
	run(PASS_RESOURCES, function, changes);
	run(PASS_ISLANDS, function, changes);
	run(PASS_ENCAPSULATE, function, changes);
	mutscope_pass_end();
}

void optimize(struct function *function, size_t changes[PASS_COUNT])
{
	simplify(function, changes);
	compress(function, changes);
	run(PASS_SPLIT_OPERANDS, function, changes); /* after the last cse, which would undo it */
	cluster(function, changes);
	run(PASS_PARTITION, function, changes);
}
