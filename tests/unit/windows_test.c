/* Every figure of `mmu`, against a version that looks at each nanosecond of a small trace. */
#include "unit/analyses.h"
#include "unit/support.h"

#include <math.h>

#include "analysis/mmu/per_thread/window_counts.h"
#include "analysis/mmu/windows.h"

#define assert_near(actual, expected) check_near(actual, expected, 1e-9, __LINE__)

static void check_near(double actual, double expected, double tolerance, int line)
{
	if (isnan(actual) != isnan(expected) || fabs(actual - expected) > tolerance) {
		print_error("%.15g, but expected %.15g\n", actual, expected);
		_fail(__FILE__, line);
	}
}

enum {
	MAX_TIME = 1200,
	MAX_SERIES = 200,
	PARTS = 840, /* a multiple of every count of active threads here */
	MAX_PICKS = 12,
	BINS = 5,
};

/* The loss of a series in each nanosecond, in PARTS. */
struct plain {
	uint32_t process, thread;
	int64_t start, end, copies;
	int64_t lost[MS_CAUSE_COUNT][MAX_TIME];
	int64_t before[MAX_TIME + 1];
};

struct world {
	struct ms_trace trace;
	struct ms_utilization_options options;
	struct ms_utilization *utilization;
	struct plain series[MAX_SERIES];
	size_t count;
};

#define HOLDS(span, time) ((span)->start_ns <= (time) && (time) < (span)->end_ns)

static bool has_lifetimes(const struct world *world, uint32_t process)
{
	return world->trace.processes.items[process].observed & MS_SEES_LIFETIMES;
}

static bool is_alive(const struct world *world, uint32_t thread, int64_t time)
{
	const struct ms_thread *unit = &world->trace.threads.items[thread];
	return unit->flags & MS_THREAD_UNIT &&
	       HOLDS(&world->trace.processes.items[unit->process], time) &&
	       (!has_lifetimes(world, unit->process) || HOLDS(unit, time));
}

static bool is_idle(const struct world *world, uint32_t thread, int64_t time)
{
	ms_each_block (idle, &world->trace)
		if (idle->kind == MS_BLOCK_IDLE && idle->thread == thread && HOLDS(idle, time))
			return has_lifetimes(world, world->trace.threads.items[thread].process);
	return false;
}

/* MS_CAUSE_COUNT if nothing stalls it. With `thread` MS_NONE, only pauses can. */
static int cause_at(const struct world *world, uint32_t process, uint32_t thread, int64_t time)
{
	unsigned causes = 0;
	ms_vec_each (stall, &world->trace.stalls) {
		bool left_out = world->options.per_thread && stall->reach == MS_REACH_CAPACITY;
		if (HOLDS(stall, time) && stall->process == process &&
		    (ms_cause_stops_process(stall->cause) ||
		     (stall->thread == thread && !left_out)))
			causes |= MS_CAUSE_BIT(stall->cause);
	}
	ms_each_block (wait, &world->trace)
		if (wait->thread == thread && HOLDS(wait, time) && wait->kind == MS_BLOCK_LOCK)
			causes |= MS_CAUSE_BIT(MS_CAUSE_LOCK);
	causes &= world->options.causes & world->trace.observed;
	return causes ? __builtin_ctz(causes) : MS_CAUSE_COUNT;
}

static void fill_instant(const struct world *world, struct plain *series, int64_t time)
{
	int cause = cause_at(world, series->process, series->thread, time);
	if (cause < MS_CAUSE_COUNT)
		series->lost[cause][time] = PARTS;
	if (cause < MS_CAUSE_COUNT || world->options.per_thread)
		return;
	int64_t stalled[MS_CAUSE_COUNT + 1] = { 0 }, active = 0, left = PARTS;
	for (uint32_t i = 0; i < world->trace.threads.count; i++) {
		if (world->trace.threads.items[i].process != series->process ||
		    !is_alive(world, i, time))
			continue;
		cause = cause_at(world, series->process, i, time);
		stalled[cause]++;
		active += cause < MS_CAUSE_COUNT || !is_idle(world, i, time);
	}
	if (world->options.threads && !has_lifetimes(world, series->process))
		active = world->options.threads;
	for (cause = 0; cause < MS_CAUSE_COUNT && active; cause++) {
		int64_t parts = stalled[cause] * PARTS / active;
		series->lost[cause][time] = parts < left ? parts : left;
		left -= series->lost[cause][time];
	}
}

