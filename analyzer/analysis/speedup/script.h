/* script.h: a run as what each thread did, step by step, and what it waited for. A replay and the
 * critical path both read it.
 * .tiled:   a thread's steps follow each other without a gap, and the last is MS_STEP_END.
 * .work:    time spent ready, or stopped for another thread's pause, is in no step's `ns`.
 * .acyclic: a wait ends later, in the recording, than all that it awaits.
 */
#pragma once

#include "analysis/locks/blame.h"
#include "analysis/speedup/lineage.h"

enum ms_script_step_kind {
	MS_STEP_RUN,	   /* needs a processor for `ns` */
	MS_STEP_COLLECT,   /* the same, for GC */
	MS_STEP_PAUSE,	   /* keeps the process from running for `ns`, for GC */
	MS_STEP_SAFEPOINT, /* the same, for another reason */
	MS_STEP_SLEEP,	   /* lets `ns` pass: a timer, a file, or a block that nobody ended */
	MS_STEP_REQUEST,   /* the same, for the network */
	MS_STEP_MESSAGE,   /* the same, on a descriptor that another process may have made ready */
	MS_STEP_GC_SLEEP,  /* the same, within the thread's own GC */
	MS_STEP_WAIT,	   /* until step `awaits` begins, which was `ns` before this one ended */
	MS_STEP_END
};

struct ms_step {
	int64_t end_ns; /* in the recording */
	int64_t ns;
	uint32_t awaits : 28; /* enough for MS_MAX_REPLAYED_RECORDS */
	uint32_t kind : 4;    /* ms_script_step_kind */
	uint32_t blocked : 1; /* a wait that held its thread up in the recording */
	uint32_t lock : 31;   /* the name of the lock that it waits or sleeps for, or 0 */
	uint32_t pass;	      /* the innermost, or MS_NONE */
	uint32_t stack; /* where it blocked, or where it ended by waking another thread; or 0 */
};

struct ms_script {
	const struct ms_trace *trace;
	MS_VEC(struct ms_step) steps;
	MS_VEC(uint32_t) firsts; /* thread t has steps firsts[t] to firsts[t + 1], or none */
	uint32_t first_thread, last_thread; /* the run begins and ends with these; or MS_NONE */
	bool has_messages;
};

/* The view must not be cut. The caller frees `out`, even after an error. */
struct ms_error *ms_script_build(const struct ms_states *states, const struct ms_blame_index *wakes,
				 struct ms_script *out);
void ms_script_free(struct ms_script *script);

static inline uint32_t ms_thread_of_step(const struct ms_script *script, uint32_t step)
{
	return (uint32_t)ms_first_where(i, 0, script->firsts.count,
					script->firsts.items[i] > step) -
	       1;
}

/* As it was recorded. The script must have threads. */
static inline struct ms_span ms_script_span(const struct ms_script *script)
{
	const struct ms_thread *threads = script->trace->threads.items;
	return (struct ms_span){ threads[script->first_thread].start_ns,
				 threads[script->last_thread].end_ns };
}
