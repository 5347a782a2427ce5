#include "record/session/dispatch.h"

#include <string.h>

#include "record/session/absences.h"
#include "record/session/locks/owners.h"

enum phase {
	ACTIVITY,
	DEFINITION
};

/* An event, and where it came from. */
struct delivery {
	struct ms_dispatcher *to;
	struct ms_sink *sink;
	enum phase phase;
	struct ms_live_thread *thread;
	struct ms_live_process *process;
	struct ms_thread_spans *spans;
	int64_t time_ns;
	union {
		char bytes[MS_BLOCK_SIZE];
		struct ms_event plain;
		struct ms_marking_event marking;
		struct ms_gil_event gil;
		struct ms_stack_event stack;
		struct ms_frame_event frame;
		struct ms_class_event lock_class;
		struct ms_process_event process;
		struct ms_launch_event launch;
		struct ms_name_event name;
		struct ms_hook_event hook;
		struct ms_observes_event observes;
		struct ms_block_event block;
		struct ms_unblock_event unblock;
		struct ms_hidden_wait_event hidden_wait;
		struct ms_wait_event wait;
		struct ms_futex_event futex;
		struct ms_libc_wait_event libc_wait;
		struct ms_idle_event idle;
		struct ms_semaphore_event semaphore;
		struct ms_file_wait_event file_wait;
		struct ms_resume_event resume;
		struct ms_release_event release;
		struct ms_stall_event stall;
		struct ms_pass_event pass;
		struct ms_holds_event holds;
		struct ms_nesting_event nesting;
	} event;
};

static struct ms_error *drop(struct delivery *d)
{
	d->sink->dropped_events++;
	return NULL;
}

static struct ms_error *search(struct delivery *d, const uint64_t *addresses, size_t count)
{
	return ms_runtimes_search(&d->process->runtimes, d->sink, &d->to->runtime_signs, addresses,
				  count);
}

static struct ms_error *on_stack(struct delivery *d)
{
	const struct ms_stack_event *event = &d->event.stack;
	if (event->depth > (event->size - sizeof *event) / sizeof *event->frames)
		return drop(d);
	MS_TRY(search(d, event->frames, event->depth));
	return ms_raw_stacks_define(&d->process->stacks, event);
}

static struct ms_error *on_frame(struct delivery *d)
{
	const struct ms_frame_event *event = &d->event.frame;
	size_t length = strlen(event->text);
	if (!length || length >= event->size - sizeof *event || !(event->id & MS_SOURCE_FRAME))
		return drop(d);
	struct ms_source_frame source = { event->text, event->text + length + 1,
					  .line = (int)event->line };
	return ms_symbolizer_define(&d->sink->symbolizer, event->id, &source, event->is_plumbing);
}

static struct ms_error *on_class(struct delivery *d)
{
	const struct ms_class_origin *origin = &d->event.lock_class.origin;
	MS_TRY(search(d, origin->frames, MIN(origin->depth, MS_NAMING_FRAMES)));
	return ms_locks_define(&d->process->locks, d->sink, &d->event.lock_class);
}

_Static_assert(MS_ARGUMENT_BREAK == MS_WORD_BREAK, "a secret may hold a space");

static struct ms_error *on_process(struct delivery *d)
{
	const struct ms_process_event *event = &d->event.process;
	MS_AUTO_FREE char *command = NULL;
	MS_TRY(ms_secrets_mask(&d->sink->secrets, event->text, &command));
	ms_processes_describe(d->to->processes, d->process, event, command);
	MS_TRY(event->forked
		       ? ms_runtimes_take_fork(&d->process->runtimes, event->hooked)
		       : ms_launches_settle(d->to->launches, d->process->pid,
					    ms_sink_time(d->sink, d->thread->slot->start_ns)));
	return search(d, &(uint64_t){ (uint64_t)event->executable << MS_MODULE_SHIFT }, 1);
}

static struct ms_error *on_exit_event(struct delivery *d)
{
	d->process->exiting = true;
	d->process->execs = false;
	return NULL;
}

static struct ms_error *on_absent(struct delivery *d)
{
	d->process->absence = ms_absence_reason(d->event.plain.detail);
	d->process->segment = 0;
	return NULL;
}

static struct ms_error *on_launch(struct delivery *d)
{
	const struct ms_launch_event *event = &d->event.launch;
	if (event->pid == d->process->pid)
		d->process->exiting = d->process->execs = event->status != MS_LAUNCH_FAILED;
	MS_AUTO_FREE char *path = NULL; /* from `system`, a whole command line */
	MS_TRY(ms_secrets_mask(&d->sink->secrets, event->text, &path));
	return ms_launches_add(d->to->launches, event->pid, d->process->reachable, d->time_ns,
			       event->status, path);
}

