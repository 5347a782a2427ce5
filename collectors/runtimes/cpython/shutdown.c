/* shutdown.c: the last collections of Py_FinalizeEx, which call no callback.
 * .flag:    the collector's `collecting` flag is read each time the finalizing thread frees memory.
 *           A collection frees some itself, and so does the code just before and just after it. So
 *           it is timed from the last free before it to the first one after it.
 * .early:   3.12 clears that flag early, if a finalizer runs while a young collection is due. There
 *           the flag is also read as weak references are traversed, which is before any finalizer,
 *           and the collection lasts until the count of full ones goes up.
 * .late:    the allocators are wrapped only once finalization has begun, and only their `free`.
 * .pass:    freeing the imported packages again is a pass, as importing them was.
 * .counted: if fewer of these collections were seen than the version runs, that is reported.
 */
#include "core/memory.h"
#include "runtimes/cpython/cpython.h"
#include "unwind/source_frames.h"
#include "unwind/stacks.h"

enum {
	SEARCHED_WORDS = 1 << 13,
	CLEARS_FLAG_EARLY = 12,
	FIRST_WITH_FRAME_MEMBER = 15,
	/* A clock costs more than a free, and a large heap has millions. */
	TIMED_FREES = 4096,
	THEN_ONE_IN = 64
};

static void free_memory(void *context, void *memory);
static void free_object(void *context, void *memory);

static struct domain {
	int number; /* a PyMemAllocatorDomain */
	void (*wrapper)(void *context, void *memory);
	void (*usual)(void *context, void *memory);
	void (*at_start)(void *context, void *memory);
	size_t reads; /* of the flag, since the last collection */
	size_t skips; /* frees until the next, unless it changes */
} domains[] = { { 1, .wrapper = free_memory }, { 2, .wrapper = free_object } };

/* Only the finalizing thread writes these, once the interpreter has started. */
static struct {
	const ms_py *callbacks;
	const ms_py *const *callbacks_member; /* which the collector clears when it is done */
	const int *collecting;
	bool has_begun, has_pass;
	enum {
		OUTSIDE,
		IN_ANNOUNCED,
		IN_SILENT
	} state;
	bool has_traversed; /* so any callback is that of a collection within this one */
	int64_t outside_ns;
	int silent_count;
	ssize_t fulls_before_end; /* of a silent one; see .early */
} watch;

static __thread bool is_watching __attribute__((tls_model("initial-exec")));

static void report_missed(void)
{
	ms_report_hook(MS_RUNTIME_CPYTHON, "its Python's last ones, at exit, could not be timed");
}

size_t ms_python_shutdown_frames(uint64_t frames[static MS_PYTHON_SHUTDOWN_FRAMES])
{
	frames[0] = ms_source_frame("<interpreter shutdown>", NULL, 0, false);
	frames[1] = (uintptr_t)ms_python.Py_FinalizeEx + 1;
	return MS_PYTHON_SHUTDOWN_FRAMES;
}

/* The statistics of the oldest generation end just before the flag. */
static ssize_t full_collections(void)
{
	return ((const ssize_t *)watch.collecting)[-3];
}

static bool outlasts_flag(void)
{
	return watch.state == IN_SILENT && ms_python.minor_version == CLEARS_FLAG_EARLY &&
	       full_collections() <= watch.fulls_before_end;
}

/* Until it ends, it may yet turn out to be one that calls its callbacks. */
static void report_silent(void)
{
	watch.silent_count++;
	if (!ms_enter())
		return;
	uint64_t frames[MS_PYTHON_SHUTDOWN_FRAMES];
	uint64_t stack = ms_stack_of_frames(frames, ms_python_shutdown_frames(frames), false);
	MS_EMIT_TEXT(MS_EVENT_STALL_BEGIN, "generation 2", .cause = MUTSCOPE_STW,
		     .of_interpreter = !ms_python.is_free_threaded, .runtime = MS_RUNTIME_CPYTHON,
		     .time_ns = watch.outside_ns, .stack = stack);
	ms_leave();
	ms_stall_end();
}

