/* samples.h: points the sampler at the threads in the arena, and gives each its samples. */
#pragma once

#include "record/sampler/sampler.h"
#include "record/session/threads.h"

/* Zero all but the first three. */
struct ms_samples {
	struct ms_threads *threads;
	struct ms_processes *processes;
	struct ms_map *runtime_signs; /* see ms_runtimes_search */
	struct ms_sampler *sampler;
	struct ms_error *failure; /* why there is none */
	struct ms_sample_batch batch;
	MS_VEC(struct ms_sampled_module) modules;
};

/* If it cannot be started, each process says why. */
void ms_samples_start(struct ms_samples *samples);
/* Takes what is queued. Adopt new threads and read the clock between this and the rest. */
struct ms_error *ms_samples_take(struct ms_samples *samples);
/* The first comes before the threads' events are read, and the second after. */
struct ms_error *ms_samples_deliver_gil_holders(struct ms_samples *samples);
struct ms_error *ms_samples_deliver(struct ms_samples *samples);
void ms_samples_free(struct ms_samples *samples);
