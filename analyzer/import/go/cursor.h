/* cursor.h: one thread's place among its events, in a run of its own or one from the scout. */
#ifndef MS_IMPORT_GO_CURSOR_H
#define MS_IMPORT_GO_CURSOR_H

#include "import/go/scout.h"

#define MS_GO_RUN_LENGTH 64

struct ms_go_cursor {
	const struct ms_go_upcoming *next;
	uint32_t next_batch; /* an index in the generation's events, or MS_NONE */
	uint32_t thread;     /* the scheduler's index */
	struct ms_go_tape tape;
	struct ms_go_upcoming *borrowed; /* or NULL */
	struct ms_go_upcoming own[MS_GO_RUN_LENGTH + 1];
};

/* Moves to the start of the next run, which is empty only when the thread has no more events. */
struct ms_error *ms_go_cursor_refill(struct ms_go_cursor *cursor,
				     const struct ms_go_generation *generation,
				     struct ms_go_scout *scout);

/* What the scout measured is in another core's cache, and the processor fetches ahead by itself
 * for only a few threads at once. */
static inline void ms_go_cursor_prefetch(const struct ms_go_cursor *cursor)
{
	const size_t line = 64;
	__builtin_prefetch((const char *)cursor->next + 2 * line);
	__builtin_prefetch(cursor->tape.payload.data + cursor->next->pos + line);
}

#endif
