/* native.c: reads the chunks and columns of a trace from `mutscope record`. */
#include <inttypes.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "import/import.h"
#include "import/native/rows.h"

/* Timestamps are noisy, so real chunks shrink about tenfold. */
enum {
	FREE_EXPANSION = 32 << 20,
	MAX_EXPANSION = 200,
	CRC_SIZE = 4
};

struct reading {
	struct ms_input *input;
	struct ms_rows rows;
	MS_VEC(uint8_t) plain;
	MS_VEC(int64_t) values;
	uint64_t plain_total;
	bool ended;
};

struct chunk {
	uint64_t flags, start_ns, end_ns, stored_size, plain_size, crc;
	struct ms_reader stored;
};

static void free_reading(struct reading *reading)
{
	ms_rows_free(&reading->rows);
	ms_vec_free(&reading->plain);
	ms_vec_free(&reading->values);
}

static bool sniff(const uint8_t *head, size_t size)
{
	return size >= 4 && memcmp(head, MS_NATIVE_MAGIC,
				   size < MS_NATIVE_MAGIC_SIZE ? size : MS_NATIVE_MAGIC_SIZE) == 0;
}

static bool has_crc(const struct ms_reader *bytes, uint64_t crc)
{
	return crc32_z(0, bytes->data, bytes->size) == crc;
}

/* Takes a header that ends with its own checksum. */
static struct ms_error *take_header(struct ms_reader view, const char *what, size_t size,
				    struct ms_reader *fields)
{
	struct ms_reader start = view;
	uint64_t crc;
	MS_TRY(ms_reader_slice(&view, what, size - CRC_SIZE, fields));
	MS_TRY(ms_reader_le(&view, what, CRC_SIZE, &crc));
	return has_crc(fields, crc) ? NULL : ms_reader_error(&start, "%s is damaged", what);
}

static struct ms_error *read_file_header(struct ms_input *input, uint64_t *lost_events)
{
	static const char what[] = "the file's header";
	struct ms_reader view, fields = { 0 };
	uint64_t version, size;
	MS_TRY(ms_input_peek(input, UINT16_MAX, &view));
	struct ms_reader start = view;
	MS_TRY(ms_reader_slice(&view, what, MS_NATIVE_MAGIC_SIZE, &fields));
	MS_TRY(ms_reader_le(&view, what, 2, &version));
	if (version > MS_NATIVE_VERSION)
		return ms_error_new(MS_ERR_FORMAT,
				    "this trace has format version %" PRIu64
				    ", from a newer mutscope; this one reads up to version %d",
				    version, MS_NATIVE_VERSION);
	MS_TRY(ms_reader_le(&view, what, 2, &size));
	MS_TRY(take_header(start, what, size < MS_NATIVE_HEADER_SIZE ? MS_NATIVE_HEADER_SIZE : size,
			   &fields));
	fields.pos = view.pos;
	MS_TRY(ms_reader_le(&fields, what, 8, lost_events));
	if (*lost_events > MS_TIME_MAX)
		return ms_reader_error(&view, "the count of lost events is out of range");
	ms_input_skip(input, fields.size + CRC_SIZE);
	return NULL;
}

/* An error here means damage or a cut, which spares the chunks before it. */
static struct ms_error *frame_chunk(struct ms_input *input, struct ms_reader view,
				    struct chunk *chunk)
{
	static const char what[] = "a chunk's header";
	struct ms_reader fields = { 0 };
	MS_TRY(take_header(view, what, MS_CHUNK_HEADER_SIZE, &fields));
	if (memcmp(fields.data, MS_CHUNK_MAGIC, 4) != 0)
		return ms_reader_error(&view, "this is not a chunk");
	fields.pos = 4;
	MS_TRY(ms_reader_le(&fields, what, 4, &chunk->flags));
	MS_TRY(ms_reader_le(&fields, what, 8, &chunk->start_ns));
	MS_TRY(ms_reader_le(&fields, what, 8, &chunk->end_ns));
	MS_TRY(ms_reader_le(&fields, what, 4, &chunk->stored_size));
	MS_TRY(ms_reader_le(&fields, what, 4, &chunk->plain_size));
	MS_TRY(ms_reader_le(&fields, what, 4, &chunk->crc));
	if (chunk->stored_size > MS_CHUNK_MAX_SIZE || chunk->plain_size > MS_CHUNK_MAX_SIZE)
		return ms_reader_error(&view, "a chunk claims more than %d MiB",
				       MS_CHUNK_MAX_SIZE >> 20);
	ms_input_skip(input, MS_CHUNK_HEADER_SIZE);
	MS_TRY(ms_input_peek(input, chunk->stored_size, &view));
	MS_TRY(ms_reader_slice(&view, "a chunk", chunk->stored_size, &chunk->stored));
	ms_input_skip(input, chunk->stored_size);
	return has_crc(&chunk->stored, chunk->crc)
		       ? NULL
		       : ms_reader_error(&chunk->stored, "a chunk is damaged");
}

static struct ms_error *read_strings(struct reading *reading, struct ms_reader *section,
				     uint64_t count)
{
	for (uint64_t i = 0, size; i < count; i++) {
		struct ms_reader text;
		MS_TRY(ms_reader_varint(section, "a string's size", &size));
		MS_TRY(ms_reader_slice(section, "a string", size, &text));
		MS_TRY(ms_rows_add_string(&reading->rows, &text));
	}
	return NULL;
}

