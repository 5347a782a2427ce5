#include "record/session/times.h"

#define AUTO_ROWS MS_CLEANUP(ms_timeline_rows_free) struct ms_timeline_rows

/* More than any thread has run or switched: the program wrote over the slot. */
#define ABSURD (INT64_C(1) << 60)

static struct ms_error *write_block(const struct ms_thread_spans *spans,
				    const struct ms_sampled_block *block)
{
	struct ms_sink *sink = spans->sink;
	const struct ms_block_site *site = &block->site;
	struct ms_sampled_row row = { block->span, site->reason, .object = (int64_t)site->object,
				      .owner = site->owner };
	if (site->has_deadline && site->reason == MS_SAMPLED_LOCK)
		row.span.flags |= MS_SPAN_TRY;
	if (block->span.flags & MS_SPAN_OPEN && !site->owner_confirmed)
		row.owner = 0;
	struct ms_raw_stack *stack = ms_raw_stacks_find(&spans->process->stacks, site->stack);
	row.span.thread = spans->thread;
	ms_raw_stack_keep(stack, sink->writer.segment);
	MS_TRY(ms_raw_stack_write(stack, sink, &row.stack));
	MS_TRY(ms_writer_string(&sink->writer, site->label, &row.label));
	if (site->reason == MS_SAMPLED_LOCK)
		MS_TRY(ms_locks_write(&spans->process->locks, sink, site->lock, &row.lock));
	return ms_writer_add(&sink->writer, MS_TABLE_SAMPLED, &row);
}

static struct ms_error *write_rows(const struct ms_thread_spans *spans,
				   const struct ms_timeline_rows *rows)
{
	if (spans->process->why_untimed)
		return NULL;
	ms_vec_each (row, &rows->times) {
		row->span.thread = spans->thread;
		MS_TRY(ms_writer_add(&spans->sink->writer, MS_TABLE_TIMES, row));
	}
	ms_vec_each (block, &rows->blocks)
		MS_TRY(write_block(spans, block));
	return NULL;
}

static struct ms_error *add(struct ms_timeline *timeline, const struct ms_thread_spans *spans,
			    struct ms_sched_reading reading, const struct ms_block_site *site)
{
	AUTO_ROWS rows = { 0 };
	reading.time_ns = ms_sink_time(spans->sink, reading.time_ns);
	reading.unhooked_ns = ms_recent_blocks_unhooked_ns(&spans->recent, timeline, &reading);
	reading.unread_delay_ns = ms_recent_blocks_unread_delay(&spans->recent, timeline, &reading);
	MS_TRY(ms_timeline_add(timeline, &reading, site, &rows));
	return write_rows(spans, &rows);
}

struct ms_sched_reading ms_times_reading(const struct ms_own_times *own)
{
	struct ms_sched_reading reading = { .time_ns = own->time_ns };
	reading.run_ns = own->run_ns;
	reading.delay_ns = own->delay_ns;
	reading.slices = own->slices;
	reading.voluntary_switches = own->voluntary_switches;
	/* Only a thread itself reads that count, and then it is running. */
	reading.is_own = reading.voluntary_switches >= 0;
	reading.state = reading.is_own ? MS_SCHED_RUNNABLE : MS_SCHED_UNKNOWN;
	bool is_sane = reading.time_ns > 0 && reading.run_ns >= 0 &&
		       MAX(MAX(reading.run_ns, reading.delay_ns),
			   MAX(reading.slices, reading.voluntary_switches)) < ABSURD;
	return is_sane ? reading : (struct ms_sched_reading){ 0 };
}

struct ms_times_row ms_times_lead_in(const struct ms_sink *sink, const struct ms_slot *slot,
				     const struct ms_sched_reading *before)
{
	struct ms_sched_reading first = ms_times_reading(&slot->first_times);
	int64_t end_ns = ms_sink_time(sink, slot->start_ns);
	struct ms_times_row row = { .running_ns = first.run_ns - before->run_ns,
				    .ready_ns = first.delay_ns < 0 || before->delay_ns < 0
							? 0
							: first.delay_ns - before->delay_ns };
	row.span.length_ns = row.running_ns + row.ready_ns;
	row.span.start_ns = end_ns - row.span.length_ns;
	bool fits = first.delay_ns >= 0 && MIN(row.running_ns, row.ready_ns) >= 0 &&
		    row.span.start_ns >= 0;
	return fits ? row : (struct ms_times_row){ .span.start_ns = end_ns };
}

static struct ms_error *add_own(struct ms_timeline *timeline, const struct ms_thread_spans *spans,
				const struct ms_own_times *own, int64_t before_ns)
{
	struct ms_sched_reading reading = ms_times_reading(own);
	return reading.time_ns && reading.time_ns <= before_ns ? add(timeline, spans, reading, NULL)
							       : NULL;
}

struct ms_error *ms_times_begin(struct ms_timeline *timeline, const struct ms_thread_spans *spans,
				const struct ms_slot *slot, struct ms_times_row lead_in)
{
	struct timespec tick;
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	*timeline = (struct ms_timeline){ .tick_ns = tick.tv_nsec, .growing.times = lead_in };
	MS_TRY(add_own(timeline, spans, &slot->first_times, INT64_MAX));
	/* The kernel books nothing for it while its parent is kept from creating it. */
	return add_own(timeline, spans, &slot->running_times, INT64_MAX);
}

struct ms_error *ms_times_add(struct ms_timeline *timeline, const struct ms_thread_spans *spans,
			      const struct ms_slot *slot, struct ms_sched_reading reading,
			      const struct ms_block_site *site)
{
	int64_t exit_ns = slot->exit_ns;
	MS_TRY(add_own(timeline, spans, &slot->last_times, reading.time_ns));
	/* Its life goes on if it blocks in a later destructor, as glibc's for malloc may. */
	bool is_over = exit_ns && reading.time_ns > exit_ns && !spans->blocks.count &&
		       ms_sink_time(spans->sink, reading.time_ns) >
			       ms_recent_blocks_end_ns(&spans->recent);
	return is_over ? NULL : add(timeline, spans, reading, site);
}

struct ms_error *ms_times_checkpoint(struct ms_timeline *timeline,
				     const struct ms_thread_spans *spans,
				     const struct ms_slot *slot)
{
	AUTO_ROWS rows = { 0 };
	int64_t exit_ns = slot->exit_ns;
	MS_TRY(ms_timeline_checkpoint(
		timeline, exit_ns ? ms_sink_time(spans->sink, exit_ns) : spans->sink->now_ns,
		&rows));
	return write_rows(spans, &rows);
}

struct ms_error *ms_times_end(struct ms_timeline *timeline, const struct ms_thread_spans *spans,
			      const struct ms_slot *slot, int64_t end_ns, int64_t open_flags)
{
	AUTO_ROWS rows = { 0 };
	MS_TRY(add_own(timeline, spans, &slot->last_times, spans->sink->origin_ns + end_ns));
	MS_TRY(ms_timeline_end(timeline, end_ns, open_flags, &rows));
	return write_rows(spans, &rows);
}
