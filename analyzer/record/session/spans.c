#include "record/session/spans.h"

#include <math.h>
#include <string.h>

#include "base/copy.h"
#include "base/duration.h"
#include "mutscope.h"
#include "record/session/locks/libc_locks.h"

enum {
	MAX_NESTING = 1024
};

/* A stall or a pass. */
struct ms_live_span {
	int64_t start_ns;
	char *name;
	struct ms_raw_stack *trigger; /* of a pause, or NULL */
	uint32_t cause, flags;	      /* the first is MS_NONE for a stall that is left out */
};

static struct ms_span_row span_row(const struct ms_thread_spans *spans, int64_t start_ns,
				   int64_t end_ns, int64_t flags)
{
	start_ns = MIN(start_ns, end_ns);
	return (struct ms_span_row){ start_ns, end_ns - start_ns, spans->thread, flags };
}

static uint32_t span_flags(uint32_t use_flags)
{
	return (use_flags & MS_USE_SHARED ? MS_SPAN_SHARED : 0) |
	       (use_flags & MS_USE_TRY ? MS_SPAN_TRY : 0);
}

static struct ms_error *write_block(const struct ms_thread_spans *spans,
				    const struct ms_live_block *block, int64_t end_ns,
				    int64_t flags)
{
	struct ms_sink *sink = spans->sink;
	struct ms_idles *idles = &spans->process->idles;
	struct ms_span_row span = span_row(spans, block->start_ns, block->retaking_ns ?: end_ns,
					   flags | block->flags);
	int64_t stack;
	MS_TRY(ms_raw_stack_write(block->stack, sink, &stack));
	/* A provisional row would declare a lock that the end of the wait may not bear out. */
	bool undecided =
		flags & MS_ROW_PROVISIONAL && block->semaphore.use == MS_SEMAPHORE_DOUBTFUL;
	if (block->lock == MS_NONE || undecided) {
		span.flags &= ~(int64_t)MS_SPAN_TRY;
		struct ms_idle_row row = { span, .stack = stack,
					   .object = (int64_t)block->instance };
		MS_TRY(ms_idles_write_label(idles, sink, block->idle_label, &row.label));
		if (flags & (MS_SPAN_OPEN | MS_ROW_PROVISIONAL))
			return ms_writer_add(&sink->writer, MS_TABLE_IDLES, &row);
		return ms_idles_add(idles, sink, &row, !block->retaking_ns);
	}
	MS_TRY(ms_idles_end_slice(idles, sink, spans->thread));
	if (block->idle_label) /* its object may be one that threads are idle on too */
		MS_TRY(ms_idles_keep_wake(idles, (int64_t)block->instance, span));
	bool open = flags & MS_SPAN_OPEN;
	struct ms_wait_row row = { span, .instance = (int64_t)block->instance, .stack = stack,
				   .owner = open ? block->owner : block->first_owner,
				   .owner_seen_ns = open ? block->owner_seen_ns : 0 };
	struct ms_live_locks *locks = &spans->process->locks;
	sink->waits += !(flags & MS_ROW_PROVISIONAL) &&
		       ms_locks_kind(locks, block->lock) != MS_LOCK_UNCLASSIFIED;
	if (block->may_be_joined)
		return ms_futex_waits_add(
			&spans->process->futex_waits,
			&(struct ms_futex_use){ row, block->stack, .lock = block->lock });
	MS_TRY(ms_locks_write(locks, sink, block->lock, &row.lock));
	return ms_writer_add(&sink->writer, MS_TABLE_WAITS, &row);
}

static struct ms_live_block *innermost_block(const struct ms_thread_spans *spans)
{
	return spans->blocks.count ? &spans->blocks.items[spans->blocks.count - 1] : NULL;
}

struct ms_live_block *ms_spans_lock_wait(const struct ms_thread_spans *spans)
{
	struct ms_live_block *block = innermost_block(spans);
	return block && block->lock != MS_NONE ? block : NULL;
}

struct ms_error *ms_spans_resume(struct ms_thread_spans *spans, int64_t end_ns,
				 enum ms_outcome outcome)
{
	struct ms_live_block *block = innermost_block(spans);
	spans->blocks.count -= block != NULL;
	if (!block || outcome == MS_OUTCOME_NEVER_WAITED)
		return NULL;
	ms_recent_blocks_add(&spans->recent, (struct ms_recent_block){ block->start_ns,
								       block->retaking_ns ?: end_ns,
								       block->sleeps });
	if (outcome == MS_OUTCOME_WAS_IDLE) {
		block->lock = MS_NONE;
		block->idle_label = block->idle_label ?: "condition variable";
	}
	return write_block(spans, block, end_ns,
			   outcome == MS_OUTCOME_TIMED_OUT ? MS_SPAN_TIMED_OUT : 0);
}

