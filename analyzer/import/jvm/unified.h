/* unified.h: the lines of -Xlog, from JDK 9 on. A record is one line, stamped at its end. */
#ifndef MS_IMPORT_JVM_UNIFIED_H
#define MS_IMPORT_JVM_UNIFIED_H

#include "import/jvm/decorators.h"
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
	uint64_t shape; /* of its decorators */
	/* The last, which the next may turn out to contain, to lie in or to repeat. */
	struct ms_unified_pause pause;
};

enum ms_unified_kind {
	MS_UNIFIED_UNKNOWN, /* nothing in the text shows that a JVM wrote it */
	MS_UNIFIED_DETAIL,
	MS_UNIFIED_BANNER,
	MS_UNIFIED_PAUSE,
	MS_UNIFIED_SAFEPOINT,
	MS_UNIFIED_STALL,
	MS_UNIFIED_LOSS,
	MS_UNIFIED_DAMAGED,
};

struct ms_unified_line {
	struct ms_decorators decorators;
	enum ms_unified_kind kind;
	int64_t id, duration_ns, lost_lines;
	struct ms_text label, heap, thread; /* a banner's label is the collector */
	struct ms_text sequel;		    /* a line that was written on after a cut-off one */
};

/* Fails if the line has neither decorators nor a record. */
bool ms_unified_parse(struct ms_text text, struct ms_unified_line *line);
struct ms_error *ms_unified_read(struct ms_runs *runs, struct ms_unified *unified,
				 struct ms_jvm_stops *stops, const struct ms_unified_line *line);

#endif
