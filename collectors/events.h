/* events.h: what the collector tells `mutscope record`, through the streams of shared_memory.h.
 * .defined:  a frame, stack or class is committed to some stream before any event refers to it.
 * .reused:   a class's number may go to another once its last lock has been gone for a whole
 *            checkpoint, in which the recorder has written all that was counted under it.
 * .private:  both sides come from one build, so none of this is a stable format.
 */
#pragma once

#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "sandbox.h"

/* "SEGMENT:COOKIE:FILTERS", in decimal. The third counts the seccomp filters that are known to let
 * the collector start. A recorded process may add more numbers; see core/inheritance.h. */
#define MS_ARENA_VARIABLE "MUTSCOPE_ARENA"
#define MS_ARGUMENT_BREAK '\x1f'
#define MS_COLLECTOR_FILE "libmutscope.so"
#define MS_MLIR_ADVICE "report them through mutscope.h"
/* Ends a hook's failure or advice. The recorder, which knows where the plugin is, words it. */
#define MS_PLUGIN_ADVICE(flag, file) MS_PLUGIN_MARK flag MS_PLUGIN_MARK file
#define MS_PLUGIN_MARK "\x1e"
#define MS_MLIR_PLUGIN_FILE "libmutscope_mlir.so"
#define MS_LLVM_PLUGIN_FILE "libmutscope_llvm.so"

/* Symbols by which both sides know a runtime; see runtimes/signs.c. */
#define MS_SIGN_GCC "gt_ggc_rtab"
#define MS_SIGN_XLA "_ZTIN3xla16HloPassInterfaceE"
#define MS_SIGN_PYPY "pypy_main_startup"
#define MS_SIGN_OCAML "caml_gc_major"
#define MS_SIGN_HASKELL "hs_perform_gc"
#define MS_SIGN_V8 "_ZN2v87Isolate7DisposeEv"
#define MS_SIGN_FIBERS "_ZN5boost6fibers5mutex4lockEv"

enum {
	MS_ARENA_VERSION = 2,
	MS_BLOCK_SIZE = 16384,
	MS_MAX_SLOTS = 16384, /* threads alive at once, over all processes */
	MS_MAX_MODULES = 4096,
	MS_MAX_CLASSES = 16384, /* of locks, at once in one process */
	MS_MAX_INSTANCES = 65536,
	MS_MAX_FRAMES = 256,
	MS_NAMING_FRAMES = 8,
	MS_MAX_TEXT = 1024,
	MS_CLASS_OTHER = 0,
	MS_MUTEX_SHARED = 128, /* glibc's flag, in the kind of a mutex that processes share */
};

/* The runtimes that the collector hooks: an id, and the name of its struct ms_runtime_hooks. */
/* clang-format off */
#define MS_HOOKED_RUNTIMES(X) \
	X(MS_RUNTIME_BOEHM, ms_boehm_hooks) \
	X(MS_RUNTIME_CPYTHON, ms_cpython_hooks) \
	X(MS_RUNTIME_GCC, ms_gcc_hooks) \
	X(MS_RUNTIME_JVM, ms_jvm_hooks) \
	X(MS_RUNTIME_LLVM, ms_llvm_hooks) \
	X(MS_RUNTIME_MLIR, ms_mlir_hooks) \
	X(MS_RUNTIME_PLUGINS, ms_plugin_hooks) \
	X(MS_RUNTIME_OPENMP, ms_openmp_hooks) \
	X(MS_RUNTIME_TENSORFLOW, ms_tensorflow_hooks) \
	X(MS_RUNTIME_V8, ms_node_hooks) \
	X(MS_RUNTIME_UNHOOKED, ms_sign_hooks)

