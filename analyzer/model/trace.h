/* trace.h: the one in-memory trace. It keeps what was observed; analyses derive the rest.
 *
 * An importer starts from ms_trace_init, and pushes records in any order, on any one clock.
 * ms_trace_finish then establishes, and ms_trace_check verifies:
 * .origin:    times count from the trace's start, and lie in [0, duration_ns].
 * .half-open: a span is [start_ns, end_ns). It may be empty, and spans may overlap.
 * .sorted:    stalls, idles, waits, releases and nestings are in order of time; passes in order of
 *             thread, start and depth.
 * .indexes:   records refer to processes, threads and locks by index, and to names and stacks by
 *             their id in `symbols`.
 * .observed:  no records of a kind means "none happened" only if `observed` has that kind's bit.
 *
 * ms_trace_narrow keeps all of these, with one exception:
 * .narrowed:  releases may lie before or after the trace, since they explain the waits within it.
 *             A stall, wait or pass may be in parts: count only those that are not CONTINUED. Print
 *             times through ms_trace_shown_ns.
 */
#ifndef MS_MODEL_TRACE_H
#define MS_MODEL_TRACE_H

#include "base/cover.h"
#include "model/cause.h"
#include "model/symbols.h"

#define MS_NONE UINT32_MAX	    /* no such index */
#define MS_UNKNOWN (-1)		    /* a count, total or id that the input does not give */
#define MS_NO_TIME INT64_MIN	    /* a bound of a life that the input does not give */
#define MS_TIME_MAX (INT64_MAX / 4) /* importers' times lie within this of 0: over 70 years */

/* What an input can tell. The low bits are MS_CAUSE_BITs: stalls of that cause, placed in time. */
enum ms_observed {
	MS_SEES_WAITS = 1 << 8,	       /* a lock profile, as waits or as totals */
	MS_SEES_ACQUISITIONS = 1 << 9, /* and so every lock that was used, contended or not */
	MS_SEES_HOLDS = 1 << 10,
	MS_SEES_ORDER = 1 << 11,
	MS_SEES_PASSES = 1 << 12,
	MS_SEES_LIFETIMES = 1 << 13,  /* every unit of utilization, and when it lived */
	MS_SEES_OPEN_WAITS = 1 << 14, /* waits that never ended, and so deadlocks */
	MS_SEES_TIME = 1 << 15,	      /* without it there is no duration, only totals */
	MS_SEES_ALL = 0xffff,
};

/* One series of utilization: a process image, an isolate or a JVM run. */
struct ms_process {
	int64_t start_ns, end_ns; /* MS_NO_TIME: the trace's */
	int64_t pid;		  /* or MS_UNKNOWN */
	uint32_t name;
	unsigned observed; /* 0 for a process that ran unseen */
};

enum ms_thread_flag {
	/* A unit of utilization: a thread or a Go P. A goroutine waits and runs passes, but is
	 * none. A P that returns after GOMAXPROCS removed it is a new unit. */
	MS_THREAD_UNIT = 1 << 0,
	MS_THREAD_SELF_NAMED = 1 << 1, /* its name says what and which it is, like "P0" */
};

struct ms_thread {
	int64_t start_ns, end_ns; /* MS_NO_TIME: its process's */
	int64_t id;		  /* the runtime's number for it, or MS_UNKNOWN */
	uint32_t process, name, flags;
};

enum ms_stall_flag {
	MS_STALL_OPEN = 1 << 0,	       /* had not ended when its process or the trace did */
	MS_STALL_DEDICATED = 1 << 1,   /* a dedicated mark worker: left out of per-thread series */
	MS_STALL_INTERPRETER = 1 << 2, /* stops only its own thread and those waiting for the GIL */
	MS_STALL_CONTINUED = 1 << 4,   /* a later part of one that a filter cut */
};

/* A stall of cause `lock` is one with no known lock; waits on known locks are ms_waits. */
struct ms_stall {
	int64_t start_ns, end_ns;
	uint32_t process;
	uint32_t thread; /* who is stalled; if the process is, who triggered it, or MS_NONE */
	uint32_t label;	 /* the runtime's own word for it, such as "Pause Young" */
	uint32_t cause : 3, flags : 5;
	/* The goroutine that `thread`, a P, was running, or 0: thread 0 is never a goroutine. */
	uint32_t guest : 24;
};

