/* Checksums would stop nearly every mutation at the door. So an input that is not a whole trace is
 * taken as the plain contents of chunks, and gets valid framing. MS_CHUNK_MAGIC and one byte begin
 * a further chunk; the byte gives its flags and says whether time is missing before it. */
#include <string.h>

#include "fuzz/fuzz.h"
#include "import/native/tail.h"
#include "record/writer.h"

#define CHUNK_NS (INT64_C(1) << 40)

enum {
	AFTER_GAP = 1 << 7,
	MAGIC_SIZE = sizeof MS_CHUNK_MAGIC - 1,
	MAX_CHUNKS = 16
};

extern const struct ms_importer ms_import_native;

static void append(struct ms_bytes *bytes, const uint8_t *data, size_t size)
{
	size_t used = bytes->data.count;
	if (ms_vec_reserve(&bytes->data, used + size + 1))
		abort();
	memcpy(bytes->data.items + used, data, size);
	bytes->data.count += size;
}

static void frame(const uint8_t *data, size_t size, struct ms_bytes *file, struct ms_tail *tail)
{
	MS_CLEANUP(ms_writer_free) struct ms_writer writer = { 0 };
	const uint8_t *end = data + size;
	for (unsigned flags = MS_CHUNK_RESTART, count = 1; data; count++) {
		const uint8_t *next =
			count < MAX_CHUNKS && data < end
				? memmem(data, (size_t)(end - data - 1), MS_CHUNK_MAGIC, MAGIC_SIZE)
				: NULL;
		writer.plain.data.count = 0;
		append(&writer.plain, data, (size_t)((next ?: end) - data));
		writer.start_ns += flags & AFTER_GAP;
		if (ms_writer_frame(&writer, count * CHUNK_NS, flags | (next ? 0 : MS_CHUNK_LAST)))
			abort();
		append(file, writer.chunk.data.items, writer.chunk.data.count);
		ms_error_free(ms_tail_add(tail, writer.chunk.data.items, writer.chunk.data.count));
		writer.start_ns = count * CHUNK_NS;
		flags = next ? next[MAGIC_SIZE] : 0;
		data = next ? next + MAGIC_SIZE + 1 : NULL;
	}
}

static void read_last_chunk(const struct ms_tail *tail)
{
	MS_CLEANUP(ms_trace_free) struct ms_trace trace;
	struct ms_error *err =
		ms_tail_read(tail, tail->end_ns, MS_SEES_ALL | MS_WHOLE_PAUSES, &trace);
	if (!err && !ms_trace_check(&trace))
		abort();
	ms_error_free(err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size || data[0] == (uint8_t)MS_NATIVE_MAGIC[0])
		return fuzz_importer(&ms_import_native, data, size);

	MS_AUTO_FREE struct ms_bytes file = { 0 };
	MS_CLEANUP(ms_tail_free) struct ms_tail tail = { 0 };
	uint8_t header[MS_NATIVE_HEADER_SIZE];
	ms_encode_file_header(header, 0);
	append(&file, header, sizeof header);
	frame(data, size, &file, &tail);
	read_last_chunk(&tail);
	return fuzz_importer(&ms_import_native, file.data.items, file.data.count);
}
