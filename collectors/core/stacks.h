/* stacks.h: stacks as ids that the recorder knows. Call these between ms_enter and ms_leave.
 * .hashed: an id is a hash of the frames, so threads agree on it without talking. The table of
 *          those already sent may forget; a stack is then sent again.
 */
#ifndef MS_CORE_STACKS_H
#define MS_CORE_STACKS_H

#include <stdbool.h>

#include "core/arch.h"

bool ms_stacks_start(void);

/* The caller's whole stack, under an extra leaf unless that is 0. */
uint64_t ms_stack_take(const struct ms_caller *caller, uintptr_t extra_leaf);

/* Its first few frames: enough to see past wrappers, and cheap enough for every acquisition. */
uint64_t ms_stack_take_site(const struct ms_caller *caller);

/* A lossy set, emptied by fork, of things that need sending only once. */
bool ms_was_sent(uint64_t key);
void ms_mark_sent(uint64_t key);

#endif
