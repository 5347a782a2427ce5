/* trace.h: the one in-memory trace. It keeps what was observed; analyses derive the rest.
 *
 * An importer starts from ms_trace_init, and pushes records in any order, on any one clock.
 * ms_trace_finish then establishes, and ms_trace_check verifies:
 * .origin:    times count from the trace's start, and lie in [0, duration_ns].
 * .half-open: a span is [start_ns, end_ns). It may be empty, and spans may overlap.
 * .sorted:    stalls, blocks and nestings are in order of time; wakes in order of object and time;
 *             passes in order of thread, start and depth.
 * .indexes:   records refer to processes, threads and locks by index, and to names and stacks by
 *             their id in `symbols`.
 * .observed:  no records of a kind means "none happened" only if `observed` has that kind's bit.
 * .immutable: nothing changes a finished trace. Analyses read it through a view (view.h).
 */
#pragma once

#include "base/cover.h"
#include "model/blocks.h"
#include "model/cause.h"
#include "model/symbols.h"

#define MS_NONE UINT32_MAX	    /* no such index */
#define MS_UNKNOWN (-1)		    /* a count, total or id that the input does not give */
#define MS_NO_TIME INT64_MIN	    /* a bound of a life that the input does not give */
#define MS_TIME_MAX (INT64_MAX / 4) /* importers' times lie within this of 0: over 70 years */

/* What an input can tell. The low bits are MS_CAUSE_BITs: stalls of that cause, placed in time. */
enum ms_observed {
	MS_SEES_WAITS = 1 << 16,	/* a lock profile, as blocks or as totals */
	MS_SEES_ACQUISITIONS = 1 << 17, /* and so every lock that was used, contended or not */
	MS_SEES_HOLDS = 1 << 18,
	MS_SEES_ORDER = 1 << 19,
	MS_SEES_PASSES = 1 << 20,
	MS_SEES_LIFETIMES = 1 << 21,  /* every unit of utilization, and when it lived */
	MS_SEES_OPEN_WAITS = 1 << 22, /* waits that never ended, and so deadlocks */
	MS_SEES_TIME = 1 << 23,	      /* without it there is no duration, only totals */
	MS_SEES_RECORDS = 0xff << 16,
	MS_SEES_ALL = MS_SEES_RECORDS | MS_CAUSES_EVERY,
};
_Static_assert(MS_CAUSE_COUNT <= 16, "causes have 16 bits here, and 4 in a stall");

/* A reader is told what a command `needs`: the ms_observed bits that it will use, and these. */
enum ms_need {
	/* Idle blocks of tasks, their wakes, and parents. Only some readers save by leaving them
	 * out. */
	MS_WAKEUPS = 1 << 24,
	/* Passes serve only to explain windows, so they may be given as `pass_runs` instead. */
	MS_PASS_RUNS = 1 << 25,
	/* A pause that began before the first chunk of a tail keeps its start, and the trace begins
	 * with it. Nothing else is known of that time. */
	MS_WHOLE_PAUSES = 1 << 26,
	/* Processes are named with their arguments. That is for reports, not for what is published.
	 */
	MS_ARGUMENTS = 1 << 29,
};

/* One series of utilization: a process image, an isolate or a JVM run. */
struct ms_process {
	int64_t start_ns, end_ns; /* MS_NO_TIME: the trace's */
	int64_t pid;		  /* or MS_UNKNOWN */
	uint32_t name;
	unsigned observed; /* 0 for a process that ran unseen */
	/* None was found. It has no pauses of its own, but that vouches for nothing. */
	bool lacks_collector;
};

enum ms_thread_flag {
	/* A unit of utilization: a thread, or a processor that runs tasks (a Go P). Without this
	 * flag it is a task, such as a goroutine, which blocks and runs passes but is no unit. */
	MS_THREAD_UNIT = 1 << 0,
	MS_THREAD_SELF_NAMED = 1 << 1, /* its name says what and which it is, like "P0" */
};

struct ms_thread {
	int64_t start_ns, end_ns; /* MS_NO_TIME: its process's */
	int64_t id;		  /* the runtime's number for it, or MS_UNKNOWN */
	uint32_t process, name, flags;
	uint32_t parent; /* the thread that created it, or MS_NONE */
};

/* Whom a stall holds up, where that is less than its cause implies. */
enum ms_reach {
	MS_REACH_USUAL,
	/* The unit had no work of the program to interrupt: it lowers the utilization of the
	 * process, but that of no thread. */
	MS_REACH_CAPACITY,
	/* Its own thread, and those that wait for the runtime's global lock. */
	MS_REACH_GLOBAL_LOCK
};

