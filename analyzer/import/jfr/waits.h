/* waits.h: threads that block, as lock waits or as idleness.
 * .blocker:  a park is a lock wait only if it is on one of the JDK's locks. One in a synchronizer
 *            of the program's own may be either, and is unclassified. Any other is idleness.
 * .by-class: addresses change as objects move, so they identify nothing. A lock is named after its
 *            class and, if that is one of java.*, also after the class whose code waited for it.
 * .units:    a platform thread is a unit once it has waited for a lock or held one up.
 */
#ifndef MS_IMPORT_JFR_WAITS_H
#define MS_IMPORT_JFR_WAITS_H

#include "import/jfr/names.h"

struct ms_jfr_event {
	enum ms_jfr_kind kind;
	int64_t start_ns, end_ns;
	struct ms_jfr_record record;
};

/* Of one process. */
struct ms_jfr_waits {
	struct ms_jfr_names *names;
	unsigned needs;
	struct ms_map locks;  /* name and kind -> index */
	struct ms_map places; /* class and stack -> lock and span flags, or MS_NONE for idleness */
};

/* Takes a monitor enter, a monitor wait or a park. */
struct ms_error *ms_jfr_waits_add(struct ms_jfr_waits *waits, const struct ms_jfr_event *event,
				  bool *is_lock_wait);
void ms_jfr_waits_free(struct ms_jfr_waits *waits);

#endif
