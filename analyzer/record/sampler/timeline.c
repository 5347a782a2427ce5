#include "record/sampler/timeline.h"

#include <sys/param.h>

#include "base/duration.h"
#include "model/trace.h"

/* For how long after its last reading a thread that was not blocked is taken to go on as before. */
#define LONGEST_TAIL_NS (40 * MS_MS)
/* Readings that are further apart than this show that the recorder was itself stopped. */
#define ABSENCE_NS (400 * MS_MS)

enum {
	FEW_BLOCKS = 2,
	NEARLY_WHOLE = 200 /* all but one part in this many */
};

struct ms_held_interval {
	int64_t start_ns, end_ns, running_ns, ready_ns;
	int64_t blocks; /* how many it overlaps; 0 if the thread was awake throughout */
	bool ran;	/* the kernel booked run time in it */
	bool same_block, new_block, stopped; /* what the reading at its end found */
	struct ms_block_site site;	     /* of that block, if it was described */
};

static int64_t room_in(const struct ms_held_interval *interval)
{
	return interval->end_ns - interval->start_ns - interval->running_ns - interval->ready_ns;
}

static int64_t take(int64_t *from, int64_t most)
{
	int64_t taken = MIN(*from, most);
	*from -= taken;
	return taken;
}

static int64_t gain(int64_t before, int64_t after)
{
	return before < 0 || after < before ? 0 : after - before;
}

static int64_t end_of(const struct ms_span_row *span)
{
	return span->start_ns + span->length_ns;
}

static struct ms_error *end_times(struct ms_growing_rows *growing, int64_t flags,
				  struct ms_timeline_rows *rows)
{
	struct ms_times_row row = growing->times;
	growing->times = (struct ms_times_row){ 0 };
	row.span.flags = flags;
	return row.span.length_ns ? ms_vec_push(&rows->times, row) : NULL;
}

static bool fills(int64_t part_ns, const struct ms_times_row *row)
{
	return row->span.length_ns - part_ns <= row->span.length_ns / NEARLY_WHOLE;
}

static bool are_alike(const struct ms_times_row *a, const struct ms_times_row *b)
{
	return a->running_ns + a->ready_ns + b->running_ns + b->ready_ns == 0 ||
	       (fills(a->running_ns, a) && fills(b->running_ns, b)) ||
	       (fills(a->ready_ns, a) && fills(b->ready_ns, b));
}

static struct ms_error *add_times(struct ms_growing_rows *growing, struct ms_times_row row,
				  int64_t flags, struct ms_timeline_rows *rows)
{
	struct ms_times_row *times = &growing->times;
	growing->last_interval = row;
	if (!times->span.length_ns || !are_alike(times, &row)) {
		MS_TRY(end_times(growing, flags, rows));
		times->span.start_ns = row.span.start_ns;
	}
	times->span.length_ns += row.span.length_ns;
	times->running_ns += row.running_ns;
	times->ready_ns += row.ready_ns;
	return NULL;
}

static struct ms_error *end_block(struct ms_growing_rows *growing, int64_t flags,
				  struct ms_timeline_rows *rows)
{
	bool has_row = growing->in_block && !growing->block_stopped && growing->block.site.label;
	growing->in_block = false;
	growing->block.span.flags = flags;
	return has_row ? ms_vec_push(&rows->blocks, growing->block) : NULL;
}

static struct ms_error *add_glimpse(struct ms_timeline_rows *rows, int64_t time_ns,
				    const struct ms_block_site *site)
{
	return ms_vec_push(&rows->blocks,
			   (struct ms_sampled_block){ { .start_ns = time_ns }, *site });
}