static bool add_plain(struct world *world, uint32_t process, uint32_t thread, int64_t copies)
{
	struct plain *series = &world->series[world->count];
	memset(series, 0, sizeof *series);
	series->process = process;
	series->thread = thread;
	series->copies = copies;
	series->start = world->trace.processes.items[process].start_ns;
	for (int64_t time = 0; time < world->trace.duration_ns; time++) {
		series->before[time + 1] = series->before[time];
		if (thread == MS_NONE ? !HOLDS(&world->trace.processes.items[process], time)
				      : !is_alive(world, thread, time))
			continue;
		series->start = series->end ? series->start : time;
		series->end = time + 1;
		fill_instant(world, series, time);
		for (int cause = 0; cause < MS_CAUSE_COUNT; cause++)
			series->before[time + 1] += series->lost[cause][time];
	}
	world->count += series->end > 0;
	return series->end > 0;
}

static void list_series(struct world *world)
{
	const struct ms_trace *trace = &world->trace;
	world->count = 0;
	for (uint32_t process = 0; process < trace->processes.count; process++) {
		if (!(trace->processes.items[process].observed & world->options.causes))
			continue;
		int64_t named = 0,
			given = has_lifetimes(world, process) ? 0 : world->options.threads;
		for (uint32_t i = 0; i < trace->threads.count && world->options.per_thread; i++)
			if (trace->threads.items[i].process == process)
				named += add_plain(world, process, i, 1);
		if (world->options.per_thread && given > named)
			add_plain(world, process, MS_NONE, given - named);
		else if (!named)
			add_plain(world, process, MS_NONE, 1);
	}
}

static int64_t loss(const struct plain *series, int64_t start, int64_t length)
{
	return series->before[start + length] - series->before[start];
}

static double mean(const struct plain *series, int64_t start, int64_t length)
{
	return 1 - (double)loss(series, start, length) / (double)(PARTS * length);
}

static double plain_mmu(const struct world *world, int64_t window)
{
	if (!world->count || window > world->trace.duration_ns)
		return NAN;
	double least = 1;
	for (const struct plain *series = world->series; series < world->series + world->count;
	     series++) {
		int64_t most = 0;
		for (int64_t start = 0; start + window <= world->trace.duration_ns; start++)
			most = loss(series, start, window) > most ? loss(series, start, window)
								  : most;
		least = fmin(least, 1 - (double)most / (double)(PARTS * window));
	}
	return least;
}

static void check_curve(const struct world *world, const int64_t *windows, size_t count)
{
	double mmu[MAX_PICKS], bmu[MAX_PICKS], alone[MAX_PICKS], least[MAX_TIME + 3];
	assert_ok(ms_mmu_curve(world->utilization, windows, count, mmu, bmu));
	assert_ok(ms_mmu_curve(world->utilization, windows, count, alone, NULL));
	least[world->trace.duration_ns + 1] = NAN;
	for (int64_t window = world->trace.duration_ns; window > 0; window--)
		least[window] = fmin(least[window + 1], plain_mmu(world, window));
	for (size_t i = 0; i < count; i++) {
		assert_near(mmu[i], plain_mmu(world, windows[i]));
		assert_near(alone[i], mmu[i]);
		assert_near(bmu[i], least[windows[i]]);
	}
}

/* The share of positions at or, if `strictly`, below a utilization; NAN if there are none. */
static double share_below(const struct world *world, int64_t window, double limit, bool strictly)
{
	double mass = 0, total = 0;
	for (const struct plain *series = world->series; series < world->series + world->count;
	     series++) {
		for (int64_t start = series->start; start + window < series->end; start++) {
			double a = mean(series, start, window), b = mean(series, start + 1, window);
			double low = fmin(a, b), high = fmax(a, b),
			       part = (limit - low) / (high - low);
			if (low == high)
				part = strictly ? low < limit - 1e-12 : low <= limit + 1e-12;
			mass += (double)series->copies * fmin(fmax(part, 0), 1);
			total += (double)series->copies;
		}
	}
	return total > 0 ? mass / total : NAN;
}

