#include "analysis/mmu/sweep.h"

/* A window must be this much denser to count, or rounding would let equal ones take turns. */
#define DENSER (1 + 4e-15)

/* The inner loop is compiled twice. With `whole` true, areas fit 64 bits and there are no rates. */
#define SPECIALIZED static inline __attribute__((always_inline))

SPECIALIZED ms_area narrow(ms_area area, bool whole)
{
	return whole ? (int64_t)area : area;
}

/* The compiler's own conversion is a slow call. */
SPECIALIZED double to_double(ms_area area, bool whole)
{
	if (whole)
		return (double)(int64_t)area;
	return (double)(int64_t)(area >> 62) * 0x1p62 +
	       (double)(int64_t)(area & ((INT64_C(1) << 62) - 1));
}

SPECIALIZED ms_area area_of(int64_t length_ns, const int64_t *rate, bool whole)
{
	return whole ? length_ns : (ms_area)length_ns * *rate;
}

SPECIALIZED bool is_steeper(struct ms_point from, struct ms_point to, double slope, bool whole)
{
	return to_double(to.area - from.area, whole) > slope * (double)(to.time_ns - from.time_ns);
}

static double slope_between(struct ms_point from, struct ms_point to)
{
	return to_double(to.area - from.area, false) / (double)(to.time_ns - from.time_ns);
}

/* The slope that a window must exceed to be the densest. */
static double slope_to_beat(const struct ms_sweep *sweep)
{
	return ms_density_value(sweep->densest) * (double)sweep->series->own.scale * DENSER;
}

static struct ms_error *extend_hull(struct ms_sweep *sweep, struct ms_point point)
{
	while (sweep->hull.count > sweep->hull_first) {
		const struct ms_point *last = &sweep->hull.items[sweep->hull.count - 1];
		struct ms_point before =
			sweep->hull.count - 1 > sweep->hull_first ? last[-1] : sweep->anchor;
		if (is_steeper(before, point, slope_between(before, *last), false))
			break;
		sweep->hull.count--;
	}
	return ms_vec_push(&sweep->hull, point);
}

/* Drops the starts that a later one beats, now that there is a denser window to beat. */
static void trim_hull(struct ms_sweep *sweep)
{
	while (sweep->hull_first < sweep->hull.count &&
	       !is_steeper(sweep->anchor, sweep->hull.items[sweep->hull_first],
			   slope_to_beat(sweep), false))
		sweep->anchor = sweep->hull.items[sweep->hull_first++];
}

/* The window from the anchor to `end` is the densest so far; a later start may be better still. */
static void take_densest(struct ms_sweep *sweep, struct ms_point end)
{
	size_t first;
	do {
		first = sweep->hull_first;
		struct ms_density window = { ms_area_ns(end.area - sweep->anchor.area,
							sweep->series->own.scale),
					     (double)(end.time_ns - sweep->anchor.time_ns) };
		ms_density_raise(&sweep->densest, window);
		trim_hull(sweep);
	} while (first != sweep->hull_first);
}

/* What the inner loop keeps in registers. */
struct run {
	struct ms_cursor left,
		right; /* `left` is at the first piece that starts after the window */
	struct ms_point anchor;
	ms_area most;
	double slope;
	int64_t passed_end_ns; /* of the piece before `left` */
};

SPECIALIZED void take_loss(struct run *run, ms_area loss, bool whole)
{
	loss = narrow(loss, whole);
	run->most = narrow(run->most, whole) > loss ? narrow(run->most, whole) : loss;
}

SPECIALIZED struct ms_error *take_start(struct ms_sweep *sweep, struct run *run,
					struct ms_point start, bool whole)
{
	if (is_steeper(run->anchor, start, run->slope, whole)) {
		sweep->anchor = run->anchor;
		return extend_hull(sweep, start);
	}
	run->anchor = start;
	sweep->hull.count = sweep->hull_first = 0;
	return NULL;
}

SPECIALIZED void take_end(struct ms_sweep *sweep, struct run *run, struct ms_point end, bool whole)
{
	if (__builtin_expect(is_steeper(run->anchor, end, run->slope, whole), false)) {
		sweep->anchor = run->anchor;
		take_densest(sweep, end);
		run->anchor = sweep->anchor;
		run->slope = slope_to_beat(sweep);
	}
}

SPECIALIZED ms_area area_at(const struct ms_cursor *cursor, int64_t time_ns, bool whole)
{
	int64_t inside_ns = ms_later(time_ns - cursor->piece->start_ns, 0);
	return narrow(cursor->before + area_of(inside_ns, cursor->rate, whole), whole);
}

