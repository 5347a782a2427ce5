#include "import/import.h"

#include <string.h>

#include "import/text/lines.h"

static struct ms_error *read_text(struct ms_input *input, struct ms_trace *trace)
{
	MS_CLEANUP(ms_lines_close) struct ms_lines lines = { 0 };
	MS_TRY(ms_lines_open(&lines, input));
	while (!lines.done) {
		MS_TRY(ms_lines_next(&lines));
		for (const struct ms_importer *const *importer = ms_importers; *importer;
		     importer++) {
			if ((*importer)->starts_at && (*importer)->starts_at(lines.line)) {
				trace->format = (*importer)->name;
				return (*importer)->read_lines(&lines, trace);
			}
		}
	}
	return ms_error_new(MS_ERR_FORMAT, "not a trace, log or profile that mutscope reads "
					   "(`mutscope --help` lists the formats)");
}

static struct ms_error *read_any(struct ms_input *input, unsigned needs, struct ms_trace *trace)
{
	struct ms_reader head;
	MS_TRY(ms_input_peek(input, MS_SNIFF_SIZE, &head));
	if (!head.size)
		return ms_error_new(MS_ERR_FORMAT, "the file is empty");
	size_t size = head.size < MS_SNIFF_SIZE ? head.size : MS_SNIFF_SIZE;
	for (const struct ms_importer *const *importer = ms_importers; *importer; importer++) {
		if ((*importer)->sniff && (*importer)->sniff(head.data, size)) {
			trace->format = (*importer)->name;
			return (*importer)->read(input, needs, trace);
		}
	}
	return read_text(input, trace);
}

struct ms_error *ms_import_input(struct ms_input *input, unsigned needs, struct ms_trace *trace)
{
	ms_trace_init(trace);
	MS_TRY(read_any(input, needs, trace));
	if (ms_input_was_cut(input)) {
		trace->complete = false;
		MS_TRY(ms_trace_warn(trace,
				     "The compressed data is cut short, so its end is missing."));
	}
	return ms_trace_finish(trace);
}

struct ms_error *ms_import_path(const char *path, unsigned needs, struct ms_trace *trace)
{
	ms_trace_init(trace);
	MS_CLEANUP(ms_input_close) struct ms_input *input = NULL;
	struct ms_error *err = ms_input_open(path, &input) ?: ms_import_input(input, needs, trace);
	return err ? ms_error_wrap(err, "%s", strcmp(path, "-") ? path : "standard input") : NULL;
}
