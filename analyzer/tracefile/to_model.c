/* to_model.c: builds the model from the rows of a native trace, checking every number in them. */
#include "tracefile/decode.h"

#include <inttypes.h>
#include <string.h>

#include "tracefile/codes.h"

enum {
	SPAN_FLAGS = MS_SPAN_OPEN | MS_SPAN_SHARED | MS_SPAN_TIMED_OUT | MS_SPAN_TRY
};

static struct ms_error *check_range(const char *what, int64_t value, int64_t least, int64_t most)
{
	if (value >= least && value <= most)
		return NULL;
	return ms_error_new(MS_ERR_FORMAT, "%s %" PRId64 " is out of range", what, value);
}

static struct ms_error *check_amount(const char *what, int64_t value)
{
	return check_range(what, value, 0, MS_TIME_MAX);
}

static struct ms_error *add_amount(const char *what, int64_t *total, int64_t value)
{
	MS_TRY(check_amount(what, value));
	*total = (*total == MS_UNKNOWN ? 0 : *total) + value;
	return check_amount(what, *total);
}

static struct ms_error *undefined(const char *what, int64_t id)
{
	return ms_error_new(MS_ERR_FORMAT, "%s %" PRId64 " is not defined", what, id);
}

static struct ms_error *translate(const struct ms_id_table *table, const char *what, int64_t id,
				  uint32_t *out)
{
	if (id < 0 || (uint64_t)id >= table->ids.count)
		return undefined(what, id);
	*out = table->ids.items[id];
	return NULL;
}

static struct ms_error *string_of(const struct ms_model_builder *builder, int64_t id, uint32_t *out)
{
	return translate(&builder->strings, "string", id, out);
}

static struct ms_error *stack_of(const struct ms_model_builder *builder, int64_t id, uint32_t *out)
{
	return translate(&builder->stacks, "stack", id, out);
}

static uint32_t index_or_none(const struct ms_map *map, int64_t id)
{
	const uint64_t *found = ms_map_find(map, (uint64_t)id);
	return found ? (uint32_t)*found : MS_NONE;
}

static struct ms_error *index_of(const struct ms_map *map, const char *what, int64_t id,
				 uint32_t *out)
{
	*out = index_or_none(map, id);
	return *out == MS_NONE ? undefined(what, id) : NULL;
}

/* In a run of chunks from the middle of a recording, things may have begun before the first. */
static struct ms_error *time_of(const struct ms_model_builder *builder, int64_t time_ns,
				int64_t *out)
{
	*out = time_ns < builder->origin_ns ? builder->origin_ns : time_ns;
	return check_range("time", time_ns, 0, builder->end_ns);
}

static int64_t instance_of(const struct ms_model_builder *builder, uint32_t thread,
			   int64_t instance)
{
	if (instance / MS_ROW_SHARED_INSTANCE == 1)
		return instance;
	uint64_t process = builder->trace->threads.items[thread].process;
	return (int64_t)(((uint64_t)instance + process * 0x9e3779b97f4a7c15) & INT64_MAX);
}

static struct ms_error *add_frame(struct ms_model_builder *builder, const void *values)
{
	const struct ms_frame_row *row = values;
	struct ms_frame frame = { .line = (uint32_t)row->line, .flags = (uint32_t)row->flags };
	MS_TRY(check_range("line", row->line, 0, UINT32_MAX));
	MS_TRY(string_of(builder, row->function, &frame.function));
	MS_TRY(string_of(builder, row->file, &frame.file));
	MS_TRY(string_of(builder, row->module, &frame.module));
	uint32_t id;
	MS_TRY(ms_symbols_add_frame(&builder->trace->symbols, &frame, &id));
	return ms_vec_push(&builder->frames.ids, id);
}

static struct ms_error *add_stack(struct ms_model_builder *builder, const void *values)
{
	const struct ms_stack_row *row = values;
	uint32_t frame = 0, caller = 0, id;
	MS_TRY(translate(&builder->frames, "frame", row->frame, &frame));
	MS_TRY(stack_of(builder, row->caller, &caller));
	MS_TRY(ms_symbols_add_stack(&builder->trace->symbols, frame, caller, &id));
	return ms_vec_push(&builder->stacks.ids, id);
}

