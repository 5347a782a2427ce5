#include "record/session/threads.h"

#include <string.h>

#include "record/process/pids.h"

enum {
	NAMES_PER_CHECKPOINT = 16
};

/* For how long a program may take to load. */
#define LOADING_NS (10 * MS_SECOND)

/* A retired thread whose counters may go on in the next program of its pid. */
struct ms_former_image {
	int32_t pid;
	int64_t retired_ns;
	struct ms_sched_reading last; /* its time is 0 if they were not read */
};

static void copy_name(char to[16], const char *from)
{
	memset(to, 0, 16);
	memcpy(to, from, strnlen(from, 15));
}

void ms_thread_rename(struct ms_live_thread *thread, const char *name)
{
	if (strncmp(thread->name, name, sizeof thread->name - 1) != 0) {
		copy_name(thread->name, name);
		if (strncmp(thread->given_name, name, strlen(thread->name)) != 0)
			thread->given_name[0] = '\0';
		thread->segment = 0;
	}
}

void ms_thread_give_name(struct ms_live_thread *thread, const char *name)
{
	size_t length = strnlen(name, sizeof thread->given_name - 1);
	while (length && (name[length] & 0xc0) == 0x80) /* within a character */
		length--;
	memcpy(thread->given_name, name, length);
	thread->given_name[length] = '\0';
	thread->segment = 0;
}

static uint64_t key_of(uint32_t process, int32_t tid)
{
	return ms_pair_key(process, (uint32_t)tid);
}

struct ms_live_thread *ms_threads_find(const struct ms_threads *threads, uint32_t process,
				       int32_t tid)
{
	const uint64_t *found = ms_map_find(&threads->slots, key_of(process, tid));
	return found ? &threads->by_slot.items[*found] : NULL;
}

struct ms_live_thread *ms_threads_find_handle(const struct ms_threads *threads,
					      const struct ms_live_process *process,
					      uint64_t handle)
{
	ms_threads_each (thread, threads)
		if (thread->process == process && !thread->dead && thread->slot->handle == handle)
			return thread;
	return NULL;
}

int64_t ms_threads_find_id(const struct ms_threads *threads, uint32_t process, int32_t tid)
{
	const struct ms_live_thread *living = ms_threads_find(threads, process, tid);
	if (living)
		return living->id;
	uint64_t key = key_of(process, tid);
	const uint64_t *ended =
		ms_map_find(&threads->ended[0], key) ?: ms_map_find(&threads->ended[1], key);
	return ended ? (int64_t)*ended : 0;
}

/* It may have ended before its child showed itself. Returns 0 if it is not known. */
static int64_t find_parent(const struct ms_threads *threads, const struct ms_slot *child)
{
	const struct ms_live_thread *living =
		ms_threads_find(threads, child->parent_process, child->parent_tid);
	return living && living->slot == child
		       ? 0
		       : ms_threads_find_id(threads, child->parent_process, child->parent_tid);
}

/* A thread's counters go on through exec. Returns false if they did, but nobody had read them. */
static bool take_former_counters(struct ms_threads *threads, const struct ms_slot *slot,
				 struct ms_sched_reading *before)
{
	bool found = false;
	*before = (struct ms_sched_reading){ 0 };
	for (size_t i = 0; i < threads->by_slot.count; i++) {
		const struct ms_slot *other = &threads->arena->shared->slots[i];
		if (!other->live || other->pid != slot->pid || other->process >= slot->process ||
		    other->pid_namespace != slot->pid_namespace || other->exit_ns)
			continue;
		found = true;
		if (other->last_times.time_ns > before->time_ns)
			*before = ms_times_reading(&other->last_times);
	}
	ms_vec_each (former, &threads->former_images) {
		found |= former->pid == slot->pid;
		if (former->pid == slot->pid && former->last.time_ns > before->time_ns)
			*before = former->last;
	}
	ms_vec_keep(former, &threads->former_images, former->pid != slot->pid);
	return !found || before->time_ns;
}