static struct ms_error *on_name(struct delivery *d)
{
	struct ms_live_thread *named =
		ms_threads_find(d->to->threads, d->process->number, d->event.name.tid);
	if (named && d->event.name.of_runtime)
		ms_thread_give_name(named, d->event.name.text);
	else if (named)
		ms_thread_rename(named, d->event.name.text);
	return NULL;
}

static struct ms_error *on_gap(struct delivery *d)
{
	ms_spans_clear(d->spans);
	ms_gil_holds_free(&d->thread->gil_holds);
	return NULL;
}

static struct ms_error *on_module(struct delivery *d)
{
	return search(d, &(uint64_t){ (uint64_t)d->event.plain.number << MS_MODULE_SHIFT }, 1);
}

static struct ms_error *on_hook(struct delivery *d)
{
	const struct ms_hook_event *event = &d->event.hook;
	return ms_runtimes_take_hook(&d->process->runtimes, event->runtime,
				     event->failed ? event->text : NULL);
}

static struct ms_error *on_advice(struct delivery *d)
{
	return ms_runtimes_take_advice(&d->process->runtimes, d->event.hook.runtime,
				       d->event.hook.text);
}

static struct ms_error *on_observes(struct delivery *d)
{
	return ms_runtimes_take_claim(&d->process->runtimes, d->sink, &d->to->runtime_signs,
				      &d->event.observes);
}

static struct ms_error *on_block(struct delivery *d)
{
	const struct ms_live_thread *owner =
		ms_threads_find(d->to->threads, d->process->number, d->event.block.owner);
	return ms_spans_begin_declared(d->spans, &d->event.block, owner ? owner->id : 0);
}

static struct ms_error *on_unblock(struct delivery *d)
{
	const struct ms_unblock_event *event = &d->event.unblock;
	struct ms_release_event release = { .time_ns = event->time_ns,
					    .stack = event->stack,
					    .instance = event->instance };
	/* One that is reported for it may come after its end. */
	struct ms_thread_spans waker = { .sink = d->sink,
					 .process = d->process,
					 .thread = ms_threads_find_id(
						 d->to->threads, d->process->number, event->tid) };
	const struct ms_thread_spans *spans = waker.thread == d->spans->thread ? d->spans : &waker;
	if (!waker.thread)
		return NULL;
	return event->ends_idle ? ms_spans_write_wake(spans, &release)
				: ms_releases_add(d->to->releases, spans, &release);
}

static struct ms_error *on_hidden_wait(struct delivery *d)
{
	const struct ms_hidden_wait_event *event = &d->event.hidden_wait;
	struct ms_stack_summary summary;
	MS_TRY(ms_raw_stack_summarize(ms_raw_stacks_find(&d->process->stacks, event->stack),
				      d->sink, &summary));
	return ms_runtimes_take_hidden_wait(&d->process->runtimes, d->sink, event, &summary);
}

static struct ms_error *on_wait(struct delivery *d)
{
	const struct ms_live_thread *owner = ms_owner_with_tid(
		d->to->threads, d->to->processes, d->process, (int32_t)d->event.wait.owner,
		ms_instance_is_shared(d->event.wait.instance));
	return ms_spans_begin_wait(d->spans, &d->event.wait, owner ? owner->id : 0);
}

static struct ms_error *on_futex(struct delivery *d)
{
	return ms_spans_begin_futex(d->spans, &d->event.futex);
}

static struct ms_error *on_libc_wait(struct delivery *d)
{
	const struct ms_libc_wait_event *event = &d->event.libc_wait;
	const struct ms_live_thread *owner =
		event->owner_handle
			? ms_threads_find_handle(d->to->threads, d->process, event->owner_handle)
			: ms_threads_find(d->to->threads, d->process->number, event->owner);
	return ms_spans_begin_libc_wait(d->spans, event, owner ? owner->id : 0);
}

static struct ms_error *on_unpatched(struct delivery *d)
{
	d->process->patch_result = d->event.plain.detail;
	d->process->segment = 0;
	return NULL;
}

static struct ms_error *on_wake(struct delivery *d)
{
	return ms_spans_write_wake(d->spans, &d->event.release);
}

static struct ms_error *on_idle(struct delivery *d)
{
	return ms_spans_begin_idle(d->spans, &d->event.idle);
}

static struct ms_error *on_semaphore(struct delivery *d)
{
	const struct ms_live_thread *taker =
		ms_owner_of_taker(d->to->threads, d->event.semaphore.taker);
	return ms_spans_begin_semaphore(d->spans, &d->event.semaphore, taker ? taker->id : 0);
}

