/* holds.h: for --locks full, how long each lock is held and which are held together.
 * .binned: holds are summed in the thread, by site and length, since an event for each would
 *          outrun any reader. The recorder collects what is left when the thread ends.
 * .once:   a thread sends each nesting once an epoch.
 * Each function enters and leaves by itself.
 */
#ifndef MS_LOCKS_HOLDS_H
#define MS_LOCKS_HOLDS_H

#include "core/arch.h"
#include "events.h"

struct ms_hold {
	struct ms_lock_use use;
	uint32_t entry;
	bool prepared;
};

/* Before the attempt, so that one that deadlocks still shows its order. */
void ms_hold_prepare(struct ms_hold *hold, uint32_t entry, uint32_t flags,
		     const struct ms_caller *caller);
void ms_hold_begin(const struct ms_hold *hold, const volatile void *lock,
		   const struct ms_caller *caller);
/* Both steps, for an acquisition that is seen only afterwards. */
void ms_hold_now(const volatile void *lock, uint32_t entry, const struct ms_caller *caller);
void ms_hold_end(const volatile void *lock);

#endif
