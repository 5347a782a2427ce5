#include "tracefile/encode.h"

#include <string.h>
#include <zlib.h>

#include "tracefile/codes.h"

enum {
	VARINT_MAX_SIZE = 10,
	SKIPPABLE_HEADER_SIZE = 8,
	COMPRESSION_LEVEL = 1
};

void ms_writer_restart(struct ms_writer *writer)
{
	ms_symbols_free(&writer->symbols);
	writer->strings_written = writer->frames_written = writer->stacks_written = 0;
	writer->segment++;
	writer->restarting = true;
}

void ms_writer_free(struct ms_writer *writer)
{
	ms_symbols_free(&writer->symbols);
	for (size_t table = 0; table < MS_TABLE_COUNT; table++) {
		ms_vec_free(&writer->rows[table]);
		ms_vec_free(&writer->sections[table].data);
	}
	ZSTD_freeCCtx(writer->compressor);
	ms_vec_free(&writer->section.data);
	ms_vec_free(&writer->plain.data);
	ms_vec_free(&writer->bulk.data);
	ms_vec_free(&writer->chunk.data);
	ms_vec_free(&writer->other_rows);
	ms_bulk_choice_free(&writer->choice);
}

static void translate(enum ms_file_table table, void *values)
{
	if (table == MS_TABLE_STALLS) {
		struct ms_stall_row *row = values;
		if (row->cause >= 0 && row->cause < MS_CAUSE_COUNT)
			row->cause = ms_causes[row->cause].file_code;
	} else if (table == MS_TABLE_PROCESSES) {
		struct ms_process_row *row = values;
		row->observed = ms_observed_to_file(row->observed);
	} else if (table == MS_TABLE_NOTES) {
		struct ms_note_row *row = values;
		row->explains = ms_observed_to_file(row->explains);
		row->undercounts = ms_observed_to_file(row->undercounts);
	}
}

struct ms_error *ms_writer_string(struct ms_writer *writer, const char *text, int64_t *id)
{
	uint32_t added = 0;
	struct ms_error *err = ms_symbols_add_string(&writer->symbols, text, &added);
	*id = added;
	return err;
}

static struct ms_error *make_room(struct ms_bytes *bytes, size_t size)
{
	return ms_vec_reserve(&bytes->data, bytes->data.count + size);
}

static void put_varint(struct ms_bytes *bytes, uint64_t value)
{
	uint8_t *to = bytes->data.items + bytes->data.count;
	for (; value >= 0x80; value >>= 7)
		*to++ = (uint8_t)value | 0x80;
	*to++ = (uint8_t)value;
	bytes->data.count = (size_t)(to - bytes->data.items);
}

static struct ms_error *put_bytes(struct ms_bytes *bytes, const void *data, size_t size)
{
	MS_TRY(make_room(bytes, size));
	memcpy(bytes->data.items + bytes->data.count, data, size);
	bytes->data.count += size;
	return NULL;
}

static struct ms_error *put_sized(struct ms_bytes *bytes, const void *data, size_t size)
{
	MS_TRY(make_room(bytes, VARINT_MAX_SIZE));
	put_varint(bytes, size);
	return put_bytes(bytes, data, size);
}

/* Leaves room for a count of columns too. */
static struct ms_error *begin_section(struct ms_writer *writer, size_t rows)
{
	writer->section.data.count = 0;
	MS_TRY(make_room(&writer->section, 2 * (size_t)VARINT_MAX_SIZE));
	put_varint(&writer->section, rows);
	return NULL;
}

static struct ms_error *end_section(struct ms_writer *writer, enum ms_file_table table,
				    struct ms_bytes *to)
{
	MS_TRY(make_room(to, VARINT_MAX_SIZE));
	put_varint(to, table);
	return put_sized(to, writer->section.data.items, writer->section.data.count);
}

static struct ms_error *encode_strings(struct ms_writer *writer)
{
	while (writer->strings_written < writer->symbols.strings.count) {
		size_t count = writer->symbols.strings.count - writer->strings_written;
		count = count < MS_SECTION_MAX_ROWS ? count : MS_SECTION_MAX_ROWS;
		MS_TRY(begin_section(writer, count));
		while (count--) {
			const char *text = writer->symbols.strings.items[writer->strings_written++];
			MS_TRY(put_sized(&writer->section, text, strlen(text)));
		}
		MS_TRY(end_section(writer, MS_TABLE_STRINGS, &writer->plain));
	}
	return NULL;
}

static uint64_t zigzag(uint64_t value)
{
	return value << 1 ^ -(value >> 63);
}

static int bits_of(uint64_t value)
{
	return 64 - __builtin_clzll(zigzag(value) | 1);
}

