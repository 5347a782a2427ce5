/* A part of a native trace, read alone, against the same part of the whole. */
#include <stdio.h>
#include <unistd.h>

#include "base/duration.h"
#include "import/import.h"
#include "output/report/report.h"
#include "tracefile/encode.h"
#include "unit/analyses.h"

#define CHUNK_NS (500 * MS_MS)
#define END_NS (CHUNKS * CHUNK_NS)

enum {
	CHUNKS = 40,
	THREADS = 5,
	LOCKS = 6,
	STACKS = 4,
	ROUNDS = 100,
	DENSE_ROUNDS = 6,
	DENSE = 30,
	RANGES = 6
};

struct row {
	int64_t written_ns;
	enum ms_file_table table;
	union {
		struct ms_wait_row wait;
		struct ms_idle_row idle;
		struct ms_release_row release;
		struct ms_times_row times;
	};
};

struct script {
	MS_VEC(struct row) rows;
	uint64_t random;
	int64_t density; /* how many times as many rows it has */
};

/* Most are short, but some last for many chunks. */
static int64_t random_length(struct script *script)
{
	int64_t density = script->density, most_ns = 30 * MS_MS / density;
	if (!random_below(&script->random, 40 * density * density))
		most_ns = 4 * MS_SECOND;
	return 1 + random_below(&script->random, most_ns);
}

static struct row random_activity(struct script *script, struct ms_span_row span)
{
	static const int64_t flags[] = { 0, 0, MS_SPAN_SHARED, MS_SPAN_TIMED_OUT };
	uint64_t *random = &script->random;
	/* The last locks are rare, so that their next release is far away. */
	int64_t lock =
		1 + random_below(random, random_below(random, 8 * script->density) ? 2 : LOCKS);
	int64_t stack = 1 + random_below(random, STACKS), end_ns = span.start_ns + span.length_ns;
	switch (random_below(random, 4)) {
	case 0:
		return (struct row){ end_ns, MS_TABLE_IDLES, .idle = { span, 0, stack, lock } };
	case 1:
		return (struct row){ end_ns, MS_TABLE_RELEASES,
				     .release = { end_ns, span.thread, lock, stack,
						  lock % 2 ? 0 : span.length_ns } };
	default:
		span.flags = end_ns == END_NS ? MS_SPAN_OPEN : flags[random_below(random, 4)];
		return (struct row){ end_ns, MS_TABLE_WAITS,
				     .wait = { span, lock, lock, stack,
					       1 + random_below(random, THREADS) } };
	}
}

static struct row random_sum(struct script *script, struct ms_span_row span)
{
	int64_t running_ns = random_below(&script->random, span.length_ns);
	int64_t ready_ns = random_below(&script->random, span.length_ns - running_ns);
	return (struct row){ span.start_ns + span.length_ns, MS_TABLE_TIMES,
			     .times = { span, running_ns, ready_ns } };
}

static void fill_life(struct script *script, int64_t thread,
		      struct row (*make)(struct script *, struct ms_span_row))
{
	for (int64_t at_ns = 0, length_ns; at_ns < END_NS; at_ns += length_ns) {
		length_ns = ms_min(random_length(script), END_NS - at_ns);
		assert_ok(ms_vec_push(
			&script->rows,
			make(script, (struct ms_span_row){ at_ns, length_ns, thread, 0 })));
	}
}

static void define(struct ms_writer *writer)
{
	ms_writer_restart(writer);
	struct ms_process_row process = { .id = 1,
					  .end_ns = MS_ROW_ALIVE,
					  .observed = MS_SEES_ALL };
	assert_ok(ms_writer_add(writer, MS_TABLE_PROCESSES, &process));
	for (int64_t id = 1; id <= THREADS; id++)
		assert_ok(ms_writer_add(
			writer, MS_TABLE_THREADS,
			&(struct ms_thread_row){
				.id = id, .end_ns = MS_ROW_ALIVE, .tid = id, .process = 1 }));
	for (int64_t id = 1; id <= LOCKS; id++) {
		struct ms_lock_def_row lock = { .id = id, .process = 1 };
		assert_ok(ms_writer_string(writer, (char[]){ (char)('a' + id), 0 }, &lock.name));
		assert_ok(ms_writer_add(writer, MS_TABLE_LOCKS, &lock));
		struct ms_frame frame = { .function = (uint32_t)lock.name };
		uint32_t frame_id, stack;
		assert_ok(ms_symbols_add_frame(&writer->symbols, &frame, &frame_id));
		assert_ok(ms_symbols_add_stack(&writer->symbols, frame_id, 0, &stack));
	}
}

