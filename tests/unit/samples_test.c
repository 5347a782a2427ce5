/* What the recorder makes of samples, and of a thread's own readings, that the test makes up. */
#include "record/session/samples.h"

#include "base/duration.h"
#include "unit/support.h"

enum {
	PROCESS = 1,
	FIRST_TID = 10
};

static struct ms_arena_host arena;
static struct ms_sink sink;
static struct ms_processes processes;
static struct ms_threads threads;
static struct ms_samples samples;

static int begin(void **state)
{
	(void)state;
	assert_ok(ms_arena_create(&arena, 1, false));
	sink = (struct ms_sink){ 0 };
	ms_writer_restart(&sink.writer);
	processes = (struct ms_processes){ 0 };
	threads = (struct ms_threads){ .sink = &sink, .arena = &arena };
	samples = (struct ms_samples){ .threads = &threads, .processes = &processes };
	return 0;
}

static int end(void **state)
{
	(void)state;
	ms_samples_free(&samples);
	ms_threads_free(&threads);
	ms_processes_free(&processes);
	ms_sink_free(&sink);
	ms_arena_close(&arena);
	return 0;
}

/* It was asked for at 1 ms, and first ran at `running_ms`. */
static struct ms_live_thread *start_thread(int64_t running_ms)
{
	struct ms_arena *shared = arena.shared;
	int32_t tid = FIRST_TID + (int32_t)shared->slot_pool.used;
	struct ms_slot *slot = &shared->slots[shared->slot_pool.used++];
	slot->process = PROCESS;
	slot->tid = tid;
	slot->first_block = ++shared->block_pool.used;
	slot->start_ns = MS_MS;
	slot->first_times.time_ns = MS_MS;
	slot->running_times = (struct ms_own_times){ running_ms * MS_MS, 0, -1, -1, 0 };
	slot->live = true;
	assert_ok(ms_threads_adopt_new(&threads, &processes));
	return ms_threads_find(&threads, PROCESS, tid);
}

static uint64_t key_of(const struct ms_live_thread *thread)
{
	return ms_pair_key(PROCESS, (uint32_t)thread->tid);
}

static void deliver(const struct ms_live_thread *thread, struct ms_thread_sample sample)
{
	sample.key = key_of(thread);
	samples.batch.samples.count = 0;
	assert_ok(ms_vec_push(&samples.batch.samples, sample));
	assert_ok(ms_samples_deliver(&samples));
}

static void sample(const struct ms_live_thread *thread, int64_t time_ms, int64_t delay_ms,
		   int64_t sleeps, enum ms_sched_state state)
{
	deliver(thread,
		(struct ms_thread_sample){ .reading = { time_ms * MS_MS, 0, delay_ms * MS_MS,
							1 + MAX(sleeps, 0), sleeps, state,
							.block = state == MS_SCHED_BLOCKED } });
}

static void block(struct ms_live_thread *thread, enum ms_idle_kind kind, int64_t start_ms,
		  int64_t length_us)
{
	int64_t start_ns = start_ms * MS_MS;
	assert_ok(ms_spans_begin_idle(
		&thread->spans, &(struct ms_idle_event){ .kind = kind, .time_ns = start_ns }));
	thread->last_ns = start_ns + length_us * MS_US;
	assert_ok(ms_spans_resume(&thread->spans, thread->last_ns, MS_OUTCOME_DONE));
}

static void note_exit(const struct ms_live_thread *thread, int64_t time_ms, int64_t run_ms,
		      int64_t sleeps)
{
	thread->slot->last_times =
		(struct ms_own_times){ time_ms * MS_MS, run_ms * MS_MS, -1, -1, sleeps };
	thread->slot->exit_ns = time_ms * MS_MS;
}

static const void *rows_of(enum ms_file_table table, size_t *count)
{
	*count = sink.writer.rows[table].count / ms_table_columns(table);
	return sink.writer.rows[table].items;
}

static void assert_ready_us(struct ms_live_thread *thread, int64_t wanted_us)
{
	int64_t id = thread->id, ready_ns = 0;
	assert_ok(ms_threads_retire(&threads, thread));
	size_t count;
	const struct ms_times_row *rows = rows_of(MS_TABLE_TIMES, &count);
	for (size_t i = 0; i < count; i++)
		ready_ns += rows[i].span.thread == id ? rows[i].ready_ns : 0;
	assert_int_equal(ready_ns, wanted_us * MS_US);
}

