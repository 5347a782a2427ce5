/* inbox.h: hands chunks from the thread that drains the collector to the one that analyses them.
 * .brief:   the lock is held only to copy a chunk or to swap the batch.
 * .bounded: when too much is waiting, chunks are left out until one restarts, and their events are
 *           counted as dropped. The trace file still has them.
 */
#ifndef MS_WATCH_INBOX_H
#define MS_WATCH_INBOX_H

#include <pthread.h>

#include "base/vec.h"
#include "record/record.h"

/* All that came since the last batch. */
struct ms_batch {
	MS_VEC(uint8_t) bytes;
	MS_VEC(size_t) chunk_sizes;
	MS_VEC(struct ms_clip) requested; /* the trace file at each SIGUSR1 */
	struct ms_clip latest;
	int64_t cpu_ns, dropped_events, load_milli;
	bool last;
};

/* Start from MS_INBOX(...). */
struct ms_inbox {
	bool wants_chunks, wants_latest;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct ms_batch batch;
	bool has_news, skipping;
	int64_t skipped_events;
};

#define MS_INBOX(...)                                                                              \
	((struct ms_inbox){ .lock = PTHREAD_MUTEX_INITIALIZER,                                     \
			    .changed = PTHREAD_COND_INITIALIZER,                                   \
			    __VA_ARGS__ })

void ms_inbox_put(struct ms_inbox *inbox, const struct ms_record_progress *progress);
void ms_inbox_close(struct ms_inbox *inbox);
/* Waits for news. The caller frees the batch, and stops after the `last`. */
struct ms_batch ms_inbox_take(struct ms_inbox *inbox);
void ms_batch_free(struct ms_batch *batch);

#endif
