/* prefetch.h: a second thread, which indexes a generation's batches ahead of the merge, and
 * in between takes the page faults of the records to come.
 * .optional: it only saves time. The merge never waits for a batch: one that is
 *            not finished, or is damaged, it indexes itself. So results and messages are the same
 *            with any timing, and with no second thread.
 * .bounded:  it has a fixed number of indexes, and rests while all are full or borrowed.
 */
#pragma once

#include "import/go/batch_index.h"

struct ms_go_prefetch;

/* For the indexes. It serves every generation, since fresh memory is slow to touch. */
struct ms_go_index_room {
	struct ms_go_event_ref *items;
	size_t count, capacity;
};

/* NULL if the generation is too small to need one, or if there is no thread or memory for it. */
struct ms_go_prefetch *ms_go_prefetch_start(const struct ms_go_generation *generation,
					    struct ms_go_index_room *room);
/* Also takes back the indexes that are still borrowed. Takes NULL. */
void ms_go_prefetch_stop(struct ms_go_prefetch *prefetch);

/* All the pieces of this batch of the generation's events, and an empty one; or NULL. Takes NULL.
 */
struct ms_go_event_ref *ms_go_prefetch_borrow(struct ms_go_prefetch *prefetch, uint32_t batch);
void ms_go_prefetch_give_back(struct ms_go_prefetch *prefetch, struct ms_go_event_ref *index);

/* As ms_touch_pages, but it need not be done on return. Takes NULL. */
void ms_go_prefetch_touch(struct ms_go_prefetch *prefetch, void *start, size_t size);