/* A stall of cause `lock` is one with no known lock; a wait for a known lock is a block. */
struct ms_stall {
	int64_t start_ns, end_ns;
	uint32_t thread; /* who is stalled; if the process is, who triggered it, or MS_NONE */
	uint32_t task;	 /* what `thread` was running for the program, or MS_NONE */
	uint32_t label;	 /* the runtime's own word for it, such as "Pause Young" */
	uint32_t process : 22, cause : 4, reach : 2;
	uint32_t flags : 4; /* ms_span_flag */
};

struct ms_stalls {
	struct ms_stall *items;
	size_t count, capacity;
};

/* Stalls that lay somewhere in a span, and took at most `most_ns` in all. No utilization counts
 * them, but they bound it. Importers may give a span that reaches beyond the trace. */
struct ms_unplaced {
	int64_t start_ns, end_ns;
	int64_t most_ns; /* over all units */
	uint32_t process;
	uint32_t units : 28, cause : 4; /* how many units shared them: 1 if that is not known */
};

/* The code that caused the pause which its thread began at that time. */
struct ms_pause_trigger {
	int64_t time_ns;
	uint32_t thread, stack;
};

/* The thread whose passes pay for a one-thread stall. */
#define ms_stall_payer(stall) ((stall)->task != MS_NONE ? (stall)->task : (stall)->thread)

/* The values are stored in trace files: add to the end. */
enum ms_lock_kind {
	MS_LOCK_MUTEX,
	MS_LOCK_RWLOCK,
	MS_LOCK_SPINLOCK,
	MS_LOCK_FUTEX,	 /* a lock built on futexes, such as Rust's or absl's */
	MS_LOCK_RUNTIME, /* announced through the API */
	MS_LOCK_GIL,
	MS_LOCK_MONITOR,
	MS_LOCK_UNCLASSIFIED, /* may be idleness: listed apart, never contention or a stall */
	MS_LOCK_MIXED,	      /* the row `other` */
	MS_LOCK_SEMAPHORE,
	MS_LOCK_FILE,	/* of flock, lockf or fcntl */
	MS_LOCK_CUSTOM, /* built from conditions or sleeps; see treatment.h */
	MS_LOCK_KIND_COUNT
};

enum ms_lock_flag {
	MS_LOCK_NAME_VARIES = 1 << 0, /* another run or build may name it differently */
	MS_LOCK_OWN_WORDS = 1 << 1,   /* a wait's object is its thread's word; see handoffs.h */
};

/* A family of lock instances of one process. Several families may share a name. */
struct ms_lock {
	int64_t instances, acquisitions; /* or MS_UNKNOWN */
	uint32_t process, name;
	uint32_t kind, flags;
	/* "mutex created in main (db.c:41)", or 0 if its name says as much. It is for people, and
	 * tells apart locks of one name, but does not last from one build to the next. */
	uint32_t label;
};

static inline uint32_t ms_lock_label(const struct ms_lock *lock)
{
	return lock->label ?: lock->name;
}

/* What the kernel counted for a thread over a span, in no known order. */
struct ms_time_sum {
	int64_t start_ns, end_ns;
	int64_t running_ns, ready_ns; /* for the rest it was blocked */
	int64_t running_in_idle_ns;   /* the part that its idle blocks cover; set by ms_trace_finish
				       */
	uint32_t thread;
	bool is_provisional; /* if the recording goes on, it will be replaced */
	/* Set by it too: the time that no observed block or stall covers, and how much of that ran.
	 */
	int64_t free_ns, free_running_ns;
};

/* Waiting that is known only as a sum, under the waiter's stack or the holder's. */
struct ms_wait_total {
	int64_t count, wait_ns;
	uint32_t lock, stack;
	bool by_holder;
};

/* Holds of one lock from one site, whose lengths differ by at most an eighth. */
struct ms_holds {
	int64_t count, total_ns, max_ns;
	uint32_t lock, stack;
};

/* A lock that was held during a nesting, and where it was taken. */
struct ms_held {
	int64_t instance;
	uint32_t lock, stack, flags;
};

/* A thread took a lock while it held others. Repeats may be left out; recursion always is. */
struct ms_nesting {
	int64_t time_ns;
	int64_t instance;
	uint32_t thread, lock, stack, flags;
	uint32_t first_held, held_count; /* in trace.held, outermost first */
};

