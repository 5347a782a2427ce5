/* decorators.h: the bracketed fields that open a line of -Xlog. Any may be absent, so each is told
 * by its shape.
 */
#ifndef MS_IMPORT_JVM_DECORATORS_H
#define MS_IMPORT_JVM_DECORATORS_H

#include "import/log/stamp.h"

struct ms_decorators {
	struct ms_stamp stamp;
	struct ms_text tags; /* empty if there are none */
	int64_t numbers[2];  /* the pid and the tid; one alone may be either */
	size_t number_count;
	uint64_t shape; /* equal for lines with the same kinds of field, both first or not */
};

/* Takes the first run of fields that holds a time or a gc tag, and all before it. */
bool ms_take_decorators(struct ms_text *line, struct ms_decorators *out);

/* Whether the tags say that the line is about collection or safepoints. */
bool ms_decorators_are_gc(const struct ms_decorators *decorators);

#endif