static void check_spread(const struct world *world, int64_t window, uint64_t *seed)
{
	double mmu = plain_mmu(world, window), at_mmu = share_below(world, window, mmu, false);
	double q[] = { 0,
		       0.001,
		       0.5,
		       1,
		       (double)random_below(seed, 1000) / 1000,
		       at_mmu > 1e-6 ? at_mmu : 0.25 };
	double found[MS_COUNT_OF(q)], shares[BINS];
	assert_ok(ms_window_quantiles(world->utilization, window, q, MS_COUNT_OF(q), found));
	/* Asked for alone, a quantile gets narrow bins, which may miss it. */
	bool asks_alone = random_below(seed, 2);
	for (size_t i = 0; asks_alone && i < MS_COUNT_OF(q); i++)
		assert_ok(ms_window_quantiles(world->utilization, window, &q[i], 1, &found[i]));
	for (size_t i = 0; i < MS_COUNT_OF(q); i++) {
		if (isnan(mmu) || isnan(at_mmu) || q[i] == 0) {
			assert_near(found[i], mmu);
			continue;
		}
		assert_true(share_below(world, window, found[i], false) >= q[i] - 1e-9);
		assert_true(share_below(world, window, found[i] - 1e-7, false) < q[i] + 1e-11);
		assert_true(share_below(world, window, found[i] - 1e-3, false) < q[i] - 1e-11);
	}
	assert_ok(ms_window_distribution(world->utilization, window, BINS, shares));
	for (int i = 0; i < BINS && !isnan(mmu) && !isnan(at_mmu); i++)
		assert_near(
			shares[i],
			(i + 1 < BINS ? share_below(world, window, (i + 1.0) / BINS, true) : 1) -
				share_below(world, window, (double)i / BINS, true));
}

static bool is_step(const struct world *world, const struct plain *series, int64_t time)
{
	return (time ? loss(series, time - 1, 1) : 0) !=
	       (time < world->trace.duration_ns ? loss(series, time, 1) : 0);
}

static bool is_position(const struct world *world, const struct plain *series, int64_t start,
			int64_t window)
{
	int64_t end = start + window;
	if (start < 0 || end > world->trace.duration_ns)
		return false;
	return series->end - series->start < window ? start <= series->start && end >= series->end
						    : start >= series->start && end <= series->end;
}

static bool is_on_step(const struct world *world, const struct plain *series, int64_t start,
		       int64_t window)
{
	return is_position(world, series, start, window) &&
	       (is_step(world, series, start) || is_step(world, series, start + window));
}

static bool is_candidate(const struct world *world, const struct plain *series, int64_t start,
			 int64_t window)
{
	if (is_on_step(world, series, start, window))
		return true;
	if (!is_position(world, series, start, window) ||
	    (is_position(world, series, start - 1, window) &&
	     is_position(world, series, start + 1, window)))
		return false;
	for (int64_t other = 0; other < world->trace.duration_ns; other++)
		if (is_on_step(world, series, other, window))
			return false;
	return true;
}

/* The start of the next pick, or -1. */
static int64_t plain_pick(const struct world *world, int64_t window, const struct ms_window *picks,
			  size_t count, int64_t *most)
{
	int64_t best = -1;
	*most = 0;
	for (int64_t start = 0; start + window <= world->trace.duration_ns; start++) {
		bool overlaps = false;
		for (size_t i = 0; i < count; i++)
			overlaps |= llabs(picks[i].start_ns - start) < window;
		for (size_t i = 0; i < world->count && !overlaps; i++) {
			const struct plain *series = &world->series[i];
			if (loss(series, start, window) > *most &&
			    is_candidate(world, series, start, window)) {
				*most = loss(series, start, window);
				best = start;
			}
		}
	}
	return best;
}

static double plain_lost(const struct plain *series, int cause, int64_t start, int64_t end)
{
	int64_t parts = 0;
	for (int64_t time = start; time < end; time++)
		parts += series->lost[cause][time];
	return (double)parts / PARTS;
}

static void check_shares(const struct world *world, const struct ms_window *pick)
{
	const struct plain *series = world->series;
	while (series->process != pick->process || series->thread != pick->thread)
		assert_true(++series < world->series + world->count);
	assert_near(pick->utilization, mean(series, pick->start_ns, pick->length_ns));
	for (int cause = 0; cause < MS_CAUSE_COUNT; cause++)
		assert_near(pick->lost[cause] * (double)pick->length_ns,
			    plain_lost(series, cause, pick->start_ns,
				       pick->start_ns + pick->length_ns));
}