struct ms_stalls {
	struct ms_stall *items;
	size_t count, capacity;
};

/* The thread whose passes pay for a one-thread stall. */
static inline uint32_t ms_stall_payer(const struct ms_stall *stall)
{
	return stall->guest ? stall->guest : stall->thread;
}

enum ms_span_flag {
	MS_SPAN_OPEN = 1 << 0,	    /* had not ended when its process or the trace did */
	MS_SPAN_SHARED = 1 << 1,    /* for reading */
	MS_SPAN_TIMED_OUT = 1 << 2, /* ended without the lock */
	MS_SPAN_TRY = 1 << 3,	    /* a nesting or wait that could not block for good */
	MS_SPAN_CONTINUED = 1 << 7, /* a later part of one that a filter cut */
};

/* A unit parked, waiting for work. */
struct ms_idle {
	int64_t start_ns, end_ns;
	uint32_t thread, flags;
	uint32_t label, stack; /* on what ("condition", "join") and where; kept for open ones */
};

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
	MS_LOCK_KIND_COUNT
};

enum ms_lock_flag {
	MS_LOCK_NAME_VARIES = 1 << 0, /* another run or build may name it differently */
};

/* A family of lock instances of one process. Several families may share a name. */
struct ms_lock {
	int64_t instances, acquisitions; /* or MS_UNKNOWN */
	uint32_t process, name;
	uint32_t kind, flags;
};

/* `instance` is any number that is unique to one lock's life in the trace. It ties waits to
 * releases, so an input that only knows who ended each wait gives each wait its own.
 * A wait of a unit is also a stall of cause `lock`. */
struct ms_wait {
	int64_t start_ns, end_ns;
	int64_t instance;
	uint32_t thread, lock, stack, flags;
	/* Who held the lock as the wait began or, if it is open, at the end; or MS_NONE. */
	uint32_t owner;
	uint32_t whole; /* set by a filter that cut it; see ms_wait_whole */
};

/* A release while others waited. Of a run from one stack and the same passes, in which no wait
 * ends, only the last may be kept. */
struct ms_release {
	int64_t time_ns;
	int64_t instance;
	uint32_t thread; /* or MS_NONE */
	uint32_t stack;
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
	uint32_t leap;	 /* likewise, of one further out, or its own: a shortcut for pass_tree.h */
};

struct ms_passes {
	struct ms_pass *items;
	size_t count, capacity;
};

/* About the run as a whole. Numbers are MS_UNKNOWN where the input does not say. */
struct ms_run {
	uint32_t command, runtime; /* strings; `runtime` is like "G1" or "Go 1.26" */
	int64_t exit_status;	   /* as a shell reports it */
	int64_t cpu_count, cpu_ns;
	int64_t load_milli;    /* the one-minute load average, in thousandths */
	int64_t wall_start_ns; /* since 1970 */
	bool timed_out;
};

/* Why something was not observed, or only in part, and how to get it. */
struct ms_gap {
	unsigned observed; /* the bits that this explains */
	uint32_t text;
};

/* What a filter on time left out, as far as analyses still need it. Zeroed if there was none. */
struct ms_narrowing {
	bool applied;
	int64_t origin_ns;    /* where the trace now starts in the whole one */
	struct ms_cover kept; /* by process */
	MS_VEC(struct ms_span) whole_waits;
	struct ms_passes whole_passes;
	struct ms_stalls joined_stalls; /* empty unless a stall is in parts; see ms_joined_stalls */
};

struct ms_trace {
	const char *format, *format_title; /* the importer's name and title */
	/* Importers set bounds that the records do not show; finish leaves the final ones here,
	 * still on the input's clock. */
	int64_t first_ns, last_ns;
	int64_t duration_ns;
	int64_t resolution_ns; /* of the timestamps */
	unsigned observed;     /* the union over the processes; set by ms_trace_finish */
	bool complete;
	/* The runtime paused, but the input shows only lesser stalls: alone, they would flatter. */
	bool hides_pauses;
	int64_t dropped_events;
	struct ms_run run;
	MS_VEC(uint32_t) warnings; /* strings: whole sentences */
	MS_VEC(struct ms_gap) gaps;
	MS_VEC(struct ms_gap) undercounts; /* see ms_trace_warn_undercount */

