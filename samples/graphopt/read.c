/* The reader takes a line at a time and a word at a time. Each step returns false on failure. */
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "heap.h"
#include "text.h"

enum {
	MAX_WORD = 100,
	MAX_MESSAGE = 400
};

struct reader {
	FILE *file;
	struct module *module;
	struct function *function; /* the one that is open, if any */
	struct node *call;	   /* whose body is open, if any */
	size_t line;
	char word[MAX_WORD + 1]; /* empty at the end of a line */
	const char *error;
};

__attribute__((format(printf, 2, 3))) static bool fail(struct reader *r, const char *format, ...)
{
	char *message = heap_allocate_plain(MAX_MESSAGE);
	int used = snprintf(message, MAX_MESSAGE, "line %zu: ", r->line);
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(message + used, MAX_MESSAGE - used, format, arguments);
	va_end(arguments);
	r->error = message;
	return false;
}

static bool expected(struct reader *r, const char *what)
{
	return *r->word ? fail(r, "expected %s, not '%s'", what, r->word)
			: fail(r, "expected %s before the end of the line", what);
}

/* Reads the next word of this line, and leaves the line's end unread. */
static bool advance(struct reader *r)
{
	int c = getc(r->file);
	while (c != '\n' && isspace(c))
		c = getc(r->file);
	if (c == '#')
		while (c != '\n' && c != EOF)
			c = getc(r->file);

	size_t length = 0;
	for (; c != EOF && c != '#' && !isspace(c); c = getc(r->file)) {
		if (!isgraph(c))
			return fail(r, "byte 0x%02x is not ASCII text", c);
		if (length == MAX_WORD)
			return fail(r, "a word is longer than %d characters", MAX_WORD);
		r->word[length++] = (char)c;
	}
	r->word[length] = '\0';
	if (c != EOF)
		ungetc(c, r->file);
	return !ferror(r->file) || fail(r, "%s", strerror(errno));
}

static bool at(const struct reader *r, const char *word)
{
	return !strcmp(r->word, word);
}

static bool skip(struct reader *r, const char *word, const char *description)
{
	return at(r, word) ? advance(r) : expected(r, description);
}

static bool read_new_name(struct reader *r, struct scope *scope, struct symbol **name)
{
	if (!isalpha(*r->word) && *r->word != '_')
		return expected(r, "a name");
	*name = scope_intern(scope, r->word);
	if ((*name)->taken)
		return fail(r, "'%s' is already defined", r->word);
	(*name)->taken = true;
	return advance(r);
}

static bool read_op(struct reader *r, enum op *op)
{
	for (*op = 0; *op < OP_COUNT; ++*op)
		if (at(r, ops[*op].name))
			return advance(r);
	return expected(r, "an operation");
}

static struct function *innermost(const struct reader *r)
{
	return r->call ? r->call->body : r->function;
}

static bool read_operand(struct reader *r, struct node *node)
{
	if (!*r->word)
		return expected(r, "an operand");
	struct node *input = scope_intern(r->function->scope, r->word)->node;
	if (!function_holds(innermost(r), input))
		return fail(r, "'%s' is not defined above in this %s", r->word,
			    r->call ? "cluster" : "function");
	nodes_push(&node->operands, input);
	return advance(r);
}

static bool read_type(struct reader *r, struct type *type)
{
	char element[16], rows[8], columns[8];
	int end = 0;
	if (sscanf(r->word, "%15[^[][%7[0-9],%7[0-9]]%n", element, rows, columns, &end) != 3 ||
	    r->word[end])
		return expected(r, "a type such as f32[8,64]");
	*type = (struct type){ F32, (int)strtol(rows, NULL, 10), (int)strtol(columns, NULL, 10) };
	while (strcmp(element, element_names[type->element]))
		if (++type->element == ELEMENT_COUNT)
			return fail(r, "'%s' is not f32, i8 or resource", element);
	if (type->rows > MAX_DIMENSION || type->columns > MAX_DIMENSION || !type_size(*type))
		return fail(r, "each dimension of %s must be from 1 to %d", r->word, MAX_DIMENSION);
	return advance(r);
}

