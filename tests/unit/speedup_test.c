#include <math.h>

#include "base/duration.h"
#include "output/format/build_step.h"
#include "unit/lock_traces.h"

enum {
	ROUNDS = 400,
	STRETCH = 1000 /* so that a tick of 1 ns is short beside any step */
};

#define SET_BLOCK(trace, index, member, value)                                                     \
	do {                                                                                       \
		struct ms_block changed = ms_blocks_get(&(trace)->blocks, index);                  \
		changed.member = (value);                                                          \
		assert_ok(ms_blocks_put(&(trace)->blocks, index, changed));                        \
	} while (0)

static void add_block(struct ms_trace *trace, struct ms_block block)
{
	block.owner = MS_NONE;
	block.stack = 1;
	assert_ok(ms_blocks_add(&trace->blocks, block));
}

/* It ran whenever no record says otherwise. */
static void add_sums(struct ms_trace *trace)
{
	for (uint32_t i = 0; i < trace->threads.count; i++) {
		struct ms_span life = MS_SPAN_OF(&trace->threads.items[i]);
		struct ms_time_sum sum = { life.start_ns, life.end_ns, ms_span_ns(life),
					   .thread = i };
		ms_each_block (block, trace)
			sum.running_ns -= block->thread == i ? ms_span_ns(MS_SPAN_OF(block)) : 0;
		sum.running_ns = ms_max(sum.running_ns, 0);
		assert_ok(ms_vec_push(&trace->time_sums, sum));
	}
}

static void make_random_run(struct ms_trace *trace, uint64_t *seed)
{
	begin_trace(trace);
	trace->run.cpu_count = 2;
	for (uint32_t i = 0; i < THREADS; i++) {
		struct ms_thread *thread = &trace->threads.items[i];
		thread->start_ns = i ? random_below(seed, 8) : 0;
		thread->end_ns = DURATION - (i ? random_below(seed, 8) : 0);
		thread->parent = random_below(seed, 4) ? random_below(seed, THREADS) : MS_NONE;
		add_pass(trace, i, pass_names[i % PASS_NAMES],
			 random_span(seed, MS_SPAN_OF(thread)), 0);
	}
	add_random_waits(trace, seed);
	for (int left = 0; left < 3; left++) {
		struct ms_span span = random_span(seed, (struct ms_span){ 8, DURATION - 8 });
		uint32_t thread = random_below(seed, THREADS);
		add_block(trace, (struct ms_block){ span.start_ns, span.end_ns, MS_UNKNOWN, thread,
						    .kind = MS_BLOCK_IDLE });
		assert_ok(ms_vec_push(
			&trace->stalls,
			(struct ms_stall){ span.end_ns, span.end_ns + 3, thread, MS_NONE,
					   .process = thread % PROCESSES,
					   .cause = left ? MS_CAUSE_STW : MS_CAUSE_ASSIST }));
	}
	add_sums(trace);
	end_trace(trace);
}

static void build_script(const struct ms_trace *trace, struct ms_script *script)
{
	struct ms_analysis *analysis = analyze(trace);
	const struct ms_states *states;
	const struct ms_blame_index *wakes;
	assert_ok(ms_analysis_states(analysis, &states));
	assert_ok(ms_analysis_blame_index(analysis, &wakes));
	assert_ok(ms_script_build(states, wakes, script));
}

struct slow_thread {
	uint32_t step;
	bool is_waiting;
	double left_ns; /* NAN until the step has been looked at */
};

static double length_of(const struct ms_script *script, const struct ms_step *step,
			struct ms_fix fix)
{
	bool is_gc = step->kind == MS_STEP_COLLECT || step->kind == MS_STEP_PAUSE ||
		     step->kind == MS_STEP_GC_SLEEP;
	if (fix.kind == MS_FIX_GC ? is_gc : fix.kind == MS_FIX_LOCK && step->lock == fix.name)
		return 0;
	bool is_halved = fix.kind == MS_FIX_PASS && step->pass != MS_NONE &&
			 script->trace->passes.items[step->pass].name == fix.name &&
			 step->kind != MS_STEP_WAIT && step->kind != MS_STEP_PAUSE;
	return (double)step->ns / (1 + is_halved);
}

