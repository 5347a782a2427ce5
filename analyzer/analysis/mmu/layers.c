#include "analysis/mmu/layers.h"

#include "analysis/mmu/units.h"
#include "base/parallel.h"

enum {
	STALLS_WORTH_A_THREAD = 20000
};

struct ms_span ms_unit_life(const struct ms_view *view, uint32_t thread)
{
	uint32_t process = ms_process_of(view->trace, thread);
	struct ms_span life = ms_process_life(view, process);
	if (!ms_has_lifetimes(view, process))
		return life;
	return ms_span_clip(ms_thread_life(view, thread), life.start_ns, life.end_ns);
}

static bool is_unit(const struct ms_utilization *utilization, uint32_t thread)
{
	const struct ms_view *view = utilization->view;
	return ms_is_unit(view->trace, thread) &&
	       ms_view_observed(view, ms_process_of(view->trace, thread)) & utilization->causes;
}

static struct ms_error *find_unit_lives(struct ms_utilization *utilization)
{
	const struct ms_view *view = utilization->view;
	MS_TRY(ms_vec_resize(&utilization->lives, view->trace->threads.count));
	for (uint32_t i = 0; i < view->trace->threads.count; i++)
		if (is_unit(utilization, i))
			utilization->lives.items[i] = ms_unit_life(view, i);
	return NULL;
}

unsigned ms_stalling_causes(const struct ms_utilization *utilization)
{
	const unsigned lock = MS_CAUSE_BIT(MS_CAUSE_LOCK);
	unsigned found = utilization->view->occurring & utilization->causes;
	/* The waits may all be those of tasks. */
	ms_stalls_each (stall, utilization->view, .causes = found & lock)
		if (is_unit(utilization, stall->thread))
			return found;
	return found & ~lock;
}

static unsigned layer_causes(const struct ms_utilization *utilization, const struct ms_layer *layer)
{
	return utilization->causes & (MS_CAUSE_BIT(layer->cause + 1) - 1);
}

static struct ms_error *fill_pauses(const struct ms_utilization *utilization,
				    struct ms_layer *layer)
{
	unsigned causes = layer_causes(utilization, layer) & MS_CAUSES_PROCESS_WIDE;
	ms_stalls_each (stall, utilization->view, .causes = causes, utilization->index,
			utilization->view->range) {
		struct ms_span span = ms_counted_span(utilization, stall);
		MS_TRY(ms_cover_add(&layer->pauses[stall->process], 0, span.start_ns, span.end_ns));
	}
	for (size_t i = 0; i < utilization->process_count; i++)
		MS_TRY(ms_cover_seal(&layer->pauses[i]));
	return NULL;
}

/* Gives each stall to the series of its thread or, if series are whole processes, of its process.
 */
static struct ms_error *add_stalls(const struct ms_utilization *utilization, struct ms_layer *layer,
				   unsigned causes)
{
	ms_stalls_each (stall, utilization->view, .causes = causes, utilization->index,
			utilization->view->range) {
		struct ms_span span = ms_counted_span(utilization, stall);
		if (!ms_span_ns(span))
			continue;
		uint32_t series = utilization->options.per_thread
					  ? utilization->thread_series[stall->thread]
					  : utilization->process_series[stall->process];
		MS_TRY(ms_steps_add(&layer->series[series].own, span));
	}
	return NULL;
}

static struct ms_error *fill_threads(const struct ms_utilization *utilization,
				     struct ms_layer *layer)
{
	struct ms_layer *paused = layer;
	while (paused > utilization->layers && !ms_cause_stops_process(paused->cause))
		paused--;
	if (paused == layer)
		MS_TRY(fill_pauses(utilization, layer));
	struct ms_series *first = layer->series, *end = first + utilization->series_count;
	for (struct ms_series *series = first; series < end; series++)
		series->own.is_walked_only = !paused->pauses[series->process].spans.count;
	MS_TRY(add_stalls(utilization, layer,
			  layer_causes(utilization, layer) & ~MS_CAUSES_PROCESS_WIDE));
	for (struct ms_series *series = first; series < end; series++) {
		bool are_shared = (series > first && series[-1].process == series->process) ||
				  (series + 1 < end && series[1].process == series->process);
		MS_TRY(ms_series_seal_thread(series, &paused->pauses[series->process], are_shared));
	}
	return NULL;
}

static struct ms_error *fill_processes(const struct ms_utilization *utilization,
				       struct ms_layer *layer)
{
	unsigned causes = layer_causes(utilization, layer) & utilization->view->occurring;
	MS_TRY(causes & ~MS_CAUSES_PROCESS_WIDE
		       ? ms_sweep_units(utilization, layer, layer_causes(utilization, layer))
		       : add_stalls(utilization, layer, causes));
	for (size_t i = 0; i < utilization->series_count; i++)
		MS_TRY(ms_series_seal(&layer->series[i]));
	return NULL;
}

static struct ms_error *fill_layer(struct ms_utilization *utilization, size_t layer)
{
	return (utilization->options.per_thread ? fill_threads : fill_processes)(
		utilization, &utilization->layers[layer]);
}

static struct ms_error *fill_last(void *context)
{
	struct ms_utilization *utilization = context;
	return fill_layer(utilization, utilization->layer_count - 1);
}

static struct ms_error *fill_others(void *context)
{
	struct ms_utilization *utilization = context;
	for (size_t i = 0; i + 1 < utilization->layer_count; i++)
		MS_TRY(fill_layer(utilization, i));
	return NULL;
}

/* The layers of processes do not depend on each other, and the last has the most stalls. */
struct ms_error *ms_layers_fill(struct ms_utilization *utilization)
{
	MS_TRY(find_unit_lives(utilization));
	const struct ms_view *view = utilization->view;
	return ms_run_both((struct ms_work){ fill_others, utilization },
			   (struct ms_work){ fill_last, utilization },
			   !utilization->options.per_thread && utilization->layer_count > 1 &&
				   view->stall_count + view->wait_count >= STALLS_WORTH_A_THREAD);
}
