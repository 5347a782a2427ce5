/* pauses.c: the pauses of the Boehm-Demers-Weiser collector, through its event callback. The
 * program's own callback is called from ours, and is what the program reads back. */
#include "locks/registry.h"
#include "runtimes/boehm/sweeping.h"
#include "runtimes/runtimes.h"

/* GC_EventType, so that building needs no libgc. */
enum gc_event {
	MARK_START = 1,
	MARK_END = 2,
	RECLAIM_START = 3,
	RECLAIM_END = 4,
	PRE_STOP_WORLD = 6,
	POST_START_WORLD = 9,
};

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

typedef void callback(enum gc_event event);

MS_EXPORT void GC_set_on_collection_event(callback *wanted);
MS_EXPORT callback *GC_get_on_collection_event(void);

static const struct link_map *library;
static const void *library_code;
static callback *_Atomic programs_callback;

/* Events come one at a time, under the allocation lock. */
static bool world_stopped, lock_named;
static _Atomic unsigned long pauses;

/* An incremental collection whose pause ends before its marking does goes on in steps, as the
 * program allocates, until the next pause. */
static struct {
	int (*are_on)(void);
	bool is_marked;
	int64_t start_ns;
} steps;

static void end_pause(void)
{
	ms_stall_end();
	if (!steps.is_marked && (!steps.are_on || steps.are_on()))
		steps.start_ns = ms_now_ns();
}

/* Its symbol is not exported, but it is the one mutex of libgc that this thread holds now. */
static void name_allocation_lock(void)
{
	if (!ms_enter())
		return;
	const struct ms_cached_lock *cache =
		(const struct ms_cached_lock *)ms_self.workspace->lock_cache;
	for (size_t i = 0; i < 1 << MS_CACHE_BITS && !lock_named; i++) {
		const pthread_mutex_t *mutex =
			ms_pointer(cache[i].key & (((uintptr_t)1 << MS_GENERATION_SHIFT) - 1));
		if (mutex && ms_elf_module_at(mutex) == library &&
		    ms_elf_module_at(ms_pointer(cache[i].site)) == library &&
		    mutex->__data.__owner == ms_self.tid && library->l_name[0]) {
			ms_registry_name(mutex, "GC_allocate_ml");
			lock_named = true;
		}
	}
	ms_leave();
}

/* A libgc without threads sends no event when an incremental mark runs out of time. But it finds
 * that out by reading a clock, and so the same can be told from its readings. */
static struct {
	bool is_open;
	int64_t read_ns, start_ns; /* its latest reading, and the latest before the mark */
	unsigned long (*limit_ms)(void);
	clock_t (*clock)(void);
	int (*clock_gettime)(clockid_t, struct timespec *);
} mark;

static void note_reading(int64_t ns)
{
	mark.read_ns = ns;
	if (mark.is_open && (uint64_t)(ns - mark.start_ns) / NS_PER_MS >= mark.limit_ms()) {
		mark.is_open = false;
		end_pause();
	}
}

static clock_t follow_clock(void)
{
	clock_t now = mark.clock();
	note_reading(now * (NS_PER_S / CLOCKS_PER_SEC));
	return now;
}

static int follow_clock_gettime(clockid_t clock, struct timespec *now)
{
	int result = mark.clock_gettime(clock, now);
	if (result == 0)
		note_reading(now->tv_sec * NS_PER_S + now->tv_nsec);
	return result;
}

static void follow_clocks(void)
{
	mark.limit_ms = ms_elf_symbol(library, "GC_get_time_limit");
	if (!mark.limit_ms || !library->l_name[0] ||
	    ms_elf_symbol(library, "GC_register_my_thread"))
		return;
	mark.clock = ms_elf_symbol_after(ms_elf_module_at(&mark), "clock");
	mark.clock_gettime = ms_elf_symbol_after(ms_elf_module_at(&mark), "clock_gettime");
	if (mark.clock && mark.clock_gettime) {
		ms_elf_redirect(library, "clock", follow_clock);
		ms_elf_redirect(library, "clock_gettime", follow_clock_gettime);
	}
}

