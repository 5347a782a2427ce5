/* wrappers.h: takes off what log collectors put around a program's lines: journald and syslog,
 * Kubernetes (CRI files, and kubectl's prefixes), Docker's JSON files, and docker compose.
 * .clean: colour codes go, and no-break spaces, which pasting leaves, become spaces.
 * .whole: a line that the collector split comes out once, joined, with its last part.
 */
#ifndef MS_IMPORT_LOG_WRAPPERS_H
#define MS_IMPORT_LOG_WRAPPERS_H

#include "base/vec.h"
#include "import/log/stamp.h"

/* A line as the program wrote it, and what its wrapper said. */
struct ms_message {
	struct ms_text text;
	struct ms_stamp received;
	uint64_t writer; /* tells programs apart; 0 if the wrapper does not */
	int64_t pid;	 /* or MS_UNKNOWN */
};

/* A zeroed one is ready for use. */
struct ms_wrappers {
	MS_VEC(char) parts[2]; /* the unfinished line of stdout, and of stderr */
	MS_VEC(char) cleaned;
	struct json_t *json;
};

/* `message` is good until the next call. It is not `whole` if more parts are to come. */
struct ms_error *ms_unwrap(struct ms_wrappers *wrappers, struct ms_text line,
			   struct ms_message *message, bool *whole);
/* At the end of a file: yields a line whose last part never came, while there is one. */
bool ms_unwrap_leftover(struct ms_wrappers *wrappers, struct ms_message *message);
void ms_wrappers_free(struct ms_wrappers *wrappers);

#endif