/* Passes on one thread nest properly; ms_trace_finish trims one that outlasts its parent. */
struct ms_pass {
	int64_t start_ns, end_ns;
	uint32_t thread, name, flags;
	uint32_t depth;	 /* from importers, it only settles what equal times leave open */
	uint32_t parent; /* index of the enclosing pass, or MS_NONE; set by ms_trace_finish */
	uint32_t skip;	 /* likewise, of one further out, or its own: a shortcut for pass_tree.h */
};

struct ms_passes {
	struct ms_pass *items;
	size_t count, capacity;
};

/* A busy program runs a million passes a second. To explain a window it is enough to know which was
 * innermost, and for how long, which takes four bytes each time that it changes. */
struct ms_pass_step {
	uint32_t length_ns : 20, name : 12;
};

#define MS_STEP_MAX_NS ((1 << 20) - 1)
#define MS_STEP_NO_PASS ((1 << 12) - 1) /* as a name; any pass's is lower */

/* One task's steps, laid end to end from `start_ns`. They go on to the next run's `first_step`. */
struct ms_pass_run {
	int64_t start_ns, end_ns;
	int64_t task_id; /* the `id` of its thread, which need not be among the threads */
	uint32_t first_step;
	uint32_t last_name; /* of the pass from its last step to its end, or MS_NONE */
};

/* About the run as a whole. Numbers are MS_UNKNOWN where the input does not say. */
struct ms_run {
	uint32_t program;	   /* a string: the command without its arguments */
	uint32_t command, runtime; /* strings; `runtime` is like "G1" or "Go 1.26" */
	uint32_t broken_rule;	   /* a string: the rule that caused this snapshot */
	int64_t exit_status;	   /* as a shell reports it */
	int64_t cpu_count, cpu_ns;
	int64_t load_milli;	 /* the one-minute load average, in thousandths */
	int64_t wall_start_ns;	 /* since 1970 */
	int64_t sampling_period; /* `wait_totals` were scaled up from one wait in this many */
	bool timed_out;
	bool assists_wait; /* for memory, as under ZGC, instead of helping to collect */
};

enum ms_gap_kind {
	MS_GAP_UNOBSERVED = 1 << 0, /* no record of these kinds was kept */
	/* The same, though they certainly happened: a utilization without them would flatter. */
	MS_GAP_HIDDEN = 1 << 1,
	MS_GAP_PARTIAL = 1 << 2, /* some are missing, as under a threshold */
	/* Some of a cause is done within the program's own work, and counts as that. A figure of
	 * that cause alone is a lower bound. */
	MS_GAP_BLENDED = 1 << 3,
	/* Like a partial gap, but their total and the longest are whole, and `unplaced` has spans.
	 */
	MS_GAP_UNPLACED = 1 << 4,
	MS_GAP_WARNS = MS_GAP_PARTIAL | MS_GAP_UNPLACED
};

/* Why something was not observed, or only in part, and how to get it. */
struct ms_gap {
	enum ms_gap_kind kind;
	unsigned observed; /* the bits that this explains */
	uint32_t text;
};

struct ms_trace {
	const char *format, *format_title; /* the importer's name and title */
	/* Importers set bounds that the records do not show; finish leaves the final ones here,
	 * still on the input's clock. */
	int64_t first_ns, last_ns;
	int64_t duration_ns;
	/* All that will be viewed, counted from the start. An importer may leave out any record
	 * that no figure of this span rests on. */
	struct ms_span wanted;
	int64_t resolution_ns;	 /* of the timestamps */
	int64_t sum_interval_ns; /* the usual length of a sum that `wanted` rests on, or 0 */
	unsigned observed;	 /* the union over the processes; set by ms_trace_finish */
	bool complete;
	bool names_are_commands;	/* those of processes, which warnings quote too */
	MS_VEC(struct ms_span) missing; /* stretches of which little is known; in order, apart */

	int64_t dropped_events;
	struct ms_run run;
	MS_VEC(uint32_t) warnings; /* strings: whole sentences */
	MS_VEC(struct ms_gap) gaps;

	struct ms_symbols symbols;
	MS_VEC(struct ms_process) processes;
	MS_VEC(struct ms_thread) threads;
	MS_VEC(struct ms_lock) locks;
	struct ms_stalls stalls;
	struct ms_stalls untimed_stalls;     /* only their lengths are known: each starts at 0 */
	MS_VEC(struct ms_unplaced) unplaced; /* by process and start */
	MS_VEC(struct ms_pause_trigger) triggers; /* by time and thread */
	struct ms_blocks blocks;
	struct ms_wakes wakes;
	MS_VEC(struct ms_time_sum) time_sums; /* by thread and time; one thread's do not overlap */
	MS_VEC(struct ms_wait_total) wait_totals;
	MS_VEC(struct ms_holds) holds;
	MS_VEC(struct ms_nesting) nestings;
	MS_VEC(struct ms_held) held;
	struct ms_passes passes;
	MS_VEC(struct ms_pass_run) pass_runs; /* of process 0; importers keep them within bounds */
	MS_VEC(struct ms_pass_step) pass_steps;
};

