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

void ms_slide_free(struct ms_slide *slide)
{
	ms_steps_free(&slide->left_scratch);
	ms_steps_free(&slide->right_scratch);
}