static struct ms_live_block new_block(const struct ms_thread_spans *spans, int64_t clock_ns,
				      uint64_t stack, uint64_t instance)
{
	return (struct ms_live_block){ .start_ns = ms_sink_time(spans->sink, clock_ns),
				       .stack = ms_raw_stacks_find(&spans->process->stacks, stack),
				       .lock = MS_NONE,
				       .instance = instance };
}

/* For a block whose end was not seen. A signal's handler may have jumped out of a sleep, and what
 * the thread did afterwards must not pass for idleness. */
static int64_t latest_end(const struct ms_live_block *block, int64_t now_ns)
{
	return block->due_ns ? MIN(block->due_ns, now_ns) : now_ns;
}

/* An earlier block whose call is no longer on the stack was left by cancellation or longjmp, and
 * has no end of its own. */
static struct ms_error *begin_block(struct ms_thread_spans *spans,
				    const struct ms_live_block *block)
{
	while (spans->blocks.count == MAX_NESTING ||
	       (spans->blocks.count &&
		!ms_raw_stack_is_within(block->stack, innermost_block(spans)->stack)))
		MS_TRY(ms_spans_resume(spans, latest_end(innermost_block(spans), block->start_ns),
				       MS_OUTCOME_TIMED_OUT));
	return ms_vec_push(&spans->blocks, *block);
}

struct ms_error *ms_spans_begin_wait(struct ms_thread_spans *spans,
				     const struct ms_wait_event *event, int64_t owner)
{
	struct ms_live_block block =
		new_block(spans, event->time_ns, event->stack, event->instance);
	block.owner = block.first_owner = owner;
	block.owner_seen_ns = block.start_ns;
	block.address = event->address;
	block.flags = span_flags(event->flags);
	MS_TRY(ms_locks_of_class(&spans->process->locks, event->lock_class, &block.lock));
	struct ms_live_block *idle = innermost_block(spans);
	if (!(event->flags & MS_USE_RETAKE) || !idle || idle->lock != MS_NONE || idle->retaking_ns)
		return begin_block(spans, &block);
	/* Its own stack may be that of a cancellation's handler. */
	block.stack = idle->stack;
	idle->retaking_ns = block.start_ns;
	return ms_vec_push(&spans->blocks, block);
}

struct ms_error *ms_spans_begin_libc_wait(struct ms_thread_spans *spans,
					  const struct ms_libc_wait_event *event, int64_t owner)
{
	struct ms_live_block block =
		new_block(spans, event->time_ns, event->stack, event->instance);
	block.owner = block.first_owner = owner;
	block.owner_seen_ns = block.start_ns;
	block.sleeps = event->sleeps_twice ? 2 : 1;
	MS_TRY(ms_libc_lock_of(&spans->process->locks, spans->sink, block.stack, event,
			       &block.lock));
	return begin_block(spans, &block);
}

struct ms_error *ms_spans_begin_futex(struct ms_thread_spans *spans,
				      const struct ms_futex_event *event)
{
	struct ms_live_block block =
		new_block(spans, event->time_ns, event->stack, event->instance);
	block.idle_label = "futex";
	MS_TRY(ms_locks_of_futex(&spans->process->locks, spans->sink, block.stack, event,
				 &block.lock, &block.may_be_joined));
	return begin_block(spans, &block);
}

struct ms_error *ms_spans_begin_idle(struct ms_thread_spans *spans,
				     const struct ms_idle_event *event)
{
	static const char *const labels[] = { [MS_IDLE_CONDITION] = "condition variable",
					      [MS_IDLE_JOIN] = "join",
					      [MS_IDLE_SEMAPHORE] = "semaphore",
					      [MS_IDLE_BARRIER] = "barrier",
					      [MS_IDLE_SLEEP] = "sleep" };
	struct ms_live_block block =
		new_block(spans, event->time_ns, event->stack, event->instance);
	block.idle_label = event->kind < MS_COUNT_OF(labels) ? labels[event->kind] : NULL;
	block.sleeps = event->kind == MS_IDLE_SLEEP;
	block.due_ns = event->length_ns ? block.start_ns + event->length_ns : 0;
	return begin_block(spans, &block);
}

