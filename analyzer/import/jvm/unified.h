/* unified.h: the lines of -Xlog, from JDK 9 on. A record is one line, stamped at its end. */
#ifndef MS_IMPORT_JVM_UNIFIED_H
#define MS_IMPORT_JVM_UNIFIED_H

#include "import/jvm/message.h"
#include "import/jvm/stops.h"

struct ms_unified_pause {
	struct ms_stamp stamp;
	int64_t id, duration_ns;
	uint64_t position; /* of its line; 0 if there is no pause */
	size_t index;	   /* among the trace's stalls */
	uint32_t label;
	char heap[32]; /* like "74M->10M(92M)", padded with NULs */
};

/* What is remembered of one JVM. A zeroed one is ready for use. */
struct ms_unified {
	uint64_t shape;	   /* of its decorators */
	bool writes_exact; /* see ms_unified_line */
	/* The last, which the next may turn out to contain, to lie in or to repeat. */
	struct ms_unified_pause pause;
};

struct ms_error *ms_unified_read(struct ms_runs *runs, struct ms_unified *unified,
				 struct ms_jvm_stops *stops, const struct ms_unified_line *line);

#endif
