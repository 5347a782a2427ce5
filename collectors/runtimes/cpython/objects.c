/* objects.c: ways into the interpreter that several hooks use. */
#include <string.h>

#include "core/memory.h"
#include "runtimes/cpython/cpython.h"

struct ms_python ms_python;

enum {
	SLOT_EXEC = 2,
	ONE_STEP_HOOKS = 2
};

/* PyModuleDef, which is part of the stable ABI, and PyCFunctionObject, which is checked. */
struct py_module_definition {
	void *base[3];
	const char *name, *doc;
	ssize_t state_size;
	struct ms_py_method *methods;
	struct ms_py_slot *slots;
};

struct py_function {
	const struct ms_py_method *method;
	ms_py *self, *module, *weak_references;
	ms_py_vectorcall *vectorcall;
};

void *ms_python_first_definition(const char *name)
{
	return ms_elf_symbol(_r_debug.r_map, name) ?: ms_elf_symbol_after(_r_debug.r_map, name);
}

ms_py *ms_python_member(ms_py *module, const char *name)
{
	ms_py *members = ms_python.PyModule_GetDict(module);
	return members ? ms_python.PyDict_GetItemString(members, name) : NULL;
}

ms_py *ms_python_member_of_self(const char *name)
{
	ms_py *locals = ms_python.PyEval_GetLocals();
	ms_py *object = locals ? ms_python.PyMapping_GetItemString(locals, "self") : NULL;
	/* This goes past any __getattribute__ or property of the program's. */
	ms_py *members = object ? ms_python.PyObject_GenericGetDict(object, NULL) : NULL;
	ms_py *member = members ? ms_python.PyMapping_GetItemString(members, name) : NULL;
	ms_python.PyErr_Clear();
	ms_python.Py_DecRef(members);
	ms_python.Py_DecRef(object);
	return member;
}

struct ms_py_method *ms_python_methods_of(ms_py *module)
{
	ms_py *definition = ms_python.PyModule_GetDef(module);
	return definition ? ((struct py_module_definition *)ms_python_body(definition))->methods
			  : NULL;
}

struct ms_py_method *ms_python_find_method(struct ms_py_method *table, const char *name)
{
	for (; table && table->name; table++)
		if (strcmp(table->name, name) == 0)
			return table;
	return NULL;
}

/* The usual way in counts as recursion, and would raise an error in a program at its limit. */
static ms_py *call_directly(ms_py *callable, ms_py *const *arguments, size_t count, ms_py *names)
{
	(void)names;
	const struct py_function *function = ms_python_body(callable);
	ms_py *(*call)(ms_py *, ms_py *const *, ssize_t) = function->method->call;
	return call(function->self, arguments, (ssize_t)(count & SSIZE_MAX));
}

ms_py *ms_python_new_function(const struct ms_py_method *method, ms_py *self)
{
	ms_py *callable = ms_python.PyCMethod_New(method, self, NULL, NULL);
	if (!callable)
		return NULL;
	struct py_function *function = ms_python_body(callable);
	if (method->flags == MS_PY_FASTCALL && function->method == method &&
	    function->self == self && ms_python_vectorcall_of(callable) == &function->vectorcall)
		function->vectorcall = call_directly;
	ms_python.PyObject_GC_UnTrack(callable);
	return callable;
}

bool ms_python_replace_call(ms_py *function, ms_py_vectorcall *replacement)
{
	if (!function || (const char *)ms_python_type_of(function) != ms_python.PyFunction_Type)
		return false;
	ms_py_vectorcall **call = ms_python_vectorcall_of(function);
	/* The first is importlib's, which nothing else has had time to change. */
	ms_python.call_function = ms_python.call_function ?: *call;
	if (*call != ms_python.call_function)
		return false;
	/* From 3.12 this also stops calls from Python code being inlined. */
	void (*set)(ms_py *, ms_py_vectorcall *) =
		ms_elf_symbol(ms_python.module, "PyFunction_SetVectorcall");
	if (set)
		set(function, replacement);
	else
		*call = replacement;
	return true;
}

static bool add_slot(struct ms_python_builtin_hook *hook, struct py_module_definition *definition)
{
	if (definition->slots == hook->slots)
		return true;
	size_t count = 0;
	for (; definition->slots && definition->slots[count].id; count++) {
		if (count + 2 == MS_COUNT_OF(hook->slots))
			return false;
		hook->slots[count] = definition->slots[count];
	}
	hook->slots[count] = (struct ms_py_slot){ SLOT_EXEC, hook->finish };
	hook->slots[count + 1] = (struct ms_py_slot){ 0 };
	definition->slots = hook->slots;
	return true;
}

/* Python 3.9 makes these modules in one step, by a function that takes no argument. */
static const struct ms_python_builtin_hook *one_step_hooks[ONE_STEP_HOOKS];

static ms_py *create_and_finish(const struct ms_python_builtin_hook *hook)
{
	ms_py *module = hook->create_in_one_step();
	if (!module || hook->finish(module) == 0)
		return module;
	ms_python.Py_DecRef(module);
	return NULL;
}

static ms_py *create_first(void)
{
	return create_and_finish(one_step_hooks[0]);
}

static ms_py *create_second(void)
{
	return create_and_finish(one_step_hooks[1]);
}

static bool wrap_creation(struct ms_python_builtin_hook *hook, struct ms_py_builtin *builtin)
{
	static ms_py *(*const wrappers[ONE_STEP_HOOKS])(void) = { create_first, create_second };
	size_t at = 0;
	while (at < ONE_STEP_HOOKS && one_step_hooks[at] && one_step_hooks[at] != hook)
		at++;
	if (at == ONE_STEP_HOOKS)
		return false;
	one_step_hooks[at] = hook;
	if (builtin->create != wrappers[at])
		hook->create_in_one_step = builtin->create;
	builtin->create = wrappers[at];
	return true;
}

bool ms_python_hook_builtin(struct ms_python_builtin_hook *hook, ms_py **sample)
{
	struct ms_py_builtin *builtin = *ms_python.PyImport_Inittab;
	while (builtin->name && strcmp(builtin->name, hook->name) != 0)
		builtin++;
	if (!builtin->create)
		return false;
	if (ms_python.minor_version == 9)
		return wrap_creation(hook, builtin) &&
		       (!sample || (*sample = hook->create_in_one_step()));
	ms_py *definition = builtin->create();
	if (!definition ||
	    (const char *)ms_python_type_of(definition) != ms_python.PyModuleDef_Type)
		return false;
	if (sample && (!(*sample = ms_python.PyModule_New(hook->name)) ||
		       ms_python.PyModule_ExecDef(*sample, definition) != 0))
		return false;
	return add_slot(hook, ms_python_body(definition));
}
