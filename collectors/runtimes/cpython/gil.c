/* gil.c: the GIL as one lock, pieced together from the pthread calls that make it up.
 * .redirected: only the interpreter's own calls come here, so no other program pays for this.
 * .signals:    the interpreter signals one condition at each release and another at each
 *              acquisition, both under one mutex. So counts are exact, and no release is missed.
 * .preempted:  a thread that is made to let go asks again at once, but may first be kept in the
 *              handover for milliseconds. Its wait counts from its release.
 * .inner:      the mutexes and conditions inside a GIL are recorded as nothing else. The recorder
 *              counts what it samples of them as waiting for the GIL, behind the nearest release.
 *              So a release is also recorded if a thread sleeps on the mutex.
 * .known:      a call into the interpreter costs as much as all the counting. So the listener is
 *              not told again while a thread takes the GIL with a state that it has seen.
 */
#include "locks/acquire.h"
#include "runtimes/cpython/cpython.h"

enum {
	MAX_GILS = 1024,
	AT_ONCE_NS = 20000,
	WORDS_FROM_LAST_HOLDER = 3, /* to a gil_state */
	HAS_SLEEPERS = 2	    /* the word of a mutex of glibc */
};

/* The end of CPython's _gil_runtime_state. */
struct gil_state {
	pthread_cond_t released;
	pthread_mutex_t mutex;
	pthread_cond_t switched;
	pthread_mutex_t switch_mutex;
};

/* All but `state` is guarded by the GIL's own mutex. */
static struct gil {
	int32_t holder;	 /* a tid or 0; first, since the recorder reads it at the lock's address */
	bool is_news;	 /* it was taken since the mutex was locked; see .known */
	bool unrecorded; /* a release since then, for which nobody was known to wait */
	bool overdue;	 /* a waiter has timed out, and so asked the holder to let go */
	uint64_t awaited_serial; /* as its last waiter found it; 0 if a release takes every step */
	_Atomic uintptr_t state;
} gils[MAX_GILS];

static _Atomic size_t gil_count; /* no later entry has ever been used */

static const struct ms_gil_listener *listener;
static uintptr_t runtime;
static size_t runtime_size;
static const pthread_condattr_t *gil_attributes;

/* clang-format off */
#define FOLLOWED(X) \
	X(pthread_mutex_lock, lock) X(pthread_mutex_unlock, unlock) \
	X(pthread_cond_wait, await) X(pthread_cond_timedwait, await_until) \
	X(pthread_cond_signal, signal_one) X(pthread_cond_destroy, destroy) \
	X(pthread_cond_init, initialise)
/* clang-format on */

/* Where the calls would have gone, which for some is the collector's own interposer. */
static struct {
#define POINTER(name, follower) MS_FUNCTION_POINTER(name)
	FOLLOWED(POINTER)
} usual;

__thread bool ms_gil_is_held;

static __thread struct {
	uintptr_t last_condition; /* that it initialised */
	uintptr_t known_state;
	int64_t preempted_ns; /* or 0, once it has done anything else */
	int64_t returned_ns;  /* from its last call on the GIL since */
} self __attribute__((tls_model("initial-exec")));

/* Time inside the GIL's own calls is part of a preemption; more than a moment between them is the
 * program's work, and ends it. */
#define WHILE_PREEMPTED(call)                                                                      \
	({                                                                                         \
		if (self.preempted_ns && ms_now_ns() - self.returned_ns > AT_ONCE_NS)              \
			self.preempted_ns = 0;                                                     \
		int gil_result = (call);                                                           \
		if (self.preempted_ns)                                                             \
			self.returned_ns = ms_now_ns();                                            \
		gil_result;                                                                        \
	})

__attribute__((noinline)) static int call_preempted(int (*call)(pthread_mutex_t *),
						    pthread_mutex_t *mutex)
{
	return WHILE_PREEMPTED(call(mutex));
}

static inline int call_on_mutex(int (*call)(pthread_mutex_t *), pthread_mutex_t *mutex)
{
	return MS_UNLIKELY(self.preempted_ns) ? call_preempted(call, mutex) : call(mutex);
}

static inline struct gil *gil_around(const void *member)
{
	if (MS_LIKELY((uintptr_t)member - gils->state < sizeof(struct gil_state)))
		return gils;
	for (size_t i = 1, count = gil_count; i < count; i++)
		if ((uintptr_t)member - gils[i].state < sizeof(struct gil_state))
			return &gils[i];
	return NULL;
}

static struct gil_state *state_of(const struct gil *gil)
{
	return ms_pointer(gil->state);
}

/* The interpreter's `last_holder`. It is only ever compared. */
static uintptr_t holders_state(const struct gil *gil)
{
	return ((const uintptr_t *)state_of(gil))[-WORDS_FROM_LAST_HOLDER];
}

