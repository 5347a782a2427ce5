/* idle.c: waiting for work on barriers and joins. */
#include "sync/idle.h"

#include "shared/lock_states.h"
#include "shared/mappings.h"

struct ms_idle ms_idle_begin(enum ms_idle_kind kind, uintptr_t object,
			     const struct ms_caller *caller)
{
	ms_real_ready();
	if (ms_self.announced_wait || !ms_enter())
		return (struct ms_idle){ 0 };
	struct ms_idle idle = { .began = true,
				.instance = kind == MS_IDLE_JOIN
						    ? object | MS_FUTEX_INSTANCE
						    : ms_word_instance(ms_pointer(object)),
				.start_ns = ms_now_ns() };
	idle.stack = ms_stack_take(caller, 0);
	MS_EMIT(MS_EVENT_IDLE, .kind = kind, .time_ns = idle.start_ns, .stack = idle.stack,
		.instance = idle.instance);
	/* Last, since a signal between this and the real wait is taken to have woken it. */
	idle.shared = ms_instance_is_shared(idle.instance) ? ms_lock_state(idle.instance) : NULL;
	if (idle.shared)
		ms_bucket_arrive(&idle.shared->bucket, idle.start_ns);
	else
		idle.sleepers = ms_sleepers_arrive(idle.instance);
	ms_leave();
	return idle;
}

static bool is_awaited_anywhere(uint64_t instance)
{
	const struct ms_lock_state *state = NULL;
	MS_GUARDED(state = ms_lock_state(instance));
	return state && (uint16_t)ms_waiters(&state->bucket);
}

struct ms_pending_wake ms_idle_mark_woken(const void *object, bool all)
{
	uint64_t instance = ms_word_instance(object);
	return (struct ms_pending_wake){ instance, !ms_instance_is_shared(instance)
							   ? ms_sleepers_wake(instance, all)
						   : is_awaited_anywhere(instance) ? ms_now_ns()
										   : 0 };
}

void ms_idle_record_wake(struct ms_pending_wake wake, const struct ms_caller *caller)
{
	if (wake.time_ns)
		MS_GUARDED(MS_EMIT(MS_EVENT_WAKE, .time_ns = wake.time_ns,
				   .stack = ms_stack_take(caller, ms_tail_callers_leaf(caller)),
				   .instance = wake.instance));
}

#define WHILE_IDLE(kind, object, real_call)                                                        \
	({                                                                                         \
		__attribute__((cleanup(ms_idle_leave))) struct ms_idle idle =                      \
			ms_idle_begin(kind, (uintptr_t)(object), &MS_CALLER());                    \
		int result_of_call = (real_call);                                                  \
		ms_idle_end(&idle, result_of_call == ETIMEDOUT);                                   \
		result_of_call;                                                                    \
	})

/* glibc makes the last arrival the serial thread. That waits for nobody, and wakes the rest. */
MS_EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier)
{
	__attribute__((cleanup(ms_idle_leave))) struct ms_idle idle =
		ms_idle_begin(MS_IDLE_BARRIER, (uintptr_t)barrier, &MS_CALLER());
	int64_t arrived_ns = idle.began ? ms_now_ns() : 0;
	int result = ms_real.pthread_barrier_wait(barrier);
	if (result != PTHREAD_BARRIER_SERIAL_THREAD) {
		ms_idle_end(&idle, false);
	} else if (idle.began && ms_enter()) {
		MS_EMIT(MS_EVENT_RESUME, .time_ns = arrived_ns);
		MS_EMIT(MS_EVENT_WAKE, .time_ns = arrived_ns, .stack = idle.stack,
			.instance = idle.instance);
		ms_leave();
	}
	return result;
}

MS_EXPORT int pthread_join(pthread_t thread, void **result)
{
	return WHILE_IDLE(MS_IDLE_JOIN, thread, ms_real.pthread_join(thread, result));
}

MS_EXPORT int pthread_timedjoin_np(pthread_t thread, void **result, const struct timespec *time)
{
	return WHILE_IDLE(MS_IDLE_JOIN, thread, ms_real.pthread_timedjoin_np(thread, result, time));
}

MS_EXPORT int pthread_clockjoin_np(pthread_t thread, void **result, clockid_t clock,
				   const struct timespec *time)
{
	return WHILE_IDLE(MS_IDLE_JOIN, thread,
			  ms_real.pthread_clockjoin_np(thread, result, clock, time));
}

MS_EXPORT int thrd_join(thrd_t thread, int *result)
{
	return WHILE_IDLE(MS_IDLE_JOIN, thread, ms_real.thrd_join(thread, result));
}
