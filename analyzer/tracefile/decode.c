#include "tracefile/decode.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>
#include <zstd.h>

#include "tracefile/columns.h"
#include "tracefile/like_rows.h"

enum {
	FREE_EXPANSION = 16 << 20,
	ROWS_AT_ONCE = 128,
	SELECTING_COLUMNS = 3 /* a span's start, length and thread */
};

/* What a small file can make us hold is in proportion to its size. */
static struct ms_error *count_expansion(struct ms_chunk_reading *reading, uint64_t size)
{
	reading->plain_total += size;
	if (reading->plain_total <= FREE_EXPANSION + MS_MAX_EXPANSION * reading->stored_total)
		return NULL;
	return ms_error_new(MS_ERR_FORMAT, "it expands to more than %d times its size",
			    MS_MAX_EXPANSION);
}

static bool has_crc(const struct ms_reader *bytes, uint64_t crc)
{
	return crc32_z(0, bytes->data, bytes->size) == crc;
}

struct ms_error *ms_take_checked_header(struct ms_reader view, const char *what, size_t size,
					struct ms_reader *fields)
{
	struct ms_reader start = view;
	uint64_t crc;
	MS_TRY(ms_reader_slice(&view, what, size - MS_CRC_SIZE, fields));
	MS_TRY(ms_reader_le(&view, what, MS_CRC_SIZE, &crc));
	return has_crc(fields, crc) ? NULL : ms_reader_error(&start, "%s is damaged", what);
}

struct ms_error *ms_chunk_peek(struct ms_input *input, struct ms_reader view,
			       struct ms_chunk_frame *chunk)
{
	static const char what[] = "a chunk's header";
	struct ms_reader fields = { 0 };
	MS_TRY(ms_take_checked_header(view, what, MS_CHUNK_HEADER_SIZE, &fields));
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
	MS_TRY(ms_input_peek(input, MS_CHUNK_HEADER_SIZE + chunk->stored_size, &view));
	view.pos = MS_CHUNK_HEADER_SIZE;
	MS_TRY(ms_reader_slice(&view, "a chunk", chunk->stored_size, &chunk->stored));
	return has_crc(&chunk->stored, chunk->crc)
		       ? NULL
		       : ms_reader_error(&chunk->stored, "a chunk is damaged");
}

static struct ms_error *read_strings(struct ms_chunk_reading *reading, struct ms_reader *section,
				     uint64_t count)
{
	for (uint64_t i = 0, size; i < count; i++) {
		struct ms_reader text;
		MS_TRY(ms_reader_varint(section, "a string's size", &size));
		MS_TRY(ms_reader_slice(section, "a string", size, &text));
		MS_TRY(ms_builder_add_string(&reading->builder, &text));
	}
	return NULL;
}

/* Whether the selection decides on each row of this table. */
static bool is_selected(const struct ms_model_builder *builder, enum ms_file_table table)
{
	return builder->selection && (table == MS_TABLE_WAITS || table == MS_TABLE_IDLES ||
				      (table == MS_TABLE_TIMES && builder->selection->is_known));
}

static bool wants_table(const struct ms_model_builder *builder, enum ms_file_table table)
{
	static const unsigned only_for[MS_TABLE_COUNT] = {
		[MS_TABLE_RELEASES] =
			MS_SEES_WAITS | MS_SEES_OPEN_WAITS | MS_CAUSE_BIT(MS_CAUSE_LOCK),
		[MS_TABLE_PASSES] = MS_SEES_PASSES,
		[MS_TABLE_HOLDS] = MS_SEES_HOLDS,
		[MS_TABLE_NESTINGS] = MS_SEES_ORDER,
	};
	if (table == MS_TABLE_BULK)
		return builder->selection;
	if (is_selected(builder, table))
		return builder->end_ns >= builder->selection->earliest_ns;
	return !only_for[table] || only_for[table] & builder->needs;
}

/* The row has not been checked yet. */
static bool wants_span(const struct ms_model_builder *builder, const void *values)
{
	const struct ms_span_row *row = values;
	const uint64_t *thread = builder->selection->is_known
					 ? ms_map_find(&builder->threads, (uint64_t)row->thread)
					 : NULL;
	struct ms_span span = { .start_ns = row->start_ns };
	return __builtin_add_overflow(row->start_ns, row->length_ns, &span.end_ns) ||
	       ms_selection_keeps(builder->selection, thread ? (uint32_t)*thread : MS_NONE, span);
}

/* The next rows of a section. Columns that it lacks stay 0. */
struct rows {
	struct ms_column_reader columns[MS_MOST_COLUMNS];
	size_t column_count, stride;
	size_t count, left;
	int64_t values[ROWS_AT_ONCE * MS_MOST_COLUMNS];
};

static struct ms_error *read_rows(struct rows *rows)
{
	rows->count = rows->left < ROWS_AT_ONCE ? rows->left : ROWS_AT_ONCE;
	rows->left -= rows->count;
	for (size_t i = 0; i < rows->column_count; i++)
		MS_TRY(ms_column_read(&rows->columns[i], rows->values + i, rows->count,
				      rows->stride));
	return NULL;
}

