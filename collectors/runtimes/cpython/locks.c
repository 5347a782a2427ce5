/* locks.c: threading.Lock and RLock, through the tables of their methods, which every version has.
 * .named:   a lock's class is the Python stack that made it.
 * .signals: the same type also serves to wait for work. That is known of the lock that
 *           Condition.wait makes and of the one that a join waits for. Any other signals from when
 *           a thread releases what another took, or waits for its own lock with a timeout.
 * .imports: a thread waits for an import on a lock that it took and that the importer releases.
 *           That is a lock all the same, and its owner is the importer.
 */
#include "runtimes/cpython/locks.h"

#include <string.h>

#include "core/memory.h"
#include "runtimes/cpython/library.h"

/* The recorder reads `owner` as it would that of a pthread_mutex_t. */
struct lock_state {
	const void *holder; /* from this_thread, or NULL */
	int32_t owner;
	bool signals, is_for_imports;
	int32_t mutex_kind;
	uint32_t depth;
};

_Static_assert(offsetof(struct lock_state, owner) == offsetof(pthread_mutex_t, __data.__owner) &&
		       offsetof(struct lock_state, mutex_kind) ==
			       offsetof(pthread_mutex_t, __data.__kind),
	       "a state passes for a mutex");

static struct lock_state *states; /* by entry of the registry; that of 0 is never written */
static const ms_py *python_false;

__thread struct ms_python_lock_call *ms_python_lock_call;
__thread bool ms_python_lock_is_changing;

static __thread struct {
	const ms_py *condition_lock; /* the last that it made in Condition.wait */
	uint32_t saved_depth;	     /* of the RLock that it let go of there */
	const ms_py *join_lock;	     /* which the interpreter releases as the thread ends */
	const void *join_semaphore;
} self __attribute__((tls_model("initial-exec")));

/* Unlike a tid, it survives a fork. */
static inline const void *this_thread(void)
{
	return &ms_self;
}

static inline void note_free(struct lock_state *state)
{
	state->holder = NULL;
	state->depth = state->owner = 0;
}

static inline uint32_t entry_of(const ms_py *lock)
{
	const struct ms_cached_lock *cached = ms_cached(lock);
	return MS_LIKELY(cached && cached->entry) ? cached->entry : ms_registry_find(lock);
}

static bool signals(const ms_py *lock, uint32_t entry)
{
	return entry ? states[entry].signals : lock == self.condition_lock;
}

static void begin_wait(struct ms_python_lock_call *call, const struct ms_caller *caller)
{
	int64_t start_ns = ms_now_ns();
	const struct ms_cached_lock *cached =
		ms_registry_use(call->lock, MS_CLASS_MUTEX, caller, true);
	if (cached && cached->entry != call->entry)
		states[cached->entry] = (struct lock_state){ 0 };
	call->entry = cached ? cached->entry : 0;
	call->state = MS_PYTHON_WAITING;
	ms_registry_set_flag(call->entry, MS_INSTANCE_CONTENDED);
	ms_bucket_arrive(ms_bucket_of(call->lock), start_ns);
	struct ms_instance instance = ms_registry_instance(call->entry);
	MS_EMIT(MS_EVENT_WAIT, .flags = call->may_time_out ? MS_USE_TRY : 0,
		.lock_class = instance.lock_class, .time_ns = start_ns,
		.stack = ms_stack_take(caller, 0), .instance = instance.serial,
		.owner = states[call->entry].owner, .address = (uintptr_t)&states[call->entry]);
}

void ms_python_lock_blocks(struct ms_python_lock_call *call, const struct ms_caller *caller)
{
	if (call->state != MS_PYTHON_NOT_BLOCKED)
		return;
	call->entry = entry_of(call->lock);
	const struct lock_state *state = &states[call->entry];
	if (signals(call->lock, call->entry) ||
	    (call->may_time_out && state->holder == this_thread())) {
		call->idle = ms_idle_begin(MS_IDLE_CONDITION, (uintptr_t)call->lock, caller);
		call->state = MS_PYTHON_IDLE;
	} else {
		MS_GUARDED(begin_wait(call, caller));
	}
}

