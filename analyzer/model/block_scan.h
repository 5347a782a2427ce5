/* block_scan.h: finds the blocks of some kinds. Kinds come in no order, so a branch for each block
 * would cost more than most of what is then done with it. */
#pragma once

#include "base/span_index.h"
#include "model/blocks.h"

/* For 64 blocks in a row: of each kind, a bit for each block. */
struct ms_kind_bits {
	uint64_t of_kind[MS_BLOCK_KIND_COUNT];
};

struct ms_block_kinds {
	const struct ms_blocks *blocks;
	MS_VEC(struct ms_kind_bits) groups;
	unsigned present;
};

/* The caller then adds each block, and frees `groups`, even after an error. */
struct ms_error *ms_block_kinds_begin(const struct ms_blocks *blocks, struct ms_block_kinds *out);

static inline void ms_block_kinds_add(struct ms_block_kinds *kinds, size_t index, unsigned kind)
{
	kinds->present |= kind;
	kinds->groups.items[index / 64].of_kind[__builtin_ctz(kind)] |= UINT64_C(1) << index % 64;
}

/* Set the first two, or the first four; the rest is private. */
struct ms_block_scan {
	const struct ms_block_kinds *all;
	unsigned kinds;
	const struct ms_span_index *index; /* if set, only the blocks that meet `within` come */
	struct ms_span within;

	size_t next_group;
	uint64_t found; /* in the group before that, and not yet taken */
};

#define MS_NO_BLOCK SIZE_MAX

/* Of the groups from `*next_group` on, the first with a block that the scan wants: moves past it,
 * and returns those blocks. */
uint64_t ms_block_scan_on(struct ms_block_scan scan, size_t *next_group);

/* The index of the next, or MS_NO_BLOCK. It stays the next until it is taken. */
MS_ALWAYS_INLINE size_t ms_block_scan_peek(struct ms_block_scan *scan)
{
	if (!scan->found) {
		size_t next_group = scan->next_group;
		if (next_group == scan->all->groups.count)
			return MS_NO_BLOCK;
		scan->found = ms_block_scan_on(*scan, &next_group);
		scan->next_group = next_group;
		if (!scan->found)
			return MS_NO_BLOCK;
	}
	return (scan->next_group - 1) * 64 + (size_t)__builtin_ctzll(scan->found);
}

MS_ALWAYS_INLINE void ms_block_scan_take(struct ms_block_scan *scan)
{
	scan->found &= scan->found - 1;
}

/* Declares `block` and its index, as ms_each_block does. The other arguments are the first members
 * of a scan. */
#define ms_scan_each(block, ...)                                                                   \
	for (struct ms_block_scan block##_scan = { .all = __VA_ARGS__ }; block##_scan.all;         \
	     block##_scan.all = NULL)                                                              \
		for (size_t block##_index, block##_once = 1; block##_once; block##_once = 0)       \
			for (const struct ms_block *block;                                         \
			     (block##_index = ms_block_scan_peek(&block##_scan)) != MS_NO_BLOCK && \
			     (block = (const struct ms_block[]){ ms_blocks_get(                    \
				      block##_scan.all->blocks, block##_index) });                 \
			     ms_block_scan_take(&block##_scan))
