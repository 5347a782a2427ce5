/* unwind.h: the calling thread's stack, as return addresses.
 * .cached:  libunwind decodes each address once in the process; later walks cost a few
 *           nanoseconds a frame, take no lock and use almost no stack.
 * .bounded: only memory known to be readable is read, whatever the unwind tables claim.
 */
#ifndef MS_CORE_UNWIND_H
#define MS_CORE_UNWIND_H

#include <stdbool.h>
#include <stddef.h>

#include "core/arch.h"

struct ms_walk {
	uintptr_t *frames;
	/* If not NULL, gets the address at which each frame but the first was found, or 0. */
	uintptr_t *found_at;
	size_t limit, depth;
	bool cut;
};

bool ms_unwind_start(void);
void ms_unwind_forked(void);
void ms_unwind_forget_code(void);

/* Appends to the walk, leaf first. */
void ms_unwind(const struct ms_caller *caller, struct ms_walk *walk);

#endif
