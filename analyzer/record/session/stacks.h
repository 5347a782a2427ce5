/* stacks.h: the stacks that one process has defined. Their frames are named when a row needs them.
 */
#pragma once

#include "record/session/sink.h"

struct ms_raw_stack;

struct ms_raw_stacks {
	struct ms_map by_id;
};

struct ms_error *ms_raw_stacks_define(struct ms_raw_stacks *stacks,
				      const struct ms_stack_event *event);
/* NULL if it is not defined, which the functions below take for an empty stack. */
struct ms_raw_stack *ms_raw_stacks_find(const struct ms_raw_stacks *stacks, uint64_t id);
/* Changes `*id` to that of a stack with these calls of an interpreter in place of its own. It keeps
 * the native frames as far as the two agree. It stays if `calls` is NULL, or either is cut. */
struct ms_error *ms_raw_stacks_replace_calls(struct ms_raw_stacks *stacks, struct ms_sink *sink,
					     const struct ms_raw_stack *calls, uint64_t *id);
/* Forgets those that the collector has stopped using, unless they were just kept. */
struct ms_error *ms_raw_stacks_drop_old(struct ms_raw_stacks *stacks, uint32_t epoch);
void ms_raw_stacks_free(struct ms_raw_stacks *stacks);

void ms_raw_stack_keep(struct ms_raw_stack *stack, uint32_t epoch);
struct ms_error *ms_raw_stack_write(struct ms_raw_stack *stack, struct ms_sink *sink, int64_t *id);
struct ms_error *ms_raw_stack_summarize(struct ms_raw_stack *stack, struct ms_sink *sink,
					struct ms_stack_summary *summary);
struct ms_error *ms_raw_stack_libc_entry(const struct ms_raw_stack *stack, struct ms_sink *sink,
					 const char **function);
/* Whether the call at the leaf of `outer` had yet to return when `inner` was taken. */
bool ms_raw_stack_is_within(const struct ms_raw_stack *inner, const struct ms_raw_stack *outer);
