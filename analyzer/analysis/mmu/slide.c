#include "analysis/mmu/slide.h"

void ms_slide_aim(struct ms_slide *slide, struct ms_span starts, int64_t window_ns)
{
	slide->window_ns = window_ns;
	slide->next_ns = starts.start_ns;
	slide->last_ns = starts.end_ns;
}

struct ms_error *ms_slide_begin(struct ms_slide *slide, const struct ms_series *series,
				struct ms_span starts, int64_t window_ns)
{
	ms_slide_aim(slide, starts, window_ns);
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
	slide->lost =
		ms_cursor_area(&slide->right, end_ns) - ms_cursor_area(&slide->left, start_ns);
	return true;
}

void ms_slide_free(struct ms_slide *slide)
{
	ms_steps_free(&slide->left_scratch);
	ms_steps_free(&slide->right_scratch);
}