static void check_worst(const struct world *world, const int64_t *windows, size_t count)
{
	double mmu[MAX_PICKS];
	struct ms_window worst[MAX_PICKS][MAX_PICKS];
	size_t counts[MAX_PICKS];
	struct ms_window_figures figures = { mmu, NULL, MAX_PICKS, worst[0], counts };
	assert_ok(ms_window_search(world->utilization, windows, count, &figures));
	for (size_t i = 0; i < count; i++) {
		for (size_t rank = 0; rank < MAX_PICKS; rank++) {
			int64_t most, start = plain_pick(world, windows[i], worst[i], rank, &most);
			assert_int_equal(rank < counts[i], start >= 0);
			if (start < 0)
				break;
			assert_int_equal(worst[i][rank].start_ns, start);
			assert_near(worst[i][rank].utilization,
				    1 - (double)most / (double)(PARTS * windows[i]));
			check_shares(world, &worst[i][rank]);
		}
	}
}

/* A kind of random trace. Counts and lengths are upper limits. */
static struct shape {
	const char *name;
	int64_t rounds, duration, processes, threads, pauses, stalls, longest;
	int64_t period; /* if not 0, pauses come this regularly */
	bool is_crowd;	/* counts are exact, most threads live throughout, and each is a series */
} shapes[] = {
	{ "no stalls, or one", 60, 20, 2, 2, 1, 1, 20, 0, false },
	{ "pauses that overlap and touch", 300, 40, 1, 0, 10, 0, 8, 0, false },
	{ "threads", 400, 50, 1, 6, 3, 14, 12, 0, false },
	{ "processes", 300, 60, 3, 4, 8, 10, 10, 0, false },
	{ "quiet threads among many pauses", 300, 120, 2, 6, 50, 4, 3, 0, false },
	{ "pauses in many cells", 40, MAX_TIME, 1, 0, 700, 0, 2, 0, false },
	{ "regular pauses in many cells", 20, MAX_TIME, 1, 3, 400, 3, 2, 3, false },
	{ "busy threads in many cells", 12, MAX_TIME, 1, 4, 40, 600, 4, 0, false },
	{ "quiet threads in many cells", 20, MAX_TIME, 1, 4, 600, 10, 2, 0, false },
	{ "a crowd of quiet threads", 4, MAX_TIME, 1, 120, 1200, 200, 1, 0, true },
	{ "a crowd among regular pauses", 4, 600, 1, 120, 0, 400, 5, 3, true },
	{ "a crowd of long waiters", 4, 600, 1, 150, 0, 400, 200, 2, true },
};

static struct ms_span random_span(uint64_t *seed, int64_t duration, int64_t longest)
{
	int64_t start = random_below(seed, duration);
	longest *= random_below(seed, 40) ? 1 : 6;
	return ms_span_clip((struct ms_span){ start, start + random_below(seed, longest + 1) }, 0,
			    duration);
}

static void add_unit_stall(struct ms_trace *trace, uint32_t thread, struct ms_span span,
			   uint64_t *seed)
{
	int64_t kind = random_below(seed, 7);
	if (kind < 4) {
		struct ms_stall stall = { span.start_ns,
					  span.end_ns,
					  .process = trace->threads.items[thread].process,
					  .thread = thread,
					  .cause = MS_CAUSE_ASSIST + kind,
					  .task = MS_NONE };
		if (stall.cause == MS_CAUSE_BACKGROUND && random_below(seed, 2))
			stall.reach = MS_REACH_CAPACITY;
		assert_ok(ms_vec_push(&trace->stalls, stall));
	} else if (kind < 6) {
		struct ms_block wait = { span.start_ns, span.end_ns, .thread = thread,
					 .lock = !random_below(seed, 4), .owner = MS_NONE };
		assert_ok(ms_blocks_add(&trace->blocks, wait));
	} else {
		struct ms_block idle = { span.start_ns / 2, span.end_ns, .kind = MS_BLOCK_IDLE,
					 .thread = thread };
		assert_ok(ms_blocks_add(&trace->blocks, idle));
	}
}

static int64_t some(const struct shape *shape, int64_t most, uint64_t *seed)
{
	return shape->is_crowd ? most : random_below(seed, most + 1);
}

