#include "import/go/cursor.h"

#include <endian.h>
#include <string.h>

const struct ms_go_layout ms_go_layouts[MS_GO_EVENT_TYPES] = {
#define LAYOUT(name, code, args, traits) [code] = { 1 + (args), traits },
	MS_GO_EVENTS(LAYOUT)
#undef LAYOUT
};

static struct ms_error *open_batch(struct ms_go_cursor *cursor,
				   const struct ms_go_generation *generation)
{
	const struct ms_go_batch *batch = &generation->events.items[cursor->next_batch];
	cursor->next_batch = batch->successor;
	cursor->payload = ms_go_batch_payload(generation, batch);
	cursor->clock_ns = 0;
	return ms_go_add_ticks(generation, batch->base_ticks, &cursor->clock_ns)
		       ? NULL
		       : ms_go_time_error(&cursor->payload);
}

static struct ms_error *read_numbers(struct ms_reader *payload, uint64_t *ticks, uint64_t *args)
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

static struct ms_error *measure_run(struct ms_go_cursor *restrict cursor,
				    const struct ms_go_generation *restrict generation)
{
	struct ms_reader *payload = &cursor->payload;
	size_t pos = payload->pos, count = 0;
	int64_t clock_ns = cursor->clock_ns;
	for (; count < MS_GO_RUN_LENGTH && pos < payload->size; count++) {
		uint8_t type = payload->data[pos];
		struct ms_go_upcoming *upcoming = &cursor->run[count];
		*upcoming = (struct ms_go_upcoming){ 0, (uint32_t)pos, type };
		uint64_t ticks, args[MS_GO_MAX_ARGS];
		if (is_short(payload, pos, ms_go_layouts[type].numbers)) {
			ticks = payload->data[pos + 1];
			pos += 1 + ms_go_layouts[type].numbers;
		} else {
			payload->pos = pos;
			MS_TRY(read_numbers(payload, &ticks, args));
			pos = payload->pos;
		}
		if (!ms_go_add_ticks(generation, ticks, &clock_ns)) {
			payload->pos = upcoming->pos;
			return ms_go_time_error(payload);
		}
		upcoming->time_ns = clock_ns;
	}
	payload->pos = pos;
	cursor->clock_ns = clock_ns;
	cursor->count = (uint32_t)count;
	return NULL;
}

struct ms_error *ms_go_cursor_refill(struct ms_go_cursor *cursor,
				     const struct ms_go_generation *generation)
{
	cursor->next = 0;
	if (!ms_reader_left(&cursor->payload) && cursor->next_batch != MS_NONE)
		MS_TRY(open_batch(cursor, generation));
	return measure_run(cursor, generation);
}

struct ms_error *ms_go_cursor_decode(const struct ms_go_cursor *cursor, struct ms_go_event *event)
{
	const struct ms_go_upcoming *upcoming = ms_go_cursor_peek(cursor);
	struct ms_reader payload = cursor->payload;
	payload.pos = upcoming->pos;
	event->type = upcoming->type;
	event->traits = ms_go_layouts[upcoming->type].traits;
	uint64_t ticks;
	return read_numbers(&payload, &ticks, event->args);
}
