#include "analysis/mmu/series.h"

#include "base/search.h"

/* A thread copies its process's pauses if they are at most this many times its own stalls. */
enum {
	COPY_RATIO = 4
};

static int64_t within_life(const struct ms_series *series, int64_t time_ns)
{
	return ms_later(series->life.start_ns, ms_earlier(time_ns, series->life.end_ns));
}

/* The first own piece that ends after a time. */
static size_t own_after(const struct ms_series *series, int64_t time_ns)
{
	const struct ms_span *own = series->own.pieces.items;
	return ms_first_where(i, 0, series->own.pieces.count - 1, own[i].end_ns > time_ns);
}

static ms_area area_before(const struct ms_series *series, int64_t time_ns)
{
	if (!series->pauses)
		return ms_steps_area(&series->own, time_ns);
	time_ns = within_life(series, time_ns);
	size_t piece = own_after(series, time_ns);
	int64_t paused_until_ns = ms_earlier(time_ns, series->own.pieces.items[piece].start_ns);
	return ms_steps_area(series->pauses, paused_until_ns) + series->extra_ns[piece] +
	       (time_ns - paused_until_ns);
}

double ms_series_lost_ns(const struct ms_series *series, struct ms_span span)
{
	return ms_area_ns(area_before(series, span.end_ns) - area_before(series, span.start_ns),
			  series->own.scale);
}

/* Adds to `merged` the parts of an overlay that lie within a span of its life. */
static struct ms_error *merge(const struct ms_series *series, struct ms_span span,
			      struct ms_steps *merged)
{
	const struct ms_span *own = series->own.pieces.items + own_after(series, span.start_ns);
	const struct ms_span *pause = ms_steps_find(series->pauses, span.start_ns).piece;
	for (;;) {
		const struct ms_span *next = own->start_ns < pause->start_ns ? own++ : pause++;
		if (next->start_ns >= span.end_ns)
			return NULL;
		MS_TRY(ms_steps_add(merged, ms_span_clip(*next, span.start_ns, span.end_ns)));
	}
}

struct ms_error *ms_series_seal(struct ms_series *series)
{
	MS_TRY(ms_steps_seal(&series->own));
	series->total_ns = ms_series_lost_ns(series, series->life);
	return NULL;
}

static struct ms_error *make_plain(struct ms_series *series)
{
	struct ms_steps merged = { 0 };
	struct ms_error *err = merge(series, series->life, &merged);
	ms_steps_free(&series->own);
	series->own = merged;
	series->pauses = NULL;
	return err ?: ms_series_seal(series);
}

struct ms_error *ms_series_seal_over(struct ms_series *series, const struct ms_steps *pauses)
{
	series->pauses = pauses;
	MS_TRY(ms_steps_close(&series->own));
	size_t count = series->own.pieces.count;
	if (pauses->pieces.count <= COPY_RATIO * count)
		return make_plain(series);

	series->extra_ns = calloc(count, sizeof *series->extra_ns);
	if (!series->extra_ns)
		return &ms_out_of_memory;
	for (size_t i = 1; i < count; i++) {
		struct ms_span own = series->own.pieces.items[i - 1];
		ms_area paused =
			ms_steps_area(pauses, own.end_ns) - ms_steps_area(pauses, own.start_ns);
		series->extra_ns[i] = series->extra_ns[i - 1] + ms_span_ns(own) - (int64_t)paused;
	}
	series->total_ns = ms_series_lost_ns(series, series->life);
	return NULL;
}

void ms_series_free(struct ms_series *series)
{
	ms_steps_free(&series->own);
	free(series->extra_ns);
}

struct ms_span ms_series_starts(const struct ms_series *series, int64_t window_ns,
				int64_t duration_ns)
{
	struct ms_span life = series->life;
	if (ms_span_ns(life) >= window_ns)
		return (struct ms_span){ life.start_ns, life.end_ns - window_ns };
	return ms_span_clip((struct ms_span){ life.end_ns - window_ns, life.start_ns }, 0,
			    duration_ns - window_ns);
}

