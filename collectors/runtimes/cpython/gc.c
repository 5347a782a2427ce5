/* gc.c: the collections of CPython's main interpreter, through its list of callbacks.
 * .hidden: the program gets a list of its own as gc.callbacks, so it can neither see nor clear
 *          ours. Nothing is imported, no audit hook is added, and the gc tracks no object of ours.
 * .theirs: the interpreter still calls the program's callbacks itself, and reports their errors.
 *          They run outside the pause.
 * .free-threaded: the pause ends when the collector wakes a thread that it had stopped. The rest of
 *          the collection holds up only its own thread.
 */
#include "core/memory.h"
#include "runtimes/cpython/cpython.h"

/* Collections come one at a time. These are borrowed: the interpreter owns `called`, that owns
 * `ours`, and that owns `shown`. So the program's callbacks die when they would have. */
static ms_py *called, *ours, *shown;
static bool starting;
static const char *const labels[] = { "generation 0", "generation 1", "generation 2" };
static const char *label;
static _Atomic int32_t pausing_thread; /* a tid, or 0 */

static const char *label_of(ms_py *details)
{
	ms_py *number = ms_python.PyDict_GetItemString(details, "generation");
	size_t generation = number ? (size_t)ms_python.PyLong_AsLong(number) : SIZE_MAX;
	return generation < MS_COUNT_OF(labels) ? labels[generation] : "collection";
}

bool ms_python_is_in_pause(void)
{
	return pausing_thread != 0;
}

void ms_python_world_started(void)
{
	if (pausing_thread != ms_self.tid)
		return;
	pausing_thread = 0;
	ms_stall_end();
	ms_stall_begin(MS_RUNTIME_CPYTHON, MUTSCOPE_SWEEP, false, "finalize and free");
}

static void begin_pause(const struct ms_caller *caller)
{
	ms_stall_begin_at(caller, MS_RUNTIME_CPYTHON, MUTSCOPE_STW, !ms_python.is_free_threaded,
			  label);
	pausing_thread = ms_self.tid;
}

static void end_pause(void)
{
	pausing_thread = 0;
	ms_stall_end();
}

/* The interpreter walks its list by index. So we append the program's next callback and ourselves
 * again, one step at a time, and a callback that edits gc.callbacks has its usual effect. */
static ms_py *on_phase(ms_py *self, ms_py *const *arguments, ssize_t count)
{
	(void)count;
	ssize_t size = ms_python.PyList_Size(called), done = size / 2;
	if (!done) {
		starting = ms_python.PyUnicode_CompareWithASCIIString(arguments[0], "start") == 0;
		if (starting) {
			label = label_of(arguments[1]);
			ms_python_shutdown_note_callback(label == labels[2]);
		} else {
			end_pause();
		}
	}
	if (done >= ms_python.PyList_Size(self) ||
	    ms_python.PyList_Append(called, ms_python.PyList_GetItem(self, done)) != 0 ||
	    ms_python.PyList_Append(called, ours) != 0) {
		ms_python.PyList_SetSlice(called, 1, size + 1, NULL);
		if (starting)
			begin_pause(&MS_CALLER());
	}
	ms_python.PyErr_Clear();
	return ms_python.Py_BuildValue("");
}

/* The last step in making any gc module. A subinterpreter's has another list, and keeps it. */
static int hide(ms_py *module)
{
	if (!called || ms_python_member(module, "callbacks") != called)
		return 0;
	return ms_python.PyDict_SetItemString(ms_python.PyModule_GetDict(module), "callbacks",
					      shown);
}

/* Freeing a module would print a line under -v, so it is only emptied. */
static void discard(ms_py *module)
{
	ms_py *names = ms_python.PyModule_GetDict(module);
	ms_python.PyDict_Clear(names);
	ms_python.PyObject_GC_UnTrack(names);
	ms_python.PyObject_GC_UnTrack(module);
}

static void join(ms_py *list)
{
	static const struct ms_py_method method = { "mutscope", on_phase, MS_PY_FASTCALL, NULL };
	if (!list || ms_python.PyList_Size(list) != 0)
		return;
	shown = ms_python.PyList_New(0);
	ours = shown ? ms_python_new_function(&method, shown) : NULL;
	if (ours && ms_python.PyList_Append(list, ours) == 0) {
		ms_python.PyObject_GC_UnTrack(list);
		called = list;
	}
	ms_python.Py_DecRef(ours);
	ms_python.Py_DecRef(shown);
}

bool ms_python_gc_hook(void)
{
	static struct ms_python_builtin_hook hook = { "gc", .finish = hide };
	called = NULL;
	ms_py *module = NULL; /* which the program never sees */
	if (ms_python_hook_builtin(&hook, &module)) {
		join(ms_python_member(module, "callbacks"));
		if (called)
			ms_python_shutdown_expect(ms_python_member(module, "garbage"), called);
		discard(module);
	}
	ms_python.PyErr_Clear();
	return called != NULL;
}
