/* Moves each island into a function of its own, and calls it. A value that enters becomes an _Arg;
 * one that leaves becomes a _Retval, and a Result of the call. */
#include "../heap.h"
#include "passes.h"

/* A smaller island is not worth a call. */
enum {
	MIN_CLUSTER = 3
};

/* `arguments` maps the caller's nodes, by index, to the _Arg that was last made for each. */
static void import_operands(struct node *call, struct node *node, struct node **arguments)
{
	for (size_t i = 0; i < node->operands.count; i++) {
		struct node *input = operand(node, i);
		if (function_holds(call->body, input)) {
			input->uses--; /* which leaves the uses from outside */
			continue;
		}
		if (!function_holds(call->body, arguments[input->index])) {
			arguments[input->index] = add_argument(call->body, input->type);
			nodes_push(&call->operands, input);
		}
		node->operands.at[i] = arguments[input->index];
	}
}

static void export_value(struct function *function, struct node *call, struct node *node)
{
	struct node *result = node_new(OP_RESULT, call, NULL);
	result->position = call->body->results.count;
	add_op(call->body, OP_RETVAL, node, NULL);
	node->replacement = add_node(function, result);
}

static void encapsulate(struct function *function, struct nodes island, struct node **arguments)
{
	struct node *call = node_new(OP_CALL, NULL, NULL);
	call->body = function_new_body(function);
	nodes_each (node, island) {
		import_operands(call, node, arguments);
		function_append(call->body, node);
	}
	add_node(function, call);
	nodes_each (node, island)
		if (node->uses)
			export_value(function, call, node);
}

size_t encapsulate_clusters(struct function *function)
{
	size_t clusters = 0;
	function_count_uses(function);
	struct nodes old = function_take_nodes(function);
	/* At worst each node leaves a Result behind, and each island a Call. */
	struct node **arguments = NEW_ARRAY(struct node *, 2 * (size_t)old.count);
	for (size_t first = 0, end = 0; first < old.count; first = end) {
		while (end < old.count && old.at[end]->island == old.at[first]->island)
			node_follow_replacements(old.at[end++]);
		struct nodes island = { .at = old.at + first, .count = end - first };
		if (island.count >= MIN_CLUSTER) {
			encapsulate(function, island, arguments);
			clusters++;
		} else {
			nodes_each (node, island)
				function_append(function, node);
		}
	}
	return clusters;
}