/* No sample finds it. It runs 1 ms between 5 and 45, after 4 ms in the queue. */
static void a_brief_thread_was_ready_only_if_its_blocks_hold_all_its_sleeps(void **state)
{
	(void)state;
	static const struct {
		enum ms_idle_kind kind;
		int64_t blocks, length_us, sleeps, ready_us;
	} cases[] = {
		{ MS_IDLE_CONDITION, 1, 10000, 1, 33000 },
		{ MS_IDLE_CONDITION, 1, 10000, 2, 4000 },
		{ MS_IDLE_JOIN, 1, 100, 1, 4000 }, /* which may not have slept */
		{ MS_IDLE_SLEEP, 3, 100, 3, 42700 },
		{ MS_IDLE_SLEEP, MS_RECENT_BLOCKS, 100, MS_RECENT_BLOCKS, 39800 },
		{ MS_IDLE_SLEEP, MS_RECENT_BLOCKS + 1, 100, MS_RECENT_BLOCKS, 4000 },
	};
	for (size_t i = 0; i < MS_COUNT_OF(cases); i++) {
		struct ms_live_thread *thread = start_thread(5);
		for (int64_t j = 0; j < cases[i].blocks; j++)
			block(thread, cases[i].kind, 6 + j, cases[i].length_us);
		note_exit(thread, 45, 1, cases[i].sleeps);
		assert_ready_us(thread, cases[i].ready_us);
	}
}

static void the_last_delay_is_found_though_it_began_before_the_last_sample(void **state)
{
	(void)state;
	struct ms_live_thread *thread = start_thread(5);
	block(thread, MS_IDLE_CONDITION, 5, 10000);
	sample(thread, 10, 4, 1, MS_SCHED_BLOCKED);
	sample(thread, 20, 4, -1, MS_SCHED_UNKNOWN);
	block(thread, MS_IDLE_CONDITION, 22, 8000);
	note_exit(thread, 33, 1, 2);
	assert_ready_us(thread, 4000 + 9000);
}

/* It is queued from 12 to 35, which the kernel books at 35. */
static void a_delay_goes_to_where_it_began_only_if_hooks_timed_every_sleep_there(void **state)
{
	(void)state;
	static const struct {
		int64_t count_at_20, sleeps, ready_ms;
	} cases[] = { { 1, 1, 8 }, { -1, 1, 8 }, { 2, 2, 3 }, { -1, 2, 3 } };
	for (size_t i = 0; i < MS_COUNT_OF(cases); i++) {
		struct ms_live_thread *thread = start_thread(5);
		int64_t id = thread->id, count_at_20 = cases[i].count_at_20, ready_ns = 0;
		sample(thread, 10, 9, 0, MS_SCHED_RUNNABLE);
		block(thread, MS_IDLE_CONDITION, 10, 2000);
		sample(thread, 20, 9, count_at_20,
		       count_at_20 < 0 ? MS_SCHED_UNKNOWN : MS_SCHED_RUNNABLE);
		block(thread, MS_IDLE_CONDITION, 35, 5000);
		sample(thread, 40, 32, cases[i].sleeps + 1, MS_SCHED_RUNNABLE);
		note_exit(thread, 40, 0, cases[i].sleeps + 1);
		assert_ok(ms_threads_retire(&threads, thread));
		size_t count;
		const struct ms_times_row *rows = rows_of(MS_TABLE_TIMES, &count);
		for (const struct ms_times_row *row = rows; row < rows + count; row++)
			if (row->span.thread == id && row->span.start_ns == 10 * MS_MS)
				ready_ns = row->ready_ns;
		assert_int_equal(ready_ns, cases[i].ready_ms * MS_MS);
	}
}

static void the_end_of_a_block_that_no_hook_timed_is_no_delay(void **state)
{
	(void)state;
	struct ms_live_thread *thread = start_thread(5);
	sample(thread, 10, 4, 1, MS_SCHED_BLOCKED);
	note_exit(thread, 17, 1, 1);
	assert_ready_us(thread, 4000);
}

/* Of the 29 ms before it first ran, the kernel knew of it for only 2. */
static void a_thread_is_ready_while_its_parent_is_kept_from_creating_it(void **state)
{
	(void)state;
	struct ms_live_thread *thread = start_thread(30);
	block(thread, MS_IDLE_CONDITION, 30, 10000);
	sample(thread, 31, 2, 1, MS_SCHED_BLOCKED);
	note_exit(thread, 41, 1, 1);
	assert_ready_us(thread, 29000);
}

