#include "analysis/speedup/script.h"

#include <string.h>

#include "base/sort.h"
#include "model/pass_tree.h"

enum mark_kind {
	MARK_PLAIN,	/* `subject` is the stack at which the thread woke another, or 0 */
	MARK_PAUSE,	/* it is the stall that the thread begins then */
	MARK_DEPENDENCY /* it is that for which the thread waits then */
};

/* A time at which a thread's step must end. */
struct mark {
	int64_t time_ns;
	uint32_t thread;
	uint32_t subject : 30, kind : 2;
};

struct builder {
	const struct ms_view *view;
	const struct ms_states *states;
	struct ms_script *out;
	struct ms_lineage lineage;
	MS_VEC(uint32_t) wakers;   /* by block: a wake, or MS_NONE */
	MS_VEC(struct mark) marks; /* by thread and time */
	size_t next_mark;
	MS_VEC(int64_t) paused_until; /* by process */

	/* Of the thread at hand. */
	uint32_t thread;
	struct ms_state_walk amounts;
	uint32_t waited;	   /* the last block that became a wait */
	MS_VEC(uint32_t) timeouts; /* steps: its latest sleeps that timed out on one object */
	int64_t timeout_object;
};

static void free_builder(struct builder *builder)
{
	ms_lineage_free(&builder->lineage);
	ms_vec_free(&builder->wakers);
	ms_vec_free(&builder->marks);
	ms_vec_free(&builder->paused_until);
	ms_vec_free(&builder->timeouts);
}

static struct ms_error *add_mark(struct builder *builder, struct mark mark)
{
	return ms_is_replayed(builder->view, mark.thread) ? ms_vec_push(&builder->marks, mark)
							  : NULL;
}

/* Strictly before the block's end, so that no waits can form a cycle. */
static int64_t woken_ns(const struct ms_block *block, const struct ms_wake *wake)
{
	return ms_min(wake->time_ns, block->end_ns - 1);
}

/* A collector waits for threads to stop and for its helpers, but its pause already stands for that.
 * As waits, those would keep all threads in step at every collection. */
static bool is_part_of_pause(const struct builder *builder, const struct ms_block *block)
{
	struct ms_span span = MS_SPAN_OF(block);
	return ms_fully_paused_ns(&builder->states->losses, block->thread, span) >
	       ms_span_ns(span) / 2;
}

static struct ms_error *mark_wakes(struct builder *builder, const struct ms_blame_index *index)
{
	const struct ms_trace *trace = builder->view->trace;
	ms_each_block (block, trace) {
		uint32_t at = block->object == MS_UNKNOWN || block->flags & MS_SPAN_ESTIMATED ||
					      is_part_of_pause(builder, block)
				      ? MS_NONE
				      : ms_blame_waker(index, block);
		const struct ms_wake *wake = at == MS_NONE ? NULL : MS_WAKE_AT(trace, at);
		bool is_known = wake && ms_is_replayed(builder->view, wake->thread);
		MS_TRY(ms_vec_push(&builder->wakers, is_known ? at : MS_NONE));
		if (is_known)
			MS_TRY(add_mark(builder, (struct mark){ woken_ns(block, wake), wake->thread,
								.subject = wake->stack }));
	}
	return NULL;
}

static struct ms_error *mark_pauses(struct builder *builder)
{
	const struct ms_trace *trace = builder->view->trace;
	MS_TRY(ms_vec_resize(&builder->paused_until, trace->processes.count));
	ms_vec_each (stall, &trace->stalls) {
		if (!ms_cause_stops_process(stall->cause) || stall->reach != MS_REACH_USUAL)
			continue;
		int64_t *until_ns = &builder->paused_until.items[stall->process];
		int64_t start_ns = ms_max(stall->start_ns, *until_ns);
		if (start_ns >= stall->end_ns)
			continue;
		*until_ns = stall->end_ns;
		uint32_t thread = ms_is_replayed(builder->view, stall->thread)
					  ? stall->thread
					  : builder->lineage.last_threads.items[stall->process];
		MS_TRY(add_mark(builder, (struct mark){ start_ns, thread,
							(uint32_t)(stall - trace->stalls.items),
							MARK_PAUSE }));
	}
	return NULL;
}

