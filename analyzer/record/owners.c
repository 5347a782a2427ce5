/* owners.c: who holds the lock that an open wait is for. glibc keeps the owner inside a mutex and
 * a write lock; with --locks full, each thread also lists all that it holds. */
#include <sys/uio.h>

#include "record/session.h"

/* Returns false if the lock cannot be read, or is of a kind with no owner in it. */
static bool read_owner(const struct ms_live_thread *waiter, int32_t *tid)
{
	const struct ms_live_process *process = waiter->process;
	enum ms_lock_kind kind = process->locks.items[waiter->wait.lock].kind;
	if (waiter->dead || !process->reachable)
		return false;
	uintptr_t field = waiter->wait.address;
	if (kind == MS_LOCK_MUTEX)
		field += offsetof(pthread_mutex_t, __data.__owner);
	else if (kind == MS_LOCK_RWLOCK)
		field += offsetof(pthread_rwlock_t, __data.__cur_writer);
	else if (kind != MS_LOCK_GIL) /* whose address is that of the collector's note of it */
		return false;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct iovec here = { tid, sizeof *tid }, there = { (void *)field, sizeof *tid };
	return process_vm_readv(waiter->tid, &here, 1, &there, 1, 0) == sizeof *tid;
}

static uint64_t key_of(const struct ms_live_thread *thread, uint64_t instance)
{
	return ms_hash_bytes((uint64_t[]){ thread->process->number, instance },
			     2 * sizeof instance);
}

/* Of several readers, one that is itself waiting is the one that can close a cycle. */
static struct ms_error *list_holders(const struct ms_session *session, struct ms_map *holders)
{
	ms_vec_each (thread, &session->threads) {
		const struct ms_held_locks *held =
			thread->slot ? ms_arena_block(&session->arena, thread->slot->held_block)
				     : NULL;
		for (size_t i = 0; held && i < held->count && i < MS_MAX_HELD; i++) {
			uint64_t key = key_of(thread, held->locks[i].use.instance);
			if (thread->wait.state == MS_WAITING || !ms_map_find(holders, key))
				MS_TRY(ms_map_put(holders, key, (uintptr_t)thread));
		}
	}
	return NULL;
}

static void refresh(struct ms_session *session, struct ms_live_thread *waiter,
		    const struct ms_map *holders)
{
	struct ms_open_wait *wait = &waiter->wait;
	int32_t tid = 0;
	bool was_read = read_owner(waiter, &tid);
	const struct ms_live_thread *owner =
		tid ? ms_thread_with_tid(session, waiter->process, tid)
		    : ms_map_pointer(holders, key_of(waiter, wait->instance));
	if ((!was_read && !owner) || ms_thread_has_unread_events(session, waiter))
		return;
	/* Its own tid may only mean that it has just got the lock. */
	if (owner == waiter && tid && wait->first_owner != waiter->id)
		owner = NULL;
	wait->owner = owner ? owner->id : 0;
	wait->owner_seen_ns = session->now_ns;
}

struct ms_error *ms_owners_refresh(struct ms_session *session)
{
	MS_CLEANUP(ms_map_free) struct ms_map holders = { 0 };
	MS_TRY(list_holders(session, &holders));
	ms_vec_each (thread, &session->threads)
		if (thread->slot && thread->wait.state == MS_WAITING)
			refresh(session, thread, &holders);
	return NULL;
}
