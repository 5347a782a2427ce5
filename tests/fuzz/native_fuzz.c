/* Checksums would stop nearly every mutation at the door. So an input that is not a whole trace is
 * taken as the plain contents of a chunk, and gets valid framing. */
#include <string.h>

#include "fuzz/fuzz.h"
#include "record/writer.h"

extern const struct ms_importer ms_import_native;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size || data[0] == (uint8_t)MS_NATIVE_MAGIC[0])
		return fuzz_importer(&ms_import_native, data, size);

	MS_CLEANUP(ms_writer_free) struct ms_writer writer = { 0 };
	if (ms_vec_resize(&writer.plain.data, size))
		abort();
	memcpy(writer.plain.data.items, data, size);
	if (ms_writer_frame(&writer, INT64_C(1) << 40, MS_CHUNK_RESTART | MS_CHUNK_LAST))
		abort();
	size_t total = MS_NATIVE_HEADER_SIZE + writer.chunk.data.count;
	MS_AUTO_FREE uint8_t *file = malloc(total);
	if (!file)
		abort();
	ms_encode_file_header(file, 0);
	memcpy(file + MS_NATIVE_HEADER_SIZE, writer.chunk.data.items, writer.chunk.data.count);
	return fuzz_importer(&ms_import_native, file, total);
}