static struct ms_error *add_run(struct ms_model_builder *builder, const void *values)
{
	const struct ms_run_row *row = values;
	struct ms_run *run = &builder->trace->run;
	MS_TRY(check_range("exit status", row->exit_status, MS_UNKNOWN, UINT8_MAX));
	MS_TRY(check_range("processor count", row->cpu_count, MS_UNKNOWN, INT32_MAX));
	MS_TRY(check_range("load average", row->load_milli, MS_UNKNOWN, INT32_MAX));
	MS_TRY(check_range("date", row->wall_start_ns, MS_UNKNOWN, INT64_MAX - builder->origin_ns));
	run->exit_status = row->exit_status;
	run->timed_out = row->timed_out;
	run->cpu_count = row->cpu_count;
	if (row->wall_start_ns != MS_UNKNOWN)
		run->wall_start_ns = row->wall_start_ns + builder->origin_ns;
	run->load_milli = ms_max(run->load_milli, row->load_milli);
	MS_TRY(add_amount("CPU time", &run->cpu_ns, row->cpu_ns));
	MS_TRY(add_amount("count of dropped events", &builder->trace->dropped_events,
			  row->dropped_events));
	if (row->broken_rule)
		MS_TRY(string_of(builder, row->broken_rule, &run->broken_rule));
	return string_of(builder, row->command, &run->command);
}

static struct ms_error *add_note(struct ms_model_builder *builder, const void *values)
{
	const struct ms_note_row *row = values;
	uint32_t id = 0;
	MS_TRY(string_of(builder, row->text, &id));
	const char *text = ms_trace_string(builder->trace, id);
	if (row->explains && row->explains == row->undercounts)
		return ms_trace_add_gap(builder->trace, MS_GAP_BLENDED,
					ms_observed_from_file(row->explains), "%s", text);
	/* A repeat must not cost the length of its text. */
	if (!ms_map_find(&builder->notes, id))
		MS_TRY(ms_map_put(&builder->notes, id, 1)
			       ?: ms_trace_warn(builder->trace, "%s", text));
	if (row->undercounts)
		MS_TRY(ms_trace_warn_undercount(
			builder->trace, ms_observed_from_file(row->undercounts), "%s", text));
	return ms_trace_explain_gap(builder->trace, ms_observed_from_file(row->explains), "%s",
				    text);
}

static struct ms_error *read_life(const struct ms_model_builder *builder, int64_t start_ns,
				  int64_t end_ns, int64_t *start_out, int64_t *end_out)
{
	*end_out = MS_NO_TIME;
	MS_TRY(time_of(builder, start_ns, start_out));
	return end_ns == MS_ROW_ALIVE ? NULL : time_of(builder, end_ns, end_out);
}

static struct ms_error *add_process(struct ms_model_builder *builder, const void *values)
{
	const struct ms_process_row *row = values;
	uint32_t index = index_or_none(&builder->processes, row->id);
	if (index == MS_NONE) {
		MS_TRY(ms_trace_add_process(builder->trace, NULL, 0, &index));
		MS_TRY(ms_map_put(&builder->processes, (uint64_t)row->id, index));
	}
	struct ms_process *process = &builder->trace->processes.items[index];
	MS_TRY(ms_vec_push(&builder->missing.processes, index));
	process->pid = row->pid;
	process->observed = ms_observed_from_file(row->observed);
	process->lacks_collector = row->observed & MS_FILE_NO_COLLECTOR;
	MS_TRY(string_of(builder, row->name, &process->name));
	return read_life(builder, row->start_ns, row->end_ns, &process->start_ns, &process->end_ns);
}

static struct ms_error *add_thread(struct ms_model_builder *builder, const void *values)
{
	const struct ms_thread_row *row = values;
	uint32_t process, index = index_or_none(&builder->threads, row->id);
	MS_TRY(index_of(&builder->processes, "process", row->process, &process));
	if (index == MS_NONE) {
		MS_TRY(ms_trace_add_thread(builder->trace, process, NULL, MS_THREAD_UNIT, &index));
		MS_TRY(ms_map_put(&builder->threads, (uint64_t)row->id, index));
	}
	struct ms_thread *thread = &builder->trace->threads.items[index];
	MS_TRY(ms_vec_push(&builder->missing.threads, index));
	thread->id = row->tid;
	thread->flags = row->of_runtime ? 0 : MS_THREAD_UNIT;
	/* A parent may be declared after its child, or never. */
	if (row->parent)
		MS_TRY(ms_map_put(&builder->parents, index, (uint64_t)row->parent));
	MS_TRY(string_of(builder, row->name, &thread->name));
	return read_life(builder, row->start_ns, row->end_ns, &thread->start_ns, &thread->end_ns);
}

