#include "import/go/tape.h"

#include <endian.h>
#include <string.h>

const struct ms_go_layout ms_go_layouts[MS_GO_EVENT_TYPES] = {
#define LAYOUT(name, code, args, traits) [code] = { 1 + (args), traits },
	MS_GO_EVENTS(LAYOUT)
#undef LAYOUT
};

struct ms_error *ms_go_tape_open(struct ms_go_tape *tape, const struct ms_go_generation *generation,
				 const struct ms_go_batch *batch)
{
	*tape = (struct ms_go_tape){ .payload = ms_go_batch_payload(generation, batch) };
	return ms_go_add_ticks(generation, batch->base_ticks, &tape->clock_ns)
		       ? NULL
		       : ms_go_time_error(&tape->payload);
}

static inline struct ms_error *read_numbers(struct ms_reader *payload, uint64_t *ticks,
					    uint64_t *args)
{
	uint8_t type = payload->data[payload->pos];
	if (!ms_go_layouts[type].numbers)
		return ms_reader_error(payload, "%d is not the type of an event", type);
	payload->pos++;
	MS_TRY(ms_reader_varint(payload, "an event", ticks));
	for (size_t i = 1; i < ms_go_layouts[type].numbers; i++)
		MS_TRY(ms_reader_varint(payload, "an event", args++));
	return NULL;
}

/* Whether the event at `pos` is known, and each of its numbers takes one byte, as most do. */
static inline bool is_short(const struct ms_reader *payload, size_t pos, size_t numbers)
{
	uint64_t bytes;
	if (!numbers || payload->size - pos <= sizeof bytes)
		return false;
	memcpy(&bytes, &payload->data[pos + 1], sizeof bytes);
	return !((le64toh(bytes) & UINT64_C(0x8080808080808080)) << (64 - 8 * numbers));
}

struct ms_error *ms_go_tape_measure(struct ms_go_tape *restrict tape,
				    const struct ms_go_generation *restrict generation,
				    struct ms_go_upcoming *restrict run, size_t length)
{
	struct ms_reader *payload = &tape->payload;
	size_t pos = payload->pos;
	int64_t clock_ns = tape->clock_ns;
	for (; length && pos < payload->size; length--) {
		size_t start = pos;
		uint8_t type = payload->data[pos];
		uint64_t ticks;
		if (is_short(payload, pos, ms_go_layouts[type].numbers)) {
			ticks = payload->data[pos + 1];
			pos += 1 + ms_go_layouts[type].numbers;
		} else {
			uint64_t numbers[1 + MS_GO_MAX_ARGS];
			payload->pos = pos;
			MS_TRY(read_numbers(payload, &numbers[0], &numbers[1]));
			ticks = numbers[0];
			pos = payload->pos;
		}
		if (!ms_go_add_ticks(generation, ticks, &clock_ns)) {
			payload->pos = start;
			return ms_go_time_error(payload);
		}
		*run++ = (struct ms_go_upcoming){ clock_ns, (uint32_t)start, type };
	}
	*run = (struct ms_go_upcoming){ .time_ns = MS_GO_RUN_END };
	payload->pos = pos;
	tape->clock_ns = clock_ns;
	return NULL;
}

struct ms_error *ms_go_tape_decode(const struct ms_go_tape *tape,
				   const struct ms_go_upcoming *upcoming, struct ms_go_event *event)
{
	struct ms_reader payload = tape->payload;
	payload.pos = upcoming->pos;
	event->type = upcoming->type;
	event->traits = ms_go_layouts[upcoming->type].traits;
	uint64_t ticks;
	return read_numbers(&payload, &ticks, event->args);
}