/* Whether any thread got further. */
static bool settle(const struct ms_script *script, struct ms_fix fix, struct slow_thread *threads)
{
	bool moved = false;
	for (struct slow_thread *thread = threads; thread < threads + THREADS; thread++) {
		const struct ms_step *step = &script->steps.items[thread->step];
		bool is_met = step->kind != MS_STEP_WAIT ||
			      threads[ms_thread_of_step(script, step->awaits)].step >= step->awaits;
		if (isnan(thread->left_ns))
			thread->left_ns = step->kind == MS_STEP_WAIT && is_met
						  ? 0
						  : length_of(script, step, fix);
		thread->is_waiting = !is_met;
		if (step->kind != MS_STEP_END && thread->left_ns < 1e-9) {
			*thread = (struct slow_thread){ thread->step + 1, false, NAN };
			moved = true;
		}
	}
	return moved;
}

static double slow_replay_ns(const struct ms_script *script, struct ms_scenario scenario)
{
	struct slow_thread threads[THREADS];
	for (size_t i = 0; i < THREADS; i++)
		threads[i] = (struct slow_thread){ script->firsts.items[i], false, NAN };
	for (int ticks = 0;; ticks++) {
		while (settle(script, scenario.fix, threads))
			;
		if (script->steps.items[threads[script->last_thread].step].kind == MS_STEP_END)
			return ticks;
		bool paused[PROCESSES] = { false }, on_cpu[THREADS];
		double wanted = 0;
		for (size_t i = 0; i < THREADS; i++)
			paused[i % PROCESSES] |=
				script->steps.items[threads[i].step].kind == MS_STEP_PAUSE;
		for (size_t i = 0; i < THREADS; i++) {
			on_cpu[i] = script->steps.items[threads[i].step].kind <= MS_STEP_COLLECT;
			wanted += on_cpu[i] && !paused[i % PROCESSES];
		}
		for (size_t i = 0; i < THREADS; i++)
			if (!threads[i].is_waiting && !(on_cpu[i] && paused[i % PROCESSES]))
				threads[i].left_ns -=
					on_cpu[i] ? fmin(1, (double)scenario.cpus / wanted) : 1;
	}
}

/* Whether a wait blocks can hang on a tie, which the two break differently. So a wake-up is made
 * far shorter than any other step. */
static void stretch(struct ms_script *script)
{
	ms_vec_each (step, &script->steps)
		step->ns = step->kind == MS_STEP_WAIT ? 1 : step->ns * STRETCH;
	/* Whether a holder is far behind can hang on one too, so none is. */
	ms_vec_each (step, &script->steps)
		step->end_ns = 0;
}

static void a_replay_matches_one_that_goes_tick_by_tick(void **state)
{
	(void)state;
	uint64_t seed = test_seed();
	for (int round = 0; round < ROUNDS / 8; round++) {
		MS_CLEANUP(ms_trace_free) struct ms_trace trace;
		make_random_run(&trace, &seed);
		MS_CLEANUP(ms_script_free) struct ms_script script;
		build_script(&trace, &script);
		stretch(&script);
		enum ms_fix_kind kind = round % 4;
		struct ms_scenario scenario = {
			{ kind, ms_symbols_find_string(&trace.symbols,
						       kind == MS_FIX_LOCK ? "table" : "cse") },
			.cpus = 1 + random_below(&seed, THREADS)
		};
		double ns, slow_ns = slow_replay_ns(&script, scenario);
		assert_ok(ms_replay(&script, scenario, &ns));
		if (fabs(ns - slow_ns) > 0.005 * slow_ns + 50)
			fail_msg("round %d: %f, not %f", round, ns, slow_ns);
	}
}

