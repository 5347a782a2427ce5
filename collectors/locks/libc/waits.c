#include "locks/libc/waits.h"

#include "core/kernel.h"
#include "core/modules.h"
#include "locks/acquire.h"
#include "locks/libc/patch.h"
#include "locks/libc/wake_times.h"
#include "locks/libc/words.h"
#include "locks/plain_mutex.h"

enum {
	FREE = 0,
	AWAITED = 2,
	RECORD_FIRST_EVERY_NS = 1000000,
	FIRST_SLEEP_NS =
		20000000 /* a timer that comes after the kernel's next tick is cheap to set */
};

struct own_wait {
	int *word;
	int shared;
	bool is_mutex;
	const struct ms_caller *caller;
};

static __thread int64_t recorded_first_ns __attribute__((tls_model("initial-exec")));

__thread struct ms_condition_wait ms_condition_wait;

static bool started;
static enum ms_patch_result patch_result;

/* Returns the result or minus the error, and leaves errno alone. */
static long futex(int *word, int operation, int shared, int value, const struct timespec *timeout)
{
	int saved_errno = errno;
	long result =
		ms_kernel_futex(word, (operation | FUTEX_PRIVATE_FLAG) ^ shared, value, timeout);
	result = result < 0 ? -errno : result;
	errno = saved_errno;
	return result;
}

/* Looking first spares the word's cache line a write. */
static bool is_awaited(const int *word)
{
	return __atomic_load_n(word, __ATOMIC_RELAXED) == AWAITED;
}

static bool try_word(int *word)
{
	return __atomic_exchange_n(word, AWAITED, __ATOMIC_ACQUIRE) == FREE;
}

/* Returns 0 if it was woken, or else why it returned. */
static int sleep_on(int *word, int shared, const struct timespec *timeout)
{
	int error = (int)-futex(word, FUTEX_WAIT, shared, AWAITED, timeout);
	if (error && error != EAGAIN && error != EINTR && error != ETIMEDOUT)
		abort(); /* as glibc does */
	return error;
}

/* A signal does not end a wait, or the part before it would have no waker to blame. */
static int sleep_through_signals(int *word, int shared)
{
	int error;
	while ((error = sleep_on(word, shared, NULL)) == EINTR)
		;
	return error;
}

static void take_word(int *word, int shared)
{
	if (!is_awaited(word) && try_word(word))
		return;
	do
		sleep_on(word, shared, NULL);
	while (!try_word(word));
}

/* A thread that has yet to start its function must not be attached from here, without its parent.
 */
static bool may_record(void)
{
	return ms_self.slot != NULL;
}

/* A `start_ns` of 0 is once its stack is known. */
__attribute__((noinline)) static bool begin_wait(const struct own_wait *wait, int64_t start_ns,
						 bool sleeps_twice)
{
	if (!may_record() || ms_self.announced_wait || !ms_enter())
		return false;
	struct ms_libc_wait_event event = { .code = MS_EVENT_LIBC_WAIT,
					    .stack = ms_stack_take(wait->caller, 0),
					    .instance = (uintptr_t)wait->word | MS_FUTEX_INSTANCE,
					    .word = ms_module_address((uintptr_t)wait->word),
					    .sleeps_twice = sleeps_twice };
	ms_libc_describe(wait->word, wait->is_mutex, &event);
	event.time_ns = start_ns ?: ms_now_ns();
	MS_EMIT_STRUCT(event);
	ms_leave();
	return true;
}

static void end_wait(const struct own_wait *wait, int error, int64_t asleep_ns)
{
	int64_t end_ns = error ? ms_now_ns() : ms_wake_time_claim(wait->word, asleep_ns);
	MS_GUARDED(MS_EMIT(MS_EVENT_RESUME, .time_ns = end_ns));
}

/* -1 if the kernel may not be asked. */
static long sleeps_so_far(void)
{
	int saved_errno = errno;
	struct rusage usage;
	long sleeps = MS_SYSCALL(getrusage, RUSAGE_THREAD, &usage) == 0 ? usage.ru_nvcsw : -1;
	errno = saved_errno;
	return sleeps;
}

static void record_and_sleep(const struct own_wait *wait)
{
	long sleeps = sleeps_so_far();
	bool began = begin_wait(wait, 0, false);
	int64_t asleep_ns = ms_now_ns();
	int error = sleep_through_signals(wait->word, wait->shared);
	/* A sleep that a signal or a stop restarted may end with that error too. */
	if (began && error == EAGAIN && sleeps >= 0 && sleeps == sleeps_so_far())
		ms_resume(MS_OUTCOME_NEVER_WAITED);
	else if (began)
		end_wait(wait, error, asleep_ns);
}

/* Its event follows this sleep, so the recorder's sampler must be told not to count it too. */
static int sleep_at_first(const struct own_wait *wait)
{
	_Atomic uint8_t unused = 0, *in_block = may_record() ? &ms_self.slot->in_block : &unused;
	uint8_t before = atomic_load_explicit(in_block, memory_order_relaxed);
	if (in_block != &unused)
		ms_thread_count_block();
	atomic_store_explicit(in_block, true, memory_order_relaxed);
	static const struct timespec timeout = { .tv_nsec = FIRST_SLEEP_NS };
	int error = sleep_on(wait->word, wait->shared, ms_kernel_may_time_out() ? &timeout : NULL);
	atomic_store_explicit(in_block, before, memory_order_relaxed);
	return error;
}

