/* states.h: one thread's life as a row of stretches, each in one state.
 * .first: where records overlap, the state is the first of gc, lock, ready, idle and io. Ready
 *         stands before idle because a thread that has been woken no longer waits for work.
 * .gc:    a walk leaves GC out unless it is asked, as every pause would cut every thread.
 */
#pragma once

#include "analysis/thread_losses.h"
#include "base/buckets.h"

/* In the order in which they are shown. */
enum ms_state {
	MS_STATE_GC,
	MS_STATE_LOCK,
	MS_STATE_IDLE,
	MS_STATE_IO,
	MS_STATE_READY,
	MS_STATE_RUNNING,
	MS_STATE_UNEXPLAINED,
	MS_STATE_COUNT
};

extern const char *const ms_state_names[MS_STATE_COUNT];

/* Those that records give, by precedence. */
enum {
	MS_RECORDED_STATES = 5
};
static const enum ms_state ms_recorded_states[MS_RECORDED_STATES] = { MS_STATE_LOCK, MS_STATE_READY,
								      MS_STATE_IDLE, MS_STATE_IO,
								      MS_STATE_UNEXPLAINED };

static inline enum ms_state ms_block_state(const struct ms_block *block)
{
	static const uint8_t states[] = {
		[MS_BLOCK_LOCK] = MS_STATE_LOCK,   [MS_BLOCK_UNCLASSIFIED] = MS_STATE_UNEXPLAINED,
		[MS_BLOCK_IDLE] = MS_STATE_IDLE,   [MS_BLOCK_IO] = MS_STATE_IO,
		[MS_BLOCK_READY] = MS_STATE_READY, [MS_BLOCK_UNEXPLAINED] = MS_STATE_UNEXPLAINED
	};
	return states[block->kind];
}

struct ms_stretch {
	int64_t start_ns, end_ns;
	enum ms_state state;
	uint32_t block; /* that gives the state; or MS_NONE */
};

/* Goes through the blocks, and the stalls that are not GC, in order. Set `trace`. */
struct ms_state_records {
	const struct ms_trace *trace;
	size_t next_block, next_stall;
	/* The one that came last. */
	uint32_t record, thread;
	struct ms_stretch stretch;
};

/* `record` is a block's index, or the number of blocks plus a stall's. */
static inline struct ms_stretch ms_record_stretch(const struct ms_trace *trace, uint32_t record)
{
	if (record < trace->blocks.count) {
		const struct ms_block *block = MS_BLOCK_AT(trace, record);
		return (struct ms_stretch){ block->start_ns, block->end_ns, ms_block_state(block),
					    record };
	}
	const struct ms_stall *stall = &trace->stalls.items[record - trace->blocks.count];
	return (struct ms_stretch){ stall->start_ns, stall->end_ns,
				    stall->cause == MS_CAUSE_LOCK    ? MS_STATE_LOCK
				    : stall->cause == MS_CAUSE_IO    ? MS_STATE_IO
				    : stall->cause == MS_CAUSE_READY ? MS_STATE_READY
								     : MS_STATE_GC,
				    MS_NONE };
}

static inline bool ms_next_state_record(struct ms_state_records *at)
{
	const struct ms_trace *trace = at->trace;
	const struct ms_blocks *blocks = &trace->blocks;
	do {
		bool has_block = at->next_block < blocks->count;
		if (at->next_stall < trace->stalls.count &&
		    (!has_block || trace->stalls.items[at->next_stall].start_ns <
					   blocks->items[at->next_block].start_ns)) {
			at->thread = trace->stalls.items[at->next_stall].thread;
			at->record = (uint32_t)(blocks->count + at->next_stall++);
		} else if (has_block) {
			at->thread = ms_block_shape(blocks, at->next_block)->thread;
			at->record = (uint32_t)at->next_block++;
		} else {
			return false;
		}
		at->stretch = ms_record_stretch(trace, at->record);
	} while (at->thread == MS_NONE || at->stretch.state == MS_STATE_GC);
	return true;
}

/* The records of each thread. It refers to the view. */
struct ms_states {
	struct ms_thread_losses losses;
	MS_VEC(uint32_t) records; /* by thread */
	struct ms_buckets threads;
};

/* The caller frees `out`, even after an error. */
struct ms_error *ms_states_build(const struct ms_view *view, struct ms_states *out);
void ms_states_free(struct ms_states *states);

/* Set the first two to four; the rest is private. */
struct ms_state_walk {
	const struct ms_states *states;
	uint32_t thread;
	unsigned gc_within; /* a bit for each state in which GC is to have stretches of its own */
	bool skips_ready;   /* to see the blocks that it lies in */

	const struct ms_trace *trace;  /* NULL until it begins */
	struct ms_span rest;	       /* of the thread's life */
	const uint32_t *untaken, *end; /* of its records */
	struct ms_stretch next;	       /* the first of those */
	struct ms_stretch current;
	struct ms_stretch latest[MS_STATE_COUNT]; /* of each state, the record that ends last */
};

/* The first stretch within a span, cut to it and to the thread's life; false if there is none. A
 * walk only goes forward, so spans must come in order. It heeds no filter. */
bool ms_next_stretch(struct ms_state_walk *walk, struct ms_span within, struct ms_stretch *out);

/* Adds, by state, the time that the view keeps of a span. */
void ms_add_states(struct ms_state_walk *walk, struct ms_span within, int64_t ns[MS_STATE_COUNT]);

/* The same for one stretch of a thread. */
static inline void ms_add_stretch(const struct ms_thread_losses *losses, uint32_t thread,
				  struct ms_span span, enum ms_state state,
				  int64_t ns[MS_STATE_COUNT])
{
	const struct ms_view *view = losses->view;
	int64_t gc_ns =
		view->occurring & MS_CAUSES_RUNTIME ? ms_lost_to_gc_ns(losses, thread, span) : 0;
	ns[MS_STATE_GC] += gc_ns;
	ns[state] += ms_view_ns(view, ms_process_of(view->trace, thread), span) - gc_ns;
}