static struct ms_error *add_lock(struct ms_model_builder *builder, const void *values)
{
	const struct ms_lock_def_row *row = values;
	uint32_t process, index = index_or_none(&builder->locks, row->id);
	MS_TRY(index_of(&builder->processes, "process", row->process, &process));
	if (index == MS_NONE) {
		MS_TRY(ms_trace_add_lock(builder->trace, process, NULL, MS_LOCK_MIXED, &index));
		MS_TRY(ms_map_put(&builder->locks, (uint64_t)row->id, index));
		if (row->earlier_instances)
			MS_TRY(add_amount("count of locks",
					  &builder->trace->locks.items[index].instances,
					  row->earlier_instances));
	}
	struct ms_lock *lock = &builder->trace->locks.items[index];
	/* A kind that a later version adds is still a lock. */
	lock->kind = row->kind >= 0 && row->kind < MS_LOCK_KIND_COUNT ? (uint32_t)row->kind
								      : MS_LOCK_MIXED;
	lock->flags = (uint32_t)row->flags;
	if (row->counted && lock->acquisitions == MS_UNKNOWN)
		lock->acquisitions = 0;
	MS_TRY(string_of(builder, row->label, &lock->label));
	return string_of(builder, row->name, &lock->name);
}

static struct ms_error *add_count(struct ms_model_builder *builder, const void *values)
{
	const struct ms_count_row *row = values;
	uint32_t index;
	MS_TRY(index_of(&builder->locks, "lock", row->lock, &index));
	struct ms_lock *lock = &builder->trace->locks.items[index];
	MS_TRY(add_amount("count of acquisitions", &lock->acquisitions, row->acquisitions));
	return row->instances ? add_amount("count of locks", &lock->instances, row->instances)
			      : NULL;
}

struct span {
	int64_t start_ns, end_ns;
	uint32_t thread;
	struct ms_trace *home;
};

static struct ms_error *read_span(struct ms_model_builder *builder, const struct ms_span_row *row,
				  struct span *span)
{
	span->home = row->flags & MS_ROW_PROVISIONAL ? &builder->open : builder->trace;
	MS_TRY(time_of(builder, row->start_ns, &span->start_ns));
	MS_TRY(check_amount("length", row->length_ns));
	MS_TRY(time_of(builder, row->start_ns + row->length_ns, &span->end_ns));
	return index_of(&builder->threads, "thread", row->thread, &span->thread);
}

static struct ms_error *add_stall(struct ms_model_builder *builder, const void *values)
{
	const struct ms_stall_row *row = values;
	struct span span;
	uint32_t label = 0;
	MS_TRY(read_span(builder, &row->span, &span));
	MS_TRY(check_range("cause", row->cause, 0, INT32_MAX));
	if (row->cause == MS_ROW_MARKING)
		return ms_vec_push(&builder->trace->unplaced,
				   (struct ms_unplaced){ span.start_ns, span.end_ns,
							 span.end_ns - span.start_ns,
							 ms_process_of(builder->trace, span.thread),
							 1, MS_CAUSE_ASSIST });
	enum ms_cause cause = ms_cause_from_file(row->cause);
	if (cause == MS_CAUSE_COUNT) {
		builder->has_newer_causes = true;
		return NULL;
	}
	MS_TRY(string_of(builder, row->label, &label));
	if ((builder->needs & MS_WHOLE_PAUSES) && cause == MS_CAUSE_STW)
		span.start_ns = row->span.start_ns;
	return ms_vec_push(
		&span.home->stalls,
		(struct ms_stall){ .start_ns = span.start_ns,
				   .end_ns = span.end_ns,
				   .process = builder->trace->threads.items[span.thread].process,
				   .thread = span.thread,
				   .task = MS_NONE,
				   .label = label,
				   .cause = cause,
				   .reach = row->span.flags & MS_ROW_GLOBAL_LOCK
						    ? MS_REACH_GLOBAL_LOCK
						    : MS_REACH_USUAL,
				   .flags = row->span.flags & MS_SPAN_OPEN });
}

