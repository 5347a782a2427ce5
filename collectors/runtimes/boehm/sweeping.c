/* sweeping.c: times the refills of libgc's free lists, which is where it sweeps.
 * .swept:     a refill swept if libgc's count of reclaimed bytes moved during it.
 * .summed:    one takes a microsecond or so. A thread's are added up, and each STALL_NS of them
 *             is a stall that ends with the last. So no window is wrong by more than that.
 * .disturbed: one that also collected, was stopped, waited for a lock or ran finalizers is taken
 *             to have swept for as long as the thread's last.
 * .checked:   libgc also sweeps for its own objects, and may be linked so that its calls cannot
 *             be redirected. If the timed refills miss much of what it reclaims, that is reported.
 */
#include "runtimes/boehm/sweeping.h"

#include "runtimes/runtimes.h"

enum {
	STALL_NS = 50000,
	BLOCK_SIZE = 4096,
	LARGEST_SWEPT =
		BLOCK_SIZE / 2, /* a larger object has whole blocks, which are freed at once */
	RECLAIMED = 8,		/* the word of GC_prof_stats_s */
	STATISTICS = 12,
	UNSEEN_SHARE = 10,
	LEAST_UNSEEN_BYTES = 256 << 10
};

/* clang-format off */
#define FOLLOWED(X) \
	X(GC_generic_malloc_many, allocate_many) X(GC_generic_malloc, allocate_one) \
	X(GC_invoke_finalizers, finalize)
/* clang-format on */

static struct {
	void (*GC_generic_malloc_many)(size_t size, int kind, void **list);
	void *(*GC_generic_malloc)(size_t size, int kind);
	int (*GC_invoke_finalizers)(void);
	size_t (*read_statistics)(size_t *words, size_t size); /* which takes no lock */
} usual;

static const struct link_map *followed; /* NULL if a module's calls may be meant for another */
static _Atomic uint32_t cycles;
static _Atomic size_t seen_bytes;
static size_t lazy_bytes, bytes_at_start;
static bool is_under_way, has_failed;

static __thread struct {
	int64_t unreported_ns, last_ns;
	uint32_t finalizations;
} self __attribute__((tls_model("initial-exec")));

struct refill {
	int64_t start_ns;
	size_t reclaimed;
	uint32_t disturbances;
};

static size_t reclaimed_bytes(void)
{
	size_t words[STATISTICS];
	usual.read_statistics(words, sizeof words);
	return words[RECLAIMED];
}

static uint32_t disturbances(void)
{
	return cycles + self.finalizations + (ms_self.slot ? ms_self.slot->blocks_begun : 0);
}

static struct refill begin_refill(void)
{
	struct refill refill = { .disturbances = disturbances(), .reclaimed = reclaimed_bytes() };
	refill.start_ns = ms_now_ns();
	return refill;
}

static void end_refill(const struct refill *refill)
{
	size_t reclaimed = reclaimed_bytes();
	if (reclaimed == refill->reclaimed)
		return;
	int64_t now_ns = ms_now_ns();
	bool is_timed = disturbances() == refill->disturbances;
	if (is_timed)
		self.last_ns = now_ns - refill->start_ns;
	/* Any more is the work of other threads, or of a collection. */
	size_t bytes = reclaimed - refill->reclaimed;
	atomic_fetch_add_explicit(&seen_bytes, bytes < BLOCK_SIZE ? bytes : BLOCK_SIZE,
				  memory_order_relaxed);
	/* The last may have been long only because the thread was preempted. */
	self.unreported_ns += is_timed || self.last_ns < STALL_NS ? self.last_ns : STALL_NS;
	if (!is_timed || self.unreported_ns < STALL_NS || !ms_enter())
		return;
	MS_EMIT_TEXT(MS_EVENT_STALL_BEGIN, "lazy sweep", .cause = MUTSCOPE_SWEEP,
		     .runtime = MS_RUNTIME_BOEHM, .time_ns = now_ns - self.unreported_ns);
	MS_EMIT(MS_EVENT_STALL_END, .time_ns = now_ns);
	self.unreported_ns = 0;
	ms_leave();
}

static void allocate_many(size_t size, int kind, void **list)
{
	struct refill refill = begin_refill();
	usual.GC_generic_malloc_many(size, kind, list);
	end_refill(&refill);
}

static void *allocate_one(size_t size, int kind)
{
	if (size > LARGEST_SWEPT)
		return usual.GC_generic_malloc(size, kind);
	struct refill refill = begin_refill();
	void *object = usual.GC_generic_malloc(size, kind);
	end_refill(&refill);
	return object;
}

static int finalize(void)
{
	self.finalizations++;
	return usual.GC_invoke_finalizers();
}

static void report_unseen(void)
{
	if (!has_failed)
		ms_report_hook(MS_RUNTIME_BOEHM_SWEEPING,
			       "Sweeping is a lower bound: Boehm does most of it while the program "
			       "allocates, and this program's could not be timed.");
	has_failed = true;
}

void ms_sweeping_starts(void)
{
	cycles++;
	is_under_way = usual.read_statistics != NULL;
	bytes_at_start = is_under_way ? reclaimed_bytes() : 0;
}

void ms_sweeping_stops(void)
{
	cycles++;
	size_t bytes = is_under_way ? reclaimed_bytes() : 0;
	lazy_bytes += bytes > bytes_at_start ? bytes - bytes_at_start : 0;
	is_under_way = false;
	if (lazy_bytes > seen_bytes + lazy_bytes / UNSEEN_SHARE + LEAST_UNSEEN_BYTES)
		report_unseen();
}

static bool is_another_libgc(const struct link_map *module)
{
	return module != followed && ms_elf_symbol(module, "GC_generic_malloc");
}

/* Guile and others refill free lists of their own. */
void ms_sweeping_loaded(const struct link_map *module)
{
	if (followed && is_another_libgc(module))
		followed = NULL;
#define REDIRECT(name, follower) ms_elf_redirect(module, #name, follower);
	if (followed && ms_elf_mentions(module, "GC_generic_malloc")) {
		FOLLOWED(REDIRECT)
	}
}

void ms_sweeping_follow(const struct link_map *library)
{
	is_under_way = false;
	followed = library;
	if (!library)
		return;
	/* A libgc without threads has no lock, and only the second. */
	usual.read_statistics = ms_elf_symbol(library, "GC_get_prof_stats_unsafe")
					?: ms_elf_symbol(library, "GC_get_prof_stats");
	bool is_found = usual.read_statistics != NULL;
#define FIND(name, follower) is_found &= (usual.name = ms_elf_symbol(library, #name)) != NULL;
	FOLLOWED(FIND)
	for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next)
		is_found &= !is_another_libgc(module);
	if (!is_found)
		followed = NULL;
	if (!usual.read_statistics)
		report_unseen();
	for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next)
		ms_sweeping_loaded(module);
}
