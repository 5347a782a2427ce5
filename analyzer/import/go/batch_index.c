#include "import/go/batch_index.h"

#include <endian.h>
#include <string.h>

#define EACH_BYTE UINT64_C(0x0101010101010101)
#define HIGH_BITS (0x80 * EACH_BYTE)

enum {
	/* The numbers of a region that is short: a byte each for its time, task, name and stack. */
	REGION_NUMBERS = 4
};

const struct ms_go_shape ms_go_shapes[MS_GO_EVENT_TYPES] = {
#define SHAPE(name, code, args, traits) [code] = { 1 + (args), traits },
	MS_GO_EVENTS(SHAPE)
#undef SHAPE
};

struct ms_error *ms_go_batch_open(struct ms_go_batch_reader *reader,
				  const struct ms_go_generation *generation,
				  const struct ms_go_batch *batch)
{
	*reader = (struct ms_go_batch_reader){ .payload = ms_go_batch_payload(generation, batch) };
	return ms_go_add_ticks(generation, batch->base_ticks, &reader->clock_ns)
		       ? NULL
		       : ms_go_time_error(&reader->payload);
}

static struct ms_error *read_numbers(struct ms_reader *payload, uint64_t *ticks, uint64_t *args)
{
	uint8_t type = payload->data[payload->pos];
	if (!ms_go_shapes[type].numbers)
		return ms_reader_error(payload, "%d is not the type of an event", type);
	payload->pos++;
	MS_TRY(ms_reader_varint(payload, "an event", ticks));
	for (size_t i = 1; i < ms_go_shapes[type].numbers; i++)
		MS_TRY(ms_reader_varint(payload, "an event", args++));
	return NULL;
}

/* The eight bytes after an event's type, which hold all the numbers of nearly every event. Near
 * the end of a batch, a word in which no number ends. */
static inline uint64_t word_after(const uint8_t *data, size_t size, size_t pos)
{
	uint64_t word = UINT64_MAX;
	if (size - pos > sizeof word)
		memcpy(&word, &data[pos + 1], sizeof word);
	return le64toh(word);
}

/* How many bytes its first `count` numbers take; 0 if it has fewer, or if `count` is 0. */
static inline size_t size_of_numbers(uint64_t word, size_t count)
{
	uint64_t ended = ((~word & HIGH_BITS) >> 7) * EACH_BYTE; /* so many, by each byte */
	uint64_t enough = (ended + (0x80 - count) * EACH_BYTE) & HIGH_BITS;
	return enough && count ? (size_t)__builtin_ctzll(enough) / 8 + 1 : 0;
}

/* The numbers of a word, which are read with no branch for each byte. */
struct numbers {
	uint64_t digits; /* seven bits of each byte */
	uint64_t ends;	 /* the high bit of each byte that ends a number not yet taken */
	unsigned taken;	 /* bits of `digits` */
};

static inline struct numbers numbers_of(uint64_t word)
{
	/* Closes the gaps of the high bits: in pairs of bytes, then in fours, then in all. */
	uint64_t bits = word & ~HIGH_BITS;
	bits -= (bits & UINT64_C(0xff00ff00ff00ff00)) >> 1;
	bits = (bits & UINT64_C(0x0000ffff0000ffff)) | (bits & UINT64_C(0xffff0000ffff0000)) >> 2;
	return (struct numbers){ (bits & UINT32_MAX) | (bits >> 32) << 28, ~word & HIGH_BITS, 0 };
}

static inline uint64_t take_number(struct numbers *numbers)
{
	unsigned last = (unsigned)__builtin_ctzll(numbers->ends), from = numbers->taken;
	numbers->ends &= numbers->ends - 1;
	numbers->taken = last - last / 8;
	return (numbers->digits & ~(UINT64_MAX << numbers->taken)) >> from;
}

/* What the index needs of an event. */
struct outline {
	uint64_t ticks, name;
	size_t size; /* 0 if it has to be read byte by byte */
};

static inline struct outline outline_of(uint8_t type, uint64_t word)
{
	/* With a constant size, the processor goes on to the next event at once. */
	if (ms_go_is_region(type) && !(uint32_t)(word & HIGH_BITS))
		return (struct outline){ (uint8_t)word, (uint8_t)(word >> 16), 1 + REGION_NUMBERS };
	size_t size = size_of_numbers(word, ms_go_shapes[type].numbers);
	if (!size)
		return (struct outline){ 0 };
	struct numbers numbers = numbers_of(word);
	struct outline outline = { .ticks = take_number(&numbers), .size = 1 + size };
	if (ms_go_is_region(type)) {
		take_number(&numbers);
		outline.name = ms_min(take_number(&numbers), UINT16_MAX);
	}
	return outline;
}

static struct ms_error *read_outline(struct ms_reader payload, size_t pos, struct outline *outline)
{
	uint64_t args[MS_GO_MAX_ARGS] = { 0 };
	payload.pos = pos;
	MS_TRY(read_numbers(&payload, &outline->ticks, args));
	outline->name = ms_min(args[1], UINT16_MAX);
	outline->size = payload.pos - pos;
	return NULL;
}

struct ms_error *ms_go_batch_index(struct ms_go_batch_reader *restrict reader,
				   const struct ms_go_generation *restrict generation,
				   struct ms_go_event_ref *restrict index)
{
	struct ms_reader *payload = &reader->payload;
	const uint8_t *data = payload->data;
	size_t pos = payload->pos, size = payload->size;
	int64_t clock_ns = reader->clock_ns;
	for (const struct ms_go_event_ref *end = index + MS_GO_PIECE_LENGTH;
	     index < end && pos < size;) {
		uint8_t type = data[pos];
		struct outline event = outline_of(type, word_after(data, size, pos));
		if (!event.size) {
			struct outline unusual;
			MS_TRY(read_outline(*payload, pos, &unusual));
			event = unusual;
		}
		if (!ms_go_add_ticks(generation, event.ticks, &clock_ns)) {
			payload->pos = pos;
			return ms_go_time_error(payload);
		}
		*index++ = (struct ms_go_event_ref){ clock_ns, (uint32_t)pos, type,
						     (uint16_t)event.name };
		pos += event.size;
	}
	*index = (struct ms_go_event_ref){ .time_ns = MS_GO_INDEX_END };
	payload->pos = pos;
	reader->clock_ns = clock_ns;
	return NULL;
}

struct ms_error *ms_go_batch_decode(const struct ms_go_batch_reader *reader,
				    const struct ms_go_event_ref *ref, uint64_t *args)
{
	size_t count = ms_go_shapes[ref->type].numbers;
	uint64_t word = word_after(reader->payload.data, reader->payload.size, ref->pos), ticks;
	if (!size_of_numbers(word, count)) {
		struct ms_reader payload = reader->payload;
		payload.pos = ref->pos;
		return read_numbers(&payload, &ticks, args);
	}
	struct numbers numbers = numbers_of(word);
	take_number(&numbers);
	for (size_t i = 1; i < count; i++)
		*args++ = take_number(&numbers);
	return NULL;
}
