#include <zlib.h>
#include <zstd.h>

#include "base/copy.h"
#include "base/cover.h"
#include "base/duration.h"
#include "base/heap.h"
#include "base/input.h"
#include "base/map.h"
#include "base/root_search.h"
#include "base/sort.h"
#include "base/span_index.h"
#include "base/vec.h"
#include "unit/support.h"

static void map_matches_an_array(void **state)
{
	(void)state;
	enum {
		KEYS = 300
	};
	uint64_t random = test_seed(), values[KEYS] = { 0 };
	struct ms_map map = { 0 };
	for (uint64_t step = 1; step < 20000; step++) {
		uint64_t key = random_below(&random, KEYS);
		values[key] = random_below(&random, 2) ? step : 0;
		if (values[key])
			assert_ok(ms_map_put(&map, key, step));
		else
			ms_map_remove(&map, key);
		key = random_below(&random, KEYS);
		const uint64_t *found = ms_map_find(&map, key);
		assert_int_equal(found ? *found : 0, values[key]);
	}
	ms_map_free(&map);
}

static void sort_is_ordered_and_stable(void **state)
{
	(void)state;
	struct record {
		int64_t key, arrival;
	};
	uint64_t random = test_seed();
	for (int round = 0; round < 300; round++) {
		MS_AUTO_VEC(struct record) records = { 0 };
		int64_t range = INT64_C(2) << random_below(&random, 61), sum = 0;
		/* Some rounds are a few long runs, which overlap and have ties. */
		int64_t count = round % 10 ? round : 50 * round, key = 0;
		for (int64_t i = 0; i < count; i++) {
			if (round % 10 == 5 || round % 20 == 10) /* nearly in order, with ties */
				key = (i / 2 - (random_below(&random, 16)
							? 0
							: random_below(&random, round))) *
				      1000000;
			else if (count == round)
				key = random_below(&random, range) - range / 2;
			else
				key += (random_below(&random, 2000)
						? random_below(&random, 2)
						: -random_below(&random, 3000)) *
				       1000000;
			assert_ok(ms_vec_push(&records, (struct record){ key, i }));
		}
		assert_ok(ms_vec_sort_by(&records, key));
		ms_vec_each (r, &records) {
			sum += r->arrival;
			assert_true(r == records.items || r[-1].key < r->key ||
				    (r[-1].key == r->key && r[-1].arrival < r->arrival));
		}
		assert_int_equal(sum, count * (count - 1) / 2);
	}
}

static void root_search_matches_a_scan(void **state)
{
	(void)state;
	enum {
		POINTS = 1024,
		MOST_LOOKS = 64
	};
	uint64_t random = test_seed();
	for (int round = 0; round < 500; round++) {
		/* From a straight line to a few steps of any height. */
		int64_t values[POINTS + 1] = { 0 }, slope = round % 2, first = 0, looks = 0;
		for (size_t i = 1; i <= POINTS; i++)
			values[i] = values[i - 1] + slope +
				    (random_below(&random, 1 + round)
					     ? 0
					     : INT64_C(1) << random_below(&random, 1 + round % 30));
		int64_t wanted = 1 + (int64_t)random_below(&random, ++values[POINTS]);
		while (values[first] < wanted)
			first++;
		struct ms_root_search search = { .low = { 0, -wanted },
						 .high = { POINTS, values[POINTS] - wanted } };
		for (int64_t at; ms_root_next(&search, &at); looks++)
			ms_root_take(&search, at, values[at] - wanted);
		assert_int_equal(search.high.at, first);
		assert_in_range(looks, 1, MOST_LOOKS);
	}
}