static struct ms_error *add_trigger(struct ms_model_builder *builder, const void *values)
{
	const struct ms_trigger_row *row = values;
	struct ms_pause_trigger trigger = { 0 };
	MS_TRY(time_of(builder, row->time_ns, &trigger.time_ns));
	MS_TRY(index_of(&builder->threads, "thread", row->thread, &trigger.thread));
	MS_TRY(stack_of(builder, row->stack, &trigger.stack));
	return ms_vec_push(&builder->trace->triggers, trigger);
}

static struct ms_error *add_idle(struct ms_model_builder *builder, const void *values)
{
	const struct ms_idle_row *row = values;
	struct span span;
	MS_TRY(read_span(builder, &row->span, &span));
	struct ms_block idle = { .start_ns = span.start_ns,
				 .end_ns = span.end_ns,
				 .object = row->object
						   ? instance_of(builder, span.thread, row->object)
						   : MS_UNKNOWN,
				 .thread = span.thread,
				 .kind = MS_BLOCK_IDLE,
				 .more = (uint8_t)row->more,
				 .flags = row->span.flags & SPAN_FLAGS };
	MS_TRY(check_range("count of summed idles", row->more, 0, UINT8_MAX));
	MS_TRY(string_of(builder, row->label, &idle.label));
	MS_TRY(stack_of(builder, row->stack, &idle.stack));
	return ms_blocks_add(&span.home->blocks, idle);
}

static struct ms_error *add_waiting(struct ms_model_builder *builder, struct ms_trace *home,
				    struct ms_block wait, int64_t lock, int64_t owner_seen_ns)
{
	MS_TRY(index_of(&builder->locks, "lock", lock, &wait.lock));
	if (builder->trace->locks.items[wait.lock].process !=
	    ms_process_of(builder->trace, wait.thread))
		return ms_error_new(MS_ERR_FORMAT, "a thread waits for a lock of another process");
	if (wait.flags & MS_SPAN_OPEN)
		MS_TRY(ms_map_put(&builder->owner_seen, wait.thread, (uint64_t)owner_seen_ns));
	return ms_blocks_add(&home->blocks, wait);
}

static struct ms_error *add_wait(struct ms_model_builder *builder, const void *values)
{
	const struct ms_wait_row *row = values;
	struct span span;
	MS_TRY(read_span(builder, &row->span, &span));
	struct ms_block wait = { .start_ns = span.start_ns,
				 .end_ns = span.end_ns,
				 .object = instance_of(builder, span.thread, row->instance),
				 .thread = span.thread,
				 .kind = MS_BLOCK_LOCK,
				 .flags = row->span.flags & SPAN_FLAGS,
				 .owner = index_or_none(&builder->threads, row->owner) };
	MS_TRY(stack_of(builder, row->stack, &wait.stack));
	return add_waiting(builder, span.home, wait, row->lock, row->owner_seen_ns);
}

static struct ms_error *add_sampled(struct ms_model_builder *builder, const void *values)
{
	static const uint16_t kinds[] = { [MS_SAMPLED_UNEXPLAINED] = MS_BLOCK_UNEXPLAINED,
					  [MS_SAMPLED_IDLE] = MS_BLOCK_IDLE,
					  [MS_SAMPLED_IO] = MS_BLOCK_IO,
					  [MS_SAMPLED_LOCK] = MS_BLOCK_LOCK };
	const struct ms_sampled_row *row = values;
	struct span span;
	MS_TRY(read_span(builder, &row->span, &span));
	struct ms_block block = {
		.start_ns = span.start_ns,
		.end_ns = span.end_ns,
		.object = row->object ? instance_of(builder, span.thread, row->object) : MS_UNKNOWN,
		.thread = span.thread,
		.owner = index_or_none(&builder->threads, row->owner),
		/* A reason that a later version adds explains nothing here. */
		.kind = kinds[(uint64_t)row->reason < MS_COUNT_OF(kinds) ? row->reason : 0],
		.flags = MS_SPAN_SAMPLED | (row->span.flags & SPAN_FLAGS)
	};
	MS_TRY(string_of(builder, row->label, &block.label));
	MS_TRY(stack_of(builder, row->stack, &block.stack));
	if (block.kind == MS_BLOCK_LOCK)
		return add_waiting(builder, span.home, block, row->lock, span.end_ns);
	return ms_blocks_add(&span.home->blocks, block);
}

