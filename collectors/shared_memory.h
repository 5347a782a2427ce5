/* shared_memory.h: the one arena of memory that the collector and `mutscope record` share.
 * .arena:    a System V segment, attached by every recorded process. It needs no descriptor and no
 *            file system, so it survives closefrom, a full disk and the death of either side.
 * .streams:  each thread appends to its own chain of blocks and never waits. With no block free it
 *            drops the event and counts it. Only the recorder frees blocks and slots.
 * .alive:    a thread holds a robust mutex in its slot for life, so the kernel itself marks its
 *            death, however it comes. The recorder does the same in the header.
 * .private:  both sides come from one build, so none of this is a stable format.
 */
#pragma once

#include "events.h"

/* What a thread keeps in blocks other than its stream. */

struct ms_counter {
	_Atomic uint64_t acquisitions, instances;
};

enum {
	MS_COUNTERS_PER_BLOCK = MS_BLOCK_SIZE / sizeof(struct ms_counter),
	MS_HOLD_BINS = 256,
	MS_MAX_HELD = 256,
};

struct ms_held_locks {
	uint32_t count;
	struct ms_held_lock {
		struct ms_lock_use use;
		uintptr_t address;
		uint64_t since_ticks;
		uint32_t entry, recursion;
		uint64_t shared_instance; /* that its waits give, or 0 */
	} locks[MS_MAX_HELD];
};

/* What processes must know of each other's locks. */

/* Who waits for a lock. Only contention writes to it. */
struct ms_wait_bucket {
	_Atomic uint32_t waiting; /* waiters now in the low half, arrivals so far in the high */
	_Atomic uint16_t generation;
	_Atomic uint16_t sequence; /* only in the arena; see ms_sequences */
	_Atomic int64_t last_arrival_ns;
	_Atomic int64_t awaited_since_ns; /* when the count of waiters last left 0 */
};

enum {
	MS_LOCK_STATE_SETS = 1 << 12,
	MS_LOCK_STATE_WAYS = 8,
	MS_MAX_FILE_WAITS = 1024,
	MS_LISTED_FILES = 8
};

enum ms_lock_state_flag {
	MS_STATE_GAVE_UP = 1 << 0, /* as MS_INSTANCE_GAVE_UP */
	/* Of a semaphore: */
	MS_STATE_HELD = 1 << 1,	    /* by its last taker */
	MS_STATE_COUNTING = 1 << 2, /* it has had several holders at once */
	MS_STATE_PRESET = 1 << 3,   /* it was posted before anybody wanted it */
	MS_STATE_RETURNED = 1 << 4, /* a thread has posted what it took */
	MS_STATE_SIGNALS = 1 << 5,  /* a thread has posted what it did not take */
};

/* Of a lock in shared memory, or of any semaphore. It lies in the set that its key chooses. */
struct ms_lock_state {
	_Alignas(64) struct ms_wait_bucket bucket;
	_Atomic uint64_t key;	/* from ms_instance_key_in; 0 if this is free */
	_Atomic uint64_t taker; /* the last: its process's number above its tid */
	_Atomic uint32_t flags;
	_Atomic uint32_t life;	  /* counts the locks that have been here */
	_Atomic uint32_t used_at; /* a count of checkpoints */
};

static inline size_t ms_lock_state_set(uint64_t key)
{
	return (key * 0x9e3779b97f4a7c15 >> 40) % MS_LOCK_STATE_SETS;
}

/* Part of a file, as it is locked. The locks of flock and of fcntl never meet. */
struct ms_file_range {
	uint64_t device, inode;
	int64_t first, last;
	uint8_t of_flock, for_reading; /* not bool: a stray write can leave any value */
};

static inline bool ms_file_ranges_conflict(const struct ms_file_range *a,
					   const struct ms_file_range *b)
{
	return a->device == b->device && a->inode == b->inode && a->of_flock == b->of_flock &&
	       a->first <= b->last && b->first <= a->last && !(a->for_reading && b->for_reading);
}

struct ms_file_wait {
	_Atomic uint64_t state; /* see locks/file_waits.c */
	struct ms_file_range range;
	int64_t start_ns, end_ns;
	uint32_t slot;
	int32_t tid, descriptor;
};

enum {
	MS_LAUNCHERS = 512
};

