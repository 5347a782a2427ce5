/* csv.c: stalls as CSV, the way in for any runtime.
 * .mentioned: a cause counts as observed only if some row has it.
 * .two-ways:  a row of plain numbers and bare words is read in one pass; any other row, and so
 *             every fault, takes the general way. Both fill the same `struct row`.
 */
#include <inttypes.h>
#include <strings.h>

#include "base/duration.h"
#include "import/csv/header.h"
#include "import/log/log.h"

struct row {
	struct ms_decimal times[MS_CSV_TIMES];
	struct ms_text cells[MS_CSV_OTHER]; /* empty where the row has none */
};

struct csv {
	struct ms_lines *lines;
	struct ms_trace *trace;
	struct ms_csv_header header;
	struct ms_csv_marks marks;
	struct ms_csv_row split;
	MS_VEC(char) joined; /* a row whose quotes span lines */
	uint64_t row_line;
	size_t usual_cells; /* in the row before */
	bool looked_ahead;
	unsigned causes;
	struct ms_map processes; /* name -> index */
	struct ms_map threads;	 /* process and name -> index */
};

static inline bool find_cause(struct ms_text cell, enum ms_cause *out)
{
	*out = MS_CAUSE_STW;
	if (ms_text_is_empty(cell) || ms_text_is(cell, "stw"))
		return true;
	for (; *out < MS_CAUSE_COUNT; ++*out) {
		const char *name = ms_cause_name(*out);
		if ((*cell.at | ' ') == *name && ms_text_size(cell) == strlen(name) &&
		    strncasecmp(cell.at, name, ms_text_size(cell)) == 0)
			return true;
	}
	return false;
}

static int64_t number_or_unknown(const char *name)
{
	struct ms_text text = ms_text_of(name);
	int64_t number;
	return ms_take_integer(&text, &number) && ms_text_is_empty(text) ? number : MS_UNKNOWN;
}

static struct ms_error *find_process(struct csv *csv, struct ms_text cell, uint32_t *index)
{
	uint32_t name;
	MS_TRY(ms_csv_add_text(&csv->trace->symbols, cell, &name));
	const uint64_t *known = ms_map_find(&csv->processes, name);
	if (known) {
		*index = (uint32_t)*known;
		return NULL;
	}
	const char *text = ms_trace_string(csv->trace, name);
	MS_TRY(ms_trace_add_process(csv->trace, text, 0, index));
	csv->trace->processes.items[*index].pid = number_or_unknown(text);
	return ms_map_put(&csv->processes, name, *index);
}

static struct ms_error *find_thread(struct csv *csv, uint32_t process, struct ms_text cell,
				    uint32_t *index)
{
	uint32_t name;
	MS_TRY(ms_csv_add_text(&csv->trace->symbols, cell, &name));
	const uint64_t *known = ms_map_find(&csv->threads, ms_pair_key(process, name));
	if (known) {
		*index = (uint32_t)*known;
		return NULL;
	}
	const char *text = ms_trace_string(csv->trace, name);
	MS_TRY(ms_trace_add_thread(csv->trace, process, text, MS_THREAD_UNIT, index));
	csv->trace->threads.items[*index].id = number_or_unknown(text);
	return ms_map_put(&csv->threads, ms_pair_key(process, name), *index);
}

static inline struct ms_error *time_of(const struct csv *csv, const struct row *row,
				       enum ms_csv_field field, int64_t *out_ns)
{
	if (ms_text_is_empty(row->cells[field]))
		return ms_error_new(MS_ERR_FORMAT, "the %s is missing", ms_csv_field_name(field));
	if (!ms_decimal_ns(row->times[field], csv->header.units[field], out_ns))
		return ms_error_new(MS_ERR_FORMAT,
				    "the %s '%.*s' is more than 70 years; is its unit right?",
				    ms_csv_field_name(field), MS_TEXT_QUOTE(row->cells[field]));
	return NULL;
}

static inline int64_t step_of(const struct csv *csv, const struct row *row, enum ms_csv_field field)
{
	return ms_decimal_step_ns(row->times[field], csv->header.units[field]);
}

/* A row with both a duration and an end may be off by their rounding, and no more. */
static struct ms_error *check_end(const struct csv *csv, const struct row *row, int64_t end_ns)
{
	int64_t stated_ns = 0;
	MS_TRY(time_of(csv, row, MS_CSV_END, &stated_ns));
	int64_t slack_ns = step_of(csv, row, MS_CSV_START) + step_of(csv, row, MS_CSV_DURATION) +
			   step_of(csv, row, MS_CSV_END) + (end_ns >> 50); /* a double's rounding */
	if (imaxabs(stated_ns - end_ns) > slack_ns)
		return ms_error_new(MS_ERR_FORMAT, "the end is not the start plus the duration");
	return NULL;
}