#define MS_ENUMERATE(name, other) name,
enum ms_runtime_id {
	MS_RUNTIME_API, /* any that reports through mutscope.h */
	MS_RUNTIME_DECLARED, /* the same, if it says itself what it observes */
	MS_RUNTIME_JVM_LOCKS,
	MS_RUNTIME_JVM_PACING, /* reported only where it is hidden */
	MS_RUNTIME_V8_LOCKS,
	MS_RUNTIME_V8_MARKING, /* reported only where it is hidden */
	MS_RUNTIME_PYTHON_LOCKS,
	MS_RUNTIME_PYTHON_FRAMES,
	MS_RUNTIME_PYTHON_PASSES,
	MS_RUNTIME_GCC_PASSES,
	MS_RUNTIME_BOEHM_SWEEPING, /* reported only where it is hidden */
	MS_RUNTIME_SPINNING, /* any code that waits by yielding */
	MS_HOOKED_RUNTIMES(MS_ENUMERATE) MS_RUNTIME_ID_COUNT
};
/* clang-format on */

enum ms_stack_flag {
	MS_STACK_CUT = 1 << 0,
	MS_STACK_LASTING = 1 << 1,	/* is not defined again in each epoch */
	MS_STACK_LEAF_GUESSED = 1 << 2, /* its leaf is thought to have jumped to the collector */
};

enum ms_class_kind {
	MS_CLASS_MUTEX,
	MS_CLASS_RWLOCK,
	MS_CLASS_SPINLOCK,
	MS_CLASS_FUTEX,
	MS_CLASS_RUNTIME,
	MS_CLASS_GIL,
	MS_CLASS_SEMAPHORE,
	MS_CLASS_KIND_COUNT
};

/* The status of a launch is an ms_absence, or this. */
enum {
	MS_LAUNCH_FAILED = MS_ABSENCE_COUNT
};
enum ms_pass_naming {
	MS_PASS_NAME,
	MS_PASS_TYPE /* a mangled C++ type */
};
enum ms_use_flag {
	MS_USE_SHARED = 1 << 0,
	MS_USE_TRY = 1 << 1,
	MS_USE_RETAKE = 1 << 2 /* by a condition wait, whose idleness ends here */
};
enum ms_idle_kind {
	MS_IDLE_CONDITION,
	MS_IDLE_JOIN,
	MS_IDLE_SEMAPHORE,
	MS_IDLE_BARRIER,
	MS_IDLE_SLEEP
};
enum ms_outcome {
	MS_OUTCOME_DONE,
	MS_OUTCOME_TIMED_OUT,
	MS_OUTCOME_NEVER_WAITED,
	MS_OUTCOME_WAS_IDLE
};

/* What a wait on a semaphore is for. */
enum ms_semaphore_use {
	MS_SEMAPHORE_SIGNAL = 1,
	MS_SEMAPHORE_DOUBTFUL,
	MS_SEMAPHORE_LOCK
};

enum ms_libc_lock_kind {
	MS_LIBC_OTHER,
	MS_LIBC_ARENA,
	MS_LIBC_FILE,
	MS_LIBC_LOADER,
	MS_LIBC_TIME_ZONE,
	MS_LIBC_ONCE,
	MS_LIBC_KIND_COUNT
};

/* Whether glibc's own locks are seen, or why not. */
enum ms_patch_result {
	MS_PATCH_DONE,
	MS_PATCH_SWITCHED_OFF,
	MS_PATCH_OTHER_PROCESSOR,
	MS_PATCH_VALGRIND,
	MS_PATCH_THREADS,
	MS_PATCH_BREAKPOINT,
	MS_PATCH_UNKNOWN_SHAPE,
	MS_PATCH_TOO_FAR,
	MS_PATCH_FORBIDDEN,
	MS_PATCH_NO_MEMORY,
	MS_PATCH_RESULT_COUNT
};

/* Marks the address of a futex word as an instance, apart from the serial numbers of locks. */
#define MS_FUTEX_INSTANCE (UINT64_C(1) << 47)

/* As its highest bit, marks a number that a runtime gave through mutscope.h. */
#define MS_DECLARED_INSTANCE (UINT64_C(1) << 45)

