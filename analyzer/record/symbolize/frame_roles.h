/* frame_roles.h: what the names of frames say about locking. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum ms_frame_role {
	MS_ROLE_NONE,		  /* the program's own code */
	MS_ROLE_WRAPPER,	  /* plumbing, which says nothing more */
	MS_ROLE_IDLE_UNLESS_LOCK, /* mostly waits for work; the locks around it have names */
	MS_ROLE_LOCK,	      /* a futex wait under it is for a lock, and the word is the lock's */
	MS_ROLE_RWLOCK,	      /* the same, but the lock has two words side by side */
	MS_ROLE_THREAD_LOCK,  /* for a lock, but the word belongs to the waiting thread */
	MS_ROLE_IDLE,	      /* a futex wait under it is for work */
	MS_ROLE_LOCK_OR_IDLE, /* programs use it for both, and its waits do not show which */
};

/* `file` may be NULL. */
enum ms_frame_role ms_frame_role(const char *function, const char *file);
/* That of code with no name, from the name of its module. */
enum ms_frame_role ms_unnamed_frame_role(const char *module);

/* Whether it is the C or C++ library, an allocator or a garbage collector. Either may be NULL. */
bool ms_is_runtime_code(const char *function, const char *module);

static inline bool ms_role_is_lock(enum ms_frame_role role)
{
	return role >= MS_ROLE_LOCK && role <= MS_ROLE_THREAD_LOCK;
}

static inline bool ms_role_owns_word(enum ms_frame_role role)
{
	return role == MS_ROLE_LOCK || role == MS_ROLE_RWLOCK;
}

/* Of the roles in the plumbing at the top of a stack, the greatest decides. But a wait on a lock's
 * own word is for that lock whoever asks, as when a condition wait retakes its mutex. */
static inline enum ms_frame_role ms_role_within(enum ms_frame_role inner, enum ms_frame_role outer)
{
	return ms_role_owns_word(inner) || inner > outer ? inner : outer;
}

/* The name that would undo this function, or that it would undo: table_lock for table_unlock. A
 * program that has both has a pair of wrappers, which one such name alone does not show. */
bool ms_counterpart_name(const char *function, char *to, size_t size);

/* Whether a module of this name is the C library or its loader. */
bool ms_is_glibc(const char *module);
