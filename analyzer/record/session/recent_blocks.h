/* recent_blocks.h: the last few blocks that a thread's hooks timed.
 * A thread that ends cannot read how long it has waited for a processor since its last sample, but
 * only how often it has slept. If those sleeps were all in these blocks, it was running or ready
 * for the rest of the time.
 */
#pragma once

#include "record/sampler/timeline.h"

enum {
	MS_RECENT_BLOCKS = 32
};

struct ms_recent_block {
	int64_t start_ns, end_ns;
	bool has_slept; /* for certain */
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