struct ms_error *ms_spans_begin_declared(struct ms_thread_spans *spans,
					 const struct ms_block_event *event, int64_t owner)
{
	static const enum ms_lock_kind kinds[] = { [MUTSCOPE_IDLE] = MS_LOCK_UNCLASSIFIED,
						   [MUTSCOPE_UNCLASSIFIED] = MS_LOCK_UNCLASSIFIED,
						   [MUTSCOPE_MUTEX] = MS_LOCK_MUTEX,
						   [MUTSCOPE_RWLOCK] = MS_LOCK_RWLOCK,
						   [MUTSCOPE_MONITOR] = MS_LOCK_MONITOR };
	struct ms_live_locks *locks = &spans->process->locks;
	struct ms_live_block block =
		new_block(spans, event->time_ns, event->stack, event->instance);
	block.owner = block.first_owner = owner;
	block.owner_seen_ns = block.start_ns;
	block.address = event->owner_address;
	block.is_declared = true;
	block.flags = span_flags((uint32_t)event->flags);
	/* The table of locks keeps the text. One that is never waited for is never written. */
	uint32_t lock;
	MS_TRY(ms_locks_of_name(locks, *event->text ? event->text : "(unnamed)",
				event->kind < MS_COUNT_OF(kinds) ? kinds[event->kind]
								 : MS_LOCK_UNCLASSIFIED,
				0, &lock));
	block.idle_label = ms_locks_name(locks, lock);
	if (event->kind != MUTSCOPE_IDLE)
		block.lock = lock;
	return begin_block(spans, &block);
}

struct ms_error *ms_spans_begin_semaphore(struct ms_thread_spans *spans,
					  const struct ms_semaphore_event *event, int64_t taker)
{
	struct ms_live_block block =
		new_block(spans, event->time_ns, event->stack, event->instance);
	block.idle_label = "semaphore";
	block.first_owner = taker;
	block.flags = span_flags(event->flags);
	block.semaphore = *event;
	MS_TRY(ms_locks_of_semaphore(&spans->process->locks, spans->sink, block.stack, event,
				     &block.lock));
	return begin_block(spans, &block);
}

struct ms_error *ms_spans_judge_semaphore(struct ms_thread_spans *spans, enum ms_semaphore_use use)
{
	struct ms_live_block *block = innermost_block(spans);
	if (!use || !block || !block->semaphore.use || block->semaphore.use == use)
		return NULL;
	block->semaphore.use = (uint8_t)use;
	return ms_locks_of_semaphore(&spans->process->locks, spans->sink, block->stack,
				     &block->semaphore, &block->lock);
}

struct ms_error *ms_spans_begin_file_wait(struct ms_thread_spans *spans,
					  const struct ms_file_wait_event *event)
{
	struct ms_live_block block =
		new_block(spans, event->time_ns, event->stack, event->instance);
	block.address = event->index;
	block.flags = span_flags(event->flags);
	MS_TRY(ms_locks_of_file(&spans->process->locks, event->text, &block.lock));
	return begin_block(spans, &block);
}

struct ms_error *ms_spans_write_wake(const struct ms_thread_spans *spans,
				     const struct ms_release_event *event)
{
	struct ms_release_row row = { .time_ns = ms_sink_time(spans->sink, event->time_ns),
				      .thread = spans->thread,
				      .instance = (int64_t)event->instance };
	MS_TRY(ms_raw_stack_write(ms_raw_stacks_find(&spans->process->stacks, event->stack),
				  spans->sink, &row.stack));
	return ms_idles_add_wake(&spans->process->idles, row);
}

static struct ms_error *begin_span(const struct ms_thread_spans *spans, struct ms_live_spans *kind,
				   struct ms_live_span span, const char *name)
{
	struct ms_sink *sink = spans->sink;
	MS_TRY(ms_idles_end_slice(&spans->process->idles, sink, spans->thread));
	if (kind->list.count == MAX_NESTING) {
		sink->dropped_events++;
		if (kind->unkept++)
			return NULL;
		return ms_sink_note(sink, 0, 0,
				    "Passes or stalls nest more than %d deep, perhaps because some "
				    "are never ended; "
				    "the deeper ones count as dropped events.",
				    MAX_NESTING);
	}
	MS_TRY(ms_vec_reserve(&kind->list, kind->list.count + 1));
	MS_TRY(ms_copy_string(name, &span.name));
	kind->list.items[kind->list.count++] = span;
	return NULL;
}

