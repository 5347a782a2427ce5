#include "text.h"

static void write_type(struct type type, FILE *file)
{
	fprintf(file, " %s[%d,%d]", element_names[type.element], type.rows, type.columns);
}

static void write_nodes(const struct function *function, int indent, FILE *file)
{
	nodes_each (node, function->nodes) {
		fprintf(file, "%*s%s = %s", indent, "", node->name->text, ops[node->op].name);
		nodes_each (input, node->operands)
			fprintf(file, " %s", input->name->text);
		switch (ops[node->op].attribute) {
		case HAS_NOTHING:
			break;
		case HAS_TYPE:
			write_type(node->type, file);
			break;
		case HAS_VALUE:
			write_type(node->type, file);
			for (int i = 0; i < type_size(node->type); i++)
				fprintf(file, " %.9g", node->value->values[i]);
			break;
		case HAS_SCALE:
			fprintf(file, " %.9g", node->scale);
			break;
		case HAS_POSITION:
			fprintf(file, " %u", node->position);
			break;
		case HAS_BODY:
			fputs(" {\n", file);
			write_nodes(node->body, 2 * indent, file);
			fprintf(file, "%*s}", indent, "");
			break;
		}
		fputc('\n', file);
	}
}

void write_module(const struct module *module, FILE *file)
{
	for (const struct function *f = module->first; f; f = f->next) {
		fprintf(file, "function %s {\n", f->name->text);
		write_nodes(f, 2, file);
		fputs("}\n", file);
	}
}
