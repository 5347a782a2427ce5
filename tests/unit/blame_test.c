#include "analysis/locks/blame.h"
#include "unit/lock_traces.h"

enum {
	MOST_PASSES = 64 /* of one thread */
};

/* The last thread stands for none. */
struct tally {
	int64_t blame_ns[LOCKS][THREADS + 1][STACKS][MOST_PASSES + 1];
	int64_t ended[LOCKS][THREADS + 1][STACKS][MOST_PASSES + 1];
	int64_t waits[LOCKS][STACKS];
};

static size_t pass_number(const struct ms_trace *trace, const struct ms_pass *pass)
{
	size_t number = 0;
	ms_vec_each (other, &trace->passes)
		number += pass && other <= pass && other->thread == pass->thread;
	assert_in_range(number, 0, MOST_PASSES);
	return number;
}

#define SLOT(table, trace, share)                                                                  \
	(table)[(share)->lock][(share)->thread == MS_NONE ? THREADS : (share)->thread]             \
	       [(share)->stack][pass_number(trace, (share)->pass)]

static struct ms_blame share_of(const struct ms_trace *trace, uint32_t lock, uint32_t index)
{
	struct ms_blame share = { .lock = lock, .thread = MS_NONE };
	if (index == MS_NONE)
		return share;
	const struct ms_wake *release = MS_WAKE_AT(trace, index);
	share.thread = release->thread;
	share.stack = release->stack;
	ms_vec_each (pass, &trace->passes)
		if (pass->thread == release->thread && pass->start_ns <= release->time_ns &&
		    release->time_ns < pass->end_ns)
			share.pass = pass;
	return share;
}

static void tally_wait(const struct trial *trial, const struct ms_block *wait, struct ms_span scope,
		       struct tally *tally)
{
	bool met[STACKS] = { false }, any = false;
	struct ms_blame share = { 0 };
	for (int64_t t = wait->start_ns; t < wait->end_ns || t == wait->start_ns; t++) {
		if (t < scope.start_ns || t >= scope.end_ns ||
		    !trial->kept[wait->lock % PROCESSES][t])
			continue;
		share = share_of(&trial->whole, wait->lock, blamed_release(&trial->whole, wait, t));
		SLOT(tally->blame_ns, &trial->whole, &share) += t < wait->end_ns;
		met[share.stack] = any = true;
	}
	SLOT(tally->ended, &trial->whole, &share) += any;
	for (size_t stack = 0; stack < STACKS; stack++)
		tally->waits[wait->lock][stack] += met[stack];
}

static void check_scope(const struct trial *trial, const struct ms_blame_index *index,
			const struct ms_blame_scope *scope)
{
	struct tally slow = { 0 }, fast = { 0 };
	struct ms_span shown = { scope->start_ns, scope->end_ns };
	waits_each (wait, &trial->whole)
		if ((scope->thread == MS_NONE || scope->thread == wait->thread) &&
		    (scope->process == MS_NONE || scope->process == wait->thread % PROCESSES))
			tally_wait(trial, wait, shown, &slow);

	struct ms_blame_list list;
	assert_ok(ms_blame_split(index, scope, &list));
	ms_vec_each (share, &list) {
		/* Assigned, so that a share that is listed twice shows. */
		SLOT(fast.blame_ns, &trial->whole, share) = share->blame_ns;
		SLOT(fast.ended, &trial->whole, share) = share->waits_ended;
		fast.waits[share->lock][share->stack] += share->waits_begun;
	}
	ms_vec_free(&list);
	assert_memory_equal(fast.blame_ns, slow.blame_ns, sizeof slow.blame_ns);
	assert_memory_equal(fast.ended, slow.ended, sizeof slow.ended);
	assert_memory_equal(fast.waits, slow.waits, sizeof slow.waits);
}

static void matches_the_rules_at_every_instant(void **state)
{
	(void)state;
	uint64_t seed = test_seed();
	for (int round = 0; round < 3000; round++) {
		struct trial trial;
		begin_trial(&trial, &seed, true);
		const struct ms_blame_index *index = blame_index_of(trial.shown);
		check_scope(&trial, index,
			    &(struct ms_blame_scope){ 0, MS_TIME_MAX, MS_NONE, MS_NONE, NULL });
		struct ms_span span = random_span(&seed, trial.shown->view.range);
		struct ms_blame_scope scope = { span.start_ns, span.end_ns, MS_NONE, MS_NONE,
						NULL };
		if (random_below(&seed, 2))
			scope.process = random_below(&seed, PROCESSES);
		if (!random_below(&seed, 3))
			scope.thread = random_below(&seed, THREADS);
		check_scope(&trial, index, &scope);

		end_trial(&trial);
	}
}

