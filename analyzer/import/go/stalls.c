/* stalls.c: the Ps, the pauses that stop them all, and the collector's work on each.
 * .parked: an assist stalls a P only while its goroutine is running on one.
 * .run:    a goroutine is a mark worker from its label to the end of that run, and no longer.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "import/go/convert.h"

enum {
	MAX_UNITS = 1 << 20
};

static void begin(struct ms_go_open_stall *stall, enum ms_cause cause, int64_t time_ns)
{
	if (!stall->start_ns)
		*stall = (struct ms_go_open_stall){ .start_ns = time_ns, .cause = cause };
}

/* Completes `stall`, which says who and until when, from `open`. */
MS_ALWAYS_INLINE struct ms_error *record(struct ms_go_converter *converter,
					 const struct ms_go_open_stall *open, int64_t earliest_ns,
					 struct ms_stall stall)
{
	stall.start_ns = ms_max(open->start_ns, earliest_ns);
	stall.process = MS_GO_PROCESS;
	stall.label = open->label;
	stall.cause = open->cause;
	stall.reach = open->reach;
	MS_TRY(MS_GO_MAKE_ROOM(converter, &converter->trace->stalls, &converter->touched_stalls));
	return ms_vec_push(&converter->trace->stalls, stall);
}

static bool may_be_in_region(const struct ms_go_converter *converter, uint32_t slot)
{
	if (slot == MS_NONE)
		return false;
	const struct ms_go_goroutine *goroutine = ms_go_goroutine(converter, slot);
	return converter->keeps_regions && (goroutine->regions.count || !goroutine->regions_known);
}

/* Ends the pause that this goroutine asked for, if there is one. */
static struct ms_error *end_pause(struct ms_go_converter *converter, uint32_t slot, int64_t end_ns,
				  unsigned flags)
{
	struct ms_go_open_stall *open = &ms_go_goroutine(converter, slot)->pause, pause = *open;
	open->start_ns = 0;
	if (!pause.start_ns || !ms_go_has_started(converter))
		return NULL;
	struct ms_stall stall = {
		.end_ns = end_ns, .thread = MS_NONE, .task = MS_NONE, .flags = flags
	};
	if (converter->keeps_runs || may_be_in_region(converter, slot))
		MS_TRY(ms_go_thread_of(converter, slot, &stall.thread));
	return record(converter, &pause, converter->trace->first_ns, stall);
}

/* Ends a stall of a P, if it is open. `slot` is the goroutine that did the work, or MS_NONE. */
static struct ms_error *end_work(struct ms_go_converter *converter, uint32_t proc,
				 struct ms_go_open_stall *open, uint32_t slot, int64_t end_ns,
				 unsigned flags)
{
	struct ms_go_open_stall work = *open;
	open->start_ns = 0;
	if (!work.start_ns || proc >= converter->proc_count)
		return NULL;
	uint32_t unit = converter->procs.items[proc].unit, task = MS_NONE;
	if (may_be_in_region(converter, slot))
		MS_TRY(ms_go_thread_of(converter, slot, &task));
	struct ms_stall stall = { .end_ns = end_ns, .thread = unit, .flags = flags, .task = task };
	return record(converter, &work, converter->trace->threads.items[unit].start_ns, stall);
}

static struct ms_error *end_all_work(struct ms_go_converter *converter, uint32_t id, int64_t end_ns,
				     unsigned flags)
{
	struct ms_go_proc *proc = &converter->procs.items[id];
	MS_TRY(end_work(converter, id, &proc->assist, MS_NONE, end_ns, flags));
	MS_TRY(end_work(converter, id, &proc->sweep, MS_NONE, end_ns, flags));
	return end_work(converter, id, &proc->worker, MS_NONE, end_ns, flags);
}

static struct ms_error *reserve_procs(struct ms_go_converter *converter, size_t count)
{
	return count > converter->procs.count ? ms_vec_resize(&converter->procs, count) : NULL;
}

static struct ms_error *add_unit(struct ms_go_converter *converter, int64_t time_ns)
{
	if (++converter->unit_count > MAX_UNITS)
		return ms_error_new(MS_ERR_FORMAT, "GOMAXPROCS adds more than %d Ps in all",
				    MAX_UNITS);
	uint32_t id = converter->proc_count++, *unit = &converter->procs.items[id].unit;
	char name[sizeof "P4294967295"];
	snprintf(name, sizeof name, "P%" PRIu32, id);
	MS_TRY(ms_trace_add_thread(converter->trace, MS_GO_PROCESS, name,
				   MS_THREAD_UNIT | MS_THREAD_SELF_NAMED, unit));
	converter->trace->threads.items[*unit].id = id;
	converter->trace->threads.items[*unit].start_ns = time_ns;
	return NULL;
}

static struct ms_error *remove_unit(struct ms_go_converter *converter, int64_t time_ns)
{
	uint32_t id = converter->proc_count - 1;
	MS_TRY(end_all_work(converter, id, time_ns, 0));
	converter->trace->threads.items[converter->procs.items[id].unit].end_ns = time_ns;
	converter->proc_count--;
	return NULL;
}

struct ms_error *ms_go_on_procs_change(struct ms_go_converter *converter,
				       const struct ms_go_event *event)
{
	uint64_t count = event->args[0];
	if (!count || count > MS_GO_MAX_PROCS)
		return ms_error_new(MS_ERR_FORMAT, "GOMAXPROCS is %" PRIu64 ", not from 1 to %d",
				    count, MS_GO_MAX_PROCS);
	ms_trace_cover(converter->trace, event->time_ns);
	MS_TRY(reserve_procs(converter, count));
	while (converter->proc_count > count)
		MS_TRY(remove_unit(converter, event->time_ns));
	while (converter->proc_count < count)
		MS_TRY(add_unit(converter, event->time_ns));
	return NULL;
}

