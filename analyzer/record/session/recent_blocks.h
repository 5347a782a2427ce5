/* recent_blocks.h: the last few blocks that a thread's hooks timed.
 * The kernel counts a thread's sleeps. If those between two readings were all in these blocks, it
 * was running or ready for the rest of the time. That shows a wait for a processor that the kernel
 * has yet to book, or that a thread which is ending cannot read.
 */
#pragma once

#include "record/sampler/timeline.h"

enum {
	MS_RECENT_BLOCKS = 32
};

struct ms_recent_block {
	int64_t start_ns, end_ns;
	int sleeps; /* at least, as far as its kind tells */
};

/* Start from zero. */
struct ms_recent_blocks {
	size_t count; /* ever added */
	struct ms_recent_block ring[MS_RECENT_BLOCKS];
};

static inline void ms_recent_blocks_add(struct ms_recent_blocks *blocks,
					struct ms_recent_block block)
{
	blocks->ring[blocks->count++ % MS_RECENT_BLOCKS] = block;
}

/* Of the last one, or 0. */
static inline int64_t ms_recent_blocks_end_ns(const struct ms_recent_blocks *blocks)
{
	return blocks->ring[(blocks->count - 1) % MS_RECENT_BLOCKS].end_ns;
}

/* The `unread_delay_ns` of the timeline's next reading; 0 if the thread may have slept unseen. */
int64_t ms_recent_blocks_unread_delay(const struct ms_recent_blocks *blocks,
				      const struct ms_timeline *timeline,
				      const struct ms_sched_reading *next);
/* Its `unhooked_ns`; 0 in the same case. */
int64_t ms_recent_blocks_unhooked_ns(const struct ms_recent_blocks *blocks,
				     const struct ms_timeline *timeline,
				     const struct ms_sched_reading *next);
