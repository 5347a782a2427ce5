/* series.h: the loss of one process or one thread.
 * .life:    it is 0 outside the series' life.
 * .overlay: a thread with few stalls of its own does not copy its process's pauses: it lies over
 *           them, and the two are merged only where something looks closely. So memory grows with
 *           threads plus pauses, never with their product. Any other series is "plain".
 */
#ifndef MS_ANALYSIS_MMU_SERIES_H
#define MS_ANALYSIS_MMU_SERIES_H

#include "analysis/mmu/steps.h"

struct ms_series {
	struct ms_span life;
	uint32_t process, thread;
	uint32_t copies;	       /* how many equal series this stands for */
	struct ms_steps own;	       /* if plain, all of it */
	const struct ms_steps *pauses; /* what it lies over; NULL if plain */
	int64_t *extra_ns; /* for each own piece, what those before it add to the pauses */
	double total_ns;
};

/* `own` holds a thread's stalls; `pauses` must outlive the series. */
struct ms_error *ms_series_seal_over(struct ms_series *series, const struct ms_steps *pauses);
/* `own` holds everything. */
struct ms_error *ms_series_seal(struct ms_series *series);
void ms_series_free(struct ms_series *series);

double ms_series_lost_ns(const struct ms_series *series, struct ms_span span);

/* The starts of the windows that stay within the life, or that hold all of a shorter one. Here and
 * wherever a span is a range of starts, its end is one of them. */
struct ms_span ms_series_starts(const struct ms_series *series, int64_t window_ns,
				int64_t duration_ns);

/* A cursor at the start of `range`, which is good to its end, and to any later time if the series
 * is plain. An overlay uses `scratch`, which the caller frees. */
struct ms_error *ms_series_open(const struct ms_series *series, struct ms_span range,
				struct ms_steps *scratch, struct ms_cursor *cursor);
/* The marks from the cell that holds the start of `range` to the first after its end. Only their
 * times, lines and bands are meaningful, and only within the range. */
struct ms_error *ms_series_marks(const struct ms_series *series, struct ms_span range,
				 struct ms_steps *scratch, const struct ms_mark **marks);

/* Slides a window along a series. Between two stops its loss changes linearly. */
struct ms_slide {
	struct ms_cursor left, right;
	struct ms_steps left_scratch, right_scratch;
	int64_t window_ns, last_ns, next_ns, scale;
	/* The stop. */
	int64_t start_ns;
	double lost_ns;
	bool on_step; /* one of the window's edges is */
};

/* `slide` is zeroed or has been used before. It stops at both ends of `starts`, too. */
struct ms_error *ms_slide_begin(struct ms_slide *slide, const struct ms_series *series,
				struct ms_span starts, int64_t window_ns);
bool ms_slide_next(struct ms_slide *slide);
void ms_slide_free(struct ms_slide *slide);

#endif
