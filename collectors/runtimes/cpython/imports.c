/* imports.c: the import of a package as a pass, since that is much of what a short program does.
 * .hidden:   every import calls importlib's _find_and_load. Only the C function that calls that
 *            object is replaced, so the program sees no new frame or object.
 * .packages: a pass is named after the top of a package, and covers its submodules. The standard
 *            library is left to whoever imports it.
 */
#include <string.h>

#include "core/memory.h"
#include "runtimes/cpython/cpython.h"

#define PREFIX "import "

enum {
	NO_PACKAGE,
	STANDARD_LIBRARY
};

/* Of the innermost import: one of those, or a hash of the name of its pass. */
static __thread uint64_t current __attribute__((tls_model("initial-exec")));

static bool is_standard(const char *package)
{
	/* Before 3.10 there is no such list, and all but those of start-up are passes. */
	ms_py *names = ms_python.PySys_GetObject("stdlib_module_names");
	ms_py *name = names ? ms_python.Py_BuildValue("s", package) : NULL;
	bool is_listed = name && ms_python.PySequence_Contains(names, name) > 0;
	ms_python.Py_DecRef(name);
	return is_listed || !ms_python.Py_IsInitialized() || strcmp(package, "site") == 0 ||
	       strcmp(package, "mutscope") == 0 || strstr(package, "_sysconfigdata_") == package;
}

static ms_py *find_and_load(ms_py *function, ms_py *const *arguments, size_t count, ms_py *names)
{
	uint64_t outer = current;
	const char *module = count & SSIZE_MAX ? ms_python.PyUnicode_AsUTF8(arguments[0]) : NULL;
	/* import_module comes here for a module that is loaded already. */
	if (!module || ms_python.PyDict_GetItemString(ms_python.PyImport_GetModuleDict(), module)) {
		ms_python.PyErr_Clear();
		return ms_python.call_function(function, arguments, count, names);
	}
	char pass[96] = PREFIX;
	for (size_t i = 0; module[i] && module[i] != '.' && i < sizeof pass - sizeof PREFIX; i++)
		pass[strlen(PREFIX) + i] = module[i];
	uint64_t package = ms_hash_text(0, pass);
	bool is_within = outer == STANDARD_LIBRARY || outer == package;
	bool begins = !is_within && !is_standard(pass + strlen(PREFIX));
	ms_python.PyErr_Clear();
	current = begins ? package : is_within ? outer : STANDARD_LIBRARY;
	if (begins) {
		ms_pass_begin(MS_RUNTIME_PYTHON_PASSES, MS_PASS_NAME, pass);
		ms_python.has_packages = true;
	}
	ms_py *result = ms_python.call_function(function, arguments, count, names);
	if (result)
		ms_python_phases_follow(module, result);
	if (begins)
		ms_pass_end();
	current = outer;
	return result;
}

/* The arena also has any ended thread that had this pthread_t before. */
static int32_t tid_of(uint64_t handle)
{
	const struct ms_arena *arena = ms_process.arena;
	const struct ms_slot *newest = NULL;
	for (uint32_t i = 0; i < arena->slot_pool.used && i < MS_MAX_SLOTS; i++) {
		const struct ms_slot *slot = &arena->slots[i];
		if (slot->live && slot->process == ms_process.number && slot->handle == handle &&
		    (!newest || slot->start_ns > newest->start_ns))
			newest = slot;
	}
	return newest ? newest->tid : 0;
}

int32_t ms_python_importer(void)
{
	ms_py *owner = ms_python_member_of_self("owner");
	long handle = owner ? ms_python.PyLong_AsLong(owner) : -1; /* it may be None */
	ms_python.PyErr_Clear();
	ms_python.Py_DecRef(owner);
	return handle > 0 && ms_self.slot ? tid_of((uint64_t)handle) : 0;
}

void ms_python_imports_follow(void)
{
	ms_py *globals = ms_python.PyEval_GetGlobals();
	if (globals)
		ms_python_replace_call(ms_python.PyDict_GetItemString(globals, "_find_and_load"),
				       find_and_load);
}
