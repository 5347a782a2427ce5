#include "locks/families.h"

#include <string.h>

#include "core/memory.h"
#include "core/modules.h"
#include "core/stream.h"
#include "core/unwind.h"

/* A key may be in any entry of its window of the index, so removing one needs no tombstone. */
enum {
	INDEX_SIZE = 4 * MS_MAX_FAMILIES,
	WINDOW = 16,
	/* A large static array must leave families for the other locks. */
	MAX_STATIC_FAMILIES = MS_MAX_FAMILIES / 4,
	/* The one under way when a family's last lock went may have read its counts already. */
	CHECKPOINTS_BEFORE_REUSE = 2,
	BEING_REUSED = 1 << 30
};

struct family {
	_Atomic uint64_t key;
	_Atomic uint32_t announced_in; /* a process's number */
	_Atomic bool shared;
	uint8_t kind;
	struct ms_family_origin origin;
};

struct members {
	_Atomic uint32_t count;	  /* of living locks, plus BEING_REUSED for a moment */
	_Atomic uint32_t free_at; /* a count of checkpoints; 0 until a lock has left */
};

/* A child of fork inherits all this, and announces each family again as it uses it. */
static struct {
	_Atomic uint32_t count, static_count;
	_Atomic uint32_t hand;	    /* where the search for a number to reuse goes on */
	_Atomic uint32_t barren_at; /* the count of checkpoints when it last found none */
	_Atomic uint16_t index[INDEX_SIZE + WINDOW];
	struct members members[MS_MAX_FAMILIES];
	struct family families[MS_MAX_FAMILIES];
} * table;

bool ms_families_start(void)
{
	table = ms_memory_map(sizeof *table);
	if (table)
		table->count = MS_FAMILY_OTHER + 1;
	return table != NULL;
}

/* The key is read again once the lock counts as a member, since only then does it stay. */
static bool join(uint32_t family, uint64_t key)
{
	struct family *entry = &table->families[family];
	if (family == MS_FAMILY_OTHER || entry->key != key)
		return false;
	if (table->members[family].count++ >= BEING_REUSED || entry->key != key) {
		table->members[family].count--;
		return false;
	}
	if (!entry->shared)
		entry->shared = true;
	return true;
}

void ms_family_leave(uint32_t family)
{
	if (family == MS_FAMILY_OTHER)
		return;
	atomic_store_explicit(&table->members[family].free_at,
			      ms_process.arena->checkpoints + CHECKPOINTS_BEFORE_REUSE,
			      memory_order_relaxed);
	table->members[family].count--;
}

static uint32_t join_known(uint64_t key)
{
	for (size_t i = 0; i < WINDOW; i++) {
		uint32_t family = table->index[key % INDEX_SIZE + i];
		if (join(family, key))
			return family;
	}
	return MS_FAMILY_OTHER;
}

static void replace_in_index(uint64_t key, uint32_t from, uint32_t to)
{
	for (size_t i = 0; i < WINDOW; i++)
		if (atomic_compare_exchange_strong(&table->index[key % INDEX_SIZE + i],
						   &(uint16_t){ (uint16_t)from }, (uint16_t)to))
			return;
}

/* Two threads may each publish one key. Their families get one name, and so one row. */
static uint32_t publish(uint32_t family, uint64_t key)
{
	table->families[family].key = key;
	replace_in_index(key, MS_FAMILY_OTHER, family);
	return family;
}

/* No later lock joins it. */
static void withdraw(uint32_t family)
{
	replace_in_index(atomic_exchange(&table->families[family].key, 0), family, MS_FAMILY_OTHER);
}

static bool take_over(uint32_t family, uint32_t checkpoints)
{
	struct members *members = &table->members[family];
	if (family == MS_FAMILY_OTHER || members->count ||
	    !atomic_compare_exchange_strong(&members->count, &(uint32_t){ 0 }, BEING_REUSED))
		return false;
	bool written = members->free_at && members->free_at <= checkpoints;
	if (written) {
		struct family *entry = &table->families[family];
		withdraw(family);
		table->static_count -= entry->origin.place != 0;
		entry->origin = (struct ms_family_origin){ .life = entry->origin.life + 1 };
		entry->announced_in = 0;
		entry->shared = false;
		members->count++;
	}
	members->count -= BEING_REUSED;
	return written;
}

/* With --locks full, a thread may keep sums of holds under a number for any length of time. */
static uint32_t reuse(void)
{
	uint32_t checkpoints = ms_process.arena->checkpoints;
	if (ms_process.full_locks || table->barren_at == checkpoints)
		return MS_FAMILY_OTHER;
	for (uint32_t first = table->hand, i = 0; i < MS_MAX_FAMILIES; i++) {
		uint32_t family = (first + i) % MS_MAX_FAMILIES;
		if (take_over(family, checkpoints)) {
			table->hand = family + 1;
			return family;
		}
	}
	table->barren_at = checkpoints;
	return MS_FAMILY_OTHER;
}

/* An empty family with one member. */
static uint32_t allocate(void)
{
	uint32_t count = table->count;
	while (count < MS_MAX_FAMILIES) {
		if (atomic_compare_exchange_weak(&table->count, &count, count + 1)) {
			table->members[count].count++;
			return count;
		}
	}
	return reuse();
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
	uint32_t family = join_known(key);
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
	uint32_t family = join_known(key);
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
	withdraw(family);
	set_name(family, name);
	entry->announced_in = 0;
	ms_family_announce(family, entry->kind);
	return true;
}

bool ms_family_announce(uint32_t family, enum ms_family_kind kind)
{
	struct family *entry = &table->families[family];
	if (family == MS_FAMILY_OTHER || entry->announced_in == ms_process.number)
		return true;
	entry->kind = (uint8_t)kind;
	if (!ms_emit(&(struct ms_event){ .code = MS_EVENT_FAMILY,
					 .detail = (uint8_t)kind,
					 .number = family },
		     &entry->origin, sizeof entry->origin))
		return !entry->origin.life;
	entry->announced_in = ms_process.number;
	return true;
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