void ms_trace_init(struct ms_trace *trace);
void ms_trace_free(struct ms_trace *trace);

/* These add one with unknown bounds and counts, which the caller may then fill in. */
struct ms_error *ms_trace_add_process(struct ms_trace *trace, const char *name, unsigned observed,
				      uint32_t *index);
struct ms_error *ms_trace_add_thread(struct ms_trace *trace, uint32_t process, const char *name,
				     uint32_t flags, uint32_t *index);
struct ms_error *ms_trace_add_lock(struct ms_trace *trace, uint32_t process, const char *name,
				   enum ms_lock_kind kind, uint32_t *index);

/* The process's lock of this name and kind in `known`, to which a new one is added. */
struct ms_error *ms_trace_find_lock(struct ms_trace *trace, struct ms_map *known, uint32_t process,
				    const char *name, enum ms_lock_kind kind, uint32_t *index);

/* Widens the trace's bounds to include a time. */
static inline void ms_trace_cover(struct ms_trace *trace, int64_t time_ns)
{
	if (time_ns < trace->first_ns)
		trace->first_ns = time_ns;
	if (time_ns > trace->last_ns)
		trace->last_ns = time_ns;
}

/* A repeated warning is kept once. */
MS_PRINTF(2, 3) struct ms_error *ms_trace_warn(struct ms_trace *trace, const char *format, ...);
/* The first sentence on a bit stands. That of a partial gap is also a warning. */
MS_PRINTF(4, 5)
struct ms_error *ms_trace_add_gap(struct ms_trace *trace, enum ms_gap_kind kind, unsigned observed,
				  const char *format, ...);
#define ms_trace_explain_gap(trace, ...) ms_trace_add_gap(trace, MS_GAP_UNOBSERVED, __VA_ARGS__)
#define ms_trace_warn_undercount(trace, ...) ms_trace_add_gap(trace, MS_GAP_PARTIAL, __VA_ARGS__)
/* The sentence of the first gap of one of these kinds in one of these bits, or NULL. */
const char *ms_trace_find_gap(const struct ms_trace *trace, unsigned kinds, unsigned observed);

static inline const char *ms_trace_string(const struct ms_trace *trace, uint32_t id)
{
	return ms_string(&trace->symbols, id);
}

const char *ms_lock_kind_name(enum ms_lock_kind kind);

static inline uint32_t ms_process_of(const struct ms_trace *trace, uint32_t thread)
{
	return trace->threads.items[thread].process;
}

/* The kinds of block that are stalls of these causes. */
static inline unsigned ms_stalling_blocks(unsigned causes)
{
	return (causes & MS_CAUSE_BIT(MS_CAUSE_LOCK) ? MS_BLOCK_LOCK : 0) |
	       (causes & MS_CAUSE_BIT(MS_CAUSE_IO) ? MS_BLOCK_IO : 0) |
	       (causes & MS_CAUSE_BIT(MS_CAUSE_READY) ? MS_BLOCK_READY : 0);
}

/* The cause of a block that is a stall. A doubtful one, if it is a stall at all, is a lock's. */
static inline enum ms_cause ms_block_cause(const struct ms_block *block)
{
	/* With no branch, since kinds come in no order. */
	return MS_CAUSE_LOCK + (block->kind == MS_BLOCK_IO) * (MS_CAUSE_IO - MS_CAUSE_LOCK) +
	       (block->kind == MS_BLOCK_READY) * (MS_CAUSE_READY - MS_CAUSE_LOCK);
}

static inline bool ms_is_unit(const struct ms_trace *trace, uint32_t thread)
{
	return trace->threads.items[thread].flags & MS_THREAD_UNIT;
}

static inline size_t ms_steps_end(const struct ms_trace *trace, const struct ms_pass_run *run)
{
	return run + 1 < trace->pass_runs.items + trace->pass_runs.count ? run[1].first_step
									 : trace->pass_steps.count;
}

/* Refuses times that are out of range or run backward, and totals that would overflow. */
struct ms_error *ms_trace_finish(struct ms_trace *trace);

bool ms_trace_check(const struct ms_trace *trace);
