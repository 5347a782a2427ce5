/* events.h: what the collector and `mutscope record` share: one arena of memory, and its events.
 *
 * .arena:    a System V segment, attached by every recorded process. It needs no descriptor and no
 *            file system, so it survives closefrom, a full disk and the death of either side.
 * .streams:  each thread appends to its own chain of blocks and never waits. With no block free it
 *            drops the event and counts it. Only the recorder frees blocks and slots.
 * .alive:    a thread holds a robust mutex in its slot for life, so the kernel itself marks its
 *            death, however it comes. The recorder does the same in the header.
 * .defined:  a stack or family is committed to some stream before any event refers to it.
 * .reused:   a family's number may go to another once its last lock has been gone for a whole
 *            checkpoint, in which the recorder has written all that was counted under it.
 * .private:  both sides come from one build, so none of this is a stable format.
 */
#ifndef MS_EVENTS_H
#define MS_EVENTS_H

#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* "SEGMENT:COOKIE", both in decimal. */
#define MS_ARENA_VARIABLE "MUTSCOPE_ARENA"
#define MS_COLLECTOR_FILE "libmutscope.so"
#define MS_MLIR_ADVICE "load mutscope's MLIR plugin, or report them through mutscope.h"

enum {
	MS_ARENA_VERSION = 1,
	MS_BLOCK_SIZE = 16384,
	MS_MAX_SLOTS = 16384, /* threads alive at once, over all processes */
	MS_MAX_MODULES = 4096,
	MS_MAX_FAMILIES = 16384, /* of locks, at once in one process */
	MS_MAX_INSTANCES = 65536,
	MS_MAX_FRAMES = 256,
	MS_NAMING_FRAMES = 8,
	MS_MAX_TEXT = 1024,
	MS_FAMILY_OTHER = 0,
	MS_MUTEX_SHARED = 128, /* glibc's flag, in the kind of a mutex that processes share */
};

/* Events. A `time_ns` is CLOCK_MONOTONIC; "text" ends with a NUL. */

enum ms_event_code {
	/* detail; number; words */
	MS_EVENT_STACK,	  /* ms_stack_detail; depth; id, epoch, then a place for each frame */
	MS_EVENT_FAMILY,  /* ms_family_kind; its number; struct ms_family_origin */
	MS_EVENT_PROCESS, /* forked; executable's module; GC hooked, pid namespace, command text */
	MS_EVENT_EXIT,	  /* the process is about to end */
	MS_EVENT_LAUNCH,  /* ms_launch_detail; the pid that will run it; path text */
	MS_EVENT_NAME,	  /* -; tid; text */
	MS_EVENT_GAP,	  /* events were dropped here, so what was open may have ended */
	MS_EVENT_HOOK,	  /* ms_hook_detail; ms_hook; text: why, if it failed */
	MS_EVENT_WAIT,	  /* ms_use_flag; family; stack, instance, owner's tid, address */
	MS_EVENT_FUTEX,	  /* -; family if the word has one; stack, instance, the word's place */
	MS_EVENT_IDLE,	  /* ms_idle_kind; -; stack */
	MS_EVENT_RESUME,  /* ms_outcome: ends the thread's wait, futex wait or idleness */
	MS_EVENT_RELEASE, /* whether it has a turn; its 16-bit turn; stack, instance */
	MS_EVENT_STALL_BEGIN, /* mutscope_cause; stops only an interpreter; label text */
	MS_EVENT_STALL_END,
	MS_EVENT_PASS_BEGIN, /* ms_pass_detail; -; text */
	MS_EVENT_PASS_END,
	MS_EVENT_HOLDS,	  /* -; -; struct ms_hold_bin */
	MS_EVENT_NESTING, /* -; count; a struct ms_lock_use for each held lock, then the new one */
};

struct ms_event {
	uint16_t size; /* with its words */
	uint8_t code, detail;
	uint32_t number;
	int64_t time_ns;
	uint64_t words[];
};

enum ms_stack_detail {
	MS_STACK_CUT = 1 << 0,
	MS_STACK_LASTING = 1 << 1,	/* is not defined again in each epoch */
	MS_STACK_LEAF_GUESSED = 1 << 2, /* its leaf is thought to have jumped to the collector */
};

enum ms_family_kind {
	MS_FAMILY_MUTEX,
	MS_FAMILY_RWLOCK,
	MS_FAMILY_SPINLOCK,
	MS_FAMILY_FUTEX,
	MS_FAMILY_RUNTIME,
	MS_FAMILY_GIL,
	MS_FAMILY_KIND_COUNT
};

