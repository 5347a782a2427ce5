/* What is packed to save memory, or done in batches to save time, against the plain way. */
#include "analysis/mmu/steps.h"
#include "base/sort.h"
#include "tracefile/columns.h"
#include "tracefile/format.h"
#include "unit/lock_traces.h"

/* As often small as large. */
static int64_t random_amount(uint64_t *seed, int bits)
{
	return random_below(seed, INT64_C(1) << random_below(seed, bits + 1));
}

static struct ms_block random_block(uint64_t *seed, int64_t variety)
{
	struct ms_block block = { .start_ns = random_amount(seed, 60) - 1000,
				  .kind = MS_BLOCK_LOCK };
	block.end_ns = block.start_ns + random_amount(seed, 36) - 2;
	int64_t value = random_below(seed, variety);
	uint32_t *members[] = { &block.thread, &block.stack, &block.label, &block.lock,
				&block.owner };
	size_t which = (size_t)random_below(seed, MS_COUNT_OF(members) + 4);
	if (which < MS_COUNT_OF(members))
		*members[which] = (uint32_t)value;
	block.object = which == 5 ? value << 31 : 0;
	block.kind <<= which == 6 ? value % MS_BLOCK_KIND_COUNT : 0;
	block.more = which == 7 ? (uint8_t)value : 0;
	block.flags = which == 8 ? (uint16_t)value : 0;
	return block;
}

static void blocks_come_back_as_they_were(void **state)
{
	(void)state;
	uint64_t seed = test_seed();
	for (int64_t variety = 3; variety < 1 << 20; variety *= 500) {
		MS_CLEANUP(ms_blocks_free) struct ms_blocks blocks = { 0 };
		MS_AUTO_VEC(struct ms_block) plain = { 0 };
		for (size_t i = 0; i < 100000; i++) {
			struct ms_block block = random_block(&seed, variety);
			if (i % 3 == 2) {
				size_t earlier = (size_t)random_below(&seed, (int64_t)i);
				struct ms_span span = MS_SPAN_OF(&block);
				assert_ok(ms_blocks_repeat(&blocks, earlier, span));
				block = plain.items[earlier];
				block.start_ns = span.start_ns;
				block.end_ns = span.end_ns;
			} else {
				assert_ok(ms_blocks_add(&blocks, block));
			}
			assert_ok(ms_vec_push(&plain, block));
		}
		for (size_t i = 0; i < plain.count; i++) {
			struct ms_block block = ms_blocks_get(&blocks, i);
			assert_memory_equal(&block, &plain.items[i], sizeof block);
		}
		if (variety == 3)
			assert_in_range(blocks.shapes.count, 1, blocks.count / 100);
	}
}

static void wakes_sort_stably_by_object_and_time(void **state)
{
	(void)state;
	uint64_t seed = test_seed();
	for (uint32_t count = 1; count < 50000; count *= 5) {
		MS_CLEANUP(ms_wakes_free) struct ms_wakes wakes = { 0 };
		MS_AUTO_VEC(struct ms_wake) plain = { 0 };
		for (uint32_t i = 0; i < count; i++) {
			struct ms_wake wake = { i / 4 + random_amount(&seed, 14),
						random_amount(&seed, 8) - 1, .stack = i,
						.read_ns = (uint64_t)random_amount(&seed, 40),
						.none_asleep = i % 2 };
			assert_ok(ms_wakes_add(&wakes, wake) ?: ms_vec_push(&plain, wake));
		}
		assert_ok(ms_wakes_sort(&wakes));
		assert_ok(ms_vec_sort_by(&plain, time_ns) ?: ms_vec_sort_by(&plain, object));
		for (size_t i = 0; i < count; i++) {
			struct ms_wake wake = ms_wakes_get(&wakes, i);
			assert_memory_equal(&wake, &plain.items[i], sizeof wake);
		}
	}
}

static struct ms_span block_span(const void *blocks, size_t at)
{
	return ms_block_span(blocks, at);
}

