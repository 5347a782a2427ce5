/* futex.c: waits and wakes made through syscall(), as Rust's and absl's locks make them. Only the
 * stack tells a lock from a condition variable, so the recorder decides which each was. */
#include <sys/syscall.h>

#include "core/modules.h"
#include "host/calls.h"
#include "locks/acquire.h"
#include "locks/classes.h"
#include "shared/mappings.h"

static long call(const long arguments[6])
{
	return ms_real.syscall(SYS_futex, arguments[0], arguments[1], arguments[2], arguments[3],
			       arguments[4], arguments[5]);
}

static uint64_t instance_of(const long arguments[6])
{
	uintptr_t word = (uintptr_t)arguments[0];
	return arguments[1] & FUTEX_PRIVATE_FLAG ? word | MS_FUTEX_INSTANCE
						 : ms_word_instance(ms_pointer(word));
}

static long wait_on(const long arguments[6], const struct ms_caller *caller)
{
	if (ms_self.announced_wait || !ms_enter())
		return call(arguments);
	uintptr_t word = (uintptr_t)arguments[0];
	int64_t start_ns = ms_spin_end(ms_now_ns());
	struct ms_instance known = ms_registry_instance(ms_registry_find(ms_pointer(word)));
	uint32_t lock_class = known.flags & MS_INSTANCE_NAMED ? known.lock_class : MS_CLASS_OTHER;
	if (!ms_class_announce(lock_class, MS_CLASS_FUTEX))
		lock_class = MS_CLASS_OTHER;
	MS_EMIT(MS_EVENT_FUTEX, .lock_class = lock_class, .time_ns = start_ns,
		.stack = ms_stack_take(caller, 0), .instance = instance_of(arguments),
		.word = ms_module_address(word));
	ms_leave();

	long result = call(arguments);
	enum ms_outcome outcome = result == 0				 ? MS_OUTCOME_DONE
				  : errno == ETIMEDOUT || errno == EINTR ? MS_OUTCOME_TIMED_OUT
									 : MS_OUTCOME_NEVER_WAITED;
	ms_resume(outcome);
	return result;
}

static long wake(const long arguments[6], const struct ms_caller *caller)
{
	uint64_t instance = instance_of(arguments);
	int64_t time_ns = ms_now_ns();
	/* Without a site, this only makes exit wait for the event. */
	bool expected = ms_self.slot && !ms_self.busy && !ms_self.slot->release.time_ns;
	if (expected)
		ms_release_expect(time_ns, instance, 0);
	long result = call(arguments);
	if (result > 0)
		MS_GUARDED(MS_EMIT(MS_EVENT_RELEASE, .time_ns = time_ns,
				   .stack = ms_stack_take(caller, ms_tail_callers_leaf(caller)),
				   .instance = instance));
	if (expected && ms_self.slot)
		ms_release_settled();
	return result;
}

/* Out of line, so that every other system call stays a jump: clone and vfork must find no frame
 * of ours. */
__attribute__((noinline)) static long futex(long word, long operation, long value, long timeout,
					    long second_word, long third_value, uintptr_t ip,
					    uintptr_t sp, uintptr_t bp)
{
	const long arguments[] = { word, operation, value, timeout, second_word, third_value };
	const struct ms_caller caller = { ip, sp, bp };
	switch ((int)operation & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
		return wait_on(arguments, &caller);
	case FUTEX_WAKE:
	case FUTEX_WAKE_BITSET:
	case FUTEX_WAKE_OP:
	case FUTEX_REQUEUE:
	case FUTEX_CMP_REQUEUE:
		return wake(arguments, &caller);
	default:
		return call(arguments);
	}
}

/* Declared with all seven arguments, as the kernel takes them. */
MS_EXPORT long ms_syscall(long number, long a, long b, long c, long d, long e,
			  long f) __asm__("syscall");

long ms_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	ms_real_ready();
	if (number != SYS_futex)
		return (ms_host_wants_call(number, a, b)
				? ms_host_call(number, a, b, c, d, e, f)
				: ms_real.syscall(number, a, b, c, d, e, f));
	struct ms_caller caller = MS_CALLER();
	return futex(a, b, c, d, e, f, caller.ip, caller.sp, caller.bp);
}
