/* mutscope.h: tell mutscope about passes, lock names, and a runtime's own pauses and locks.
 *
 * This header is all that a program needs, in C or C++: there is no library to link. When the
 * program is not being recorded, each call costs one predictable branch. Names are copied.
 */
#ifndef MUTSCOPE_H
#define MUTSCOPE_H

#include <dlfcn.h>
#include <stddef.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

enum mutscope_cause {
	MUTSCOPE_STW = 0,	/* a collection that stops every thread */
	MUTSCOPE_SAFEPOINT = 1, /* any other stop of every thread */
	MUTSCOPE_ASSIST = 2,	/* this thread marks, or waits for a collection */
	MUTSCOPE_SWEEP = 3,	/* this thread sweeps */
	MUTSCOPE_BACKGROUND = 4 /* this thread is a collector's worker */
};

/* The collector exports one of these as `mutscope_api`. Later versions only add to its end. */
struct mutscope_functions {
	size_t size;
	void (*pass_begin)(const char *name);
	void (*pass_end)(void);
	void (*lock_name)(const volatile void *lock, const char *name);
	void (*stall_begin)(enum mutscope_cause cause);
	void (*stall_end)(void);
	void (*lock_wait)(const volatile void *lock);
	void (*lock_acquired)(const volatile void *lock);
	void (*lock_released)(const volatile void *lock);
	void (*own_mlir_passes)(void);
	void (*lock_gave_up)(const volatile void *lock);
};

#ifndef MUTSCOPE_COLLECTOR

/* Until it is looked up, the table is this one, whose size is 0. Afterwards it may be null.
 * A weak symbol would be simpler, but is always null in a program linked without PIE. */
static struct mutscope_functions mutscope_unresolved_;
static const struct mutscope_functions *mutscope_table_ = &mutscope_unresolved_;

static const struct mutscope_functions *mutscope_resolve_(void)
{
	const struct mutscope_functions *table = NULL;
	if (getenv("MUTSCOPE_ARENA"))
		table = (const struct mutscope_functions *)dlsym(NULL, "mutscope_api");
	__atomic_store_n(&mutscope_table_, table, __ATOMIC_RELAXED);
	return table;
}

/* At load time, so that no later call takes the loader's lock. */
__attribute__((constructor)) static void mutscope_load_(void)
{
	mutscope_resolve_();
}

#define MUTSCOPE_INLINE_ static __inline__ __attribute__((always_inline, unused))
/* The empty asm rules out a tail call, which would drop the caller from its own stack. */
#define MUTSCOPE_CALL_(call)                                                                       \
	do {                                                                                       \
		const struct mutscope_functions *table_ =                                          \
			__atomic_load_n(&mutscope_table_, __ATOMIC_RELAXED);                       \
		if (__builtin_expect(table_ != NULL, 0) &&                                         \
		    (table_->size || (table_ = mutscope_resolve_()) != NULL)) {                    \
			table_->call;                                                              \
			__asm__ __volatile__("");                                                  \
		}                                                                                  \
	} while (0)

/* A pass is a named span of this thread's work. Passes nest. */
MUTSCOPE_INLINE_ void mutscope_pass_begin(const char *name)
{
	MUTSCOPE_CALL_(pass_begin(name));
}

MUTSCOPE_INLINE_ void mutscope_pass_end(void)
{
	MUTSCOPE_CALL_(pass_end());
}

/* Says that this program reports MLIR's passes itself, so that mutscope does not name them too. */
MUTSCOPE_INLINE_ void mutscope_own_mlir_passes(void)
{
	MUTSCOPE_CALL_(own_mlir_passes());
}

/* Names a lock of any kind. Call it after initialising the lock, and before using it. */
MUTSCOPE_INLINE_ void mutscope_lock_name(const volatile void *lock, const char *name)
{
	MUTSCOPE_CALL_(lock_name(lock, name));
}

/* Brackets a pause of the program's own collector. End it on the thread that began it. */
MUTSCOPE_INLINE_ void mutscope_stall_begin(enum mutscope_cause cause)
{
	MUTSCOPE_CALL_(stall_begin(cause));
}

MUTSCOPE_INLINE_ void mutscope_stall_end(void)
{
	MUTSCOPE_CALL_(stall_end());
}

/* For a lock that the program builds itself: call this on finding the lock held, ... */
MUTSCOPE_INLINE_ void mutscope_lock_wait(const volatile void *lock)
{
	MUTSCOPE_CALL_(lock_wait(lock));
}

/* ... this after every acquisition, whether it waited or not, ... */
MUTSCOPE_INLINE_ void mutscope_lock_acquired(const volatile void *lock)
{
	MUTSCOPE_CALL_(lock_acquired(lock));
}

/* ... this if it stops waiting without the lock, ... */
MUTSCOPE_INLINE_ void mutscope_lock_gave_up(const volatile void *lock)
{
	MUTSCOPE_CALL_(lock_gave_up(lock));
}

/* ... and this at every release, best just before it. */
MUTSCOPE_INLINE_ void mutscope_lock_released(const volatile void *lock)
{
	MUTSCOPE_CALL_(lock_released(lock));
}

#endif

#ifdef __cplusplus
}
#endif

#endif