static void a_scan_finds_what_a_loop_does(void **state)
{
	(void)state;
	uint64_t seed = test_seed();
	for (int64_t count = 0; count < 5000; count = 3 * count + 1) {
		MS_CLEANUP(ms_trace_free) struct ms_trace trace;
		ms_trace_init(&trace);
		for (int64_t i = 0; i < count; i++)
			assert_ok(ms_blocks_add(
				&trace.blocks,
				(struct ms_block){
					i, i + random_amount(&seed, i % 99 ? 2 : 9),
					.kind = 1 << (i / 70 % 3 ? random_below(&seed, 5) : 0) }));
		struct ms_block_kinds kinds;
		MS_CLEANUP(ms_span_index_free) struct ms_span_index index;
		assert_ok(ms_block_kinds_begin(&trace.blocks, &kinds));
		ms_each_block (block, &trace)
			ms_block_kinds_add(&kinds, block_index, block->kind);
		assert_ok(
			ms_span_index_build(&index, &trace.blocks, trace.blocks.count, block_span));
		for (int round = 0; round < 200; round++) {
			struct ms_block_scan scan = {
				&kinds, (unsigned)random_below(&seed, MS_BLOCK_ANY + 1),
				round % 4 ? &index : NULL,
				.within = random_span(
					&seed, (struct ms_span){ -count / 4, count + count / 4 })
			};
			ms_each_block (block, &trace) {
				if (!(block->kind & scan.kinds) ||
				    (scan.index && !ms_span_meets(MS_SPAN_OF(block), scan.within)))
					continue;
				assert_int_equal(ms_block_scan_peek(&scan), block_index);
				ms_block_scan_take(&scan);
			}
			assert_int_equal(ms_block_scan_peek(&scan), MS_NO_BLOCK);
		}
		ms_vec_free(&kinds.groups);
	}
}

static void a_search_ends_right_from_any_guess(void **state)
{
	(void)state;
	for (size_t end = 3; end < 40; end++)
		for (size_t answer = 3; answer <= end; answer++)
			for (size_t guess = 3; guess <= end; guess++)
				assert_int_equal(ms_first_around(i, 3, end, guess, ({
									 assert_in_range(i, 3,
											 end - 1);
									 i >= answer;
								 })),
						 answer);
}

static void columns_read_in_any_steps(void **state)
{
	(void)state;
	uint64_t seed = test_seed();
	for (size_t count = 0; count < 300; count++) {
		uint8_t bytes[300 * 10 + 2] = { count % 2 ? MS_COLUMN_DELTA : MS_COLUMN_PLAIN },
					 *end = bytes + 1;
		int64_t plain[300], values[2 * 300];
		for (size_t i = 0; i < count; i++) {
			uint64_t zigzag =
				random_next(&seed) >> (count % 3 ? random_below(&seed, 64) : 57);
			plain[i] = (int64_t)((zigzag >> 1 ^ -(zigzag & 1)) +
					     (i && count % 2 ? (uint64_t)plain[i - 1] : 0));
			do
				*end++ = (uint8_t)(zigzag & 0x7f) | (zigzag > 0x7f) << 7;
			while (zigzag >>= 7);
		}
		struct ms_reader section = { bytes, .size = (size_t)(end - bytes) + count % 2 },
				 cut = section;
		struct ms_column_reader column;
		assert_ok(ms_column_take(&section, count, &column));
		assert_ptr_equal(section.data + section.pos, end);
		for (size_t at = 0, step; at < count; at += step) {
			step = 1 + (size_t)random_below(&seed, (int64_t)(count - at));
			assert_ok(ms_column_read(&column, values + 2 * at, step, 2));
		}
		for (size_t i = 0; i < count; i++)
			assert_int_equal(values[2 * i], plain[i]);
		assert_fails_with(ms_column_take(&cut, count + 2, &column), "cut short");
	}
}

static void packed_steps_keep_their_area(void **state)
{
	(void)state;
	uint64_t seed = test_seed();
	for (int round = 0; round < 12; round++) {
		/* Some stay whole, and are packed for their number; some have hundreds of shares.
		 */
		const uint32_t most_active = round % 3 ? 30 : 1;
		MS_CLEANUP(ms_steps_free) struct ms_steps steps = { .is_walked_only = round % 2 };
		struct piece {
			struct ms_span span;
			struct ms_share share;
		};
		MS_AUTO_VEC(struct piece) plain = { 0 };
		for (int64_t i = 0, time_ns = 0; i < 2 * (int64_t)MS_MANY_PIECES; i++) {
			struct piece piece = {
				.share.active =
					i < 200 ? 1 : 1 + (uint32_t)random_below(&seed, most_active)
			};
			piece.share.stalled = 1 + (uint32_t)random_below(&seed, piece.share.active);
			piece.span.start_ns = time_ns + random_amount(&seed, i % 1000 ? 30 : 57);
			piece.span.end_ns = time_ns =
				piece.span.start_ns + random_amount(&seed, i % 1000 ? 30 : 56);
			assert_ok(ms_steps_add_share(&steps, piece.span, piece.share)
					  ?: ms_vec_push(&plain, piece));
		}
		assert_ok(ms_steps_seal(&steps));
		assert_int_equal(steps.pieces.count == 0, most_active > 1 || steps.is_walked_only);
		ms_area area = 0;
		ms_vec_each (piece, &plain) {
			int64_t rate = steps.scale / piece->share.active * piece->share.stalled;
			int64_t inside_ns = random_below(&seed, ms_span_ns(piece->span) + 1);
			assert_true(ms_steps_area(&steps, piece->span.start_ns + inside_ns) ==
				    area + (ms_area)inside_ns * rate);
			area += (ms_area)ms_span_ns(piece->span) * rate;
		}
	}
}

