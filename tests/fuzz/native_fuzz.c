/* Checksums would stop nearly every mutation at the door, and sizes most of the rest. So the first
 * byte chooses how deep an input goes in:
 *   that of the magic   it is a whole trace
 *   'R'                 it is rows: a table's number, then a byte for each column
 *   any other           it is the plain contents of a chunk; what follows BULK is its bulk
 */
#include <string.h>

#include "fuzz/fuzz.h"
#include "tracefile/encode.h"
#include "tracefile/tail.h"

#define BULK "BULK"

enum {
	/* A row of the table of strings ends the chunk instead, and its high bits say how. */
	THEN_RESTART = 1 << 4,
	THEN_GAP = 1 << 5,
	VERY_LONG = 1 << 6,
	SHORT_CHUNK_NS = 200,
	MAX_CHUNKS = 8
};

extern const struct ms_importer ms_import_native;

struct recording {
	struct ms_writer writer;
	struct ms_bytes file;
	struct ms_tail tail;
};

static void free_recording(struct recording *recording)
{
	ms_writer_free(&recording->writer);
	ms_vec_free(&recording->file.data);
	ms_tail_free(&recording->tail);
}

static struct ms_error *append(struct ms_bytes *bytes, const uint8_t *data, size_t size)
{
	size_t used = bytes->data.count;
	if (!size)
		return NULL;
	MS_TRY(ms_vec_resize(&bytes->data, used + size));
	memcpy(bytes->data.items + used, data, size);
	return NULL;
}

static struct ms_error *keep_chunk(struct recording *recording)
{
	const struct ms_bytes *chunk = &recording->writer.chunk;
	MS_TRY(append(&recording->file, chunk->data.items, chunk->data.count));
	return ms_tail_add(&recording->tail, chunk->data.items, chunk->data.count);
}

static struct ms_error *write_plain(struct recording *recording, const uint8_t *data, size_t size)
{
	const uint8_t *end = data + size, *mark = memmem(data, size, BULK, strlen(BULK));
	MS_TRY(append(&recording->writer.plain, data, (size_t)((mark ?: end) - data)));
	if (mark && mark + strlen(BULK) < end)
		MS_TRY(append(&recording->writer.bulk, mark + strlen(BULK),
			      (size_t)(end - mark) - strlen(BULK)));
	MS_TRY(ms_writer_frame(&recording->writer, INT64_C(1) << 40,
			       MS_CHUNK_RESTART | MS_CHUNK_LAST));
	return keep_chunk(recording);
}

static int64_t value_of(uint8_t byte)
{
	static const int64_t edges[] = { -1,
					 INT64_MIN,
					 INT64_MAX,
					 MS_TIME_MAX,
					 MS_TIME_MAX / 2,
					 INT32_MAX,
					 UINT32_MAX,
					 MS_SEES_ALL,
					 MS_ROW_PROVISIONAL,
					 MS_ROW_PROVISIONAL | MS_SPAN_OPEN };
	size_t from_top = UINT8_MAX - byte;
	return from_top < MS_COUNT_OF(edges) ? edges[from_top] : byte;
}

static struct ms_error *restart(struct ms_writer *writer)
{
	int64_t id;
	ms_writer_restart(writer);
	return ms_writer_string(writer, "one", &id) ?: ms_writer_string(writer, "two", &id);
}

static struct ms_error *end_chunk(struct recording *recording, uint8_t how, bool last)
{
	struct ms_writer *writer = &recording->writer;
	int64_t end_ns = how & VERY_LONG ? MS_TIME_MAX : writer->start_ns + SHORT_CHUNK_NS;
	MS_TRY(ms_writer_encode(writer, end_ns, last) ?: keep_chunk(recording));
	writer->start_ns += how & THEN_GAP;
	return how & THEN_RESTART ? restart(writer) : NULL;
}

static struct ms_error *write_rows(struct recording *recording, const uint8_t *at,
				   const uint8_t *end)
{
	MS_TRY(restart(&recording->writer));
	while (at < end && recording->tail.chunks.count < MAX_CHUNKS) {
		uint8_t head = *at++;
		enum ms_file_table table = head % MS_TABLE_COUNT;
		MS_AUTO_VEC(int64_t) row = { 0 };
		MS_TRY(ms_vec_resize(&row, ms_table_columns(table)));
		for (size_t i = 0; i < row.count && at < end; i++)
			row.items[i] = value_of(*at++);
		MS_TRY(table == MS_TABLE_STRINGS
			       ? end_chunk(recording, head, at == end)
			       : ms_writer_add(&recording->writer, table, row.items));
	}
	return NULL;
}

static struct ms_error *read_last_chunk(const struct ms_tail *tail)
{
	MS_CLEANUP(ms_trace_free) struct ms_trace trace;
	MS_TRY(ms_tail_read(tail, tail->end_ns, MS_SEES_ALL | MS_WHOLE_PAUSES, &trace));
	if (!ms_trace_check(&trace))
		abort();
	return NULL;
}

static int read_whole_and_part(const uint8_t *data, size_t size)
{
	fuzz_part(&ms_import_native, (struct ms_span){ 1, SHORT_CHUNK_NS }, data, size);
	return fuzz_importer(&ms_import_native, data, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size || data[0] == (uint8_t)MS_FILE_MAGIC[0])
		return read_whole_and_part(data, size);

	MS_CLEANUP(free_recording) struct recording recording = { 0 };
	uint8_t header[MS_FILE_HEADER_SIZE];
	ms_encode_file_header(header, 0);
	struct ms_error *err = append(&recording.file, header, sizeof header);
	if (!err)
		err = data[0] == 'R' ? write_rows(&recording, data + 1, data + size)
				     : write_plain(&recording, data, size);
	ms_error_free(err ?: read_last_chunk(&recording.tail));
	return read_whole_and_part(recording.file.data.items, recording.file.data.count);
}