static struct ms_times_row find_lead_in(struct ms_threads *threads, const struct ms_slot *slot)
{
	struct ms_sched_reading before = { 0 };
	if (slot->tid == slot->pid && !take_former_counters(threads, slot, &before))
		return (struct ms_times_row){ .span.start_ns =
						      ms_sink_time(threads->sink, slot->start_ns) };
	return ms_times_lead_in(threads->sink, slot, &before);
}

static struct ms_error *adopt(struct ms_threads *threads, struct ms_processes *processes,
			      size_t index)
{
	struct ms_sink *sink = threads->sink;
	struct ms_slot *slot = &threads->arena->shared->slots[index];
	struct ms_live_thread *thread = &threads->by_slot.items[index];
	ms_sink_read_clock(sink);
	struct ms_times_row lead_in = find_lead_in(threads, slot);
	int64_t start_ns = lead_in.span.start_ns;
	struct ms_live_process *process;
	MS_TRY(ms_processes_add_thread(processes, sink, slot, start_ns, &process));
	struct ms_stream_cursor start = { slot->first_block, 0 };
	int64_t id = ++sink->last_id;
	*thread = (struct ms_live_thread){
		.slot = slot,
		.process = process,
		.id = id,
		.parent = find_parent(threads, slot),
		.start_ns = start_ns,
		.last_ns = start_ns + lead_in.span.length_ns,
		.tid = slot->tid,
		.stream = { start, start, start },
		.spans = { .sink = sink, .process = process, .thread = id }
	};
	copy_name(thread->slot_name, slot->name);
	copy_name(thread->name, thread->slot_name);
	MS_TRY(ms_times_begin(&thread->timeline, &thread->spans, slot, lead_in));
	return ms_map_put(&threads->slots, key_of(process->number, thread->tid), index);
}

struct ms_error *ms_threads_adopt_new(struct ms_threads *threads, struct ms_processes *processes)
{
	const struct ms_arena *arena = threads->arena->shared;
	uint32_t used = arena->slot_pool.used;
	if (used > threads->by_slot.count && used <= MS_MAX_SLOTS)
		MS_TRY(ms_vec_resize(&threads->by_slot, used));
	for (size_t i = 0; i < threads->by_slot.count; i++)
		if (!threads->by_slot.items[i].slot && arena->slots[i].live)
			MS_TRY(adopt(threads, processes, i));
	return NULL;
}

struct ms_error *ms_threads_read_slot(struct ms_threads *threads, struct ms_live_thread *thread)
{
	struct ms_slot *slot = thread->slot;
	uint64_t dropped = slot->dropped;
	threads->sink->dropped_events += (uint32_t)(dropped - thread->dropped);
	thread->dropped = dropped;
	if (atomic_exchange(&slot->held_too_many, false))
		MS_TRY(ms_sink_note(threads->sink, 0, 0,
				    "A thread of `%s` held more than %d locks at once; the rest "
				    "have no hold time or order, and count as dropped events.",
				    thread->process->command, MS_MAX_HELD));
	if (strncmp(thread->slot_name, slot->name, sizeof thread->slot_name - 1) != 0) {
		copy_name(thread->slot_name, slot->name);
		ms_thread_rename(thread, thread->slot_name);
	}
	return ms_locks_read_counters(&thread->process->locks, threads->arena, slot,
				      &thread->counters);
}

static struct ms_error *declare(struct ms_threads *threads, struct ms_live_thread *thread,
				int64_t end_ns)
{
	struct ms_writer *writer = &threads->sink->writer;
	/* Slots are adopted in order, so a parent may have been found after its child. */
	if (!thread->parent && !thread->segment)
		thread->parent = find_parent(threads, thread->slot);
	struct ms_thread_row row = { .start_ns = thread->start_ns,
				     .id = thread->id,
				     .end_ns = end_ns,
				     .tid = thread->tid,
				     .process = thread->process->id,
				     .parent = thread->parent,
				     .of_runtime = thread->slot->of_runtime != 0 };
	thread->of_runtime = row.of_runtime;
	MS_TRY(ms_writer_string(writer, *thread->given_name ? thread->given_name : thread->name,
				&row.name));
	thread->segment = writer->segment;
	return ms_writer_add(writer, MS_TABLE_THREADS, &row);
}