static void leave_collection(void)
{
	if (watch.state == IN_SILENT)
		report_silent();
	watch.state = OUTSIDE;
	watch.has_traversed = false;
	for (size_t i = 0; i < MS_COUNT_OF(domains); i++)
		domains[i].reads = domains[i].skips = 0;
}

static void read_flag(void)
{
	if (*watch.collecting || outlasts_flag()) {
		if (watch.state == OUTSIDE) {
			watch.state = IN_SILENT;
			watch.fulls_before_end = full_collections();
		}
	} else {
		if (watch.state != OUTSIDE)
			leave_collection();
		watch.outside_ns = ms_now_ns();
	}
	/* The interpreter's state is about to be freed. */
	if (*watch.callbacks_member != watch.callbacks)
		is_watching = false;
}

__attribute__((noinline)) static void free_and_read(void *context, void *memory,
						    struct domain *domain)
{
	domain->usual(context, memory);
	domain->skips = ++domain->reads < TIMED_FREES ? 0 : THEN_ONE_IN - 1;
	if (is_watching)
		read_flag();
}

static inline void free_in(struct domain *domain, void *context, void *memory)
{
	if (MS_UNLIKELY(is_watching &&
			(*watch.collecting != (watch.state != OUTSIDE) || !domain->skips--)))
		free_and_read(context, memory, domain);
	else
		domain->usual(context, memory);
}

static void free_memory(void *context, void *memory)
{
	free_in(&domains[0], context, memory);
}

static void free_object(void *context, void *memory)
{
	free_in(&domains[1], context, memory);
}

static ms_py_traverse *usual_traverse;

static int traverse(ms_py *reference, void *visit, void *argument)
{
	if (is_watching) {
		read_flag();
		watch.has_traversed = watch.state == IN_SILENT;
	}
	return usual_traverse(reference, visit, argument);
}

static void wrap_traversal(void)
{
	const ms_py *found = ms_elf_symbol(ms_python.module, "_PyWeakref_RefType");
	struct ms_py_type *type = found ? ms_python_body(found) : NULL;
	if (!type || type->traverse == traverse)
		return;
	usual_traverse = type->traverse;
	type->traverse = traverse;
}

/* tracemalloc stops before the last collection, and puts back the allocators that it had found. */
static void wrap_allocators(bool only_if_put_back)
{
	for (struct domain *domain = domains; domain < domains + MS_COUNT_OF(domains); domain++) {
		if (only_if_put_back && domain->usual == domain->at_start)
			continue; /* asking takes a lock */
		struct ms_py_allocator allocator;
		ms_python.PyMem_GetAllocator(domain->number, &allocator);
		if (allocator.free == domain->wrapper ||
		    (only_if_put_back && allocator.free != domain->at_start))
			continue;
		domain->usual = allocator.free;
		allocator.free = domain->wrapper;
		ms_python.PyMem_SetAllocator(domain->number, &allocator);
	}
}

static void unwrap_allocators(void)
{
	for (struct domain *domain = domains; domain < domains + MS_COUNT_OF(domains); domain++) {
		struct ms_py_allocator allocator;
		ms_python.PyMem_GetAllocator(domain->number, &allocator);
		if (allocator.free != domain->wrapper)
			continue;
		allocator.free = domain->usual;
		ms_python.PyMem_SetAllocator(domain->number, &allocator);
	}
}

static void on_finalized(void)
{
	/* None runs while a daemon thread is stuck in the middle of one. */
	int expected = watch.state == IN_ANNOUNCED ? 0 : ms_python.minor_version == 9 ? 2 : 3;
	if (watch.silent_count < expected || watch.state == IN_SILENT)
		report_missed();
	is_watching = false;
	leave_collection();
	unwrap_allocators();
	if (watch.has_pass)
		ms_pass_end();
}