static void any_run_can_be_replayed_and_its_path_covers_it_once(void **state)
{
	(void)state;
	uint64_t seed = test_seed();
	for (int round = 0; round < ROUNDS; round++) {
		MS_CLEANUP(ms_trace_free) struct ms_trace trace;
		make_random_run(&trace, &seed);
		MS_CLEANUP(ms_script_free) struct ms_script script;
		build_script(&trace, &script);
		double ns;
		struct ms_fix fix = { MS_FIX_LOCK,
				      ms_symbols_find_string(&trace.symbols, "table") };
		assert_ok(
			ms_replay(&script, (struct ms_scenario){ fix, 2, .is_pooled = true }, &ns));
		assert_ok(ms_replay(&script, (struct ms_scenario){ .cpus = 2 }, &ns));
		MS_CLEANUP(ms_critical_path_free) struct ms_critical_path path;
		assert_ok(ms_critical_path_find(&script, true, &path));
		struct ms_span run = ms_script_span(&script);
		int64_t now_ns = run.start_ns, rows_ns = 0;
		ms_vec_each (span, &path.spans) {
			assert_int_equal(span->start_ns, now_ns);
			now_ns = span->end_ns;
		}
		ms_vec_each (row, &path.rows)
			rows_ns += row->time_ns;
		assert_int_equal(now_ns, run.end_ns);
		assert_int_equal(rows_ns, ms_span_ns(run));
	}
}

/* Runs that are worked out on paper, in milliseconds. */

static uint32_t add_thread(struct ms_trace *trace, uint32_t process, uint32_t parent,
			   int64_t start_ms, int64_t end_ms)
{
	uint32_t index;
	assert_ok(ms_trace_add_thread(trace, process, "", MS_THREAD_UNIT, &index));
	struct ms_thread *thread = &trace->threads.items[index];
	thread->parent = parent;
	thread->start_ns = start_ms * MS_MS;
	thread->end_ns = end_ms * MS_MS;
	return index;
}

static uint32_t add_process(struct ms_trace *trace, const char *command, uint32_t parent,
			    int64_t start_ms, int64_t end_ms)
{
	uint32_t index;
	assert_ok(ms_trace_add_process(trace, command, MS_SEES_ALL & ~MS_SEES_HOLDS, &index));
	trace->processes.items[index].pid = FIRST_PID + index;
	return add_thread(trace, index, parent, start_ms, end_ms);
}

static void begin_run(struct ms_trace *trace, int64_t end_ms, int64_t cpus)
{
	ms_trace_init(trace);
	trace->run.cpu_count = cpus;
	add_process(trace, "driver", MS_NONE, 0, end_ms);
	add_call(trace, "work", 0, 0);
	uint32_t lock;
	assert_ok(ms_trace_add_lock(trace, 0, "hot", MS_LOCK_MUTEX, &lock));
	trace->locks.items[lock].instances = 1;
	trace->locks.items[lock].acquisitions = 2;
}

static void add_wait(struct ms_trace *trace, uint32_t thread, int kind, int64_t start_ms,
		     int64_t end_ms, uint32_t waker)
{
	int64_t object = waker == MS_NONE ? MS_UNKNOWN : (int64_t)trace->blocks.count;
	add_block(trace, (struct ms_block){ start_ms * MS_MS, end_ms * MS_MS, object, thread,
					    .kind = kind });
	if (waker != MS_NONE)
		assert_ok(ms_wakes_add(&trace->wakes, (struct ms_wake){ end_ms * MS_MS, object,
									waker, .stack = 1 }));
}

static void add_call_wait(struct ms_trace *trace, uint32_t thread, int kind, const char *call,
			  int64_t start_ms, int64_t end_ms)
{
	uint32_t label;
	add_wait(trace, thread, kind, start_ms, end_ms, MS_NONE);
	assert_ok(ms_symbols_add_string(&trace->symbols, call, &label));
	SET_BLOCK(trace, trace->blocks.count - 1, label, label);
}

static const struct ms_speedup *predict(struct ms_trace *trace)
{
	const struct ms_speedup *speedup;
	add_sums(trace);
	end_trace(trace);
	assert_ok(ms_analysis_speedup(analyze(trace), &speedup));
	return speedup;
}

/* Two threads each hold the lock for 100 ms, one after the other. */
static void add_turns(struct ms_trace *trace, int64_t main_work_ms)
{
	uint32_t first = add_thread(trace, 0, 0, 0, 100), second = add_thread(trace, 0, 0, 0, 200);
	add_wait(trace, second, MS_BLOCK_LOCK, 0, 100, first);
	if (main_work_ms < 200)
		add_wait(trace, 0, MS_BLOCK_IDLE, main_work_ms, 200, second);
}

