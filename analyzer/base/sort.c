#include "base/sort.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
	DIGIT_BITS = 11,
	DIGIT_VALUES = 1 << DIGIT_BITS,
	FEW_RECORDS = 48
};

struct layout {
	size_t count, item_size, key_offset, key_size;
};

/* The key, mapped so that unsigned order is its order. */
static inline uint64_t key_at(const struct layout *layout, const char *items, size_t i)
{
	const char *member = items + i * layout->item_size + layout->key_offset;
	if (layout->key_size == sizeof(uint32_t)) {
		uint32_t narrow;
		memcpy(&narrow, member, sizeof narrow);
		return narrow;
	}
	uint64_t wide;
	memcpy(&wide, member, sizeof wide);
	return wide ^ UINT64_C(1) << 63;
}

/* For few records, where clearing the digit counts would cost more than the sort. */
static void place_by_rank(const struct layout *layout, const char *from, char *to)
{
	for (size_t i = 0; i < layout->count; i++) {
		uint64_t key = key_at(layout, from, i);
		size_t rank = 0;
		for (size_t j = 0; j < layout->count; j++)
			rank += j < i ? key_at(layout, from, j) <= key
				      : key_at(layout, from, j) < key;
		memcpy(to + rank * layout->item_size, from + i * layout->item_size,
		       layout->item_size);
	}
}

static void place_by_digit(const struct layout *layout, const char *from, char *to, uint64_t least,
			   unsigned shift)
{
	size_t next[DIGIT_VALUES] = { 0 };
	for (size_t i = 0; i < layout->count; i++)
		next[(key_at(layout, from, i) - least) >> shift & (DIGIT_VALUES - 1)]++;
	for (size_t digit = 0, before = 0; digit < DIGIT_VALUES; digit++) {
		size_t count = next[digit];
		next[digit] = before;
		before += count;
	}
	for (size_t i = 0; i < layout->count; i++) {
		size_t place =
			next[(key_at(layout, from, i) - least) >> shift & (DIGIT_VALUES - 1)]++;
		memcpy(to + place * layout->item_size, from + i * layout->item_size,
		       layout->item_size);
	}
}

struct ms_error *ms_sort_records(void *items, size_t count, size_t item_size, size_t key_offset,
				 size_t key_size)
{
	const struct layout layout = { count, item_size, key_offset, key_size };
	uint64_t least = UINT64_MAX, most = 0;
	bool sorted = true;
	for (size_t i = 0; i < count; i++) {
		uint64_t key = key_at(&layout, items, i);
		sorted &= key >= most;
		least = key < least ? key : least;
		most = key > most ? key : most;
	}
	if (sorted)
		return NULL;

	char *spare = reallocarray(NULL, count, item_size);
	if (!spare)
		return &ms_out_of_memory;
	char *from = items, *to = spare;
	if (count <= FEW_RECORDS) {
		place_by_rank(&layout, from, to);
		from = to;
	} else {
		for (unsigned shift = 0; shift < 64 && (most - least) >> shift;
		     shift += DIGIT_BITS) {
			place_by_digit(&layout, from, to, least, shift);
			char *filled = to;
			to = from;
			from = filled;
		}
	}
	if (from != items)
		memcpy(items, from, count * item_size);
	free(spare);
	return NULL;
}
