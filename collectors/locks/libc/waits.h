/* waits.h: waits for the locks that glibc takes by itself: those of malloc, stdio, the loader
 * and so on, and the mutex that a condition wait retakes.
 * .slept:  most who find a busy lock taken get it without sleeping, and most wakes wake nobody.
 *          Recording those would act as back-off, and change the contention that is measured.
 * .order:  so a frequent wait is recorded after its sleep, which has a timeout in case it never
 *          ends. A rare one is recorded before, since a thread that times out on a busy machine
 *          misses its wake while it is queued.
 * .asleep: each sleep on one of glibc's own is a wait, which ends when the thread is woken.
 * .anywhere: this runs under any lock of glibc's, so it takes none and has no cancellation point.
 */
#pragma once

#include "core/real.h"

/* The condition wait that the thread is in. */
struct ms_condition_wait {
	const void *mutex; /* or NULL */
	bool release_recorded;
	int shared;
};

extern MS_HIDDEN __thread struct ms_condition_wait ms_condition_wait
	__attribute__((tls_model("initial-exec")));

/* Call these two between ms_enter and ms_leave. The first does its work once. */
void ms_libc_locks_start(void);
/* Only a process with threads can miss these waits, so only then is the recorder told why. */
void ms_libc_locks_expect_threads(void);

bool ms_retake_is_seen(const pthread_mutex_t *mutex);
