/* message.h: what one line of -Xlog says.
 * .intruded: the program's output may land anywhere in a line, and break it in two. A figure is
 *            read only where the JVM puts it, and what is left of a record counts as damaged.
 */
#ifndef MS_IMPORT_JVM_MESSAGE_H
#define MS_IMPORT_JVM_MESSAGE_H

#include "import/jvm/decorators.h"

enum ms_unified_kind {
	MS_UNIFIED_UNKNOWN, /* nothing in the text shows that a JVM wrote it */
	MS_UNIFIED_DETAIL,
	MS_UNIFIED_START, /* announces a pause or stall or, without tags, is the first half of one
			   */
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
	bool is_exact; /* the duration has three decimals, as the JVM writes it */
	struct ms_text label, heap, thread; /* a banner's label is the collector */
	struct ms_text sequel;		    /* a line that was written on after a cut-off one */
};

/* Fails if the line has neither decorators nor a record. */
bool ms_unified_parse(struct ms_text text, struct ms_unified_line *line);
/* Whether the text ends in a duration as the JVM writes it. */
bool ms_unified_ends_in_duration(struct ms_text text);

#endif
