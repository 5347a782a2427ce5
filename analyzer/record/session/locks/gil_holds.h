/* gil_holds.h: blames a hold of the GIL on where its thread stood still, not on where it let go.
 * The interpreter looks whether the GIL is wanted only at some instructions. After a long operator,
 * as in `return x in long_list`, the next of them may be in another function.
 * .awaited: the sampler looks at a holder only while a thread waits, so its next release has an
 *           event.
 */
#pragma once

#include "record/session/stacks.h"

/* A look at a holder. If that let go meanwhile, the stack may be of a time without the GIL. */
struct ms_gil_sample {
	int64_t start_ns, end_ns;
	uint64_t stack; /* it has only Python's frames */
};

/* One thread's, in order. A zeroed one is empty. */
struct ms_gil_holds {
	MS_VEC(struct ms_gil_sample) samples; /* of holds whose release has yet to be read */
};

/* The thread's events have been read up to `read_ns`. */
struct ms_error *ms_gil_holds_add(struct ms_gil_holds *holds, struct ms_gil_sample look,
				  int64_t read_ns);
/* For a release of the GIL, changes `*stack` to the one to blame. */
struct ms_error *ms_gil_holds_end(struct ms_gil_holds *holds, struct ms_raw_stacks *stacks,
				  struct ms_sink *sink, int64_t time_ns, uint64_t *stack);
void ms_gil_holds_free(struct ms_gil_holds *holds);
