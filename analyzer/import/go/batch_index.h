/* batch_index.h: when and where each event of a batch is.
 * .ahead: a thread's events follow patterns that the processor can predict, and merged ones do not,
 *         so many are indexed at once. Arguments are decoded only when asked for.
 * .ends:  a batch is indexed in pieces, each closed by an entry whose time is MS_GO_INDEX_END.
 */
#pragma once

#include "import/go/events.h"
#include "import/go/generation.h"

#define MS_GO_INDEX_END INT64_MAX
#define MS_GO_PIECE_LENGTH 128

struct ms_go_shape {
	uint8_t numbers; /* its time delta and its arguments; 0 if there is no such event */
	uint8_t traits;
};

extern const struct ms_go_shape ms_go_shapes[MS_GO_EVENT_TYPES];

struct ms_go_event_ref {
	int64_t time_ns; /* by its thread's clock; once it is merged, by the stream's */
	uint32_t pos;	 /* in its batch */
	uint8_t type;
	uint16_t name; /* of a region: Go's id for it, or UINT16_MAX if that is more */
};

/* A batch, and how far it has been indexed. */
struct ms_go_batch_reader {
	struct ms_reader payload;
	int64_t clock_ns;
};

struct ms_error *ms_go_batch_open(struct ms_go_batch_reader *reader,
				  const struct ms_go_generation *generation,
				  const struct ms_go_batch *batch);
/* Indexes the next piece. `index` has room for a full one and for its end. */
struct ms_error *ms_go_batch_index(struct ms_go_batch_reader *reader,
				   const struct ms_go_generation *generation,
				   struct ms_go_event_ref *index);
/* Fills in the arguments of an event of this batch. */
struct ms_error *ms_go_batch_decode(const struct ms_go_batch_reader *reader,
				    const struct ms_go_event_ref *ref, uint64_t *args);
