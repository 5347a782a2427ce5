#include "import/import.h"

#include <string.h>

static struct ms_error *read_any(struct ms_input *input, unsigned needs, struct ms_trace *trace)
{
	struct ms_reader head;
	MS_TRY(ms_input_peek(input, MS_SNIFF_SIZE, &head));
	if (!head.size)
		return ms_error_new(MS_ERR_FORMAT, "the file is empty");
	size_t size = head.size < MS_SNIFF_SIZE ? head.size : MS_SNIFF_SIZE;
	for (const struct ms_importer *const *importer = ms_importers; *importer; importer++) {
		if ((*importer)->sniff(head.data, size)) {
			trace->format = (*importer)->name;
			return (*importer)->read(input, needs, trace);
		}
	}
	return ms_error_new(MS_ERR_FORMAT, "not a trace, log or profile that mutscope reads "
					   "(`mutscope --help` lists the formats)");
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
