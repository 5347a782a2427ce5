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

/* Steps over the pauses that end before a time. A long wait hides many, from each waiter. */
static const struct ms_span *pause_after(const struct ms_series *series,
					 const struct ms_span *pause, int64_t time_ns)
{
	for (int steps = 0; steps < MS_CELL_PIECES; steps++, pause++)
		if (pause->end_ns >= time_ns)
			return pause;
	return ms_steps_find(series->pauses, time_ns).piece;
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
		if (next->end_ns >= span.end_ns)
			return NULL;
		pause = pause_after(series, pause, next->end_ns);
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

/* What own stalls add to the pauses before one of their marks. `piece` ends after the mark. */
static double extra_at(const struct ms_series *series, size_t piece, const struct ms_mark *mark)
{
	if (series->own.pieces.items[piece].start_ns >= mark->time_ns)
		return (double)series->extra_ns[piece];
	return (double)(int64_t)(area_before(series, mark->time_ns) - mark->area);
}

/* The mark of a cell that lies inside one own stall, where the loss is a straight line. */
static struct ms_mark stalled_mark(struct ms_span cell, int64_t lost_ns)
{
	double margin = MS_BAND_MARGIN * (double)(lost_ns + ms_span_ns(cell));
	return (struct ms_mark){ .time_ns = cell.start_ns,
				 .lost = (double)lost_ns,
				 .slope = 1,
				 .above = margin,
				 .below = margin };
}

/* Adds the marks of the cells from `*shared` on that lie inside an own stall and begin by
 * `last_ns`, and steps over them. */
static struct ms_error *mark_stall(const struct ms_series *series, struct ms_span stall,
				   int64_t last_ns, const struct ms_mark **shared,
				   struct ms_steps *scratch)
{
	int64_t kept_ns = stall.start_ns - (int64_t)area_before(series, stall.start_ns);
	for (; (*shared)->time_ns <= last_ns && (*shared)[1].time_ns <= stall.end_ns; ++*shared) {
		struct ms_span cell = { (*shared)->time_ns, (*shared)[1].time_ns };
		MS_TRY(ms_vec_push(&scratch->marks, stalled_mark(cell, cell.start_ns - kept_ns)));
	}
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
	while (shared->time_ns <= range.end_ns) {
		while (own[before].end_ns <= shared->time_ns)
			before++;
		if (own[before].start_ns <= shared->time_ns &&
		    own[before].end_ns >= shared[1].time_ns) {
			MS_TRY(mark_stall(series, own[before], range.end_ns, &shared, scratch));
			continue;
		}
		while (own[begun].start_ns < ms_earlier(shared[1].time_ns, range.end_ns))
			begun++;
		double first_ns = extra_at(series, before, shared);
		double last_ns = begun > before && own[begun - 1].end_ns > shared[1].time_ns
					 ? extra_at(series, begun - 1, shared + 1)
					 : (double)series->extra_ns[begun];
		struct ms_mark mark = *shared++;
		mark.lost += first_ns;
		mark.above += last_ns - first_ns + MS_BAND_MARGIN * last_ns;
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
