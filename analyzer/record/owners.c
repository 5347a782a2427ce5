/* owners.c: who holds the lock that an open wait is for. glibc keeps the owner inside a mutex and
 * a write lock; with --locks full, each thread also lists all that it holds. */
#include <sys/uio.h>

#include "record/session.h"

enum {
	MUTEX_KIND_SHARED = 128 /* glibc's flag */
};

struct owner {
	int32_t tid;
	bool may_be_foreign; /* the lock is shared between processes */
};

static bool read_lock(const struct ms_live_thread *waiter, void *to, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	struct iovec here = { to, size }, there = { (void *)waiter->wait.address, size };
	return process_vm_readv(waiter->tid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

/* Returns false if the lock cannot be read, or is of a kind with no owner in it. */
static bool read_owner(const struct ms_live_thread *waiter, struct owner *owner)
{
	const struct ms_live_process *process = waiter->process;
	enum ms_lock_kind kind = process->locks.items[waiter->wait.lock].kind;
	struct __pthread_mutex_s mutex;
	struct __pthread_rwlock_arch_t rwlock;
	if (waiter->dead || !process->reachable)
		return false;
	if (kind == MS_LOCK_MUTEX && read_lock(waiter, &mutex, sizeof mutex))
		*owner = (struct owner){ mutex.__owner, mutex.__kind & MUTEX_KIND_SHARED };
	else if (kind == MS_LOCK_RWLOCK && read_lock(waiter, &rwlock, sizeof rwlock))
		*owner = (struct owner){ rwlock.__cur_writer, rwlock.__shared };
	else /* the GIL's address is that of the collector's note of its owner */
		return kind == MS_LOCK_GIL && read_lock(waiter, &owner->tid, sizeof owner->tid);
	return true;
}

static const struct ms_live_thread *thread_of(const struct ms_session *session,
					      const struct ms_live_process *process,
					      struct owner owner)
{
	const struct ms_live_thread *thread = ms_thread_with_tid(session, process, owner.tid);
	for (size_t i = 0; !thread && owner.may_be_foreign && i < session->processes.count; i++)
		if (session->processes.items[i]->reachable)
			thread =
				ms_thread_with_tid(session, session->processes.items[i], owner.tid);
	return thread;
}

static struct ms_error *list_held(const struct ms_session *session,
				  const struct ms_live_thread *thread, struct ms_map *holders)
{
	const struct ms_held_locks *held =
		ms_arena_block(&session->arena, thread->slot->held_block);
	for (size_t i = 0; held && i < held->count && i < MS_MAX_HELD; i++)
		MS_TRY(ms_map_put(holders, ms_instance_key(thread, held->locks[i].use.instance),
				  (uintptr_t)thread));
	return NULL;
}

/* Of several readers, the one to name is one that leads to a cycle. Those are the waiters that
 * remain when all who wait for none of the others are struck off, again and again. */
static struct ms_error *prefer_deadlocked(const struct ms_session *session, struct ms_map *holders)
{
	MS_AUTO_VEC(const struct ms_live_thread *) stuck = { 0 };
	bool has_choice = false;
	ms_vec_each (thread, &session->threads) {
		if (!thread->slot || thread->wait.state != MS_WAITING)
			continue;
		MS_TRY(ms_vec_push(&stuck, thread));
		has_choice |=
			thread->process->locks.items[thread->wait.lock].kind == MS_LOCK_RWLOCK;
	}
	for (size_t before = 0; has_choice && stuck.count != before;) {
		MS_CLEANUP(ms_map_free) struct ms_map held = { 0 };
		for (size_t i = 0; i < stuck.count; i++)
			MS_TRY(list_held(session, stuck.items[i], &held));
		before = stuck.count;
		stuck.count = 0;
		for (size_t i = 0; i < before; i++)
			if (ms_map_find(&held, ms_instance_key(stuck.items[i],
							       stuck.items[i]->wait.instance)))
				stuck.items[stuck.count++] = stuck.items[i];
	}
	for (size_t i = 0; i < stuck.count; i++)
		MS_TRY(list_held(session, stuck.items[i], holders));
	return NULL;
}

static void refresh(struct ms_session *session, struct ms_live_thread *waiter,
		    const struct ms_map *holders)
{
	struct ms_open_wait *wait = &waiter->wait;
	struct owner inside = { 0 };
	bool was_read = read_owner(waiter, &inside);
	const struct ms_live_thread *owner =
		inside.tid ? thread_of(session, waiter->process, inside)
			   : ms_map_pointer(holders, ms_instance_key(waiter, wait->instance));
	if ((!was_read && !owner) || ms_thread_has_unread_events(session, waiter))
		return;
	/* Its own tid may only mean that it has just got the lock. */
	if (owner == waiter && inside.tid && wait->first_owner != waiter->id)
		owner = NULL;
	wait->owner = owner ? owner->id : 0;
	wait->owner_seen_ns = session->now_ns;
}

struct ms_error *ms_owners_refresh(struct ms_session *session)
{
	MS_CLEANUP(ms_map_free) struct ms_map holders = { 0 };
	ms_vec_each (thread, &session->threads)
		if (thread->slot)
			MS_TRY(list_held(session, thread, &holders));
	MS_TRY(prefer_deadlocked(session, &holders));
	ms_vec_each (thread, &session->threads)
		if (thread->slot && thread->wait.state == MS_WAITING)
			refresh(session, thread, &holders);
	return NULL;
}
