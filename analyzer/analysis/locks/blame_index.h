/* blame_index.h: finds an object's releases, and a thread's among them.
 * .place: an index among the trace's wakes, which are in order of object and time.
 * .hints: searches begin where the last ones ended, so a constant index still changes, and only one
 *         thread may use it.
 */
#pragma once

#include "base/buckets.h"
#include "base/span_index.h"
#include "model/view.h"

/* The places of one object. */
struct ms_releases {
	int64_t object;
	uint32_t first, end;
	uint32_t hint;
};

struct ms_blame_reading {
	int64_t until_ns;    /* the end of the stretch that the release owns */
	uint32_t last_write; /* the last place up to here that is no reader's, or MS_NONE */
};

#define MS_RECENT_OBJECT_BITS 10

/* For any number of scopes. It refers to the view. */
struct ms_blame_index {
	const struct ms_view *view;
	struct ms_wakes wakes; /* the trace's, a step nearer */
	const struct ms_span_index *blocks;
	MS_VEC(struct ms_releases) objects; /* in order; then one with no places */
	MS_VEC(uint32_t) recent;	    /* by an object's hash, its index */
	MS_VEC(uint32_t) by_thread;	    /* places */
	struct ms_buckets threads;
	MS_VEC(struct ms_blame_reading) readings; /* by place, if any is a reader's */
};

/* The caller frees it, even after an error. */
struct ms_error *ms_blame_index_build(const struct ms_view *view,
				      const struct ms_span_index *blocks,
				      struct ms_blame_index *index);
void ms_blame_index_free(struct ms_blame_index *index);

static inline struct ms_releases *ms_releases_of(const struct ms_blame_index *index, int64_t object)
{
	struct ms_releases *objects = index->objects.items;
	size_t none = index->objects.count - 1;
	uint32_t *at = &index->recent.items[(uint64_t)object * UINT64_C(0x9e3779b97f4a7c15) >>
					    (64 - MS_RECENT_OBJECT_BITS)];
	if (objects[*at].object != object || *at == none)
		*at = (uint32_t)ms_first_where(i, 0, none, objects[i].object >= object);
	return &objects[objects[*at].object == object ? *at : none];
}

static inline int64_t ms_release_ns(const struct ms_blame_index *index, size_t place)
{
	return index->wakes.items[place].time_ns;
}

static inline uint32_t ms_releaser(const struct ms_blame_index *index, size_t place)
{
	return ms_wake_shape(&index->wakes, place)->thread;
}

/* When the stretch that a release owns ends. */
static inline int64_t ms_owned_until_ns(const struct ms_blame_index *index, size_t place)
{
	return index->readings.count ? index->readings.items[place].until_ns
				     : ms_release_ns(index, place);
}

/* Whether any place from `first` to `last`, both included, is the thread's. */
bool ms_releases_among(const struct ms_blame_index *index, uint32_t thread, uint32_t first,
		       uint32_t last);
/* Of the neighbouring places that have the same thread as this one: the first, and the one after
 * the last. They may be of several objects. */
uint32_t ms_streak_first(const struct ms_blame_index *index, uint32_t place);
uint32_t ms_streak_end(const struct ms_blame_index *index, uint32_t place);