void ms_python_lock_resumes(struct ms_python_lock_call *call, bool gave_up)
{
	if (call->state == MS_PYTHON_IDLE) {
		/* Its waker has just written there. */
		ms_prefetch_to_write((uintptr_t)call->idle.sleepers);
		ms_idle_end(&call->idle, gave_up);
		ms_idle_leave(&call->idle);
	} else if (call->state == MS_PYTHON_WAITING) {
		ms_bucket_leave(ms_bucket_of(call->lock), call->entry, gave_up);
		ms_resume(gave_up			? MS_OUTCOME_TIMED_OUT
			  : states[call->entry].signals ? MS_OUTCOME_WAS_IDLE
							: MS_OUTCOME_DONE);
	}
	call->state = MS_PYTHON_NOT_BLOCKED;
}

/* Whatever its convention, a method takes at most four words. */
struct method_call {
	const struct ms_py_method *method; /* as it was */
	ms_py *object;
	void *words[3];
	struct ms_caller caller;
};

static inline ms_py *call_original(const struct method_call *call)
{
	ms_py *(*original)(ms_py *, void *, void *, void *) = call->method->call;
	return original(call->object, call->words[0], call->words[1], call->words[2]);
}

/* The rest of `on_lock` is set only if the call blocks. */
static inline ms_py *call_on_lock(const struct method_call *call,
				  struct ms_python_lock_call *on_lock)
{
	struct ms_python_lock_call *outer = ms_python_lock_call;
	on_lock->lock = call->object;
	on_lock->may_time_out = false;
	on_lock->state = MS_PYTHON_NOT_BLOCKED;
	ms_python_lock_call = on_lock;
	ms_py *result = call_original(call);
	ms_python_lock_call = outer;
	return result;
}

/* Then it may be one that does not block, and so cannot deadlock. */
static bool has_arguments(const struct method_call *call)
{
	int flags = call->method->flags;
	if (!(flags & MS_PY_KEYWORDS))
		return false;
	return flags & MS_PY_FASTCALL
		       ? call->words[1] || call->words[2]
		       : call->words[1] || ms_python.PyTuple_Size(call->words[0]) > 0;
}

static struct ms_cached_lock *look_up(const ms_py *lock, const struct ms_caller *caller)
{
	struct ms_cached_lock *cached = ms_cached(lock);
	if (cached || !ms_enter())
		return cached;
	uint32_t entry = ms_registry_find(lock);
	cached = ms_registry_use(lock, MS_CLASS_MUTEX, caller, false);
	if (cached && cached->entry != entry)
		states[cached->entry] = (struct lock_state){ 0 };
	ms_leave();
	if (ms_python.is_free_threaded)
		ms_python_note_thread();
	return cached;
}

static inline void note_owner(struct lock_state *state, uint32_t depth)
{
	state->depth = state->holder == this_thread() ? state->depth + 1 : depth;
	state->holder = this_thread();
	state->owner = ms_self.tid;
}

static inline bool is_taken(const ms_py *result)
{
	return result && result != python_false;
}

/* Python's libraries take a lock for a few bytecodes. So the usual cases are in line, and these
 * take copies, which are made only for the rest. */
#define IN_LINE __attribute__((always_inline)) static inline
#define OUT_OF_LINE __attribute__((noinline)) static

OUT_OF_LINE void finish_taking(struct ms_python_lock_call *on_lock, bool has_lock, uint32_t depth,
			       const struct ms_py_method *method, struct ms_caller caller)
{
	ms_python_lock_resumes(on_lock, !has_lock);
	if (!has_lock || signals(on_lock->lock, entry_of(on_lock->lock)))
		return;
	struct ms_cached_lock *cached = look_up(on_lock->lock, &caller);
	if (cached)
		ms_count_acquisition(cached, caller.ip, caller.sp);
	if (!cached || !cached->entry)
		return;
	struct lock_state *state = &states[cached->entry];
	if (!state->is_for_imports)
		note_owner(state, depth);
	else if (strcmp(method->name, "acquire") == 0) /* importlib's other locks use `with` */
		state->owner = ms_python_importer();
}

IN_LINE ms_py *take_and_count(const struct method_call *call, uint32_t depth)
{
	struct ms_python_lock_call on_lock;
	ms_py *result = call_on_lock(call, &on_lock);
	if (MS_LIKELY(!on_lock.state) && !is_taken(result))
		return result;
	struct ms_cached_lock *cached = ms_cached(on_lock.lock);
	struct lock_state *state = &states[cached ? cached->entry : 0];
	if (MS_UNLIKELY(on_lock.state || state == states || state->signals ||
			state->is_for_imports)) {
		finish_taking(&on_lock, is_taken(result), depth, call->method, call->caller);
	} else {
		ms_count_acquisition(cached, call->caller.ip, call->caller.sp);
		note_owner(state, depth);
	}
	return result;
}