static void add_process(struct ms_trace *trace, const struct shape *shape, int64_t duration,
			uint64_t *seed)
{
	unsigned observed = shape->is_crowd || random_below(seed, 12) ? MS_CAUSES_ALL
								      : MS_CAUSE_BIT(MS_CAUSE_LOCK);
	uint32_t process, first = trace->threads.count, thread;
	assert_ok(ms_trace_add_process(
		trace, "p", observed | (random_below(seed, 3) ? MS_SEES_LIFETIMES : 0), &process));
	if (process) {
		trace->processes.items[process].start_ns = random_below(seed, duration / 2);
		trace->processes.items[process].end_ns =
			duration - random_below(seed, duration / 2);
	}
	int64_t threads = shape->threads && !shape->is_crowd
				  ? 1 + random_below(seed, shape->threads)
				  : shape->threads;
	for (int64_t i = 0; i < threads; i++) {
		assert_ok(ms_trace_add_thread(trace, process, "t",
					      random_below(seed, 8) ? MS_THREAD_UNIT : 0, &thread));
		if (random_below(seed, shape->is_crowd ? 8 : 2))
			continue;
		struct ms_span life = random_span(seed, duration, duration);
		trace->threads.items[thread].start_ns = life.start_ns;
		trace->threads.items[thread].end_ns = life.end_ns;
	}
	for (int64_t i = shape->period ? duration / shape->period
				       : some(shape, shape->pauses, seed);
	     i-- > 0;) {
		struct ms_span span =
			shape->period ? (struct ms_span){ i * shape->period, i * shape->period + 1 }
				      : random_span(seed, duration, shape->longest);
		struct ms_stall pause = { span.start_ns,
					  span.end_ns,
					  .process = process,
					  .thread = MS_NONE,
					  .cause = !shape->period && !random_below(seed, 5),
					  .task = MS_NONE };
		assert_ok(ms_vec_push(&trace->stalls, pause));
	}
	for (int64_t i = threads ? some(shape, shape->stalls, seed) : 0; i > 0; i--)
		add_unit_stall(trace, first + random_below(seed, threads),
			       random_span(seed, duration, shape->longest), seed);
}

static void make_world(struct world *world, const struct shape *shape, uint64_t *seed)
{
	struct ms_trace *trace = &world->trace;
	int64_t duration = shape->duration - random_below(seed, shape->duration / 2);
	ms_trace_init(trace);
	ms_trace_cover(trace, 0);
	ms_trace_cover(trace, duration);
	for (int64_t i = random_below(seed, shape->processes); i >= 0; i--)
		add_process(trace, shape, duration, seed);
	uint32_t lock;
	assert_ok(ms_trace_add_lock(trace, 0, "mutex", MS_LOCK_MUTEX, &lock));
	assert_ok(ms_trace_add_lock(trace, 0, "futex", MS_LOCK_UNCLASSIFIED, &lock));
	assert_ok(ms_trace_finish(trace));
	world->options = (struct ms_utilization_options){
		.causes = shape->is_crowd || random_below(seed, 3)
				  ? MS_CAUSES_ALL
				  : random_below(seed, MS_CAUSES_ALL + 1),
		.per_thread = shape->is_crowd || random_below(seed, 2),
		.threads = random_below(seed, 3) ? 0 : random_below(seed, 8),
	};
	assert_ok(ms_utilization_build(view_of(trace), &world->options, &world->utilization));
	list_series(world);
}

/* Only long windows, in a crowd, are counted rather than slid over. Says whether these were. */
static bool check_shared_counts(const struct world *world, uint64_t *seed)
{
	int64_t quarter = world->trace.duration_ns / 4,
		window = quarter + random_below(seed, quarter);
	check_spread(world, window, seed);
	struct ms_positions positions;
	assert_ok(ms_positions_list(world->utilization, window, &positions));
	bool is_counted = positions.counts.total > 0;
	ms_positions_free(&positions);
	return is_counted;
}

static void matches_brute_force(void **state)
{
	static struct world world;
	const struct shape *shape = *state;
	uint64_t seed = test_seed();
	int shared_counts = 0;
	for (int round = 0; round < shape->rounds * (shape->is_crowd && !shared_counts ? 10 : 1);
	     round++) {
		make_world(&world, shape, &seed);
		int64_t windows[MAX_PICKS];
		size_t count = 1 + random_below(&seed, MAX_PICKS);
		for (size_t i = 0; i < count; i++)
			windows[i] = 1 + random_below(&seed, 1 + (world.trace.duration_ns >>
								  random_below(&seed, 6)));
		check_curve(&world, windows, count);
		check_worst(&world, windows, count);
		check_spread(&world, windows[0], &seed);
		if (shape->is_crowd)
			shared_counts += check_shared_counts(&world, &seed);
		ms_utilization_free(&world.utilization);
		ms_trace_free(&world.trace);
	}
	assert_true(shared_counts || !shape->is_crowd);
}

int main(void)
{
	return run_cases(matches_brute_force, shapes, name);
}
