#include "core/stacks.h"

#include "core/memory.h"
#include "core/modules.h"
#include "core/stream.h"
#include "core/unwind.h"

enum {
	SENT_SETS = 1 << 13,
	SENT_WAYS = 4,
	SITE_FRAMES = 6,
	CACHED_SITES = 32
};

static _Atomic uint64_t (*sent)[SENT_WAYS];

/* A site is the same as before if the same return addresses still lie at the same places. */
struct cached_site {
	uint64_t stack;
	uint32_t unloads, depth;
	uintptr_t sp, frames[SITE_FRAMES], found_at[SITE_FRAMES];
};

_Static_assert(CACHED_SITES * sizeof(struct cached_site) <= sizeof ms_self.workspace->site_cache,
	       "the site cache fits the workspace");

bool ms_stacks_start(void)
{
	sent = ms_memory_map_unforked(SENT_SETS * sizeof *sent);
	return sent != NULL;
}

bool ms_was_sent(uint64_t key)
{
	for (size_t way = 0; way < SENT_WAYS; way++)
		if (sent[key % SENT_SETS][way] == key)
			return true;
	return false;
}

void ms_mark_sent(uint64_t key)
{
	_Atomic uint64_t *set = sent[key % SENT_SETS];
	for (size_t way = SENT_WAYS - 1; way > 0; way--)
		atomic_store_explicit(&set[way], set[way - 1], memory_order_release);
	set[0] = key;
}

static uint64_t identify(const struct ms_walk *walk, uint8_t detail)
{
	uint32_t epoch = detail & MS_STACK_LASTING ? 0 : ms_process.arena->epoch;
	uint64_t id = ms_hash_step(ms_hash_step(detail, epoch) + 1, ms_process.unloads);
	for (size_t i = 0; i < walk->depth; i++)
		id = ms_hash_step(id, walk->frames[i]);
	if (MS_LIKELY(ms_was_sent(id)))
		return id;

	struct ms_event *event =
		ms_event_reserve((struct ms_event){ .code = MS_EVENT_STACK, .detail = detail },
				 (2 + walk->depth) * sizeof(uint64_t));
	if (!event)
		return 0;
	event->words[0] = id;
	event->words[1] = epoch;
	for (size_t i = 0; i < walk->depth; i++)
		if (!ms_is_collector_code(walk->frames[i]))
			event->words[2 + event->number++] = ms_place_of(walk->frames[i] - 1);
	ms_event_commit(event);
	ms_mark_sent(id);
	return id;
}

uint64_t ms_stack_take(const struct ms_caller *caller, uintptr_t extra_leaf)
{
	struct ms_walk walk = { .frames = ms_self.workspace->frames, .limit = MS_MAX_FRAMES };
	if (extra_leaf)
		walk.frames[walk.depth++] = extra_leaf;
	ms_unwind(caller, &walk);
	return identify(&walk, walk.cut ? MS_STACK_CUT : 0);
}

static bool still_holds(const struct cached_site *site, const struct ms_caller *caller)
{
	if (site->sp != caller->sp || site->frames[0] != caller->ip ||
	    site->unloads != ms_process.unloads)
		return false;
	for (size_t i = 1; i < site->depth; i++)
		if (*(const uintptr_t *)ms_pointer(site->found_at[i]) != site->frames[i])
			return false;
	return true;
}

uint64_t ms_stack_take_site(const struct ms_caller *caller)
{
	struct cached_site *site = (struct cached_site *)ms_self.workspace->site_cache +
				   ms_hash_step(caller->sp, caller->ip) % CACHED_SITES;
	if (MS_LIKELY(still_holds(site, caller)))
		return site->stack;

	struct ms_walk walk = { site->frames, site->found_at, .limit = SITE_FRAMES };
	ms_unwind(caller, &walk);
	site->stack = identify(&walk, MS_STACK_LASTING);
	site->unloads = ms_process.unloads;
	site->depth = (uint32_t)walk.depth;
	/* Only the thread's own stack is sure to be there next time. */
	bool lasting = site->stack != 0;
	for (size_t i = 1; i < walk.depth; i++)
		lasting &= site->found_at[i] > ms_self.stack_low &&
			   site->found_at[i] < ms_self.stack_high;
	site->sp = lasting ? caller->sp : 0;
	return site->stack;
}