/* Thread 0 waits from 10 to 30, while thread 2 owns the lock. A release's stack is its number. */
static struct blame_case {
	const char *name;
	int64_t flags;
	struct {
		int64_t time_ns;
		uint32_t thread;
	} releases[STACKS - 1];
	int64_t blame_ns[STACKS];
	enum ms_lock_kind kind;
} cases[] = {
	{ "no release", 0, { { 0 } }, .blame_ns = { 20 } },
	{ "successive holders, and the wake-up",
	  0,
	  { { 15, 2 }, { 27, 4 } },
	  .blame_ns = { 0, 5, 15 } },
	{ "a later holder is not to blame", 0, { { 25, 2 }, { 40, 4 } }, .blame_ns = { 0, 20, 0 } },
	{ "a time-out has no wake-up",
	  MS_SPAN_TIMED_OUT,
	  { { 15, 2 }, { 40, 4 } },
	  .blame_ns = { 0, 5, 15 } },
	{ "an open wait ends unexplained", MS_SPAN_OPEN, { { 15, 2 } }, .blame_ns = { 15, 5 } },
	{ "the owner's release was stamped early", 0, { { 9, 2 } }, .blame_ns = { 0, 20 } },
	{ "another's earlier release explains nothing", 0, { { 9, 4 } }, .blame_ns = { 20 } },
	{ "a thread is not its own holder",
	  0,
	  { { 15, 0 }, { 20, 2 }, { 30, 0 } },
	  .blame_ns = { 0, 0, 20 } },
	{ "a sampled wait is not blamed on a neighbour",
	  MS_SPAN_SAMPLED,
	  { { 9, 4 } },
	  .blame_ns = { 20 } },
	{ "a GIL's is, on the handover before it",
	  MS_SPAN_SAMPLED,
	  { { 9, 4 }, { 33, 4 } },
	  { 0, 20 },
	  MS_LOCK_GIL },
	{ "or on its own release after it",
	  MS_SPAN_SAMPLED,
	  { { 5, 4 }, { 31, 0 } },
	  { 0, 0, 20 },
	  MS_LOCK_GIL },
	{ "an estimate is not split",
	  MS_SPAN_ESTIMATED,
	  { { 15, 4 }, { 25, 2 } },
	  { 0, 20 },
	  MS_LOCK_GIL },
};

static void check_case(void **state)
{
	const struct blame_case *c = *state;
	struct ms_trace trace;
	begin_trace(&trace);
	trace.locks.items[0].kind = c->kind;
	assert_ok(ms_blocks_add(&trace.blocks, (struct ms_block){ .start_ns = 10,
								  .end_ns = 30,
								  .flags = (uint32_t)c->flags,
								  .owner = 2 }));
	for (uint32_t i = 0; i < STACKS - 1 && c->releases[i].time_ns; i++)
		assert_ok(ms_wakes_add(&trace.wakes,
				       (struct ms_wake){ .time_ns = c->releases[i].time_ns,
							 .thread = c->releases[i].thread,
							 .stack = i + 1 }));
	end_trace(&trace);
	int64_t blame_ns[STACKS] = { 0 };
	const struct ms_blame_list *list = blame_of(analyze(&trace));
	ms_vec_each (share, list)
		blame_ns[share->stack] += share->blame_ns;
	assert_memory_equal(blame_ns, c->blame_ns, sizeof blame_ns);
	ms_trace_free(&trace);
}

