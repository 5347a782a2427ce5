/* cells.h: splitting a row of CSV, and reading numbers as spreadsheets write them.
 * .one-mark: a file has one decimal mark. A cell that could be read either way (1,234) follows the
 *            other cells; if they disagree with it or cannot settle it, that is reported.
 */
#ifndef MS_IMPORT_CSV_CELLS_H
#define MS_IMPORT_CSV_CELLS_H

#include "import/text/lines.h"
#include "import/text/number.h"

#define MS_CSV_MAX_COLUMNS 16384

struct ms_csv_row {
	MS_VEC(struct ms_text) cells; /* trimmed, without their outer quotes; "" stays doubled */
	bool open_quote;	      /* the text ended inside quotes */
	bool stray_quote;	      /* text follows a closing quote */
};

/* Stops after MS_CSV_MAX_COLUMNS + 1 cells. */
struct ms_error *ms_csv_split(struct ms_text text, char separator, struct ms_csv_row *row);

/* Interns a cell: undoubles quotes, and drops the apostrophe that guards against a formula. */
struct ms_error *ms_csv_add_text(struct ms_symbols *symbols, struct ms_text cell, uint32_t *id);

/* What the cells so far say of the decimal mark. */
struct ms_csv_marks {
	char known;   /* '.' or ',', or 0 */
	char assumed; /* a mark that was read as decimal with no proof, or 0 */
	uint64_t known_line, assumed_line;
};

/* Takes a sign, grouped digits, either decimal mark and an exponent. Errors name no line. */
struct ms_error *ms_csv_number(struct ms_csv_marks *marks, struct ms_text cell, uint64_t line,
			       struct ms_decimal *out);

/* Notes the mark, if none is known yet and the cell is a number that proves one. */
void ms_csv_learn_mark(struct ms_csv_marks *marks, struct ms_text cell, uint64_t line);

/* After the last row: refuses, or warns of, a mark that nothing has settled. */
struct ms_error *ms_csv_settle_marks(const struct ms_csv_marks *marks, char separator,
				     struct ms_trace *trace);

#endif