/* An instance with this as its highest bit is one and the same in every process. */
#define MS_SHARED_INSTANCE (UINT64_C(1) << 46)

static inline bool ms_instance_is_shared(uint64_t instance)
{
	return instance / MS_SHARED_INSTANCE == 1;
}

/* Any other is unique only in its process; this key is so in the recording. */
static inline uint64_t ms_instance_key_in(uint32_t process, uint64_t instance)
{
	return instance + !ms_instance_is_shared(instance) * process * UINT64_C(0x9e3779b97f4a7c15);
}

/* A module address means the same in any process: it is a module's number, counted from 1, and an
 * address in its file. In no module, it is the address itself. */
enum {
	MS_MODULE_SHIFT = 48
};

/* Among a stack's module addresses, the first marks the id of a frame event, which is in no module.
 * The second marks an address that is plumbing in this stack, whatever its name. */
#define MS_SOURCE_FRAME (UINT64_C(1) << 63)
#define MS_PLUMBING (UINT64_C(1) << 62)

static inline uint32_t ms_address_module(uint64_t address)
{
	return address & MS_SOURCE_FRAME ? 0
					 : (uint32_t)((address & ~MS_PLUMBING) >> MS_MODULE_SHIFT);
}

static inline uint64_t ms_address_offset(uint64_t address)
{
	return address & ((UINT64_C(1) << MS_MODULE_SHIFT) - 1);
}

/* Locks that will get one name are a lock class: they share a given name, an address in a module,
 * or the stack that initialised or first took them. */
struct ms_class_origin {
	uint64_t address; /* the module address of a static lock, or 0 */
	uint64_t frames[MS_NAMING_FRAMES];
	uint16_t depth, initialised;
	uint32_t life; /* how many classes had this number before */
	char name[160];
};

struct ms_lock_use {
	uint64_t stack, instance;
	uint32_t lock_class, flags;
};

/* Holds of similar length, of one class from one site. Empty while `count` is 0. */
struct ms_hold_bin {
	uint64_t stack;
	uint32_t lock_class, size_class;
	uint64_t count, total_ticks, max_ticks;
};

/* Events. Each has the same head, whose small and large field it names for itself. `size` is that
 * of the whole event, a multiple of 8. `time_ns` is the recorder's CLOCK_MONOTONIC. `text` ends
 * with a NUL. */
#define MS_EVENT_HEAD(small_field, large_field)                                                    \
	uint16_t size;                                                                             \
	uint8_t code;                                                                              \
	small_field;                                                                               \
	large_field;                                                                               \
	int64_t time_ns

/* Any event, and the whole of one that carries only its time. */
struct ms_event {
	MS_EVENT_HEAD(uint8_t detail, uint32_t number);
};

struct ms_stack_event {
	MS_EVENT_HEAD(uint8_t flags, uint32_t depth); /* of ms_stack_flag */
	uint64_t id, epoch;
	uint64_t frames[]; /* module addresses, leaf first */
};

/* A frame that is not machine code. */
struct ms_frame_event {
	MS_EVENT_HEAD(uint8_t is_plumbing, uint32_t line);
	uint64_t id;
	char text[]; /* the function, a NUL, and the file */
};

struct ms_class_event {
	MS_EVENT_HEAD(uint8_t kind, uint32_t lock_class);
	struct ms_class_origin origin;
};

struct ms_process_event {
	MS_EVENT_HEAD(uint8_t forked, uint32_t executable); /* a module's number */
	uint64_t hooked; /* a bit for each ms_runtime_id whose hook worked before the fork */
	uint64_t pid_namespace;
	char text[]; /* the command, with MS_ARGUMENT_BREAK between its words */
};

struct ms_launch_event {
	MS_EVENT_HEAD(uint8_t status, int32_t pid); /* who will run it, or 0 */
	char text[];				    /* the path */
};