static void a_lock_is_worth_what_the_processors_and_the_other_threads_allow(void **state)
{
	(void)state;
	static const struct {
		int64_t cpus, main_work_ms;
		double gain;
	} cases[] = {
		{ 2, 0, 0.5 }, { 1, 0, 0 }, { 3, 150, 0.25 }, { 3, 300, 0 }, { 2, 300, -1. / 6 }
	};
	for (size_t i = 0; i < MS_COUNT_OF(cases); i++) {
		MS_CLEANUP(ms_trace_free) struct ms_trace trace;
		begin_run(&trace, ms_max(200, cases[i].main_work_ms), cases[i].cpus);
		add_turns(&trace, cases[i].main_work_ms);
		const struct ms_speedup *speedup = predict(&trace);
		assert_int_equal(speedup->refusal, MS_PREDICTED);
		assert_float_equal(speedup->gains.items->gain, cases[i].gain, 1e-3);
		assert_int_equal(ms_best_gain(speedup) != NULL, cases[i].gain > 0);
	}
}

static void a_freed_thread_does_not_wait_for_a_holder_that_is_far_behind(void **state)
{
	(void)state;
	/* If it held both locks, it has a step to go; if not, it is early in its only one. */
	for (int held_both = 0; held_both < 2; held_both++) {
		MS_CLEANUP(ms_trace_free) struct ms_trace trace;
		begin_run(&trace, 310, 3);
		uint32_t other, holder = add_thread(&trace, 0, 0, 0, 210);
		assert_ok(ms_trace_add_lock(&trace, 0, "other", MS_LOCK_MUTEX, &other));
		add_wait(&trace, 0, MS_BLOCK_LOCK, 0, 150,
			 held_both ? holder : add_thread(&trace, 0, 0, 0, 150));
		add_wait(&trace, 0, MS_BLOCK_LOCK, 200, 210, holder);
		SET_BLOCK(&trace, 1, lock, other);
		/* It would end at 160 ms, but the holder takes 210. Kept in its place, it would
		 * take 310. */
		assert_float_equal(predict(&trace)->gains.items->gain, 100. / 310, 1e-3);
	}
}

static void more_processors_help_until_the_threads_run_out(void **state)
{
	(void)state;
	MS_CLEANUP(ms_trace_free) struct ms_trace trace;
	begin_run(&trace, 300, 2);
	add_turns(&trace, 300);
	predict(&trace);
	MS_CLEANUP(ms_speedup_free) struct ms_speedup speedup;
	assert_ok(ms_analysis_speedup_on(analyze(&trace), 16, &speedup));
	assert_int_equal(speedup.useful_cpus, 2);
	assert_in_range(speedup.scaling.items->duration_ns, 499 * MS_MS, 501 * MS_MS);
	assert_float_equal(speedup.gains.items->gain, 0, 1e-3);
}

static void a_thread_that_only_times_out_does_not_set_the_length(void **state)
{
	(void)state;
	MS_CLEANUP(ms_trace_free) struct ms_trace trace;
	begin_run(&trace, 202, 2);
	add_turns(&trace, 0);
	uint32_t monitor = add_thread(&trace, 0, 0, 0, 201);
	add_wait(&trace, monitor, MS_BLOCK_IDLE, 190, 201, 0);
	add_block(&trace, (struct ms_block){ 0, 190 * MS_MS, 2, monitor, .kind = MS_BLOCK_IDLE,
					     .flags = MS_SPAN_TIMED_OUT });
	assert_float_equal(predict(&trace)->gains.items->gain, 100. / 202, 1e-3);
}

