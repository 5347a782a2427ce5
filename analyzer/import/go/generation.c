#include "import/go/generation.h"

#include <inttypes.h>

#include "base/duration.h"
#include "import/go/events.h"

enum {
	MAX_HEADER_SIZE = 2 + 4 * 10,
	FULL_PAYLOAD_SIZE = MS_GO_MAX_PAYLOAD - 2048, /* the next string may not have fitted */
	MAX_BATCHES = 1 << 20,
	MAX_THREADS = 1 << 17,
	MAX_GENERATION_MIB = 1024,
};

struct header {
	uint64_t code, generation, thread, base_ticks, size;
};

struct scan {
	struct ms_input *input;
	struct ms_go_generation *generation;
	struct ms_reader view; /* from the generation's start; at the next record */
	uint64_t previous;     /* the number of the generation before, or 0 */
	size_t batches;
	struct ms_map last_batches; /* thread -> index in the events */
};

struct ms_error *ms_go_time_error(const struct ms_reader *place)
{
	return ms_reader_error(place, "a time is more than 70 years from the clock's origin");
}

struct ms_error *ms_go_read_entry(struct ms_reader *reader, const char *what, uint8_t code,
				  size_t count, uint64_t *numbers)
{
	struct ms_reader start = *reader;
	uint64_t found;
	MS_TRY(ms_reader_le(reader, what, 1, &found));
	if (found != code)
		return ms_reader_error(&start, "expected %s, found type %" PRIu64, what, found);
	for (size_t i = 0; i < count; i++)
		MS_TRY(ms_reader_varint(reader, what, &numbers[i]));
	return NULL;
}

static struct ms_error *read_frequency(struct ms_go_generation *generation,
				       struct ms_reader *payload)
{
	uint64_t per_second = 0;
	MS_TRY(ms_go_read_entry(payload, "the clock's rate", MS_GO_FREQUENCY, 1, &per_second));
	if (!per_second)
		return ms_reader_error(payload, "the clock's rate is 0");
	generation->ns_per_tick = 1.0 / ((double)per_second / 1e9);
	for (size_t ticks = 0; ticks < MS_COUNT_OF(generation->ns_of_ticks); ticks++)
		generation->ns_of_ticks[ticks] = (int64_t)((double)ticks * generation->ns_per_tick);
	return NULL;
}

static struct ms_error *read_sync(struct ms_go_generation *generation, uint64_t base_ticks,
				  struct ms_reader *payload)
{
	enum {
		TICKS,
		MONOTONIC_NS,
		SECONDS,
		NANOSECONDS,
		FIELDS
	};
	uint64_t clock[FIELDS] = { 0 };
	MS_TRY(ms_go_read_entry(payload, "a sync batch", MS_GO_SYNC, 0, NULL));
	MS_TRY(read_frequency(generation, payload));
	MS_TRY(ms_go_read_entry(payload, "a clock snapshot", MS_GO_CLOCK_SNAPSHOT, FIELDS, clock));
	if (clock[SECONDS] < MS_TIME_MAX / MS_SECOND && clock[NANOSECONDS] < MS_SECOND) {
		generation->wall_ns = (int64_t)(clock[SECONDS] * MS_SECOND + clock[NANOSECONDS]);
		generation->wall_ticks = base_ticks + clock[TICKS];
	}
	return NULL;
}

static struct ms_error *chain_events(struct scan *scan, const struct ms_go_batch *batch)
{
	struct ms_go_generation *generation = scan->generation;
	uint32_t index = (uint32_t)generation->events.count;
	const uint64_t *last = ms_map_find(&scan->last_batches, batch->thread);
	if (last)
		generation->events.items[*last].successor = index;
	else if (generation->threads.count == MAX_THREADS)
		return ms_reader_error(&scan->view, "a generation has more than %d threads",
				       MAX_THREADS);
	else
		MS_TRY(ms_vec_push(&generation->threads, index));
	MS_TRY(ms_map_put(&scan->last_batches, batch->thread, index));
	return ms_vec_push(&generation->events, *batch);
}

static struct ms_error *file_batch(struct scan *scan, const struct ms_go_batch *batch)
{
	struct ms_go_generation *generation = scan->generation;
	struct ms_reader payload = ms_go_batch_payload(generation, batch);
	switch (payload.data[0]) {
	case MS_GO_STRINGS:
		return ms_vec_push(&generation->strings, *batch);
	case MS_GO_STACKS:
		return ms_vec_push(&generation->stacks, *batch);
	case MS_GO_SAMPLES:
		return ms_vec_push(&generation->samples, *batch);
	case MS_GO_FREQUENCY:
		return read_frequency(generation, &payload);
	case MS_GO_SYNC:
		return read_sync(generation, batch->base_ticks, &payload);
	default:
		return chain_events(scan, batch);
	}
}

/* Brings `size` more bytes into view, or all that the input still has. */
static struct ms_error *look_ahead(struct scan *scan, size_t size)
{
	size_t pos = scan->view.pos;
	if (pos + size > (size_t)MAX_GENERATION_MIB << 20)
		return ms_reader_error(&scan->view, "a generation is larger than %d MiB",
				       MAX_GENERATION_MIB);
	MS_TRY(ms_input_peek(scan->input, pos + size, &scan->view));
	scan->view.pos = pos;
	scan->generation->bytes = scan->view;
	return NULL;
}

static struct ms_error *read_batch_header(struct ms_reader *reader, struct header *header)
{
	uint64_t experiment;
	if (header->code == MS_GO_EXPERIMENTAL_BATCH)
		MS_TRY(ms_reader_le(reader, "a batch's experiment", 1, &experiment));
	MS_TRY(ms_reader_varint(reader, "a batch's generation", &header->generation));
	MS_TRY(ms_reader_varint(reader, "a batch's thread", &header->thread));
	MS_TRY(ms_reader_varint(reader, "a batch's time", &header->base_ticks));
	return ms_reader_varint(reader, "a batch's size", &header->size);
}

