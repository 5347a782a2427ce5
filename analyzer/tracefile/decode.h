/* decode.h: the steps of reading one chunk, shared by the readers of files and of live tails. */
#pragma once

#include "base/input.h"
#include "base/reader.h"
#include "model/trace.h"
#include "tracefile/format.h"
#include "tracefile/missing.h"
#include "tracefile/selection.h"

/* to_model.c and last_chunk.c */
struct ms_id_table {
	MS_VEC(uint32_t) ids;
};

/* Start from { trace, needs }. */
struct ms_model_builder {
	struct ms_trace *trace;
	unsigned needs;
	struct ms_selection *selection; /* NULL to keep every record */
	bool started, has_newer_causes;
	bool selects_bulk; /* the selection may keep some of this chunk's */
	int64_t origin_ns;
	int64_t start_ns, end_ns;		    /* of this chunk */
	struct ms_id_table strings, frames, stacks; /* the model's id for each of the file's */
	struct ms_map processes, threads, locks;    /* the model's index for each id */
	struct ms_trace open;			    /* holds only the provisional records */
	struct ms_map owner_seen;		    /* when, by the thread of an open wait */
	struct ms_map notes;			    /* the strings of those given so far */
	struct ms_map parents;			    /* the id of each, by the index of its child */
	struct ms_missing missing;
	uint32_t first_held;
};

struct ms_error *ms_builder_begin_chunk(struct ms_model_builder *builder, unsigned flags,
					int64_t start_ns, int64_t end_ns);
struct ms_error *ms_builder_add_string(struct ms_model_builder *builder,
				       const struct ms_reader *text);
struct ms_error *ms_builder_add_row(struct ms_model_builder *builder, enum ms_file_table table,
				    const int64_t *values, size_t count);
struct ms_error *ms_builder_finish(struct ms_model_builder *builder);
void ms_builder_free(struct ms_model_builder *builder);

/* decode.c */
/* Start from { .builder = { trace, needs } }. */
struct ms_chunk_reading {
	struct ms_model_builder builder;
	MS_VEC(uint8_t) plain;
	MS_VEC(struct ms_like_row) like_rows;
	uint64_t sections;		    /* begun so far */
	uint64_t stored_total, plain_total; /* the second has a byte for each missing number too */
};

struct ms_chunk_frame {
	uint64_t flags, start_ns, end_ns, stored_size, plain_size, crc;
	struct ms_reader stored;
};

/* Checks the chunk whose start `view` shows, and consumes nothing. An error here means damage or a
 * cut; `stored_size` is then 0 unless the chunk's header is sound. */
struct ms_error *ms_chunk_peek(struct ms_input *input, struct ms_reader view,
			       struct ms_chunk_frame *chunk);
/* Expands all but the bulk. `plain` is good until the next call. */
struct ms_error *ms_chunk_expand(struct ms_chunk_reading *reading,
				 const struct ms_chunk_frame *chunk, struct ms_reader *plain);
struct ms_error *ms_chunk_next_section(struct ms_reader *plain, uint64_t *table,
				       struct ms_reader *section);
struct ms_error *ms_chunk_read_sections(struct ms_chunk_reading *reading, struct ms_reader plain);
/* Expands a chunk and adds its rows. */
struct ms_error *ms_chunk_read(struct ms_chunk_reading *reading,
			       const struct ms_chunk_frame *chunk);
void ms_chunk_reading_free(struct ms_chunk_reading *reading);

/* Takes a header that ends with its own checksum. */
struct ms_error *ms_take_checked_header(struct ms_reader view, const char *what, size_t size,
					struct ms_reader *fields);
