/* layers.h: what a ms_utilization is made of.
 * .layers: there is a layer for each included cause that stalled anything, in order of precedence.
 *          It holds the loss to that cause and those before it, so a cause's own share is the
 *          difference of two layers, and the last layer is u(t) itself.
 * .alike:  every layer has the same series in the same order, which keeps a process's together.
 * .active: whether a unit is active depends on all the included causes, so it is the same in every
 *          layer. A unit is stalled only while it and its process live.
 */
#pragma once

#include "analysis/mmu/series.h"
#include "analysis/mmu/utilization.h"
#include "model/stalls.h"

struct ms_layer {
	enum ms_cause cause;
	struct ms_series *series;
	/* Per thread, of each process. Empty if they are those of the layer before. */
	struct ms_cover *pauses;
};

struct ms_utilization {
	const struct ms_view *view;
	struct ms_utilization_options options;
	const struct ms_time_index *index; /* if set, it finds the stalls in the view's range */
	bool lacks_layers;		   /* all but the last */
	unsigned causes;		   /* included and observed */
	uint32_t assumed_threads;
	/* The index of the series of each process and of each thread, or MS_NONE. Per thread, that
	 * of a process stands for the units that the input does not name. */
	uint32_t *process_series, *thread_series;
	MS_VEC(struct ms_span) lives; /* of each thread; empty unless it is a unit */
	size_t series_count, layer_count, process_count;
	struct ms_layer layers[MS_CAUSE_COUNT];
};

static inline const struct ms_series *
ms_utilization_series(const struct ms_utilization *utilization)
{
	return utilization->layers[utilization->layer_count - 1].series;
}

/* Whether windows of this length have any figures. */
static inline bool ms_utilization_fits(const struct ms_utilization *utilization, int64_t window_ns)
{
	return utilization->series_count && window_ns > 0 &&
	       window_ns <= utilization->view->longest_window_ns;
}

static inline bool ms_has_lifetimes(const struct ms_view *view, uint32_t process)
{
	return ms_view_observed(view, process) & MS_SEES_LIFETIMES;
}

/* When a thread counts as alive. */
struct ms_span ms_unit_life(const struct ms_view *view, uint32_t thread);
/* The part of a stall that lowers utilization; it may be empty. */
static inline struct ms_span ms_counted_span(const struct ms_utilization *utilization,
					     const struct ms_stall_part *stall)
{
	const struct ms_view *view = utilization->view;
	struct ms_span life = { 0 };
	if (ms_cause_stops_process(stall->cause)) {
		if (ms_view_observed(view, stall->process) & utilization->causes)
			life = ms_process_life(view, stall->process);
	} else if (!(utilization->options.per_thread && stall->reach == MS_REACH_CAPACITY)) {
		life = utilization->lives.items[stall->thread];
	}
	return ms_span_clip(MS_SPAN_OF(stall), life.start_ns, life.end_ns);
}

/* The included causes of which any unit or process has a stall. */
unsigned ms_stalling_causes(const struct ms_utilization *utilization);

/* Fills and seals every series of every layer, whose lives are set. */
struct ms_error *ms_layers_fill(struct ms_utilization *utilization);
