#include "locks/registry.h"

#include "core/elf.h"
#include "core/memory.h"
#include "locks/classes.h"
#include "shared/mappings.h"

_Static_assert(sizeof(struct ms_cached_lock) << MS_CACHE_BITS ==
			       sizeof ms_self.workspace->lock_cache &&
		       offsetof(struct ms_workspace, lock_cache) == 0,
	       "the lock cache opens the workspace");

enum {
	BUCKETS = 1 << MS_BUCKET_BITS,
	ENTRIES_PER_PAGE = MS_PAGE_SIZE / sizeof(struct ms_registry_entry)
};

static struct {
	struct ms_registry_entry entries[MS_REGISTRY_ENTRIES]; /* first, to begin on a page */
	_Atomic uint8_t used_pages[MS_REGISTRY_ENTRIES / ENTRIES_PER_PAGE + 1];
	_Atomic uint64_t handover_ticks[MS_REGISTRY_ENTRIES];
	_Atomic uint64_t serials;
	_Atomic uint32_t living;
} * table;

/* Const, so that it is neither written nor scanned as a root. */
static const struct ms_wait_bucket empty_buckets[BUCKETS];
const struct ms_registry_entry *ms_registry_entries;
struct ms_wait_bucket *ms_wait_buckets = (struct ms_wait_bucket *)empty_buckets;
_Atomic uint16_t *ms_sequences;

bool ms_registry_start(void)
{
	struct ms_wait_bucket *buckets = ms_memory_map_unforked(sizeof empty_buckets);
	table = ms_memory_map(sizeof *table);
	ms_sequences = ms_memory_map(BUCKETS * sizeof *ms_sequences);
	if (!buckets || !table || !ms_sequences || !ms_classes_start())
		return false;
	ms_wait_buckets = buckets;
	ms_registry_entries = table->entries;
	return true;
}

struct window {
	uint32_t first, size;
};

static struct window near_window(const volatile void *lock)
{
	return (struct window){ 1 + (uint32_t)(ms_lock_hash(lock) >> (64 - MS_NEAR_BITS)),
				MS_NEAR_WINDOW };
}

static struct window far_window(const volatile void *lock)
{
	return (struct window){ MS_FIRST_FAR_ENTRY +
					(uint32_t)(ms_lock_hash(lock) >> (64 - MS_FAR_BITS)),
				MS_FAR_WINDOW };
}

/* Whether a lock was ever put in a window that begins on the same page. */
static _Atomic uint8_t *use_of(struct window window)
{
	return &table->used_pages[window.first / ENTRIES_PER_PAGE];
}

static inline uint32_t find_in(struct window window, const volatile void *lock)
{
	if (!*use_of(window))
		return 0;
	for (uint32_t entry = window.first; entry < window.first + window.size; entry++)
		if (table->entries[entry].address == (uintptr_t)lock)
			return entry;
	return 0;
}

uint32_t ms_registry_find(const volatile void *lock)
{
	return find_in(near_window(lock), lock) ?: find_in(far_window(lock), lock);
}

static uint64_t state_of(struct ms_instance instance)
{
	return (instance.serial << MS_CLASS_BITS | instance.lock_class) << MS_FLAG_BITS |
	       instance.flags;
}

static bool change_flag(uint32_t entry, uint64_t flag, uint64_t wanted)
{
	uint64_t state = table->entries[entry].state;
	while (state && (state & flag) != wanted)
		if (atomic_compare_exchange_weak(&table->entries[entry].state, &state,
						 state ^ flag))
			return true;
	return false;
}

bool ms_registry_set_flag(uint32_t entry, enum ms_instance_flag flag)
{
	return change_flag(entry, flag, flag);
}

bool ms_registry_clear_flag(uint32_t entry, enum ms_instance_flag flag)
{
	return change_flag(entry, flag, 0);
}

void ms_registry_note_handover(uint32_t entry, uint64_t ticks)
{
	table->handover_ticks[entry] = ticks;
	ms_registry_set_flag(entry, MS_INSTANCE_HANDED_OVER);
}

