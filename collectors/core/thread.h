/* thread.h: the calling thread's state, and its stream of events.
 * .small: static TLS comes out of every thread's stack, so the bulk lives in the workspace.
 */
#pragma once

#include <string.h>

#include "core/arch.h"
#include "core/process.h"

enum {
	MS_PREFETCH_DISTANCE = 192
};

struct ms_cached_lock;

/* One block of the arena, divided among the caches that need room. */
struct ms_workspace {
	_Alignas(64) unsigned char lock_cache[8192];
	_Alignas(64) unsigned char site_cache[4096];
	_Alignas(64) unsigned char last_stack[1984];
	uintptr_t frames[MS_MAX_FRAMES + 1];
};

struct ms_self {
	/* The lock cache, while an uncontended acquisition needs nothing but counting. */
	struct ms_cached_lock *fast_path_cache;
	int32_t tid, parent_tid;
	uint32_t parent_process;
	int64_t created_ns; /* when its parent asked for it, or 0 */
	bool busy, refused;
	bool in_lock_wait; /* which goes on after a signal handler's own waits */
	int saved_errno;
	int *errno_at;		      /* which saves two calls an event */
	struct ms_live_frame entered; /* the function that made it busy */
	int32_t glibc_tid;	      /* `tid`, except after a fork that glibc did not make */
	char name[16];		      /* as far as it was seen to be set */
	struct ms_slot *slot;
	struct ms_workspace *workspace;
	struct ms_stream_block *block, *full_block;
	uint32_t block_used, next_block; /* the second, and `full_block`: while moving on */
	uint32_t holds_epoch;
	struct ms_held_locks *held; /* with --locks full, once it has taken a lock */
	struct ms_hold_bin *bins;
	void *scratch;	    /* a block, once it has taken a stack beside an interpreter */
	uintptr_t function; /* that it was created to run, or 0 */
	uintptr_t stack_low, stack_high; /* all between is readable above the stack pointer */
	uint32_t taken_semaphores[8];	 /* hashes, oldest first, of those that it has not posted */
	struct ms_late_read {		 /* a read lock that it took while others waited */
		const void *lock;
		int64_t since_ns;
		uint32_t depth;
	} late_reads[4];
	uint64_t release_site, release_site_check; /* the module address of the last one */
	const void *announced_wait; /* a lock of the API; waits inside that wait are part of it */
	/* The threads that it starts in this module are a runtime's own. */
	const struct link_map *runtime_of_children;
};

extern MS_HIDDEN __thread struct ms_self ms_self __attribute__((tls_model("initial-exec")));

void ms_thread_find_main_stack(void);
/* `alone` says that the process has no other thread. */
bool ms_thread_attach(int32_t tid, bool alone);
/* In the child of a fork, lets go of what still belongs to the parent's thread. */
void ms_thread_leave_parent(void);
/* Copies the thread's name to its slot. */
void ms_thread_read_name(void);
/* Leaves its name and its times in its slot, since it is about to end or call exec. */
void ms_thread_note_end(void);
void ms_thread_set_name(pthread_t thread, const char *name);
bool ms_thread_move_to_new_block(void);
void ms_thread_finish_move(void);

/* An `announced_wait` that is no lock: the thread's runtime accounts for its waits. */
#define MS_RUNTIME_WAIT ((const void *)&ms_process)

/* While this is on, or the thread is a runtime's own, its native waits are not recorded. */
static inline void ms_thread_mute_waits(bool on)
{
	if (ms_self.slot)
		atomic_store_explicit(&ms_self.slot->muted, on, memory_order_relaxed);
	if (!ms_self.announced_wait || ms_self.announced_wait == MS_RUNTIME_WAIT)
		ms_self.announced_wait =
			on || (ms_self.slot && ms_self.slot->of_runtime) ? MS_RUNTIME_WAIT : NULL;
}

/* Call it between ms_enter and ms_leave. */
static inline void ms_thread_set_role(bool of_runtime)
{
	ms_self.slot->of_runtime = of_runtime;
	ms_thread_mute_waits(false);
}