struct ms_error *ms_spans_begin_stall(struct ms_thread_spans *spans,
				      const struct ms_stall_event *event)
{
	static const enum ms_cause causes[] = {
		[MUTSCOPE_STW] = MS_CAUSE_STW,
		[MUTSCOPE_SAFEPOINT] = MS_CAUSE_SAFEPOINT,
		[MUTSCOPE_ASSIST] = MS_CAUSE_ASSIST,
		[MUTSCOPE_SWEEP] = MS_CAUSE_SWEEP,
		[MUTSCOPE_BACKGROUND] = MS_CAUSE_BACKGROUND,
	};
	bool known = event->cause < MS_COUNT_OF(causes);
	struct ms_live_span stall = { .start_ns = ms_sink_time(spans->sink, event->time_ns),
				      .trigger = ms_raw_stacks_find(&spans->process->stacks,
								    event->stack),
				      .cause = known ? causes[event->cause] : MS_NONE,
				      .flags = event->of_interpreter ? MS_ROW_GLOBAL_LOCK : 0 };
	spans->sink->dropped_events += !known;
	if (!known)
		MS_TRY(ms_sink_note(
			spans->sink, 0, 0,
			"`%s` reported stalls of cause %d, which mutscope.h does not have; "
			"they count as dropped events.",
			spans->process->command, event->cause));
	return begin_span(spans, &spans->stalls, stall, event->text);
}

struct ms_error *ms_spans_add_marking(const struct ms_thread_spans *spans, int64_t start_ns,
				      int64_t end_ns)
{
	const struct ms_stall_row row = { span_row(spans, start_ns, end_ns, 0),
					  .cause = MS_ROW_MARKING };
	return ms_writer_add(&spans->sink->writer, MS_TABLE_STALLS, &row);
}

struct ms_error *ms_spans_begin_pass(struct ms_thread_spans *spans,
				     const struct ms_pass_event *event)
{
	MS_AUTO_FREE char *type = event->naming == MS_PASS_TYPE ? ms_type_name(event->text) : NULL;
	struct ms_live_span pass = { .start_ns = ms_sink_time(spans->sink, event->time_ns) };
	return begin_span(spans, &spans->passes, pass,
			  type ?: (*event->text ? event->text : "(unnamed)"));
}

static struct ms_error *write_trigger(const struct ms_thread_spans *spans,
				      struct ms_raw_stack *stack, int64_t time_ns)
{
	struct ms_trigger_row row = { time_ns, .thread = spans->thread };
	MS_TRY(ms_raw_stack_write(stack, spans->sink, &row.stack));
	return ms_writer_add(&spans->sink->writer, MS_TABLE_TRIGGERS, &row);
}

static struct ms_error *write_span(const struct ms_thread_spans *spans,
				   const struct ms_live_spans *kind, size_t depth, int64_t end_ns,
				   int64_t flags)
{
	struct ms_writer *writer = &spans->sink->writer;
	const struct ms_live_span *span = &kind->list.items[depth];
	if (span->cause == MS_NONE)
		return NULL;
	struct ms_span_row row = span_row(spans, span->start_ns, end_ns, flags | span->flags);
	int64_t name;
	MS_TRY(ms_writer_string(writer, span->name, &name));
	if (kind == &spans->passes)
		return ms_writer_add(writer, MS_TABLE_PASSES,
				     &(struct ms_pass_run_row){ row, name, (int64_t)depth });
	if (span->trigger && !(flags & MS_ROW_PROVISIONAL))
		MS_TRY(write_trigger(spans, span->trigger, row.start_ns));
	spans->sink->pauses += span->cause == MS_CAUSE_STW && !(flags & MS_ROW_PROVISIONAL);
	return ms_writer_add(writer, MS_TABLE_STALLS,
			     &(struct ms_stall_row){ row, span->cause, name });
}

struct ms_error *ms_spans_end(struct ms_thread_spans *spans, struct ms_live_spans *kind,
			      int64_t end_ns)
{
	if (kind->unkept || !kind->list.count) {
		kind->unkept -= kind->unkept > 0;
		return NULL;
	}
	MS_TRY(ms_idles_end_slice(&spans->process->idles, spans->sink, spans->thread));
	MS_TRY(write_span(spans, kind, kind->list.count - 1, end_ns, 0));
	free(kind->list.items[--kind->list.count].name);
	return NULL;
}