/* A runtime's own name for a thread may be longer than the kernel's, and is preferred. */
struct ms_name_event {
	MS_EVENT_HEAD(uint8_t of_runtime, int32_t tid);
	char text[];
};

/* Whether a runtime's collections or passes are being seen. */
struct ms_hook_event {
	MS_EVENT_HEAD(uint8_t failed, uint32_t runtime);
	char text[]; /* why it failed */
};

/* The same, from a runtime itself. */
struct ms_observes_event {
	MS_EVENT_HEAD(uint8_t subject, uint32_t module); /* a mutscope_subject; the runtime's */
	char text[];					 /* why some are missing, if they are */
};

/* What may be a wait for a lock, but cannot be recorded as one. */
struct ms_hidden_wait_event {
	MS_EVENT_HEAD(uint8_t unused, uint32_t also_unused);
	uint64_t stack;
	int64_t start_ns;
};

struct ms_wait_event {
	MS_EVENT_HEAD(uint8_t flags, uint32_t lock_class); /* of ms_use_flag */
	uint64_t stack, instance;
	int64_t owner; /* a tid, or 0 */
	uint64_t address;
};

struct ms_futex_event {
	/* The first if that is known without the stack; the second if the word was given a name. */
	MS_EVENT_HEAD(uint8_t is_lock, uint32_t lock_class);
	uint64_t stack, instance;
	uint64_t word; /* a module address */
};

struct ms_libc_wait_event {
	MS_EVENT_HEAD(uint8_t kind, int32_t owner); /* ms_libc_lock_kind; a tid, or 0 */
	uint64_t stack, instance;
	uint64_t word;	       /* a module address */
	uint64_t owner_handle; /* for a lock that knows its owner as a pthread_t */
	uint64_t sleeps_twice; /* it woke to be recorded */
};

struct ms_idle_event {
	MS_EVENT_HEAD(uint8_t kind, uint32_t length_ns); /* that a sleep asks for; or 0 */
	uint64_t stack;
	uint64_t instance; /* as for a futex word; a join is on the `handle` of a thread's slot */
};

struct ms_semaphore_event {
	MS_EVENT_HEAD(uint8_t use, uint16_t flags;
		      uint16_t lock_class); /* if it was given a name */
	uint64_t stack, instance;
	uint64_t variable; /* a module address */
	uint64_t taker;	   /* as in ms_lock_state */
};

struct ms_file_wait_event {
	MS_EVENT_HEAD(uint8_t flags,
		      uint32_t index); /* of ms_use_flag; in the arena's file_waits */
	uint64_t stack, instance;
	char text[]; /* the path */
};

/* A block that a runtime describes itself. */
struct ms_block_event {
	MS_EVENT_HEAD(uint8_t kind, int32_t owner); /* a mutscope_block_kind; a tid, or 0 */
	uint64_t stack, instance;
	uint64_t owner_address; /* of a word that holds the owner's tid, or 0 */
	uint64_t flags;		/* of ms_use_flag */
	char text[];		/* its name */
};

struct ms_unblock_event {
	MS_EVENT_HEAD(uint8_t ends_idle, int32_t tid); /* of the waker */
	uint64_t stack, instance;
};

/* Ends the thread's wait, futex wait or idleness. A semaphore's use may be clearer by now. */
struct ms_resume_event {
	MS_EVENT_HEAD(uint8_t outcome, uint32_t semaphore_use);
};

/* A lock's releases and the ends of its waits are numbered in one sequence, of 16 bits. */
struct ms_release_event {
	MS_EVENT_HEAD(uint8_t has_sequence, uint16_t sequence; uint16_t none_asleep);
	uint64_t stack, instance;
	int64_t read_ns; /* this and `none_asleep` are as in the model's struct ms_wake */
};

/* An interpreter's pause stops only its own thread and those that want the interpreter's lock. */
struct ms_stall_event {
	MS_EVENT_HEAD(uint8_t cause, uint16_t of_interpreter; uint16_t runtime);
	uint64_t stack; /* that triggered a pause, or 0 */
	char text[];	/* the label; `cause` is a mutscope_cause */
};

