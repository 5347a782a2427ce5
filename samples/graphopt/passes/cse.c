/* Merges pure nodes that compute the same value. Each node's expression is interned as a symbol,
 * which remembers the first node that had it. */
#include <string.h>

#include "passes.h"

/* Has no padding, so that its bytes can be a key. They include a NUL, so it is never a name. */
struct expression {
	const struct symbol *operands[2];
	uint32_t op;
	union {
		uint32_t value_hash;
		float scale;
	};
};

static struct symbol *intern_expression(struct scope *scope, const struct node *node)
{
	struct expression key = { .op = node->op, .scale = node->scale };
	for (size_t i = 0; i < node->operands.count; i++)
		key.operands[i] = operand(node, i)->name;
	if (node->op == OP_CONST)
		key.value_hash = hash_bytes(0, node->value, tensor_bytes(node->value));
	return scope_intern_locked(scope, &key, sizeof key);
}

/* Only a constant's key is a mere hash. */
static bool same_value(const struct node *a, const struct node *b)
{
	if (a->op != OP_CONST)
		return true;
	return same_type(a->type, b->type) && !memcmp(a->value, b->value, tensor_bytes(a->value));
}

static struct node *first_of_its_kind(struct function *function, struct node *node)
{
	if (!has_trait(node, PURE))
		return node;
	struct symbol *symbol = intern_expression(function->scope, node);
	if (!symbol->node || !same_value(symbol->node, node)) {
		symbol->node = node;
		node->expression = symbol;
	}
	return symbol->node;
}

size_t eliminate_common_subexpressions(struct function *function)
{
	/* One acquisition for the whole walk is cheap, until others want the same lock. */
	scope_lock(function->scope);
	size_t merged = function_rewrite(function, first_of_its_kind);
	scope_unlock(function->scope);

	/* Symbols last for ever, and would keep these nodes from being collected. */
	nodes_each (node, function->nodes)
		if (node->expression)
			node->expression->node = NULL;
	return merged;
}