/* Judged by a sample. Differences must win clearly, since repeated values compress well. */
static bool prefers_delta(const int64_t *values, size_t count, size_t stride)
{
	int saved = 0;
	for (size_t i = 1; i < count; i += 1 + count / 64)
		saved += bits_of((uint64_t)values[i * stride]) - 4 -
			 bits_of((uint64_t)values[i * stride] - (uint64_t)values[(i - 1) * stride]);
	return saved > 0;
}

static struct ms_error *encode_column(struct ms_bytes *section, const int64_t *values, size_t count,
				      size_t stride)
{
	MS_TRY(make_room(section, (count + 1) * VARINT_MAX_SIZE));
	bool delta = prefers_delta(values, count, stride);
	put_varint(section, delta ? MS_COLUMN_DELTA : MS_COLUMN_PLAIN);
	uint64_t previous = 0;
	for (size_t i = 0; i < count; i++) {
		put_varint(section, zigzag((uint64_t)values[i * stride] - previous));
		previous = delta ? (uint64_t)values[i * stride] : 0;
	}
	return NULL;
}

static struct ms_error *encode_section(struct ms_writer *writer, enum ms_file_table table,
				       const int64_t *values, size_t count, struct ms_bytes *to)
{
	size_t columns = ms_table_columns(table);
	if (!count)
		return NULL;
	MS_TRY(begin_section(writer, count));
	put_varint(&writer->section, columns);
	for (size_t column = 0; column < columns; column++)
		MS_TRY(encode_column(&writer->section, values + column, count, columns));
	return end_section(writer, table, to);
}

/* Leaves the bulk at the front of the table's rows, and moves the rest to `other_rows`. */
static struct ms_error *part_rows(struct ms_writer *writer, enum ms_file_table table,
				  size_t *bulk_count)
{
	size_t columns = ms_table_columns(table), others = 0;
	int64_t *rows = writer->rows[table].items;
	for (size_t i = 0; i < writer->choice.is_bulk.count; i++) {
		bool is_bulk = writer->choice.is_bulk.items[i];
		MS_TRY(ms_vec_reserve(&writer->other_rows, (others + 1) * columns));
		memmove(is_bulk ? rows + (i - others) * columns
				: writer->other_rows.items + others * columns,
			rows + i * columns, columns * sizeof *rows);
		others += !is_bulk;
	}
	*bulk_count = writer->choice.is_bulk.count - others;
	return NULL;
}

static struct ms_error *encode_rows(struct ms_writer *writer, enum ms_file_table table)
{
	const struct ms_bulk_choice *choice = &writer->choice;
	const int64_t *rows = writer->rows[table].items;
	size_t count = writer->rows[table].count / ms_table_columns(table), bulk_count;
	writer->rows[table].count = 0;
	MS_TRY(ms_bulk_choose(&writer->choice, table, rows, count, writer->start_ns));
	if (!choice->contents.count)
		return encode_section(writer, table, rows, count, &writer->sections[table]);
	MS_TRY(part_rows(writer, table, &bulk_count));
	MS_TRY(encode_section(writer, table, writer->other_rows.items, count - bulk_count,
			      &writer->sections[table]));
	MS_TRY(encode_section(writer, MS_TABLE_BULK, &choice->contents.items->table,
			      choice->contents.count, &writer->sections[MS_TABLE_BULK]));
	return encode_section(writer, table, rows, bulk_count, &writer->bulk);
}

struct ms_error *ms_writer_add(struct ms_writer *writer, enum ms_file_table table, const void *row)
{
	size_t columns = ms_table_columns(table), used = writer->rows[table].count;
	MS_TRY(ms_vec_reserve(&writer->rows[table], used + columns));
	translate(table, memcpy(writer->rows[table].items + used, row, columns * sizeof(int64_t)));
	writer->rows[table].count += columns;
	writer->event_count += table >= MS_TABLE_COUNTS;
	return used + columns == MS_SECTION_MAX_ROWS * columns ? encode_rows(writer, table) : NULL;
}

static struct ms_error *encode_table(struct ms_writer *writer, enum ms_file_table table)
{
	struct ms_bytes *sections = &writer->sections[table];
	MS_TRY(encode_rows(writer, table));
	if (sections->data.count)
		MS_TRY(put_bytes(&writer->plain, sections->data.items, sections->data.count));
	ms_vec_free(&sections->data);
	return NULL;
}

static struct ms_error *add_new_symbols(struct ms_writer *writer)
{
	while (writer->frames_written < writer->symbols.frames.count) {
		const struct ms_frame *frame =
			&writer->symbols.frames.items[writer->frames_written++];
		MS_TRY(ms_writer_add(writer, MS_TABLE_FRAMES,
				     &(struct ms_frame_row){ frame->function, frame->file,
							     frame->module, frame->line,
							     frame->flags }));
	}
	while (writer->stacks_written < writer->symbols.stacks.count) {
		const struct ms_stack *stack =
			&writer->symbols.stacks.items[writer->stacks_written++];
		MS_TRY(ms_writer_add(writer, MS_TABLE_STACKS,
				     &(struct ms_stack_row){ stack->caller, stack->frame }));
	}
	return NULL;
}