static void sleep_and_record(const struct own_wait *wait, int64_t start_ns)
{
	int error = sleep_at_first(wait);
	if (error == ETIMEDOUT || error == EINTR) {
		bool began = begin_wait(wait, start_ns, true);
		/* A wake between the two sleeps was another thread's. */
		int64_t asleep_ns = ms_now_ns();
		error = sleep_through_signals(wait->word, wait->shared);
		if (began)
			end_wait(wait, error, asleep_ns);
	} else if (!error) {
		int64_t end_ns = ms_wake_time_claim(wait->word, start_ns);
		if (begin_wait(wait, start_ns, false))
			MS_GUARDED(MS_EMIT(MS_EVENT_RESUME, .time_ns = end_ns));
	}
}

static void wait_for_own(int *word, int shared, bool is_mutex, const struct ms_caller *caller)
{
	if (!is_awaited(word) && try_word(word))
		return;
	const struct own_wait wait = { word, shared, is_mutex, caller };
	do {
		int64_t now_ns = ms_now_ns();
		if (now_ns - recorded_first_ns < RECORD_FIRST_EVERY_NS) {
			sleep_and_record(&wait, now_ns);
		} else {
			recorded_first_ns = now_ns;
			record_and_sleep(&wait);
		}
	} while (!try_word(word));
}

static void wake_own(int *word, int shared, const struct ms_caller *caller)
{
	struct ms_wake_time wake = ms_wake_time_post(word);
	if (futex(word, FUTEX_WAKE, shared, 1, NULL) <= 0) {
		ms_wake_time_withdraw(wake);
		return;
	}
	ms_wake_time_confirm(wake);
	if (may_record())
		MS_GUARDED(MS_EMIT(MS_EVENT_RELEASE, .time_ns = wake.time_ns,
				   .stack = ms_stack_take(caller, 0),
				   .instance = (uintptr_t)word | MS_FUTEX_INSTANCE));
}

static int try_retake(void *mutex)
{
	return try_word(mutex) ? 0 : EBUSY;
}

static int retake(void *mutex, const struct ms_deadline *deadline)
{
	(void)deadline;
	take_word(mutex, ms_condition_wait.shared);
	return 0;
}

static int32_t owner(const void *mutex)
{
	return __atomic_load_n(&((const pthread_mutex_t *)mutex)->__data.__owner, __ATOMIC_RELAXED);
}

static const struct ms_lock_type retake_type = {
	.kind = MS_CLASS_MUTEX,
	.flags = MS_USE_RETAKE,
	.busy = EBUSY,
	.timed_out = ETIMEDOUT,
	.try_first = try_retake,
	.take = retake,
	.owner = owner,
};

static void wait_private(int *word)
{
	wait_for_own(word, 0, false, &MS_CALLER());
}

static void wake_private(int *word)
{
	wake_own(word, 0, &MS_CALLER());
}

/* Every pthread mutex comes through these two. The interposers have timed the program's own calls.
 */

static void wait_mutex(int *word, int shared)
{
	if (word == ms_condition_wait.mutex) {
		ms_condition_wait.shared = shared;
		ms_wait_for(&retake_type, word, &(struct ms_deadline){ .form = MS_FOREVER },
			    &MS_CALLER());
	} else if (ms_libc_owns(word)) {
		wait_for_own(word, shared, true, &MS_CALLER());
	} else {
		take_word(word, shared);
	}
}

static void wake_mutex(int *word, int shared)
{
	if (ms_libc_owns(word)) {
		wake_own(word, shared, &MS_CALLER());
		return;
	}
	/* A waiter came between the start of a condition wait and its release of the mutex. */
	if (word == ms_condition_wait.mutex && !ms_condition_wait.release_recorded &&
	    (uint16_t)ms_waiters(ms_bucket_of(word)))
		ms_release_record(&(struct ms_pending_release){ .bucket = ms_bucket_of(word) },
				  word, &MS_CALLER());
	futex(word, FUTEX_WAKE, shared, 1, NULL);
}

static enum ms_patch_result replace_functions(void)
{
	if (ms_process.arena->leave_libc)
		return MS_PATCH_SWITCHED_OFF;
	if (!ms_mutex_layout_known)
		return MS_PATCH_UNKNOWN_SHAPE;
	if (!ms_wake_times_start())
		return MS_PATCH_NO_MEMORY;
	ms_libc_words_start();
	return ms_libc_patch(&(struct ms_libc_replacements){ wait_private, wait_mutex, wake_private,
							     wake_mutex });
}

void ms_libc_locks_start(void)
{
	if (started)
		return;
	started = true;
	patch_result = replace_functions();
	if (!__libc_single_threaded)
		ms_libc_locks_expect_threads();
}

void ms_libc_locks_expect_threads(void)
{
	static _Atomic uint32_t told_in; /* a process's number */
	if (patch_result != MS_PATCH_DONE && told_in != ms_process.number &&
	    MS_EMIT(MS_EVENT_UNPATCHED, .detail = patch_result, .time_ns = ms_now_ns()))
		told_in = ms_process.number;
}

/* Robust and priority-inheriting mutexes make their own futex calls. */
bool ms_retake_is_seen(const pthread_mutex_t *mutex)
{
	return started && patch_result == MS_PATCH_DONE &&
	       !(mutex->__data.__kind & (MS_MUTEX_ROBUST | MS_MUTEX_PRIORITY));
}