static struct ms_error *read_column(struct ms_reader *section, int64_t *values, size_t count,
				    size_t stride)
{
	uint64_t coding, zigzag, value = 0;
	MS_TRY(ms_reader_varint(section, "a column's coding", &coding));
	if (coding > MS_COLUMN_DELTA)
		return ms_reader_error(section, "column coding %" PRIu64 " is unknown", coding);
	for (size_t i = 0; i < count; i++) {
		MS_TRY(ms_reader_varint(section, "a column", &zigzag));
		value = (coding == MS_COLUMN_DELTA ? value : 0) + (zigzag >> 1 ^ -(zigzag & 1));
		values[i * stride] = (int64_t)value;
	}
	return NULL;
}

static struct ms_error *read_section(struct reading *reading, enum ms_native_table table,
				     struct ms_reader *section)
{
	uint64_t count, columns;
	MS_TRY(ms_reader_varint(section, "a count of rows", &count));
	if (count > MS_SECTION_MAX_ROWS || count > ms_reader_left(section))
		return ms_reader_error(section, "a section claims %" PRIu64 " rows", count);
	if (table == MS_TABLE_STRINGS)
		return read_strings(reading, section, count);
	MS_TRY(ms_reader_varint(section, "a count of columns", &columns));
	size_t known = ms_table_columns(table);
	reading->values.count = 0;
	MS_TRY(ms_vec_resize(&reading->values, (count + 1) * known));
	for (size_t column = 0; column < known && column < columns; column++)
		MS_TRY(read_column(section, reading->values.items + column, count, known));
	return ms_rows_add(&reading->rows, table, reading->values.items, count);
}

static struct ms_error *read_chunk(struct reading *reading, const struct chunk *chunk)
{
	reading->plain_total += chunk->plain_size;
	if (reading->plain_total >
	    FREE_EXPANSION + MAX_EXPANSION * (chunk->stored.origin + chunk->stored_size))
		return ms_error_new(MS_ERR_FORMAT, "it expands to more than %d times its size",
				    MAX_EXPANSION);
	MS_TRY(ms_vec_reserve(&reading->plain, chunk->plain_size + 1));
	size_t size = ZSTD_decompress(reading->plain.items, chunk->plain_size, chunk->stored.data,
				      chunk->stored.size);
	if (size != chunk->plain_size)
		return ms_error_new(MS_ERR_FORMAT, "it does not expand to its stated size");

	MS_TRY(ms_rows_begin_chunk(&reading->rows, (unsigned)chunk->flags, (int64_t)chunk->start_ns,
				   (int64_t)chunk->end_ns));
	struct ms_reader plain = { .data = reading->plain.items, .size = size }, section;
	for (uint64_t table, section_size; ms_reader_left(&plain);) {
		MS_TRY(ms_reader_varint(&plain, "a table's number", &table));
		MS_TRY(ms_reader_varint(&plain, "a section's size", &section_size));
		MS_TRY(ms_reader_slice(&plain, "a section", section_size, &section));
		if (table < MS_TABLE_COUNT && ms_rows_wanted(&reading->rows, table))
			MS_TRY(read_section(reading, table, &section));
	}
	reading->ended = chunk->flags & MS_CHUNK_LAST;
	return NULL;
}

static struct ms_error *note_incomplete(struct ms_trace *trace, const char *why)
{
	trace->complete = false;
	MS_TRY(ms_trace_warn(
		trace, "The trace is incomplete (%s); these figures cover only what came before.",
		why));
	return trace->processes.count
		       ? NULL
		       : ms_trace_explain_gap(trace, MS_SEES_ALL,
					      "The trace ends before anything was recorded.");
}

static struct ms_error *read_chunks(struct reading *reading)
{
	struct ms_trace *trace = reading->rows.trace;
	for (struct ms_reader view;;) {
		MS_TRY(ms_input_peek(reading->input, MS_CHUNK_HEADER_SIZE, &view));
		if (!view.size && reading->rows.started)
			return reading->ended
				       ? NULL
				       : note_incomplete(trace, "its recording was interrupted, or "
								"is still going on");
		struct chunk chunk = { 0 };
		struct ms_error *err = frame_chunk(reading->input, view, &chunk);
		if (err && err->kind == MS_ERR_FORMAT && reading->rows.started) {
			struct ms_error *noted = note_incomplete(trace, err->message);
			ms_error_free(err);
			return noted;
		}
		MS_TRY(err);
		err = read_chunk(reading, &chunk);
		if (err)
			return ms_error_wrap(err, "the chunk at byte %" PRIu64, view.origin);
	}
}

static struct ms_error *read_native(struct ms_input *input, unsigned needs, struct ms_trace *trace)
{
	MS_CLEANUP(free_reading) struct reading reading = { input, .rows = { trace, needs } };
	uint64_t lost_events = 0;
	MS_TRY(read_file_header(input, &lost_events));
	MS_TRY(read_chunks(&reading));
	if (trace->dropped_events)
		MS_TRY(ms_trace_warn(trace,
				     "%" PRId64 " events were dropped while recording, so totals "
				     "are too low; a larger `record --buffer` may help.",
				     trace->dropped_events));
	if (lost_events) {
		trace->complete = false;
		trace->dropped_events += (int64_t)lost_events;
		MS_TRY(ms_trace_warn(trace,
				     "%" PRIu64 " events were dropped because the trace could not "
				     "be written, so totals are too low.",
				     lost_events));
	}
	return ms_rows_finish(&reading.rows);
}

const struct ms_importer ms_import_native = {
	.name = "mutscope",
	.summary = "traces from `mutscope record`",
	.sniff = sniff,
	.read = read_native,
};
