/* chunk_queue.h: hands chunks from the thread that drains the collector to the one that analyses
 * them.
 * .brief:   the lock is held only to copy a chunk or to swap the batch.
 * .bounded: when too much is waiting, chunks are left out until one restarts, and their events are
 *           counted as dropped. The trace file still has them.
 */
#pragma once

#include <pthread.h>

#include "base/vec.h"
#include "record/record.h"

/* All that came since the last batch. */
struct ms_batch {
	MS_VEC(uint8_t) bytes;
	MS_VEC(size_t) chunk_sizes;
	MS_VEC(struct ms_snapshot) requested; /* the trace file at each SIGUSR1 */
	struct ms_snapshot latest;
	int64_t cpu_ns, dropped_events, load_milli;
	bool last;
};

/* Start from MS_CHUNK_QUEUE(...). */
struct ms_chunk_queue {
	bool wants_chunks, wants_latest;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct ms_batch batch;
	bool has_news, skipping;
	int64_t skipped_events;
};

#define MS_CHUNK_QUEUE(...)                                                                        \
	((struct ms_chunk_queue){ .lock = PTHREAD_MUTEX_INITIALIZER,                               \
				  .changed = PTHREAD_COND_INITIALIZER,                             \
				  __VA_ARGS__ })

void ms_chunk_queue_put(struct ms_chunk_queue *queue, const struct ms_record_progress *progress);
void ms_chunk_queue_close(struct ms_chunk_queue *queue);
/* Waits for news. The caller frees the batch, and stops after the `last`. */
struct ms_batch ms_chunk_queue_take(struct ms_chunk_queue *queue);
void ms_batch_free(struct ms_batch *batch);
