/* header.h: which column of a CSV is which. Names are matched whatever their case and punctuation,
 * so `start_ms`, `Start (ms)` and `startMs` are one.
 */
#ifndef MS_IMPORT_CSV_HEADER_H
#define MS_IMPORT_CSV_HEADER_H

#include "import/csv/cells.h"

/* The times come first. */
enum ms_csv_field {
	MS_CSV_START,
	MS_CSV_DURATION,
	MS_CSV_END,
	MS_CSV_CAUSE,
	MS_CSV_THREAD,
	MS_CSV_PROCESS,
	MS_CSV_LABEL,
	MS_CSV_OTHER,
	MS_CSV_TIMES = MS_CSV_CAUSE
};

struct ms_csv_header {
	char separator;
	MS_VEC(uint8_t) fields; /* the ms_csv_field of each column */
	bool has[MS_CSV_OTHER];
	enum ms_unit units[MS_CSV_TIMES];
};

/* A row, by field. */
struct ms_csv_fields {
	struct ms_decimal times[MS_CSV_TIMES];
	struct ms_text cells[MS_CSV_OTHER + 1]; /* empty where the row has none */
};

/* What the last digit of one of the row's times is worth. */
static inline int64_t ms_csv_step_ns(const struct ms_csv_header *header,
				     const struct ms_csv_fields *row, enum ms_csv_field field)
{
	return ms_decimal_step_ns(row->times[field], header->units[field]);
}

const char *ms_csv_field_name(enum ms_csv_field field);

/* Whether the line names two time columns, or one with a unit: a header, though perhaps a bad one.
 */
bool ms_csv_is_header(struct ms_text line);
/* Errors name no line. The caller frees `fields`, even after an error. */
struct ms_error *ms_csv_read_header(struct ms_text line, struct ms_csv_header *header);

#endif
