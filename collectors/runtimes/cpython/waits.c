/* waits.c: sorts out the semaphores on which the interpreter's threads sleep.
 * .locks:   a sleep inside a method of a threading.Lock is that lock's (locks.c).
 * .parked:  from 3.13 a thread parks on a semaphore on its own stack, whatever it waits for.
 *           The two words before it tell a PyMutex from the end of a stop of the world.
 * .spins:   with no GIL, a thread yields some times before it parks, and its wait counts from
 *           the first. If it never parks, its mutex is not known, and the wait raises a doubt.
 * .others:  the rest are judged as any program's semaphores are.
 */
#include <sys/single_threaded.h>

#include "core/memory.h"
#include "runtimes/cpython/locks.h"

enum {
	FIRST_THAT_PARKS = 13,
	NEAR = 4096,	   /* on the stack: within the few frames that lead to the sleep */
	LOCK_SIZE = 24,	   /* of what follows the head of a lock object, at most */
	THREAD_START = 64, /* of a PyThreadState: it has the word that a stopped thread awaits */
	FAIRNESS_NS = 1000000,
	MOST_YIELDS = 40, /* before it parks */
	SPIN_GAP_NS = 50000,
	LEAST_DOUBTFUL_NS = 1000000,
	DOUBTFUL_SHARE = 100,
	PARKED_SETS = 1024,
	PARKED_WAYS = 4
};

/* The start of parking_lot.c's wait_entry. */
struct parking {
	const int64_t *argument; /* a PyMutex passes the time at which it will be handed over */
	uintptr_t address;
	sem_t semaphore;
};

/* clang-format off */
#define FOLLOWED(X) \
	X(sem_wait, take_forever) X(sem_timedwait, take_until) X(sem_clockwait, take_until_on_clock) \
	X(sem_trywait, try_take) X(sem_post, post) X(sched_yield, yield) \
	X(sem_init, initialise) X(sem_destroy, destroy)
/* clang-format on */

static struct {
#define POINTER(name, follower) MS_FUNCTION_POINTER(name)
	FOLLOWED(POINTER)
} usual;

/* The semaphores of those that wait for a PyMutex. One that finds no room has no known holder. */
static const sem_t *_Atomic parked[PARKED_SETS][PARKED_WAYS];
static const sem_t *_Atomic stopped; /* of some thread that waits for the world to start */

static __thread struct {
	int64_t since_ns, returned_ns;
	uint32_t yields;
} spin __attribute__((tls_model("initial-exec")));

static int64_t followed_ns;

static void note_untimed(int64_t wait_ns, int64_t now_ns)
{
	static _Atomic int64_t untimed_ns;
	static _Atomic int32_t reported_in; /* a pid */
	int64_t sum_ns = atomic_fetch_add(&untimed_ns, wait_ns) + wait_ns;
	if (sum_ns >= LEAST_DOUBTFUL_NS && sum_ns >= (now_ns - followed_ns) / DOUBTFUL_SHARE &&
	    atomic_exchange(&reported_in, ms_process.pid) != ms_process.pid)
		ms_report_hook(MS_RUNTIME_PYTHON_LOCKS,
			       "its threads often spin for a PyMutex, and such a wait is timed "
			       "only if it goes on to sleep");
}

/* When the run of yields that is under way began. */
static int64_t spin_start(int64_t now_ns)
{
	if (now_ns - spin.returned_ns > SPIN_GAP_NS) {
		if (spin.yields)
			note_untimed(spin.returned_ns - spin.since_ns, now_ns);
		spin.since_ns = now_ns;
		spin.yields = 0;
	}
	return spin.since_ns;
}

static bool swap_parked(const sem_t *semaphore, const sem_t *from, const sem_t *to)
{
	const sem_t *_Atomic *set = parked[ms_hash_step(0, (uintptr_t)semaphore) % PARKED_SETS];
	for (size_t way = 0; way < PARKED_WAYS; way++)
		if (set[way] == from &&
		    atomic_compare_exchange_strong(&set[way], &(const sem_t *){ from }, to))
			return true;
	return false;
}