/* Does not advance, so that the caller can still complain about the word. */
static bool at_number(const struct reader *r, float *number)
{
	char *end;
	*number = strtof(r->word, &end);
	return *r->word && !*end && isfinite(*number);
}

static bool is_whole(float number, float low, float high)
{
	return number >= low && number <= high && number == truncf(number);
}

static bool read_value(struct reader *r, struct node *node)
{
	if (!read_type(r, &node->type))
		return false;
	if (node->type.element == RESOURCE)
		return fail(r, "a Const cannot be a resource");
	struct tensor *tensor = tensor_filled(node->type, 0);
	node->value = tensor;
	for (int i = 0; i < type_size(node->type); i++) {
		if (!*r->word)
			return fail(r, "expected %d values, not %d", type_size(node->type), i);
		if (!at_number(r, &tensor->values[i]))
			return expected(r, "a finite number");
		if (node->type.element == I8 && !is_whole(tensor->values[i], -I8_LIMIT, I8_LIMIT))
			return expected(r, "a whole number from -127 to 127");
		if (!advance(r))
			return false;
	}
	return true;
}

static bool open_body(struct reader *r, struct node *call)
{
	while (*r->word && !at(r, "{"))
		if (!read_operand(r, call))
			return false;
	call->body = function_new_body(r->function);
	r->call = call;
	return skip(r, "{", "'{'");
}

static bool read_attribute(struct reader *r, struct node *node)
{
	float position;
	switch (ops[node->op].attribute) {
	case HAS_TYPE:
		return read_type(r, &node->type);
	case HAS_VALUE:
		return read_value(r, node);
	case HAS_SCALE:
		return at_number(r, &node->scale) && node->scale > 0
			       ? advance(r)
			       : expected(r, "a scale above 0");
	case HAS_POSITION:
		if (!at_number(r, &position) || !is_whole(position, 0, 0x1p24F))
			return expected(r, "the number of a result");
		node->position = (uint32_t)position;
		return advance(r);
	case HAS_BODY:
		return open_body(r, node);
	default:
		return true;
	}
}

static bool define(struct reader *r, struct node *node)
{
	const char *complaint = infer_type(node);
	if (complaint)
		return fail(r, "%s '%s' %s", ops[node->op].name, node->name->text, complaint);
	node->name->node = node;
	function_append(innermost(r), node);
	return true;
}

static bool read_node(struct reader *r)
{
	struct symbol *name = NULL;
	enum op op;
	if (!read_new_name(r, r->function->scope, &name) || !skip(r, "=", "'='") ||
	    !read_op(r, &op))
		return false;
	struct node *node = node_new(op, NULL, NULL);
	node->name = name;
	/* The passes leave a cluster's body alone, so nothing in it may need their care. */
	if (r->call && !has_trait(node, COMPILABLE) && op != OP_ARG && op != OP_RETVAL)
		return fail(r, "a cluster cannot hold this %s", ops[op].name);
	for (unsigned i = 0; i < ops[op].operand_count; i++)
		if (!read_operand(r, node))
			return false;
	/* A call is defined where its body ends. */
	return read_attribute(r, node) && (op == OP_CALL || define(r, node));
}

static bool open_function(struct reader *r)
{
	struct symbol *name = NULL;
	if (!skip(r, "function", "'function'") || !read_new_name(r, r->module->scope, &name))
		return false;
	r->function = module_add_function(r->module, name);
	return skip(r, "{", "'{'");
}

static bool close_brace(struct reader *r)
{
	struct node *call = r->call;
	r->call = NULL;
	if (!call)
		r->function = NULL;
	return (!call || define(r, call)) && advance(r);
}

static bool read_line(struct reader *r)
{
	if (!advance(r))
		return false;
	if (!*r->word)
		return true;
	bool ok = !r->function ? open_function(r) : at(r, "}") ? close_brace(r) : read_node(r);
	return ok && (!*r->word || expected(r, "the end of the line"));
}

const char *read_module(struct module *module, FILE *file)
{
	struct reader r = { .file = file, .module = module, .line = 1 };
	while (read_line(&r) && getc(file) != EOF)
		r.line++;
	if (!r.error && r.function)
		fail(&r, "the file ends inside function '%s'", r.function->name->text);
	if (!r.error && !module->first)
		fail(&r, "the file has no function");
	return r.error;
}
