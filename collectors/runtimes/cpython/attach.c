/* attach.c: finds CPython as it starts, whether it is the program, a library, or loaded late.
 * .steps: its calls of libc are redirected before it creates its GIL. Collections are hooked at its
 *         first bytecode, and the rest when importlib sets itself up and loads _thread.
 */
#include "runtimes/cpython/cpython.h"

enum {
	OLDEST_MINOR_VERSION = 9,
	FIRST_WITH_CURRENT_STATE = 12 /* that a thread can find without the GIL */
};

static const void *library_data;
static _Atomic bool awaits_first_holder;
static bool sees_waits, is_starting;
static int (*usual_set_key)(pthread_key_t key, const void *value);

static void note_subinterpreter(void)
{
	if (atomic_exchange(&ms_python.has_subinterpreters, true))
		return;
	ms_report_hook(MS_RUNTIME_CPYTHON,
		       "it runs subinterpreters, whose collections cannot be followed");
	if (ms_python.minor_version >= FIRST_WITH_CURRENT_STATE && !ms_python.is_free_threaded)
		return;
	ms_python_frames_stop();
	ms_report_hook(MS_RUNTIME_PYTHON_FRAMES,
		       "it runs subinterpreters, so its stacks are native from then on");
}

static void report_locks(bool are_seen)
{
	ms_report_hook(MS_RUNTIME_PYTHON_LOCKS,
		       are_seen ? NULL
				: "waits for its Python's threading.Lock may count as idleness");
}

static int on_thread_module(ms_py *module)
{
	if (ms_python.PyInterpreterState_Get() != ms_python.PyInterpreterState_Main())
		note_subinterpreter();
	bool is_first = is_starting && !ms_python.has_subinterpreters;
	is_starting = false;
	if (!is_first)
		ms_python_frames_forget_code();
	if (is_first)
		ms_report_hook(MS_RUNTIME_PYTHON_FRAMES, ms_python_frames_follow());
	bool is_known = ms_python_has_frames();
	bool sees_locks = is_known && sees_waits && ms_python_locks_follow(module);
	if (is_first || ms_python.has_subinterpreters)
		report_locks(sees_locks);
	if (is_known)
		ms_python_threads_follow(module);
	if (is_first && is_known)
		ms_python_imports_follow();
	if (is_first)
		ms_python_spans_follow();
	ms_python.PyErr_Clear();
	return 0;
}

static int on_first_bytecode(void *unused)
{
	(void)unused;
	static struct ms_python_builtin_hook thread_hook = { "_thread",
							     .finish = on_thread_module };
	bool hooked = ms_python_gc_hook();
	if (!hooked || !ms_python.has_subinterpreters)
		ms_report_hook(MS_RUNTIME_CPYTHON,
			       hooked ? NULL : "its gc module is not like CPython's");
	is_starting = ms_python_hook_builtin(&thread_hook, NULL);
	if (is_starting && !ms_python.has_subinterpreters)
		ms_python_frames_expect();
	if (!is_starting) {
		ms_report_hook(MS_RUNTIME_PYTHON_FRAMES,
			       "its _thread module is not like CPython's");
		report_locks(false);
	}
	ms_python.PyErr_Clear();
	return 0;
}

/* The main one is also created anew in the child of a fork, where the interpreter carries on. A
 * free-threaded build creates one, and may never take it. */
static void on_gil_created(bool is_main)
{
	bool is_new = !ms_python.Py_IsInitialized() && !ms_python.is_finalizing();
	if (!is_main)
		note_subinterpreter();
	else if (is_new && ms_python.is_free_threaded)
		ms_python.Py_AddPendingCall(on_first_bytecode, NULL);
	else if (is_new)
		awaits_first_holder = true;
}

