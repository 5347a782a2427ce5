/* slide.h: moves a window along a range of starts.
 * .stops: it stops at both ends of the range, and wherever an edge is on a step. Between two stops
 *         the window's loss changes linearly.
 */
#ifndef MS_ANALYSIS_MMU_SLIDE_H
#define MS_ANALYSIS_MMU_SLIDE_H

#include "analysis/mmu/series.h"

struct ms_slide {
	struct ms_cursor left, right;
	struct ms_steps left_scratch, right_scratch;
	int64_t window_ns, last_ns, next_ns;
	/* The stop. */
	int64_t start_ns;
	ms_area lost;
	bool on_step; /* one of the window's edges is */
};

/* `slide` is zeroed or has been used before. */
struct ms_error *ms_slide_begin(struct ms_slide *slide, const struct ms_series *series,
				struct ms_span starts, int64_t window_ns);
/* The same for a slide whose cursors the caller has set. */
void ms_slide_aim(struct ms_slide *slide, struct ms_span starts, int64_t window_ns);
bool ms_slide_next(struct ms_slide *slide);
void ms_slide_free(struct ms_slide *slide);

#endif