static struct ms_error *on_file_wait(struct delivery *d)
{
	return ms_spans_begin_file_wait(d->spans, &d->event.file_wait);
}

static struct ms_error *on_resume(struct delivery *d)
{
	MS_TRY(ms_spans_judge_semaphore(d->spans, d->event.resume.semaphore_use));
	return ms_spans_resume(d->spans, d->time_ns, d->event.resume.outcome);
}

static struct ms_error *on_release(struct delivery *d)
{
	struct ms_release_event *event = &d->event.release;
	if (d->thread->gil_holds.samples.count &&
	    ms_locks_is_gil(&d->process->locks, event->instance))
		MS_TRY(ms_gil_holds_end(&d->thread->gil_holds, &d->process->stacks, d->sink,
					d->time_ns, &event->stack));
	if (event->instance & MS_FUTEX_INSTANCE || ms_instance_is_shared(event->instance)) {
		struct ms_futex_use wake = {
			.row = { { d->time_ns }, .instance = (int64_t)event->instance },
			.stack = ms_raw_stacks_find(&d->process->stacks, event->stack),
			.lock = MS_NONE
		};
		MS_TRY(ms_futex_waits_add(&d->process->futex_waits, &wake));
	}
	/* A post or a futex wake, which may be one of very many that only end idleness. */
	if (ms_map_find(&d->process->idles.summed, event->instance))
		return on_wake(d);
	return ms_releases_add(d->to->releases, d->spans, event);
}

static struct ms_error *on_stall_begin(struct delivery *d)
{
	MS_TRY(ms_runtimes_take_stall(&d->process->runtimes, d->event.stall.runtime));
	return ms_spans_begin_stall(d->spans, &d->event.stall);
}

static struct ms_error *on_marking(struct delivery *d)
{
	return ms_spans_add_marking(d->spans, ms_sink_time(d->sink, d->event.marking.start_ns),
				    d->time_ns);
}

static struct ms_error *on_gil(struct delivery *d)
{
	return ms_locks_add_gil(&d->spans->process->locks, &d->event.gil);
}

static struct ms_error *on_stall_end(struct delivery *d)
{
	return ms_spans_end(d->spans, &d->spans->stalls, d->time_ns);
}

static struct ms_error *on_pass_begin(struct delivery *d)
{
	MS_TRY(ms_runtimes_take_pass(&d->process->runtimes, d->event.pass.runtime));
	return ms_spans_begin_pass(d->spans, &d->event.pass);
}

static struct ms_error *on_pass_end(struct delivery *d)
{
	return ms_spans_end(d->spans, &d->spans->passes, d->time_ns);
}

static struct ms_error *on_holds(struct delivery *d)
{
	return ms_spans_write_holds(d->spans, d->event.holds.bin,
				    d->to->threads->arena->ns_per_tick);
}

static struct ms_error *on_nesting(struct delivery *d)
{
	const struct ms_nesting_event *event = &d->event.nesting;
	if (!event->held || event->held >= (event->size - sizeof *event) / sizeof *event->uses)
		return drop(d);
	return ms_spans_write_nesting(d->spans, event);
}

