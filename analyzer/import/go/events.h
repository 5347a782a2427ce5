/* events.h: the records of Go's execution trace format, versions 1.22 to 1.26. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The codes that frame the file and its tables. */
enum ms_go_record {
	MS_GO_BATCH = 1,
	MS_GO_STACKS = 2,
	MS_GO_STACK = 3,
	MS_GO_STRINGS = 4,
	MS_GO_STRING = 5,
	MS_GO_SAMPLES = 6,
	MS_GO_SAMPLE = 7,
	MS_GO_FREQUENCY = 8,
	MS_GO_EXPERIMENTAL_BATCH = 49,
	MS_GO_SYNC = 50,
	MS_GO_CLOCK_SNAPSHOT = 51,
	MS_GO_END_OF_GENERATION = 52,
};

enum ms_go_event_trait {
	MS_GO_ORDERED = 1 << 0,	     /* waits for the scheduler's state, or changes it */
	MS_GO_ON_PROC = 1 << 1,	     /* its thread must hold a P */
	MS_GO_IN_GOROUTINE = 1 << 2, /* its thread must be running a goroutine */
	MS_GO_IN_SYSCALL = 1 << 3,   /* its thread's goroutine must be in a system call */
	MS_GO_UNREAD = 1 << 4,	     /* nothing uses its arguments, so they are not decoded */
	MS_GO_USER = MS_GO_ON_PROC | MS_GO_IN_GOROUTINE,
};

/* The events of a thread: name, code, number of arguments after the time delta, and traits. */
/* clang-format off */
#define MS_GO_EVENTS(X)                                                                            \
	X(PROCS_CHANGE,        9, 2, 0)                                   /* count stack */        \
	X(PROC_START,         10, 2, MS_GO_ORDERED)                       /* p seq */              \
	X(PROC_STOP,          11, 0, MS_GO_ORDERED | MS_GO_ON_PROC)                                \
	X(PROC_STEAL,         12, 3, MS_GO_ORDERED)                       /* p seq thread */       \
	X(PROC_STATUS,        13, 2, MS_GO_ORDERED)                       /* p status */           \
	X(CREATE,             14, 3, MS_GO_ORDERED)                       /* g entry stack */      \
	X(CREATE_SYSCALL,     15, 1, MS_GO_ORDERED)                       /* g */                  \
	X(START,              16, 2, MS_GO_ORDERED | MS_GO_ON_PROC)       /* g seq */              \
	X(DESTROY,            17, 0, MS_GO_ORDERED | MS_GO_USER)                                   \
	X(DESTROY_SYSCALL,    18, 0, MS_GO_ORDERED | MS_GO_IN_SYSCALL)                             \
	X(STOP,               19, 2, MS_GO_ORDERED | MS_GO_USER | MS_GO_UNREAD)          /* reason stack */       \
	X(BLOCK,              20, 2, MS_GO_ORDERED | MS_GO_USER)          /* reason stack */       \
	X(UNBLOCK,            21, 3, MS_GO_ORDERED)                       /* g seq stack */        \
	X(SYSCALL_BEGIN,      22, 2, MS_GO_ORDERED | MS_GO_USER)          /* p_seq stack */        \
	X(SYSCALL_END,        23, 0, MS_GO_ORDERED | MS_GO_IN_SYSCALL | MS_GO_ON_PROC)             \
	X(SYSCALL_BLOCKED,    24, 0, MS_GO_ORDERED | MS_GO_IN_SYSCALL)                             \
	X(STATUS,             25, 3, MS_GO_ORDERED)                       /* g thread status */    \
	X(STW_BEGIN,          26, 2, MS_GO_USER)                          /* kind stack */         \
	X(STW_END,            27, 0, MS_GO_USER)                                                   \
	X(GC_ACTIVE,          28, 1, MS_GO_ORDERED)                       /* seq */                \
	X(GC_BEGIN,           29, 2, MS_GO_ORDERED)                       /* seq stack */          \
	X(GC_END,             30, 1, MS_GO_ORDERED)                       /* seq */                \
	X(SWEEP_ACTIVE,       31, 1, 0)                                   /* p */                  \
	X(SWEEP_BEGIN,        32, 1, MS_GO_ON_PROC | MS_GO_UNREAD)        /* stack */              \
	X(SWEEP_END,          33, 2, MS_GO_ON_PROC | MS_GO_UNREAD)        /* swept reclaimed */    \
	X(ASSIST_ACTIVE,      34, 1, 0)                                   /* g */                  \
	X(ASSIST_BEGIN,       35, 1, MS_GO_USER)                          /* stack */              \
	X(ASSIST_END,         36, 0, MS_GO_USER)                                                   \
	X(HEAP_ALLOC,         37, 1, 0)                                   /* bytes */              \
	X(HEAP_GOAL,          38, 1, 0)                                   /* bytes */              \
	X(LABEL,              39, 1, MS_GO_USER)                          /* label */              \
	X(TASK_BEGIN,         40, 4, 0)                                                            \
	X(TASK_END,           41, 2, 0)                                                            \
	X(REGION_BEGIN,       42, 3, MS_GO_USER)                          /* task name stack */    \
	X(REGION_END,         43, 3, MS_GO_USER)                          /* task name stack */    \
	X(LOG,                44, 4, 0)                                                            \
	X(SWITCH,             45, 2, MS_GO_ORDERED | MS_GO_USER)          /* g seq */              \
	X(SWITCH_DESTROY,     46, 2, MS_GO_ORDERED | MS_GO_USER)          /* g seq */              \
	X(CREATE_BLOCKED,     47, 3, MS_GO_ORDERED)                       /* g entry stack */      \
	X(STATUS_STACK,       48, 4, MS_GO_ORDERED)                       /* as STATUS, stack */   \
	X(SPAN,              128, 3, 0)                                   /* traceallocfree=1 */   \
	X(SPAN_ALLOC,        129, 3, 0)                                                            \
	X(SPAN_FREE,         130, 1, 0)                                                            \
	X(OBJECT,            131, 2, 0)                                                            \
	X(OBJECT_ALLOC,      132, 2, 0)                                                            \
	X(OBJECT_FREE,       133, 1, 0)                                                            \
	X(STACK_MEMORY,      134, 2, 0)                                                            \
	X(STACK_ALLOC,       135, 2, 0)                                                            \
	X(STACK_FREE,        136, 1, 0)
/* clang-format on */

enum ms_go_event_type {
#define MS_GO_EVENT_CODE(name, code, args, traits) MS_GO_EV_##name = (code),
	MS_GO_EVENTS(MS_GO_EVENT_CODE)
#undef MS_GO_EVENT_CODE
};

enum {
	MS_GO_EVENT_TYPES = 256,
	MS_GO_MAX_ARGS = 4
};

static inline bool ms_go_is_region(uint8_t type)
{
	return type == MS_GO_EV_REGION_BEGIN || type == MS_GO_EV_REGION_END;
}

enum ms_go_status {
	MS_GO_DEAD,
	MS_GO_RUNNABLE,
	MS_GO_RUNNING,
	MS_GO_SYSCALL,
	MS_GO_WAITING,
};

struct ms_go_event {
	int64_t time_ns;
	uint64_t args[MS_GO_MAX_ARGS];
	uint8_t type, traits;
	/* The scheduler fills in the rest. Go delivers some events as several, 1 ns apart. */
	uint8_t extra_ns;
	/* The P and the goroutine's slot that its thread had before it took effect, or MS_NONE. */
	uint32_t proc, goroutine;
	uint32_t target; /* the slot of the goroutine that its first argument names */
};
