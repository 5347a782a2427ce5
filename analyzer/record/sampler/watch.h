/* watch.h: takes one sample of one thread, reading no more than it must.
 * .glimpse: a block that ends while it is read keeps its call, but the reading does not show it.
 * .quiet:   while no counter moves, the thread is where it was, and one file is all that is read.
 * .again:   a block whose stack could not be taken is described once more, if it lasts.
 */
#pragma once

#include "record/sampler/calls.h"
#include "record/sampler/remote_stack.h"
#include "record/sampler/timeline.h"

enum ms_sample_refusal {
	MS_REFUSED_TIMES = 1 << 0, /* and then the sample holds nothing else */
	MS_REFUSED_CALLS = 1 << 1,
	MS_REFUSED_MEMORY = 1 << 2
};

/* Its frames are in a batch. */
struct ms_sampled_stack {
	uint32_t first_frame, depth;
	bool cut;
};

struct ms_thread_sample {
	uint64_t key;
	struct ms_sched_reading reading; /* its time is CLOCK_MONOTONIC */
	unsigned refusals;
	/* These describe a block that this is the first to see, if it has a label; or see .again.
	 */
	struct ms_blocking_call call;
	uint64_t word; /* the futex's, as a module address */
	struct ms_sampled_stack stack;
	/* If it waits for a mutex that has just been read: the holder's key, or 0, and the stack on
	 * which that is blocked meanwhile, if any. */
	bool read_mutex;
	uint64_t owner;
	struct ms_sampled_stack owner_stack;
	/* If it waits for a GIL, those two are its holder and the calls in which that stands still.
	 */
	bool awaits_gil;
	int64_t unwound_ns; /* by when its stacks had been read */
};

/* Zero all but the first. */
struct ms_watched_task {
	struct ms_task task;
	struct ms_sched_reading last;
	struct ms_blocking_call call;	/* of the block that it is in */
	int64_t moved_ns, confirmed_ns; /* when its counters last moved, and its state was read */
	uint32_t blocks;
	char state;
	bool freezer_checked, lacks_stack;
};

/* `announced` says that the caller knows already what the thread is waiting for. If the sample has
 * a label and a stack that is `cut`, then `copy` is ready to be unwound, unless it is NULL. Returns
 * 0, or the errno with which the thread's times could not be read. */
int ms_watched_task_sample(struct ms_watched_task *watched, bool announced,
			   struct ms_thread_sample *sample, struct ms_stack_copy *copy);
/* Returns false unless `holder` is blocked while it holds the mutex that `waiter` waits for. */
bool ms_watched_task_copy_holder(struct ms_watched_task *holder,
				 const struct ms_watched_task *waiter, pid_t own_tid,
				 struct ms_stack_copy *copy);