static struct ms_error *begin_rows(struct ms_reader section, size_t count, size_t columns,
				   size_t stride, struct rows *rows)
{
	rows->column_count = columns;
	rows->stride = stride;
	rows->left = count;
	memset(rows->values, 0, ROWS_AT_ONCE * stride * sizeof *rows->values);
	for (size_t i = 0; i < columns; i++)
		MS_TRY(ms_column_take(&section, count, &rows->columns[i]));
	return NULL;
}

static struct ms_error *find_wanted(const struct ms_model_builder *builder, struct rows *rows,
				    bool *found)
{
	for (*found = false; rows->left && !*found;) {
		MS_TRY(read_rows(rows));
		for (size_t i = 0; i < rows->count && !*found; i++)
			*found = wants_span(builder, rows->values + i * rows->stride);
	}
	return NULL;
}

static struct ms_error *add_rows(struct ms_chunk_reading *reading, enum ms_file_table table,
				 struct rows *rows, bool selects)
{
	struct ms_model_builder *builder = &reading->builder;
	reading->sections++;
	while (rows->left) {
		MS_TRY(read_rows(rows));
		MS_TRY(selects ? NULL
			       : ms_like_rows_add(reading, table, rows->values, rows->count));
		for (size_t i = 0; selects && i < rows->count; i++)
			if (wants_span(builder, rows->values + i * rows->stride))
				MS_TRY(ms_builder_add_row(builder, table,
							  rows->values + i * rows->stride, 1));
	}
	return NULL;
}

static struct ms_error *read_section(struct ms_chunk_reading *reading, enum ms_file_table table,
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
	if (columns < known)
		MS_TRY(count_expansion(reading, count * (known - columns)));
	else
		columns = known;
	struct rows rows;
	bool selects = is_selected(&reading->builder, table) && columns >= SELECTING_COLUMNS,
	     has_wanted = true;
	/* Most sections have no row to keep, and their first columns show it. */
	if (selects)
		MS_TRY(begin_rows(*section, count, SELECTING_COLUMNS, known, &rows)
			       ?: find_wanted(&reading->builder, &rows, &has_wanted));
	if (!has_wanted)
		return NULL;
	return begin_rows(*section, count, columns, known, &rows)
		       ?: add_rows(reading, table, &rows, selects);
}

static struct ms_error *wrong_size(void)
{
	return ms_error_new(MS_ERR_FORMAT, "it does not expand to its stated size");
}

static struct ms_error *expand(struct ms_chunk_reading *reading, const uint8_t *stored,
			       size_t stored_size, size_t most, struct ms_reader *plain)
{
	MS_TRY(ms_vec_reserve(&reading->plain, most + 1));
	size_t size = ZSTD_decompress(reading->plain.items, most, stored, stored_size);
	*plain = (struct ms_reader){ .data = reading->plain.items, .size = size };
	return ZSTD_isError(size) ? wrong_size() : NULL;
}

static size_t first_frame_size(const struct ms_chunk_frame *chunk)
{
	size_t size = ZSTD_findFrameCompressedSize(chunk->stored.data, chunk->stored.size);
	return ZSTD_isError(size) ? chunk->stored.size : size;
}

struct ms_error *ms_chunk_expand(struct ms_chunk_reading *reading,
				 const struct ms_chunk_frame *chunk, struct ms_reader *plain)
{
	reading->stored_total += chunk->stored_size;
	return count_expansion(reading, chunk->plain_size)
		       ?: expand(reading, chunk->stored.data, first_frame_size(chunk),
				 chunk->plain_size, plain);
}

struct ms_error *ms_chunk_next_section(struct ms_reader *plain, uint64_t *table,
				       struct ms_reader *section)
{
	uint64_t size;
	MS_TRY(ms_reader_varint(plain, "a table's number", table));
	MS_TRY(ms_reader_varint(plain, "a section's size", &size));
	return ms_reader_slice(plain, "a section", size, section);
}

struct ms_error *ms_chunk_read_sections(struct ms_chunk_reading *reading, struct ms_reader plain)
{
	for (uint64_t table; ms_reader_left(&plain);) {
		struct ms_reader section;
		MS_TRY(ms_chunk_next_section(&plain, &table, &section));
		if (table < MS_TABLE_COUNT && wants_table(&reading->builder, table))
			MS_TRY(read_section(reading, table, &section));
	}
	return NULL;
}

struct ms_error *ms_chunk_read(struct ms_chunk_reading *reading, const struct ms_chunk_frame *chunk)
{
	struct ms_reader plain = { 0 };
	MS_TRY(ms_chunk_expand(reading, chunk, &plain));
	MS_TRY(ms_builder_begin_chunk(&reading->builder, (unsigned)chunk->flags,
				      (int64_t)chunk->start_ns, (int64_t)chunk->end_ns));
	MS_TRY(ms_chunk_read_sections(reading, plain));
	if (reading->builder.selection && !reading->builder.selects_bulk)
		return NULL;
	size_t skipped = first_frame_size(chunk), bulk_size = chunk->plain_size - plain.size;
	MS_TRY(expand(reading, chunk->stored.data + skipped, chunk->stored.size - skipped,
		      bulk_size, &plain));
	return plain.size == bulk_size ? ms_chunk_read_sections(reading, plain) : wrong_size();
}

void ms_chunk_reading_free(struct ms_chunk_reading *reading)
{
	ms_builder_free(&reading->builder);
	ms_vec_free(&reading->plain);
	ms_vec_free(&reading->like_rows);
}