static struct ms_error *find_marks(struct builder *builder, const struct ms_blame_index *index)
{
	MS_TRY(mark_wakes(builder, index) ?: mark_pauses(builder));
	ms_vec_each (pass, &builder->view->trace->passes) {
		MS_TRY(add_mark(builder, (struct mark){ pass->start_ns, .thread = pass->thread }));
		MS_TRY(add_mark(builder, (struct mark){ pass->end_ns, .thread = pass->thread }));
	}
	ms_vec_each (on, &builder->lineage.dependencies) {
		MS_TRY(add_mark(builder, (struct mark){ on->other_ns, .thread = on->other }));
		MS_TRY(add_mark(builder,
				(struct mark){ on->time_ns, on->thread,
					       (uint32_t)(on - builder->lineage.dependencies.items),
					       MARK_DEPENDENCY }));
	}
	return ms_vec_sort_by(&builder->marks, time_ns) ?: ms_vec_sort_by(&builder->marks, thread);
}

MS_ALWAYS_INLINE struct ms_error *add_step(struct builder *builder, struct ms_span span,
					   struct ms_step step)
{
	const struct ms_trace *trace = builder->view->trace;
	const struct ms_pass *pass =
		trace->passes.count ? ms_pass_at(trace, builder->thread, span.start_ns) : NULL;
	/* Member by member: a processor is slow to read as a whole what it has just written in
	 * parts. */
	return ms_vec_push(
		&builder->out->steps,
		(struct ms_step){
			span.end_ns, step.ns, step.awaits, step.kind, step.blocked, step.lock,
			pass ? (uint32_t)(pass - trace->passes.items) : MS_NONE, step.stack });
}

/* The part of a thread's time in GC for which no pause has a step. */
MS_ALWAYS_INLINE struct ms_error *add_own_gc(struct builder *builder, struct ms_span span,
					     int64_t gc_ns, enum ms_script_step_kind kind)
{
	int64_t own_ns =
		gc_ns ? gc_ns - ms_fully_paused_ns(&builder->states->losses, builder->thread, span)
		      : 0;
	if (own_ns <= 0)
		return NULL;
	return add_step(builder, (struct ms_span){ span.start_ns, span.start_ns + own_ns },
			(struct ms_step){ .kind = kind, .ns = own_ns });
}

static struct ms_error *add_work(struct builder *builder, struct ms_span span,
				 const int64_t ns[MS_STATE_COUNT], uint32_t stack)
{
	MS_TRY(add_own_gc(builder, span, ns[MS_STATE_GC], MS_STEP_COLLECT));
	return add_step(builder, span,
			(struct ms_step){
				.kind = MS_STEP_RUN, .ns = ns[MS_STATE_RUNNING], .stack = stack });
}

static uint32_t lock_name(const struct ms_trace *trace, const struct ms_block *block)
{
	return block->kind == MS_BLOCK_LOCK ? trace->locks.items[block->lock].name : 0;
}

/* Until link_waits, `awaits` is a thread. A wait that timed out and began again was all along a
 * wait for the wake-up that ended it. */
static struct ms_error *add_wait(struct builder *builder, struct ms_span span,
				 const struct ms_block *block, const struct ms_wake *wake)
{
	if (builder->timeout_object == block->object) {
		ms_vec_each (step, &builder->timeouts)
			builder->out->steps.items[*step].ns = 0;
		builder->timeouts.count = 0;
	}
	return add_step(builder, span,
			(struct ms_step){ .kind = MS_STEP_WAIT,
					  .ns = span.end_ns - woken_ns(block, wake),
					  .awaits = wake->thread,
					  .lock = lock_name(builder->view->trace, block),
					  .stack = block->stack,
					  .blocked = wake->time_ns >= block->start_ns });
}