/* A new GIL, and where its mutexes and conditions lie. */
struct ms_gil_event {
	MS_EVENT_HEAD(uint8_t unused, uint32_t parts_size);
	uint64_t parts, instance;
};

/* Since `start_ns`, the collector may have been marking in steps that no hook sees. */
struct ms_marking_event {
	MS_EVENT_HEAD(uint8_t unused, uint32_t also_unused);
	int64_t start_ns;
};

struct ms_pass_event {
	MS_EVENT_HEAD(uint8_t naming, uint32_t runtime); /* ms_pass_naming */
	char text[];
};

struct ms_holds_event {
	MS_EVENT_HEAD(uint8_t unused, uint32_t also_unused);
	struct ms_hold_bin bin;
};

struct ms_nesting_event {
	MS_EVENT_HEAD(uint8_t unused, uint32_t held);
	struct ms_lock_use uses[]; /* each held lock, then the new one */
};

/* Every event: its code and its struct. */
/* clang-format off */
#define MS_EVENTS(X) \
	X(MS_EVENT_STACK, ms_stack_event) \
	X(MS_EVENT_CLASS, ms_class_event) \
	X(MS_EVENT_PROCESS, ms_process_event) \
	X(MS_EVENT_EXIT, ms_event) /* the process is about to end */ \
	X(MS_EVENT_ABSENT, ms_event) /* the process records no more; `detail` is an ms_absence */ \
	X(MS_EVENT_LAUNCH, ms_launch_event) \
	X(MS_EVENT_NAME, ms_name_event) \
	X(MS_EVENT_GAP, ms_event) /* events were dropped here, so what was open may have ended */ \
	X(MS_EVENT_MODULE, ms_event) /* the one of this `number` holds a runtime */ \
	X(MS_EVENT_HOOK, ms_hook_event) \
	X(MS_EVENT_OBSERVES, ms_observes_event) \
	X(MS_EVENT_BLOCK, ms_block_event) \
	X(MS_EVENT_UNBLOCK, ms_unblock_event) \
	X(MS_EVENT_HIDDEN_WAIT, ms_hidden_wait_event) \
	X(MS_EVENT_WAIT, ms_wait_event) \
	X(MS_EVENT_FUTEX, ms_futex_event) \
	X(MS_EVENT_LIBC_WAIT, ms_libc_wait_event) \
	X(MS_EVENT_UNPATCHED, ms_event) /* `detail` is an ms_patch_result */ \
	X(MS_EVENT_IDLE, ms_idle_event) \
	X(MS_EVENT_SEMAPHORE, ms_semaphore_event) \
	X(MS_EVENT_FILE_WAIT, ms_file_wait_event) \
	X(MS_EVENT_WAKE, ms_release_event) /* of idle threads */ \
	X(MS_EVENT_RESUME, ms_resume_event) \
	X(MS_EVENT_RELEASE, ms_release_event) \
	X(MS_EVENT_STALL_BEGIN, ms_stall_event) \
	X(MS_EVENT_STALL_END, ms_event) \
	X(MS_EVENT_PASS_BEGIN, ms_pass_event) \
	X(MS_EVENT_PASS_END, ms_event) \
	X(MS_EVENT_HOLDS, ms_holds_event) \
	X(MS_EVENT_NESTING, ms_nesting_event) \
	X(MS_EVENT_FRAME, ms_frame_event) \
	X(MS_EVENT_ADVICE, ms_hook_event) /* on a runtime whose hook is up to the user */ \
	X(MS_EVENT_MARKING, ms_marking_event) \
	X(MS_EVENT_GIL, ms_gil_event)

enum ms_event_code { MS_EVENTS(MS_ENUMERATE) MS_EVENT_COUNT };
/* clang-format on */
