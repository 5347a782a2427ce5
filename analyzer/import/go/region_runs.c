/* region_runs.c: regions as runs of steps (model/trace.h), which is all that `mmu` needs of them.
 * .stretch: regions can be nine events in ten. The merge only stamps them, and they are taken here
 *           a stretch at a time, in their goroutine's order, which the processor can predict.
 * .rare:    what is not a plain begin or end is left to regions.c, which then keeps no passes.
 */
#include "import/go/convert.h"

/* A goroutine's run, while steps are added to it. It ends at the goroutine's `stepped_ns`. */
struct writer {
	struct ms_go_converter *converter;
	struct ms_go_goroutine *goroutine;
	struct ms_pass_run run;
};

static struct writer writer_for(struct ms_go_converter *converter, uint32_t slot)
{
	struct ms_go_goroutine *goroutine = ms_go_goroutine(converter, slot);
	uint64_t id = converter->stream.scheduler.goroutines.items[slot].id;
	if (ms_go_has_started(converter))
		goroutine->stepped_ns = ms_go_clip(converter, goroutine->stepped_ns);
	return (struct writer){ converter,
				goroutine,
				{ .start_ns = goroutine->stepped_ns,
				  .task_id = (int64_t)id,
				  .first_step = (uint32_t)converter->trace->pass_steps.count } };
}

static uint32_t innermost(const struct ms_go_goroutine *goroutine)
{
	size_t depth = goroutine->regions.count;
	return depth ? goroutine->regions.items[depth - 1].name : MS_NONE;
}

/* Ends the run, with the innermost region for the time since its last step, and starts the next. */
static struct ms_error *end_run(struct writer *writer, int64_t end_ns)
{
	struct ms_trace *trace = writer->converter->trace;
	struct ms_go_goroutine *goroutine = writer->goroutine;
	struct ms_pass_run run = writer->run;
	if (!ms_go_has_started(writer->converter) || end_ns <= run.start_ns)
		return NULL;
	if (trace->pass_steps.count >= UINT32_MAX || trace->pass_runs.count >= UINT32_MAX)
		return ms_error_new(MS_ERR_FORMAT, "the trace has more than 2^31 regions");
	run.end_ns = writer->run.start_ns = goroutine->stepped_ns = end_ns;
	run.last_name = innermost(goroutine);
	writer->run.first_step = (uint32_t)trace->pass_steps.count;
	if (!goroutine->regions_known)
		MS_TRY(ms_vec_push(&goroutine->early_runs, (uint32_t)trace->pass_runs.count));
	else if (run.last_name == MS_NONE && run.first_step == writer->run.first_step)
		return NULL;
	return ms_vec_push(&trace->pass_runs, run);
}

struct ms_error *ms_go_end_runs(struct ms_go_converter *converter, uint32_t slot, int64_t end_ns)
{
	if (!converter->keeps_runs || !ms_go_goroutine(converter, slot)->regions.count)
		return NULL;
	struct writer writer = writer_for(converter, slot);
	return end_run(&writer, end_ns);
}

/* A step has no room for this name, so each that has no pass becomes a run of its own. */
static struct ms_error *claim_by_runs(struct ms_trace *trace, uint32_t index, uint32_t name)
{
	const struct ms_pass_run *run = &trace->pass_runs.items[index];
	struct ms_pass_run part = { .end_ns = run->start_ns,
				    .task_id = run->task_id,
				    .first_step = (uint32_t)trace->pass_steps.count,
				    .last_name = name };
	for (size_t i = run->first_step, end = ms_steps_end(trace, run); i < end; i++) {
		part.start_ns = part.end_ns;
		part.end_ns += trace->pass_steps.items[i].length_ns;
		if (trace->pass_steps.items[i].name == MS_STEP_NO_PASS)
			MS_TRY(ms_vec_push(&trace->pass_runs, part));
	}
	return NULL;
}

/* A region from before the trace has ended: the time that seemed to be in no region was its own. */
static struct ms_error *claim_early_runs(struct writer *writer, uint32_t name)
{
	struct ms_trace *trace = writer->converter->trace;
	ms_vec_each (index, &writer->goroutine->early_runs) {
		struct ms_pass_run *run = &trace->pass_runs.items[*index];
		if (run->last_name == MS_NONE)
			run->last_name = name;
		if (name >= MS_STEP_NO_PASS) {
			MS_TRY(claim_by_runs(trace, *index, name));
			continue;
		}
		for (size_t i = run->first_step; i < ms_steps_end(trace, run); i++)
			if (trace->pass_steps.items[i].name == MS_STEP_NO_PASS)
				trace->pass_steps.items[i].name = name;
	}
	writer->goroutine->early_runs.count = 0;
	return NULL;
}

