/* spans.h: pairs one thread's events into rows.
 * .nested: a signal handler may block while the call that it interrupted is still waiting. Each is
 *          one row, and only the innermost is ever open.
 */
#pragma once

#include "record/session/processes.h"
#include "record/session/recent_blocks.h"

/* A wait for a lock, or idleness, that has begun. */
struct ms_live_block {
	int64_t start_ns;
	struct ms_raw_stack *stack; /* or NULL */
	uint32_t lock;		    /* MS_NONE for idleness */
	uint32_t flags;
	const char *idle_label;
	bool is_declared;    /* by a runtime, so `address` is 0 or that of its owner's tid */
	bool may_be_joined;  /* to a lock of another name; see futex_waits.h */
	uint8_t sleeps;	     /* for certain, since some may end at once */
	int64_t due_ns;	     /* when a sleep should end, or 0 */
	int64_t retaking_ns; /* when a condition wait began to wait for its mutex, or 0 */
	uint64_t instance, address;
	int64_t owner, first_owner, owner_seen_ns;
	struct ms_semaphore_event semaphore; /* its `use` is 0 in any other block */
};

struct ms_live_spans {
	MS_VEC(struct ms_live_span) list;
	size_t unkept; /* those begun past the limit on nesting */
};

/* Zero all but the first three. */
struct ms_thread_spans {
	struct ms_sink *sink;
	struct ms_live_process *process;
	int64_t thread;			     /* its id */
	MS_VEC(struct ms_live_block) blocks; /* innermost last */
	struct ms_live_spans stalls, passes;
	struct ms_recent_blocks recent;
};

/* `owner` is a thread's id, or 0. */
struct ms_error *ms_spans_begin_wait(struct ms_thread_spans *spans,
				     const struct ms_wait_event *event, int64_t owner);
struct ms_error *ms_spans_begin_futex(struct ms_thread_spans *spans,
				      const struct ms_futex_event *event);
struct ms_error *ms_spans_begin_libc_wait(struct ms_thread_spans *spans,
					  const struct ms_libc_wait_event *event, int64_t owner);
struct ms_error *ms_spans_begin_idle(struct ms_thread_spans *spans,
				     const struct ms_idle_event *event);
struct ms_error *ms_spans_begin_declared(struct ms_thread_spans *spans,
					 const struct ms_block_event *event, int64_t owner);
struct ms_error *ms_spans_begin_semaphore(struct ms_thread_spans *spans,
					  const struct ms_semaphore_event *event, int64_t taker);
/* Decides again what the wait on a semaphore that the thread is in is for. */
struct ms_error *ms_spans_judge_semaphore(struct ms_thread_spans *spans, enum ms_semaphore_use use);
struct ms_error *ms_spans_begin_file_wait(struct ms_thread_spans *spans,
					  const struct ms_file_wait_event *event);
struct ms_error *ms_spans_resume(struct ms_thread_spans *spans, int64_t end_ns,
				 enum ms_outcome outcome);
struct ms_error *ms_spans_begin_stall(struct ms_thread_spans *spans,
				      const struct ms_stall_event *event);
struct ms_error *ms_spans_add_marking(const struct ms_thread_spans *spans, int64_t start_ns,
				      int64_t end_ns);
struct ms_error *ms_spans_begin_pass(struct ms_thread_spans *spans,
				     const struct ms_pass_event *event);
/* Ends the innermost of its `stalls`, or of its `passes`. */
struct ms_error *ms_spans_end(struct ms_thread_spans *spans, struct ms_live_spans *kind,
			      int64_t end_ns);

struct ms_error *ms_spans_write_wake(const struct ms_thread_spans *spans,
				     const struct ms_release_event *event);
struct ms_error *ms_spans_write_holds(const struct ms_thread_spans *spans, struct ms_hold_bin bin,
				      double ns_per_tick);
struct ms_error *ms_spans_write_nesting(const struct ms_thread_spans *spans,
					const struct ms_nesting_event *event);
/* Writes what is open, up to `end_ns`, with these flags. */
struct ms_error *ms_spans_write_open(const struct ms_thread_spans *spans, int64_t end_ns,
				     int64_t flags);

/* The wait for a lock that the thread is in, or NULL. */
struct ms_live_block *ms_spans_lock_wait(const struct ms_thread_spans *spans);
uint64_t ms_spans_hash_passes(const struct ms_thread_spans *spans);
/* Saves the stacks of what is open from ms_raw_stacks_drop_old. */
void ms_spans_keep_stacks(const struct ms_thread_spans *spans, uint32_t epoch);
/* Forgets what is open. It can be used again. */
void ms_spans_clear(struct ms_thread_spans *spans);