enum ms_launch_detail {
	MS_LAUNCH_FOLLOWED,
	MS_LAUNCH_ENVIRONMENT_DROPPED,
	MS_LAUNCH_FAILED
};
enum ms_hook {
	MS_HOOK_GC,
	MS_HOOK_PASSES
};
enum ms_hook_detail {
	MS_HOOK_WORKS,
	MS_HOOK_FAILED
};
enum ms_pass_detail {
	MS_PASS_NAME,
	MS_PASS_TYPE /* a mangled C++ type */
};
enum ms_use_flag {
	MS_USE_SHARED = 1 << 0,
	MS_USE_TRY = 1 << 1
};
enum ms_idle_kind {
	MS_IDLE_CONDITION,
	MS_IDLE_JOIN,
	MS_IDLE_SEMAPHORE,
	MS_IDLE_BARRIER
};
enum ms_outcome {
	MS_OUTCOME_DONE,
	MS_OUTCOME_TIMED_OUT,
	MS_OUTCOME_NEVER_WAITED
};

/* Marks the address of a futex word as an instance, apart from the serial numbers of locks. */
#define MS_FUTEX_INSTANCE (UINT64_C(1) << 47)

/* A place is an address that means the same in any process: a module's number, counted from 1,
 * and an address in its file. In no module, it is the address itself. */
enum {
	MS_PLACE_SHIFT = 48
};

static inline uint32_t ms_place_module(uint64_t place)
{
	return (uint32_t)(place >> MS_PLACE_SHIFT);
}

static inline uint64_t ms_place_offset(uint64_t place)
{
	return place & ((UINT64_C(1) << MS_PLACE_SHIFT) - 1);
}

/* Locks that will get one name are a family: they share a given name, an address in a module, or
 * the stack that initialised or first took them. */
struct ms_family_origin {
	uint64_t place; /* of a lock in a module's data, or 0 */
	uint64_t frames[MS_NAMING_FRAMES];
	uint16_t depth, initialised;
	uint32_t life; /* how many families had this number before */
	char name[160];
};

struct ms_lock_use {
	uint64_t stack, instance;
	uint32_t family, flags;
};

/* What a thread keeps in blocks other than its stream. */

struct ms_counter {
	_Atomic uint64_t acquisitions, instances;
};

enum {
	MS_COUNTERS_PER_BLOCK = MS_BLOCK_SIZE / sizeof(struct ms_counter),
	MS_HOLD_BINS = 256,
	MS_MAX_HELD = 256,
};

/* Holds of similar length, of one family from one site. Empty while `count` is 0. */
struct ms_hold_bin {
	uint64_t stack;
	uint32_t family, size_class;
	uint64_t count, total_ticks, max_ticks;
};

struct ms_held_locks {
	uint32_t count;
	struct ms_held_lock {
		struct ms_lock_use use;
		uintptr_t address;
		uint64_t since_ticks;
		uint32_t entry, recursion;
	} locks[MS_MAX_HELD];
};

/* The arena. Blocks and slots are numbered from 1; 0 is none. */

struct ms_block {
	_Atomic uint32_t used; /* committed bytes */
	_Atomic uint32_t next; /* once set, `used` is final */
	unsigned char bytes[MS_BLOCK_SIZE - 8];
};

struct ms_slot {
	_Alignas(64) _Atomic bool live; /* set last by the thread, cleared by the recorder */
	_Atomic bool in_gap;
	_Atomic bool held_too_many;
	bool watched; /* whether `life` works */
	int32_t pid, tid;
	uint32_t process; /* unique in the arena */
	pthread_mutex_t life;
	int64_t start_ns;
	_Atomic int64_t exit_ns; /* 0 unless it ended on its own */
	_Atomic uint64_t dropped;
	char name[16];
	uint32_t first_block, workspace_block, bins_block, held_block;
	_Atomic uint32_t counter_count; /* those of the first families are ready to read */
	uint32_t counter_blocks[MS_MAX_FAMILIES / MS_COUNTERS_PER_BLOCK];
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
	_Atomic uint32_t epoch;		/* when it changes, stacks and nestings are sent again */
	_Atomic uint32_t checkpoints;	/* that the recorder has finished */
	pthread_mutex_t recorder_life;

	_Alignas(64) _Atomic uint32_t process_count;
	_Atomic uint64_t refused_threads;
	struct ms_pool slot_pool, block_pool;
	_Atomic uint32_t next_free_slot[MS_MAX_SLOTS + 1], next_free_block[MS_MAX_BLOCKS + 1];
	_Atomic uint64_t module_keys[MS_MAX_MODULES];
	struct ms_module_file modules[MS_MAX_MODULES];
	struct ms_slot slots[MS_MAX_SLOTS];
	_Alignas(4096) struct ms_block blocks[];
};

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

/* The cheapest steady clock, for timing holds. The recorder measures its rate. */
static inline uint64_t ms_cycles(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	return 0;
#endif
}

#endif
