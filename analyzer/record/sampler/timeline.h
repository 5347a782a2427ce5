/* timeline.h: turns readings of one thread's scheduler counters into rows. It reads nothing itself.
 *
 * .tiled:  rows of times follow each other from the first reading, and in each, running and ready
 *          add up to at most its length. The rest was blocked.
 * .late:   the kernel books run time up to a tick late, and a delay only when it ends. So intervals
 *          are held back until a reading finds the thread blocked, or it has run again.
 * .awake:  a thread that was runnable and has made no voluntary switch was not blocked. What the
 *          kernel never books of that time, such as a hypervisor's steal, is ready.
 * .hooked: if hooks timed all the sleeps of an interval, the rest of its blocked time is a delay
 *          that had yet to end. So the next delay that is booked goes there first.
 * .edges:  a block gets the blocked time of the intervals in which it began and ended: all of it if
 *          it was alone there, and else half. One glimpse of one among many has no length.
 * .absent: where the recorder did not run for long, blocked time is unexplained, unless the thread
 *          had been stopped before.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"
#include "tracefile/format.h"

enum ms_sched_state {
	MS_SCHED_UNKNOWN,
	MS_SCHED_RUNNABLE, /* on a processor, or queued for one */
	MS_SCHED_BLOCKED,
	MS_SCHED_STOPPED /* by a signal, a debugger or a freezer */
};

/* The kernel's totals for a thread. The last three are negative if they are not known. */
struct ms_sched_reading {
	int64_t time_ns, run_ns, delay_ns, slices, voluntary_switches;
	enum ms_sched_state state;
	/* A thread that reads its own totals gets its run time with no lag, but seldom its delay.
	 * It may then be known to have had at least this much more than was last read. */
	bool is_own;
	int64_t unread_delay_ns;
	int64_t unhooked_ns; /* of ms_timeline_last_sleep's span if .hooked applies to it, or 0 */
	bool presumed;	     /* no counter has moved, so `state` is the last reading's */
	uint32_t block; /* if blocked or stopped: a number, not 0, that changes with each block */
};

/* What a block was. The timeline only carries it; one with no label gets no row. */
struct ms_block_site {
	const char *label;
	enum ms_sampled_reason reason;
	uint32_t lock;
	uint64_t stack, object;
	int64_t owner;
	bool has_deadline;
	bool owner_confirmed; /* by a later look, so it is not one that was just leaving */
};

struct ms_sampled_block {
	struct ms_span_row span;
	struct ms_block_site site;
};

/* The `thread` of each span is left 0. */
struct ms_timeline_rows {
	MS_VEC(struct ms_times_row) times;
	MS_VEC(struct ms_sampled_block) blocks;
};

/* The rows that may still grow. */
struct ms_growing_rows {
	struct ms_times_row times, last_interval;
	struct ms_sampled_block block;
	bool in_block, block_stopped, block_seen_again;
	int64_t unclaimed_ns; /* before the block; its own if it proves to be long */
};

/* Zero all but the first. */
struct ms_timeline {
	int64_t tick_ns; /* the kernel's */
	bool begun;
	struct ms_sched_reading last;
	struct ms_sched_reading last_counted; /* that was asleep, or had its voluntary switches */
	struct ms_sched_reading before_sleep; /* the last of those before its latest sleep ended */
	int64_t spare_run_ns, spare_delay_ns; /* booked, but there was no room for them yet */
	MS_VEC(struct ms_held_interval) held;
	struct ms_growing_rows growing;
};

/* `site` is that of the block that this reading sees, in place of any earlier one, or of one that
 * was glimpsed just after it; or NULL. A reading that is no later than the last one is ignored. */
struct ms_error *ms_timeline_add(struct ms_timeline *timeline,
				 const struct ms_sched_reading *reading,
				 const struct ms_block_site *site, struct ms_timeline_rows *rows);
/* The last held interval in which it may have slept; empty if there is none, or it still does. */
struct ms_span_row ms_timeline_last_sleep(const struct ms_timeline *timeline);
/* That of the block in which the last reading, if not presumed, found it; or NULL. */
struct ms_block_site *ms_timeline_site(struct ms_timeline *timeline);
/* Ends the row of times that is settled, and adds the rest, up to `now_ns`, as provisional rows. */
struct ms_error *ms_timeline_checkpoint(struct ms_timeline *timeline, int64_t now_ns,
					struct ms_timeline_rows *rows);
/* The last rows. A block that lasts until `end_ns` gets `open_flags`. */
struct ms_error *ms_timeline_end(const struct ms_timeline *timeline, int64_t end_ns,
				 int64_t open_flags, struct ms_timeline_rows *rows);
void ms_timeline_free(struct ms_timeline *timeline);
void ms_timeline_rows_free(struct ms_timeline_rows *rows);