static uintptr_t on_gil_taken(void)
{
	if (MS_UNLIKELY(awaits_first_holder)) {
		awaits_first_holder = false;
		ms_python.Py_AddPendingCall(on_first_bytecode, NULL);
	} else if (MS_UNLIKELY(ms_python.PyInterpreterState_Head() !=
			       ms_python.PyInterpreterState_Main())) {
		note_subinterpreter();
	}
	return ms_python_note_thread();
}

/* With no GIL to take, this is the sign that a thread has got a state, or lost it. */
static int on_key_set(pthread_key_t key, const void *value)
{
	int result = usual_set_key(key, value);
	ms_python_note_thread();
	return result;
}

/* 0 unless it is Python 3. */
static long minor_version(const struct link_map *module)
{
	const char *(*version)(void) = ms_elf_symbol(module, "Py_GetVersion");
	char *rest;
	return version && strtol(version(), &rest, 10) == 3 && *rest == '.'
		       ? strtol(rest + 1, NULL, 10)
		       : 0;
}

static bool find_exports(const struct link_map *module)
{
	bool found = true;
#define FIND(type, name, parameters)                                                               \
	found &= (ms_python.name = ms_elf_symbol(module, #name)) != NULL;
	MS_PYTHON_EXPORTS(FIND)
	ms_python.is_finalizing = ms_elf_symbol(module, "Py_IsFinalizing")
					  ?: ms_elf_symbol(module, "_Py_IsFinalizing");
	ms_python.attached_thread = ms_elf_symbol(module, "PyThreadState_GetUnchecked")
					    ?: ms_elf_symbol(module, "_PyThreadState_UncheckedGet");
	return found && ms_python.is_finalizing && ms_python.attached_thread;
}

/* Returns why it cannot, or NULL. */
static const char *follow(const struct link_map *module)
{
	static const struct ms_gil_listener listener = { on_gil_created,
							 ms_python_frames_forget_code, on_gil_taken,
							 ms_python_note_pause };
	if (ms_python.module)
		return "it loads a second copy of Python";
	ms_python.minor_version = minor_version(module);
	if (ms_python.minor_version < OLDEST_MINOR_VERSION)
		return "its Python is older than 3.9";
	if (ms_elf_symbol(module, "PyModule_Create2TraceRefs"))
		return "its Python was built with --with-trace-refs";
	/* None is a bare head, in every version. */
	ms_python.is_free_threaded = ms_elf_symbol(module, "_Py_DecRefShared") != NULL;
	if (!ms_elf_lookup(module, "_Py_NoneStruct", false, &ms_python.head_size) ||
	    !find_exports(module) || !ms_gil_follow(module, &listener))
		return "its Python does not export what CPython does";
	ms_python.module = module;
	ms_python.call_function = NULL;
	library_data = ms_python.PyImport_Inittab;
	sees_waits = ms_python_waits_follow(module);
	if (ms_python.is_free_threaded) {
		usual_set_key = ms_python_first_definition("pthread_setspecific");
		ms_elf_redirect(module, "pthread_setspecific", on_key_set);
	}
	return NULL;
}

static bool matches(const struct link_map *module)
{
	return module != ms_python.module && ms_elf_symbol(module, "_PyRuntime");
}

static void attach(const struct link_map *module)
{
	const char *failure = NULL;
	MS_GUARDED(failure = follow(module));
	if (!failure)
		return;
	ms_report_hook(MS_RUNTIME_CPYTHON, failure);
	ms_report_hook(MS_RUNTIME_PYTHON_FRAMES, failure);
	report_locks(false);
}

static void unloaded(void)
{
	if (!ms_python.module || ms_elf_module_at(library_data) == ms_python.module)
		return;
	ms_python_frames_stop();
	ms_python.module = NULL;
}

const struct ms_runtime_hooks ms_cpython_hooks = { .matches = matches,
						   .attach = attach,
						   .waits_for_probe = true,
						   .forked = ms_python_frames_forked,
						   .unloaded = unloaded,
						   .ending = ms_python_shutdown_check };