static struct ms_error *settle(struct ms_growing_rows *growing,
			       const struct ms_held_interval *interval, int64_t flags,
			       struct ms_timeline_rows *rows)
{
	struct ms_times_row row = { { interval->start_ns,
				      .length_ns = interval->end_ns - interval->start_ns },
				    interval->running_ns,
				    interval->ready_ns };
	int64_t blocked_ns = room_in(interval);
	int64_t share_ns = interval->blocks > 1 ? blocked_ns / 2 : blocked_ns;
	bool few = interval->blocks <= FEW_BLOCKS;
	int64_t tail_ns = share_ns;
	if (!interval->blocks)
		row.ready_ns += blocked_ns;
	if (row.span.length_ns > ABSENCE_NS && interval->blocks && !interval->same_block) {
		/* The recorder stops after its program, and goes on with it. */
		bool was_stopped = growing->in_block && growing->block_stopped;
		share_ns = 0;
		tail_ns = was_stopped ? blocked_ns : 0;
		if (!was_stopped)
			MS_TRY(add_glimpse(rows, interval->end_ns - 1,
					   &(struct ms_block_site){ .label = "not sampled" }));
	}
	if (growing->in_block) {
		growing->block_seen_again |= interval->same_block;
		if (interval->same_block && interval->site.label)
			growing->block.site = interval->site;
		if (few || growing->block_seen_again)
			growing->block.span.length_ns += tail_ns;
		row.ready_ns += growing->block_stopped ? tail_ns : 0;
		/* Room that was taken from it shows that the thread had been woken. */
		if (!interval->same_block || interval->running_ns || interval->ready_ns)
			MS_TRY(end_block(growing, flags, rows));
	}
	if (interval->new_block) {
		int64_t head_ns = few || interval->stopped ? share_ns : 0;
		growing->block = (struct ms_sampled_block){
			{ interval->end_ns - head_ns, .length_ns = head_ns }, interval->site
		};
		growing->in_block = true;
		growing->block_stopped = interval->stopped;
		growing->block_seen_again = false;
		growing->unclaimed_ns = share_ns - head_ns;
		row.ready_ns += interval->stopped ? share_ns : 0;
	} else if (growing->in_block) {
		growing->block.span.start_ns -= growing->unclaimed_ns;
		growing->block.span.length_ns += growing->unclaimed_ns;
		growing->unclaimed_ns = 0;
	}
	return add_times(growing, row, flags, rows);
}

static bool is_asleep(const struct ms_sched_reading *reading)
{
	return reading->state == MS_SCHED_BLOCKED || reading->state == MS_SCHED_STOPPED;
}

/* Without a count of voluntary switches, each time slice may have ended in one. */
static int64_t count_blocks(const struct ms_sched_reading *from, const struct ms_sched_reading *to,
			    bool new_block)
{
	bool was_awake = from->state == MS_SCHED_RUNNABLE;
	int64_t begun = FEW_BLOCKS + 1;
	if (to->presumed)
		begun = 0;
	else if (from->voluntary_switches >= 0 && to->voluntary_switches >= 0)
		begun = gain(from->voluntary_switches, to->voluntary_switches);
	else if (from->slices >= 0 && to->slices >= 0)
		begun = MAX(gain(from->slices, to->slices) - (to->state == MS_SCHED_RUNNABLE), 0) +
			was_awake;
	return MAX(begun, new_block) + !was_awake;
}

/* Readings in between may have had no count, as when the sampler was itself preempted. */
static void note_awake(struct ms_timeline *timeline, struct ms_held_interval *interval)
{
	const struct ms_sched_reading *now = &timeline->last, *then = &timeline->last_counted;
	if (!is_asleep(now) && now->voluntary_switches < 0)
		return;
	if (then->state == MS_SCHED_RUNNABLE && now->state == MS_SCHED_RUNNABLE &&
	    then->voluntary_switches == now->voluntary_switches) {
		interval->blocks = 0;
		for (size_t i = timeline->held.count;
		     i-- > 0 && timeline->held.items[i].start_ns >= then->time_ns;)
			timeline->held.items[i].blocks = 0;
	} else {
		timeline->before_sleep = *then;
	}
	timeline->last_counted = *now;
}

/* Time that is missing from intervals in which the thread was awake is what has now been booked. */
static void fill_awake_intervals(struct ms_timeline *timeline, int64_t lag_ns)
{
	for (size_t i = timeline->held.count; i-- > 0 && !timeline->held.items[i].blocks;) {
		struct ms_held_interval *interval = &timeline->held.items[i];
		interval->ready_ns += take(&timeline->spare_delay_ns, room_in(interval));
		int64_t late_ns = take(&timeline->spare_run_ns, MIN(room_in(interval), lag_ns));
		interval->running_ns += late_ns;
		lag_ns -= late_ns;
		if (interval->ran)
			break;
	}
}

