/* sleep.c: sleeps of under a second, of which programs build throttles and back-off. The
 * recorder's sampler cannot count the shortest, and on a busy machine may miss any of them. */
#include "host/pointers.h"
#include "sync/idle.h"

enum {
	NS_PER_SECOND = 1000000000,
	SHORT_NS = NS_PER_SECOND - 1,
	NS_PER_US = 1000
};

/* 0 unless it is short. `from_ns` is 0 for a length, and now for a deadline. */
static uint32_t short_length(const struct timespec *time, int64_t from_ns)
{
	if (!ms_self.slot || !ms_is_readable(time, sizeof *time) ||
	    (uint64_t)time->tv_nsec > SHORT_NS ||
	    (uint64_t)time->tv_sec - (uint64_t)(from_ns / NS_PER_SECOND) > 1)
		return 0;
	int64_t length_ns = time->tv_sec * NS_PER_SECOND + time->tv_nsec - from_ns;
	return length_ns > 0 && length_ns <= SHORT_NS ? (uint32_t)length_ns : 0;
}

static uint32_t short_length_on(clockid_t clock, int flags, const struct timespec *time)
{
	if (!ms_self.slot || (clock != CLOCK_MONOTONIC && clock != CLOCK_REALTIME))
		return 0;
	int64_t lead_ns =
		clock == CLOCK_MONOTONIC ? ms_clock_shift_ns : ms_process.arena->wall_lead_ns;
	return short_length(time, flags & TIMER_ABSTIME ? ms_now_ns() + lead_ns : 0);
}

/* Nobody wakes it, so it has no object. */
static bool begin_sleep(uint32_t length_ns, const struct ms_caller *caller)
{
	if (ms_self.announced_wait || !ms_self.slot || !ms_enter())
		return false;
	int64_t start_ns = ms_now_ns();
	bool began = MS_EMIT(MS_EVENT_IDLE, .kind = MS_IDLE_SLEEP, .length_ns = length_ns,
			     .time_ns = start_ns, .stack = ms_stack_take(caller, 0));
	ms_leave();
	return began;
}

/* Also when the sleep is cancelled. */
static void end_sleep(const bool *began)
{
	if (*began)
		ms_resume(MS_OUTCOME_DONE);
}

#define SLEEP(length, real_call)                                                                   \
	({                                                                                         \
		uint32_t asked_ns = (length);                                                      \
		if (!asked_ns)                                                                     \
			return real_call;                                                          \
		__attribute__((cleanup(end_sleep))) bool began =                                   \
			begin_sleep(asked_ns, &MS_CALLER());                                       \
		real_call;                                                                         \
	})

MS_EXPORT int usleep(useconds_t length_us)
{
	return SLEEP(length_us <= SHORT_NS / NS_PER_US ? length_us * NS_PER_US : 0,
		     MS_REAL(usleep)(length_us));
}

MS_EXPORT int nanosleep(const struct timespec *length, struct timespec *rest)
{
	return SLEEP(short_length(length, 0), MS_REAL(nanosleep)(length, rest));
}

MS_EXPORT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
			      struct timespec *rest)
{
	return SLEEP(short_length_on(clock, flags, time),
		     MS_REAL(clock_nanosleep)(clock, flags, time, rest));
}
