#include "record/session/samples.h"

#include <string.h>

#include "record/session/times.h"

struct ms_sampled_module {
	uint32_t number; /* the symbolizer's */
	bool is_collector;
};

static size_t count_slots(void *context)
{
	const struct ms_samples *samples = context;
	uint32_t used = samples->threads->arena->shared->slot_pool.used;
	return MIN(used, MS_MAX_SLOTS);
}

static bool find_in_slot(void *context, size_t index, struct ms_sampled_thread *thread)
{
	const struct ms_samples *samples = context;
	const struct ms_slot *slot = &samples->threads->arena->shared->slots[index];
	if (!slot->live || slot->of_runtime || (slot->watched && ms_life_ended(&slot->life)))
		return false;
	*thread =
		(struct ms_sampled_thread){ .key = ms_pair_key(slot->process, (uint32_t)slot->tid),
					    .image = slot->process,
					    .pid = slot->pid,
					    .tid = slot->tid,
					    .unhooked = ms_slot_is_unhooked(slot),
					    .announced = (slot->in_block || slot->muted) &&
							 !slot->in_gap,
					    .announcements = slot->blocks_begun,
					    .python = { slot->python_layout, slot->python_thread },
					    .gil_holder = slot->gil_holder };
	return thread->key && slot->pid_namespace == samples->processes->pid_namespace;
}

void ms_samples_start(struct ms_samples *samples)
{
	struct ms_sampler_source source = { samples, count_slots, find_in_slot };
	samples->failure = ms_sampler_start(&source, &samples->sampler);
	samples->processes->why_untimed = samples->failure ? samples->failure->message : NULL;
}

struct ms_error *ms_samples_take(struct ms_samples *samples)
{
	if (!samples->sampler)
		return NULL;
	MS_TRY(ms_sampler_take(samples->sampler, &samples->batch));
	ms_vec_each (file, &samples->batch.modules) {
		const char *name = strrchr(file->path, '/');
		struct ms_sampled_module module = {
			.is_collector = name && strcmp(name + 1, MS_COLLECTOR_FILE) == 0
		};
		MS_TRY(ms_symbolizer_add_module(&samples->threads->sink->symbolizer, file,
						&module.number));
		MS_TRY(ms_vec_push(&samples->modules, module));
	}
	ms_vec_each (frame, &samples->batch.python_frames) {
		struct ms_source_frame source = { frame->names.function, frame->names.file,
						  .line = (int)frame->line };
		MS_TRY(ms_symbolizer_define(&samples->threads->sink->symbolizer, frame->id, &source,
					    ms_python_is_plumbing(&frame->names)));
	}
	return NULL;
}

/* From the sampler's numbering of modules to the symbolizer's; 0 if it is in the collector. */
static uint64_t renumber(const struct ms_samples *samples, uint64_t address)
{
	if (!ms_address_module(address))
		return address;
	const struct ms_sampled_module *module =
		&samples->modules.items[ms_address_module(address) - 1];
	return module->is_collector ? 0
				    : (uint64_t)module->number << MS_MODULE_SHIFT |
					      ms_address_offset(address) | (address & MS_PLUMBING);
}

static struct ms_error *define_stack(const struct ms_samples *samples,
				     struct ms_live_process *process,
				     const struct ms_sampled_stack *sampled, uint64_t *id)
{
	uint32_t epoch = samples->threads->sink->writer.segment;
	union {
		struct ms_stack_event event;
		uint64_t room[sizeof(struct ms_stack_event) / sizeof(uint64_t) + MS_MAX_FRAMES];
	} stack;
	struct ms_stack_event *event = &stack.event;
	*event =
		(struct ms_stack_event){ .flags = sampled->cut ? MS_STACK_CUT : 0, .epoch = epoch };
	for (size_t i = 0; i < sampled->depth; i++) {
		uint64_t frame =
			renumber(samples, samples->batch.frames.items[sampled->first_frame + i]);
		if (frame)
			event->frames[event->depth++] = frame;
	}
	*id = event->id =
		ms_hash_bytes(event->frames, event->depth * sizeof *event->frames) + sampled->cut;
	MS_TRY(ms_raw_stacks_define(&process->stacks, event));
	if (process->why_unhooked && !process->unseen_locks) {
		MS_TRY(ms_runtimes_find_locks(samples->threads->sink, samples->runtime_signs,
					      event->frames, event->depth, &process->unseen_locks));
		if (process->unseen_locks)
			process->segment = 0;
	}
	ms_raw_stack_keep(ms_raw_stacks_find(&process->stacks, *id), epoch);
	return NULL;
}