static void write_trace(const struct script *script, FILE *file)
{
	MS_CLEANUP(ms_writer_free) struct ms_writer writer = { 0 };
	uint8_t header[MS_FILE_HEADER_SIZE];
	ms_encode_file_header(header, 0);
	assert_int_equal(fwrite(header, sizeof header, 1, file), 1);
	for (int64_t chunk = 0; chunk < CHUNKS; chunk++) {
		if (chunk % 8 == 0)
			define(&writer);
		ms_vec_each (row, &script->rows)
			if ((row->written_ns - 1) / CHUNK_NS == chunk)
				assert_ok(ms_writer_add(&writer, row->table, &row->wait));
		assert_ok(ms_writer_encode(&writer, (chunk + 1) * CHUNK_NS, chunk == CHUNKS - 1));
		assert_int_equal(fwrite(writer.chunk.data.items, writer.chunk.data.count, 1, file),
				 1);
	}
	assert_int_equal(fclose(file), 0);
}

/* Indexes differ between a part and the whole, so a wake is known by its time. */
static int64_t wake_ns(const struct ms_trace *trace, uint32_t wake)
{
	return wake < trace->wakes.count ? MS_WAKE_AT(trace, wake)->time_ns : 0;
}

/* The report, each share of blame, and each block with its waker. */
static char *figures(const struct ms_trace *trace, struct ms_span range)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	struct ms_analysis *analysis = analyze_part(
		trace, (struct ms_filter){ range.start_ns, range.end_ns, NULL, MS_UNKNOWN });
	MS_CLEANUP(ms_summary_free) struct ms_summary summary;
	assert_ok(ms_summary_build(analysis, 0, &summary));
	MS_CLEANUP(ms_findings_free) struct ms_findings findings;
	assert_ok(ms_findings_build(&summary, &findings));
	assert_ok(ms_json_print(ms_report_json(&summary, &findings), out));
	ms_vec_each (share, blame_of(analysis)) {
		fprintf(out, "%u %u %u: %ld %ld %ld\n", share->lock, share->thread, share->stack,
			share->blame_ns, share->waits_begun, share->waits_ended);
		for (size_t delay = 0; delay < MS_DELAY_COUNT; delay++)
			fprintf(out, " %ld", share->delays.ns[delay]);
	}
	ms_view_each_block (block, &analysis->view, MS_BLOCK_ANY) {
		uint32_t waker = ms_blame_waker(blame_index_of(analysis), block);
		fprintf(out, "%ld %ld %u: %ld\n", block->start_ns, block->end_ns, block->kind,
			wake_ns(trace, waker));
	}
	assert_int_equal(fclose(out), 0);
	return text;
}

static void write_random_trace(struct script *script, char *path)
{
	script->rows.count = 0;
	for (int64_t thread = 1; thread <= THREADS; thread++) {
		fill_life(script, thread, random_activity);
		fill_life(script, thread, random_sum);
	}
	write_trace(script, fdopen(mkstemp(path), "w"));
}