uint64_t ms_spans_hash_passes(const struct ms_thread_spans *spans)
{
	uint64_t hash = 0;
	ms_vec_each (pass, &spans->passes.list)
		hash = hash * 31 + ms_hash_bytes(pass->name, strlen(pass->name));
	return hash;
}

static struct ms_error *write_use(const struct ms_thread_spans *spans, uint32_t lock_class,
				  uint64_t stack, int64_t *lock_id, int64_t *stack_id)
{
	struct ms_live_process *process = spans->process;
	uint32_t lock;
	MS_TRY(ms_locks_of_class(&process->locks, lock_class, &lock));
	MS_TRY(ms_locks_write(&process->locks, spans->sink, lock, lock_id));
	return ms_raw_stack_write(ms_raw_stacks_find(&process->stacks, stack), spans->sink,
				  stack_id);
}

struct ms_error *ms_spans_write_holds(const struct ms_thread_spans *spans, struct ms_hold_bin bin,
				      double ns_per_tick)
{
	if (!bin.count)
		return NULL;
	double total_ns = (double)bin.total_ticks * ns_per_tick;
	/* More than one thread could have held in all this time: the program wrote over the bin. */
	double most_ns = (double)(spans->sink->now_ns + MS_SECOND) * MS_MAX_HELD;
	if ((double)bin.count > most_ns || total_ns > most_ns) {
		spans->sink->dropped_events++;
		return NULL;
	}
	/* A thread may be cut off between two of its sums. */
	struct ms_holds_row row = { .count = (int64_t)bin.count,
				    .total_ns = llround(total_ns),
				    .max_ns = llround(
					    fmin(total_ns, (double)bin.max_ticks * ns_per_tick)) };
	MS_TRY(write_use(spans, bin.lock_class, bin.stack, &row.lock, &row.stack));
	return ms_writer_add(&spans->sink->writer, MS_TABLE_HOLDS, &row);
}

struct ms_error *ms_spans_write_nesting(const struct ms_thread_spans *spans,
					const struct ms_nesting_event *event)
{
	for (size_t i = 0; i <= event->held; i++) {
		const struct ms_lock_use *use = &event->uses[i];
		struct ms_nesting_row row = { .time_ns = ms_sink_time(spans->sink, event->time_ns),
					      .thread = spans->thread,
					      .held = i < event->held,
					      .instance = (int64_t)use->instance,
					      .flags = span_flags(use->flags) };
		MS_TRY(write_use(spans, use->lock_class, use->stack, &row.lock, &row.stack));
		MS_TRY(ms_writer_add(&spans->sink->writer, MS_TABLE_NESTINGS, &row));
	}
	return NULL;
}

struct ms_error *ms_spans_write_open(const struct ms_thread_spans *spans, int64_t end_ns,
				     int64_t flags)
{
	ms_vec_each (block, &spans->blocks) {
		int64_t until_ns = latest_end(block, end_ns);
		bool open = flags & MS_SPAN_OPEN && block == innermost_block(spans) &&
			    until_ns == end_ns;
		MS_TRY(write_block(spans, block, until_ns,
				   open ? flags : (flags & ~MS_SPAN_OPEN) | MS_SPAN_TIMED_OUT));
	}
	for (size_t i = 0; i < spans->stalls.list.count; i++)
		MS_TRY(write_span(spans, &spans->stalls, i, end_ns, flags));
	for (size_t i = 0; i < spans->passes.list.count; i++)
		MS_TRY(write_span(spans, &spans->passes, i, end_ns, flags));
	return NULL;
}

void ms_spans_keep_stacks(const struct ms_thread_spans *spans, uint32_t epoch)
{
	ms_vec_each (block, &spans->blocks)
		ms_raw_stack_keep(block->stack, epoch);
	ms_vec_each (stall, &spans->stalls.list)
		ms_raw_stack_keep(stall->trigger, epoch);
}

static void clear_kind(struct ms_live_spans *kind)
{
	ms_vec_each (span, &kind->list)
		free(span->name);
	ms_vec_free(&kind->list);
	kind->unkept = 0;
}

void ms_spans_clear(struct ms_thread_spans *spans)
{
	ms_vec_free(&spans->blocks);
	clear_kind(&spans->stalls);
	clear_kind(&spans->passes);
}
