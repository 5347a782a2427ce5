/* cause.h: why a program could not run.
 * .precedence: where stalls overlap, an instant counts for the included cause with the least value.
 */
#ifndef MS_MODEL_CAUSE_H
#define MS_MODEL_CAUSE_H

#include <stdbool.h>

#include "base/error.h"

enum ms_cause {
	MS_CAUSE_STW,
	MS_CAUSE_SAFEPOINT,
	MS_CAUSE_ASSIST,
	MS_CAUSE_SWEEP,
	MS_CAUSE_BACKGROUND,
	MS_CAUSE_LOCK,
	MS_CAUSE_COUNT
};

/* A set of causes is a mask of these bits. */
#define MS_CAUSE_BIT(cause) (1U << (cause))
#define MS_CAUSES_ALL (MS_CAUSE_BIT(MS_CAUSE_COUNT) - 1)
#define MS_CAUSES_GC                                                                               \
	(MS_CAUSES_ALL & ~(MS_CAUSE_BIT(MS_CAUSE_SAFEPOINT) | MS_CAUSE_BIT(MS_CAUSE_LOCK)))

static inline bool ms_cause_stops_process(enum ms_cause cause)
{
	return cause == MS_CAUSE_STW || cause == MS_CAUSE_SAFEPOINT;
}

const char *ms_cause_name(enum ms_cause cause);
/* Reads a comma-separated list of causes, `gc` and `all`. */
struct ms_error *ms_causes_parse(const char *list, unsigned *causes);

#endif