static inline struct ms_error *read_span(struct csv *csv, const struct row *row,
					 struct ms_stall *stall)
{
	bool has_end = !ms_text_is_empty(row->cells[MS_CSV_END]);
	MS_TRY(time_of(csv, row, MS_CSV_START, &stall->start_ns));
	int64_t step_ns = step_of(csv, row, MS_CSV_START);
	if (step_ns < csv->trace->resolution_ns)
		csv->trace->resolution_ns = step_ns;
	if (ms_text_is_empty(row->cells[MS_CSV_DURATION]) &&
	    (has_end || !csv->header.has[MS_CSV_DURATION])) {
		MS_TRY(time_of(csv, row, MS_CSV_END, &stall->end_ns));
		if (stall->end_ns < stall->start_ns)
			return ms_error_new(MS_ERR_FORMAT, "the end is before the start");
		return NULL;
	}
	MS_TRY(time_of(csv, row, MS_CSV_DURATION, &stall->end_ns));
	stall->end_ns += stall->start_ns;
	if (stall->end_ns > MS_TIME_MAX)
		return ms_error_new(MS_ERR_FORMAT, "the end is more than 70 years from time 0");
	return has_end ? check_end(csv, row, stall->end_ns) : NULL;
}

static inline struct ms_error *add_stall(struct csv *csv, const struct row *row)
{
	const struct ms_text *cells = row->cells;
	__auto_type stalls = &csv->trace->stalls;
	MS_TRY(ms_vec_reserve(stalls, stalls->count + 1));
	/* Filled in place: copying fields just written would hold up the processor. */
	struct ms_stall *stall = &stalls->items[stalls->count];
	*stall = (struct ms_stall){ .thread = MS_NONE };
	MS_TRY(read_span(csv, row, stall));
	enum ms_cause cause;
	if (!find_cause(cells[MS_CSV_CAUSE], &cause))
		return ms_error_new(MS_ERR_FORMAT,
				    "'%.*s' is not a cause; choose from stw, safepoint, assist, "
				    "sweep, background and lock",
				    MS_TEXT_QUOTE(cells[MS_CSV_CAUSE]));
	stall->cause = cause;
	if (csv->header.has[MS_CSV_PROCESS] || !csv->trace->processes.count)
		MS_TRY(find_process(csv, cells[MS_CSV_PROCESS], &stall->process));
	if (!ms_text_is_empty(cells[MS_CSV_THREAD]))
		MS_TRY(find_thread(csv, stall->process, cells[MS_CSV_THREAD], &stall->thread));
	else if (!ms_cause_stops_process(cause))
		return ms_error_new(MS_ERR_FORMAT, "a stall of cause %s needs a thread",
				    ms_cause_name(cause));
	if (!ms_text_is_empty(cells[MS_CSV_LABEL]))
		MS_TRY(ms_csv_add_text(&csv->trace->symbols, cells[MS_CSV_LABEL], &stall->label));
	csv->causes |= MS_CAUSE_BIT(cause);
	stalls->count++;
	return NULL;
}

/* Fails on anything but a full row of plain cells. */
static inline bool split_plain(const struct csv *csv, struct ms_text text, struct row *row)
{
	char separator = csv->header.separator;
	char mark = (char)(csv->marks.known ?: csv->marks.assumed);
	char usable_mark = (char)(mark == separator ? '.' : mark ?: '.');
	const uint8_t *field = csv->header.fields.items,
		      *last = field + csv->header.fields.count - 1;
	for (;; field++) {
		const char *start = text.at;
		if (*field < MS_CSV_TIMES) {
			struct ms_decimal *time = &row->times[*field];
			if (!ms_take_decimal_with(&text, usable_mark, time))
				return false;
			/* Only the general way may learn the mark, or meet the other one. */
			if (time->exponent && (!csv->marks.known || time->exponent > 0 ||
					       text.at[time->exponent - 1] != mark))
				return false;
			row->cells[*field] = (struct ms_text){ start, text.at };
		} else {
			while (text.at < text.end && *text.at != separator && *text.at != '"')
				text.at++;
			if (*field != MS_CSV_OTHER)
				row->cells[*field] =
					ms_text_trim((struct ms_text){ start, text.at });
		}
		if (field == last)
			return ms_text_is_empty(text);
		if (!ms_take_char(&text, separator))
			return false;
	}
}

