#include "import/go/prefetch.h"

#include <pthread.h>

#include "base/sort.h"

enum {
	MIN_PAYLOAD = 8192, /* a smaller batch is not worth an index */
	MIN_BATCHES = 4,    /* and fewer are not worth a thread */
	INDEXES_AHEAD = 8,  /* beside the one that each thread may have borrowed */
	SPARES_WORTH_WAKING = INDEXES_AHEAD / 2,
	MAX_INDEXES = 128,
	MAX_TOUCHES = 8,
};

/* An event takes two bytes or more, and an empty piece comes last. */
#define INDEX_LENGTH                                                                               \
	(((size_t)MS_GO_MAX_PAYLOAD / 2 / MS_GO_PIECE_LENGTH + 1) * (MS_GO_PIECE_LENGTH + 1))

struct job {
	int64_t base_ticks;
	uint32_t batch;
};

struct result {
	struct ms_go_event_ref *index; /* NULL until it is indexed */
	bool reached;		       /* by the merge, which will not ask again */
};

struct touch {
	void *start;
	size_t size;
};

struct ms_go_prefetch {
	const struct ms_go_generation *generation;
	MS_VEC(struct job) jobs; /* earliest first */
	pthread_t thread;

	pthread_mutex_t lock; /* for all that follows */
	pthread_cond_t changed;
	MS_VEC(struct result) results; /* by batch */
	struct ms_go_event_ref *spares[MAX_INDEXES];
	size_t spare_count;
	struct touch touches[MAX_TOUCHES];
	size_t touch_count;
	bool stopping;
};

static bool succeeded(struct ms_error *err)
{
	bool is_none = !err;
	ms_error_free(err);
	return is_none;
}

static bool index_batch(const struct ms_go_generation *generation, uint32_t batch,
			struct ms_go_event_ref *index)
{
	struct ms_go_batch_reader reader;
	if (!succeeded(ms_go_batch_open(&reader, generation, &generation->events.items[batch])))
		return false;
	for (; succeeded(ms_go_batch_index(&reader, generation, index));
	     index += MS_GO_PIECE_LENGTH + 1)
		if (index->time_ns == MS_GO_INDEX_END)
			return true;
	return false;
}

/* These two are called with the lock, and let go of it while they work. */

static void run_job(struct ms_go_prefetch *prefetch, const struct job *job)
{
	struct result *result = &prefetch->results.items[job->batch];
	if (result->reached)
		return;
	struct ms_go_event_ref *index = prefetch->spares[--prefetch->spare_count];
	pthread_mutex_unlock(&prefetch->lock);
	bool is_sound = index_batch(prefetch->generation, job->batch, index);
	pthread_mutex_lock(&prefetch->lock);
	if (is_sound && !result->reached)
		result->index = index;
	else
		prefetch->spares[prefetch->spare_count++] = index;
}

static void run_touch(struct ms_go_prefetch *prefetch)
{
	struct touch touch = prefetch->touches[--prefetch->touch_count];
	pthread_mutex_unlock(&prefetch->lock);
	ms_touch_pages(touch.start, touch.size);
	pthread_mutex_lock(&prefetch->lock);
}

static void *run(void *argument)
{
	struct ms_go_prefetch *prefetch = argument;
	pthread_mutex_lock(&prefetch->lock);
	for (size_t next = 0; !prefetch->stopping;) {
		if (prefetch->touch_count)
			run_touch(prefetch);
		else if (next < prefetch->jobs.count && prefetch->spare_count)
			run_job(prefetch, &prefetch->jobs.items[next++]);
		else
			pthread_cond_wait(&prefetch->changed, &prefetch->lock);
	}
	pthread_mutex_unlock(&prefetch->lock);
	return NULL;
}

