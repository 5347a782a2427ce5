#include "watch/inbox.h"

#include <string.h>

enum {
	MAX_WAITING_BYTES = 32 << 20,
	MAX_WAITING_REQUESTS = 16
};

static struct ms_error *copy_chunk(struct ms_batch *batch, const struct ms_chunk *chunk)
{
	MS_TRY(ms_vec_reserve(&batch->bytes, batch->bytes.count + chunk->size));
	MS_TRY(ms_vec_push(&batch->chunk_sizes, chunk->size));
	memcpy(batch->bytes.items + batch->bytes.count, chunk->data, chunk->size);
	batch->bytes.count += chunk->size;
	return NULL;
}

static void put_chunk(struct ms_inbox *inbox, const struct ms_chunk *chunk)
{
	inbox->skipping = (inbox->skipping && !chunk->restarts) ||
			  inbox->batch.bytes.count > MAX_WAITING_BYTES;
	if (!inbox->skipping) {
		struct ms_error *err = copy_chunk(&inbox->batch, chunk);
		inbox->skipping = err != NULL;
		ms_error_free(err);
	}
	inbox->skipped_events += inbox->skipping ? chunk->events : 0;
}

/* In a storm of signals, the later ones share a snapshot. */
static void put_request(struct ms_batch *batch, const struct ms_trace_file *file)
{
	if (batch->requested.count == MAX_WAITING_REQUESTS)
		ms_clip_free(&batch->requested.items[--batch->requested.count]);
	struct ms_error *err = ms_vec_push(&batch->requested, ms_trace_file_clip(file));
	ms_error_free(err);
}

static void announce_and_unlock(struct ms_inbox *inbox)
{
	inbox->has_news = true;
	pthread_mutex_unlock(&inbox->lock);
	pthread_cond_signal(&inbox->changed);
}

void ms_inbox_put(struct ms_inbox *inbox, const struct ms_record_progress *progress)
{
	struct ms_batch *batch = &inbox->batch;
	pthread_mutex_lock(&inbox->lock);
	if (inbox->wants_chunks)
		put_chunk(inbox, progress->chunk);
	if (inbox->wants_latest) {
		ms_clip_free(&batch->latest);
		batch->latest = ms_trace_file_clip(progress->file);
	}
	if (progress->signalled)
		put_request(batch, progress->file);
	batch->cpu_ns = progress->cpu_ns;
	batch->dropped_events = progress->dropped_events + inbox->skipped_events;
	batch->load_milli = progress->load_milli;
	announce_and_unlock(inbox);
}

void ms_inbox_close(struct ms_inbox *inbox)
{
	pthread_mutex_lock(&inbox->lock);
	inbox->batch.last = true;
	announce_and_unlock(inbox);
}

struct ms_batch ms_inbox_take(struct ms_inbox *inbox)
{
	pthread_mutex_lock(&inbox->lock);
	while (!inbox->has_news)
		pthread_cond_wait(&inbox->changed, &inbox->lock);
	struct ms_batch batch = inbox->batch;
	inbox->batch = (struct ms_batch){ .cpu_ns = batch.cpu_ns,
					  .dropped_events = batch.dropped_events,
					  .load_milli = batch.load_milli };
	inbox->has_news = false;
	pthread_mutex_unlock(&inbox->lock);
	return batch;
}

void ms_batch_free(struct ms_batch *batch)
{
	ms_vec_free(&batch->bytes);
	ms_vec_free(&batch->chunk_sizes);
	ms_vec_each (clip, &batch->requested)
		ms_clip_free(clip);
	ms_vec_free(&batch->requested);
	ms_clip_free(&batch->latest);
}
