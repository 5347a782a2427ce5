/* locks.h: names and counts the locks of one process. A `lock` is an index in its list.
 * .name: the one given through the API; else the lock's symbol; else the function that initialised
 *        it or first took it, past any wrappers. It holds no address and no line.
 * .label: where that name leaves open which lock is meant, says where it was made or first taken.
 */
#pragma once

#include "model/trace.h"
#include "record/session/arena.h"
#include "record/session/stacks.h"

/* Start from { process }. */
struct ms_live_locks {
	int64_t process; /* its id */
	MS_VEC(struct ms_live_lock) list;
	struct ms_map classes, futex_names, futex_words, files; /* to locks */
	bool counts_waiting;
	uint32_t gil; /* 1 more than its lock, or 0 */
	MS_VEC(struct ms_gil_event) gils;
};

/* One thread's counters, as they were last read. */
struct ms_counters {
	MS_VEC(struct ms_counter) by_class;
};

struct ms_error *ms_locks_define(struct ms_live_locks *locks, struct ms_sink *sink,
				 const struct ms_class_event *event);
struct ms_error *ms_locks_of_class(struct ms_live_locks *locks, uint32_t lock_class,
				   uint32_t *lock);
/* Yields MS_NONE if the futex wait is idleness. It sets `may_be_joined` if the lock is named after
 * this waiter alone, though others may use its word. */
struct ms_error *ms_locks_of_futex(struct ms_live_locks *locks, struct ms_sink *sink,
				   struct ms_raw_stack *stack, const struct ms_futex_event *event,
				   uint32_t *lock, bool *may_be_joined);
/* `is_mutex` says that the word is known to be a mutex's, whatever the stack says. */
struct ms_error *ms_locks_of_sampled_futex(struct ms_live_locks *locks, struct ms_sink *sink,
					   struct ms_raw_stack *stack,
					   const struct ms_futex_event *event, bool is_mutex,
					   uint32_t *lock);
struct ms_error *ms_locks_add_gil(struct ms_live_locks *locks, const struct ms_gil_event *event);
bool ms_locks_is_gil(const struct ms_live_locks *locks, uint64_t instance);
/* The instance of the GIL that a futex word is part of, or 0. */
uint64_t ms_locks_gil_around(const struct ms_live_locks *locks, uint64_t word);
/* Yields MS_NONE if the semaphore signals. */
struct ms_error *ms_locks_of_semaphore(struct ms_live_locks *locks, struct ms_sink *sink,
				       struct ms_raw_stack *stack,
				       const struct ms_semaphore_event *event, uint32_t *lock);
struct ms_error *ms_locks_of_file(struct ms_live_locks *locks, const char *path, uint32_t *lock);
/* A lock that is known only by a name. `flags` is of ms_lock_flag. */
struct ms_error *ms_locks_of_name(struct ms_live_locks *locks, const char *name,
				  enum ms_lock_kind kind, uint32_t flags, uint32_t *lock);
enum ms_lock_kind ms_locks_kind(const struct ms_live_locks *locks, uint32_t lock);
/* That of a lock from ms_locks_of_name lasts as long as the table. */
const char *ms_locks_name(const struct ms_live_locks *locks, uint32_t lock);
/* Declares the lock if this segment has not, and yields its id. */
struct ms_error *ms_locks_write(struct ms_live_locks *locks, struct ms_sink *sink, uint32_t lock,
				int64_t *id);

struct ms_error *ms_locks_read_counters(struct ms_live_locks *locks,
					const struct ms_arena_host *arena,
					const struct ms_slot *slot, struct ms_counters *counters);
struct ms_error *ms_locks_write_counts(struct ms_live_locks *locks, struct ms_sink *sink,
				       const char *command, bool forked);
void ms_locks_free(struct ms_live_locks *locks);