struct ms_error *ms_series_open(const struct ms_series *series, struct ms_span range,
				struct ms_steps *scratch, struct ms_cursor *cursor)
{
	if (!series->pauses) {
		*cursor = ms_steps_find(&series->own, range.start_ns);
		return NULL;
	}
	/* Cut outside the range, so that no cut is taken for a step. */
	struct ms_span span = { within_life(series, range.start_ns - 1),
				within_life(series, range.end_ns + 1) };
	scratch->pieces.count = 0;
	MS_TRY(merge(series, span, scratch));
	MS_TRY(ms_steps_close(scratch));
	*cursor = (struct ms_cursor){ area_before(series, span.start_ns), scratch->pieces.items,
				      NULL };
	while (cursor->piece->end_ns < range.start_ns)
		ms_cursor_next(cursor);
	return NULL;
}

struct ms_error *ms_series_marks(const struct ms_series *series, struct ms_span range,
				 struct ms_steps *scratch, const struct ms_mark **marks)
{
	const struct ms_steps *steps = series->pauses ?: &series->own;
	const struct ms_mark *shared = steps->marks.items + ms_steps_cell(steps, range.start_ns);
	*marks = shared;
	if (!series->pauses)
		return NULL;

	const struct ms_span *own = series->own.pieces.items;
	size_t before = own_after(series, range.start_ns), begun = before;
	scratch->marks.count = 0;
	for (; shared->time_ns <= range.end_ns; shared++) {
		while (own[before].end_ns <= shared->time_ns)
			before++;
		while (own[begun].start_ns < ms_earlier(shared[1].time_ns, range.end_ns))
			begun++;
		struct ms_mark mark = *shared;
		mark.lost += (double)series->extra_ns[before];
		mark.above += (double)(series->extra_ns[begun] - series->extra_ns[before]);
		mark.above += MS_BAND_MARGIN * (double)series->extra_ns[begun];
		MS_TRY(ms_vec_push(&scratch->marks, mark));
	}
	MS_TRY(ms_vec_push(&scratch->marks, *shared));
	*marks = scratch->marks.items;
	return NULL;
}

struct ms_error *ms_slide_begin(struct ms_slide *slide, const struct ms_series *series,
				struct ms_span starts, int64_t window_ns)
{
	slide->window_ns = window_ns;
	slide->next_ns = starts.start_ns;
	slide->last_ns = starts.end_ns;
	slide->scale = series->own.scale;
	MS_TRY(ms_series_open(series, starts, &slide->left_scratch, &slide->left));
	return ms_series_open(series, ms_span_shift(starts, window_ns), &slide->right_scratch,
			      &slide->right);
}

/* Moves an edge to a time, notes whether that is on a step, and returns the way to the next one. */
static inline int64_t move_edge(struct ms_cursor *edge, int64_t time_ns, bool *on_step)
{
	if (edge->piece->end_ns == time_ns) {
		ms_cursor_next(edge);
		*on_step = true;
	}
	*on_step |= edge->piece->start_ns == time_ns;
	return (edge->piece->start_ns > time_ns ? edge->piece->start_ns : edge->piece->end_ns) -
	       time_ns;
}

bool ms_slide_next(struct ms_slide *slide)
{
	int64_t start_ns = slide->next_ns, end_ns = start_ns + slide->window_ns;
	if (start_ns > slide->last_ns)
		return false;
	slide->on_step = false;
	int64_t way_ns = ms_later(slide->last_ns - start_ns, 1);
	way_ns = ms_earlier(way_ns, move_edge(&slide->left, start_ns, &slide->on_step));
	way_ns = ms_earlier(way_ns, move_edge(&slide->right, end_ns, &slide->on_step));
	slide->start_ns = start_ns;
	slide->next_ns = start_ns + way_ns;
	slide->lost_ns = ms_area_ns(ms_cursor_area(&slide->right, end_ns) -
					    ms_cursor_area(&slide->left, start_ns),
				    slide->scale);
	return true;
}

void ms_slide_free(struct ms_slide *slide)
{
	ms_steps_free(&slide->left_scratch);
	ms_steps_free(&slide->right_scratch);
}
