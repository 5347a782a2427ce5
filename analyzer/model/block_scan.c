#include "model/block_scan.h"

enum {
	FETCH_AHEAD = 2, /* groups */
	CACHE_LINE = 64
};

struct ms_error *ms_block_kinds_begin(const struct ms_blocks *blocks, struct ms_block_kinds *out)
{
	*out = (struct ms_block_kinds){ .blocks = blocks };
	return ms_vec_resize(&out->groups, (blocks->count + 63) / 64);
}

static uint64_t keep_within(const struct ms_block_scan *scan, size_t group, uint64_t found)
{
	for (uint64_t rest = found; rest; rest &= rest - 1) {
		size_t at = group * 64 + (size_t)__builtin_ctzll(rest);
		if (!ms_span_meets(ms_block_span(scan->all->blocks, at), scan->within))
			found ^= rest & -rest;
	}
	return found;
}

uint64_t ms_block_scan_on(struct ms_block_scan scan, size_t *next_group)
{
	const size_t count = scan.all->groups.count;
	bool is_narrow = scan.index && !ms_span_index_is_within(scan.index, scan.within);
	unsigned kinds = scan.kinds & scan.all->present;
	uint64_t found = 0;
	size_t group = kinds ? *next_group : count;
	for (; !found && group < count; group++) {
		if (is_narrow) {
			size_t at = ms_span_index_next(scan.index, group * 64, scan.within);
			group = at < scan.index->count ? at / 64 : count - 1;
		}
		for (unsigned rest = kinds; rest; rest &= rest - 1)
			found |= scan.all->groups.items[group].of_kind[__builtin_ctz(rest)];
		if (is_narrow)
			found = keep_within(&scan, group, found);
	}
	*next_group = group;
	/* The processor does not foresee reads that skip about. */
	if (found && (group + FETCH_AHEAD + 1) * 64 < scan.all->blocks->count)
		for (size_t i = 0; i < 64; i += CACHE_LINE / sizeof(struct ms_packed_block))
			__builtin_prefetch(
				&scan.all->blocks->items[(group + FETCH_AHEAD) * 64 + i]);
	return found;
}
