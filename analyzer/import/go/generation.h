/* generation.h: about a second of a Go trace, which has its own tables and its own clock rate.
 * .indexed: tables may follow the events that use them, so a generation is indexed before any of
 *           it is decoded. Only one is in memory at a time.
 * .whole:   a generation that was cut off lacks its tables, and is never handed out.
 */
#pragma once

#include "base/input.h"
#include "model/trace.h"

#define MS_GO_MAX_PAYLOAD 65536

struct ms_go_batch {
	uint64_t thread, base_ticks;
	uint32_t offset, size; /* of the payload, in the generation */
	uint32_t successor;    /* among events: the index of its thread's next, or MS_NONE */
};

struct ms_go_generation {
	struct ms_reader bytes; /* good until the next generation is read */
	uint64_t number;
	uint64_t first_ticks;
	double ns_per_tick;
	int64_t ns_of_ticks[256]; /* for the usual deltas, which this spares two conversions */
	int64_t wall_ns;	  /* the time since 1970 at wall_ticks, or MS_UNKNOWN */
	uint64_t wall_ticks;
	MS_VEC(struct ms_go_batch) events, strings, stacks, samples; /* each in file order */
	MS_VEC(uint32_t) threads; /* the index of each one's first batch of events */
};

enum ms_go_ending {
	MS_GO_MORE, /* a whole generation was read */
	MS_GO_ENDED,
	MS_GO_CUT_OFF,
};

/* Replaces `generation`, which starts zeroed, by the next. `marked`: the format closes each. */
struct ms_error *ms_go_generation_next(struct ms_input *input, bool marked,
				       struct ms_go_generation *generation,
				       enum ms_go_ending *ending);
void ms_go_generation_free(struct ms_go_generation *generation);

static inline struct ms_reader ms_go_batch_payload(const struct ms_go_generation *generation,
						   const struct ms_go_batch *batch)
{
	return (struct ms_reader){ generation->bytes.data + batch->offset, batch->size, 0,
				   generation->bytes.origin + batch->offset };
}

/* False if the time goes out of range. Like Go, this rounds each delta down, not their sum. */
static inline bool ms_go_add_ticks(const struct ms_go_generation *generation, uint64_t ticks,
				   int64_t *time_ns)
{
	if (ticks < MS_COUNT_OF(generation->ns_of_ticks))
		return (*time_ns += generation->ns_of_ticks[ticks]) <= MS_TIME_MAX;
	double delta_ns = (double)ticks * generation->ns_per_tick;
	return delta_ns < (double)MS_TIME_MAX && (*time_ns += (int64_t)delta_ns) <= MS_TIME_MAX;
}

MS_MAKES_ERROR struct ms_error *ms_go_time_error(const struct ms_reader *place);

/* Reads the code of a table's entry, which must be `code`, and the `count` numbers after it. */
struct ms_error *ms_go_read_entry(struct ms_reader *reader, const char *what, uint8_t code,
				  size_t count, uint64_t *numbers);