/* Counts something that happened but could not be recorded. */
static inline void ms_thread_count_drop(void)
{
	if (ms_self.slot)
		ms_self.slot->dropped++;
}

/* Tells the sampler of a block that may begin and end while it reads the thread. */
static inline void ms_thread_count_block(void)
{
	atomic_store_explicit(&ms_self.slot->blocks_begun, ms_self.slot->blocks_begun + 1,
			      memory_order_relaxed);
}

/* Append to the stream only between ms_enter and ms_leave. */

/* The steps are in line, so that an event of a known type is a few stores. Sizes are
 * multiples of 8. */
static inline void *ms_event_room(size_t size)
{
	bool fits = ms_self.block_used + size <= sizeof ms_self.block->bytes;
	if (MS_UNLIKELY(!fits || ms_self.slot->in_gap) && !ms_thread_move_to_new_block())
		return NULL;
	unsigned char *room = ms_self.block->bytes + ms_self.block_used;
	/* The recorder read this memory last, and the program's next lock would wait for it. */
	ms_prefetch_to_write((uintptr_t)room + MS_PREFETCH_DISTANCE);
	return room;
}

static inline void ms_event_publish(uint8_t code, size_t size)
{
	bool begins = code == MS_EVENT_WAIT || code == MS_EVENT_FUTEX || code == MS_EVENT_IDLE ||
		      code == MS_EVENT_SEMAPHORE || code == MS_EVENT_FILE_WAIT ||
		      code == MS_EVENT_LIBC_WAIT || code == MS_EVENT_BLOCK;
	if (begins)
		ms_thread_count_block();
	if (begins || code == MS_EVENT_RESUME || code == MS_EVENT_GAP)
		atomic_store_explicit(&ms_self.slot->in_block, begins || ms_self.in_lock_wait,
				      memory_order_relaxed);
	ms_self.block_used += (uint32_t)size;
	atomic_store_explicit(&ms_self.block->used, ms_self.block_used, memory_order_release);
}

/* Room for `whole_size` bytes that begin as `event`, to fill and commit; NULL if it was dropped. */
void *ms_event_reserve(const void *event, size_t size, size_t whole_size);
void ms_event_commit(const void *event);

bool ms_emit_text(const void *event, size_t size, const char *text);

#define MS_EVENT_TYPE(code, type) typedef struct type code##_TYPE;
MS_EVENTS(MS_EVENT_TYPE)
#define MS_EVENT(event, ...) &(event##_TYPE){ .code = event, __VA_ARGS__ }, sizeof(event##_TYPE)

/* An assignment, since a copy of the bytes would wait for the stores that had just made them. */
#define MS_EMIT_STRUCT(event)                                                                      \
	({                                                                                         \
		__typeof__(event) ms_made = (event);                                               \
		ms_made.size = (sizeof ms_made + 7) & ~(size_t)7;                                  \
		__typeof__(ms_made) *ms_room = ms_event_room(ms_made.size);                        \
		if (MS_LIKELY(ms_room)) {                                                          \
			*ms_room = ms_made;                                                        \
			ms_event_publish(ms_made.code, ms_made.size);                              \
		}                                                                                  \
		(bool)ms_room;                                                                     \
	})

/* These take a code and the fields of its struct. The first two return whether the event was kept.
 * Text may be NULL, and is cut at MS_MAX_TEXT. */
#define MS_EMIT(event, ...) MS_EMIT_STRUCT(((event##_TYPE){ .code = event, __VA_ARGS__ }))
#define MS_EMIT_TEXT(event, text, ...) ms_emit_text(MS_EVENT(event, __VA_ARGS__), text)
#define MS_RESERVE(event, extra_size, ...)                                                         \
	((event##_TYPE *)ms_event_reserve(MS_EVENT(event, __VA_ARGS__),                            \
					  sizeof(event##_TYPE) + (extra_size)))
