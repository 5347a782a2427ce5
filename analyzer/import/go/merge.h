/* merge.h: the events of all threads as one stream, in the order and at the times that Go's own
 * reader gives them.
 * .heap:   threads are merged by time. Ties fall as Go's heap lets them, so its moves are copied.
 * .turn:   when the earliest event is not ready (see scheduler.h), the earliest ready one goes.
 * .strict: a time that is not above the one before becomes that one + 1 ns. Every event takes part,
 *          also those that nobody asked for: CPU samples, and one that opens each generation.
 */
#pragma once

#include "import/go/prefetch.h"
#include "import/go/scheduler.h"

struct ms_go_converter;
typedef struct ms_error *ms_go_handler(struct ms_go_converter *converter,
				       const struct ms_go_event *event);

/* Events that one goroutine had in a row, within one piece of an index. The first is a region's. */
struct ms_go_stretch {
	const struct ms_go_batch_reader *batch;
	const struct ms_go_event_ref *first, *end;
	uint32_t goroutine;
};

typedef struct ms_error *ms_go_stretch_handler(struct ms_go_converter *converter,
					       const struct ms_go_stretch *stretch);

struct ms_go_clock {
	int64_t now_ns;
	int64_t largest_shift_ns; /* by which .strict moved an event */
};

/* Zeroed but for the handlers and their converter, it is ready for a trace's first generation. */
struct ms_go_stream {
	ms_go_handler *handlers[MS_GO_EVENT_TYPES]; /* NULL once a type is not wanted */
	ms_go_stretch_handler *on_stretch; /* or NULL; takes regions late, and many at once */
	struct ms_go_converter *converter;
	struct ms_go_scheduler scheduler;
	struct ms_go_clock clock;
	struct ms_go_index_room room;
	struct ms_go_prefetch *prefetch; /* during a merge, or NULL */
};

/* Hands each wanted event to its handler. Errors, the handlers' too, name the event's offset. */
struct ms_error *ms_go_merge(struct ms_go_stream *stream,
			     const struct ms_go_generation *generation);
