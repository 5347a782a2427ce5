/* cpython.h: what the files of the CPython hook share.
 * .exported: all that is called is found among the exports of the module, so building needs no
 *            Python and one collector serves every version.
 * .single:   one libpython is followed at a time.
 * .head:     an object's head is longer in a free-threaded build. So the structs here are what
 *            follows the head, and ms_python_body finds them.
 */
#pragma once

#include <limits.h>

#include "runtimes/runtimes.h"

typedef struct ms_py_object ms_py;

/* PyMethodDef */
struct ms_py_method {
	const char *name;
	void *call;
	int flags;
	const char *doc;
};

enum ms_py_method_flag {
	MS_PY_VARARGS = 0x1,
	MS_PY_KEYWORDS = 0x2,
	MS_PY_FASTCALL = 0x80
};

typedef ms_py *ms_py_vectorcall(ms_py *callable, ms_py *const *arguments, size_t count,
				ms_py *names);

typedef int ms_py_traverse(ms_py *object, void *visit, void *argument);

/* The start of PyTypeObject, which has not moved since 3.8. */
struct ms_py_type {
	void *before[4];
	void (*deallocate)(ms_py *object);
	ssize_t vectorcall_offset;
	void *slots[15];
	ms_py_traverse *traverse;
	void *next_slots[5];
	struct ms_py_method *methods;
	void *more_slots[9];
	ms_py *(*create)(ms_py *type, ms_py *arguments, ms_py *keywords);
};

/* An entry of the table of built-in modules. */
struct ms_py_builtin {
	const char *name;
	ms_py *(*create)(void);
};

/* PyMemAllocatorEx */
struct ms_py_allocator {
	void *context, *malloc, *calloc, *realloc;
	void (*free)(void *context, void *memory);
};

/* clang-format off */
#define MS_PYTHON_EXPORTS(X) \
	X(int, Py_AddPendingCall, (int (*call)(void *), void *argument)) \
	X(int, Py_AtExit, (void (*call)(void))) \
	X(ms_py *, Py_BuildValue, (const char *format, ...)) \
	X(void, Py_DecRef, (ms_py *object)) \
	X(int, Py_FinalizeEx, (void)) \
	X(void, Py_IncRef, (ms_py *object)) \
	X(int, Py_IsInitialized, (void)) \
	X(ms_py *, PyBool_FromLong, (long value)) \
	X(ms_py *, PyCMethod_New, (const struct ms_py_method *, ms_py *self, ms_py *, void *)) \
	X(void, PyDict_Clear, (ms_py *dict)) \
	X(ms_py *, PyDict_GetItemString, (ms_py *dict, const char *key)) \
	X(int, PyDict_SetItemString, (ms_py *dict, const char *key, ms_py *value)) \
	X(void, PyErr_Clear, (void)) \
	X(void, PyErr_Fetch, (ms_py **type, ms_py **value, ms_py **traceback)) \
	X(void, PyErr_Restore, (ms_py *type, ms_py *value, ms_py *traceback)) \
	X(ms_py *, PyEval_GetFrame, (void)) \
	X(ms_py *, PyEval_GetGlobals, (void)) \
	X(ms_py *, PyEval_GetLocals, (void)) \
	X(ms_py *, PyFrame_GetBack, (ms_py *frame)) \
	X(ms_py *, PyFrame_GetCode, (ms_py *frame)) \
	X(int, PyFrame_GetLineNumber, (ms_py *frame)) \
	X(void *, PyGILState_GetThisThreadState, (void)) \
	X(ms_py *, PyImport_GetModuleDict, (void)) \
	X(ms_py *, PyInstanceMethod_New, (ms_py *function)) \
	X(void *, PyInterpreterState_Get, (void)) \
	X(void *, PyInterpreterState_Head, (void)) \
	X(void *, PyInterpreterState_Main, (void)) \
	X(int, PyList_Append, (ms_py *list, ms_py *item)) \
	X(ms_py *, PyList_GetItem, (ms_py *list, ssize_t index)) \
	X(ms_py *, PyList_New, (ssize_t size)) \
	X(int, PyList_SetSlice, (ms_py *list, ssize_t from, ssize_t to, ms_py *items)) \
	X(ssize_t, PyList_Size, (ms_py *list)) \
	X(long, PyLong_AsLong, (ms_py *number)) \
	X(ms_py *, PyMapping_GetItemString, (ms_py *mapping, const char *key)) \
	X(void, PyMem_GetAllocator, (int domain, struct ms_py_allocator *allocator)) \
	X(void, PyMem_SetAllocator, (int domain, struct ms_py_allocator *allocator)) \
	X(int, PyModule_ExecDef, (ms_py *module, ms_py *definition)) \
	X(ms_py *, PyModule_GetDef, (ms_py *module)) \
	X(ms_py *, PyModule_GetDict, (ms_py *module)) \
	X(ms_py *, PyModule_New, (const char *name)) \
	X(ms_py *, PyObject_Call, (ms_py *callable, ms_py *arguments, ms_py *keywords)) \
	X(ms_py *, PyObject_CallMethod, (ms_py *object, const char *name, const char *format, ...)) \
	X(void, PyObject_GC_UnTrack, (ms_py *object)) \
	X(ms_py *, PyObject_GenericGetDict, (ms_py *object, void *context)) \
	X(ms_py *, PyObject_GetAttrString, (ms_py *object, const char *name)) \
	X(int, PyObject_SetAttrString, (ms_py *object, const char *name, ms_py *value)) \
	X(int, PySequence_Contains, (ms_py *sequence, ms_py *item)) \
	X(ms_py *, PySys_GetObject, (const char *name)) \
	X(ssize_t, PyTuple_Size, (ms_py *tuple)) \
	X(const char *, PyUnicode_AsUTF8, (ms_py *text)) \
	X(int, PyUnicode_CompareWithASCIIString, (ms_py *text, const char *other)) \
	X(const char, PyFunction_Type, ) \
	X(const char, PyModuleDef_Type, ) \
	X(struct ms_py_builtin *, PyImport_Inittab, )