static enum ms_script_step_kind kind_of_sleep(const struct ms_view *view,
					      const struct ms_block *block)
{
	static const struct {
		const char *start; /* of the call's name */
		unsigned block_kind;
		enum ms_script_step_kind kind;
	} calls[] = {
		{ "epoll", MS_BLOCK_IDLE, MS_STEP_REQUEST },
		{ "accept", MS_BLOCK_IDLE, MS_STEP_REQUEST },
		{ "recv", MS_BLOCK_IDLE, MS_STEP_REQUEST },
		{ "io_uring", MS_BLOCK_IDLE, MS_STEP_REQUEST },
		{ "read", MS_BLOCK_IDLE, MS_STEP_MESSAGE },
		{ "splice", MS_BLOCK_IDLE, MS_STEP_MESSAGE },
		{ "poll", MS_BLOCK_IDLE, MS_STEP_MESSAGE },
		{ "ppoll", MS_BLOCK_IDLE, MS_STEP_MESSAGE },
		{ "select", MS_BLOCK_IDLE, MS_STEP_MESSAGE },
		{ "pselect", MS_BLOCK_IDLE, MS_STEP_MESSAGE },
		{ "write", MS_BLOCK_IO, MS_STEP_MESSAGE },
	};
	const char *call = ms_view_string(view, block->label);
	for (size_t i = 0; i < MS_COUNT_OF(calls); i++)
		if (block->kind == calls[i].block_kind && *call == *calls[i].start &&
		    strncmp(call, calls[i].start, strlen(calls[i].start)) == 0 &&
		    (calls[i].kind != MS_STEP_MESSAGE || view->trace->processes.count > 1))
			return calls[i].kind;
	return MS_STEP_SLEEP;
}

static struct ms_error *add_sleep(struct builder *builder, struct ms_span span,
				  const struct ms_block *block, const int64_t ns[MS_STATE_COUNT])
{
	struct ms_step step = { .kind = MS_STEP_SLEEP,
				.ns = ms_span_ns(span) - ns[MS_STATE_READY] };
	/* Timers run on during a pause, but a thread that the pause put to sleep wakes with it. */
	if (ns[MS_STATE_GC] > ms_span_ns(span) / 2) {
		step.ns -= ns[MS_STATE_GC];
		/* A finalizer may sleep within its thread's own collection or sweep. */
		if (!block || block->kind != MS_BLOCK_LOCK)
			MS_TRY(add_own_gc(builder, span, ns[MS_STATE_GC], MS_STEP_GC_SLEEP));
	}
	if (!block)
		return add_step(builder, span, step);
	step.lock = lock_name(builder->view->trace, block);
	step.stack = block->stack;
	if (block->kind & (MS_BLOCK_IDLE | MS_BLOCK_UNEXPLAINED))
		step.ns -= ms_min(step.ns,
				  ms_cover_ns(&builder->lineage.awaiting, builder->thread, span));
	if (step.ns && block->kind & (MS_BLOCK_IDLE | MS_BLOCK_IO))
		step.kind = kind_of_sleep(builder->view, block);
	builder->out->has_messages |= step.kind == MS_STEP_MESSAGE;
	if (block->flags & MS_SPAN_TIMED_OUT && block->object != MS_UNKNOWN) {
		if (builder->timeout_object != block->object)
			builder->timeouts.count = 0;
		builder->timeout_object = block->object;
		MS_TRY(ms_vec_push(&builder->timeouts, (uint32_t)builder->out->steps.count));
	}
	return add_step(builder, span, step);
}

/* `span` is a part of the stretch with no mark inside. */
static struct ms_error *add_part(struct builder *builder, const struct ms_stretch *stretch,
				 struct ms_span span, uint32_t stack)
{
	const struct ms_trace *trace = builder->view->trace;
	const struct ms_block *block =
		stretch->block == MS_NONE ? NULL : MS_BLOCK_AT(trace, stretch->block);
	uint32_t waker = block ? builder->wakers.items[stretch->block] : MS_NONE;
	if (waker != MS_NONE) {
		const struct ms_wake *wake = MS_WAKE_AT(trace, waker);
		if (builder->waited == stretch->block || span.end_ns <= woken_ns(block, wake))
			return add_step(builder, span, (struct ms_step){ .kind = MS_STEP_SLEEP });
		builder->waited = stretch->block;
		return add_wait(builder, span, block, wake);
	}
	int64_t ns[MS_STATE_COUNT] = { 0 };
	ms_add_states(&builder->amounts, span, ns);
	return stretch->state == MS_STATE_RUNNING ? add_work(builder, span, ns, stack)
						  : add_sleep(builder, span, block, ns);
}

static const struct mark *next_mark(const struct builder *builder)
{
	const struct mark *mark = builder->next_mark < builder->marks.count
					  ? &builder->marks.items[builder->next_mark]
					  : NULL;
	return mark && mark->thread == builder->thread ? mark : NULL;
}

