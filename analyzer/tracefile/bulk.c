#include "tracefile/bulk.h"

#include "model/blocks.h"

enum {
	/* To part fewer would cost more bytes than skipping them is worth. */
	FEW_ROWS = 256
};

/* The rows that one row of the contents stands for. */
struct ms_bulk_group {
	struct ms_bulk_row row;
	size_t first, last, count;
};

static struct ms_error *add_to_group(struct ms_bulk_choice *choice, struct ms_bulk_row row,
				     bool has_stack, size_t at)
{
	int64_t key[] = { row.thread, row.instance, has_stack };
	uint32_t index;
	MS_TRY(ms_map_number(&choice->group_index, ms_hash_bytes(key, sizeof key), &index));
	if (index == choice->groups.count)
		MS_TRY(ms_vec_push(&choice->groups, (struct ms_bulk_group){ row, .first = at }));
	choice->groups.items[index].last = at;
	choice->groups.items[index].count++;
	choice->is_bulk.items[at] = true;
	return NULL;
}

static struct ms_error *choose_spans(struct ms_bulk_choice *choice, enum ms_file_table table,
				     const int64_t *values, int64_t start_ns)
{
	for (size_t i = 0; i < choice->is_bulk.count; i++, values += ms_table_columns(table)) {
		const struct ms_span_row *span = (const struct ms_span_row *)values;
		if (span->start_ns >= start_ns &&
		    !(span->flags & (MS_SPAN_OPEN | MS_ROW_PROVISIONAL)))
			MS_TRY(add_to_group(choice, (struct ms_bulk_row){ table, span->thread, 0 },
					    false, i));
	}
	ms_vec_each (group, &choice->groups)
		MS_TRY(ms_vec_push(&choice->contents, group->row));
	return NULL;
}

/* Releases with a stack are grouped apart, since a reader must learn whether there are any. */
static struct ms_error *choose_releases(struct ms_bulk_choice *choice,
					const struct ms_release_row *rows, int64_t start_ns)
{
	for (size_t i = 0; i < choice->is_bulk.count; i++) {
		struct ms_bulk_row row = { MS_TABLE_RELEASES, rows[i].thread, rows[i].instance };
		if (rows[i].time_ns >= start_ns && rows[i].read_ns <= rows[i].time_ns - start_ns)
			MS_TRY(add_to_group(choice, row, rows[i].stack, i));
	}
	ms_vec_each (group, &choice->groups) {
		choice->is_bulk.items[group->first] = choice->is_bulk.items[group->last] = false;
		if (group->count > 2)
			MS_TRY(ms_vec_push(&choice->contents, group->row));
	}
	return NULL;
}

struct ms_error *ms_bulk_choose(struct ms_bulk_choice *choice, enum ms_file_table table,
				const int64_t *values, size_t count, int64_t start_ns)
{
	choice->is_bulk.count = choice->contents.count = choice->groups.count = 0;
	ms_map_free(&choice->group_index);
	MS_TRY(ms_vec_resize(&choice->is_bulk, count));
	if (count < FEW_ROWS)
		return NULL;
	if (table == MS_TABLE_RELEASES)
		return choose_releases(choice, (const struct ms_release_row *)values, start_ns);
	return table == MS_TABLE_WAITS || table == MS_TABLE_IDLES
		       ? choose_spans(choice, table, values, start_ns)
		       : NULL;
}

void ms_bulk_choice_free(struct ms_bulk_choice *choice)
{
	ms_vec_free(&choice->is_bulk);
	ms_vec_free(&choice->contents);
	ms_map_free(&choice->group_index);
	ms_vec_free(&choice->groups);
}
