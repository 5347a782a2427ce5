#include "tracefile/like_rows.h"

enum {
	SLOT_BITS = 12,
	FEW_ROWS = 64
};

struct ms_like_row {
	uint64_t section;
	size_t record;
	int64_t rest[MS_MOST_COLUMNS]; /* the columns after its times */
};

MS_ALWAYS_INLINE struct ms_like_row *find_slot(const struct ms_chunk_reading *reading,
					       const int64_t *rest, size_t count, bool *is_like)
{
	uint64_t hash = 0;
#pragma GCC unroll 8
	for (unsigned i = 0; i < count; i++)
		hash += ms_hash_term((uint64_t)rest[i], i);
	struct ms_like_row *slot =
		&reading->like_rows.items[hash * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS)];
	uint64_t difference = slot->section ^ reading->sections;
#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		difference |= (uint64_t)(slot->rest[i] ^ rest[i]);
	*is_like = !difference;
	return slot;
}

MS_ALWAYS_INLINE struct ms_error *add_rows(struct ms_chunk_reading *reading,
					   enum ms_file_table table, const int64_t *row,
					   size_t count)
{
	struct ms_model_builder *builder = &reading->builder;
	struct ms_trace *trace = builder->trace;
	const bool is_span = table != MS_TABLE_RELEASES;
	const size_t columns = ms_table_columns(table), times = 1 + is_span;
	const size_t *records = is_span ? &trace->blocks.count : &trace->wakes.count;
	for (; count--; row += columns) {
		bool is_like;
		struct ms_like_row *slot =
			find_slot(reading, row + times, columns - times, &is_like);
		int64_t time_ns = row[0], length_ns = is_span ? row[1] : 0;
		if (is_like && time_ns >= builder->origin_ns && length_ns >= 0 &&
		    length_ns <= builder->end_ns - time_ns) {
			MS_TRY(is_span ? ms_blocks_repeat(
						 &trace->blocks, slot->record,
						 (struct ms_span){ time_ns, time_ns + length_ns })
				       : ms_wakes_repeat(&trace->wakes, slot->record, time_ns));
			continue;
		}
		size_t record = *records;
		MS_TRY(ms_builder_add_row(builder, table, row, 1));
		/* An open wait does more than add a record. */
		if (*records == record ||
		    (is_span && ((const struct ms_span_row *)row)->flags & MS_SPAN_OPEN))
			continue;
		slot->section = reading->sections;
		slot->record = record;
		for (size_t i = times; i < columns; i++)
			slot->rest[i - times] = row[i];
	}
	return NULL;
}

struct ms_error *ms_like_rows_add(struct ms_chunk_reading *reading, enum ms_file_table table,
				  const int64_t *values, size_t count)
{
	if (count < FEW_ROWS || reading->builder.selection)
		return ms_builder_add_row(&reading->builder, table, values, count);
	MS_TRY(ms_vec_resize(&reading->like_rows, 1 << SLOT_BITS));
	switch (table) {
	case MS_TABLE_WAITS:
		return add_rows(reading, MS_TABLE_WAITS, values, count);
	case MS_TABLE_IDLES:
		return add_rows(reading, MS_TABLE_IDLES, values, count);
	case MS_TABLE_RELEASES:
		return add_rows(reading, MS_TABLE_RELEASES, values, count);
	default:
		return ms_builder_add_row(&reading->builder, table, values, count);
	}
}