static struct ms_held_interval *last_sleep(const struct ms_timeline *timeline)
{
	struct ms_held_interval *held = timeline->held.items;
	size_t count = timeline->held.count;
	if (is_asleep(&timeline->last))
		return NULL;
	while (count && !held[count - 1].blocks)
		count--;
	return count ? &held[count - 1] : NULL;
}

struct ms_span_row ms_timeline_last_sleep(const struct ms_timeline *timeline)
{
	const struct ms_held_interval *interval = last_sleep(timeline);
	return interval ? (struct ms_span_row){ interval->start_ns,
						.length_ns = interval->end_ns - interval->start_ns }
			: (struct ms_span_row){ 0 };
}

/* A delay comes before the run that ends it, so it is what goes further back. */
static void place_spare_time(struct ms_timeline *timeline)
{
	for (size_t i = timeline->held.count;
	     i-- > 0 && timeline->spare_run_ns + timeline->spare_delay_ns;) {
		struct ms_held_interval *interval = &timeline->held.items[i];
		interval->running_ns += take(&timeline->spare_run_ns, room_in(interval));
		interval->ready_ns += take(&timeline->spare_delay_ns, room_in(interval));
	}
	/* A little is left if the clock was read early. More than that belongs to no interval, and
	 * none of it to a block, which would then seem to have ended. */
	int64_t most_ns = is_asleep(&timeline->last) ? 0 : timeline->tick_ns;
	timeline->spare_run_ns = MIN(timeline->spare_run_ns, most_ns);
	timeline->spare_delay_ns = MIN(timeline->spare_delay_ns, most_ns);
}

/* It counts as read, in case a later reading has it too. */
static void place_unread_delay(struct ms_timeline *timeline, int64_t delay_ns)
{
	struct ms_held_interval *last = &timeline->held.items[timeline->held.count - 1];
	delay_ns = last->blocks ? MIN(delay_ns, room_in(last)) : 0;
	last->ready_ns += delay_ns;
	timeline->last.delay_ns += timeline->last.delay_ns < 0 ? 0 : delay_ns;
}

static struct ms_error *hold(struct ms_timeline *timeline, const struct ms_held_interval *interval)
{
	struct ms_held_interval *last =
		timeline->held.count ? &timeline->held.items[timeline->held.count - 1] : NULL;
	/* A thread may be queued for ever. */
	if (!last || last->blocks || last->ran || interval->blocks || interval->ran)
		return ms_vec_push(&timeline->held, *interval);
	last->end_ns = interval->end_ns;
	return NULL;
}

/* Nothing can be booked before the last run but one, which may have lagged. */
static size_t count_settled(const struct ms_timeline *timeline)
{
	size_t count = timeline->held.count;
	if (is_asleep(&timeline->last) && !timeline->last.presumed)
		return count;
	while (count && !timeline->held.items[count - 1].ran)
		count--;
	int64_t ran_ns = count ? timeline->held.items[count - 1].start_ns : 0;
	while (count && timeline->held.items[count - 1].end_ns > ran_ns - timeline->tick_ns)
		count--;
	return count;
}

struct ms_error *ms_timeline_add(struct ms_timeline *timeline,
				 const struct ms_sched_reading *reading,
				 const struct ms_block_site *site, struct ms_timeline_rows *rows)
{
	struct ms_sched_reading from = timeline->begun ? timeline->last : *reading;
	if (timeline->begun && reading->time_ns <= from.time_ns)
		return NULL;
	bool same_block = timeline->begun && is_asleep(reading) && is_asleep(&from) &&
			  reading->block == from.block;
	bool new_block = is_asleep(reading) && !same_block;
	int64_t run_ns = gain(from.run_ns, reading->run_ns);
	struct ms_held_interval interval = { .start_ns = from.time_ns,
					     .end_ns = reading->time_ns,
					     .blocks = count_blocks(&from, reading, new_block),
					     .ran = run_ns > 0,
					     .same_block = same_block,
					     .new_block = new_block,
					     .stopped = reading->state == MS_SCHED_STOPPED,
					     .site = site ? *site : (struct ms_block_site){ 0 } };
	if (site && site->label && !is_asleep(reading))
		MS_TRY(add_glimpse(rows, reading->time_ns, site));
	struct ms_held_interval *slept = reading->unhooked_ns ? last_sleep(timeline) : NULL;
	timeline->begun = true;
	timeline->last = *reading;
	/* A thread's own clock does not lag, so the next reading from outside may be lower. */
	timeline->last.run_ns = MAX(from.run_ns, reading->run_ns);
	timeline->last.delay_ns = reading->delay_ns < 0 ? from.delay_ns : reading->delay_ns;
	timeline->last.slices = reading->slices < 0 ? from.slices : reading->slices;
	timeline->spare_run_ns += run_ns;
	timeline->spare_delay_ns += gain(from.delay_ns, reading->delay_ns);
	if (slept)
		slept->ready_ns +=
			take(&timeline->spare_delay_ns,
			     MAX(reading->unhooked_ns - slept->running_ns - slept->ready_ns, 0));
	note_awake(timeline, &interval);
	fill_awake_intervals(timeline, from.is_own ? 0 : timeline->tick_ns);
	MS_TRY(hold(timeline, &interval));
	place_spare_time(timeline);
	place_unread_delay(timeline, reading->unread_delay_ns);

	size_t settled = count_settled(timeline);
	for (size_t i = 0; i < settled; i++)
		MS_TRY(settle(&timeline->growing, &timeline->held.items[i], 0, rows));
	if (settled)
		ms_vec_keep(held, &timeline->held, held >= timeline->held.items + settled);
	return NULL;
}

