/* stalls.h: everything that held a thread or a process up, from stalls and from blocks.
 * .parts:  each is cut to what the view keeps. The parts of one record come together.
 * .sorted: records come in order of their starts within the range.
 * .waits:  a wait for a lock comes as a stall of cause `lock`, with the lock's name as its label.
 *          Its thread may be a task.
 */
#pragma once

#include "base/span_index.h"
#include "model/view.h"

/* Lets a short span of a long trace cost little. */
struct ms_time_index {
	struct ms_span_index stalls, blocks, passes;
};

/* A part of a stall or a block. Its members are those of struct ms_stall, but not packed, so that a
 * loop pays only for those that it reads. */
struct ms_stall_part {
	int64_t start_ns, end_ns;
	uint32_t thread, task, label, process;
	uint8_t cause, reach, flags;
};

/* Set the first two, or the first four; the rest is private. */
struct ms_stall_cursor {
	const struct ms_view *view;
	unsigned causes;
	const struct ms_time_index *index; /* if set, only the records that meet `within` come */
	struct ms_span within;

	int64_t record_start_ns; /* within the range, of the record that came last; it never falls
				  */
	size_t next_stall;
	struct ms_block_scan blocks;
	struct ms_kept_parts parts;
	struct ms_stall_part stall;
};

/* NULL if there is none. */
MS_ALWAYS_INLINE const struct ms_stall *ms_peek_stall(struct ms_stall_cursor *cursor)
{
	const struct ms_stalls *stalls = &cursor->view->trace->stalls;
	for (; cursor->next_stall < stalls->count; cursor->next_stall++) {
		if (cursor->index)
			cursor->next_stall = ms_span_index_next(&cursor->index->stalls,
								cursor->next_stall, cursor->within);
		if (cursor->next_stall == stalls->count)
			break;
		if (cursor->causes & MS_CAUSE_BIT(stalls->items[cursor->next_stall].cause))
			return &stalls->items[cursor->next_stall];
	}
	return NULL;
}

MS_ALWAYS_INLINE struct ms_stall_part ms_whole_stall(const struct ms_stall *stall)
{
	return (struct ms_stall_part){ stall->start_ns, stall->end_ns, stall->thread,
				       stall->task,	stall->label,  stall->process,
				       stall->cause,	stall->reach,  stall->flags };
}

MS_ALWAYS_INLINE struct ms_stall_part
ms_block_as_stall(const struct ms_trace *trace, const struct ms_block *block, enum ms_cause cause)
{
	return (struct ms_stall_part){ .start_ns = block->start_ns,
				       .end_ns = block->end_ns,
				       .thread = block->thread,
				       .task = MS_NONE,
				       .label = block->lock == MS_NONE
							? block->label
							: trace->locks.items[block->lock].name,
				       .process = ms_process_of(trace, block->thread),
				       .cause = cause,
				       .flags = block->flags & MS_SPAN_OPEN };
}

MS_ALWAYS_INLINE bool ms_next_stall_record(struct ms_stall_cursor *cursor)
{
	const struct ms_view *view = cursor->view;
	const struct ms_trace *trace = view->trace;
	const struct ms_stall *stall = ms_peek_stall(cursor);
	unsigned kinds = ms_stalling_blocks(cursor->causes),
		 doubted = cursor->causes & view->doubt_cause;
	if (!cursor->blocks.all)
		cursor->blocks = (struct ms_block_scan){
			&view->blocks, kinds | (doubted ? MS_BLOCK_DOUBTFUL : 0),
			cursor->index ? &cursor->index->blocks : NULL, .within = cursor->within
		};
	for (size_t at; (at = ms_block_scan_peek(&cursor->blocks)) != MS_NO_BLOCK;) {
		if (stall && ms_max(trace->blocks.items[at].start_ns, view->range.start_ns) >=
				     stall->start_ns)
			break;
		ms_block_scan_take(&cursor->blocks);
		const struct ms_block *wait = MS_BLOCK_AT(trace, at);
		if (!(wait->kind & kinds) && !ms_raises_doubt(view, wait))
			continue;
		cursor->stall =
			ms_block_as_stall(trace, wait,
					  wait->kind & kinds ? ms_block_cause(wait)
							     : (unsigned)__builtin_ctz(doubted));
		return true;
	}
	if (!stall)
		return false;
	cursor->next_stall++;
	cursor->stall = ms_whole_stall(stall);
	return true;
}

/* NULL at the end. The stall is good until the next call. */
MS_ALWAYS_INLINE const struct ms_stall_part *ms_next_stall(struct ms_stall_cursor *cursor)
{
	struct ms_stall_part *stall = &cursor->stall;
	struct ms_span part;
	while (!ms_next_part(&cursor->parts, &part)) {
		if (!(cursor->causes & cursor->view->occurring) || !ms_next_stall_record(cursor))
			return NULL;
		cursor->record_start_ns = ms_max(stall->start_ns, cursor->view->range.start_ns);
		cursor->parts = ms_view_parts(cursor->view, stall->process, MS_SPAN_OF(stall));
	}
	stall->start_ns = part.start_ns;
	stall->end_ns = part.end_ns;
	return stall;
}

/* Declares `stall`. The other arguments are the first members of a cursor. A `break` ends it. */
#define ms_stalls_each(stall, of_view, ...)                                                        \
	for (struct ms_stall_cursor stall##_cursor = { .view = of_view, __VA_ARGS__ };             \
	     stall##_cursor.view; stall##_cursor.view = NULL)                                      \
		for (const struct ms_stall_part *stall; (stall = ms_next_stall(&stall##_cursor));)
