/* trace_file.h: the file that a recording grows in.
 * .whole: it always ends at the end of a chunk, so it can be read at any moment.
 * .kept:  an older file of the same name is untouched until the first chunk is written.
 */
#ifndef MS_RECORD_TRACE_FILE_H
#define MS_RECORD_TRACE_FILE_H

#include "record/writer.h"

struct ms_trace_file {
	const char *path;
	int fd;
	bool created, begun;
	int64_t size, lost_events;
};

struct ms_error *ms_trace_file_open(struct ms_trace_file *file, const char *path);

/* If this fails, the chunk's events are counted in the file's header, which needs no more room. */
struct ms_error *ms_trace_file_append(struct ms_trace_file *file, const struct ms_bytes *chunk,
				      int64_t events);

/* Removes a new file that nothing was written to. */
struct ms_error *ms_trace_file_close(struct ms_trace_file *file);

#endif