struct ms_block_site *ms_timeline_site(struct ms_timeline *timeline)
{
	struct ms_growing_rows *growing = &timeline->growing;
	return growing->in_block && !timeline->held.count ? &growing->block.site : NULL;
}

static int64_t scaled(int64_t part_ns, int64_t whole_ns, int64_t to_ns)
{
	return (int64_t)((double)part_ns / (double)whole_ns * (double)to_ns);
}

/* No reading can be taken at the very end, so the thread goes on as it last did. */
static struct ms_error *add_tail(const struct ms_timeline *timeline,
				 struct ms_growing_rows *growing, int64_t end_ns, int64_t flags,
				 struct ms_timeline_rows *rows)
{
	struct ms_held_interval tail = { .start_ns = timeline->last.time_ns,
					 .end_ns = end_ns,
					 .blocks = 1,
					 .same_block = true };
	const struct ms_times_row *last = &growing->last_interval;
	int64_t length_ns = end_ns - tail.start_ns;
	if (length_ns <= 0)
		return NULL;
	if (!growing->in_block) {
		if (length_ns > LONGEST_TAIL_NS || !last->span.length_ns)
			return NULL;
		tail.running_ns = scaled(last->running_ns, last->span.length_ns, length_ns);
		tail.ready_ns = MIN(scaled(last->ready_ns, last->span.length_ns, length_ns),
				    room_in(&tail));
		tail.blocks = timeline->last.state != MS_SCHED_RUNNABLE;
	}
	return settle(growing, &tail, flags, rows);
}

static struct ms_error *add_unsettled(const struct ms_timeline *timeline, int64_t end_ns,
				      int64_t flags, int64_t open_flags,
				      struct ms_timeline_rows *rows)
{
	struct ms_growing_rows growing = timeline->growing;
	ms_vec_each (interval, &timeline->held)
		MS_TRY(settle(&growing, interval, flags, rows));
	MS_TRY(add_tail(timeline, &growing, end_ns, flags, rows));
	MS_TRY(end_block(&growing, flags | (end_of(&growing.block.span) >= end_ns ? open_flags : 0),
			 rows));
	return end_times(&growing, flags, rows);
}

struct ms_error *ms_timeline_checkpoint(struct ms_timeline *timeline, int64_t now_ns,
					struct ms_timeline_rows *rows)
{
	MS_TRY(end_times(&timeline->growing, 0, rows));
	return add_unsettled(timeline, now_ns, MS_ROW_PROVISIONAL, MS_SPAN_OPEN, rows);
}

struct ms_error *ms_timeline_end(const struct ms_timeline *timeline, int64_t end_ns,
				 int64_t open_flags, struct ms_timeline_rows *rows)
{
	return add_unsettled(timeline, end_ns, 0, open_flags, rows);
}

void ms_timeline_free(struct ms_timeline *timeline)
{
	ms_vec_free(&timeline->held);
}

void ms_timeline_rows_free(struct ms_timeline_rows *rows)
{
	ms_vec_free(&rows->times);
	ms_vec_free(&rows->blocks);
}
