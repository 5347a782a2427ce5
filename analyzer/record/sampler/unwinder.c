#include "record/sampler/unwinder.h"

void ms_sample_batch_free(struct ms_sample_batch *batch)
{
	ms_vec_free(&batch->samples);
	ms_vec_free(&batch->frames);
	ms_vec_free(&batch->modules);
	ms_vec_free(&batch->python_frames);
}

void ms_unwinder_clear(struct ms_unwinder *unwinder)
{
	unwinder->blocked.is_wanted = unwinder->owner.is_wanted = false;
	unwinder->gil_holder.state = 0;
}

void ms_unwinder_want(struct ms_unwinder *unwinder, struct ms_unwinding *part,
		      const struct ms_task *task)
{
	part->is_wanted = true;
	part->task = *task;
	part->task.spare_descriptors = &unwinder->no_descriptors;
}

struct ms_error *ms_unwinder_run(struct ms_unwinder *unwinder)
{
	struct ms_unwinding *blocked = &unwinder->blocked, *owner = &unwinder->owner;
	if (blocked->is_wanted) {
		ms_remote_unwind(unwinder->space, &blocked->task, &blocked->copy, &blocked->stack);
		MS_TRY(ms_python_stacks_add_calls(&unwinder->python, unwinder->space,
						  &blocked->task, blocked->copy.slices,
						  unwinder->python_thread, &blocked->stack));
		unwinder->word = ms_address_space_locate(unwinder->space, unwinder->word);
	}
	if (unwinder->gil_holder.state)
		return ms_python_stacks_read_still(&unwinder->python, &owner->task,
						   unwinder->gil_holder, &owner->stack);
	if (owner->is_wanted)
		ms_remote_unwind(unwinder->space, &owner->task, &owner->copy, &owner->stack);
	return NULL;
}

static struct ms_error *append_stack(struct ms_sample_batch *batch,
				     const struct ms_remote_stack *stack,
				     struct ms_sampled_stack *out)
{
	*out = (struct ms_sampled_stack){ (uint32_t)batch->frames.count, stack->depth, stack->cut };
	for (size_t i = 0; i < stack->depth; i++)
		MS_TRY(ms_vec_push(&batch->frames, stack->frames[i]));
	return NULL;
}

struct ms_error *ms_unwinder_deliver(struct ms_unwinder *unwinder,
				     const struct ms_mapped_files *files,
				     struct ms_thread_sample *sample, struct ms_sample_batch *batch)
{
	for (; unwinder->modules_told < files->list.count; unwinder->modules_told++)
		MS_TRY(ms_vec_push(
			&batch->modules,
			*ms_mapped_file_identity(files->list.items[unwinder->modules_told])));
	ms_vec_each (frame, &unwinder->python.untold)
		MS_TRY(ms_vec_push(&batch->python_frames, *frame));
	unwinder->python.untold.count = 0;
	if (unwinder->blocked.is_wanted) {
		sample->word = unwinder->word;
		MS_TRY(append_stack(batch, &unwinder->blocked.stack, &sample->stack));
	}
	return unwinder->owner.is_wanted && unwinder->owner.stack.depth
		       ? append_stack(batch, &unwinder->owner.stack, &sample->owner_stack)
		       : NULL;
}

void ms_unwinder_free(struct ms_unwinder *unwinder)
{
	ms_python_stacks_free(&unwinder->python);
}