/* After events were dropped, what seems open may have ended unseen. */
static struct ms_error *write_open(const struct ms_live_thread *thread, int64_t end_ns,
				   int64_t flags)
{
	return thread->slot->in_gap || thread->process->absence
		       ? NULL
		       : ms_spans_write_open(&thread->spans, end_ns, flags);
}

static int64_t end_of(const struct ms_sink *sink, const struct ms_live_thread *thread)
{
	if (thread->slot->exit_ns)
		return MAX(ms_sink_time(sink, thread->slot->exit_ns), thread->last_ns);
	if (thread->vanished)
		return thread->last_ns;
	/* The rest of its call of exec counts for the next program. */
	if (thread->dead && thread->process->execs && thread->slot->last_times.time_ns)
		return MAX(ms_sink_time(sink, thread->slot->last_times.time_ns), thread->start_ns);
	/* It ended with its process: when that said it would, or else at some time before now. */
	return thread->dead && thread->process->exiting ? thread->process->seen_ns : sink->now_ns;
}

/* It was between a release and the event for it, so all that is known of its stack is one frame. */
static struct ms_error *write_unrecorded_release(struct ms_sink *sink,
						 const struct ms_live_thread *thread)
{
	const struct ms_unrecorded_release *release = &thread->slot->release;
	int64_t time_ns = release->time_ns;
	uint64_t site = release->site;
	if (!time_ns || !site)
		return NULL;
	uint32_t stack;
	MS_TRY(ms_symbolizer_stack(&sink->symbolizer, &site, 1, MS_STACK_CUT, &sink->writer.symbols,
				   &stack));
	return ms_writer_add(&sink->writer, MS_TABLE_RELEASES,
			     &(struct ms_release_row){ ms_sink_time(sink, time_ns), thread->id,
						       (int64_t)release->instance, stack, 0, 0 });
}

static void free_thread(struct ms_live_thread *thread)
{
	ms_spans_clear(&thread->spans);
	ms_timeline_free(&thread->timeline);
	ms_gil_holds_free(&thread->gil_holds);
	ms_vec_free(&thread->counters.by_class);
	thread->slot = NULL;
}

static struct ms_error *remember_image(struct ms_threads *threads,
				       const struct ms_live_thread *thread)
{
	const struct ms_live_process *process = thread->process;
	struct ms_former_image former = { process->pid, threads->sink->now_ns,
					  ms_times_reading(&thread->slot->last_times) };
	bool may_go_on = process->execs ? former.last.time_ns && !thread->slot->exit_ns
					: !process->exiting && thread->tid == process->pid;
	return may_go_on && !process->replaced ? ms_vec_push(&threads->former_images, former)
					       : NULL;
}

struct ms_error *ms_threads_retire(struct ms_threads *threads, struct ms_live_thread *thread)
{
	const struct ms_arena_host *arena = threads->arena;
	int64_t end_ns = end_of(threads->sink, thread);
	MS_TRY(ms_threads_read_slot(threads, thread));
	const struct ms_hold_bin *bins = ms_arena_block(arena, thread->slot->bins_block);
	for (size_t i = 0; bins && i < MS_HOLD_BINS; i++)
		MS_TRY(ms_spans_write_holds(&thread->spans, bins[i], arena->ns_per_tick));
	MS_TRY(write_unrecorded_release(threads->sink, thread));
	/* A thread that ended by itself, or was cancelled, is not still waiting. */
	int64_t open_flags =
		thread->slot->exit_ns || thread->vanished == MS_VANISHED_ALONE ? 0 : MS_SPAN_OPEN;
	MS_TRY(write_open(thread, end_ns, open_flags));
	if (!thread->slot->of_runtime)
		MS_TRY(ms_times_end(&thread->timeline, &thread->spans, thread->slot, end_ns,
				    open_flags));
	MS_TRY(remember_image(threads, thread));
	MS_TRY(declare(threads, thread, end_ns));

