/* convert.c: the lives of goroutines, and which part handles which event. */
#include "import/go/convert.h"

#include "base/duration.h"

/* Generations overlap by milliseconds on a busy machine; more than this is a broken clock. */
#define TOLERATED_SHIFT_NS MS_SECOND

static struct ms_error *add_goroutine(struct ms_go_converter *converter, uint32_t slot,
				      int64_t start_ns)
{
	if (slot >= converter->goroutines.count)
		MS_TRY(ms_vec_resize(&converter->goroutines, (size_t)slot + 1));
	*ms_go_goroutine(converter, slot) = (struct ms_go_goroutine){
		.alive = true,
		.regions_known = start_ns != MS_NO_TIME,
		.proc = MS_NONE,
		.start_ns = start_ns,
	};
	return NULL;
}

static void goroutine_free(struct ms_go_goroutine *goroutine)
{
	ms_vec_free(&goroutine->regions);
	ms_vec_free(&goroutine->early_runs);
}

static struct ms_error *on_create(struct ms_go_converter *converter,
				  const struct ms_go_event *event)
{
	MS_TRY(add_goroutine(converter, event->target, event->time_ns));
	return converter->keeps_wakeups ? ms_go_note_creation(converter, event) : NULL;
}

/* Each generation restates every goroutine; only the first statement is news. */
static struct ms_error *on_status(struct ms_go_converter *converter,
				  const struct ms_go_event *event)
{
	if (event->target < converter->goroutines.count &&
	    ms_go_goroutine(converter, event->target)->alive)
		return NULL;
	MS_TRY(add_goroutine(converter, event->target, MS_NO_TIME));
	if (event->args[2] == MS_GO_RUNNING && event->proc != MS_NONE)
		ms_go_enter_proc(converter, event->target, event->proc, event->time_ns);
	if (event->args[2] == MS_GO_WAITING && converter->keeps_waits)
		return ms_go_on_found_waiting(converter, event);
	return NULL;
}

static struct ms_error *on_start(struct ms_go_converter *converter, const struct ms_go_event *event)
{
	ms_go_enter_proc(converter, event->target, event->proc, event->time_ns);
	return NULL;
}

/* The goroutine may have been in its system call since before the trace. */
static struct ms_error *on_syscall_end(struct ms_go_converter *converter,
				       const struct ms_go_event *event)
{
	if (ms_go_goroutine(converter, event->goroutine)->proc == MS_NONE)
		ms_go_enter_proc(converter, event->goroutine, event->proc, event->time_ns);
	return NULL;
}

static struct ms_error *on_stop(struct ms_go_converter *converter, const struct ms_go_event *event)
{
	return ms_go_leave_proc(converter, event->goroutine, event->time_ns);
}

static struct ms_error *on_block(struct ms_go_converter *converter, const struct ms_go_event *event)
{
	return on_stop(converter, event) ?: ms_go_on_block(converter, event);
}

static struct ms_error *on_destroy(struct ms_go_converter *converter,
				   const struct ms_go_event *event)
{
	MS_TRY(on_stop(converter, event));
	MS_TRY(ms_go_end_runs(converter, event->goroutine, event->time_ns));
	MS_TRY(ms_go_leave_regions(converter, event->goroutine, event->time_ns, 0));
	struct ms_go_goroutine *goroutine = ms_go_goroutine(converter, event->goroutine);
	if (goroutine->thread)
		converter->trace->threads.items[goroutine->thread].end_ns = event->time_ns;
	goroutine_free(goroutine);
	*goroutine = (struct ms_go_goroutine){ .proc = MS_NONE };
	return NULL;
}

static struct ms_error *on_switch(struct ms_go_converter *converter,
				  const struct ms_go_event *event)
{
	if (converter->keeps_wakeups)
		MS_TRY(ms_go_note_switch(converter, event));
	MS_TRY(event->type == MS_GO_EV_SWITCH ? on_stop(converter, event)
					      : on_destroy(converter, event));
	return on_start(converter, event);
}