static void cover_matches_a_scan(void **state)
{
	(void)state;
	enum {
		END_NS = 400
	};
	uint64_t random = test_seed();
	for (int round = 0; round < 100; round++) {
		MS_CLEANUP(ms_cover_free) struct ms_cover cover = { 0 };
		bool is_covered[END_NS] = { 0 };
		for (int i = 0; i < round; i++) {
			int64_t start_ns = random_below(&random, END_NS - 10);
			int64_t end_ns = start_ns + random_below(&random, 8);
			assert_ok(ms_cover_add(&cover, 0, start_ns, end_ns));
			for (int64_t ns = start_ns; ns < end_ns; ns++)
				is_covered[ns] = true;
		}
		assert_ok(ms_cover_seal(&cover));
		assert_int_equal(cover.spans.items[cover.spans.count].start_ns, MS_NEVER);
		for (int64_t ns = 0, before_ns = 0; ns < END_NS; before_ns += is_covered[ns++]) {
			const struct ms_cover_span *next =
				&cover.spans.items[ms_cover_after(&cover, ns)];
			assert_int_equal(ms_covered_before(next, ns), before_ns);
			assert_int_equal(ms_cover_ns(&cover, 0, (struct ms_span){ 0, ns }),
					 before_ns);
			assert_int_equal(ms_cover_has(&cover, 0, ns), is_covered[ns]);
		}
	}
}

static void formatted_copies_have_any_length(void **state)
{
	(void)state;
	MS_AUTO_FREE char *text = NULL;
	assert_ok(ms_copy_format(&text, "%5000s %d", "lock", 7));
	assert_string_equal(text + 4996, "lock 7");
}

static bool is_less(const int64_t *a, const int64_t *b)
{
	return *a < *b;
}

static void heap_yields_the_least(void **state)
{
	(void)state;
	enum {
		VALUES = 50
	};
	uint64_t random = test_seed();
	int counts[VALUES] = { 0 };
	MS_AUTO_VEC(int64_t) heap = { 0 };
	for (int step = 0; step < 3000 || heap.count; step++) {
		int64_t value = random_below(&random, VALUES), least = 0;
		if (step < 3000 && (!heap.count || random_below(&random, 3))) {
			assert_ok(ms_heap_push(&heap, is_less, value));
			counts[value]++;
			continue;
		}
		while (least < VALUES - 1 && !counts[least])
			least++;
		assert_int_equal(heap.items[0], least);
		counts[least]--;
		ms_heap_drop_top(&heap, is_less);
	}
}

static struct ms_span span_of(const void *spans, size_t at)
{
	return ((const struct ms_span *)spans)[at];
}

static void span_index_matches_a_scan(void **state)
{
	(void)state;
	uint64_t random = test_seed();
	for (int64_t count = 0; count < 10000; count = 3 * count + 1) {
		MS_AUTO_VEC(struct ms_span) spans = { 0 };
		for (int64_t i = 0; i < count; i++) {
			int64_t start_ns = i % 3000,
				longest_ns = random_below(&random, 500) ? 3 : count;
			assert_ok(ms_vec_push(
				&spans,
				(struct ms_span){ start_ns,
						  start_ns + random_below(&random, longest_ns) }));
		}
		MS_CLEANUP(ms_span_index_free) struct ms_span_index index;
		assert_ok(ms_span_index_build(&index, spans.items, spans.count, span_of));
		for (int round = 0; round < 100; round++) {
			int64_t start_ns = random_below(&random, count + 2);
			struct ms_span within = { start_ns, start_ns + random_below(&random, 20) };
			size_t found = ms_span_index_next(&index, 0, within);
			ms_vec_each (span, &spans) {
				if (!ms_overlap_ns(*span, within) &&
				    (span->start_ns < within.start_ns ||
				     span->start_ns >= within.end_ns))
					continue;
				assert_int_equal(found, span - spans.items);
				found = ms_span_index_next(&index, found + 1, within);
			}
			assert_int_equal(found, count);
		}
	}
}