static struct ms_error *join_line(struct csv *csv, size_t *quotes)
{
	struct ms_text line = csv->lines->line, before;
	size_t size = ms_text_size(line), total = csv->joined.count + size + 1;
	if (total > MS_LINE_MAX)
		return ms_error_new(MS_ERR_FORMAT, "a quote is not closed within %d MiB",
				    MS_LINE_MAX >> 20);
	MS_TRY(ms_vec_reserve(&csv->joined, total));
	memcpy(csv->joined.items + csv->joined.count, line.at, size);
	csv->joined.items[total - 1] = '\n';
	csv->joined.count = total;
	while (ms_take_until(&line, '"', &before))
		++*quotes;
	return NULL;
}

/* Splits the current line, and those that a quoted cell runs on to. */
static struct ms_error *split_any(struct csv *csv)
{
	MS_TRY(ms_csv_split(csv->lines->line, csv->header.separator, &csv->split));
	if (!csv->split.open_quote || csv->lines->unended)
		return NULL;
	size_t quotes = 0;
	csv->joined.count = 0;
	MS_TRY(join_line(csv, &quotes));
	for (quotes = 1; quotes % 2;) {
		MS_TRY(ms_lines_next(csv->lines));
		if (csv->lines->done)
			return ms_error_new(MS_ERR_FORMAT, "a quote is never closed");
		MS_TRY(join_line(csv, &quotes));
	}
	struct ms_text text = { csv->joined.items, csv->joined.items + csv->joined.count - 1 };
	return ms_csv_split(text, csv->header.separator, &csv->split);
}

static bool row_is_empty(const struct ms_csv_row *split, size_t from)
{
	for (size_t i = from; i < split->cells.count; i++)
		if (!ms_text_is_empty(split->cells.items[i]))
			return false;
	return true;
}

/* Whether a last line without a line end shows that it was cut off, as many a whole one has none.
 */
static bool row_is_cut(const struct csv *csv)
{
	size_t count = csv->split.cells.count;
	if (!csv->lines->unended || count > csv->header.fields.count)
		return false;
	if (csv->split.open_quote || ms_input_was_cut(csv->lines->input))
		return true;
	struct ms_text last = csv->split.cells.items[count - 1];
	enum ms_csv_field field = csv->header.fields.items[count - 1];
	bool is_short = count < csv->usual_cells;
	if (field != MS_CSV_CAUSE)
		return is_short ||
		       (field < MS_CSV_TIMES && ms_text_is_empty(last) &&
			!(csv->header.has[MS_CSV_DURATION] && csv->header.has[MS_CSV_END]));
	for (enum ms_cause cause = 0; cause < MS_CAUSE_COUNT; cause++) {
		const char *name = ms_cause_name(cause);
		if (ms_text_is(last, name))
			return is_short && !ms_cause_stops_process(cause);
		if (!ms_text_is_empty(last) && strncmp(name, last.at, ms_text_size(last)) == 0)
			return true;
	}
	return is_short && ms_text_is_empty(last);
}

/* Files that were joined repeat their header. */
static struct ms_error *check_repeated_header(const struct csv *csv)
{
	const struct ms_csv_header *first = &csv->header;
	struct ms_csv_header again = { 0 };
	struct ms_error *err = ms_csv_read_header(csv->lines->line, &again);
	if (!err && (again.fields.count != first->fields.count ||
		     memcmp(again.fields.items, first->fields.items, first->fields.count) != 0 ||
		     memcmp(again.units, first->units, sizeof first->units) != 0))
		err = ms_error_new(MS_ERR_FORMAT, "a second header differs from the first");
	ms_vec_free(&again.fields);
	return err;
}

/* Settles the decimal mark, if it can, from the rows that are already buffered: early times are
 * small, and 1,200 says less than the 1,200,000 that follows. */
static struct ms_error *look_ahead(struct csv *csv)
{
	struct ms_csv_row split = { 0 };
	struct ms_text rest = csv->lines->unread, line = csv->lines->line;
	struct ms_error *err = NULL;
	uint64_t number = csv->lines->number;
	do {
		ms_take_last(&line, "\r");
		err = ms_csv_split(line, csv->header.separator, &split);
		for (size_t i = 0; i < split.cells.count && i < csv->header.fields.count; i++)
			if (csv->header.fields.items[i] < MS_CSV_TIMES)
				ms_csv_learn_mark(&csv->marks, split.cells.items[i], number);
		number++;
	} while (!err && !csv->marks.known && ms_take_until(&rest, csv->lines->newline, &line));
	ms_vec_free(&split.cells);
	csv->looked_ahead = true;
	return err;
}