/* Leaves `reader` at the payload. A header that the input ends in is `cut`. */
static struct ms_error *read_header(struct ms_reader *reader, struct header *header, bool *cut)
{
	struct ms_reader start = *reader;
	MS_TRY(ms_reader_le(reader, "a record", 1, &header->code));
	if (header->code == MS_GO_END_OF_GENERATION)
		return NULL;
	if (header->code != MS_GO_BATCH && header->code != MS_GO_EXPERIMENTAL_BATCH)
		return ms_reader_error(&start, "expected a batch, found type %" PRIu64,
				       header->code);
	struct ms_error *err = read_batch_header(reader, header);
	*cut = err && ms_reader_left(&start) < MAX_HEADER_SIZE;
	if (*cut) {
		ms_error_free(err);
		return NULL;
	}
	if (!err && header->size > MS_GO_MAX_PAYLOAD)
		return ms_reader_error(&start, "a batch claims %" PRIu64 " bytes; the limit is %d",
				       header->size, MS_GO_MAX_PAYLOAD);
	return err;
}

static struct ms_error *check_place(struct scan *scan, uint64_t number)
{
	uint64_t expected = scan->batches    ? scan->generation->number
			    : scan->previous ? scan->previous + 1
					     : (number ?: 1);
	if (number != expected)
		return ms_reader_error(&scan->view,
				       "expected a batch of generation %" PRIu64
				       ", found one of generation %" PRIu64,
				       expected, number);
	if (++scan->batches > MAX_BATCHES)
		return ms_reader_error(&scan->view, "a generation has more than %d batches",
				       MAX_BATCHES);
	scan->generation->number = number;
	return NULL;
}

static struct ms_error *take_batch(struct scan *scan, const struct header *header, size_t offset,
				   bool *cut)
{
	MS_TRY(check_place(scan, header->generation));
	scan->view.pos = offset;
	MS_TRY(look_ahead(scan, header->size));
	*cut = ms_reader_left(&scan->view) < header->size;
	if (*cut)
		return NULL;
	scan->view.pos += header->size;
	if (header->base_ticks < scan->generation->first_ticks)
		scan->generation->first_ticks = header->base_ticks;
	if (header->code != MS_GO_BATCH || !header->size)
		return NULL;
	struct ms_go_batch batch = { header->thread, header->base_ticks, (uint32_t)offset,
				     (uint32_t)header->size, MS_NONE };
	return file_batch(scan, &batch);
}

/* Before Go 1.26 nothing closes the last generation. But the runtime writes strings only when a
 * batch of them is full, and as a generation's last act, after its stacks. */
static bool looks_whole(const struct ms_go_generation *generation)
{
	if (!generation->strings.count || !(generation->ns_per_tick > 0))
		return false;
	const struct ms_go_batch *last = &generation->strings.items[generation->strings.count - 1];
	size_t stacks = generation->stacks.count;
	return last->size < FULL_PAYLOAD_SIZE ||
	       (stacks && generation->stacks.items[stacks - 1].offset < last->offset);
}

static enum ms_go_ending ending_of(const struct scan *scan, bool marked, bool cut)
{
	if (!marked && looks_whole(scan->generation))
		return MS_GO_MORE;
	return scan->batches || cut ? MS_GO_CUT_OFF : MS_GO_ENDED;
}

static struct ms_error *scan_records(struct scan *scan, bool marked, enum ms_go_ending *ending)
{
	for (bool cut = false; !cut;) {
		MS_TRY(look_ahead(scan, MAX_HEADER_SIZE));
		struct ms_reader reader = scan->view;
		struct header header = { 0 };
		if (ms_reader_left(&reader))
			MS_TRY(read_header(&reader, &header, &cut));
		if (cut || !header.code) {
			*ending = ending_of(scan, marked, cut);
			return NULL;
		}
		*ending = MS_GO_MORE;
		if (header.code == MS_GO_END_OF_GENERATION) {
			scan->view.pos = reader.pos;
			return NULL;
		}
		if (!marked && scan->batches && header.generation == scan->generation->number + 1)
			return NULL;
		MS_TRY(take_batch(scan, &header, reader.pos, &cut));
	}
	*ending = MS_GO_CUT_OFF;
	return NULL;
}

struct ms_error *ms_go_generation_next(struct ms_input *input, bool marked,
				       struct ms_go_generation *generation,
				       enum ms_go_ending *ending)
{
	struct scan scan = { input, generation, .previous = generation->number };
	ms_input_skip(input, generation->bytes.size);
	ms_go_generation_free(generation);
	*generation = (struct ms_go_generation){ .first_ticks = UINT64_MAX, .wall_ns = MS_UNKNOWN };
	struct ms_error *err = scan_records(&scan, marked, ending);
	ms_map_free(&scan.last_batches);
	MS_TRY(err);
	generation->bytes.size = scan.view.pos;
	generation->bytes.pos = 0;
	if (*ending == MS_GO_MORE && !(generation->ns_per_tick > 0))
		return ms_reader_error(&generation->bytes,
				       "this generation does not state its clock's rate");
	return NULL;
}

void ms_go_generation_free(struct ms_go_generation *generation)
{
	ms_vec_free(&generation->events);
	ms_vec_free(&generation->strings);
	ms_vec_free(&generation->stacks);
	ms_vec_free(&generation->samples);
	ms_vec_free(&generation->threads);
}