bool ms_registry_handed_over_since(uint32_t entry, uint64_t ticks)
{
	return table->entries[entry].state & MS_INSTANCE_HANDED_OVER &&
	       table->handover_ticks[entry] > ticks;
}

static uint32_t claim_in(struct window window, const volatile void *lock)
{
	/* A page that is read before it is written faults twice, and the second fault interrupts
	 * the process's other threads. */
	if (MS_UNLIKELY(!*use_of(window))) {
		atomic_compare_exchange_strong(&table->entries[window.first].address,
					       &(uintptr_t){ 0 }, 0);
		*use_of(window) = true;
	}
	for (uint32_t entry = window.first; entry < window.first + window.size; entry++) {
		uintptr_t present = table->entries[entry].address;
		if (!present && atomic_compare_exchange_strong(&table->entries[entry].address,
							       &present, (uintptr_t)lock)) {
			if (++table->living > MS_MAX_INSTANCES) /* others may have cached `other` */
				ms_bucket_of(lock)->generation++;
			return ms_registry_find(lock);
		}
		if (present == (uintptr_t)lock)
			return entry;
	}
	return 0;
}

static uint32_t claim(const volatile void *lock, bool past_cap)
{
	uint32_t found = ms_registry_find(lock);
	if (found || (table->living >= MS_MAX_INSTANCES && !past_cap))
		return found;
	return claim_in(near_window(lock), lock) ?: claim_in(far_window(lock), lock);
}

static bool is_static(const volatile void *lock)
{
	return ms_elf_module_at((const void *)lock) != NULL;
}

/* Of several threads that see a new instance at once, one wins and the others take its word. */
static void begin_instance(uint32_t entry, uint64_t old_state, const volatile void *lock,
			   const struct ms_caller *caller, bool initialised)
{
	struct ms_instance instance = { .serial = ++table->serials,
					.flags = is_static(lock) ? MS_INSTANCE_STATIC : 0 };
	instance.lock_class =
		ms_class_of_site((uintptr_t)lock, instance.flags, caller, initialised);
	instance.flags |= initialised ? MS_INSTANCE_INITIALISED : 0;
	bool won = atomic_compare_exchange_strong(&table->entries[entry].state, &old_state,
						  state_of(instance));
	ms_class_leave(won ? ms_instance_in(old_state).lock_class : instance.lock_class);
}

static void forget(uint32_t entry)
{
	uintptr_t address = table->entries[entry].address;
	struct ms_wait_bucket *bucket = ms_bucket_of(ms_pointer(address));
	struct ms_instance instance =
		ms_instance_in(atomic_exchange(&table->entries[entry].state, 0));
	ms_class_leave(instance.lock_class);
	if (instance.flags & MS_INSTANCE_GAVE_UP && bucket->waiting & MS_WAITER_COUNT)
		bucket->waiting--;
	if (atomic_compare_exchange_strong(&table->entries[entry].address, &address, 0))
		table->living--;
	bucket->generation++;
}

static bool needs_tag(uint32_t entry, const volatile void *lock)
{
	uint32_t flags = ms_registry_instance(entry).flags;
	/* A static one keeps its name when it is replaced, but not its place in the lock order. */
	uint32_t exempt =
		MS_INSTANCE_INITIALISED | (ms_process.full_locks ? 0 : MS_INSTANCE_STATIC);
	return entry && (flags & MS_INSTANCE_NAMED || !(flags & exempt)) &&
	       !ms_shared_instance(lock);
}

struct ms_cached_lock *ms_registry_use(const volatile void *lock, enum ms_class_kind kind,
				       const struct ms_caller *caller, bool contended)
{
	struct ms_cached_lock *cached = ms_cached(lock);
	if (cached && (cached->entry || !contended))
		return cached;

	if (ms_shared_instance(lock))
		ms_bucket_of(lock)->waiting |= MS_HAS_SHARED_LOCK;
	uintptr_t key = ms_lock_key(lock);
	uint32_t entry = claim(lock, contended);
	if (entry && !table->entries[entry].state)
		begin_instance(entry, 0, lock, caller, false);
	uint32_t lock_class = ms_registry_instance(entry).lock_class;
	struct ms_counter *counter = ms_class_counter(lock_class);
	if (!counter || !ms_class_announce(lock_class, kind))
		return NULL;
	if (ms_registry_set_flag(entry, MS_INSTANCE_COUNTED))
		counter->instances++;

	struct ms_cached_lock *cache = (struct ms_cached_lock *)ms_self.workspace->lock_cache;
	cached = ms_cache_entry(cache, lock);
	*cached = (struct ms_cached_lock){ key, &counter->acquisitions, .entry = entry,
					   .untagged = !needs_tag(entry, lock) };
	if (!ms_process.full_locks)
		ms_self.fast_path_cache = cache;
	return cached;
}