static void durations_read_and_print(void **state)
{
	(void)state;
	static const struct {
		const char *text, *printed;
		int64_t ns;
	} cases[] = {
		{ "0", "0 s", 0 },
		{ "250us", "250 us", 250000 },
		{ "1.5ms", "1.5 ms", 1500000 },
		{ "999.9us", "1 ms", 999900 },
		{ "5m", "300 s", 300000000000 },
		{ "1.000000001s", "1 s", 1000000001 },
	};
	int64_t ns;
	for (size_t i = 0; i < MS_COUNT_OF(cases); i++) {
		assert_ok(ms_duration_parse(cases[i].text, &ns));
		assert_int_equal(ns, cases[i].ns);
		assert_string_equal(ms_duration(ns).text, cases[i].printed);
		assert_ok(ms_duration_parse(ms_duration_exact(ns).text, &ns));
		assert_int_equal(ns, cases[i].ns);
	}
	assert_fails_with(ms_duration_parse("10", &ns), "not a duration");
	assert_fails_with(ms_duration_parse("-1ms", &ns), "not a duration");
	assert_fails_with(ms_duration_parse("99999999999h", &ns), "too long");
}

static void a_failed_read_names_its_place_and_stays(void **state)
{
	(void)state;
	struct ms_reader reader = { (const uint8_t *)"\x81\x01\x01\x02\xff", 5, 0, 100 };
	uint64_t value;
	assert_ok(ms_reader_varint(&reader, "size", &value));
	assert_int_equal(value, 129);
	assert_ok(ms_reader_be(&reader, "tag", 2, &value));
	assert_int_equal(value, 0x102);
	assert_fails_with(ms_reader_varint(&reader, "id", &value), "byte 104: id is cut short");
	assert_int_equal(reader.pos, 4);
}

enum {
	PLAIN_SIZE = 400000
};

static void expect_stream(const uint8_t *stored, size_t size, const uint8_t *plain, bool cut)
{
	MS_CLEANUP(ms_input_close) struct ms_input *input = NULL;
	assert_ok(ms_input_open_memory(stored, size, &input));
	size_t total = 0;
	for (struct ms_reader view;; total += view.size) {
		assert_ok(ms_input_peek(input, 1000, &view));
		if (!view.size)
			break;
		assert_memory_equal(view.data, plain + total, view.size);
		ms_input_skip(input, view.size);
	}
	assert_int_equal(ms_input_was_cut(input), cut);
	assert_true(cut ? total > 0 && total < PLAIN_SIZE : total == PLAIN_SIZE);
}

static void input_undoes_compression(void **state)
{
	(void)state;
	static uint8_t plain[PLAIN_SIZE], stored[PLAIN_SIZE];
	uint64_t random = test_seed();
	for (size_t i = 0; i < PLAIN_SIZE; i++)
		plain[i] = (uint8_t)('a' + random_below(&random, 4));
	expect_stream(plain, PLAIN_SIZE, plain, false);

	size_t size = ZSTD_compress(stored, sizeof stored, plain, sizeof plain, 1);
	expect_stream(stored, size, plain, false);
	expect_stream(stored, size / 2, plain, true);
	static const uint8_t skipped[] = { 0x50, 0x2a, 0x4d, 0x18, 1, 0, 0, 0, 0 };
	memmove(stored + sizeof skipped, stored, size);
	memcpy(stored, skipped, sizeof skipped);
	expect_stream(stored, sizeof skipped + size, plain, false);

	z_stream gzip = { .next_in = plain,
			  .avail_in = PLAIN_SIZE,
			  .next_out = stored,
			  .avail_out = PLAIN_SIZE };
	assert_int_equal(deflateInit2(&gzip, 1, Z_DEFLATED, 31, 8, Z_DEFAULT_STRATEGY), Z_OK);
	assert_int_equal(deflate(&gzip, Z_FINISH), Z_STREAM_END);
	expect_stream(stored, gzip.total_out, plain, false);
	expect_stream(stored, gzip.total_out / 2, plain, true);
	deflateEnd(&gzip);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(map_matches_an_array),
		cmocka_unit_test(sort_is_ordered_and_stable),
		cmocka_unit_test(root_search_matches_a_scan),
		cmocka_unit_test(cover_matches_a_scan),
		cmocka_unit_test(formatted_copies_have_any_length),
		cmocka_unit_test(heap_yields_the_least),
		cmocka_unit_test(span_index_matches_a_scan),
		cmocka_unit_test(durations_read_and_print),
		cmocka_unit_test(a_failed_read_names_its_place_and_stays),
		cmocka_unit_test(input_undoes_compression),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
