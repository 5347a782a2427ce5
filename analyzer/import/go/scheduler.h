/* scheduler.h: a replay of Go's scheduler, which gives each event its context and its turn.
 * .context: events name neither their P nor their goroutine; both are kept per thread, across
 *           generations.
 * .turn:    the threads' clocks tie or disagree, so an event that hands a P, a goroutine or the
 *           collector from one thread to another waits until its sequence number is next.
 * .slots:   a live goroutine has a small index, which is reused after its death.
 */
#pragma once

#include "import/go/events.h"
#include "model/trace.h"

#define MS_GO_MAX_PROCS 16384

/* A P or a goroutine. Its count starts again with its status event in each generation. */
struct ms_go_resource {
	uint64_t generation, sequence;
	uint64_t id;
	uint32_t status;
};

struct ms_go_thread {
	uint32_t proc, goroutine; /* or MS_NONE */
};

struct ms_go_scheduler {
	uint64_t generation; /* the caller keeps this current */
	uint64_t gc_sequence;
	bool gc_seen;
	MS_VEC(struct ms_go_thread) threads;
	MS_VEC(struct ms_go_resource) procs;	  /* by id */
	MS_VEC(struct ms_go_resource) goroutines; /* by slot */
	MS_VEC(uint32_t) free_slots;
	struct ms_map thread_indexes, slots; /* by Go's id */
	uint32_t recent_slots[256]; /* by the low bits of that id: a guess, to try before the map */
};

/* The index of the thread with this id, which is added if it is new. */
struct ms_error *ms_go_scheduler_thread(struct ms_go_scheduler *scheduler, uint64_t id,
					uint32_t *index);
/* Applies the thread's next event and fills in its context, or clears `ready` and does nothing. */
struct ms_error *ms_go_scheduler_apply(struct ms_go_scheduler *scheduler, uint32_t thread,
				       struct ms_go_event *event, bool *ready);
void ms_go_scheduler_free(struct ms_go_scheduler *scheduler);