static void a_pause_stops_every_thread_and_a_pass_is_halved(void **state)
{
	(void)state;
	MS_CLEANUP(ms_trace_free) struct ms_trace trace;
	begin_run(&trace, 200, 2);
	add_thread(&trace, 0, 0, 0, 120);
	assert_ok(ms_vec_push(&trace.stalls, (struct ms_stall){ 20 * MS_MS, 80 * MS_MS, 1, MS_NONE,
								.cause = MS_CAUSE_STW }));
	add_pass(&trace, 0, "all", (struct ms_span){ 0, 200 * MS_MS }, 0);
	add_pass(&trace, 0, "parse", (struct ms_span){ 0, 120 * MS_MS }, 1);
	add_pass(&trace, 0, "inline", (struct ms_span){ 120 * MS_MS, 200 * MS_MS }, 1);
	const struct ms_speedup *speedup = predict(&trace);
	const struct ms_gain *gains = speedup->gains.items;
	assert_int_equal(speedup->gains.count, 3);
	assert_int_equal(gains[0].fix.kind, MS_FIX_GC);
	assert_float_equal(gains[0].gain, 0.3, 1e-3);
	assert_string_equal(ms_trace_string(&trace, gains[1].fix.name), "inline");
	assert_float_equal(gains[1].gain, 0.2, 1e-3);
	assert_float_equal(gains[2].gain, 0.15, 1e-3);
}

static void a_build_is_as_long_as_its_longest_chain_of_steps(void **state)
{
	(void)state;
	MS_CLEANUP(ms_trace_free) struct ms_trace trace;
	begin_run(&trace, 1004, 2);
	add_process(&trace, "cc1 -o small.s small.c", 0, 10, 300);
	uint32_t driver =
		add_process(&trace, "gcc -MD -MF big.d -c -o big.o src/big.c", 0, 10, 702);
	add_process(&trace, "/usr/lib/gcc/cc1 -dumpbase big.c src/big.c -o /tmp/ccA.s", driver, 20,
		    500);
	add_process(&trace, "as --64 -o big.o /tmp/ccA.s", driver, 501, 701);
	add_process(&trace, "ld -o app /usr/lib/crt1.o big.o small.o", 0, 703, 1003);
	add_wait(&trace, 0, MS_BLOCK_IDLE, 10, 1003, MS_NONE);
	add_wait(&trace, driver, MS_BLOCK_IDLE, 20, 701, MS_NONE);
	const struct ms_speedup *speedup = predict(&trace);
	static const char *const steps[] = { "cc1 src/big.c", "ld big.o ...", "as src/big.c" };
	static const int64_t lengths_ms[] = { 480, 300, 200 };
	assert_int_equal(speedup->refusal, MS_PREDICTED);
	assert_int_equal(speedup->path.grouping, MS_PATH_BY_PROCESS);
	for (size_t i = 0; i < MS_COUNT_OF(steps); i++) {
		const struct ms_path_row *row = &speedup->path.rows.items[i];
		assert_string_equal(ms_build_step_text(&trace, row->subject).text, steps[i]);
		assert_int_equal((row->time_ns + MS_MS / 2) / MS_MS, lengths_ms[i]);
	}
}

static void a_step_that_starts_late_follows_the_one_that_made_room(void **state)
{
	(void)state;
	MS_CLEANUP(ms_trace_free) struct ms_trace trace;
	begin_run(&trace, 1002, 2);
	add_process(&trace, "cc first.c", 0, 1, 600);
	add_process(&trace, "cc other.c", 0, 1, 800);
	add_process(&trace, "cc late.c", 0, 601, 1001);
	add_wait(&trace, 0, MS_BLOCK_IDLE, 1, 1001, MS_NONE);
	const struct ms_path_row *rows = predict(&trace)->path.rows.items;
	assert_string_equal(ms_build_step_text(&trace, rows[0].subject).text, "cc first.c");
	assert_string_equal(ms_build_step_text(&trace, rows[1].subject).text, "cc late.c");
}

/* A thread waits for a pool's results, or is held up by the next command of a pipeline. */
static void a_wait_on_a_pipe_does_not_hide_what_the_other_process_would_gain(void **state)
{
	(void)state;
	for (int writes = 0; writes < 2; writes++) {
		MS_CLEANUP(ms_trace_free) struct ms_trace trace;
		begin_run(&trace, 204, 2);
		uint32_t worker = add_process(&trace, "worker", 0, 1, 202);
		uint32_t holder = add_thread(&trace, 1, worker, 2, 102);
		uint32_t relay = add_thread(&trace, 0, 0, 1, 203);
		trace.locks.items->process = 1;
		add_wait(&trace, worker, MS_BLOCK_LOCK, 2, 102, holder);
		add_call_wait(&trace, relay, writes ? MS_BLOCK_IO : MS_BLOCK_IDLE,
			      writes ? "write" : "poll", 2, 202);
		add_wait(&trace, 0, MS_BLOCK_IDLE, 1, 203, relay);
		const struct ms_gain *gain = ms_best_gain(predict(&trace));
		assert_non_null(gain);
		assert_float_equal(gain->gain, 0.49, 0.01);
		assert_float_equal(gain->low, 0, 1e-9); /* had it been a timer */
	}
}