static struct gil *claim(uintptr_t state)
{
	for (size_t i = 0; i < MAX_GILS; i++) {
		uintptr_t unused = 0;
		if (!atomic_compare_exchange_strong(&gils[i].state, &unused, state))
			continue;
		size_t count = gil_count;
		while (count <= i && !atomic_compare_exchange_weak(&gil_count, &count, i + 1))
			;
		return &gils[i];
	}
	ms_thread_count_drop();
	return NULL;
}

static uint64_t serial_of(const struct gil *gil)
{
	return ms_registry_instance(ms_registry_find(gil)).serial;
}

static uint64_t awaited_serial_of(const struct gil *gil)
{
	const struct ms_cached_lock *cached = ms_cached(gil);
	if (!cached || ms_process.full_locks)
		return 0;
	struct ms_instance instance = ms_registry_instance(cached->entry);
	return instance.flags & MS_INSTANCE_GAVE_UP ? 0 : instance.serial;
}

static void begin_instance(uintptr_t state, bool is_main)
{
	struct gil *gil = gil_around(ms_pointer(state)) ?: claim(state);
	if (gil) {
		gil->awaited_serial = gil->holder = 0;
		gil->is_news = gil->unrecorded = gil->overdue = false;
		MS_GUARDED(ms_registry_destroyed(gil));
		MS_GUARDED(ms_registry_name(gil, "GIL"));
		MS_GUARDED(MS_EMIT(MS_EVENT_GIL, .parts_size = sizeof(struct gil_state),
				   .time_ns = ms_now_ns(), .parts = state,
				   .instance = serial_of(gil)));
	}
	self.known_state = 0;
	listener->created(is_main);
}

/* A GIL's two conditions are initialised in a row. The main one lies in _PyRuntime; another is
 * told from a look-alike of an embedding program by having the same attributes. */
static int initialise(pthread_cond_t *condition, const pthread_condattr_t *attributes)
{
	uintptr_t previous = self.last_condition;
	if ((uintptr_t)condition - previous == offsetof(struct gil_state, switched)) {
		bool is_main = previous - runtime < runtime_size;
		if (is_main)
			gil_attributes = attributes;
		if (is_main || (attributes && attributes == gil_attributes))
			begin_instance(previous, is_main);
	}
	self.last_condition = (uintptr_t)condition;
	return usual.pthread_cond_init(condition, attributes);
}

static int destroy(pthread_cond_t *condition)
{
	struct gil *gil = gil_around(condition);
	if (gil) {
		MS_GUARDED(ms_registry_destroyed(gil));
		gil->state = 0;
		listener->destroyed();
	}
	return usual.pthread_cond_destroy(condition);
}

static int lock(pthread_mutex_t *mutex)
{
	if (!gil_around(mutex))
		return usual.pthread_mutex_lock(mutex);
	return call_on_mutex(ms_real.pthread_mutex_lock, mutex);
}

static void note_awaited(const struct gil *gil)
{
	if (ms_self.slot && ms_process.unforked->joined)
		atomic_store_explicit(&ms_self.slot->gil_holder, (uintptr_t)gil,
				      memory_order_relaxed);
}

/* A copy of the caller, so that the usual case can end in a jump. */
__attribute__((noinline)) static void announce_taken(const struct gil *gil, struct ms_caller caller)
{
	note_awaited(NULL);
	ms_announce_acquired(gil, MS_CLASS_GIL, &caller);
}

static inline void note_taken(struct gil *gil, struct ms_caller caller)
{
	struct ms_cached_lock *cached = ms_cached(gil);
	if (MS_LIKELY(cached && !ms_self.announced_wait && !ms_process.full_locks))
		ms_count_acquisition(cached, caller.ip, caller.sp);
	else
		announce_taken(gil, caller);
	self.preempted_ns = 0;
	gil->is_news = !self.known_state || self.known_state != holders_state(gil) ||
		       ms_python.has_subinterpreters;
}

static inline void emit_release(const struct gil *gil, uint64_t serial,
				const struct ms_caller *caller)
{
	uint64_t stack = ms_stack_take(caller, 0);
	MS_EMIT(MS_EVENT_RELEASE, .has_sequence = true,
		.sequence = ms_bucket_next_number(ms_bucket_of(gil)), .time_ns = ms_now_ns(),
		.stack = stack, .instance = serial);
}

/* The usual release with waiters, in fewer steps than any lock's takes: under the GIL's mutex, none
 * can come or go. Returns false for any other. */
