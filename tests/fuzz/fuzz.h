/* fuzz.h: what every fuzz target shares. A target is NAME_fuzz.c, with seeds in seeds/NAME/. */
#pragma once

#include <stdlib.h>

#include "import/log/log.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline struct ms_error *fuzz_read(const struct ms_importer *importer, struct ms_input *input,
					 struct ms_reader head, struct ms_trace *trace)
{
	if (importer->sniff) {
		importer->sniff(head.data, head.size < MS_SNIFF_SIZE ? head.size : MS_SNIFF_SIZE);
		return importer->read(input, MS_SEES_ALL | MS_WAKEUPS, trace);
	}
	MS_CLEANUP(ms_log_close) struct ms_log log = { 0 };
	MS_TRY(ms_log_open(&log, input, trace) ?: ms_log_next(&log));
	if (log.done)
		return NULL;
	log.importer = importer;
	log.importers = ms_importers;
	importer->starts_at(log.message.text);
	return importer->read_lines(&log, trace);
}

/* Any bytes must yield an error or a valid trace, whether or not the importer would claim them. */
static inline int fuzz_part(const struct ms_importer *importer, struct ms_span wanted,
			    const uint8_t *data, size_t size)
{
	MS_CLEANUP(ms_input_close) struct ms_input *input = NULL;
	MS_CLEANUP(ms_trace_free) struct ms_trace trace;
	ms_trace_init(&trace);
	trace.wanted = wanted;
	struct ms_reader head = { 0 };
	struct ms_error *err = ms_input_open_memory(data, size, &input)
				       ?: ms_input_peek(input, MS_SNIFF_SIZE, &head);
	if (!err && head.size) {
		err = fuzz_read(importer, input, head, &trace) ?: ms_trace_finish(&trace);
		if (!err && !ms_trace_check(&trace))
			abort();
	}
	ms_error_free(err);
	return 0;
}

static inline int fuzz_importer(const struct ms_importer *importer, const uint8_t *data,
				size_t size)
{
	return fuzz_part(importer, (struct ms_span){ 0, MS_TIME_MAX }, data, size);
}

/* The whole of an importer's target: FUZZ_IMPORTER(ms_import_csv) */
#define FUZZ_IMPORTER(importer)                                                                    \
	extern const struct ms_importer importer;                                                  \
	int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)                               \
	{                                                                                          \
		return fuzz_importer(&(importer), data, size);                                     \
	}
