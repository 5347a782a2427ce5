/* python_stack.h: reads Python's functions from a thread of another process.
 * .still: as in remote_stack.h. If the thread has run meanwhile, its stack stays native.
 */
#pragma once

#include "record/sampler/remote_stack.h"
#include "runtimes/cpython/library.h"

/* Addresses in the process, which its collector has published; 0 if there is no Python. */
struct ms_python_thread {
	uint64_t layout, state;
};

struct ms_python_frame {
	uint64_t id; /* which stands for it in stacks */
	struct ms_python_names names;
	uint32_t line;
};

/* A zeroed one is empty. */
struct ms_python_stacks {
	struct ms_map known;		       /* the id of each place in code that was described */
	MS_VEC(struct ms_python_frame) untold; /* for the caller to pass on, and empty */
};

/* `slices` is the count with which `stack` was unwound. */
struct ms_error *ms_python_stacks_add_calls(struct ms_python_stacks *stacks,
					    struct ms_address_space *space, struct ms_task *task,
					    int64_t slices, struct ms_python_thread thread,
					    struct ms_remote_stack *stack);
/* Only the Python calls of a thread that may be running, if it stays at one instruction meanwhile.
 * Otherwise the stack is empty. */
struct ms_error *ms_python_stacks_read_still(struct ms_python_stacks *stacks, struct ms_task *task,
					     struct ms_python_thread thread,
					     struct ms_remote_stack *stack);
void ms_python_stacks_free(struct ms_python_stacks *stacks);
