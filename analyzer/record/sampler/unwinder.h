/* unwinder.h: gives a sample its stacks, from the copies that were taken with it.
 * This is the only part of the sampler that reads the program's files, and so the only one that can
 * take long. It uses nothing of the sampler's but what is in its job.
 */
#pragma once

#include "record/sampler/python_stack.h"
#include "record/sampler/watch.h"

struct ms_sample_batch {
	MS_VEC(struct ms_thread_sample) samples; /* each thread's are in order */
	MS_VEC(uint64_t) frames;		 /* module addresses, leaf first */
	MS_VEC(struct ms_module_file) modules;	 /* new ones; they count from 1 over all batches */
	MS_VEC(struct ms_python_frame) python_frames; /* new ones, whose ids are among `frames` */
};

void ms_sample_batch_free(struct ms_sample_batch *batch);

struct ms_unwinding {
	bool is_wanted;
	struct ms_task task; /* whose descriptors are borrowed */
	struct ms_stack_copy copy;
	struct ms_remote_stack stack;
};

/* Start from zero. */
struct ms_unwinder {
	/* The job. */
	struct ms_address_space *space;
	struct ms_unwinding blocked, owner;
	struct ms_python_thread python_thread;
	struct ms_python_thread gil_holder; /* if `owner` is one, which has no copy */
	uint64_t word;			    /* a futex's address, and then its module address */

	int64_t no_descriptors;
	size_t modules_told;
	struct ms_python_stacks python;
};

/* Begins a job. */
void ms_unwinder_clear(struct ms_unwinder *unwinder);
/* Adds `blocked` or `owner` to the job, once its copy is taken. */
void ms_unwinder_want(struct ms_unwinder *unwinder, struct ms_unwinding *part,
		      const struct ms_task *task);
struct ms_error *ms_unwinder_run(struct ms_unwinder *unwinder);
/* Puts the result in the sample, and what that refers to in the batch. */
struct ms_error *ms_unwinder_deliver(struct ms_unwinder *unwinder,
				     const struct ms_mapped_files *files,
				     struct ms_thread_sample *sample,
				     struct ms_sample_batch *batch);
void ms_unwinder_free(struct ms_unwinder *unwinder);