/* clang-format on */

#define MS_PYTHON_POINTER(type, name, parameters) type(*name) parameters;

struct ms_python {
	const struct link_map *module; /* NULL until one is followed */
	long minor_version;
	size_t head_size;
	bool is_free_threaded;
	_Atomic bool has_subinterpreters;
	_Atomic bool has_packages; /* some import has been a pass */
	MS_PYTHON_EXPORTS(MS_PYTHON_POINTER)
	/* These two were renamed in 3.13. */
	int (*is_finalizing)(void);
	void *(*attached_thread)(void);
	ms_py_vectorcall *call_function; /* set by the first ms_python_replace_call */
};

extern MS_HIDDEN struct ms_python ms_python;

static inline void *ms_python_body(const ms_py *object)
{
	return (char *)object + ms_python.head_size;
}

static inline ms_py *ms_python_type_of(const ms_py *object)
{
	return ((ms_py **)ms_python_body(object))[-1];
}

/* Where a callable object keeps the function that calls it. */
static inline ms_py_vectorcall **ms_python_vectorcall_of(ms_py *callable)
{
	const struct ms_py_type *type = ms_python_body(ms_python_type_of(callable));
	return (ms_py_vectorcall **)((char *)callable + type->vectorcall_offset);
}

/* objects.c. Unless it says otherwise, all that follows needs the GIL. */

/* Where the interpreter's calls of a libc function would go. It needs no GIL. */
void *ms_python_first_definition(const char *name);
/* A module's member, borrowed; NULL if there is none. */
ms_py *ms_python_member(ms_py *module, const char *name);
/* A member of the `self` of the method that is running, as a new reference; or NULL. */
ms_py *ms_python_member_of_self(const char *name);
/* The table of a module's functions, or NULL. */
struct ms_py_method *ms_python_methods_of(ms_py *module);
struct ms_py_method *ms_python_find_method(struct ms_py_method *table, const char *name);
/* A function that the gc does not track, and whose calls do not count as recursion. */
ms_py *ms_python_new_function(const struct ms_py_method *method, ms_py *self);
/* Sends the calls of a Python function to `replacement`, which passes them on to
 * ms_python.call_function. Returns false for NULL, or anything else. 3.11 goes past the
 * replacement when Python code calls the function, unless that is with `*arguments`. */
bool ms_python_replace_call(ms_py *function, ms_py_vectorcall *replacement);

