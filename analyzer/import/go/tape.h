/* tape.h: one batch of events, measured into runs that say when and where each event is.
 * .ahead: a thread's events follow patterns that the processor can predict, and merged ones do not,
 *         so they are measured a run at a time. Arguments are decoded only when asked for.
 * .ends:  a run is followed by an entry whose time is MS_GO_RUN_END.
 */
#ifndef MS_IMPORT_GO_TAPE_H
#define MS_IMPORT_GO_TAPE_H

#include "import/go/events.h"
#include "import/go/generation.h"

#define MS_GO_RUN_END INT64_MAX

struct ms_go_layout {
	uint8_t numbers; /* its time delta and its arguments; 0 if there is no such event */
	uint8_t traits;
};

extern const struct ms_go_layout ms_go_layouts[MS_GO_EVENT_TYPES];

struct ms_go_upcoming {
	int64_t time_ns; /* by its thread's clock */
	uint32_t pos;	 /* in its batch */
	uint8_t type;
};

/* A batch, and how far it has been measured. */
struct ms_go_tape {
	struct ms_reader payload;
	int64_t clock_ns;
};

struct ms_error *ms_go_tape_open(struct ms_go_tape *tape, const struct ms_go_generation *generation,
				 const struct ms_go_batch *batch);
/* Measures up to `length` more events. `run` has room for those and for its end. */
struct ms_error *ms_go_tape_measure(struct ms_go_tape *tape,
				    const struct ms_go_generation *generation,
				    struct ms_go_upcoming *run, size_t length);
/* Fills in the type, the traits and the arguments of an event of this batch. */
struct ms_error *ms_go_tape_decode(const struct ms_go_tape *tape,
				   const struct ms_go_upcoming *upcoming,
				   struct ms_go_event *event);

#endif