OUT_OF_LINE ms_py *take_and_time(struct method_call call, uint32_t depth)
{
	uint32_t entry = entry_of(call.object);
	const struct lock_state *state = &states[entry];
	struct ms_hold hold = { 0 };
	if (!signals(call.object, entry) && !state->is_for_imports &&
	    state->holder != this_thread() && look_up(call.object, &call.caller))
		ms_hold_prepare(&hold, entry_of(call.object), has_arguments(&call) ? MS_USE_TRY : 0,
				&call.caller);
	ms_py *result = take_and_count(&call, depth);
	if (hold.prepared && is_taken(result))
		ms_hold_begin(&hold, call.object, &call.caller);
	return result;
}

IN_LINE ms_py *take(const struct method_call *call, uint32_t depth)
{
	return MS_UNLIKELY(ms_process.full_locks) ? take_and_time(*call, depth)
						  : take_and_count(call, depth);
}

IN_LINE ms_py *acquire(const struct method_call *call)
{
	return take(call, 1);
}

static ms_py *restore(const struct method_call *call)
{
	return take(call, self.saved_depth ?: 1);
}

static ms_py *let_go(const struct method_call *call, uint32_t entry)
{
	if (entry)
		note_free(&states[entry]);
	struct ms_pending_release release;
	ms_release_begin(&release, call->object);
	struct ms_python_lock_call on_lock;
	ms_py *result = call_on_lock(call, &on_lock);
	if (ms_release_was_awaited(&release))
		ms_release_end(&release, result != NULL, call->object, &call->caller);
	return result;
}

OUT_OF_LINE ms_py *release_any_plain(struct method_call call)
{
	uint32_t entry = entry_of(call.object);
	struct lock_state *state = &states[entry];
	if (state->holder && state->holder != this_thread())
		state->signals = true;
	if (entry && !state->signals)
		return let_go(&call, entry);
	if (!ms_gil_is_held) {
		ms_idle_wake(call.object, false, &call.caller);
		return let_go(&call, entry);
	}
	/* Whoever it wakes needs the GIL to go on, so the stack can be taken while that wakes up.
	 */
	struct ms_pending_wake wake = ms_idle_mark_woken(call.object, false);
	ms_py *result = let_go(&call, entry);
	ms_idle_record_wake(wake, &call.caller);
	return result;
}

OUT_OF_LINE ms_py *release_any_recursive(struct method_call call)
{
	uint32_t entry = entry_of(call.object);
	struct lock_state *state = &states[entry];
	if (state->holder && (state->holder != this_thread() || --state->depth))
		return call_original(&call);
	return let_go(&call, entry);
}

OUT_OF_LINE void note_late_waiter(const ms_py *lock, struct ms_caller caller)
{
	ms_release_record(&(struct ms_pending_release){ .bucket = ms_bucket_of(lock) }, lock,
			  &caller);
}

/* The usual case: this thread took it once, and nobody waits. */
IN_LINE ms_py *release(const struct method_call *call, ms_py *(*otherwise)(struct method_call))
{
	const struct ms_cached_lock *cached = ms_cached(call->object);
	const struct ms_wait_bucket *bucket = ms_bucket_of(call->object);
	uint32_t waiting = ms_waiters(bucket);
	struct lock_state *state = &states[cached ? cached->entry : 0];
	if (MS_UNLIKELY(state->holder != this_thread() || state->depth != 1 || state->signals ||
			(uint16_t)waiting || ms_process.full_locks))
		return otherwise(*call);
	note_free(state);
	struct ms_python_lock_call on_lock;
	ms_py *result = call_on_lock(call, &on_lock);
	if (MS_UNLIKELY(ms_waiters(bucket) != waiting) && result)
		note_late_waiter(on_lock.lock, call->caller);
	return result;
}

IN_LINE ms_py *release_plain(const struct method_call *call)
{
	return release(call, release_any_plain);
}

IN_LINE ms_py *release_recursive(const struct method_call *call)
{
	return release(call, release_any_recursive);
}

static ms_py *release_fully(const struct method_call *call)
{
	uint32_t entry = entry_of(call->object);
	self.saved_depth = states[entry].depth;
	return let_go(call, entry);
}

static ms_py *reinitialise(const struct method_call *call)
{
	struct lock_state *state = &states[entry_of(call->object)];
	if (state->holder == this_thread() && ms_process.full_locks)
		ms_hold_end(call->object);
	if (state != states)
		note_free(state);
	return call_original(call);
}