/* Runs `finish` as the last step in making each module of this name. Set only the first two. */
struct ms_python_builtin_hook {
	const char *name;
	int (*finish)(ms_py *module);
	ms_py *(*create_in_one_step)(void);
	struct ms_py_slot {
		int id;
		void *value;
	} slots[16];
};

/* With `sample`, it also makes one such module, on which `finish` has not run. */
bool ms_python_hook_builtin(struct ms_python_builtin_hook *hook, ms_py **sample);

/* gc.c */

/* Call it once after each initialisation, before the program has imported gc. */
bool ms_python_gc_hook(void);
/* In a free-threaded build, the thread that stopped the others is letting them go. */
void ms_python_world_started(void);
bool ms_python_is_in_pause(void);

/* shutdown.c */

enum {
	MS_PYTHON_SHUTDOWN_FRAMES = 2
};

/* Call it after each initialisation, with the collector's own two lists. */
void ms_python_shutdown_expect(const ms_py *garbage, const ms_py *callbacks);
/* Call it as a collection announces its start. */
void ms_python_shutdown_note_callback(bool is_full);
/* Call it with each call of libc's free once finalization has begun. It needs no GIL. */
void ms_python_shutdown_note_free(void);
/* Call it at exit, to report a finalization that was cut short or went unnoticed. */
void ms_python_shutdown_check(void);
/* The stack of what no function of the program asked for. Call it within ms_enter. */
size_t ms_python_shutdown_frames(uint64_t frames[static MS_PYTHON_SHUTDOWN_FRAMES]);

/* gil.c */

struct ms_gil_listener {
	void (*created)(bool is_main);
	void (*destroyed)(void);
	/* On the thread that now holds it. Returns its state, or 0 to be told the next time too. */
	uintptr_t (*taken)(void);
	void (*released)(void); /* before anyone can take it; only once there are subinterpreters */
};

/* Whether the calling thread holds a GIL, or has yet to let anyone else have it. */
extern MS_HIDDEN __thread bool ms_gil_is_held __attribute__((tls_model("initial-exec")));

/* Call it before the module creates a GIL. Returns false if its calls cannot all be followed. */
bool ms_gil_follow(const struct link_map *module, const struct ms_gil_listener *listener);

/* frames.c */

struct ms_python_names;

/* Until the next, all that the interpreter does is its start-up. */
void ms_python_frames_expect(void);
/* Call it from Python code. Returns why stacks will stay native, or NULL. */
const char *ms_python_frames_follow(void);
void ms_python_frames_stop(void);
void ms_python_frames_forked(void);
/* Call these once there are subinterpreters: as each starts or ends, and as a thread lets go of a
 * GIL. */
void ms_python_frames_forget_code(void);
void ms_python_note_pause(void);
/* Tells the recorder's sampler where the calling thread's frames are. Returns the state that it
 * gave, or 0. */
uintptr_t ms_python_note_thread(void);
/* These two need ms_python_has_frames. A key tells a code object from an earlier one at its
 * address.
 */
bool ms_python_has_frames(void);
void ms_python_code_names(const ms_py *code, struct ms_python_names *names);
uint64_t ms_python_code_key(const ms_py *code);
/* That of the innermost Python function, or of a near caller; NULL if there is none, or frames are
 * not followed. */
const ms_py *ms_python_current_code(size_t callers_up);

/* locks.c */

/* Call it with each new _thread module. Returns false if its locks are not as expected. */
bool ms_python_locks_follow(ms_py *module);

/* threads.c */

/* Call it with each new _thread module. */
void ms_python_threads_follow(ms_py *module);

/* waits.c */

/* Call it before the module starts a thread. Returns false if it does not wait on semaphores. */
bool ms_python_waits_follow(const struct link_map *module);

/* imports.c, phases.c, dynamo.c and spans.c, which report passes. */

/* Call these from importlib's own code, as the interpreter starts. */
void ms_python_imports_follow(void);
/* In a method of importlib's lock of a module, the tid of the thread that has it; or 0. */
int32_t ms_python_importer(void);
void ms_python_spans_follow(void);
/* Call it with each module, once that is imported. */
void ms_python_phases_follow(const char *name, ms_py *module);
/* Call it with torch._dynamo.utils. */
void ms_python_dynamo_follow(ms_py *module);