static struct ms_live_thread *thread_with_key(const struct ms_samples *samples, uint64_t key)
{
	return ms_threads_find(samples->threads, (uint32_t)(key >> 32), (int32_t)key);
}

/* Only hooks can tell a semaphore that is a lock from one that signals. */
static struct ms_error *doubt_semaphore(struct ms_sink *sink, struct ms_live_process *process,
					struct ms_raw_stack *stack)
{
	struct ms_stack_summary summary;
	if (!process->why_unhooked || process->unseen_locks)
		return NULL;
	MS_TRY(ms_raw_stack_summarize(stack, sink, &summary));
	if (summary.on_semaphore) {
		process->unseen_locks = "semaphores";
		process->segment = 0;
	}
	return NULL;
}

static struct ms_error *classify_futex(const struct ms_samples *samples,
				       const struct ms_live_thread *thread,
				       const struct ms_thread_sample *sample,
				       struct ms_block_site *site)
{
	struct ms_live_process *process = thread->process;
	struct ms_futex_event event = { .instance = site->object,
					.word = renumber(samples, sample->word) };
	struct ms_raw_stack *stack = ms_raw_stacks_find(&process->stacks, site->stack);
	struct ms_sink *sink = samples->threads->sink;
	const struct ms_live_thread *owner = thread_with_key(samples, sample->owner);
	site->owner = owner ? owner->id : 0;
	/* An owner shows a mutex for what it is, even in stripped code or under a condition wait.
	 */
	if (owner || site->reason == MS_SAMPLED_LOCK) {
		site->reason = MS_SAMPLED_LOCK;
		return ms_locks_of_sampled_futex(&process->locks, sink, stack, &event, true,
						 &site->lock);
	}
	if (!site->has_deadline)
		MS_TRY(doubt_semaphore(sink, process, stack));
	MS_TRY(ms_locks_of_sampled_futex(&process->locks, sink, stack, &event, false, &site->lock));
	if (site->lock == MS_NONE)
		site->reason = MS_SAMPLED_IDLE;
	else if (ms_locks_kind(&process->locks, site->lock) != MS_LOCK_UNCLASSIFIED)
		site->reason = MS_SAMPLED_LOCK;
	return NULL;
}

static struct ms_error *find_site(const struct ms_samples *samples,
				  const struct ms_live_thread *thread,
				  const struct ms_thread_sample *sample, struct ms_block_site *site)
{
	const struct ms_blocking_call *call = &sample->call;
	*site = (struct ms_block_site){ call->label, call->reason,
					.has_deadline = call->has_deadline,
					.object = call->word ? call->word | MS_FUTEX_INSTANCE : 0 };
	if (sample->stack.depth || sample->stack.cut)
		MS_TRY(define_stack(samples, thread->process, &sample->stack, &site->stack));
	if (call->lock)
		return ms_locks_of_name(&thread->process->locks, call->lock, MS_LOCK_MUTEX, 0,
					&site->lock);
	if (!call->is_futex)
		return NULL;
	/* No hook times this part of a wait for the GIL, which is long only if a thread was
	 * preempted. */
	const struct ms_live_locks *locks = &thread->process->locks;
	uint64_t gil = ms_locks_gil_around(locks, call->word);
	if (!gil)
		return classify_futex(samples, thread, sample, site);
	site->reason = MS_SAMPLED_LOCK;
	site->lock = locks->gil - 1;
	site->object = gil;
	return NULL;
}

/* Where no release is seen, each sight of a mutex's owner stands for one, and so takes the blame
 * for the waiting since the last. */