/* `name` may be NULL. */
static void enrol(const ms_py *lock, const char *name, struct lock_state state,
		  const struct ms_caller *caller)
{
	ms_registry_destroyed(lock);
	if (name)
		ms_registry_name(lock, name);
	else
		ms_registry_initialised(lock, caller);
	uint32_t entry = ms_registry_find(lock);
	if (entry)
		states[entry] = state;
}

/* Call it from threading.py. A Thread makes an Event, which is no variable of the program. */
static bool is_making_thread(void)
{
	ms_py *type = ms_python.PyDict_GetItemString(ms_python.PyEval_GetGlobals(), "Thread");
	ms_py *function = type ? ms_python.PyObject_GetAttrString(type, "__init__") : NULL;
	ms_py *code = function ? ms_python.PyObject_GetAttrString(function, "__code__") : NULL;
	bool is_caller = code && code == ms_python_current_code(1);
	ms_python.Py_DecRef(code);
	ms_python.Py_DecRef(function);
	ms_python.PyErr_Clear();
	return is_caller;
}

enum maker {
	PROGRAM,
	CONDITION_WAIT,
	THREADING,
	IMPORTLIB,
	MAKER_COUNT
};

static enum maker classify(const ms_py *code)
{
	struct ms_python_names names;
	ms_python_code_names(code, &names);
	const char *file = ms_python_library_file(names.file);
	if (strcmp(file, "threading.py") != 0)
		return strstr(file, "importlib") && strstr(file, "_bootstrap") ? IMPORTLIB
									       : PROGRAM;
	return strcmp(names.function, "Condition.wait") == 0 || strcmp(names.function, "wait") == 0
		       ? CONDITION_WAIT
		       : THREADING;
}

/* Which kind of function is running. A few of them make nearly all locks. */
static enum maker current_maker(void)
{
	static _Atomic uint64_t known[16]; /* a code's key, with its kind in the low bits */
	const ms_py *code = ms_python_current_code(0);
	if (!code)
		return PROGRAM;
	uint64_t key = ms_python_code_key(code);
	_Atomic uint64_t *place = &known[key % MS_COUNT_OF(known)];
	uint64_t entry = *place;
	if (entry / MAKER_COUNT != key / MAKER_COUNT)
		*place = entry = key - key % MAKER_COUNT + classify(code);
	return entry % MAKER_COUNT;
}

static ms_py *note_made(ms_py *lock, bool is_plain, const struct ms_caller *caller)
{
	ms_python_lock_is_changing = false;
	if (!lock)
		return NULL;
	enum maker maker = current_maker();
	if (maker == CONDITION_WAIT && is_plain)
		self.condition_lock = lock;
	else if (maker == IMPORTLIB)
		MS_GUARDED(enrol(lock, "import lock",
				 (struct lock_state){ .is_for_imports = is_plain }, caller));
	else if (maker == THREADING && is_making_thread())
		MS_GUARDED(enrol(lock, "threading.Thread", (struct lock_state){ 0 }, caller));
	else
		MS_GUARDED(enrol(lock, NULL, (struct lock_state){ 0 }, caller));
	return lock;
}

static ms_py *allocate(const struct method_call *call)
{
	ms_python_lock_is_changing = true;
	return note_made(call_original(call), true, &call->caller);
}

/* Up to 3.12, a thread holds this one for life. */
static ms_py *allocate_for_join(const struct method_call *call)
{
	ms_py *lock = call_original(call);
	if (!lock)
		return NULL;
	MS_GUARDED(enrol(lock, "join", (struct lock_state){ .signals = true }, &call->caller));
	self.join_lock = lock;
	self.join_semaphore = *(void **)ms_python_body(lock);
	return lock;
}

bool ms_python_ends_joins(const void *semaphore, const struct ms_caller *caller)
{
	if (semaphore != self.join_semaphore)
		return false;
	self.join_semaphore = NULL;
	ms_idle_wake(self.join_lock, false, caller);
	return true;
}

enum home {
	LOCK,
	RLOCK,
	MODULE
};

