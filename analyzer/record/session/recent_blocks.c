#include "record/session/recent_blocks.h"

#include <sys/param.h>

static size_t count_kept(const struct ms_recent_blocks *blocks)
{
	return MIN(blocks->count, MS_RECENT_BLOCKS);
}

static bool reach_back_to(const struct ms_recent_blocks *blocks, int64_t time_ns)
{
	return blocks->count <= MS_RECENT_BLOCKS ||
	       blocks->ring[blocks->count % MS_RECENT_BLOCKS].end_ns <= time_ns;
}

/* A block may end with no sleep, as a join does when the thread has ended already. But one that is
 * longer than all that the thread ran meanwhile was off the processor. */
static bool explain_sleeps(const struct ms_recent_blocks *blocks,
			   const struct ms_sched_reading *from, const struct ms_sched_reading *to)
{
	if (from->state == MS_SCHED_UNKNOWN ||
	    MIN(from->voluntary_switches, to->voluntary_switches) < 0 ||
	    !reach_back_to(blocks, from->time_ns))
		return false;
	bool knows_start = from->state == MS_SCHED_RUNNABLE;
	int64_t sleeps = to->voluntary_switches - from->voluntary_switches;
	for (size_t i = 0; i < count_kept(blocks); i++) {
		const struct ms_recent_block *block = &blocks->ring[i];
		if (block->start_ns < from->time_ns)
			knows_start |= block->end_ns >= from->time_ns;
		else if (block->end_ns <= to->time_ns)
			sleeps -= MAX(block->sleeps,
				      block->end_ns - block->start_ns > to->run_ns - from->run_ns);
	}
	return knows_start && sleeps <= 0;
}

static int64_t blocked_ns(const struct ms_recent_blocks *blocks, int64_t from_ns, int64_t to_ns)
{
	int64_t total_ns = 0;
	for (size_t i = 0; i < count_kept(blocks); i++) {
		const struct ms_recent_block *block = &blocks->ring[i];
		int64_t part_ns = MIN(block->end_ns, to_ns) - MAX(block->start_ns, from_ns);
		total_ns = MIN(total_ns + MAX(part_ns, 0), to_ns - from_ns);
	}
	return total_ns;
}

static int64_t remainder_ns(const struct ms_recent_blocks *blocks,
			    const struct ms_sched_reading *from, const struct ms_sched_reading *to)
{
	int64_t rest_ns = to->time_ns - from->time_ns - MAX(to->run_ns - from->run_ns, 0);
	return MAX(rest_ns - blocked_ns(blocks, from->time_ns, to->time_ns), 0);
}

int64_t ms_recent_blocks_unread_delay(const struct ms_recent_blocks *blocks,
				      const struct ms_timeline *timeline,
				      const struct ms_sched_reading *next)
{
	const struct ms_sched_reading *counted = &timeline->last_counted, *last = &timeline->last;
	if (next->delay_ns >= 0 || !explain_sleeps(blocks, counted, next))
		return 0;
	/* The delay may have begun before the last reading, since it is booked only when it ends.
	 */
	int64_t read_ns = MAX(last->delay_ns - counted->delay_ns, 0);
	return MAX(remainder_ns(blocks, last, next), remainder_ns(blocks, counted, next) - read_ns);
}

int64_t ms_recent_blocks_unhooked_ns(const struct ms_recent_blocks *blocks,
				     const struct ms_timeline *timeline,
				     const struct ms_sched_reading *next)
{
	struct ms_span_row span = ms_timeline_last_sleep(timeline);
	int64_t end_ns = span.start_ns + span.length_ns;
	const struct ms_sched_reading *counted = &timeline->last_counted;
	bool is_counted = counted->time_ns >= end_ns;
	if (!span.length_ns ||
	    !explain_sleeps(blocks, is_counted ? &timeline->before_sleep : counted,
			    is_counted ? counted : next))
		return 0;
	return span.length_ns - blocked_ns(blocks, span.start_ns, end_ns);
}
