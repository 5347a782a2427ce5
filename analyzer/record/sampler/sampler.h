/* sampler.h: a thread that samples other processes' threads from outside, every few milliseconds.
 *
 * It only reads the kernel and queues samples, so naming frames and writing chunks never delay it.
 * It knows nothing of the collector: a source tells it which threads there are.
 * .budget: it keeps to a share of one processor by sampling less often.
 * .standby: unwinding reads the program's files, which may be on a cold disk or a slow server.
 * While that holds the thread up, a second one samples in its place, and takes no stacks.
 */
#pragma once

#include "record/sampler/unwinder.h"

struct ms_sampled_thread {
	uint64_t key;	/* names it in samples; never 0 */
	uint64_t image; /* the same for threads that share their memory, and new after exec */
	pid_t pid, tid;
	bool unhooked;	       /* nothing else will say where it holds a mutex */
	bool announced;	       /* the source knows what it is waiting for now */
	uint8_t announcements; /* how often that has begun; it wraps */
	struct ms_python_thread python;
	uint64_t gil_holder; /* while it waits for a GIL, the address of the holder's tid; or 0 */
};

/* These are called in the sampler's threads, one at a time. A thread keeps its place for life. */
struct ms_sampler_source {
	void *context;
	size_t (*count_places)(void *context);
	/* Returns false if no living thread is in that place. */
	bool (*find)(void *context, size_t place, struct ms_sampled_thread *thread);
};

struct ms_sampler;

/* Fails if no thread's times can be read here, and so then does the next. */
struct ms_error *ms_sampler_check(void);
struct ms_error *ms_sampler_start(const struct ms_sampler_source *source,
				  struct ms_sampler **sampler);
/* Replaces `batch` with what was sampled since the last call. */
struct ms_error *ms_sampler_take(struct ms_sampler *sampler, struct ms_sample_batch *batch);
/* Returns once each thread has been sampled anew, or after two seconds. */
void ms_sampler_sample_all(struct ms_sampler *sampler);
/* Samples each thread once more. What is queued can still be taken. */
void ms_sampler_stop(struct ms_sampler *sampler);
void ms_sampler_free(struct ms_sampler *sampler);