/* No event is on a P, or names one, before its status. */
struct ms_error *ms_go_on_proc_status(struct ms_go_converter *converter,
				      const struct ms_go_event *event)
{
	return reserve_procs(converter, event->args[0] + 1);
}

void ms_go_enter_proc(struct ms_go_converter *converter, uint32_t slot, uint32_t proc,
		      int64_t time_ns)
{
	struct ms_go_goroutine *goroutine = ms_go_goroutine(converter, slot);
	goroutine->proc = proc;
	if (goroutine->assisting)
		begin(&converter->procs.items[proc].assist, MS_CAUSE_ASSIST, time_ns);
}

struct ms_error *ms_go_leave_proc(struct ms_go_converter *converter, uint32_t slot, int64_t time_ns)
{
	struct ms_go_goroutine *goroutine = ms_go_goroutine(converter, slot);
	uint32_t id = goroutine->proc;
	goroutine->proc = MS_NONE;
	if (goroutine->assisting && id != MS_NONE)
		MS_TRY(end_work(converter, id, &converter->procs.items[id].assist, slot, time_ns,
				0));
	if (goroutine->marking && id != MS_NONE)
		MS_TRY(end_work(converter, id, &converter->procs.items[id].worker, MS_NONE, time_ns,
				0));
	goroutine->marking = false;
	return NULL;
}

struct ms_error *ms_go_on_pause_begin(struct ms_go_converter *converter,
				      const struct ms_go_event *event)
{
	uint32_t kind;
	MS_TRY(ms_go_tables_string(&converter->tables, event->args[0], &kind));
	bool collects = strstr(ms_trace_string(converter->trace, kind), "GC");
	struct ms_go_open_stall *pause = &ms_go_goroutine(converter, event->goroutine)->pause;
	begin(pause, collects ? MS_CAUSE_STW : MS_CAUSE_SAFEPOINT, event->time_ns);
	pause->label = kind;
	return NULL;
}

struct ms_error *ms_go_on_pause_end(struct ms_go_converter *converter,
				    const struct ms_go_event *event)
{
	return end_pause(converter, event->goroutine, event->time_ns, 0);
}

/* Also for an assist that a generation finds under way, whose goroutine may be parked. */
struct ms_error *ms_go_on_assist_begin(struct ms_go_converter *converter,
				       const struct ms_go_event *event)
{
	uint32_t slot = event->type == MS_GO_EV_ASSIST_ACTIVE ? event->target : event->goroutine;
	struct ms_go_goroutine *goroutine = ms_go_goroutine(converter, slot);
	goroutine->assisting = true;
	if (goroutine->proc != MS_NONE)
		ms_go_enter_proc(converter, slot, goroutine->proc, event->time_ns);
	return NULL;
}

struct ms_error *ms_go_on_assist_end(struct ms_go_converter *converter,
				     const struct ms_go_event *event)
{
	ms_go_goroutine(converter, event->goroutine)->assisting = false;
	return end_work(converter, event->proc, &converter->procs.items[event->proc].assist,
			event->goroutine, event->time_ns, 0);
}

struct ms_error *ms_go_on_sweep_begin(struct ms_go_converter *converter,
				      const struct ms_go_event *event)
{
	uint64_t proc = event->type == MS_GO_EV_SWEEP_ACTIVE ? event->args[0] : event->proc;
	begin(&converter->procs.items[proc].sweep, MS_CAUSE_SWEEP, event->time_ns);
	return NULL;
}

struct ms_error *ms_go_on_sweep_end(struct ms_go_converter *converter,
				    const struct ms_go_event *event)
{
	return end_work(converter, event->proc, &converter->procs.items[event->proc].sweep,
			event->goroutine, event->time_ns, 0);
}

/* The third kind of worker, "GC (idle)", only takes time that nobody wanted. */
struct ms_error *ms_go_on_label(struct ms_go_converter *converter, const struct ms_go_event *event)
{
	uint32_t label;
	MS_TRY(ms_go_tables_string(&converter->tables, event->args[0], &label));
	const char *text = ms_trace_string(converter->trace, label);
	bool dedicated = strcmp(text, "GC (dedicated)") == 0;
	if (!dedicated && strcmp(text, "GC (fractional)") != 0)
		return NULL;
	struct ms_go_open_stall *worker = &converter->procs.items[event->proc].worker;
	begin(worker, MS_CAUSE_BACKGROUND, event->time_ns);
	worker->label = label;
	worker->reach = dedicated ? MS_REACH_CAPACITY : MS_REACH_USUAL;
	ms_go_goroutine(converter, event->goroutine)->marking = true;
	return NULL;
}

struct ms_error *ms_go_finish_stalls(struct ms_go_converter *converter, int64_t end_ns)
{
	for (uint32_t slot = 0; slot < converter->goroutines.count; slot++) {
		struct ms_go_goroutine *goroutine = ms_go_goroutine(converter, slot);
		MS_TRY(end_pause(converter, slot, end_ns, MS_SPAN_OPEN));
		if (goroutine->assisting && goroutine->proc != MS_NONE)
			MS_TRY(end_work(converter, goroutine->proc,
					&converter->procs.items[goroutine->proc].assist, slot,
					end_ns, MS_SPAN_OPEN));
	}
	for (uint32_t id = 0; id < converter->proc_count; id++)
		MS_TRY(end_all_work(converter, id, end_ns, MS_SPAN_OPEN));
	return NULL;
}