static struct ms_error *read_cells(struct csv *csv, struct row *row)
{
	const struct ms_csv_row *split = &csv->split;
	size_t columns = csv->header.fields.count;
	if (split->stray_quote || split->open_quote)
		return ms_error_new(MS_ERR_FORMAT, "a quote is out of place");
	if (!row_is_empty(split, columns))
		return ms_error_new(
			MS_ERR_FORMAT,
			"more cells than the header's %zu; quote a cell that holds '%c'", columns,
			csv->header.separator);
	for (size_t i = 0; i < columns; i++) {
		enum ms_csv_field field = csv->header.fields.items[i];
		if (field == MS_CSV_OTHER)
			continue;
		struct ms_text cell =
			i < split->cells.count ? split->cells.items[i] : ms_text_of("");
		row->cells[field] = cell;
		if (field >= MS_CSV_TIMES || ms_text_is_empty(cell))
			continue;
		struct ms_error *err =
			ms_csv_number(&csv->marks, cell, csv->row_line, &row->times[field]);
		if (err)
			return ms_error_wrap(err, "%s", ms_csv_field_name(field));
	}
	return NULL;
}

static struct ms_error *read_any_row(struct csv *csv, struct row *row)
{
	if (ms_text_starts(csv->lines->line, "# "))
		return NULL;
	MS_TRY(split_any(csv));
	if (row_is_empty(&csv->split, 0))
		return NULL;
	if (row_is_cut(csv)) {
		csv->trace->complete = false;
		return ms_trace_warn(csv->trace, "Line %" PRIu64 " is cut off, and was left out.",
				     csv->row_line);
	}
	csv->usual_cells = csv->split.cells.count;
	if (!csv->looked_ahead)
		MS_TRY(look_ahead(csv));
	struct ms_error *err = read_cells(csv, row);
	if (err && ms_csv_is_header(csv->lines->line)) {
		ms_error_free(err);
		return check_repeated_header(csv);
	}
	return err ?: add_stall(csv, row);
}

static struct ms_error *read_rows(struct csv *csv)
{
	struct ms_lines *lines = csv->lines;
	struct row row = { 0 };
	for (size_t i = 0; i < MS_COUNT_OF(row.cells); i++)
		row.cells[i] = ms_text_of("");
	csv->row_line = lines->number;
	struct ms_error *err = ms_csv_read_header(lines->line, &csv->header);
	csv->usual_cells = csv->header.fields.count;
	while (!err) {
		MS_TRY(ms_lines_next(lines));
		if (lines->done)
			return NULL;
		csv->row_line = lines->number;
		bool plain = !lines->unended && split_plain(csv, lines->line, &row);
		err = plain ? add_stall(csv, &row) : read_any_row(csv, &row);
	}
	return ms_error_wrap(err, "line %" PRIu64, csv->row_line);
}

static struct ms_error *state_what_was_observed(struct csv *csv)
{
	struct ms_trace *trace = csv->trace;
	if (!trace->stalls.count) {
		uint32_t index;
		trace->resolution_ns = 1;
		MS_TRY(find_process(csv, ms_text_of(""), &index));
		MS_TRY(ms_trace_warn(trace, "The CSV has a header but no rows."));
	}
	ms_vec_each (process, &trace->processes)
		process->observed = csv->causes | MS_SEES_TIME;
	MS_TRY(ms_trace_explain_gap(trace, MS_CAUSES_ALL & ~csv->causes,
				    "A CSV shows only the causes that its rows have; a row of "
				    "length 0 would say that a cause had no stalls."));
	return ms_trace_explain_gap(trace, MS_SEES_WAITS,
				    "A CSV names no locks or stacks; `mutscope record` does.");
}

static struct ms_error *read_csv(struct ms_log *log, struct ms_trace *trace)
{
	struct csv csv = { .lines = &log->lines, .trace = trace };
	trace->resolution_ns = MS_SECOND;
	struct ms_error *err = read_rows(&csv)
				       ?: ms_csv_settle_marks(&csv.marks, csv.header.separator, trace)
				       ?: state_what_was_observed(&csv);
	ms_vec_free(&csv.header.fields);
	ms_vec_free(&csv.split.cells);
	ms_vec_free(&csv.joined);
	ms_map_free(&csv.processes);
	ms_map_free(&csv.threads);
	return err;
}

const struct ms_importer ms_import_csv = {
	.name = "csv",
	.title = "CSV",
	.summary = "stalls as CSV, from any runtime",
	.starts_at = ms_csv_is_header,
	.read_lines = read_csv,
};
