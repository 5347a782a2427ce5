#include "locks/families.h"

#include <string.h>

#include "core/memory.h"
#include "core/modules.h"
#include "core/stream.h"
#include "core/unwind.h"

/* A large static array must leave families for the other locks. */
enum {
	INDEX_SIZE = 2 * MS_MAX_FAMILIES,
	MAX_STATIC_FAMILIES = MS_MAX_FAMILIES / 4
};

struct family {
	_Atomic uint64_t key;
	_Atomic uint32_t announced_in; /* a process's number */
	_Atomic bool shared;
	uint8_t kind;
	struct ms_family_origin origin;
};

/* A child of fork inherits all this, and announces each family again as it uses it. */
static struct {
	_Atomic uint32_t count, static_count;
	_Atomic uint16_t index[INDEX_SIZE];
	struct family families[MS_MAX_FAMILIES];
} * table;

bool ms_families_start(void)
{
	table = ms_memory_map(sizeof *table);
	if (table)
		table->count = MS_FAMILY_OTHER + 1;
	return table != NULL;
}

static uint32_t find(uint64_t key)
{
	for (size_t i = key % INDEX_SIZE; table->index[i]; i = (i + 1) % INDEX_SIZE) {
		struct family *family = &table->families[table->index[i]];
		if (family->key != key)
			continue;
		if (!family->shared)
			family->shared = true;
		return table->index[i];
	}
	return MS_FAMILY_OTHER;
}

static uint32_t allocate(void)
{
	uint32_t count = table->count;
	while (count < MS_MAX_FAMILIES)
		if (atomic_compare_exchange_weak(&table->count, &count, count + 1))
			return count;
	return MS_FAMILY_OTHER;
}

/* Two threads may each publish one key. Their families get one name, and so one row. */
static uint32_t publish(uint32_t family, uint64_t key)
{
	table->families[family].key = key;
	for (size_t i = key % INDEX_SIZE;; i = (i + 1) % INDEX_SIZE) {
		uint16_t empty = 0;
		if (atomic_compare_exchange_strong(&table->index[i], &empty, (uint16_t)family))
			return family;
	}
}

uint32_t ms_family_of_site(uintptr_t lock, bool is_static, const struct ms_caller *caller,
			   bool initialised)
{
	struct ms_walk walk = { .frames = ms_self.workspace->frames, .limit = MS_NAMING_FRAMES };
	ms_unwind(caller, &walk);
	is_static &= table->static_count < MAX_STATIC_FAMILIES;
	uint64_t key = ms_hash_step(ms_process.unloads + 1, is_static ? lock : initialised);
	for (size_t i = 0; !is_static && i < walk.depth; i++)
		key = ms_hash_step(key, walk.frames[i]);
	uint32_t family = find(key);
	if (family != MS_FAMILY_OTHER || (family = allocate()) == MS_FAMILY_OTHER)
		return family;

	struct ms_family_origin *origin = &table->families[family].origin;
	table->static_count += is_static;
	origin->place = is_static ? ms_place_of(lock) : 0;
	origin->initialised = initialised;
	for (size_t i = 0; i < walk.depth; i++)
		if (!ms_is_collector_code(walk.frames[i]))
			origin->frames[origin->depth++] = ms_place_of(walk.frames[i] - 1);
	return publish(family, key);
}

static void set_name(uint32_t family, const char *name)
{
	struct ms_family_origin *origin = &table->families[family].origin;
	size_t length = strnlen(name, sizeof origin->name - 1);
	memcpy(origin->name, name, length);
	origin->name[length] = '\0';
}

uint32_t ms_family_of_name(const char *name)
{
	uint64_t key = ms_hash_text(0, name);
	uint32_t family = find(key);
	if (family != MS_FAMILY_OTHER || (family = allocate()) == MS_FAMILY_OTHER)
		return family;
	set_name(family, name);
	return publish(family, key);
}

bool ms_family_rename_single(uint32_t family, const char *name)
{
	struct family *entry = &table->families[family];
	if (family == MS_FAMILY_OTHER || entry->shared)
		return false;
	entry->key = 0; /* no later lock joins it */
	set_name(family, name);
	entry->announced_in = 0;
	ms_family_announce(family, entry->kind);
	return true;
}

void ms_family_announce(uint32_t family, enum ms_family_kind kind)
{
	struct family *entry = &table->families[family];
	if (family == MS_FAMILY_OTHER || entry->announced_in == ms_process.number)
		return;
	entry->kind = (uint8_t)kind;
	if (ms_emit(&(struct ms_event){ .code = MS_EVENT_FAMILY,
					.detail = (uint8_t)kind,
					.number = family },
		    &entry->origin, sizeof entry->origin))
		entry->announced_in = ms_process.number;
}

static struct ms_counter *counter_at(const struct ms_slot *slot, uint32_t family)
{
	struct ms_counter *block =
		ms_block_at(slot->counter_blocks[family / MS_COUNTERS_PER_BLOCK]);
	return &block[family % MS_COUNTERS_PER_BLOCK];
}

struct ms_counter *ms_family_counter(uint32_t family)
{
	struct ms_slot *slot = ms_self.slot;
	for (uint32_t next = slot->counter_count; next <= family; next++) {
		uint32_t *block = &slot->counter_blocks[next / MS_COUNTERS_PER_BLOCK];
		if (!*block && !ms_block_take(block, 0))
			return NULL;
		memset(counter_at(slot, next), 0, sizeof(struct ms_counter));
		atomic_store_explicit(&slot->counter_count, next + 1, memory_order_release);
	}
	return counter_at(slot, family);
}
