/* delays.h: the waiting for a lock that its holder's code does not explain. Each kind has a cure of
 * its own.
 * .once:   an instant of a wait counts for the first kind that fits, or for none.
 * .waking: the lock was there for a waiter that had been woken and had not yet run.
 */
#pragma once

#include "analysis/thread_losses.h"
#include "base/buckets.h"

enum ms_delay {
	MS_DELAY_GC, /* the holder, or the waking waiter, was in a pause or a GC stall of its own */
	MS_DELAY_WAKING,
	MS_DELAY_IO,	/* the holder was blocked on a file */
	MS_DELAY_READY, /* the holder was waiting for a processor */
	MS_DELAY_COUNT
};

/* Added up over the waiters. */
struct ms_delays {
	int64_t ns[MS_DELAY_COUNT];
};

/* A span of a thread's time, and how much of that time came before it. It ends where the next
 * one's `before_ns` says. */
struct ms_delay_point {
	int64_t start_ns, before_ns;
};

/* Half the size of a cover, and quick for searches that lie close together. */
struct ms_delay_level {
	MS_VEC(struct ms_delay_point) points; /* by thread, each ended by one at MS_NEVER */
	struct ms_buckets threads;
	MS_VEC(uint32_t) hints; /* by thread */
};

enum {
	MS_DELAY_LEVELS = 3
};

/* Set the first two. */
struct ms_delay_meter {
	const struct ms_thread_losses *losses;
	const struct ms_span_index *blocks;
	struct ms_span range; /* in which it can measure */
	bool has_gc;
	/* Outside full pauses: a thread's GC; that and its I/O; those and its ready time. One that
	 * adds nothing to the one before has no points. */
	struct ms_delay_level levels[MS_DELAY_LEVELS];
};

/* A span in which `waiters` waited behind `thread`. */
struct ms_delayed {
	struct ms_span span;
	int64_t awake_ns; /* before this time, a waiter was waking */
	int64_t waiters;
	uint32_t thread;
};

/* Makes the meter good for a range of time, and perhaps for no other. Its memory grows with the
 * range. The caller frees it, even after an error. */
struct ms_error *ms_delay_meter_move(struct ms_delay_meter *meter, struct ms_span range);
void ms_delay_meter_free(struct ms_delay_meter *meter);

/* Adds to the sum. It heeds no filter. */
void ms_delays_measure(struct ms_delay_meter *meter, const struct ms_delayed *delayed,
		       struct ms_delays *sum);
