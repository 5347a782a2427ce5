/* registry.h: which lock lives at an address, and the count of its acquisitions.
 * .instance: a lock's life, from its first sight to its destruction, has a serial number.
 * .class:    counts are kept by class, per thread, so counting shares no memory.
 * .cached:   each thread caches what it has looked up. A change at an address moves the generation
 *            of its bucket, which voids every thread's entry.
 * .near:     a lock is in a small table if there is room, and else in a large one. Each page that
 *            is first touched costs a fault, and a thousand locks would touch most of the large
 *            one.
 * .capped:   past MS_MAX_INSTANCES living locks, one counts under `other` until it is contended.
 */
#pragma once

#include "core/arch.h"
#include "core/thread.h"

enum {
	MS_BUCKET_BITS = 13,
	MS_CACHE_BITS = 8,
	MS_GENERATION_SHIFT = 48,
	/* An address may be in any entry of its two windows, so removing one needs no tombstone. */
	MS_NEAR_BITS = 15,
	MS_NEAR_WINDOW = 8,
	MS_FAR_BITS = 18,
	MS_FAR_WINDOW = 16,
	MS_FIRST_FAR_ENTRY = 1 + (1 << MS_NEAR_BITS) + MS_NEAR_WINDOW,
	MS_REGISTRY_ENTRIES = MS_FIRST_FAR_ENTRY + (1 << MS_FAR_BITS) + MS_FAR_WINDOW
};

/* All addresses with one hash share a bucket. The low half of its `waiting` is a count and a mark.
 */
enum {
	MS_WAITER_COUNT = 0x7fff,
	MS_HAS_SHARED_LOCK = 0x8000 /* whose waiters are counted in the arena */
};

struct ms_cached_lock {
	uintptr_t key;
	_Atomic uint64_t *acquisitions;
	uintptr_t site;	       /* where this thread last took it, ... */
	uint32_t site_sp;      /* ... and the low half of the stack pointer there */
	uint32_t entry : 31;   /* in the table of instances; 0 for `other` */
	uint32_t untagged : 1; /* it needs no mark; see ms_registry_check_tag */
};

enum ms_instance_flag {
	MS_INSTANCE_COUNTED = 1 << 0,
	MS_INSTANCE_STATIC = 1 << 1,
	MS_INSTANCE_NAMED = 1 << 2,
	MS_INSTANCE_CONTENDED = 1 << 3,
	MS_INSTANCE_GAVE_UP = 1 << 4,	  /* a waiter gave up, and the next release is to blame */
	MS_INSTANCE_TAGGED = 1 << 5,	  /* see ms_registry_check_tag */
	MS_INSTANCE_HANDED_OVER = 1 << 6, /* see ms_registry_note_handover */
	MS_INSTANCE_INITIALISED = 1 << 7, /* by a call */
};

/* All zero for `other`. */
struct ms_instance {
	uint64_t serial;
	uint32_t lock_class, flags;
};

enum {
	MS_FLAG_BITS = 8,
	MS_CLASS_BITS = 16
};

struct ms_registry_entry {
	_Atomic uintptr_t address;
	_Atomic uint64_t state; /* serial, class and flags; 0 while being filled */
};

extern MS_HIDDEN const struct ms_registry_entry *ms_registry_entries;
/* Until recording starts, a table in which nobody ever waits. */
extern MS_HIDDEN struct ms_wait_bucket *ms_wait_buckets;
/* For each bucket, a count of recorded releases and ends of waits. It lies apart, since it changes
 * far more often than the bucket, which every acquisition reads. */
extern MS_HIDDEN _Atomic uint16_t *ms_sequences;

static inline uint64_t ms_lock_hash(const volatile void *lock)
{
	return (uintptr_t)lock * 0x9e3779b97f4a7c15;
}

static inline struct ms_wait_bucket *ms_bucket_of(const volatile void *lock)
{
	return &ms_wait_buckets[ms_lock_hash(lock) >> (64 - MS_BUCKET_BITS)];
}

static inline uintptr_t ms_lock_key(const volatile void *lock)
{
	return (uintptr_t)lock ^ (uintptr_t)atomic_load_explicit(&ms_bucket_of(lock)->generation,
								 memory_order_relaxed)
					 << MS_GENERATION_SHIFT;
}

static inline struct ms_cached_lock *ms_cache_entry(struct ms_cached_lock *cache,
						    const volatile void *lock)
{
	return &cache[ms_lock_hash(lock) >> (64 - MS_CACHE_BITS)];
}

static inline struct ms_cached_lock *ms_cached_in(struct ms_cached_lock *cache,
						  const volatile void *lock)
{
	if (MS_UNLIKELY(!cache))
		return NULL;
	struct ms_cached_lock *cached = ms_cache_entry(cache, lock);
	return MS_LIKELY(cached->key == ms_lock_key(lock)) ? cached : NULL;
}

/* The thread's entry for a lock, if it has one. This needs no ms_enter. */
static inline struct ms_cached_lock *ms_cached(const volatile void *lock)
{
	return ms_cached_in((struct ms_cached_lock *)ms_self.workspace, lock);
}

/* Whether the lock is still the one that was cached, as far as its mark can tell. */
static inline bool ms_cached_is_current(const struct ms_cached_lock *cached, const uintptr_t *tag)
{
	return cached && (!tag || cached->untagged || __atomic_load_n(tag, __ATOMIC_RELAXED));
}

static inline void ms_count_acquisition(struct ms_cached_lock *cached, uintptr_t ip, uintptr_t sp)
{
	atomic_store_explicit(cached->acquisitions,
			      atomic_load_explicit(cached->acquisitions, memory_order_relaxed) + 1,
			      memory_order_relaxed);
	cached->site = ip;
	cached->site_sp = (uint32_t)sp;
}

static inline struct ms_instance ms_instance_in(uint64_t state)
{
	return (struct ms_instance){ state >> (MS_CLASS_BITS + MS_FLAG_BITS),
				     (uint16_t)(state >> MS_FLAG_BITS), (uint8_t)state };
}

static inline struct ms_instance ms_registry_instance(uint32_t entry)
{
	return ms_instance_in(ms_registry_entries[entry].state);
}

bool ms_registry_start(void);

/* These need no ms_enter either. An entry is 0 if the lock is not known. */
uint32_t ms_registry_find(const volatile void *lock);
/* Each returns whether it changed the flag. */
bool ms_registry_set_flag(uint32_t entry, enum ms_instance_flag flag);
bool ms_registry_clear_flag(uint32_t entry, enum ms_instance_flag flag);

/* Notes a release by a thread that was not seen to take the lock, which ends all earlier holds. */
void ms_registry_note_handover(uint32_t entry, uint64_t ticks);
bool ms_registry_handed_over_since(uint32_t entry, uint64_t ticks);

/* These run between ms_enter and ms_leave. */

/* The thread's entry for a lock that is being used; NULL if the arena has no room for its count. */
struct ms_cached_lock *ms_registry_use(const volatile void *lock, enum ms_class_kind kind,
				       const struct ms_caller *caller, bool contended);
/* Finds out that a lock was replaced with no call that we see, as a std::mutex is, by a mark in an
 * unused word of it. A program may save or compare those bytes, so only a lock that needs a mark
 * gets one. */
void ms_registry_check_tag(const volatile void *lock, uintptr_t *tag,
			   const struct ms_caller *caller);
void ms_registry_name(const volatile void *lock, const char *name);
void ms_registry_forget_unloaded(void);
void ms_registry_initialised(const volatile void *lock, const struct ms_caller *caller);
void ms_registry_destroyed(const volatile void *lock);
