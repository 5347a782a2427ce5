#include "record/session/locks/owners.h"

#include <sys/uio.h>

#include "record/process/own_filters.h"
#include "record/session/locks/file_owners.h"

/* Where a kind of lock keeps its owner's tid, from the address that a wait for it gives. */
static const struct owner_layout {
	bool has_owner;
	uint32_t tid, flags; /* offsets */
	int32_t shared;	     /* the flags of one that processes share */
} layouts[MS_LOCK_KIND_COUNT] = {
	[MS_LOCK_MUTEX] = { true, offsetof(pthread_mutex_t, __data.__owner),
			    offsetof(pthread_mutex_t, __data.__kind), MS_MUTEX_SHARED },
	[MS_LOCK_RWLOCK] = { true, offsetof(pthread_rwlock_t, __data.__cur_writer),
			     offsetof(pthread_rwlock_t, __data.__shared), ~0 },
	[MS_LOCK_GIL] = { .has_owner = true }, /* the collector's own note of its owner */
};

struct owner {
	int32_t tid;
	int32_t shared; /* nonzero if it may be in another process */
};

/* Returns false if the lock cannot be read, or is of a kind with no owner in it. */
static bool read_owner(const struct ms_live_thread *waiter, const struct ms_live_block *wait,
		       struct owner *owner)
{
	static const struct owner_layout declared = { .has_owner = true };
	const struct owner_layout *layout =
		wait->is_declared ? &declared
				  : &layouts[ms_locks_kind(&waiter->process->locks, wait->lock)];
	struct owner found;
	struct iovec here = { &found, sizeof found };
	/* NOLINTBEGIN(performance-no-int-to-ptr) */
	struct iovec there[] = { { (void *)(wait->address + layout->tid), sizeof found.tid },
				 { (void *)(wait->address + layout->flags), sizeof found.shared } };
	/* NOLINTEND(performance-no-int-to-ptr) */
	if (!layout->has_owner || waiter->dead || !waiter->process->reachable ||
	    ms_read_other_memory(waiter->tid, &here, there, 2) != sizeof found)
		return false;
	*owner = (struct owner){ found.tid, found.shared & layout->shared };
	return true;
}

const struct ms_live_thread *ms_owner_with_tid(const struct ms_threads *threads,
					       const struct ms_processes *processes,
					       const struct ms_live_process *process, int32_t tid,
					       bool shared)
{
	const struct ms_live_thread *thread = ms_threads_find(threads, process->number, tid);
	for (size_t i = 0;
	     !thread && tid && shared && process->reachable && i < processes->list.count; i++)
		if (processes->list.items[i]->reachable)
			thread = ms_threads_find(threads, processes->list.items[i]->number, tid);
	return thread;
}

/* One that several threads can hold has no one owner. */
static const struct ms_live_thread *semaphore_owner(const struct ms_threads *threads,
						    const struct ms_live_thread *waiter,
						    const struct ms_live_block *wait)
{
	uint64_t key = ms_instance_key(waiter->process, wait->instance);
	const struct ms_lock_state *state = ms_lock_state_find(threads->arena->shared, key);
	uint32_t telling = MS_STATE_HELD | MS_STATE_COUNTING | MS_STATE_SIGNALS;
	return state && (state->flags & telling) == MS_STATE_HELD
		       ? ms_owner_of_taker(threads, state->taker)
		       : NULL;
}

struct lock_node {
	const struct ms_live_thread *holder; /* one of them, or NULL */
	uint32_t stuck_holders;
	uint32_t first_waiter; /* a thread_node, counted from 1; or 0 */
};

struct thread_node {
	struct ms_live_thread *thread;
	size_t first_held, end_held;
	uint32_t next_waiter; /* for the same lock */
	bool stuck;
};

/* Who holds and who waits for each lock, as read once: the threads run on meanwhile. */
struct graph {
	struct ms_file_holds file_holds;
	struct ms_map lock_numbers;
	MS_VEC(struct lock_node) locks;
	MS_VEC(struct thread_node) threads;
	MS_VEC(uint32_t) held; /* numbers of locks, thread by thread */
};

static void free_graph(struct graph *graph)
{
	ms_vec_free(&graph->file_holds.list);
	ms_map_free(&graph->lock_numbers);
	ms_vec_free(&graph->locks);
	ms_vec_free(&graph->threads);
	ms_vec_free(&graph->held);
}

static struct ms_error *number_lock(struct graph *graph, const struct ms_live_thread *thread,
				    uint64_t instance, uint32_t *number)
{
	MS_TRY(ms_map_number(&graph->lock_numbers, ms_instance_key(thread->process, instance),
			     number));
	return ms_vec_resize(&graph->locks, graph->lock_numbers.count);
}

