/* encode.h: gathers rows, and encodes them as the chunks of tracefile/format.h.
 * .segment: ids from `symbols`, and declarations, last until `segment` changes.
 * .bounded: a table's rows are encoded as soon as they fill a section, which shrinks them about
 *           sevenfold. One poll of a backlog may bring millions.
 */
#pragma once

#include <zstd.h>

#include "model/symbols.h"
#include "tracefile/bulk.h"

struct ms_bytes {
	MS_VEC(uint8_t) data;
};

/* A zeroed one is ready, after ms_writer_restart. */
struct ms_writer {
	uint32_t segment; /* from 1 */
	bool restarting;
	struct ms_symbols symbols;
	size_t strings_written, frames_written, stacks_written;
	MS_VEC(int64_t) rows[MS_TABLE_COUNT]; /* that are not yet in a section */
	struct ms_bytes sections[MS_TABLE_COUNT];
	int64_t event_count; /* of rows that would be missed if this chunk were lost */
	int64_t start_ns;
	size_t definitions_size; /* how much of `plain` they take */
	ZSTD_CCtx *compressor;
	struct ms_bulk_choice choice;
	MS_VEC(int64_t) other_rows; /* of a section, those that are not bulk */
	struct ms_bytes section, plain, bulk, chunk;
};

/* Begins a new segment. No rows may be waiting. */
void ms_writer_restart(struct ms_writer *writer);
void ms_writer_free(struct ms_writer *writer);

struct ms_error *ms_writer_add(struct ms_writer *writer, enum ms_file_table table, const void *row);
/* Yields the string's id in this segment. */
struct ms_error *ms_writer_string(struct ms_writer *writer, const char *text, int64_t *id);

/* Turns the waiting rows into `writer->chunk`. */
struct ms_error *ms_writer_encode(struct ms_writer *writer, int64_t end_ns, bool last);

/* The last step of that: compresses and frames `writer->plain` and `writer->bulk`. */
struct ms_error *ms_writer_frame(struct ms_writer *writer, int64_t end_ns, unsigned flags);

/* Makes an encoded chunk the last of its trace. */
void ms_mark_chunk_last(uint8_t header[MS_CHUNK_HEADER_SIZE]);

void ms_encode_file_header(uint8_t header[MS_FILE_HEADER_SIZE], int64_t lost_events);
