/* bulk.h: chooses the rows that go in a chunk's bulk (format.h). */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "tracefile/format.h"

/* A zeroed one is ready. It holds the result of the last call. */
struct ms_bulk_choice {
	MS_VEC(bool) is_bulk; /* by row */
	MS_VEC(struct ms_bulk_row) contents;
	struct ms_map group_index;
	MS_VEC(struct ms_bulk_group) groups;
};

/* For the rows of one section, in a chunk that begins at `start_ns`. */
struct ms_error *ms_bulk_choose(struct ms_bulk_choice *choice, enum ms_file_table table,
				const int64_t *values, size_t count, int64_t start_ns);
void ms_bulk_choice_free(struct ms_bulk_choice *choice);