	uint64_t key = key_of(thread->process->number, thread->tid);
	MS_TRY(ms_map_put(&threads->ended[0], key, (uint64_t)thread->id));
	if (ms_threads_find(threads, thread->process->number, thread->tid) == thread)
		ms_map_remove(&threads->slots, key);
	ms_process_remove_thread(thread->process, end_ns);
	if (thread->dead) {
		ms_arena_free_block(arena, thread->stream.consumed.block);
		ms_arena_free_slot(arena, thread->slot);
	}
	free_thread(thread);
	return NULL;
}

static bool has_died(const struct ms_live_thread *thread)
{
	/* The kernel does not mark a thread other than the first that calls exec. */
	if (thread->process->replaced || thread->vanished)
		return true;
	if (thread->slot->watched)
		return ms_life_ended(&thread->slot->life);
	return !thread->listed_ns && thread->process->reachable &&
	       ms_pid_is_gone(thread->process->pid);
}

void ms_threads_mark_dead(struct ms_threads *threads)
{
	ms_threads_each (thread, threads) {
		thread->dead = has_died(thread);
		if (!thread->dead)
			ms_process_seen_at(thread->process, threads->sink->now_ns);
	}
}

/* A thread that names itself with prctl tells us nothing until it ends, if then. */
static void read_kernel_name(struct ms_live_thread *thread)
{
	char name[16];
	if (ms_pid_thread_name(thread->process->pid, thread->tid, name) && !has_died(thread))
		ms_thread_rename(thread, name);
}

static struct ms_error *note_lack_of_room(struct ms_threads *threads)
{
	const struct ms_arena *arena = threads->arena->shared;
	struct ms_sink *sink = threads->sink;
	uint64_t refused = arena->refused_threads;
	sink->dropped_events += (uint32_t)(refused - threads->refused);
	threads->refused = refused;
	if (sink->dropped_events && refused && arena->slot_pool.used == arena->slot_pool.size)
		MS_TRY(ms_sink_note(sink, 0, 0,
				    "More than %d threads were alive at once; the rest were not "
				    "recorded, and count as dropped events.",
				    MS_MAX_SLOTS));
	if (!sink->dropped_events || arena->block_pool.used != arena->block_pool.size)
		return NULL;
	return ms_sink_note(sink, 0, 0,
			    "The buffer was full; a larger `record --buffer` may help.");
}

struct ms_error *ms_threads_checkpoint(struct ms_threads *threads, bool ending)
{
	size_t count = threads->by_slot.count;
	for (size_t i = 0; i < count && (ending || i < NAMES_PER_CHECKPOINT); i++) {
		struct ms_live_thread *thread =
			&threads->by_slot.items[threads->next_named++ % count];
		if (thread->slot && thread->process->reachable)
			read_kernel_name(thread);
	}
	ms_threads_each (thread, threads) {
		if (ending) {
			MS_TRY(ms_threads_retire(threads, thread));
			continue;
		}
		MS_TRY(write_open(thread, threads->sink->now_ns,
				  MS_SPAN_OPEN | MS_ROW_PROVISIONAL));
		bool of_runtime = thread->slot->of_runtime;
		if (!of_runtime)
			MS_TRY(ms_times_checkpoint(&thread->timeline, &thread->spans,
						   thread->slot));
		if (thread->segment != threads->sink->writer.segment ||
		    thread->of_runtime != of_runtime)
			MS_TRY(declare(threads, thread, MS_ROW_ALIVE));
	}
	ms_vec_keep(former, &threads->former_images,
		    threads->sink->now_ns - former->retired_ns < LOADING_NS);
	ms_map_free(&threads->ended[1]);
	threads->ended[1] = threads->ended[0];
	threads->ended[0] = (struct ms_map){ 0 };
	return note_lack_of_room(threads);
}

void ms_threads_free(struct ms_threads *threads)
{
	ms_threads_each (thread, threads)
		free_thread(thread);
	ms_vec_free(&threads->by_slot);
	ms_vec_free(&threads->former_images);
	ms_map_free(&threads->slots);
	ms_map_free(&threads->ended[0]);
	ms_map_free(&threads->ended[1]);
}
