/* cursor.h: one thread's place among its events.
 * .ahead: a thread's events follow patterns that the processor can predict, and merged ones do not,
 *         so they are measured a run at a time. Arguments are decoded only when asked for.
 */
#ifndef MS_IMPORT_GO_CURSOR_H
#define MS_IMPORT_GO_CURSOR_H

#include "import/go/events.h"
#include "import/go/generation.h"

#define MS_GO_RUN_LENGTH 64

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

struct ms_go_cursor {
	uint32_t next, count; /* in `run` */
	uint32_t next_batch;  /* an index in the generation's events, or MS_NONE */
	uint32_t thread;      /* the scheduler's index */
	struct ms_reader payload;
	int64_t clock_ns;
	struct ms_go_upcoming run[MS_GO_RUN_LENGTH];
};

/* Replaces the run by the next, which is empty only when the thread has no more events. */
struct ms_error *ms_go_cursor_refill(struct ms_go_cursor *cursor,
				     const struct ms_go_generation *generation);
/* Fills in the type, the traits and the arguments of the next event. */
struct ms_error *ms_go_cursor_decode(const struct ms_go_cursor *cursor, struct ms_go_event *event);

static inline const struct ms_go_upcoming *ms_go_cursor_peek(const struct ms_go_cursor *cursor)
{
	return &cursor->run[cursor->next];
}

#endif
