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

/* Set the first two, or the first four; the rest is private. */
struct ms_stall_cursor {
	const struct ms_view *view;
	unsigned causes;
	const struct ms_time_index *index; /* if set, only the records that meet `within` come */
	struct ms_span within;

	int64_t record_start_ns; /* within the range, of the record that came last; it never falls
				  */
	size_t next_stall;
	int64_t plain_until_ns; /* blocks that begin sooner come next, whole */
	struct ms_block_scan blocks;
	struct ms_kept_parts parts;
	struct ms_stall stall;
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

/* Member by member: a processor is slow to read as a whole what it has just written in parts. */
MS_ALWAYS_INLINE void ms_set_stall(struct ms_stall *stall, struct ms_stall from)
{
	stall->start_ns = from.start_ns;
	stall->end_ns = from.end_ns;
	stall->thread = from.thread;
	stall->task = from.task;
	stall->label = from.label;
	stall->bits = from.bits;
}

/* A block as a stall of a cause. */
MS_ALWAYS_INLINE void ms_set_block_stall(struct ms_stall *stall, const struct ms_trace *trace, size_t index,
						enum ms_cause cause)
{
	const struct ms_block *shape = ms_block_shape(&trace->blocks, index);
	struct ms_span span = ms_block_span(&trace->blocks, index);
	const uint32_t *label = MS_EITHER(shape->lock == MS_NONE, &shape->label,
					  &trace->locks.items[shape->lock].name);
	ms_set_stall(stall, (struct ms_stall){ .start_ns = span.start_ns,
				  .end_ns = span.end_ns,
				  .thread = shape->thread,
				  .task = MS_NONE,
				  .label = *label,
				  .process = ms_process_of(trace, shape->thread),
				  .cause = cause,
				  .flags = shape->flags & MS_SPAN_OPEN });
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
	if (ms_view_keeps_all(view) && !doubted)
		cursor->plain_until_ns = stall ? stall->start_ns : MS_NEVER;
	for (size_t at; (at = ms_block_scan_peek(&cursor->blocks)) != MS_NO_BLOCK;) {
		if (stall && ms_max(trace->blocks.items[at].start_ns, view->range.start_ns) >=
				     stall->start_ns)
			break;
		ms_block_scan_take(&cursor->blocks);
		const struct ms_block *wait = MS_BLOCK_AT(trace, at);
		if (!(wait->kind & kinds) && !ms_raises_doubt(view, wait))
			continue;
		ms_set_block_stall(&cursor->stall, trace, at,
				   wait->kind & kinds ? ms_block_cause(wait) : (unsigned)__builtin_ctz(doubted));
		return true;
	}
	if (!stall)
		return false;
	cursor->next_stall++;
	ms_set_stall(&cursor->stall, *stall);
	return true;
}

/* What most of a large trace comes to. */
MS_ALWAYS_INLINE bool ms_next_plain_block(struct ms_stall_cursor *cursor)
{
	const struct ms_trace *trace = cursor->view->trace;
	size_t at = cursor->plain_until_ns ? ms_block_scan_peek(&cursor->blocks) : MS_NO_BLOCK;
	if (at == MS_NO_BLOCK || trace->blocks.items[at].start_ns >= cursor->plain_until_ns)
		return false;
	ms_block_scan_take(&cursor->blocks);
	ms_set_block_stall(&cursor->stall, trace, at, ms_block_cause(ms_block_shape(&trace->blocks, at)));
	cursor->record_start_ns = cursor->stall.start_ns;
	return true;
}

/* NULL at the end. The stall is good until the next call. */
MS_ALWAYS_INLINE const struct ms_stall *ms_next_stall(struct ms_stall_cursor *cursor)
{
	struct ms_stall *stall = &cursor->stall;
	struct ms_span part;
	if (ms_next_plain_block(cursor))
		return stall;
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
		for (const struct ms_stall *stall; (stall = ms_next_stall(&stall##_cursor));)