	struct ms_symbols symbols;
	MS_VEC(struct ms_process) processes;
	MS_VEC(struct ms_thread) threads;
	MS_VEC(struct ms_lock) locks;
	struct ms_stalls stalls;
	MS_VEC(struct ms_idle) idles;
	MS_VEC(struct ms_wait) waits;
	MS_VEC(struct ms_release) releases;
	MS_VEC(struct ms_wait_total) wait_totals;
	MS_VEC(struct ms_holds) holds;
	MS_VEC(struct ms_nesting) nestings;
	MS_VEC(struct ms_held) held;
	struct ms_passes passes;
	struct ms_narrowing narrowing;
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

/* The lock of this name and kind in `known`, to which a new one is added. `name` is a literal or a
 * string of the trace, so that its address can stand for it. */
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
/* A warning that records of these kinds were observed only in part, as under a threshold: their
 * counts and totals are lower bounds. */
MS_PRINTF(3, 4)
struct ms_error *ms_trace_warn_undercount(struct ms_trace *trace, unsigned observed,
					  const char *format, ...);
/* That warning for one of these bits, or NULL. */
const char *ms_trace_undercount(const struct ms_trace *trace, unsigned observed);
MS_PRINTF(3, 4)
struct ms_error *ms_trace_explain_gap(struct ms_trace *trace, unsigned observed, const char *format,
				      ...);
/* The importer's sentence on why one of these bits is missing, or a general one. */
const char *ms_trace_gap(const struct ms_trace *trace, unsigned observed);

static inline const char *ms_trace_string(const struct ms_trace *trace, uint32_t id)
{
	return ms_string(&trace->symbols, id);
}

const char *ms_lock_kind_name(enum ms_lock_kind kind);

static inline bool ms_wait_is_contention(const struct ms_trace *trace, const struct ms_wait *wait)
{
	return trace->locks.items[wait->lock].kind != MS_LOCK_UNCLASSIFIED;
}

/* A time as users know it: from the start of the whole trace, whatever --from left out. */
static inline int64_t ms_trace_shown_ns(const struct ms_trace *trace, int64_t time_ns)
{
	return time_ns + trace->narrowing.origin_ns;
}

/* How much of a span of a process the filter kept. */
static inline int64_t ms_trace_kept_ns(const struct ms_trace *trace, uint32_t process,
				       struct ms_span span)
{
	return trace->narrowing.applied ? ms_cover_ns(&trace->narrowing.kept, process, span)
					: ms_span_ns(span);
}

/* From the first instant of such a span that was kept, to the last; empty if there is none. */
static inline struct ms_span ms_trace_kept_hull(const struct ms_trace *trace, uint32_t process,
						struct ms_span span)
{
	return trace->narrowing.applied ? ms_cover_hull(&trace->narrowing.kept, process, span)
					: span;
}

/* Each stall once, in order, from the start of its first part to the end of its last. Its length is
 * what ms_trace_kept_ns gives. */
static inline const struct ms_stalls *ms_joined_stalls(const struct ms_trace *trace)
{
	return trace->narrowing.joined_stalls.count ? &trace->narrowing.joined_stalls
						    : &trace->stalls;
}

/* The wait that this is a part of, as it was before any filter. */
static inline struct ms_span ms_wait_whole(const struct ms_trace *trace, const struct ms_wait *wait)
{
	return wait->whole ? trace->narrowing.whole_waits.items[wait->whole - 1] : MS_SPAN_OF(wait);
}

/* The length of a wait, over all its parts. */
static inline int64_t ms_wait_ns(const struct ms_trace *trace, const struct ms_wait *wait)
{
	return wait->whole ? ms_trace_kept_ns(trace, trace->locks.items[wait->lock].process,
					      ms_wait_whole(trace, wait))
			   : wait->end_ns - wait->start_ns;
}

/* Refuses times that are out of range or run backward, and totals that would overflow. */
struct ms_error *ms_trace_finish(struct ms_trace *trace);
/* Restores `observed`, .sorted and the nesting of passes, after a finished trace was changed. */
struct ms_error *ms_trace_settle(struct ms_trace *trace);
bool ms_trace_check(const struct ms_trace *trace);

#endif