static void compare_parts(int64_t density, int rounds)
{
	struct script script = { .random = test_seed(), .density = density };
	size_t kept = 0, all = 0;
	for (int round = 0; round < rounds; round++) {
		char path[] = "selection_test.XXXXXX";
		write_random_trace(&script, path);
		MS_CLEANUP(ms_trace_free) struct ms_trace whole;
		assert_ok(ms_import_path(path, MS_SEES_ALL, &whole));
		for (int i = 0; i < RANGES; i++) {
			int64_t from_ns = i ? random_below(&script.random, END_NS) : 0;
			struct ms_span range = { from_ns,
						 from_ns + 10 * density * random_length(&script) };
			MS_CLEANUP(ms_trace_free) struct ms_trace part;
			assert_ok(ms_import_part(path, MS_SEES_ALL, range.start_ns, range.end_ns,
						 &part));
			assert_true(ms_trace_check(&part));
			whole.sum_interval_ns = part.sum_interval_ns; /* it is that of the part */
			MS_AUTO_FREE char *expected = figures(&whole, range);
			MS_AUTO_FREE char *found = figures(&part, range);
			assert_string_equal(found, expected);
			kept += part.blocks.count + part.wakes.count;
			all += whole.blocks.count + whole.wakes.count;
		}
		unlink(path);
	}
	assert_in_range(kept, 1, all / 2);
	ms_vec_free(&script.rows);
}

static void a_part_read_alone_has_the_figures_of_the_whole(void **state)
{
	(void)state;
	compare_parts(1, ROUNDS);
}

static void so_it_has_where_chunks_have_a_bulk(void **state)
{
	(void)state;
	compare_parts(DENSE, DENSE_ROUNDS);
}

/* Threads that take turns at one lock, with a chunk whose bulk cannot be unpacked. */
static void write_spoiled_trace(FILE *file, int64_t spoiled)
{
	MS_CLEANUP(ms_writer_free) struct ms_writer writer = { 0 };
	uint8_t header[MS_FILE_HEADER_SIZE];
	ms_encode_file_header(header, 0);
	assert_int_equal(fwrite(header, sizeof header, 1, file), 1);
	define(&writer);
	for (int64_t turn = 1; turn * MS_MS <= END_NS; turn++) {
		int64_t end_ns = turn * MS_MS, thread = 1 + turn % THREADS;
		struct ms_wait_row wait = {
			{ end_ns - MS_MS, MS_MS, thread, 0 }, 1, 1, .stack = 1
		};
		struct ms_release_row release = { end_ns - 1, 1 + thread % THREADS, 1, .stack = 2 };
		assert_ok(ms_writer_add(&writer, MS_TABLE_WAITS, &wait));
		assert_ok(ms_writer_add(&writer, MS_TABLE_RELEASES, &release));
		if (end_ns % CHUNK_NS)
			continue;
		if (end_ns / CHUNK_NS - 1 == spoiled)
			assert_ok(ms_vec_resize(&writer.bulk.data, 2));
		assert_ok(ms_writer_encode(&writer, end_ns, end_ns == END_NS));
		assert_int_equal(fwrite(writer.chunk.data.items, writer.chunk.data.count, 1, file),
				 1);
	}
	assert_int_equal(fclose(file), 0);
}

static void the_bulk_of_other_times_is_not_read(void **state)
{
	(void)state;
	const int64_t middle = CHUNKS / 2, from_ns = middle * CHUNK_NS + 200 * MS_MS;
	for (int64_t spoiled = middle - 1; spoiled <= middle + 1; spoiled++) {
		char path[] = "selection_test.XXXXXX";
		write_spoiled_trace(fdopen(mkstemp(path), "w"), spoiled);
		MS_CLEANUP(ms_trace_free) struct ms_trace part;
		struct ms_error *err =
			ms_import_part(path, MS_SEES_ALL, from_ns, from_ns + 100 * MS_MS, &part);
		unlink(path);
		if (spoiled == middle) {
			assert_fails_with(err, "a count of rows");
			continue;
		}
		assert_ok(err);
		assert_int_equal(part.blocks.count, 302); /* with the margins */
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_part_read_alone_has_the_figures_of_the_whole),
		cmocka_unit_test(so_it_has_where_chunks_have_a_bulk),
		cmocka_unit_test(the_bulk_of_other_times_is_not_read),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