/* The lock costs 100 ms, of 400 if the wait on the pipe is a timer, or else of the rest. */
static void a_gain_stands_if_the_waits_on_pipes_hardly_change_it(void **state)
{
	(void)state;
	static const struct {
		int64_t piped_ms;
		double gain; /* 0 for a refusal */
	} cases[] = { { 52, 100. / 350 }, { 82, 100. / 400 }, { 202, 0 } };
	for (size_t i = 0; i < MS_COUNT_OF(cases); i++) {
		int64_t piped_ms = cases[i].piped_ms;
		MS_CLEANUP(ms_trace_free) struct ms_trace trace;
		begin_run(&trace, 400, 3);
		add_process(&trace, "child", 0, 1, piped_ms + 30);
		add_call_wait(&trace, 0, MS_BLOCK_IDLE, "read", 2, piped_ms);
		add_wait(&trace, 0, MS_BLOCK_LOCK, piped_ms + 1, piped_ms + 101,
			 add_thread(&trace, 0, 0, piped_ms + 1, piped_ms + 101));
		const struct ms_speedup *speedup = predict(&trace);
		assert_int_equal(speedup->refusal,
				 cases[i].gain > 0 ? MS_PREDICTED : MS_REFUSED_MESSAGES);
		if (speedup->refusal)
			continue;
		assert_float_equal(speedup->gains.items->gain, cases[i].gain, 0.005);
		assert_true(speedup->gains.items->low <= 100. / 400);
		assert_true(speedup->gains.items->high > 100. / (double)(402 - piped_ms));
	}
}

static void work_is_named_by_what_the_stacks_around_it_share(void **state)
{
	(void)state;
	MS_CLEANUP(ms_trace_free) struct ms_trace trace;
	begin_run(&trace, 1000, 2);
	uint32_t load = add_call(&trace, "load", 0, add_call(&trace, "main", 0, 0));
	add_wait(&trace, 0, MS_BLOCK_IO, 100, 110, MS_NONE);
	add_wait(&trace, 0, MS_BLOCK_IO, 810, 830, MS_NONE);
	SET_BLOCK(&trace, 0, stack, add_call(&trace, "read_header", 0, load));
	SET_BLOCK(&trace, 1, stack, add_call(&trace, "read_footer", 0, load));
	const struct ms_critical_path *path = &predict(&trace)->path;
	static const char *const names[] = { "load", "main", "read_footer", "read_header" };
	static const int64_t lengths_ms[] = { 700, 270, 20, 10 };
	assert_int_equal(path->rows.count, MS_COUNT_OF(names));
	for (size_t i = 0; i < MS_COUNT_OF(names); i++) {
		assert_string_equal(ms_trace_string(&trace, path->rows.items[i].subject), names[i]);
		assert_int_equal(path->rows.items[i].time_ns, lengths_ms[i] * MS_MS);
	}
}