static uint8_t *put_le(uint8_t *to, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		*to++ = (uint8_t)(value >> 8 * i);
	return to;
}

static void put_crc(uint8_t *header, uint8_t *end)
{
	put_le(end, crc32_z(0, header, (size_t)(end - header)), 4);
}

/* Appends a frame that zstd skips, if need be. Returns the new size. */
static size_t pad(uint8_t *stored, size_t size, size_t plain_size)
{
	size_t least = (plain_size + MS_MAX_EXPANSION - 1) / MS_MAX_EXPANSION;
	if (size >= least)
		return size;
	uint8_t *at = put_le(stored + size, ZSTD_MAGIC_SKIPPABLE_START, 4);
	at = memset(put_le(at, least - size, 4), 0, least - size);
	return (size_t)(at - stored) + least - size;
}

/* Appends a zstd frame to the chunk. */
static struct ms_error *compress_frame(struct ms_writer *writer, const struct ms_bytes *plain)
{
	size_t bound = ZSTD_compressBound(plain->data.count);
	MS_TRY(make_room(&writer->chunk, bound));
	if (!writer->compressor && !(writer->compressor = ZSTD_createCCtx()))
		return &ms_out_of_memory;
	size_t size = ZSTD_compressCCtx(writer->compressor,
					writer->chunk.data.items + writer->chunk.data.count, bound,
					plain->data.items, plain->data.count, COMPRESSION_LEVEL);
	if (ZSTD_isError(size))
		return ms_error_new(MS_ERR_OS, "cannot compress: %s", ZSTD_getErrorName(size));
	writer->chunk.data.count += size;
	return NULL;
}

struct ms_error *ms_writer_frame(struct ms_writer *writer, int64_t end_ns, unsigned flags)
{
	size_t plain_size = writer->plain.data.count + writer->bulk.data.count;
	MS_TRY(ms_vec_resize(&writer->chunk.data, MS_CHUNK_HEADER_SIZE));
	MS_TRY(compress_frame(writer, &writer->plain));
	MS_TRY(writer->bulk.data.count ? compress_frame(writer, &writer->bulk) : NULL);
	writer->bulk.data.count = 0;
	MS_TRY(make_room(&writer->chunk, plain_size / MS_MAX_EXPANSION + SKIPPABLE_HEADER_SIZE));
	uint8_t *header = writer->chunk.data.items, *stored = header + MS_CHUNK_HEADER_SIZE;
	size_t size = pad(stored, writer->chunk.data.count - MS_CHUNK_HEADER_SIZE, plain_size);
	uint8_t *at = mempcpy(header, MS_CHUNK_MAGIC, 4);
	at = put_le(at, flags, 4);
	at = put_le(at, (uint64_t)writer->start_ns, 8);
	at = put_le(at, (uint64_t)end_ns, 8);
	at = put_le(at, size, 4);
	at = put_le(at, plain_size, 4);
	put_crc(header, put_le(at, crc32_z(0, stored, size), 4));
	writer->chunk.data.count = MS_CHUNK_HEADER_SIZE + size;
	return NULL;
}

struct ms_error *ms_writer_encode(struct ms_writer *writer, int64_t end_ns, bool last)
{
	writer->plain.data.count = 0;
	MS_TRY(encode_strings(writer));
	MS_TRY(add_new_symbols(writer));
	writer->definitions_size = writer->plain.data.count;
	for (size_t table = MS_TABLE_FRAMES; table < MS_TABLE_COUNT; table++) {
		size_t before = writer->plain.data.count;
		MS_TRY(encode_table(writer, table));
		if (ms_table_defines(table))
			writer->definitions_size += writer->plain.data.count - before;
	}
	MS_TRY(ms_writer_frame(writer, end_ns,
			       (writer->restarting ? MS_CHUNK_RESTART : 0) |
				       (last ? MS_CHUNK_LAST : 0)));
	writer->restarting = false;
	writer->start_ns = end_ns;
	writer->event_count = 0;
	return NULL;
}

void ms_mark_chunk_last(uint8_t header[MS_CHUNK_HEADER_SIZE])
{
	header[strlen(MS_CHUNK_MAGIC)] |= MS_CHUNK_LAST;
	put_crc(header, header + MS_CHUNK_HEADER_SIZE - MS_CRC_SIZE);
}

void ms_encode_file_header(uint8_t header[MS_FILE_HEADER_SIZE], int64_t lost_events)
{
	uint8_t *at = mempcpy(header, MS_FILE_MAGIC, MS_FILE_MAGIC_SIZE);
	at = put_le(at, MS_FILE_VERSION, 2);
	at = put_le(at, MS_FILE_HEADER_SIZE, 2);
	put_crc(header, put_le(at, (uint64_t)lost_events, 8));
}