void ms_registry_check_tag(const volatile void *lock, uintptr_t *tag,
			   const struct ms_caller *caller)
{
	uint32_t entry = claim(lock, false);
	uint64_t state = table->entries[entry].state;
	if (!__atomic_load_n(tag, __ATOMIC_ACQUIRE)) {
		if (entry && (!state || state & MS_INSTANCE_TAGGED)) {
			begin_instance(entry, state, lock, caller, false);
			ms_bucket_of(lock)->generation++;
		}
		if (!needs_tag(entry, lock))
			return;
		__atomic_store_n(tag, 1, __ATOMIC_RELEASE);
	}
	ms_registry_set_flag(entry, MS_INSTANCE_TAGGED);
}

void ms_registry_name(const volatile void *lock, const char *name)
{
	uint32_t entry = claim(lock, true);
	if (!entry)
		return;
	struct ms_instance instance = ms_registry_instance(entry);
	/* A lock that has a name already is taken to be a new one at the same address. */
	bool keeps_counts = (instance.flags & (MS_INSTANCE_COUNTED | MS_INSTANCE_NAMED)) ==
				    MS_INSTANCE_COUNTED &&
			    ms_class_rename_single(instance.lock_class, name);
	if (!keeps_counts) {
		uint32_t lock_class = ms_class_of_name(name);
		if (lock_class != instance.lock_class)
			instance.flags &= ~(uint32_t)MS_INSTANCE_COUNTED;
		instance.lock_class = lock_class;
	}
	instance.serial = instance.serial ?: ++table->serials;
	instance.flags &= ~(uint32_t)MS_INSTANCE_TAGGED; /* so that a missing mark keeps the name */
	instance.flags |= MS_INSTANCE_NAMED | (is_static(lock) ? MS_INSTANCE_STATIC : 0);
	uint64_t old_state = atomic_exchange(&table->entries[entry].state, state_of(instance));
	struct ms_wait_bucket *bucket = ms_bucket_of(lock);
	bucket->generation++;
	/* A wait that is under way keeps the old name, and so the old class must stay. */
	if (!keeps_counts && !(bucket->waiting & MS_WAITER_COUNT))
		ms_class_leave(ms_instance_in(old_state).lock_class);
}

void ms_registry_forget_unloaded(void)
{
	for (uint32_t page = 0; page < MS_COUNT_OF(table->used_pages); page++) {
		uint32_t end = (page + 1) * ENTRIES_PER_PAGE + MS_FAR_WINDOW;
		for (uint32_t entry = page * ENTRIES_PER_PAGE;
		     table->used_pages[page] && entry < end && entry < MS_REGISTRY_ENTRIES; entry++)
			if (table->entries[entry].state & MS_INSTANCE_STATIC &&
			    !is_static(ms_pointer(table->entries[entry].address)))
				forget(entry);
	}
}

void ms_registry_initialised(const volatile void *lock, const struct ms_caller *caller)
{
	uint32_t entry = ms_registry_find(lock);
	uint32_t flags = ms_registry_instance(entry).flags;
	bool named_early = (flags & (MS_INSTANCE_NAMED | MS_INSTANCE_COUNTED)) == MS_INSTANCE_NAMED;
	if (named_early)
		return;
	if (entry)
		forget(entry);
	entry = claim(lock, false);
	if (entry)
		begin_instance(entry, 0, lock, caller, true);
}

void ms_registry_destroyed(const volatile void *lock)
{
	uint32_t entry = ms_registry_find(lock);
	if (entry)
		forget(entry);
}