static const struct parking *parking_around(const sem_t *semaphore)
{
	return (const struct parking *)((const char *)semaphore -
					offsetof(struct parking, semaphore));
}

static bool is_near(const void *address, const struct ms_caller *caller)
{
	return (uintptr_t)address - caller->sp < NEAR;
}

static bool is_mutex(const struct parking *parking, const struct ms_caller *caller)
{
	return ms_self.slot && is_near(parking->argument, caller) &&
	       (uintptr_t)parking->argument % sizeof *parking->argument == 0 &&
	       *parking->argument > ms_self.slot->start_ns &&
	       *parking->argument <= ms_now_ns() + FAIRNESS_NS;
}

/* Up to 3.13, the first member of a lock object points to its semaphore. */
static bool is_of_current_lock(const sem_t *semaphore)
{
	return ms_python_lock_call &&
	       *(sem_t **)ms_python_body(ms_python_lock_call->lock) == semaphore;
}

#define SLEEP(functions, semaphore, deadline)                                                      \
	((deadline)->form == MS_FOREVER ? (functions).sem_wait(semaphore)                          \
	 : (deadline)->form == MS_UNTIL                                                            \
		 ? (functions).sem_timedwait(semaphore, (deadline)->time)                          \
		 : (functions).sem_clockwait(semaphore, (deadline)->clock, (deadline)->time))

static int wait_for_lock(sem_t *semaphore, const struct ms_deadline *deadline,
			 const struct ms_caller *caller)
{
	struct ms_python_lock_call *call = ms_python_lock_call;
	call->may_time_out = deadline->form != MS_FOREVER;
	ms_python_lock_blocks(call, caller);
	int result = SLEEP(ms_real, semaphore, deadline);
	int saved_errno = errno;
	ms_python_lock_resumes(call, result != 0);
	errno = saved_errno;
	return result;
}

static int wait_for_mutex(sem_t *semaphore, const struct ms_deadline *deadline,
			  const struct ms_caller *caller)
{
	int64_t start_ns = spin_start(ms_now_ns());
	spin.returned_ns = spin.yields = 0;
	swap_parked(semaphore, NULL, semaphore);
	MS_GUARDED(MS_EMIT(MS_EVENT_FUTEX, .is_lock = true, .time_ns = start_ns,
			   .stack = ms_stack_take(caller, 0),
			   .instance = parking_around(semaphore)->address | MS_FUTEX_INSTANCE));
	int result = SLEEP(ms_real, semaphore, deadline);
	swap_parked(semaphore, semaphore, NULL);
	ms_resume(result ? MS_OUTCOME_TIMED_OUT : MS_OUTCOME_DONE);
	return result;
}

/* A collection reports its own pause. Any other stop is reported by the first to meet it. */
static int wait_for_world(sem_t *semaphore, const struct ms_deadline *deadline)
{
	bool is_first =
		atomic_compare_exchange_strong(&stopped, &(const sem_t *){ NULL }, semaphore);
	bool reports = is_first && !ms_python_is_in_pause();
	if (reports)
		ms_stall_begin(MS_RUNTIME_CPYTHON, MUTSCOPE_SAFEPOINT, false, "stop the world");
	int result = SLEEP(usual, semaphore, deadline);
	atomic_compare_exchange_strong(&stopped, &(const sem_t *){ semaphore }, NULL);
	if (reports)
		ms_stall_end();
	return result;
}

static int take(sem_t *semaphore, const struct ms_deadline *deadline,
		const struct ms_caller *caller)
{
	if (is_of_current_lock(semaphore))
		return wait_for_lock(semaphore, deadline, caller);
	if (ms_python.minor_version < FIRST_THAT_PARKS || !is_near(semaphore, caller))
		return SLEEP(usual, semaphore, deadline);
	const struct parking *parking = parking_around(semaphore);
	if (ms_python_lock_call &&
	    parking->address - (uintptr_t)ms_python_body(ms_python_lock_call->lock) < LOCK_SIZE)
		return wait_for_lock(semaphore, deadline, caller);
	if (is_mutex(parking, caller))
		return wait_for_mutex(semaphore, deadline, caller);
	uintptr_t thread = (uintptr_t)ms_python.PyGILState_GetThisThreadState();
	if (ms_python.is_free_threaded && thread && parking->address - thread < THREAD_START)
		return wait_for_world(semaphore, deadline);
	return SLEEP(usual, semaphore, deadline);
}