static struct ms_error *add_times(struct ms_model_builder *builder, const void *values)
{
	const struct ms_times_row *row = values;
	struct span span;
	MS_TRY(read_span(builder, &row->span, &span));
	MS_TRY(check_range("running time", row->running_ns, 0, row->span.length_ns));
	MS_TRY(check_range("ready time", row->ready_ns, 0, row->span.length_ns - row->running_ns));
	/* It may have begun before the first chunk. */
	__int128 kept_ns = span.end_ns - span.start_ns, whole_ns = row->span.length_ns ?: 1;
	return ms_vec_push(&span.home->time_sums,
			   (struct ms_time_sum){ span.start_ns, span.end_ns,
						 (int64_t)(row->running_ns * kept_ns / whole_ns),
						 (int64_t)(row->ready_ns * kept_ns / whole_ns),
						 .thread = span.thread,
						 .is_provisional = span.home == &builder->open });
}

static struct ms_error *add_release(struct ms_model_builder *builder, const void *values)
{
	const struct ms_release_row *row = values;
	struct ms_wake release = { .read_ns = ms_min(ms_max(row->read_ns, 0), MS_TIME_MAX),
				   .none_asleep = row->none_asleep != 0 };
	MS_TRY(time_of(builder, row->time_ns, &release.time_ns));
	MS_TRY(index_of(&builder->threads, "thread", row->thread, &release.thread));
	MS_TRY(stack_of(builder, row->stack, &release.stack));
	release.object = instance_of(builder, release.thread, row->instance);
	return builder->selection ? ms_selection_offer(builder->selection, &release, builder->trace)
				  : ms_wakes_add(&builder->trace->wakes, release);
}

static struct ms_error *add_pass(struct ms_model_builder *builder, const void *values)
{
	const struct ms_pass_run_row *row = values;
	struct span span;
	MS_TRY(read_span(builder, &row->span, &span));
	struct ms_pass pass = { .start_ns = span.start_ns,
				.end_ns = span.end_ns,
				.thread = span.thread,
				.flags = (uint32_t)row->span.flags & SPAN_FLAGS,
				.depth = (uint32_t)row->depth };
	MS_TRY(check_range("depth", row->depth, 0, INT32_MAX));
	MS_TRY(string_of(builder, row->name, &pass.name));
	return ms_vec_push(&span.home->passes, pass);
}

static struct ms_error *add_holds(struct ms_model_builder *builder, const void *values)
{
	const struct ms_holds_row *row = values;
	struct ms_holds holds = { .count = row->count,
				  .total_ns = row->total_ns,
				  .max_ns = row->max_ns };
	MS_TRY(check_range("count of holds", row->count, 1, MS_TIME_MAX));
	MS_TRY(check_range("longest hold", row->max_ns, 0, row->total_ns));
	MS_TRY(index_of(&builder->locks, "lock", row->lock, &holds.lock));
	MS_TRY(stack_of(builder, row->stack, &holds.stack));
	return ms_vec_push(&builder->trace->holds, holds);
}

static struct ms_error *add_nesting(struct ms_model_builder *builder, const void *values)
{
	const struct ms_nesting_row *row = values;
	struct ms_trace *trace = builder->trace;
	struct ms_nesting taken = { .flags = (uint32_t)row->flags & SPAN_FLAGS };
	MS_TRY(time_of(builder, row->time_ns, &taken.time_ns));
	MS_TRY(index_of(&builder->threads, "thread", row->thread, &taken.thread));
	MS_TRY(index_of(&builder->locks, "lock", row->lock, &taken.lock));
	MS_TRY(stack_of(builder, row->stack, &taken.stack));
	taken.instance = instance_of(builder, taken.thread, row->instance);
	if (row->held)
		return ms_vec_push(&trace->held, (struct ms_held){ taken.instance, taken.lock,
								   taken.stack, taken.flags });
	taken.first_held = builder->first_held;
	taken.held_count = (uint32_t)trace->held.count - builder->first_held;
	builder->first_held = (uint32_t)trace->held.count;
	return ms_vec_push(&trace->nestings, taken);
}

static struct ms_error *add_bulk(struct ms_model_builder *builder, const void *values)
{
	const struct ms_bulk_row *row = values;
	struct ms_span chunk = { builder->start_ns, builder->end_ns };
	uint32_t thread;
	MS_TRY(index_of(&builder->threads, "thread", row->thread, &thread));
	builder->selects_bulk |=
		row->table == MS_TABLE_RELEASES
			? ms_selection_keeps_wakes(builder->selection,
						   instance_of(builder, thread, row->instance),
						   chunk)
			: ms_selection_keeps(builder->selection, thread, chunk);
	return NULL;
}