static struct ms_step step_at(const struct builder *builder, const struct mark *mark,
			      int64_t now_ns)
{
	if (mark->kind == MARK_PAUSE) {
		const struct ms_stall *pause = &builder->view->trace->stalls.items[mark->subject];
		return (struct ms_step){ .kind = pause->cause == MS_CAUSE_STW ? MS_STEP_PAUSE
									      : MS_STEP_SAFEPOINT,
					 .ns = pause->end_ns - mark->time_ns };
	}
	const struct ms_dependency *on = &builder->lineage.dependencies.items[mark->subject];
	return (struct ms_step){ .kind = MS_STEP_WAIT,
				 .ns = now_ns - on->other_ns,
				 .awaits = on->other,
				 .blocked = on->blocked };
}

/* Takes the marks up to a time. Their steps take none of the recording's time. */
static struct ms_error *take_marks(struct builder *builder, int64_t now_ns, int64_t until_ns)
{
	for (const struct mark *mark; (mark = next_mark(builder)) && mark->time_ns <= until_ns;) {
		builder->next_mark++;
		if (mark->kind != MARK_PLAIN)
			MS_TRY(add_step(builder, (struct ms_span){ now_ns, now_ns },
					step_at(builder, mark, now_ns)));
	}
	return NULL;
}

static struct ms_error *add_thread(struct builder *builder, uint32_t thread)
{
	struct ms_span life = MS_SPAN_OF(&builder->view->trace->threads.items[thread]);
	struct ms_state_walk walk = { builder->states, thread, .skips_ready = true };
	builder->thread = thread;
	builder->amounts = (struct ms_state_walk){ builder->states, .thread = thread };
	builder->waited = MS_NONE;
	builder->timeouts.count = 0;
	for (struct ms_stretch stretch; ms_next_stretch(&walk, life, &stretch);) {
		for (int64_t now_ns = stretch.start_ns; now_ns < stretch.end_ns;) {
			MS_TRY(take_marks(builder, now_ns, now_ns));
			const struct mark *mark = next_mark(builder);
			bool is_cut = mark && mark->time_ns <= stretch.end_ns;
			struct ms_span part = { now_ns, is_cut ? mark->time_ns : stretch.end_ns };
			MS_TRY(add_part(builder, &stretch, part,
					is_cut && mark->kind == MARK_PLAIN ? mark->subject : 0));
			now_ns = part.end_ns;
		}
	}
	MS_TRY(take_marks(builder, life.end_ns, MS_NEVER));
	return add_step(builder, (struct ms_span){ life.end_ns, life.end_ns },
			(struct ms_step){ .kind = MS_STEP_END });
}

/* A thread's waits come in order, so each search starts where the last in that thread ended. */
static struct ms_error *link_waits(struct ms_script *script)
{
	struct ms_step *steps = script->steps.items;
	MS_AUTO_VEC(uint32_t) hints = { 0 };
	ms_vec_each (first, &script->firsts)
		MS_TRY(ms_vec_push(&hints, *first));
	if (!hints.count)
		return NULL;
	ms_vec_each (step, &script->steps) {
		if (step->kind != MS_STEP_WAIT)
			continue;
		const uint32_t *first = &script->firsts.items[step->awaits];
		uint32_t *hint = &hints.items[step->awaits];
		step->awaits = *hint =
			(uint32_t)ms_first_around(i, first[0], first[1] - 1, *hint,
						  steps[i].end_ns > step->end_ns - step->ns);
	}
	return NULL;
}

struct ms_error *ms_script_build(const struct ms_states *states, const struct ms_blame_index *wakes,
				 struct ms_script *out)
{
	const struct ms_view *view = states->losses.view;
	*out = (struct ms_script){ .trace = view->trace };
	MS_CLEANUP(free_builder) struct builder builder = { view, states, .out = out };
	MS_TRY(ms_lineage_build(states, &builder.lineage) ?: find_marks(&builder, wakes));
	out->first_thread = builder.lineage.first_thread;
	out->last_thread = builder.lineage.last_thread;
	for (uint32_t thread = 0; thread < view->trace->threads.count; thread++) {
		MS_TRY(ms_vec_push(&out->firsts, (uint32_t)out->steps.count));
		if (ms_is_replayed(view, thread))
			MS_TRY(add_thread(&builder, thread));
	}
	MS_TRY(ms_vec_push(&out->firsts, (uint32_t)out->steps.count));
	return link_waits(out);
}

void ms_script_free(struct ms_script *script)
{
	ms_vec_free(&script->steps);
	ms_vec_free(&script->firsts);
}
