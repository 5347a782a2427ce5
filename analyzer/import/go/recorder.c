/* recorder.c: the lives of goroutines, and which part hears of which event. */
#include "import/go/recorder.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/duration.h"
#include "import/import.h"

/* Generations overlap by milliseconds on a busy machine; more than this is a broken clock. */
#define TOLERATED_SHIFT_NS MS_SECOND

struct ms_error *ms_go_thread_of(struct ms_go_recorder *recorder, uint32_t slot, uint32_t *thread)
{
	struct ms_go_goroutine *goroutine = ms_go_goroutine(recorder, slot);
	if (!goroutine->thread) {
		uint64_t id = recorder->stream.scheduler.goroutines.items[slot].id;
		char name[sizeof "goroutine 18446744073709551615"];
		snprintf(name, sizeof name, "goroutine %" PRIu64, id);
		MS_TRY(ms_trace_add_thread(recorder->trace, MS_GO_PROCESS, name,
					   MS_THREAD_SELF_NAMED, &goroutine->thread));
		struct ms_thread *added = &recorder->trace->threads.items[goroutine->thread];
		added->id = id <= INT64_MAX ? (int64_t)id : MS_UNKNOWN;
		added->start_ns = ms_go_clip(recorder, goroutine->start_ns);
	}
	*thread = goroutine->thread;
	return NULL;
}

static struct ms_error *admit(struct ms_go_recorder *recorder, uint32_t slot, int64_t start_ns)
{
	if (slot >= recorder->goroutines.count)
		MS_TRY(ms_vec_resize(&recorder->goroutines, (size_t)slot + 1));
	*ms_go_goroutine(recorder, slot) = (struct ms_go_goroutine){
		.alive = true,
		.regions_known = start_ns != MS_NO_TIME,
		.proc = MS_NONE,
		.start_ns = start_ns,
	};
	return NULL;
}

static struct ms_error *on_create(struct ms_go_recorder *recorder, const struct ms_go_event *event)
{
	return admit(recorder, event->target, event->time_ns);
}

/* Each generation restates every goroutine; only the first statement is news. */
static struct ms_error *on_status(struct ms_go_recorder *recorder, const struct ms_go_event *event)
{
	if (event->target < recorder->goroutines.count &&
	    ms_go_goroutine(recorder, event->target)->alive)
		return NULL;
	MS_TRY(admit(recorder, event->target, MS_NO_TIME));
	if (event->args[2] == MS_GO_RUNNING && event->proc != MS_NONE)
		ms_go_enter_proc(recorder, event->target, event->proc, event->time_ns);
	if (event->args[2] == MS_GO_WAITING && event->type == MS_GO_EV_STATUS_STACK &&
	    recorder->keeps_waits)
		return ms_go_on_found_waiting(recorder, event);
	return NULL;
}

static struct ms_error *on_start(struct ms_go_recorder *recorder, const struct ms_go_event *event)
{
	ms_go_enter_proc(recorder, event->target, event->proc, event->time_ns);
	return NULL;
}

/* The goroutine may have been in its system call since before the trace. */
static struct ms_error *on_syscall_end(struct ms_go_recorder *recorder,
				       const struct ms_go_event *event)
{
	if (ms_go_goroutine(recorder, event->goroutine)->proc == MS_NONE)
		ms_go_enter_proc(recorder, event->goroutine, event->proc, event->time_ns);
	return NULL;
}

static struct ms_error *on_stop(struct ms_go_recorder *recorder, const struct ms_go_event *event)
{
	return ms_go_leave_proc(recorder, event->goroutine, event->time_ns);
}

static struct ms_error *on_block(struct ms_go_recorder *recorder, const struct ms_go_event *event)
{
	return on_stop(recorder, event) ?: ms_go_on_block(recorder, event);
}

static struct ms_error *on_destroy(struct ms_go_recorder *recorder, const struct ms_go_event *event)
{
	MS_TRY(on_stop(recorder, event));
	MS_TRY(ms_go_end_regions(recorder, event->goroutine, 0, event->time_ns, 0));
	struct ms_go_goroutine *goroutine = ms_go_goroutine(recorder, event->goroutine);
	if (goroutine->thread)
		recorder->trace->threads.items[goroutine->thread].end_ns = event->time_ns;
	ms_vec_free(&goroutine->regions);
	*goroutine = (struct ms_go_goroutine){ .proc = MS_NONE };
	return NULL;
}

static struct ms_error *on_switch(struct ms_go_recorder *recorder, const struct ms_go_event *event)
{
	MS_TRY(event->type == MS_GO_EV_SWITCH ? on_stop(recorder, event)
					      : on_destroy(recorder, event));
	return on_start(recorder, event);
}

void ms_go_recorder_init(struct ms_go_recorder *recorder, struct ms_trace *trace, unsigned needs)
{
	bool waits = needs & MS_SEES_WAITS, regions = needs & MS_SEES_PASSES;
	*recorder = (struct ms_go_recorder){
		.trace = trace,
		.keeps_waits = waits,
		.keeps_regions = regions,
		.regions_if_few = needs & MS_PASSES_IF_FEW,
		.tables.symbols = &trace->symbols,
		.stream.recorder = recorder,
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
			[MS_GO_EV_SWEEP_ACTIVE] = ms_go_on_sweep_begin,
			[MS_GO_EV_SWEEP_BEGIN] = ms_go_on_sweep_begin,
			[MS_GO_EV_SWEEP_END] = ms_go_on_sweep_end,
			[MS_GO_EV_LABEL] = ms_go_on_label,
			[MS_GO_EV_REGION_BEGIN] = regions ? ms_go_on_region_begin : NULL,
			[MS_GO_EV_REGION_END] = regions ? ms_go_on_region_end : NULL,
		},
	};
}

struct ms_error *ms_go_recorder_take(struct ms_go_recorder *recorder,
				     const struct ms_go_generation *generation)
{
	MS_TRY(ms_go_tables_load(&recorder->tables, generation, recorder->keeps_waits));
	return ms_go_merge(&recorder->stream, generation);
}

struct ms_error *ms_go_recorder_finish(struct ms_go_recorder *recorder)
{
	if (!ms_go_has_started(recorder))
		return ms_error_new(MS_ERR_FORMAT, "the trace never states GOMAXPROCS");
	/* Go's reader closes with an event too. */
	int64_t end_ns = recorder->stream.clock.now_ns + 1;
	ms_trace_cover(recorder->trace, end_ns);
	MS_TRY(ms_go_finish_stalls(recorder, end_ns));
	MS_TRY(ms_go_finish_waits(recorder, end_ns));
	MS_TRY(ms_go_finish_regions(recorder, end_ns));
	if (recorder->stream.clock.largest_shift_ns <= TOLERATED_SHIFT_NS)
		return NULL;
	return ms_trace_warn(recorder->trace,
			     "The trace's clock runs backward by up to %s. Events were moved "
			     "forward to keep their order, so figures near them are unreliable.",
			     ms_duration(recorder->stream.clock.largest_shift_ns).text);
}

void ms_go_recorder_free(struct ms_go_recorder *recorder)
{
	ms_vec_each (goroutine, &recorder->goroutines)
		ms_vec_free(&goroutine->regions);
	ms_vec_free(&recorder->goroutines);
	ms_vec_free(&recorder->procs);
	ms_map_free(&recorder->locks);
	ms_go_tables_free(&recorder->tables);
	ms_go_scheduler_free(&recorder->stream.scheduler);
}