static const struct event_type {
	size_t min_size;
	enum phase phase;
	struct ms_error *(*handle)(struct delivery *d);
} event_types[] = {
	[MS_EVENT_STACK] = { sizeof(struct ms_stack_event), DEFINITION, on_stack },
	[MS_EVENT_FRAME] = { sizeof(struct ms_frame_event), DEFINITION, on_frame },
	[MS_EVENT_CLASS] = { sizeof(struct ms_class_event), DEFINITION, on_class },
	[MS_EVENT_PROCESS] = { sizeof(struct ms_process_event), DEFINITION, on_process },
	[MS_EVENT_EXIT] = { sizeof(struct ms_event), ACTIVITY, on_exit_event },
	[MS_EVENT_ABSENT] = { sizeof(struct ms_event), ACTIVITY, on_absent },
	[MS_EVENT_LAUNCH] = { sizeof(struct ms_launch_event), ACTIVITY, on_launch },
	[MS_EVENT_NAME] = { sizeof(struct ms_name_event), ACTIVITY, on_name },
	[MS_EVENT_GAP] = { sizeof(struct ms_event), ACTIVITY, on_gap },
	[MS_EVENT_MODULE] = { sizeof(struct ms_event), DEFINITION, on_module },
	[MS_EVENT_HOOK] = { sizeof(struct ms_hook_event), ACTIVITY, on_hook },
	[MS_EVENT_ADVICE] = { sizeof(struct ms_hook_event), ACTIVITY, on_advice },
	[MS_EVENT_OBSERVES] = { sizeof(struct ms_observes_event), ACTIVITY, on_observes },
	[MS_EVENT_BLOCK] = { sizeof(struct ms_block_event), ACTIVITY, on_block },
	[MS_EVENT_UNBLOCK] = { sizeof(struct ms_unblock_event), ACTIVITY, on_unblock },
	[MS_EVENT_HIDDEN_WAIT] = { sizeof(struct ms_hidden_wait_event), ACTIVITY, on_hidden_wait },
	[MS_EVENT_WAIT] = { sizeof(struct ms_wait_event), ACTIVITY, on_wait },
	[MS_EVENT_FUTEX] = { sizeof(struct ms_futex_event), ACTIVITY, on_futex },
	[MS_EVENT_LIBC_WAIT] = { sizeof(struct ms_libc_wait_event), ACTIVITY, on_libc_wait },
	[MS_EVENT_UNPATCHED] = { sizeof(struct ms_event), ACTIVITY, on_unpatched },
	[MS_EVENT_WAKE] = { sizeof(struct ms_release_event), ACTIVITY, on_wake },
	[MS_EVENT_IDLE] = { sizeof(struct ms_idle_event), ACTIVITY, on_idle },
	[MS_EVENT_SEMAPHORE] = { sizeof(struct ms_semaphore_event), ACTIVITY, on_semaphore },
	[MS_EVENT_FILE_WAIT] = { sizeof(struct ms_file_wait_event), ACTIVITY, on_file_wait },
	[MS_EVENT_RESUME] = { sizeof(struct ms_resume_event), ACTIVITY, on_resume },
	[MS_EVENT_RELEASE] = { sizeof(struct ms_release_event), ACTIVITY, on_release },
	[MS_EVENT_STALL_BEGIN] = { sizeof(struct ms_stall_event), ACTIVITY, on_stall_begin },
	[MS_EVENT_STALL_END] = { sizeof(struct ms_event), ACTIVITY, on_stall_end },
	[MS_EVENT_MARKING] = { sizeof(struct ms_marking_event), ACTIVITY, on_marking },
	[MS_EVENT_GIL] = { sizeof(struct ms_gil_event), ACTIVITY, on_gil },
	[MS_EVENT_PASS_BEGIN] = { sizeof(struct ms_pass_event), ACTIVITY, on_pass_begin },
	[MS_EVENT_PASS_END] = { sizeof(struct ms_event), ACTIVITY, on_pass_end },
	[MS_EVENT_HOLDS] = { sizeof(struct ms_holds_event), ACTIVITY, on_holds },
	[MS_EVENT_NESTING] = { sizeof(struct ms_nesting_event), ACTIVITY, on_nesting },
};
_Static_assert(MS_COUNT_OF(event_types) == MS_EVENT_COUNT, "every event needs a row");

static struct ms_error *deliver(void *context, const struct ms_event *head, const void *shared)
{
	struct delivery *d = context;
	const struct event_type *type =
		head->code < MS_EVENT_COUNT ? &event_types[head->code] : NULL;
	if (!type || !type->handle || head->size < type->min_size)
		return d->phase == ACTIVITY ? drop(d) : NULL;
	if (d->phase == ACTIVITY) {
		d->to->event_count++;
		d->time_ns = ms_sink_time(d->sink, head->time_ns);
		d->thread->last_ns = MAX(d->thread->last_ns, d->time_ns);
	}
	if (type->phase != d->phase)
		return NULL;
	memcpy(d->event.bytes, shared, head->size);
	memcpy(d->event.bytes, head, sizeof *head); /* as it was checked */
	d->event.bytes[head->size] = '\0';
	return type->handle(d);
}

static struct ms_error *dispatch(struct ms_dispatcher *dispatcher, enum phase phase)
{
	const struct ms_arena_host *arena = dispatcher->threads->arena;
	struct delivery d = { .to = dispatcher, .sink = dispatcher->threads->sink, .phase = phase };
	ms_threads_each (thread, dispatcher->threads) {
		d.thread = thread;
		d.process = thread->process;
		d.spans = &thread->spans;
		MS_TRY(phase == DEFINITION
			       ? ms_stream_scan(&thread->stream, arena, &d.sink->dropped_events,
						deliver, &d)
			       : ms_stream_consume(&thread->stream, arena, deliver, &d));
		ms_process_seen_at(thread->process, thread->last_ns);
	}
	return NULL;
}

struct ms_error *ms_dispatch_definitions(struct ms_dispatcher *dispatcher)
{
	MS_TRY(ms_threads_adopt_new(dispatcher->threads, dispatcher->processes));
	return dispatch(dispatcher, DEFINITION);
}

struct ms_error *ms_dispatch_activity(struct ms_dispatcher *dispatcher)
{
	dispatcher->event_count = 0;
	return dispatch(dispatcher, ACTIVITY);
}