enum {
	LONG_RUN_NS = 60000
};

static void take_step(void *levels, uint32_t process, int64_t time_ns, double utilization)
{
	((double(*)[LONG_RUN_NS + 1]) levels)[process][time_ns] = utilization;
}

/* Far more spans than a batch, which often touch or overlap, and some of which outlast many. */
static void batches_give_the_utilization_of_every_instant(void **state)
{
	(void)state;
	uint64_t seed = test_seed();
	static uint8_t kinds[THREADS][LONG_RUN_NS];
	static double levels[PROCESSES][LONG_RUN_NS + 1];
	MS_CLEANUP(ms_trace_free) struct ms_trace trace;
	begin_trace(&trace);
	ms_trace_cover(&trace, LONG_RUN_NS);
	for (uint32_t thread = 0; thread < THREADS; thread++) {
		for (int64_t time_ns = 0; time_ns < LONG_RUN_NS;) {
			static const uint8_t choices[] = { MS_BLOCK_LOCK, MS_BLOCK_READY,
							   MS_BLOCK_IDLE };
			struct ms_block block = {
				time_ns,
				time_ns + random_amount(&seed, random_below(&seed, 500) ? 4 : 14),
				.thread = thread,
				.lock = thread % PROCESSES,
				.owner = MS_NONE,
				.kind = choices[random_below(&seed, 3)]
			};
			block.end_ns = ms_min(block.end_ns, LONG_RUN_NS);
			assert_ok(ms_blocks_add(&trace.blocks, block));
			for (int64_t t = block.start_ns; t < block.end_ns; t++)
				kinds[thread][t] |= block.kind;
			time_ns += ms_min(block.end_ns - time_ns, 12) + random_amount(&seed, 2);
		}
	}
	end_trace(&trace);
	const struct ms_utilization *utilization;
	assert_ok(ms_analysis_utilization(
		analyze(&trace), (struct ms_utilization_options){ .causes = MS_CAUSES_EVERY },
		&utilization));
	for (size_t i = 0; i < PROCESSES * (size_t)(LONG_RUN_NS + 1); i++)
		levels[i % PROCESSES][i / PROCESSES] = -1;
	ms_utilization_each_step(utilization, take_step, levels);
	for (uint32_t process = 0; process < PROCESSES; process++) {
		double level = -1;
		for (int64_t t = 0; t < LONG_RUN_NS; t++) {
			int stalled = 0, active = 0;
			for (uint32_t thread = process; thread < THREADS; thread += PROCESSES) {
				stalled += (kinds[thread][t] & ~MS_BLOCK_IDLE) != 0;
				active += kinds[thread][t] != MS_BLOCK_IDLE;
			}
			level = levels[process][t] < 0 ? level : levels[process][t];
			assert_float_equal(level, active ? 1 - (double)stalled / active : 1, 1e-6);
		}
	}
}

/* A search goes through a whole run of used slots. */
static void shapes_made_to_collide_do_not_pile_up(void **state)
{
	(void)state;
	MS_CLEANUP(ms_blocks_free) struct ms_blocks blocks = { 0 };
	for (uint32_t i = 0; i < 20000; i++)
		assert_ok(ms_blocks_add(&blocks, (struct ms_block){ .end_ns = (int64_t)i << 32,
								    .object = (int64_t)i << 32,
								    .label = i << 16,
								    .lock = i }));
	for (size_t slot = 0, run = 0; slot < blocks.shapes.table.size; slot++) {
		run = blocks.shapes.table.slots[slot] ? run + 1 : 0;
		assert_in_range(run, 0, 1000);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(shapes_made_to_collide_do_not_pile_up),
		cmocka_unit_test(blocks_come_back_as_they_were),
		cmocka_unit_test(wakes_sort_stably_by_object_and_time),
		cmocka_unit_test(a_scan_finds_what_a_loop_does),
		cmocka_unit_test(a_search_ends_right_from_any_guess),
		cmocka_unit_test(columns_read_in_any_steps),
		cmocka_unit_test(packed_steps_keep_their_area),
		cmocka_unit_test(batches_give_the_utilization_of_every_instant),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
