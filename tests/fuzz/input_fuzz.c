/* Any input, as the command reads it: decompression, detection, and the importer that claims it. */
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	MS_CLEANUP(ms_input_close) struct ms_input *input = NULL;
	MS_CLEANUP(ms_trace_free) struct ms_trace trace = { 0 };
	struct ms_error *err = ms_input_open_memory(data, size, &input)
				       ?: ms_import_input(input, MS_SEES_ALL, &trace);
	if (!err && !ms_trace_check(&trace))
		abort();
	ms_error_free(err);
	return 0;
}