static int take_forever(sem_t *semaphore)
{
	return take(semaphore, &(struct ms_deadline){ .form = MS_FOREVER }, &MS_CALLER());
}

static int take_until(sem_t *semaphore, const struct timespec *time)
{
	return take(semaphore, &(struct ms_deadline){ MS_UNTIL, CLOCK_REALTIME, time },
		    &MS_CALLER());
}

static int take_until_on_clock(sem_t *semaphore, clockid_t clock, const struct timespec *time)
{
	return take(semaphore, &(struct ms_deadline){ MS_UNTIL_ON_CLOCK, clock, time },
		    &MS_CALLER());
}

static int try_take(sem_t *semaphore)
{
	return (is_of_current_lock(semaphore) ? ms_real.sem_trywait : usual.sem_trywait)(semaphore);
}

__attribute__((noinline)) static int post_other(sem_t *semaphore, struct ms_caller caller)
{
	if (ms_python_ends_joins(semaphore, &caller))
		return ms_real.sem_post(semaphore);
	if (ms_python.minor_version < FIRST_THAT_PARKS)
		return usual.sem_post(semaphore);
	if (swap_parked(semaphore, semaphore, NULL)) {
		/* First, since the waiter may end the process as soon as it runs. */
		MS_GUARDED(MS_EMIT(MS_EVENT_RELEASE, .time_ns = ms_now_ns(),
				   .stack = ms_stack_take(&caller, 0),
				   .instance =
					   parking_around(semaphore)->address | MS_FUTEX_INSTANCE));
		return ms_real.sem_post(semaphore);
	}
	if (stopped == semaphore)
		ms_python_world_started();
	return (ms_python_lock_call ? ms_real.sem_post : usual.sem_post)(semaphore);
}

/* A lock that is freed while it is held, as a Condition's is, is first released. */
static int post(sem_t *semaphore)
{
	return MS_LIKELY(is_of_current_lock(semaphore)) || ms_python_lock_is_changing
		       ? ms_real.sem_post(semaphore)
		       : post_other(semaphore, MS_CALLER());
}

/* A Condition makes a lock for each wait, and nothing is kept about its semaphore. */
static int initialise(sem_t *semaphore, int shared, unsigned value)
{
	return (ms_python_lock_is_changing ? ms_real.sem_init : usual.sem_init)(semaphore, shared,
										value);
}

static int destroy(sem_t *semaphore)
{
	return (ms_python_lock_is_changing ? ms_real.sem_destroy : usual.sem_destroy)(semaphore);
}

static int yield(void)
{
	if (ms_python_lock_call) {
		ms_python_lock_blocks(ms_python_lock_call, &MS_CALLER());
		return ms_real.sched_yield();
	}
	if (!ms_python.is_free_threaded)
		return usual.sched_yield();
	/* 3.13 spins for a critical section that the thread itself is in. */
	if (__libc_single_threaded)
		return ms_real.sched_yield();
	spin_start(ms_now_ns());
	int result = (++spin.yields > MOST_YIELDS ? usual.sched_yield : ms_real.sched_yield)();
	spin.returned_ns = ms_now_ns();
	return result;
}

bool ms_python_waits_follow(const struct link_map *module)
{
	followed_ns = ms_now_ns();
	/* No build imports them all. */
#define FOLLOW(name, follower)                                                                     \
	usual.name = ms_python_first_definition(#name);                                            \
	ms_elf_redirect(module, #name, follower);
	FOLLOWED(FOLLOW)
	return ms_elf_import(module, "sem_wait") == take_forever &&
	       ms_elf_import(module, "sem_post") == post;
}