static struct ms_error *take_owner(const struct ms_samples *samples, struct ms_live_thread *waiter,
				   const struct ms_thread_sample *sample)
{
	struct ms_sink *sink = samples->threads->sink;
	struct ms_block_site *site = ms_timeline_site(&waiter->timeline);
	const struct ms_live_thread *owner = thread_with_key(samples, sample->owner);
	/* At the first look, the owner may not have been found among the threads yet. */
	if (site && owner && site->object && site->reason == MS_SAMPLED_UNEXPLAINED)
		MS_TRY(classify_futex(samples, waiter, sample, site));
	if (!site || site->reason != MS_SAMPLED_LOCK)
		return NULL;
	site->owner = owner ? owner->id : 0;
	site->owner_confirmed = !sample->call.label;
	if (!owner || owner == waiter || !ms_slot_is_unhooked(waiter->slot))
		return NULL;
	uint64_t stack = 0;
	if (sample->owner_stack.depth)
		MS_TRY(define_stack(samples, waiter->process, &sample->owner_stack, &stack));
	struct ms_release_row row = { .time_ns = ms_sink_time(sink, sample->reading.time_ns),
				      .thread = owner->id,
				      .instance = (int64_t)site->object };
	MS_TRY(ms_raw_stack_write(ms_raw_stacks_find(&waiter->process->stacks, stack), sink,
				  &row.stack));
	return ms_writer_add(&sink->writer, MS_TABLE_RELEASES, &row);
}

/* The sampler cannot tell once a signal handler has waited within a wait. */
static bool is_in_hooked_block(const struct ms_live_thread *thread, int64_t clock_ns)
{
	const struct ms_thread_spans *spans = &thread->spans;
	return spans->blocks.count && !thread->slot->in_gap &&
	       spans->blocks.items[0].start_ns <= ms_sink_time(spans->sink, clock_ns);
}

static void take_refusals(struct ms_live_process *process, unsigned refusals)
{
	if (refusals & MS_REFUSED_TIMES && !process->why_untimed) {
		process->why_untimed = "/proc hides it, as `hidepid` does for another user's";
		process->segment = 0;
	}
	if (refusals & (MS_REFUSED_CALLS | MS_REFUSED_MEMORY) && !process->refuses_stacks) {
		process->refuses_stacks = true;
		process->segment = 0;
	}
}

struct ms_error *ms_samples_deliver_gil_holders(struct ms_samples *samples)
{
	ms_vec_each (sample, &samples->batch.samples) {
		struct ms_live_thread *holder = sample->awaits_gil && sample->owner_stack.depth
							? thread_with_key(samples, sample->owner)
							: NULL;
		if (!holder)
			continue;
		struct ms_sink *sink = samples->threads->sink;
		struct ms_gil_sample look = { ms_sink_time(sink, sample->reading.time_ns),
					      .end_ns = ms_sink_time(sink, sample->unwound_ns) };
		MS_TRY(define_stack(samples, holder->process, &sample->owner_stack, &look.stack));
		MS_TRY(ms_gil_holds_add(&holder->gil_holds, look, holder->last_ns));
	}
	return NULL;
}

struct ms_error *ms_samples_deliver(struct ms_samples *samples)
{
	ms_vec_each (sample, &samples->batch.samples) {
		struct ms_live_thread *thread = thread_with_key(samples, sample->key);
		if (!thread)
			continue;
		take_refusals(thread->process, sample->refusals);
		if (sample->refusals & MS_REFUSED_TIMES)
			continue;
		struct ms_block_site site = { 0 };
		if (sample->call.label && !is_in_hooked_block(thread, sample->reading.time_ns))
			MS_TRY(find_site(samples, thread, sample, &site));
		MS_TRY(ms_times_add(&thread->timeline, &thread->spans, thread->slot,
				    sample->reading, &site));
		if (sample->read_mutex)
			MS_TRY(take_owner(samples, thread, sample));
		thread->last_ns = MAX(thread->last_ns, thread->timeline.last.time_ns);
		ms_process_seen_at(thread->process, thread->last_ns);
	}
	return NULL;
}

void ms_samples_free(struct ms_samples *samples)
{
	ms_sampler_free(samples->sampler);
	ms_error_free(samples->failure);
	ms_sample_batch_free(&samples->batch);
	ms_vec_free(&samples->modules);
}