/* A thread's note to a program that it starts; see core/launchers.h. */
struct ms_launcher {
	_Atomic uint64_t ticket; /* set last */
	uint64_t pid_namespace, argument;
	_Atomic int32_t child_pid;
	int32_t pid, tid;
	uint32_t process;
};

/* The arena. Blocks and slots are numbered from 1; 0 is none. */

struct ms_stream_block {
	_Atomic uint32_t used; /* committed bytes */
	_Atomic uint32_t next; /* once set, `used` is final */
	unsigned char bytes[MS_BLOCK_SIZE - 8];
};

/* The scheduler's counters, as a thread read them itself. Those that it could not are -1. */
struct ms_own_times {
	_Atomic int64_t time_ns; /* set last; 0 if there is no reading */
	int64_t run_ns, delay_ns, slices, voluntary_switches;
};

/* Its flags are bytes, since a stray write can leave any value in them. */
struct ms_slot {
	_Alignas(64) _Atomic uint8_t live; /* set last by the thread, cleared by the recorder */
	_Atomic uint8_t in_gap;
	_Atomic uint8_t held_too_many;
	_Atomic uint8_t of_runtime;   /* it does none of the program's work */
	_Atomic uint8_t muted;	      /* its runtime accounts for whatever it blocks on just now */
	_Atomic uint8_t in_block;     /* its last event began a wait or idleness */
	_Atomic uint8_t blocks_begun; /* it wraps */
	uint8_t watched;	      /* whether `life` works */
	int32_t pid, tid;
	uint32_t process; /* unique in the arena */
	/* The thread that created it, or that forked or started its program; 0 if unseen. */
	int32_t parent_tid;
	uint32_t parent_process;
	uint64_t handle; /* its pthread_t */
	/* Where the process has its ms_python_layout and this thread's PyThreadState, or 0. */
	uint64_t python_layout, python_thread;
	_Atomic uint64_t gil_holder; /* while it waits for a GIL: where that has its holder's tid */
	pthread_mutex_t life;
	int64_t start_ns;
	_Atomic int64_t exit_ns; /* 0 unless it ended on its own */
	_Atomic uint64_t dropped;
	uint64_t pid_namespace;
	/* If the first is of its creation, the second is from when it first ran. */
	struct ms_own_times first_times, running_times, last_times;
	char name[16];
	/* A release that is under way and has no event yet, in case the thread dies first. */
	struct ms_unrecorded_release {
		_Atomic int64_t time_ns; /* 0 if there is none */
		uint64_t instance, site; /* the second is a module address */
	} release;
	uint32_t locked_files[MS_LISTED_FILES]; /* descriptors plus 1; it may hold their locks */
	uint32_t first_block, workspace_block, bins_block, held_block, scratch_block;
	_Atomic uint32_t counter_count; /* those of the first classes are ready to read */
	uint32_t counter_blocks[MS_MAX_CLASSES / MS_COUNTERS_PER_BLOCK];
};

struct ms_module_file {
	_Atomic bool ready;
	uint8_t build_id_size, build_id[32];
	char path[990];
};

/* A lock-free stack of free numbers. The head's upper half counts changes, against ABA. */
struct ms_pool {
	_Alignas(64) _Atomic uint64_t head;
	_Atomic uint32_t used; /* numbers above this have never been taken */
	uint32_t size;
};

enum {
	MS_MAX_BLOCKS = 1 << 16
};

struct ms_arena {
	uint64_t cookie;
	uint32_t version;
	bool full_locks, cycle_counter; /* the second: ticks are cycles, not nanoseconds */
	bool leave_libc;		/* its code must not be changed */
	_Atomic uint32_t epoch;		/* when it changes, stacks and nestings are sent again */
	_Atomic uint32_t checkpoints;	/* that the recorder has finished */
	_Atomic int64_t wall_lead_ns;	/* the recorder's ms_wall_lead_ns */
	uint64_t time_namespace;	/* the recorder's, or 0 */
	pthread_mutex_t recorder_life;
	char span_globs[4096]; /* of `record --span`: strings in a row, up to an empty one */

