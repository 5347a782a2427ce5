/* guard.h: the way into the collector and out of it.
 * .guarded: recording happens between ms_enter and ms_leave, which keep errno and shut out signal
 *           handlers and the collector's own calls. Nothing between them blocks, allocates or is
 *           a cancellation point.
 * .abandoned: a signal handler may jump out from between the two. A later ms_enter then finds that
 *           the function which entered is no longer on the stack, and goes on.
 * .lazy:    the first ms_enter sets up the collector's tables, which may be before any constructor.
 *           So the files of those tables never call it, and no interposer lies in one of them.
 */
#pragma once

#include <errno.h>

#include "core/thread.h"

/* If it returns true, record, and then call ms_leave from the same function. */
#define ms_enter() ms_enter_from(MS_FRAME())
bool ms_enter_from(struct ms_live_frame frame);

static inline void ms_leave(void)
{
	*ms_self.errno_at = ms_self.saved_errno;
	atomic_signal_fence(memory_order_seq_cst);
	ms_self.busy = false;
}

/* Runs one statement between the two, or not at all. */
#define MS_GUARDED(statement) (ms_enter() ? ((void)(statement), ms_leave()) : (void)0)

/* Ends the recording of this process and its forks, for good. It reads no clock after this. */
void ms_step_aside(enum ms_absence reason, int64_t time_ns);

/* Call it in the child of a fork. */
void ms_join_after_fork(void);
