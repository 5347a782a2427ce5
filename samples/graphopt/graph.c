#include "graph.h"

#include <stdlib.h>
#include <string.h>

#include "heap.h"

void nodes_push(struct nodes *nodes, struct node *node)
{
	if (nodes->count == nodes->capacity) {
		nodes->capacity = nodes->capacity ? 2 * nodes->capacity : 2;
		struct node **at = NEW_ARRAY(struct node *, nodes->capacity);
		if (nodes->count)
			memcpy(at, nodes->at, nodes->count * sizeof(struct node *));
		nodes->at = at;
	}
	nodes->at[nodes->count++] = node;
}

struct module *module_new(size_t shard_count)
{
	struct module *module = NEW(struct module);
	module->symbols = symbols_new(shard_count);
	module->scope = symbols_new_scope(module->symbols);
	return module;
}

struct function *module_add_function(struct module *module, struct symbol *name)
{
	struct function *function = NEW(struct function);
	function->name = name;
	function->scope = symbols_new_scope(module->symbols);
	*(module->last ? &module->last->next : &module->first) = function;
	module->last = function;
	module->function_count++;
	return function;
}

struct function *function_new_body(const struct function *caller)
{
	struct function *body = NEW(struct function);
	body->scope = caller->scope;
	return body;
}

struct node *node_new(enum op op, struct node *a, struct node *b)
{
	struct node *node = NEW(struct node);
	node->op = op;
	if (a)
		nodes_push(&node->operands, a);
	if (b)
		nodes_push(&node->operands, b);
	return node;
}

void node_follow_replacements(struct node *node)
{
	for (size_t i = 0; i < node->operands.count; i++)
		if (operand(node, i)->replacement)
			node->operands.at[i] = operand(node, i)->replacement;
}

struct node *add_node(struct function *function, struct node *node)
{
	if (infer_type(node))
		abort(); /* a bug in a pass: the reader checks what users write */
	node->name = scope_fresh_name(function->scope, ops[node->op].name);
	nodes_each (input, node->operands)
		input->uses++;
	function_append(function, node);
	return node;
}

struct node *add_op(struct function *function, enum op op, struct node *a, struct node *b)
{
	return add_node(function, node_new(op, a, b));
}

struct node *add_argument(struct function *function, struct type type)
{
	struct node *node = node_new(OP_ARG, NULL, NULL);
	node->type = type;
	return add_node(function, node);
}

struct node *add_constant(struct function *function, const struct tensor *value)
{
	struct node *node = node_new(OP_CONST, NULL, NULL);
	node->value = value;
	return add_node(function, node);
}

struct node *add_scaled(struct function *function, enum op op, struct node *a, float scale)
{
	struct node *node = node_new(op, a, NULL);
	node->scale = scale;
	return add_node(function, node);
}

struct nodes function_take_nodes(struct function *function)
{
	struct nodes nodes = function->nodes;
	function->nodes = (struct nodes){ NEW_ARRAY(struct node *, nodes.count), 0, nodes.count };
	function->arguments = function->results = (struct nodes){ 0 };
	function->last_ordered = NULL;
	return nodes;
}

void function_append(struct function *function, struct node *node)
{
	node->index = function->nodes.count;
	nodes_push(&function->nodes, node);
	if (has_trait(node, ORDERED)) {
		node->after = function->last_ordered;
		function->last_ordered = node;
	}
	if (node->op == OP_ARG)
		nodes_push(&function->arguments, node);
	if (node->op == OP_RETVAL)
		nodes_push(&function->results, node);
}

bool function_holds(const struct function *function, const struct node *node)
{
	return node && node->index < function->nodes.count &&
	       function->nodes.at[node->index] == node;
}

void function_count_uses(struct function *function)
{
	nodes_each (node, function->nodes) {
		node->uses = 0;
		nodes_each (input, node->operands)
			input->uses++;
	}
}

size_t function_size(const struct function *function)
{
	size_t size = function->nodes.count;
	nodes_each (node, function->nodes)
		size += node->body ? node->body->nodes.count : 0;
	return size;
}

size_t function_rewrite(struct function *function, rewrite_rule *rule)
{
	size_t replaced = 0;
	function_count_uses(function);
	struct nodes old = function_take_nodes(function);
	nodes_each (node, old) {
		node_follow_replacements(node);
		struct node *better = rule(function, node);
		if (better == node) {
			function_append(function, node);
			continue;
		}
		node->replacement = better;
		better->uses += node->uses;
		nodes_each (input, node->operands)
			input->uses--;
		replaced++;
	}
	return replaced;
}

static int by_rank(const void *left, const void *right, void *context)
{
	const size_t *ranks = context;
	size_t a = (*(struct node *const *)left)->index, b = (*(struct node *const *)right)->index;
	if (ranks[a] != ranks[b])
		return ranks[a] < ranks[b] ? -1 : 1;
	return (a > b) - (a < b);
}

size_t function_reorder(struct function *function, size_t *ranks)
{
	size_t moved = 0;
	struct nodes old = function_take_nodes(function);
	if (old.count)
		qsort_r((void *)old.at, old.count, sizeof(struct node *), by_rank, ranks);
	nodes_each (node, old) {
		moved += node->index != function->nodes.count;
		function_append(function, node);
	}
	return moved;
}