	_Alignas(64) _Atomic uint32_t process_count;
	_Atomic uint64_t refused_threads;
	/* A process in which the collector will not start leaves its pid, and an ms_absence in the
	 * low byte, at its pid's remainder. */
	_Atomic uint64_t declined[MS_DECLINED_PROCESSES];
	_Atomic uint64_t raised_limits[MS_RAISED_LIMITS]; /* see core/limits.c */
	struct ms_filter_store filters;
	struct ms_pool slot_pool, block_pool;
	_Atomic uint32_t next_free_slot[MS_MAX_SLOTS + 1], next_free_block[MS_MAX_BLOCKS + 1];
	_Atomic uint64_t module_keys[MS_MAX_MODULES];
	struct ms_module_file modules[MS_MAX_MODULES];
	/* By way, so that a few thousand semaphores touch few pages. A set's later ways, which it
	 * has never used, are not read. */
	_Atomic uint8_t lock_state_ways[MS_LOCK_STATE_SETS];
	struct ms_lock_state lock_states[MS_LOCK_STATE_WAYS][MS_LOCK_STATE_SETS];
	_Atomic uint64_t file_waits_begun;
	_Atomic uint32_t file_waiters;
	struct ms_file_wait file_waits[MS_MAX_FILE_WAITS];
	_Atomic uint64_t launches_begun;
	struct ms_launcher launchers[MS_LAUNCHERS];
	struct ms_slot slots[MS_MAX_SLOTS];
	_Alignas(4096) struct ms_stream_block blocks[];
};

/* NULL if it is not there. */
static inline struct ms_lock_state *ms_lock_state_find(struct ms_arena *arena, uint64_t key)
{
	size_t set = ms_lock_state_set(key), used = arena->lock_state_ways[set];
	for (size_t way = 0; way < used && way < MS_LOCK_STATE_WAYS; way++)
		if (arena->lock_states[way][set].key == key)
			return &arena->lock_states[way][set];
	return NULL;
}

static inline uint32_t ms_pool_take(struct ms_pool *pool, _Atomic uint32_t *next_free)
{
	uint64_t head = pool->head;
	while ((uint32_t)head && (uint32_t)head <= pool->size) {
		uint64_t rest = ((head >> 32) + 1) << 32 | next_free[(uint32_t)head];
		if (atomic_compare_exchange_weak(&pool->head, &head, rest))
			return (uint32_t)head;
	}
	uint32_t used = pool->used;
	while (used < pool->size)
		if (atomic_compare_exchange_weak(&pool->used, &used, used + 1))
			return used + 1;
	return 0;
}

static inline void ms_pool_give(struct ms_pool *pool, _Atomic uint32_t *next_free, uint32_t number)
{
	uint64_t head = pool->head;
	do
		next_free[number] = (uint32_t)head;
	while (!atomic_compare_exchange_weak(&pool->head, &head,
					     ((head >> 32) + 1) << 32 | number));
}

/* Whether the thread that held this robust mutex has died or let go. */
static inline bool ms_life_ended(const pthread_mutex_t *life)
{
	return !(__atomic_load_n(&life->__data.__lock, __ATOMIC_ACQUIRE) & FUTEX_TID_MASK);
}

/* A namespace's number, from the inode of its file in /proc; 0 if that does not identify one. Those
 * of Linux are high, and gVisor's are different for every process. */
static inline uint64_t ms_namespace_of(uint64_t inode)
{
	return inode >= 0xe0000000 ? inode : 0;
}

/* How far the wall clock is ahead of CLOCK_MONOTONIC. A time namespace shifts only the second, and
 * coarse readings within one tick are of the very same instant, so this shows the shift exactly. */
static inline int64_t ms_wall_lead_ns(int (*read_clock)(clockid_t, struct timespec *))
{
	struct timespec before, wall, after;
	int tries = 3; /* under gVisor no two readings are the same */
	do {
		if (read_clock(CLOCK_MONOTONIC_COARSE, &before) ||
		    read_clock(CLOCK_REALTIME_COARSE, &wall) ||
		    read_clock(CLOCK_MONOTONIC_COARSE, &after))
			return 0;
	} while (before.tv_nsec != after.tv_nsec && --tries);
	return (wall.tv_sec - after.tv_sec) * INT64_C(1000000000) + wall.tv_nsec - after.tv_nsec;
}

/* The cheapest steady clock, for timing holds. The recorder measures its rate. */
static inline uint64_t ms_cycles(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	return 0;
#endif
}
