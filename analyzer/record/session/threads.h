/* threads.h: finds threads in the arena, names them, and retires them. */
#pragma once

#include "record/session/locks/gil_holds.h"
#include "record/session/times.h"

struct ms_live_thread {
	struct ms_slot *slot; /* NULL if this entry is unused */
	struct ms_live_process *process;
	int64_t id, parent, start_ns, last_ns;
	int32_t tid;
	uint32_t segment;      /* in which it was last declared; 0 if it has changed since */
	bool dead, of_runtime; /* the second as it was last declared */
	int64_t listed_ns;     /* if it is followed from outside: when /proc last showed it */
	enum {
		MS_NOT_VANISHED,
		MS_VANISHED_ALONE,
		MS_VANISHED_WITH_PROCESS
	} vanished;
	char name[16], slot_name[16];
	char given_name[64]; /* by its runtime; empty once the kernel's changes to another */
	uint64_t dropped;
	struct ms_stream stream;
	struct ms_counters counters;
	struct ms_thread_spans spans;
	struct ms_timeline timeline;
	struct ms_gil_holds gil_holds;
};

/* Zero all but the first two. */
struct ms_threads {
	struct ms_sink *sink;
	const struct ms_arena_host *arena;
	MS_VEC(struct ms_live_thread) by_slot;
	struct ms_map slots;	/* by process and tid */
	struct ms_map ended[2]; /* ids, likewise, since the last checkpoint and the one before */
	MS_VEC(struct ms_former_image) former_images;
	uint64_t refused;
	size_t next_named;
};

/* Declares `thread`, each one that is not retired. */
#define ms_threads_each(thread, threads)                                                           \
	ms_vec_each (thread, &(threads)->by_slot)                                                  \
		if (thread->slot)

/* Whether the recorder filled it, for a thread that has no collector. */
static inline bool ms_slot_is_unhooked(const struct ms_slot *slot)
{
	return !slot->handle;
}

struct ms_error *ms_threads_adopt_new(struct ms_threads *threads, struct ms_processes *processes);
/* NULL if there is none. */
struct ms_live_thread *ms_threads_find(const struct ms_threads *threads, uint32_t process,
				       int32_t tid);
/* The same by its pthread_t. This looks at every thread. */
struct ms_live_thread *ms_threads_find_handle(const struct ms_threads *threads,
					      const struct ms_live_process *process,
					      uint64_t handle);
/* Also of one that has just ended; 0 if there is none. */
int64_t ms_threads_find_id(const struct ms_threads *threads, uint32_t process, int32_t tid);
void ms_thread_rename(struct ms_live_thread *thread, const char *name);
void ms_thread_give_name(struct ms_live_thread *thread, const char *name);
void ms_threads_mark_dead(struct ms_threads *threads);
/* Takes what a thread has put in its slot and its counters. */
struct ms_error *ms_threads_read_slot(struct ms_threads *threads, struct ms_live_thread *thread);
struct ms_error *ms_threads_retire(struct ms_threads *threads, struct ms_live_thread *thread);
/* Writes new names, and what is open. If `ending`, the living are retired too. */
struct ms_error *ms_threads_checkpoint(struct ms_threads *threads, bool ending);
void ms_threads_free(struct ms_threads *threads);
