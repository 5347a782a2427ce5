#include "record/session/locks/gil_holds.h"

struct ms_error *ms_gil_holds_add(struct ms_gil_holds *holds, struct ms_gil_sample look,
				  int64_t read_ns)
{
	if (look.start_ns < read_ns) /* its release may have gone by */
		return NULL;
	/* Those from before then are of one hold, and only the last will count. */
	const struct ms_gil_sample *end = holds->samples.items + holds->samples.count;
	ms_vec_keep(sample, &holds->samples, sample + 1 == end || sample[1].end_ns > read_ns);
	return ms_vec_push(&holds->samples, look);
}

struct ms_error *ms_gil_holds_end(struct ms_gil_holds *holds, struct ms_raw_stacks *stacks,
				  struct ms_sink *sink, int64_t time_ns, uint64_t *stack)
{
	uint64_t sampled = 0;
	ms_vec_each (sample, &holds->samples)
		sampled = sample->end_ns <= time_ns ? sample->stack : sampled;
	ms_vec_keep(sample, &holds->samples, sample->start_ns > time_ns);
	return ms_raw_stacks_replace_calls(stacks, sink, ms_raw_stacks_find(stacks, sampled),
					   stack);
}

void ms_gil_holds_free(struct ms_gil_holds *holds)
{
	ms_vec_free(&holds->samples);
}