/* A version may lack those that are not needed. */
/* clang-format off */
#define METHODS(X) \
	X(LOCK, acquire, acquire, true) \
	X(LOCK, acquire_lock, acquire, false) \
	X(LOCK, __enter__, acquire, true) \
	X(LOCK, release, release_plain, true) \
	X(LOCK, release_lock, release_plain, false) \
	X(LOCK, __exit__, release_plain, true) \
	X(LOCK, _at_fork_reinit, reinitialise, false) \
	X(RLOCK, acquire, acquire, true) \
	X(RLOCK, __enter__, acquire, true) \
	X(RLOCK, _acquire_restore, restore, true) \
	X(RLOCK, release, release_recursive, true) \
	X(RLOCK, __exit__, release_recursive, true) \
	X(RLOCK, _release_save, release_fully, true) \
	X(RLOCK, _at_fork_reinit, reinitialise, false) \
	X(MODULE, allocate_lock, allocate, true) \
	X(MODULE, allocate, allocate, false) \
	X(MODULE, _set_sentinel, allocate_for_join, false)
/* clang-format on */

#define WRAPPER(home, name, handler, is_needed)                                                    \
	static struct ms_py_method original_##home##_##name;                                       \
	static ms_py *wrap_##home##_##name(ms_py *object, void *a, void *b, void *c)               \
	{                                                                                          \
		return handler(&(struct method_call){                                              \
			&original_##home##_##name, object, { a, b, c }, MS_CALLER() });            \
	}
METHODS(WRAPPER)

#define ROW(home, name, handler, is_needed)                                                        \
	{ #name, &original_##home##_##name, wrap_##home##_##name, home, is_needed },
static const struct hooked_method {
	const char *name;
	struct ms_py_method *original;
	void *wrapper;
	enum home home;
	bool is_needed;
} hooked_methods[] = { METHODS(ROW) };

static struct ms_py_type original_types[2];

static ms_py *create_lock(ms_py *type, ms_py *arguments, ms_py *keywords)
{
	ms_python_lock_is_changing = true;
	return note_made(original_types[LOCK].create(type, arguments, keywords), true,
			 &MS_CALLER());
}

static ms_py *create_rlock(ms_py *type, ms_py *arguments, ms_py *keywords)
{
	ms_python_lock_is_changing = true;
	return note_made(original_types[RLOCK].create(type, arguments, keywords), false,
			 &MS_CALLER());
}

static void deallocate(ms_py *lock, enum home home)
{
	MS_GUARDED(ms_registry_destroyed(lock));
	ms_python_lock_is_changing = true;
	original_types[home].deallocate(lock);
	ms_python_lock_is_changing = false;
}

static void deallocate_lock(ms_py *lock)
{
	deallocate(lock, LOCK);
}

static void deallocate_rlock(ms_py *lock)
{
	deallocate(lock, RLOCK);
}

static bool wrap_methods(struct ms_py_method *const tables[3])
{
	for (size_t i = 0; i < MS_COUNT_OF(hooked_methods); i++) {
		const struct hooked_method *row = &hooked_methods[i];
		if (!tables[row->home] ||
		    (row->is_needed && !ms_python_find_method(tables[row->home], row->name)))
			return false;
	}
	for (size_t i = 0; i < MS_COUNT_OF(hooked_methods); i++) {
		const struct hooked_method *row = &hooked_methods[i];
		struct ms_py_method *method = ms_python_find_method(tables[row->home], row->name);
		if (!method || method->call == row->wrapper)
			continue;
		*row->original = *method;
		if (!ms_elf_replace(ms_python.module, &method->call, row->wrapper))
			return false;
	}
	return true;
}

static void wrap_type(struct ms_py_type *type, enum home home)
{
	if (type->deallocate == deallocate_lock || type->deallocate == deallocate_rlock)
		return;
	original_types[home] = *type;
	type->deallocate = home == LOCK ? deallocate_lock : deallocate_rlock;
	if (type->create)
		type->create = home == LOCK ? create_lock : create_rlock;
}

bool ms_python_locks_follow(ms_py *module)
{
	ms_py *lock = ms_python_member(module, "LockType"),
	      *rlock = ms_python_member(module, "RLock");
	states = states ?: ms_memory_map(MS_REGISTRY_ENTRIES * sizeof *states);
	if (!lock || !rlock || !states)
		return false;
	ms_py *no = ms_python.PyBool_FromLong(0);
	python_false = no;
	ms_python.Py_DecRef(no);
	struct ms_py_type *types[] = { ms_python_body(lock), ms_python_body(rlock) };
	struct ms_py_method *tables[] = { types[LOCK]->methods, types[RLOCK]->methods,
					  ms_python_methods_of(module) };
	if (!wrap_methods(tables))
		return false;
	wrap_type(types[LOCK], LOCK);
	wrap_type(types[RLOCK], RLOCK);
	return true;
}