void ms_go_convert_begin(struct ms_go_converter *converter, struct ms_trace *trace, unsigned needs)
{
	bool waits = needs & MS_SEES_WAITS, runs = needs & MS_SEES_PASSES && needs & MS_PASS_RUNS;
	bool regions = needs & MS_SEES_PASSES && !runs;
	bool sweeps = needs & MS_CAUSE_BIT(MS_CAUSE_SWEEP);
	*converter = (struct ms_go_converter){
		.trace = trace,
		.keeps_waits = waits,
		.keeps_wakeups = needs & MS_WAKEUPS,
		.keeps_regions = regions,
		.keeps_runs = runs,
		.tables.symbols = &trace->symbols,
		.stream.converter = converter,
		.stream.on_stretch = runs ? ms_go_on_regions : NULL,
		.stream.handlers = {
			[MS_GO_EV_PROCS_CHANGE] = ms_go_on_procs_change,
			[MS_GO_EV_PROC_STATUS] = ms_go_on_proc_status,
			[MS_GO_EV_STATUS] = on_status,
			[MS_GO_EV_STATUS_STACK] = on_status,
			[MS_GO_EV_CREATE] = on_create,
			[MS_GO_EV_CREATE_BLOCKED] = on_create,
			[MS_GO_EV_CREATE_SYSCALL] = on_create,
			[MS_GO_EV_START] = on_start,
			[MS_GO_EV_STOP] = on_stop,
			[MS_GO_EV_BLOCK] = waits ? on_block : on_stop,
			[MS_GO_EV_UNBLOCK] = waits ? ms_go_on_unblock : NULL,
			[MS_GO_EV_SWITCH] = on_switch,
			[MS_GO_EV_SWITCH_DESTROY] = on_switch,
			[MS_GO_EV_SYSCALL_END] = on_syscall_end,
			[MS_GO_EV_SYSCALL_BLOCKED] = on_stop,
			[MS_GO_EV_DESTROY] = on_destroy,
			[MS_GO_EV_DESTROY_SYSCALL] = on_destroy,
			[MS_GO_EV_STW_BEGIN] = ms_go_on_pause_begin,
			[MS_GO_EV_STW_END] = ms_go_on_pause_end,
			[MS_GO_EV_ASSIST_ACTIVE] = ms_go_on_assist_begin,
			[MS_GO_EV_ASSIST_BEGIN] = ms_go_on_assist_begin,
			[MS_GO_EV_ASSIST_END] = ms_go_on_assist_end,
			[MS_GO_EV_SWEEP_ACTIVE] = sweeps ? ms_go_on_sweep_begin : NULL,
			[MS_GO_EV_SWEEP_BEGIN] = sweeps ? ms_go_on_sweep_begin : NULL,
			[MS_GO_EV_SWEEP_END] = sweeps ? ms_go_on_sweep_end : NULL,
			[MS_GO_EV_LABEL] = ms_go_on_label,
			[MS_GO_EV_REGION_BEGIN] = regions ? ms_go_on_region_begin : NULL,
			[MS_GO_EV_REGION_END] = regions ? ms_go_on_region_end : NULL,
		},
	};
}

struct ms_error *ms_go_convert_generation(struct ms_go_converter *converter,
					  const struct ms_go_generation *generation)
{
	MS_TRY(ms_go_tables_load(&converter->tables, generation, converter->keeps_waits));
	return ms_go_merge(&converter->stream, generation);
}

struct ms_error *ms_go_convert_end(struct ms_go_converter *converter)
{
	if (!ms_go_has_started(converter))
		return ms_error_new(MS_ERR_FORMAT, "the trace never states GOMAXPROCS");
	/* Go's reader closes with an event too. */
	int64_t end_ns = converter->stream.clock.now_ns + 1;
	ms_trace_cover(converter->trace, end_ns);
	MS_TRY(ms_go_finish_stalls(converter, end_ns));
	MS_TRY(ms_go_finish_blocks(converter, end_ns));
	for (uint32_t slot = 0; slot < converter->goroutines.count; slot++)
		MS_TRY(ms_go_end_runs(converter, slot, end_ns));
	MS_TRY(ms_go_finish_regions(converter, end_ns));
	if (converter->stream.clock.largest_shift_ns <= TOLERATED_SHIFT_NS)
		return NULL;
	return ms_trace_warn(converter->trace,
			     "The trace's clock runs backward by up to %s. Events were moved "
			     "forward to keep their order, so figures near them are unreliable.",
			     ms_duration(converter->stream.clock.largest_shift_ns).text);
}

void ms_go_converter_free(struct ms_go_converter *converter)
{
	ms_vec_each (goroutine, &converter->goroutines)
		goroutine_free(goroutine);
	ms_vec_free(&converter->goroutines);
	ms_vec_free(&converter->procs);
	ms_vec_free(&converter->unlocks);
	ms_map_free(&converter->locks);
	ms_go_tables_free(&converter->tables);
	ms_vec_free(&converter->stream.room);
	ms_go_scheduler_free(&converter->stream.scheduler);
}