static inline bool record_awaited_release(const struct gil *gil, const struct ms_caller *caller)
{
	if (!gil->awaited_serial || !(ms_waiters(ms_bucket_of(gil)) & MS_WAITER_COUNT) ||
	    !ms_enter())
		return false;
	emit_release(gil, gil->awaited_serial, caller);
	ms_leave();
	return true;
}

/* Recorded under the GIL's mutex: whoever it wakes may end the process before we run again. */
__attribute__((noinline)) static void note_released(struct gil *gil, struct ms_caller caller)
{
	gil->unrecorded =
		!record_awaited_release(gil, &caller) && !ms_announce_release(gil, &caller);
	if (MS_UNLIKELY(ms_python.has_subinterpreters))
		listener->released();
	self.preempted_ns = gil->overdue ? ms_now_ns() : 0;
}

__attribute__((noinline)) static int signal_preempted(pthread_cond_t *condition)
{
	int result = ms_real.pthread_cond_signal(condition);
	self.returned_ns = ms_now_ns();
	return result;
}

static int signal_one(pthread_cond_t *condition)
{
	struct gil *gil = gil_around(condition);
	if (!gil)
		return usual.pthread_cond_signal(condition);
	bool taken = condition == &state_of(gil)->switched;
	if (taken)
		note_taken(gil, MS_CALLER());
	else
		note_released(gil, MS_CALLER());
	ms_gil_is_held = taken;
	gil->holder = taken ? ms_self.tid : 0;
	gil->overdue = false;
	return MS_UNLIKELY(self.preempted_ns) ? signal_preempted(condition)
					      : ms_real.pthread_cond_signal(condition);
}

/* The interpreter wakes every few milliseconds to ask again; it is all one wait. */
static int await_until(pthread_cond_t *condition, pthread_mutex_t *mutex,
		       const struct timespec *time)
{
	struct gil *gil = gil_around(condition);
	if (!gil)
		return usual.pthread_cond_timedwait(condition, mutex, time);
	ms_announce_wait(gil, MS_CLASS_GIL, self.preempted_ns, &MS_CALLER());
	self.preempted_ns = 0;
	note_awaited(ms_self.announced_wait == gil ? gil : NULL);
	gil->awaited_serial = awaited_serial_of(gil);
	int result = ms_real.pthread_cond_timedwait(condition, mutex, time);
	gil->overdue |= result == ETIMEDOUT;
	return result;
}

static int await(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
	if (!gil_around(condition))
		return usual.pthread_cond_wait(condition, mutex);
	return WHILE_PREEMPTED(ms_real.pthread_cond_wait(condition, mutex));
}

__attribute__((noinline)) static int unlock_slowly(struct gil *gil, pthread_mutex_t *mutex,
						   struct ms_caller caller)
{
	/* A daemon thread has found that the interpreter is shutting down. */
	if (ms_self.announced_wait == gil) {
		note_awaited(NULL);
		ms_announce_gave_up();
		gil->awaited_serial = 0;
	}
	bool is_news = false;
	if (mutex == &state_of(gil)->mutex) {
		if (gil->unrecorded && mutex->__data.__lock == HAS_SLEEPERS)
			MS_GUARDED(emit_release(gil, serial_of(gil), &caller));
		is_news = gil->is_news;
		gil->is_news = gil->unrecorded = false;
	}
	int result = call_on_mutex(ms_real.pthread_mutex_unlock, mutex);
	if (is_news)
		self.known_state = listener->taken();
	return result;
}

static int unlock(pthread_mutex_t *mutex)
{
	struct gil *gil = gil_around(mutex);
	if (!gil)
		return usual.pthread_mutex_unlock(mutex);
	bool is_inner = mutex != &state_of(gil)->mutex;
	if (MS_UNLIKELY(ms_self.announced_wait == gil || self.preempted_ns ||
			(!is_inner && (gil->is_news || mutex->__data.__lock == HAS_SLEEPERS))))
		return unlock_slowly(gil, mutex, MS_CALLER());
	if (!is_inner)
		gil->unrecorded = false;
	return ms_real.pthread_mutex_unlock(mutex);
}

bool ms_gil_follow(const struct link_map *module, const struct ms_gil_listener *wanted)
{
	listener = wanted;
	runtime = (uintptr_t)ms_elf_lookup(module, "_PyRuntime", false, &runtime_size);
	/* A module that was unloaded may have left its GILs behind. */
	for (size_t i = 0; i < gil_count; i++)
		gils[i].state = 0;
	/* `initialise` comes last: until then no GIL is known, and every call passes through. */
	bool followed = true;
#define FOLLOW(name, follower)                                                                     \
	usual.name = ms_python_first_definition(#name);                                            \
	followed = followed && ms_elf_redirect(module, #name, follower);
	FOLLOWED(FOLLOW)
	return followed;
}
