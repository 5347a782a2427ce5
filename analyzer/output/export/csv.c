/* csv.c: the stalls, in the form that the CSV importer reads.
 * .distinct: threads and processes are told apart by their cells, so equal ones get " #2", " #3".
 * .inert:    a cell has no control character, and none starts like a spreadsheet's formula.
 */
#include <inttypes.h>
#include <string.h>

#include "base/copy.h"
#include "base/sort.h"
#include "output/export/escaped_strings.h"
#include "output/export/export.h"
#include "output/format/names.h"

/* The cells of the threads, or of the processes. */
struct column {
	MS_VEC(uint32_t) cells; /* by index; 0 until it is first written */
	struct ms_map uses;	/* process and cell -> how many have asked for it */
};

struct writer {
	const struct ms_view *view;
	FILE *out;
	struct ms_escaped_strings escapes;
	struct column threads, processes;
};

static char *escape_cell(const char *text)
{
	MS_AUTO_FREE char *visible = ms_escape_visibly(text);
	char *cell = visible ? malloc(2 * strlen(visible) + sizeof "\"'\"") : NULL;
	if (!cell)
		return NULL;
	const char *at = visible + strspn(visible, " "), *end = at + strlen(at);
	while (end > at && end[-1] == ' ') /* readers trim cells */
		end--;
	bool quoted = strpbrk(at, "\",;");
	char *to = quoted ? stpcpy(cell, "\"") : cell;
	if (*at && strchr("=+-@", *at))
		*to++ = '\'';
	for (; at < end; *to++ = *at++)
		if (*at == '"')
			*to++ = '"';
	stpcpy(to, quoted ? "\"" : "");
	return cell;
}

static struct ms_error *claim_cell(struct writer *writer, struct column *column, uint32_t process,
				   const char *name, uint32_t *cell)
{
	MS_TRY(ms_escape_text(&writer->escapes, name, cell));
	uint64_t *uses = ms_map_find(&column->uses, ms_pair_key(process, *cell));
	while (uses && ms_map_find(&column->uses, ms_pair_key(process, *cell))) {
		MS_AUTO_FREE char *numbered = NULL;
		MS_TRY(ms_copy_format(&numbered, "%s #%" PRIu64, name, ++*uses));
		MS_TRY(ms_escape_text(&writer->escapes, numbered, cell));
	}
	return ms_map_put(&column->uses, ms_pair_key(process, *cell), 1);
}

static struct ms_error *thread_cell(struct writer *writer, uint32_t index, uint32_t *out)
{
	const struct ms_thread *thread = &writer->view->trace->threads.items[index];
	uint32_t *cell = &writer->threads.cells.items[index];
	if (!*cell) {
		const char *name = ms_view_string(writer->view, thread->name);
		struct ms_number_text id;
		MS_TRY(claim_cell(writer, &writer->threads, thread->process,
				  ms_bare_name(name, thread->id, "thread", &id), cell));
	}
	*out = *cell;
	return NULL;
}

/* The pid comes first, so that --pid works on the file. */
static struct ms_error *process_cell(struct writer *writer, uint32_t index, uint32_t *out)
{
	const struct ms_process *process = &writer->view->trace->processes.items[index];
	uint32_t *cell = &writer->processes.cells.items[index];
	if (!*cell) {
		const char *name = process->pid != MS_UNKNOWN
					   ? ""
					   : ms_view_string(writer->view, process->name);
		struct ms_number_text pid;
		MS_TRY(claim_cell(writer, &writer->processes, 0,
				  ms_bare_name(name, process->pid, "process", &pid), cell));
	}
	*out = *cell;
	return NULL;
}

/* The thread that triggered a pause is left out: a reader would count it as one of the units. */
static struct ms_error *write_stall(struct writer *writer, const struct ms_stall_part *stall)
{
	uint32_t thread = 0, process = 0, label = 0;
	if (!ms_cause_stops_process(stall->cause))
		MS_TRY(thread_cell(writer, stall->thread, &thread));
	MS_TRY(process_cell(writer, stall->process, &process));
	MS_TRY(ms_escape(&writer->escapes, stall->label, &label));
	fprintf(writer->out, "%" PRId64 ",%" PRId64 ",%s,%s,%s,%s\n", stall->start_ns,
		stall->end_ns - stall->start_ns, ms_cause_name(stall->cause),
		ms_escaped(&writer->escapes, thread), ms_escaped(&writer->escapes, process),
		ms_escaped(&writer->escapes, label));
	return NULL;
}

static struct ms_error *write_rows(struct writer *writer)
{
	const struct ms_view *view = writer->view;
	MS_TRY(ms_vec_resize(&writer->threads.cells, view->trace->threads.count));
	MS_TRY(ms_vec_resize(&writer->processes.cells, view->trace->processes.count));
	fputs("start_ns,duration_ns,cause,thread,process,label\n", writer->out);
	MS_AUTO_VEC(struct ms_stall_part) rows = { 0 };
	ms_stalls_each (stall, view, .causes = MS_CAUSES_EVERY)
		if (ms_cause_stops_process(stall->cause) || ms_is_unit(view->trace, stall->thread))
			MS_TRY(ms_vec_push(&rows, *stall));
	MS_TRY(ms_vec_sort_by(&rows, start_ns));
	ms_vec_each (row, &rows)
		MS_TRY(write_stall(writer, row));
	return NULL;
}

static void free_column(struct column *column)
{
	ms_vec_free(&column->cells);
	ms_map_free(&column->uses);
}

static struct ms_error *write_csv(const struct ms_export *job)
{
	struct writer writer = { .view = &job->analysis->view,
				 .out = job->out,
				 .escapes = { .source = &job->analysis->view.trace->symbols,
					      .escape = escape_cell } };
	struct ms_error *err = write_rows(&writer);
	ms_escaped_strings_free(&writer.escapes);
	free_column(&writer.threads);
	free_column(&writer.processes);
	return err;
}

const struct ms_exporter ms_export_csv = {
	.subject = "stalls",
	.needs = MS_CAUSES_EVERY | MS_SEES_WAITS,
	.required = MS_CAUSES_EVERY,
	.write = write_csv,
};