static void a_thread_that_blocks_after_its_function_has_returned_is_still_sampled(void **state)
{
	(void)state;
	struct ms_live_thread *thread = start_thread(5);
	sample(thread, 6, 4, 0, MS_SCHED_RUNNABLE);
	note_exit(thread, 7, 2, 0);
	block(thread, MS_IDLE_CONDITION, 100, 10000);
	sample(thread, 110, 97, 1, MS_SCHED_BLOCKED);
	sample(thread, 200, 150, 1, MS_SCHED_RUNNABLE);
	assert_ready_us(thread, 97000);
}

static void a_futex_is_a_mutex_once_a_later_look_finds_its_owner(void **state)
{
	(void)state;
	start_thread(1);
	struct ms_live_thread *owner = start_thread(1), *waiter = threads.by_slot.items;
	struct ms_thread_sample look = {
		.reading = { 10 * MS_MS, 0, 0, 1, 1, MS_SCHED_BLOCKED, .block = 1 },
		.call = { .label = "futex", .is_futex = true, .word = 0x1000 },
		.read_mutex = true
	};
	deliver(waiter, look);
	assert_int_equal(ms_timeline_site(&waiter->timeline)->reason, MS_SAMPLED_UNEXPLAINED);
	look.reading.time_ns = 60 * MS_MS;
	look.call = (struct ms_blocking_call){ 0 };
	look.owner = key_of(owner);
	deliver(waiter, look);
	assert_ok(ms_threads_retire(&threads, waiter));
	size_t count;
	const struct ms_sampled_row *row = rows_of(MS_TABLE_SAMPLED, &count);
	assert_int_equal(count, 1);
	assert_int_equal(row->reason, MS_SAMPLED_LOCK);
	assert_int_equal(row->owner, owner->id);
}

/* Returns the id of a stack of one Python call, which is that of its frame. */
static uint64_t define_call(struct ms_live_thread *thread, uint64_t number)
{
	union {
		struct ms_stack_event event;
		uint64_t room[sizeof(struct ms_stack_event) / sizeof(uint64_t) + 1];
	} stack = { .event = { .id = number | MS_SOURCE_FRAME, .depth = 1 } };
	stack.event.frames[0] = stack.event.id;
	assert_ok(ms_raw_stacks_define(&thread->process->stacks, &stack.event));
	return stack.event.id;
}

static uint64_t blamed_for_release(struct ms_live_thread *holder, int64_t time_ms, uint64_t stack)
{
	assert_ok(ms_gil_holds_end(&holder->gil_holds, &holder->process->stacks, &sink,
				   time_ms * MS_MS, &stack));
	return stack;
}

/* The sampler is preempted in its second look, and by then the holder is asleep elsewhere. */
static void a_look_at_the_gils_holder_counts_only_if_it_is_over_by_the_release(void **state)
{
	(void)state;
	struct ms_live_thread *holder = start_thread(5);
	for (int64_t i = 1; i <= 2; i++) {
		struct ms_thread_sample look = { .reading.time_ns = 10 * i * MS_MS,
						 .owner = key_of(holder),
						 .owner_stack = { (uint32_t)i - 1, .depth = 1 },
						 .awaits_gil = true,
						 .unwound_ns = (i == 1 ? 11 : 25) * MS_MS };
		assert_ok(ms_vec_push(&samples.batch.frames, (uint64_t)i | MS_SOURCE_FRAME));
		assert_ok(ms_vec_push(&samples.batch.samples, look));
	}
	assert_ok(ms_samples_deliver_gil_holders(&samples));
	uint64_t first = holder->gil_holds.samples.items->stack, release = define_call(holder, 3);
	assert_int_equal(blamed_for_release(holder, 8, release), release);
	assert_int_equal(blamed_for_release(holder, 21, release), first);
	assert_int_equal(blamed_for_release(holder, 30, release), release);
}

#define samples_test(function) cmocka_unit_test_setup_teardown(function, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		samples_test(a_brief_thread_was_ready_only_if_its_blocks_hold_all_its_sleeps),
		samples_test(the_last_delay_is_found_though_it_began_before_the_last_sample),
		samples_test(a_delay_goes_to_where_it_began_only_if_hooks_timed_every_sleep_there),
		samples_test(the_end_of_a_block_that_no_hook_timed_is_no_delay),
		samples_test(a_thread_is_ready_while_its_parent_is_kept_from_creating_it),
		samples_test(a_thread_that_blocks_after_its_function_has_returned_is_still_sampled),
		samples_test(a_futex_is_a_mutex_once_a_later_look_finds_its_owner),
		samples_test(a_look_at_the_gils_holder_counts_only_if_it_is_over_by_the_release),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