static bool is_finalizing_thread(void)
{
	void *thread = ms_python.attached_thread();
	return thread && thread == ms_python.PyGILState_GetThisThreadState() &&
	       ms_python.PyInterpreterState_Get() == ms_python.PyInterpreterState_Main();
}

__attribute__((noinline)) static void begin_watch(void)
{
	if (!watch.callbacks || watch.has_begun || !is_finalizing_thread())
		return;
	watch.has_begun = true;
	if (ms_python.Py_AtExit(on_finalized) != 0) {
		report_missed();
		return;
	}
	watch.has_pass = atomic_exchange(&ms_python.has_packages, false);
	if (watch.has_pass)
		ms_pass_begin(MS_RUNTIME_PYTHON_PASSES, MS_PASS_NAME, "interpreter shutdown");
	if (!watch.collecting)
		return;
	leave_collection();
	watch.state = *watch.collecting ? IN_ANNOUNCED : OUTSIDE;
	watch.outside_ns = ms_now_ns();
	wrap_allocators(false);
	if (ms_python.minor_version == CLEARS_FLAG_EARLY)
		wrap_traversal();
	is_watching = true;
}

void ms_python_shutdown_note_free(void)
{
	if (is_watching) {
		wrap_allocators(true);
		read_flag();
	} else {
		begin_watch();
	}
}

void ms_python_shutdown_note_callback(bool is_full)
{
	if (!ms_python.is_finalizing())
		return;
	begin_watch();
	if (!is_watching)
		return;
	if (watch.has_traversed && outlasts_flag())
		watch.fulls_before_end += is_full;
	else
		watch.state = IN_ANNOUNCED;
}

static int on_modules_changed(int event, ms_py *modules, ms_py *name, ms_py *module)
{
	(void)event, (void)modules, (void)name, (void)module;
	if (ms_python.is_finalizing())
		begin_watch();
	return 0;
}

/* With gc disabled, the first sign of the end is that the modules go. That frees large blocks, but
 * a free-threaded build does not get those from libc. */
static void watch_modules(void)
{
	int (*add)(__typeof__(on_modules_changed) *) =
		ms_elf_symbol(ms_python.module, "PyDict_AddWatcher");
	int (*start)(int, ms_py *) = ms_elf_symbol(ms_python.module, "PyDict_Watch");
	int watcher = add && start ? add(on_modules_changed) : -1;
	if (watcher >= 0)
		start(watcher, ms_python.PyImport_GetModuleDict());
}

/* The collector's state lies in the interpreter's, and has `collecting` just before these lists. */
static void find_flag(const ms_py *garbage)
{
	const ms_py *const *word = ms_python.PyInterpreterState_Main();
	for (size_t i = 0; i < SEARCHED_WORDS; i++, word++) {
		if ((uintptr_t)&word[1] % MS_PAGE_SIZE == 0 &&
		    !ms_memory_readable((uintptr_t)&word[1]))
			return;
		if (word[0] != garbage || word[1] != watch.callbacks)
			continue;
		watch.callbacks_member = &word[1];
		word -= ms_python.minor_version < FIRST_WITH_FRAME_MEMBER ? 1 : 2;
		watch.collecting = (const int *)word;
		return;
	}
}

void ms_python_shutdown_expect(const ms_py *garbage, const ms_py *callbacks)
{
	watch = (__typeof__(watch)){ .callbacks = callbacks };
	find_flag(garbage);
	for (struct domain *domain = domains; domain < domains + MS_COUNT_OF(domains); domain++) {
		struct ms_py_allocator allocator;
		ms_python.PyMem_GetAllocator(domain->number, &allocator);
		domain->at_start = allocator.free;
	}
	watch_modules();
}

void ms_python_shutdown_check(void)
{
	if (is_watching) { /* a finalizer ends the process */
		read_flag();
		leave_collection();
	}
	if (ms_python.module && watch.callbacks && !watch.has_begun &&
	    !ms_python.PyInterpreterState_Main())
		report_missed();
}