static struct ms_error *take_rare(struct writer *writer, const struct ms_go_stretch *stretch,
				  const struct ms_go_event_ref *ref)
{
	struct ms_go_converter *converter = writer->converter;
	struct ms_go_event event = { .time_ns = ref->time_ns, .goroutine = stretch->goroutine };
	MS_TRY(ms_go_batch_decode(stretch->batch, ref, event.args));
	MS_TRY(end_run(writer, ref->time_ns));
	if (ref->type == MS_GO_EV_REGION_BEGIN)
		return ms_go_on_region_begin(converter, &event);
	uint32_t name, early_regions = writer->goroutine->early_regions;
	MS_TRY(ms_go_on_region_end(converter, &event));
	if (writer->goroutine->early_regions == early_regions)
		return NULL;
	return ms_go_tables_string(&converter->tables, event.args[1], &name)
		       ?: claim_early_runs(writer, name);
}

/* The symbol of the region's name; 0 if it has not been looked up yet. */
static inline uint32_t known_name(const struct ms_go_tables *tables,
				  const struct ms_go_event_ref *ref)
{
	return ref->name < MS_COUNT_OF(tables->known_strings) ? tables->known_strings[ref->name]
							      : 0;
}

/* Takes events while they are plain, and returns the first that is not. There is room for steps. */
static const struct ms_go_event_ref *take_plain(const struct writer *writer,
						const struct ms_go_stretch *stretch,
						const struct ms_go_event_ref *ref)
{
	struct ms_go_goroutine *goroutine = writer->goroutine;
	struct ms_trace *trace = writer->converter->trace;
	struct ms_go_open_region *open = goroutine->regions.items;
	struct ms_pass_step *step = trace->pass_steps.items + trace->pass_steps.count;
	size_t depth = goroutine->regions.count;
	size_t room = ms_min(goroutine->regions.capacity, MS_GO_MAX_REGIONS);
	int64_t stepped_ns = goroutine->stepped_ns;
	const struct ms_go_tables *tables = &writer->converter->tables;
	for (const struct ms_go_event_ref *end = stretch->end; ref < end; ref++) {
		uint32_t outer = MS_STEP_NO_PASS;
		uint64_t length_ns = (uint64_t)(ref->time_ns - stepped_ns);
		if (!ms_go_is_region(ref->type))
			continue;
		uint32_t name = known_name(tables, ref);
		if (!name || length_ns > MS_STEP_MAX_NS)
			break;
		if (depth && (outer = open[depth - 1].name) >= MS_STEP_NO_PASS)
			break;
		if (ref->type == MS_GO_EV_REGION_BEGIN) {
			if (depth >= room)
				break;
			open[depth++].name = name;
		} else {
			if (!depth || name != outer)
				break;
			depth--;
		}
		*step++ = (struct ms_pass_step){ (uint32_t)length_ns, outer };
		stepped_ns = ref->time_ns;
	}
	goroutine->regions.count = depth;
	goroutine->stepped_ns = stepped_ns;
	trace->pass_steps.count = (size_t)(step - trace->pass_steps.items);
	return ref;
}

struct ms_error *ms_go_on_regions(struct ms_go_converter *converter,
				  const struct ms_go_stretch *stretch)
{
	struct writer writer = writer_for(converter, stretch->goroutine);
	struct ms_trace *trace = converter->trace;
	MS_TRY(MS_GO_MAKE_ROOM(converter, &trace->pass_steps, &converter->touched_steps));
	MS_TRY(MS_GO_MAKE_ROOM(converter, &trace->pass_runs, &converter->touched_runs));
	for (const struct ms_go_event_ref *ref = stretch->first; ref < stretch->end; ref++) {
		if (ms_go_has_started(converter) && !writer.goroutine->skipped_regions)
			ref = take_plain(&writer, stretch, ref);
		if (ref == stretch->end)
			break;
		if (ms_go_is_region(ref->type))
			MS_TRY(take_rare(&writer, stretch, ref));
	}
	return end_run(&writer, writer.goroutine->stepped_ns);
}
