/* record.h: runs a program under the collector, and writes its trace while it runs.
 * .undisturbed: the program gets the caller's descriptors, signal mask and dispositions, and its
 *               environment with two additions. Once it has started, no failure here stops it.
 */
#ifndef MS_RECORD_RECORD_H
#define MS_RECORD_RECORD_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum ms_record_status {
	MS_RECORD_TIMED_OUT = 124,
	MS_RECORD_FAILED = 125,
	MS_RECORD_CANNOT_RUN = 126,
	MS_RECORD_NOT_FOUND = 127,
	MS_RECORD_SIGNALLED = 128, /* plus the signal's number */
};

struct ms_record_options {
	char *const *command; /* ends with NULL */
	const char *output;
	bool full_locks;
	bool stdout_to_stderr;
	int64_t timeout_ns; /* 0 for none */
	int64_t buffer_mib; /* 0 for the default */
	/* Hears, as it happens, of anything that will be missing from the trace. May be NULL. */
	void (*warn)(const char *sentence);
};

struct ms_record_result {
	int status; /* the program's, as a shell reports it, or an ms_record_status */
	bool timed_out;
	int interrupted_by; /* the last signal that asked the recording to stop, or 0 */
	int64_t duration_ns, file_size, pauses, waits;
};

/* `result->status` is set even after an error. */
struct ms_error *ms_record(const struct ms_record_options *options,
			   struct ms_record_result *result);

#endif
