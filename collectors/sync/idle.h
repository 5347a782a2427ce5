/* idle.h: a call that waits for work.
 * Most are cancellation points. A cancelled wait records no end: the recorder ends it with the
 * thread's next wait, or with the thread.
 */
#pragma once

#include "locks/acquire.h"
#include "sync/sleepers.h"

struct ms_idle {
	bool began; /* if not, the rest is 0 */
	uint64_t instance;
	int64_t start_ns;
	uint64_t stack;
	/* It is counted in one of these: the second if other processes may wake it. */
	struct ms_sleepers *sleepers;
	struct ms_lock_state *shared;
};

struct ms_idle ms_idle_begin(enum ms_idle_kind kind, uintptr_t object,
			     const struct ms_caller *caller);

static inline void ms_idle_end(const struct ms_idle *idle, bool timed_out)
{
	if (idle->began)
		ms_resume(timed_out ? MS_OUTCOME_TIMED_OUT : MS_OUTCOME_DONE);
}

/* Must run however the call is left, so make it the variable's cleanup. */
static inline void ms_idle_leave(const struct ms_idle *idle)
{
	if (idle->shared)
		ms_bucket_leave(&idle->shared->bucket, 0, false);
	else if (idle->began)
		ms_sleepers_depart(idle->sleepers, idle->instance);
}

struct ms_pending_wake {
	uint64_t instance;
	int64_t time_ns; /* 0 if it wakes nobody */
};

/* The two steps of ms_idle_wake. */
struct ms_pending_wake ms_idle_mark_woken(const void *object, bool all);
void ms_idle_record_wake(struct ms_pending_wake wake, const struct ms_caller *caller);

/* Records a signal or broadcast that is about to be made, if it will wake somebody. It must come
 * first: whoever it wakes may end the process before the caller runs again. */
static inline void ms_idle_wake(const void *object, bool all, const struct ms_caller *caller)
{
	ms_idle_record_wake(ms_idle_mark_woken(object, all), caller);
}
