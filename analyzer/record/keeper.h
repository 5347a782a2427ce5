/* keeper.h: keeps the trace file to the recent past, or to everything.
 * .relay:  successors, each begun later than the last, get the same chunks as the file. One takes
 *          the file's name as soon as it holds enough. So nothing is ever copied or cut, and a
 *          reader always finds a whole trace.
 * .length: a successor begins every three quarters of `keep_ns`, so the file holds from once to
 *          1.75 times that. The last quarter is for chunks that come late.
 */
#ifndef MS_RECORD_KEEPER_H
#define MS_RECORD_KEEPER_H

#include "record/draft.h"
#include "record/trace_file.h"

#define MS_MAX_SUCCESSORS 2

struct ms_successor {
	struct ms_draft draft;
	struct ms_trace_file file; /* on the draft's descriptor */
};

struct ms_keeper {
	struct ms_trace_file file;
	int64_t keep_ns; /* 0 for everything */
	int64_t lost_events;
	char *real_path;
	mode_t mode;
	struct ms_successor successors[MS_MAX_SUCCESSORS]; /* oldest first */
	size_t successor_count;
	int64_t newest_start_ns;
};

/* After an error there is nothing to close. */
struct ms_error *ms_keeper_open(struct ms_keeper *keeper, const char *path, int64_t keep_ns);
/* Whether a chunk that starts at this time should restart, so that a successor can begin. */
bool ms_keeper_wants_restart(const struct ms_keeper *keeper, int64_t start_ns);
/* After an error, the next chunk must restart. */
struct ms_error *ms_keeper_append(struct ms_keeper *keeper, const struct ms_chunk *chunk);
struct ms_error *ms_keeper_close(struct ms_keeper *keeper);

#endif