/* The merge opens each thread's first batch at once, so only the later ones can be ready. */
static struct ms_error *list_jobs(struct ms_go_prefetch *prefetch)
{
	ms_vec_each (before, &prefetch->generation->events) {
		if (before->successor == MS_NONE)
			continue;
		const struct ms_go_batch *batch =
			&prefetch->generation->events.items[before->successor];
		struct job job = { (int64_t)batch->base_ticks, before->successor };
		if (batch->size >= MIN_PAYLOAD)
			MS_TRY(ms_vec_push(&prefetch->jobs, job));
	}
	return ms_vec_sort_by(&prefetch->jobs, base_ticks);
}

static struct ms_error *make_room(struct ms_go_prefetch *prefetch, struct ms_go_index_room *room)
{
	size_t count = prefetch->generation->threads.count + INDEXES_AHEAD;
	count = count < MAX_INDEXES ? count : MAX_INDEXES;
	MS_TRY(ms_vec_reserve(room, count * INDEX_LENGTH));
	for (size_t i = 0; i < count; i++)
		prefetch->spares[prefetch->spare_count++] = &room->items[i * INDEX_LENGTH];
	return ms_vec_resize(&prefetch->results, prefetch->generation->events.count);
}

static bool start_thread(struct ms_go_prefetch *prefetch, struct ms_go_index_room *room)
{
	return succeeded(list_jobs(prefetch)) && prefetch->jobs.count >= MIN_BATCHES &&
	       succeeded(make_room(prefetch, room)) &&
	       pthread_create(&prefetch->thread, NULL, run, prefetch) == 0;
}

static void prefetch_free(struct ms_go_prefetch *prefetch)
{
	ms_vec_free(&prefetch->jobs);
	ms_vec_free(&prefetch->results);
	free(prefetch);
}

struct ms_go_prefetch *ms_go_prefetch_start(const struct ms_go_generation *generation,
					    struct ms_go_index_room *room)
{
	struct ms_go_prefetch *prefetch = malloc(sizeof *prefetch);
	if (!prefetch)
		return NULL;
	*prefetch = (struct ms_go_prefetch){ .generation = generation,
					     .lock = PTHREAD_MUTEX_INITIALIZER,
					     .changed = PTHREAD_COND_INITIALIZER };
	if (start_thread(prefetch, room))
		return prefetch;
	prefetch_free(prefetch);
	return NULL;
}

void ms_go_prefetch_stop(struct ms_go_prefetch *prefetch)
{
	if (!prefetch)
		return;
	pthread_mutex_lock(&prefetch->lock);
	prefetch->stopping = true;
	pthread_mutex_unlock(&prefetch->lock);
	pthread_cond_signal(&prefetch->changed);
	pthread_join(prefetch->thread, NULL);
	prefetch_free(prefetch);
}

struct ms_go_event_ref *ms_go_prefetch_borrow(struct ms_go_prefetch *prefetch, uint32_t batch)
{
	if (!prefetch)
		return NULL;
	pthread_mutex_lock(&prefetch->lock);
	prefetch->results.items[batch].reached = true;
	struct ms_go_event_ref *index = prefetch->results.items[batch].index;
	pthread_mutex_unlock(&prefetch->lock);
	return index;
}

void ms_go_prefetch_give_back(struct ms_go_prefetch *prefetch, struct ms_go_event_ref *index)
{
	pthread_mutex_lock(&prefetch->lock);
	prefetch->spares[prefetch->spare_count++] = index;
	bool wakes = prefetch->spare_count >= SPARES_WORTH_WAKING;
	pthread_mutex_unlock(&prefetch->lock);
	if (wakes)
		pthread_cond_signal(&prefetch->changed);
}

void ms_go_prefetch_touch(struct ms_go_prefetch *prefetch, void *start, size_t size)
{
	if (!prefetch) {
		ms_touch_pages(start, size);
		return;
	}
	pthread_mutex_lock(&prefetch->lock);
	if (prefetch->touch_count < MAX_TOUCHES)
		prefetch->touches[prefetch->touch_count++] = (struct touch){ start, size };
	pthread_mutex_unlock(&prefetch->lock);
	pthread_cond_signal(&prefetch->changed);
}