static void it_refuses_what_it_cannot_predict(void **state)
{
	(void)state;
	for (enum ms_refusal wanted = MS_REFUSED_SHORT_HOLDS; wanted <= MS_REFUSED_SERVER;
	     wanted++) {
		MS_CLEANUP(ms_trace_free) struct ms_trace trace;
		begin_run(&trace, wanted == MS_REFUSED_MESSAGES ? 400 : 200, 2);
		add_turns(&trace, 200);
		if (wanted == MS_REFUSED_MESSAGES) { /* the two take turns */
			uint32_t child = add_process(&trace, "child", 0, 1, 399);
			add_call_wait(&trace, child, MS_BLOCK_IDLE, "read", 1, 200);
			add_call_wait(&trace, 0, MS_BLOCK_IDLE, "poll", 200, 399);
		}
		if (wanted == MS_REFUSED_SHORT_HOLDS)
			trace.locks.items->acquisitions = 2000000;
		if (wanted == MS_REFUSED_MISMATCH)
			trace.run.cpu_count = 1;
		if (wanted == MS_REFUSED_SERVER)
			add_call_wait(&trace, 0, MS_BLOCK_IDLE, "epoll_wait", 0, 150);
		const struct ms_speedup *speedup = predict(&trace);
		assert_int_equal(speedup->refusal, wanted);
		assert_null(ms_best_gain(speedup));
		assert_int_equal(speedup->gains.items->time_ns, 100 * MS_MS);
	}
}

static void many_short_waits_give_no_gain_rather_than_none(void **state)
{
	(void)state;
	MS_CLEANUP(ms_trace_free) struct ms_trace trace;
	begin_run(&trace, 200, 2);
	trace.locks.items->acquisitions = MS_UNKNOWN;
	uint32_t holder = add_thread(&trace, 0, 0, 0, 199);
	for (int64_t ms = 1; ms < 199; ms++) {
		add_wait(&trace, 0, MS_BLOCK_LOCK, ms - 1, ms, holder);
		SET_BLOCK(&trace, trace.blocks.count - 1, start_ns, ms * MS_MS - 3000);
	}
	const struct ms_speedup *speedup = predict(&trace);
	assert_int_equal(speedup->gains.count, 0);
	assert_string_equal(ms_trace_string(&trace, speedup->short_lock->name), "hot");
}

static void a_lock_that_is_taken_as_often_may_be_next(void **state)
{
	(void)state;
	for (int knows_holds = 0; knows_holds < 2; knows_holds++) {
		MS_CLEANUP(ms_trace_free) struct ms_trace trace;
		begin_run(&trace, 200, 2);
		add_turns(&trace, 0);
		uint32_t next;
		assert_ok(ms_trace_add_lock(&trace, 0, "next", MS_LOCK_MUTEX, &next));
		trace.locks.items[next].instances = 1;
		trace.locks.items[next].acquisitions = 2;
		if (knows_holds) {
			trace.processes.items->observed |= MS_SEES_HOLDS;
			assert_ok(ms_vec_push(
				&trace.holds,
				(struct ms_holds){ 2, 160 * MS_MS, 80 * MS_MS, next, 1 }));
		}
		const struct ms_gain *gain = predict(&trace)->gains.items;
		assert_string_equal(ms_trace_string(&trace, gain->next_lock), "next");
		assert_float_equal(gain->gain, knows_holds ? 0.2 : 0.5, 1e-3);
		assert_float_equal(gain->low, knows_holds ? 0.16 : 0, 1e-3);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_replay_matches_one_that_goes_tick_by_tick),
		cmocka_unit_test(any_run_can_be_replayed_and_its_path_covers_it_once),
		cmocka_unit_test(a_lock_is_worth_what_the_processors_and_the_other_threads_allow),
		cmocka_unit_test(a_freed_thread_does_not_wait_for_a_holder_that_is_far_behind),
		cmocka_unit_test(more_processors_help_until_the_threads_run_out),
		cmocka_unit_test(a_thread_that_only_times_out_does_not_set_the_length),
		cmocka_unit_test(a_pause_stops_every_thread_and_a_pass_is_halved),
		cmocka_unit_test(a_build_is_as_long_as_its_longest_chain_of_steps),
		cmocka_unit_test(a_step_that_starts_late_follows_the_one_that_made_room),
		cmocka_unit_test(a_wait_on_a_pipe_does_not_hide_what_the_other_process_would_gain),
		cmocka_unit_test(a_gain_stands_if_the_waits_on_pipes_hardly_change_it),
		cmocka_unit_test(work_is_named_by_what_the_stacks_around_it_share),
		cmocka_unit_test(it_refuses_what_it_cannot_predict),
		cmocka_unit_test(many_short_waits_give_no_gain_rather_than_none),
		cmocka_unit_test(a_lock_that_is_taken_as_often_may_be_next),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