SPECIALIZED void pass_left_piece(struct run *run, bool whole)
{
	struct ms_cursor *left = &run->left;
	run->passed_end_ns = left->piece->end_ns;
	left->before = narrow(left->before + area_of(left->piece->end_ns - left->piece->start_ns,
						     left->rate, whole),
			      whole);
	left->piece++;
	if (!whole)
		left->rate++;
}

/* The area of the last piece passed that lies after a time. */
SPECIALIZED ms_area overhang(const struct run *run, int64_t time_ns, bool whole)
{
	int64_t after_ns = ms_later(run->passed_end_ns - time_ns, 0);
	return whole ? after_ns : after_ns ? (ms_area)after_ns * run->left.rate[-1] : 0;
}

SPECIALIZED struct ms_error *run_to(struct ms_sweep *sweep, struct run *run, int64_t last_ns,
				    bool whole)
{
	const int64_t window_ns = sweep->window_ns, final_end_ns = last_ns + window_ns;
	for (;;) {
		int64_t end_ns = ms_earlier(run->right.piece->end_ns, final_end_ns);
		int64_t start_ns = end_ns - window_ns;
		while (run->left.piece->start_ns <= start_ns) {
			struct ms_point start = { run->left.before, run->left.piece->start_ns };
			/* Among 0s and 1s a window slides to the end of a piece and loses no less.
			 */
			if (!whole)
				take_loss(run,
					  area_at(&run->right, start.time_ns + window_ns, whole) -
						  start.area,
					  whole);
			MS_TRY(take_start(sweep, run, start, whole));
			pass_left_piece(run, whole);
		}
		struct ms_point end = { area_at(&run->right, end_ns, whole), end_ns };
		take_loss(run, end.area - run->left.before + overhang(run, start_ns, whole), whole);
		take_end(sweep, run, end, whole);
		if (end_ns == final_end_ns)
			return NULL;
		run->right.before = end.area;
		run->right.piece++;
		if (!whole)
			run->right.rate++;
	}
}

SPECIALIZED struct ms_error *sweep_starts(struct ms_sweep *sweep, struct ms_span starts,
					  double *lost_ns, bool whole)
{
	struct run run = { sweep->left, sweep->right, sweep->anchor, 0, slope_to_beat(sweep), 0 };
	struct ms_point first = { area_at(&run.left, starts.start_ns, whole), starts.start_ns };
	take_loss(&run, area_at(&run.right, starts.start_ns + sweep->window_ns, whole) - first.area,
		  whole);
	if (sweep->at_ns < 0)
		run.anchor = first;
	else if (sweep->at_ns < starts.start_ns)
		MS_TRY(take_start(sweep, &run, first, whole));
	while (run.left.piece->start_ns <= starts.start_ns)
		pass_left_piece(&run, whole);

	MS_TRY(run_to(sweep, &run, starts.end_ns, whole));

	if (run.passed_end_ns > starts.end_ns) {
		run.left.piece--;
		run.left.before -= overhang(&run, run.left.piece->start_ns, whole);
		if (!whole)
			run.left.rate--;
	}
	sweep->left = run.left;
	sweep->right = run.right;
	sweep->anchor = run.anchor;
	sweep->at_ns = starts.end_ns;
	*lost_ns = ms_area_ns(run.most, sweep->series->own.scale);
	return NULL;
}

void ms_sweep_begin(struct ms_sweep *sweep, const struct ms_series *series, int64_t window_ns)
{
	sweep->series = series;
	sweep->window_ns = window_ns;
	sweep->at_ns = -1;
	sweep->hull.count = sweep->hull_first = 0;
}

struct ms_error *ms_sweep_range(struct ms_sweep *sweep, struct ms_span starts, double *lost_ns)
{
	const struct ms_series *series = sweep->series;
	if (series->pauses || sweep->at_ns != starts.start_ns) {
		MS_TRY(ms_series_open(series, starts, &sweep->left_scratch, &sweep->left));
		MS_TRY(ms_series_open(series, ms_span_shift(starts, sweep->window_ns),
				      &sweep->right_scratch, &sweep->right));
	}
	trim_hull(sweep);
	if (sweep->left.rate && sweep->right.rate)
		return sweep_starts(sweep, starts, lost_ns, false);
	return sweep_starts(sweep, starts, lost_ns, true);
}

void ms_sweep_free(struct ms_sweep *sweep)
{
	ms_steps_free(&sweep->left_scratch);
	ms_steps_free(&sweep->right_scratch);
	ms_vec_free(&sweep->hull);
}
