#include "shared/lock_states.h"

enum {
	MOST_TRIES = 4
};

static struct ms_lock_state *find(uint64_t key)
{
	return ms_lock_state_find(ms_process.arena, key);
}

/* Threads that add one key at once choose alike, so that only one of them succeeds. */
static struct ms_lock_state *least_needed(uint64_t key)
{
	struct ms_arena *arena = ms_process.arena;
	size_t set = ms_lock_state_set(key);
	struct ms_lock_state *least = NULL;
	for (size_t way = 0; way < MS_LOCK_STATE_WAYS; way++) {
		struct ms_lock_state *state = &arena->lock_states[way][set];
		if (arena->lock_state_ways[set] == way)
			atomic_compare_exchange_strong(&arena->lock_state_ways[set],
						       &(uint8_t){ (uint8_t)way },
						       (uint8_t)(way + 1));
		if (!state->key)
			return state;
		if (!(uint16_t)state->bucket.waiting && (!least || state->used_at < least->used_at))
			least = state;
	}
	return least;
}

static void clear(struct ms_lock_state *state)
{
	atomic_store_explicit(&state->taker, 0, memory_order_relaxed);
	atomic_store_explicit(&state->flags, 0, memory_order_relaxed);
	atomic_store_explicit(&state->life, state->life + 1, memory_order_relaxed);
}

static struct ms_lock_state *add(uint64_t key)
{
	struct ms_lock_state *state = least_needed(key);
	uint64_t old_key = state ? state->key : 0;
	if (!state || find(key) || !atomic_compare_exchange_strong(&state->key, &old_key, key))
		return NULL;
	if (old_key)
		clear(state);
	return state;
}

struct ms_lock_state *ms_lock_state(uint64_t instance)
{
	uint64_t key = ms_instance_key_in(ms_process.number, instance);
	struct ms_lock_state *state = NULL;
	for (int tries = 0; !state && tries < MOST_TRIES; tries++)
		state = find(key) ?: add(key);
	uint32_t now = ms_process.arena->checkpoints;
	if (state && state->used_at != now)
		state->used_at = now;
	return state;
}

void ms_lock_state_forget(uint64_t instance)
{
	struct ms_lock_state *state = find(ms_instance_key_in(ms_process.number, instance));
	if (!state)
		return;
	clear(state);
	atomic_store_explicit(&state->bucket.waiting, 0, memory_order_relaxed);
	atomic_store_explicit(&state->key, 0, memory_order_release);
}
