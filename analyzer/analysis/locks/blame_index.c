#include "analysis/locks/blame_index.h"

/* A release's stretch ends where that of any later reader begins. */
static struct ms_error *index_readers(struct ms_blame_index *index)
{
	MS_TRY(ms_vec_resize(&index->readings, index->wakes.count));
	struct ms_blame_reading *readings = index->readings.items;
	ms_vec_each (object, &index->objects) {
		int64_t taken_ns = INT64_MAX;
		for (size_t place = object->end; place-- > object->first;) {
			struct ms_wake release = ms_wakes_get(&index->wakes, place);
			readings[place].until_ns = ms_min(release.time_ns, taken_ns);
			taken_ns = ms_min(taken_ns, release.time_ns - (int64_t)release.read_ns);
		}
	}
	for (uint32_t place = 0, last_write = MS_NONE; place < index->wakes.count; place++) {
		if (!ms_wake_shape(&index->wakes, place)->read_ns)
			last_write = place;
		readings[place].last_write = last_write;
	}
	return NULL;
}

static struct ms_error *list_objects(struct ms_blame_index *index)
{
	const struct ms_wakes *wakes = &index->wakes;
	for (uint32_t first = 0, end; first < wakes->count; first = end) {
		int64_t object = ms_wake_shape(wakes, first)->object;
		end = (uint32_t)ms_first_near(i, first, wakes->count,
					      ms_wake_shape(wakes, i)->object > object);
		MS_TRY(ms_vec_push(&index->objects,
				   (struct ms_releases){ object, first, end, first }));
	}
	MS_TRY(ms_vec_push(&index->objects, (struct ms_releases){ 0 }));
	return ms_vec_resize(&index->recent, 1 << MS_RECENT_OBJECT_BITS);
}

static struct ms_error *list_by_thread(struct ms_blame_index *index)
{
	const struct ms_trace *trace = index->view->trace;
	MS_TRY(ms_buckets_begin(&index->threads, trace->threads.count));
	ms_each_wake (release, trace)
		if (release->thread != MS_NONE)
			ms_buckets_count(&index->threads, release->thread);
	size_t count = ms_buckets_seal(&index->threads);
	MS_TRY(ms_vec_reserve(&index->by_thread, count));
	ms_each_wake (release, trace)
		if (release->thread != MS_NONE)
			index->by_thread.items[ms_buckets_place(&index->threads, release->thread)] =
				(uint32_t)release_index;
	return NULL;
}

struct ms_error *ms_blame_index_build(const struct ms_view *view,
				      const struct ms_span_index *blocks,
				      struct ms_blame_index *index)
{
	*index = (struct ms_blame_index){ .view = view,
					  .wakes = view->trace->wakes,
					  .blocks = blocks };
	MS_TRY(list_objects(index));
	bool has_readers = false;
	ms_vec_each (shape, &index->wakes.shapes)
		has_readers |= shape->read_ns != 0;
	MS_TRY(has_readers ? index_readers(index) : NULL);
	return list_by_thread(index);
}

void ms_blame_index_free(struct ms_blame_index *index)
{
	ms_vec_free(&index->objects);
	ms_vec_free(&index->recent);
	ms_vec_free(&index->by_thread);
	ms_buckets_free(&index->threads);
	ms_vec_free(&index->readings);
}

/* Where in `by_thread` the thread's first place from this one on is. */
static size_t find_place(const struct ms_blame_index *index, uint32_t thread, uint32_t place)
{
	const uint32_t *firsts = index->threads.firsts.items;
	return ms_first_where(i, firsts[thread], firsts[thread + 1],
			      index->by_thread.items[i] >= place);
}

bool ms_releases_among(const struct ms_blame_index *index, uint32_t thread, uint32_t first,
		       uint32_t last)
{
	size_t at = find_place(index, thread, first);
	return at < index->threads.firsts.items[thread + 1] && index->by_thread.items[at] <= last;
}

uint32_t ms_streak_first(const struct ms_blame_index *index, uint32_t place)
{
	uint32_t thread = ms_releaser(index, place);
	if (!place || ms_releaser(index, place - 1) != thread)
		return place;
	const uint32_t *places = index->by_thread.items;
	size_t at = find_place(index, thread, place);
	return places[ms_first_where(i, index->threads.firsts.items[thread], at,
				     place - places[i] == at - i)];
}

uint32_t ms_streak_end(const struct ms_blame_index *index, uint32_t place)
{
	uint32_t thread = ms_releaser(index, place);
	if (place + 1 == index->wakes.count || ms_releaser(index, place + 1) != thread)
		return place + 1;
	const uint32_t *places = index->by_thread.items;
	size_t at = find_place(index, thread, place);
	return places[ms_first_near(i, at, index->threads.firsts.items[thread + 1],
				    places[i] - place != i - at) -
		      1] +
	       1;
}