/* As when the program's own function stops GC_try_to_collect. */
static void notice_lost_mark(void)
{
	if (!mark.is_open)
		return;
	mark.is_open = false;
	ms_stall_end();
	ms_report_hook(MS_RUNTIME_BOEHM,
		       "its libgc has no threads, and gave up a collection without saying when");
}

static void on_event(enum gc_event event)
{
	if (event != MARK_END)
		notice_lost_mark();
	/* A libgc built without threads has no world to stop; there, marking is the pause. */
	if (event == PRE_STOP_WORLD || (event == MARK_START && !world_stopped)) {
		if (!lock_named)
			name_allocation_lock();
		world_stopped = event == PRE_STOP_WORLD;
		mark.is_open = !world_stopped;
		mark.start_ns = mark.read_ns;
		pauses++;
		ms_sweeping_stops();
		steps.is_marked = false;
		ms_marking_end(&steps.start_ns);
		ms_stall_begin(MS_RUNTIME_BOEHM, MUTSCOPE_STW, false, "mark");
	} else if (event == RECLAIM_START) {
		ms_stall_begin(MS_RUNTIME_BOEHM, MUTSCOPE_SWEEP, false, "reclaim");
	}

	callback *theirs = programs_callback;
	if (theirs)
		theirs(event);

	steps.is_marked |= event == MARK_END;
	if (event == POST_START_WORLD || (event == MARK_END && mark.is_open))
		end_pause();
	if (event == RECLAIM_END) {
		ms_stall_end();
		ms_sweeping_starts();
	}
	if (event == MARK_END)
		mark.is_open = false;
	if (event == POST_START_WORLD)
		world_stopped = false;
}

/* Only the first libgc is followed. */
static bool matches(const struct link_map *module)
{
	return !library && module != ms_elf_module_at(&library) &&
	       ms_elf_symbol(module, "GC_set_on_collection_event") &&
	       ms_elf_symbol(module, "GC_get_on_collection_event");
}

static void attach(const struct link_map *module)
{
	library = module;
	library_code = ms_elf_symbol(module, "GC_set_on_collection_event");
	callback *(*get)(void) = ms_elf_symbol(module, "GC_get_on_collection_event");
	programs_callback = get() ?: programs_callback;
	((void (*)(callback *))library_code)(on_event);
	steps.are_on = ms_elf_symbol(module, "GC_is_incremental_mode");
	follow_clocks();
	ms_sweeping_follow(module);
	ms_report_hook(MS_RUNTIME_BOEHM, NULL);
}

static void unloaded(void)
{
	if (library && ms_elf_module_at(library_code) != library) {
		library = NULL;
		ms_sweeping_follow(NULL);
		programs_callback = NULL;
		lock_named = false;
	}
}

/* A program that calls libgc's setter directly, through dlsym or from inside, replaces ours. */
static void exiting(void)
{
	notice_lost_mark();
	ms_marking_end(&steps.start_ns);
	ms_sweeping_stops();
	unsigned long (*collections)(void) = ms_elf_symbol(library, "GC_get_gc_no");
	/* The first may come before we are loaded. */
	if (collections && collections() > pauses + 1)
		ms_report_hook(
			MS_RUNTIME_BOEHM,
			"it replaced libgc's event callback in a way that cannot be followed");
}

const struct ms_runtime_hooks ms_boehm_hooks = { .matches = matches,
						 .attach = attach,
						 .loaded = ms_sweeping_loaded,
						 .unloaded = unloaded,
						 .exiting = exiting };

/* The program may use the callback before libgc has called any probe. */
static void find_library(void)
{
	for (const struct link_map *module = _r_debug.r_map; module && !library;
	     module = module->l_next)
		if (matches(module))
			attach(module);
}

MS_EXPORT void GC_set_on_collection_event(callback *wanted)
{
	find_library();
	programs_callback = wanted;
}

MS_EXPORT callback *GC_get_on_collection_event(void)
{
	find_library();
	return programs_callback;
}
