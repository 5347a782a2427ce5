/* threads.c: gives threads their names from `threading`, which the kernel is told only from 3.14,
 * and then only in part.
 */
#include <string.h>

#include "runtimes/cpython/cpython.h"
#include "runtimes/cpython/library.h"

static ms_py *(*usual_native_id)(ms_py *module, ms_py *unused);

/* The Thread asks for its id as it starts. A thread that Python did not start keeps its name. */
static bool is_starting_thread(void)
{
	const ms_py *code = ms_python_current_code(1);
	if (!code)
		return false;
	struct ms_python_names names;
	ms_python_code_names(code, &names);
	return strstr(names.function, "_bootstrap_inner") &&
	       strcmp(ms_python_library_file(names.file), "threading.py") == 0;
}

static void report_name(void)
{
	ms_py *name = ms_python_member_of_self("_name");
	const char *text = name ? ms_python.PyUnicode_AsUTF8(name) : NULL;
	if (text)
		MS_GUARDED(MS_EMIT_TEXT(MS_EVENT_NAME, text, .of_runtime = true, .tid = ms_self.tid,
					.time_ns = ms_now_ns()));
	ms_python.PyErr_Clear();
	ms_python.Py_DecRef(name);
}

static ms_py *get_native_id(ms_py *module, ms_py *unused)
{
	if (is_starting_thread())
		report_name();
	return usual_native_id(module, unused);
}

void ms_python_threads_follow(ms_py *module)
{
	struct ms_py_method *method =
		ms_python_find_method(ms_python_methods_of(module), "get_native_id");
	if (!method || method->call == get_native_id)
		return;
	usual_native_id = method->call;
	ms_elf_replace(ms_python.module, &method->call, get_native_id);
}
