/* A cluster reads its variables on entry and writes them on exit, so it cannot hold both a write
 * and a later read of one variable. This pairs each write with the next such read. Parting those
 * two parts the write from all later reads too, since they are ordered after that one. */
#include "../heap.h"
#include "passes.h"

size_t find_unsafe_resource_pairs(struct function *function)
{
	size_t pairs = 0;
	struct node **next_read = NEW_ARRAY(struct node *, function->nodes.count);
	for (struct node *node = function->last_ordered; node; node = node->after) {
		if (node->op == OP_READ)
			next_read[operand(node, 0)->index] = node;
		if (node->op == OP_ASSIGN) {
			node->unsafe_read = next_read[operand(node, 0)->index];
			pairs += node->unsafe_read != NULL;
		}
	}
	return pairs;
}
