#include "base/map.h"

#include <stdlib.h>
#include <string.h>

enum {
	FIRST_CAPACITY = 16,
	NEIGHBOURS = 4
};

static uint64_t mix(uint64_t x)
{
	x = (x ^ x >> 32) * 0x9e3779b97f4a7c15;
	x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9;
	return x ^ x >> 32;
}

/* Address randomisation supplies the seed. */
static uint64_t seed(void)
{
	return (uintptr_t)&ms_out_of_memory;
}

uint64_t ms_hash_bytes(const void *data, size_t size)
{
	const char *bytes = data;
	uint64_t hash = mix(seed() + size), word;
	for (; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
		memcpy(&word, bytes, sizeof word);
		hash = mix(hash ^ word);
	}
	word = 0;
	if (size)
		memcpy(&word, bytes, size);
	return mix(hash ^ word);
}

/* Salted by the array, or copying one map into another in slot order would pile keys up. Most keys
 * are ids, which come nearly in order, so a few in a row get slots in a row and share a cache miss.
 */
static size_t home_of(const struct ms_map *map, uint64_t key)
{
	uint64_t first = mix(key / NEIGHBOURS + (uintptr_t)map->slots);
	return (first + key % NEIGHBOURS) & (map->capacity - 1);
}

static struct ms_map_slot *probe(const struct ms_map *map, uint64_t key)
{
	size_t i = home_of(map, key);
	while (map->slots[i].used && map->slots[i].key != key)
		i = (i + 1) & (map->capacity - 1);
	return &map->slots[i];
}

uint64_t *ms_map_find(const struct ms_map *map, uint64_t key)
{
	if (!map->count)
		return NULL;
	struct ms_map_slot *slot = probe(map, key);
	return slot->used ? &slot->value : NULL;
}

static struct ms_error *grow(struct ms_map *map)
{
	struct ms_map bigger = { .count = map->count,
				 .capacity = map->capacity ? map->capacity * 2 : FIRST_CAPACITY };
	bigger.slots = calloc(bigger.capacity, sizeof *bigger.slots);
	if (!bigger.slots)
		return &ms_out_of_memory;
	ms_map_each (slot, map)
		*probe(&bigger, slot->key) = *slot;
	free(map->slots);
	*map = bigger;
	return NULL;
}

struct ms_error *ms_map_put(struct ms_map *map, uint64_t key, uint64_t value)
{
	if (map->count >= map->capacity / 2)
		MS_TRY(grow(map));
	struct ms_map_slot *slot = probe(map, key);
	map->count += !slot->used;
	*slot = (struct ms_map_slot){ key, value, true };
	return NULL;
}

struct ms_error *ms_map_number(struct ms_map *map, uint64_t key, uint32_t *number)
{
	const uint64_t *known = ms_map_find(map, key);
	*number = (uint32_t)(known ? *known : map->count);
	return known ? NULL : ms_map_put(map, key, *number);
}

void ms_map_remove(struct ms_map *map, uint64_t key)
{
	if (!ms_map_find(map, key))
		return;
	size_t mask = map->capacity - 1, hole = (size_t)(probe(map, key) - map->slots);
	/* Pull back each later key whose probe passes the hole. */
	for (size_t i = (hole + 1) & mask; map->slots[i].used; i = (i + 1) & mask) {
		if (((i - home_of(map, map->slots[i].key)) & mask) >= ((i - hole) & mask)) {
			map->slots[hole] = map->slots[i];
			hole = i;
		}
	}
	map->slots[hole].used = false;
	map->count--;
}

struct ms_map_slot *ms_map_next(const struct ms_map *map, struct ms_map_slot *after)
{
	for (size_t i = after ? (size_t)(after - map->slots) + 1 : 0; i < map->capacity; i++)
		if (map->slots[i].used)
			return &map->slots[i];
	return NULL;
}

void ms_map_free(struct ms_map *map)
{
	free(map->slots);
	*map = (struct ms_map){ 0 };
}
