/* last_chunk.c: settles in the model what only the end of a native trace can show. */
#include "tracefile/decode.h"

#include "model/handoffs.h"

static struct ms_error *keep_open_records(struct ms_model_builder *builder)
{
	ms_vec_each (stall, &builder->open.stalls)
		MS_TRY(ms_vec_push(&builder->trace->stalls, *stall));
	ms_each_block (block, &builder->open)
		MS_TRY(ms_blocks_add(&builder->trace->blocks, *block));
	ms_vec_each (sum, &builder->open.time_sums)
		MS_TRY(ms_vec_push(&builder->trace->time_sums, *sum));
	ms_vec_each (pass, &builder->open.passes)
		MS_TRY(ms_vec_push(&builder->trace->passes, *pass));
	return NULL;
}

static bool is_open_wait(const struct ms_block *block)
{
	return block->kind == MS_BLOCK_LOCK && block->flags & MS_SPAN_OPEN;
}

/* An owner that was seen before the lock's last release owns it no longer. */
static struct ms_error *void_stale_owners(struct ms_model_builder *builder)
{
	MS_CLEANUP(ms_map_free) struct ms_map last_release = { 0 };
	struct ms_trace *trace = builder->trace;
	MS_AUTO_VEC(size_t) waits = { 0 };
	bool has_open_wait = false;
	ms_vec_each (shape, &trace->blocks.shapes)
		has_open_wait |= is_open_wait(shape);
	if (!has_open_wait)
		return NULL;
	ms_each_block (wait, trace)
		if (is_open_wait(wait))
			MS_TRY(ms_vec_push(&waits, wait_index)
				       ?: ms_map_put(&last_release, (uint64_t)wait->object, 0));
	ms_each_wake (release, trace) {
		uint64_t *last = ms_map_find(&last_release, (uint64_t)release->object);
		if (last && (uint64_t)release->time_ns > *last)
			*last = (uint64_t)release->time_ns;
	}
	ms_vec_each (index, &waits) {
		struct ms_block wait = ms_blocks_get(&trace->blocks, *index);
		if (*ms_map_find(&last_release, (uint64_t)wait.object) >
		    *ms_map_find(&builder->owner_seen, wait.thread))
			wait.owner = MS_NONE;
		MS_TRY(ms_blocks_put(&trace->blocks, *index, wait));
	}
	return NULL;
}

/* A shell that only launched an unseen program must not make the trace say "no contention". So
 * where one process could not be seen doing something, those that never did it do not vouch. */
static struct ms_error *narrow_observed(struct ms_trace *trace)
{
	enum {
		STALLS = MS_CAUSES_RUNTIME,
		LOCKS = MS_CAUSE_BIT(MS_CAUSE_LOCK) | MS_SEES_WAITS | MS_SEES_ACQUISITIONS |
			MS_SEES_HOLDS | MS_SEES_ORDER | MS_SEES_OPEN_WAITS,
	};
	MS_AUTO_VEC(unsigned) shown = { 0 };
	MS_TRY(ms_vec_resize(&shown, trace->processes.count + 1));
	ms_vec_each (stall, &trace->stalls)
		shown.items[stall->process] |=
			MS_CAUSE_BIT(stall->cause) & MS_CAUSES_ALL ? STALLS : 0;
	ms_vec_each (lock, &trace->locks)
		shown.items[lock->process] |= LOCKS;
	ms_vec_each (pass, &trace->passes)
		shown.items[trace->threads.items[pass->thread].process] |= MS_SEES_PASSES;
	unsigned missed = 0, vouched = 0;
	for (size_t i = 0; i < trace->processes.count; i++) {
		unsigned observed = trace->processes.items[i].observed;
		missed |= (observed & STALLS ? 0 : STALLS) | (observed & LOCKS ? 0 : LOCKS) |
			  (~observed & MS_SEES_PASSES);
		vouched |= observed & shown.items[i];
	}
	ms_vec_each (process, &trace->processes)
		process->observed &= ~(missed & ~vouched);
	return NULL;
}

struct ms_error *ms_builder_finish(struct ms_model_builder *builder)
{
	ms_map_each (child, &builder->parents) {
		const uint64_t *parent = ms_map_find(&builder->threads, child->value);
		builder->trace->threads.items[child->key].parent =
			parent ? (uint32_t)*parent : MS_NONE;
	}
	MS_TRY(keep_open_records(builder));
	MS_TRY(builder->selection ? ms_selection_finish(builder->selection, builder->trace) : NULL);
	MS_TRY(void_stale_owners(builder));
	MS_TRY(ms_join_own_words(builder->trace));
	MS_TRY(ms_missing_finish(&builder->missing, builder->trace));
	if (builder->has_newer_causes)
		MS_TRY(ms_trace_warn(
			builder->trace,
			"Stalls of a cause that only a newer mutscope knows were left out."));
	return narrow_observed(builder->trace);
}