/* All wait from time 0; waiter i gets the lock at i + 1, and releases it at i + 2. */
static void splits_a_convoy_and_its_end(void **state)
{
	(void)state;
	const int64_t waiters = 20000;
	struct ms_trace trace;
	begin_trace(&trace);
	for (uint32_t i = 0, holder = 0, thread; i < waiters; i++, holder = thread) {
		assert_ok(ms_trace_add_thread(&trace, 0, "", MS_THREAD_UNIT, &thread));
		assert_ok(ms_blocks_add(
			&trace.blocks,
			(struct ms_block){ .end_ns = i + 1, .thread = thread, .owner = 0 }));
		assert_ok(ms_wakes_add(
			&trace.wakes,
			(struct ms_wake){ .time_ns = i + 1, .thread = holder, .stack = 1 }));
	}
	end_trace(&trace);
	const struct ms_blame_index *index = blame_index_of(analyze(&trace));
	for (int64_t from_ns = 0; from_ns < waiters; from_ns += waiters / 2 - 1) {
		struct ms_blame_list list;
		assert_ok(ms_blame_split(
			index, &(struct ms_blame_scope){ from_ns, waiters, MS_NONE, MS_NONE, NULL },
			&list));
		assert_int_equal(list.count, waiters - from_ns);
		ms_vec_each (share, &list) {
			int64_t release = share->thread ? share->thread - THREADS + 1 : 0;
			assert_int_equal(share->blame_ns, waiters - release);
			assert_int_equal(share->waits_begun,
					 release == from_ns ? waiters - from_ns : 0);
			assert_int_equal(share->waits_ended, 1);
		}
		ms_vec_free(&list);
	}

	ms_trace_free(&trace);
}

/* Thread 2 is woken at 10, runs at 30 and then holds the lock, while thread 4 waits behind it. */
static void waking_is_found_before_a_hold_of_any_length(void **state)
{
	(void)state;
	for (int64_t hold_ns = UINT32_MAX - INT64_C(3); hold_ns < UINT32_MAX + INT64_C(3);
	     hold_ns++) {
		MS_CLEANUP(ms_trace_free) struct ms_trace trace;
		begin_trace(&trace);
		assert_ok(ms_blocks_add(&trace.blocks, (struct ms_block){ 5, 30, .thread = 2,
									  .kind = MS_BLOCK_LOCK }));
		assert_ok(ms_blocks_add(
			&trace.blocks,
			(struct ms_block){ 6, 30 + hold_ns, .thread = 4, .kind = MS_BLOCK_LOCK }));
		assert_ok(ms_wakes_add(&trace.wakes, (struct ms_wake){ 10, .thread = 0 }));
		assert_ok(
			ms_wakes_add(&trace.wakes, (struct ms_wake){ 30 + hold_ns, .thread = 2 }));
		end_trace(&trace);
		int64_t waking_ns = 0;
		const struct ms_blame_list *blame = blame_of(analyze(&trace));
		ms_vec_each (share, blame)
			waking_ns += share->delays.ns[MS_DELAY_WAKING];
		assert_int_equal(waking_ns, 2 * 20);
	}
}

/* In each round thread 2 runs "inner" within "outer" and then alone, and ends a wait in both. */
static void sums_the_runs_of_a_pass_by_their_path(void **state)
{
	(void)state;
	const int64_t rounds = 100;
	MS_CLEANUP(ms_trace_free) struct ms_trace trace;
	begin_trace(&trace);
	uint32_t outer, inner;
	assert_ok(ms_symbols_add_string(&trace.symbols, "outer", &outer));
	assert_ok(ms_symbols_add_string(&trace.symbols, "inner", &inner));
	for (int64_t i = 0; i < 2 * rounds; i++) {
		int64_t at_ns = 10 * i, end_ns = at_ns + 3 + i % 2;
		if (i % 2)
			assert_ok(ms_vec_push(&trace.passes, (struct ms_pass){ at_ns, at_ns + 9, 2,
									       .name = outer }));
		assert_ok(ms_vec_push(&trace.passes,
				      (struct ms_pass){ at_ns + 1, at_ns + 8, 2, .name = inner }));
		assert_ok(ms_blocks_add(&trace.blocks,
					(struct ms_block){ at_ns, end_ns, .kind = MS_BLOCK_LOCK }));
		assert_ok(ms_wakes_add(&trace.wakes, (struct ms_wake){ end_ns, .thread = 2 }));
	}
	end_trace(&trace);
	const struct ms_blame_list *blame = blame_of(analyze(&trace));
	assert_int_equal(blame->count, 2);
	ms_vec_each (share, blame) {
		assert_int_equal(share->pass->name, inner);
		assert_int_equal(share->blame_ns, rounds * (3 + share->pass->depth));
		assert_int_equal(share->waits_ended, rounds);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sums_the_runs_of_a_pass_by_their_path),
		cmocka_unit_test(matches_the_rules_at_every_instant),
		cmocka_unit_test(waking_is_found_before_a_hold_of_any_length),
		cmocka_unit_test(splits_a_convoy_and_its_end),
	};
	return cmocka_run_group_tests(tests, NULL, NULL) | run_cases(check_case, cases, name);
}