static struct ms_error *add_thread(const struct ms_arena_host *arena, struct graph *graph,
				   struct ms_live_thread *thread)
{
	const struct ms_held_locks *held = ms_arena_block(arena, thread->slot->held_block);
	const struct ms_live_block *wait = ms_spans_lock_wait(&thread->spans);
	struct thread_node node = { .thread = thread,
				    .first_held = graph->held.count,
				    .stuck = wait != NULL };
	uint32_t number;
	for (size_t i = 0; held && i < held->count && i < MS_MAX_HELD; i++) {
		MS_TRY(number_lock(graph, thread,
				   held->locks[i].shared_instance ?: held->locks[i].use.instance,
				   &number));
		MS_TRY(ms_vec_push(&graph->held, number));
		graph->locks.items[number].holder = thread;
		graph->locks.items[number].stuck_holders += node.stuck;
	}
	node.end_held = graph->held.count;
	if (wait) {
		MS_TRY(number_lock(graph, thread, wait->instance, &number));
		node.next_waiter = graph->locks.items[number].first_waiter;
		graph->locks.items[number].first_waiter = (uint32_t)graph->threads.count + 1;
	}
	return ms_vec_push(&graph->threads, node);
}

/* Of several readers, the one to name is one that leads to a cycle. Those are the waiters that
 * remain when all who wait for none of the others are struck off, again and again. */
static struct ms_error *prefer_deadlocked(struct graph *graph)
{
	struct lock_node *locks = graph->locks.items;
	MS_AUTO_VEC(uint32_t) freeable = { 0 };
	for (uint32_t lock = 0; lock < graph->locks.count; lock++)
		if (!locks[lock].stuck_holders)
			MS_TRY(ms_vec_push(&freeable, lock));
	while (freeable.count) {
		for (uint32_t next = locks[freeable.items[--freeable.count]].first_waiter; next;) {
			struct thread_node *waiter = &graph->threads.items[next - 1];
			next = waiter->next_waiter;
			waiter->stuck = false;
			for (size_t i = waiter->first_held; i < waiter->end_held; i++)
				if (!--locks[graph->held.items[i]].stuck_holders)
					MS_TRY(ms_vec_push(&freeable, graph->held.items[i]));
		}
	}
	ms_vec_each (node, &graph->threads)
		for (size_t i = node->first_held; node->stuck && i < node->end_held; i++)
			locks[graph->held.items[i]].holder = node->thread;
	return NULL;
}

static void refresh(const struct ms_threads *threads, const struct ms_processes *processes,
		    const struct graph *graph, struct ms_live_thread *waiter,
		    const struct ms_live_thread *listed_holder)
{
	struct ms_live_block *wait = ms_spans_lock_wait(&waiter->spans);
	if (wait->semaphore.use)
		listed_holder = semaphore_owner(threads, waiter, wait);
	else if (ms_locks_kind(&waiter->process->locks, wait->lock) == MS_LOCK_FILE)
		listed_holder = ms_file_holds_owner(&graph->file_holds, threads, waiter);
	struct owner inside = { 0 };
	bool was_read = read_owner(waiter, wait, &inside);
	const struct ms_live_thread *owner =
		inside.tid ? ms_owner_with_tid(threads, processes, waiter->process, inside.tid,
					       inside.shared)
			   : listed_holder;
	if ((!was_read && !owner) || ms_stream_has_more(&waiter->stream, threads->arena))
		return;
	/* Its own tid may only mean that it has just got the lock. */
	if (owner == waiter && inside.tid && wait->first_owner != waiter->id)
		owner = NULL;
	wait->owner = owner ? owner->id : 0;
	wait->owner_seen_ns = threads->sink->now_ns;
}

struct ms_error *ms_owners_refresh(struct ms_threads *threads, const struct ms_processes *processes)
{
	MS_CLEANUP(free_graph) struct graph graph = { 0 };
	ms_threads_each (thread, threads)
		MS_TRY(add_thread(threads->arena, &graph, thread));
	MS_TRY(prefer_deadlocked(&graph));
	MS_TRY(ms_file_holds_read(&graph.file_holds, threads));
	ms_vec_each (lock, &graph.locks)
		for (uint32_t at = lock->first_waiter; at;
		     at = graph.threads.items[at - 1].next_waiter)
			refresh(threads, processes, &graph, graph.threads.items[at - 1].thread,
				lock->holder);
	return NULL;
}
