#include "analysis/mmu/parts.h"

/* Moves an edge to a time, and returns when it next enters or leaves a stall. */
static int64_t enter(struct ms_edge *edge, const struct ms_series *series, int64_t time_ns)
{
	edge->own = ms_steps_advance(&series->own, edge->own, time_ns);
	struct ms_span own = series->own.pieces.items[edge->own];
	struct ms_lift lift = series->lifts[edge->own];
	edge->is_stalled = own.start_ns <= time_ns;
	edge->lift_ns = edge->is_stalled ? lift.stalled_ns : lift.clear_ns;
	edge->first_pause = edge->last_pause;
	return edge->is_stalled ? own.end_ns : own.start_ns;
}

static void begin_at(struct ms_part *part, int64_t start_ns)
{
	const struct ms_series *series = part->series;
	int64_t window_ns = part->window_ns;
	int64_t last_ns = ms_earlier(part->last_ns, enter(&part->left, series, start_ns));
	last_ns =
		ms_earlier(last_ns, enter(&part->right, series, start_ns + window_ns) - window_ns);
	part->starts = (struct ms_span){ start_ns, last_ns };
	const struct ms_steps *pauses = &series->pauses->steps;
	part->left.last_pause = ms_steps_advance(pauses, part->left.first_pause, last_ns);
	part->right.last_pause =
		ms_steps_advance(pauses, part->right.first_pause, last_ns + window_ns);
}

static struct ms_edge edge_at(const struct ms_series *series, int64_t time_ns)
{
	return (struct ms_edge){ .last_pause = ms_steps_after(&series->pauses->steps, time_ns),
				 .own = ms_steps_after(&series->own, time_ns) };
}

struct ms_part ms_part_first(const struct ms_series *series, struct ms_span starts,
			     int64_t window_ns)
{
	struct ms_part part = { .series = series,
				.window_ns = window_ns,
				.last_ns = starts.end_ns,
				.left = edge_at(series, starts.start_ns),
				.right = edge_at(series, starts.start_ns + window_ns) };
	begin_at(&part, starts.start_ns);
	return part;
}

bool ms_part_next(struct ms_part *part)
{
	if (part->starts.end_ns == part->last_ns)
		return false;
	begin_at(part, part->starts.end_ns);
	return true;
}