static struct ms_error *(*const add_row[MS_TABLE_COUNT])(struct ms_model_builder *builder,
							 const void *values) = {
	[MS_TABLE_FRAMES] = add_frame,	    [MS_TABLE_STACKS] = add_stack,
	[MS_TABLE_RUN] = add_run,	    [MS_TABLE_NOTES] = add_note,
	[MS_TABLE_PROCESSES] = add_process, [MS_TABLE_THREADS] = add_thread,
	[MS_TABLE_LOCKS] = add_lock,	    [MS_TABLE_COUNTS] = add_count,
	[MS_TABLE_STALLS] = add_stall,	    [MS_TABLE_TRIGGERS] = add_trigger,
	[MS_TABLE_IDLES] = add_idle,	    [MS_TABLE_WAITS] = add_wait,
	[MS_TABLE_RELEASES] = add_release,  [MS_TABLE_PASSES] = add_pass,
	[MS_TABLE_HOLDS] = add_holds,	    [MS_TABLE_NESTINGS] = add_nesting,
	[MS_TABLE_TIMES] = add_times,	    [MS_TABLE_SAMPLED] = add_sampled,
	[MS_TABLE_BULK] = add_bulk,
};

struct ms_error *ms_builder_add_row(struct ms_model_builder *builder, enum ms_file_table table,
				    const int64_t *values, size_t count)
{
	for (size_t i = 0; add_row[table] && i < count; i++)
		MS_TRY(add_row[table](builder, values + i * ms_table_columns(table)));
	return NULL;
}

struct ms_error *ms_builder_add_string(struct ms_model_builder *builder,
				       const struct ms_reader *text)
{
	uint32_t id;
	MS_TRY(ms_symbols_add_text(&builder->trace->symbols, (const char *)text->data, text->size,
				   &id));
	return ms_vec_push(&builder->strings.ids, id);
}

struct ms_error *ms_builder_begin_chunk(struct ms_model_builder *builder, unsigned flags,
					int64_t start_ns, int64_t end_ns)
{
	bool after_gap = builder->started && start_ns > builder->end_ns;
	if ((!builder->started || after_gap) && !(flags & MS_CHUNK_RESTART))
		return ms_error_new(MS_ERR_FORMAT, "it continues an earlier one, which is missing");
	MS_TRY(check_range("start time", start_ns, builder->end_ns, MS_TIME_MAX));
	MS_TRY(check_range("end time", end_ns, start_ns, MS_TIME_MAX));
	if (!builder->started)
		builder->origin_ns = start_ns;
	if (!builder->started && builder->selection && !builder->selection->is_known)
		ms_selection_begin(builder->selection,
				   ms_span_shift(builder->trace->wanted, start_ns));
	if (after_gap)
		MS_TRY(ms_missing_add(&builder->missing, builder->trace, &builder->open,
				      (struct ms_span){ builder->end_ns, start_ns }));
	builder->trace->names_are_commands = true;
	builder->started = true;
	builder->selects_bulk = false;
	builder->start_ns = start_ns;
	builder->end_ns = end_ns;
	ms_trace_cover(builder->trace, start_ns);
	ms_trace_cover(builder->trace, end_ns);
	builder->open.stalls.count = builder->open.blocks.count = builder->open.passes.count = 0;
	builder->open.time_sums.count = 0;
	if (!(flags & MS_CHUNK_RESTART))
		return NULL;
	builder->strings.ids.count = builder->frames.ids.count = builder->stacks.ids.count = 0;
	MS_TRY(ms_vec_push(&builder->strings.ids, 0));
	return ms_vec_push(&builder->stacks.ids, 0);
}

void ms_builder_free(struct ms_model_builder *builder)
{
	ms_vec_free(&builder->strings.ids);
	ms_vec_free(&builder->frames.ids);
	ms_vec_free(&builder->stacks.ids);
	ms_map_free(&builder->processes);
	ms_map_free(&builder->threads);
	ms_map_free(&builder->locks);
	ms_map_free(&builder->owner_seen);
	ms_map_free(&builder->notes);
	ms_map_free(&builder->parents);
	ms_trace_free(&builder->open);
	ms_missing_free(&builder->missing);
}
