#include "record/session/stacks.h"

#include <string.h>

enum {
	KEPT_EPOCHS = 3
};

struct ms_raw_stack {
	uint32_t epoch, depth;
	uint8_t flags;
	bool summarized;
	struct ms_stack_summary summary;
	uint32_t segment, id; /* in the writer */
	uint64_t frames[];
};

struct ms_raw_stack *ms_raw_stacks_find(const struct ms_raw_stacks *stacks, uint64_t id)
{
	const uint64_t *found = ms_map_find(&stacks->by_id, id);
	return found ? (void *)(uintptr_t)*found : NULL; /* NOLINT(performance-no-int-to-ptr) */
}

static struct ms_error *add(struct ms_raw_stacks *stacks, uint64_t id, struct ms_raw_stack head,
			    const uint64_t *frames)
{
	if (ms_map_find(&stacks->by_id, id))
		return NULL;
	size_t size = head.depth * sizeof *frames;
	struct ms_raw_stack *stack = malloc(sizeof *stack + size);
	if (!stack)
		return &ms_out_of_memory;
	*stack = head;
	memcpy(stack->frames, frames, size);
	struct ms_error *err = ms_map_put(&stacks->by_id, id, (uintptr_t)stack);
	if (err)
		free(stack);
	return err;
}

struct ms_error *ms_raw_stacks_define(struct ms_raw_stacks *stacks,
				      const struct ms_stack_event *event)
{
	return add(stacks, event->id,
		   (struct ms_raw_stack){ .epoch = (uint32_t)event->epoch,
					  .depth = event->depth,
					  .flags = event->flags },
		   event->frames);
}

struct ms_error *ms_raw_stacks_replace_calls(struct ms_raw_stacks *stacks, struct ms_sink *sink,
					     const struct ms_raw_stack *calls, uint64_t *id)
{
	const struct ms_raw_stack *stack = ms_raw_stacks_find(stacks, *id);
	if (!stack || !calls || (stack->flags | calls->flags) & MS_STACK_CUT ||
	    stack->depth + calls->depth > 2 * MS_MAX_FRAMES)
		return NULL;
	/* From the root, up to the first call that differs. */
	size_t at = stack->depth, kept_from = at, new_count = calls->depth;
	for (; at > 0; at--) {
		if (!(stack->frames[at - 1] & MS_SOURCE_FRAME))
			continue;
		if (!new_count)
			break;
		kept_from = at;
		if (!ms_symbolizer_is_same_frame(&sink->symbolizer, stack->frames[at - 1],
						 calls->frames[new_count - 1]))
			break;
		kept_from--;
		new_count--;
	}
	if (!at && !new_count)
		return NULL;
	uint64_t frames[2 * MS_MAX_FRAMES];
	size_t depth = new_count + stack->depth - kept_from;
	memcpy(mempcpy(frames, calls->frames, new_count * sizeof *frames),
	       stack->frames + kept_from, (depth - new_count) * sizeof *frames);
	*id = ms_hash_bytes(frames, depth * sizeof *frames);
	struct ms_raw_stack head = { .epoch = calls->epoch,
				     .depth = (uint32_t)MIN(depth, MS_MAX_FRAMES),
				     .flags = depth > MS_MAX_FRAMES ? MS_STACK_CUT : 0 };
	return add(stacks, *id, head, frames);
}

void ms_raw_stack_keep(struct ms_raw_stack *stack, uint32_t epoch)
{
	if (stack)
		stack->epoch = epoch;
}

struct ms_error *ms_raw_stacks_drop_old(struct ms_raw_stacks *stacks, uint32_t epoch)
{
	MS_AUTO_VEC(uint64_t) old = { 0 };
	ms_map_each (slot, &stacks->by_id) {
		const struct ms_raw_stack *stack = ms_raw_stacks_find(stacks, slot->key);
		if (!(stack->flags & MS_STACK_LASTING) && epoch - stack->epoch >= KEPT_EPOCHS)
			MS_TRY(ms_vec_push(&old, slot->key));
	}
	ms_vec_each (id, &old) {
		free(ms_raw_stacks_find(stacks, *id));
		ms_map_remove(&stacks->by_id, *id);
	}
	return NULL;
}

void ms_raw_stacks_free(struct ms_raw_stacks *stacks)
{
	ms_map_each (slot, &stacks->by_id)
		free(ms_raw_stacks_find(stacks, slot->key));
	ms_map_free(&stacks->by_id);
}

static struct ms_error *explain_lost_names(struct ms_sink *sink, uint64_t address)
{
	struct ms_module *module;
	MS_TRY(ms_symbolizer_module(&sink->symbolizer, ms_address_module(address), &module));
	const char *path = module ? ms_module_newly_lost(module) : NULL;
	if (!path)
		return NULL;
	return ms_sink_note(sink, 0, 0,
			    "`%s` was deleted, replaced or out of reach when its names were "
			    "needed, so its frames show as offsets.",
			    path);
}

struct ms_error *ms_raw_stack_write(struct ms_raw_stack *stack, struct ms_sink *sink, int64_t *id)
{
	if (stack && stack->segment != sink->writer.segment) {
		for (size_t i = 0; i < stack->depth; i++)
			MS_TRY(explain_lost_names(sink, stack->frames[i]));
		MS_TRY(ms_symbolizer_stack(&sink->symbolizer, stack->frames, stack->depth,
					   stack->flags, &sink->writer.symbols, &stack->id));
		stack->segment = sink->writer.segment;
	}
	*id = stack ? stack->id : 0;
	return NULL;
}

struct ms_error *ms_raw_stack_summarize(struct ms_raw_stack *stack, struct ms_sink *sink,
					struct ms_stack_summary *summary)
{
	if (stack && !stack->summarized) {
		MS_TRY(ms_symbolizer_summarize(&sink->symbolizer, stack->frames, stack->depth,
					       &stack->summary));
		stack->summarized = true;
	}
	*summary = stack ? stack->summary : (struct ms_stack_summary){ 0 };
	return NULL;
}

struct ms_error *ms_raw_stack_libc_entry(const struct ms_raw_stack *stack, struct ms_sink *sink,
					 const char **function)
{
	*function = NULL;
	return stack ? ms_symbolizer_libc_entry(&sink->symbolizer, stack->frames, stack->depth,
						function)
		     : NULL;
}

bool ms_raw_stack_is_within(const struct ms_raw_stack *inner, const struct ms_raw_stack *outer)
{
	for (size_t i = 1; inner && outer && outer->depth && i < inner->depth; i++)
		if (inner->frames[i] == outer->frames[0])
			return true;
	return false;
}
