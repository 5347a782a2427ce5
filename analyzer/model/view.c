#include "model/view.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/duration.h"
#include "base/words.h"
#include "model/confidence.h"

#define METHOD_ERROR 0.01
/* Each thread's first and last readings are off by microseconds, however short the run is. */
#define LEAST_ERROR_NS 1e6

enum {
	MAX_LISTED = 8,
	MAX_CUTS = 1 << 25
};

/* For a message: "a, b, c and 5 more". */
struct listing {
	char text[MAX_LISTED * 80 + 32];
	size_t count;
};

MS_PRINTF(2, 3) static void list(struct listing *listing, const char *format, ...)
{
	if (listing->count++ >= MAX_LISTED)
		return;
	char *end = listing->text + strlen(listing->text);
	if (listing->count > 1)
		end = stpcpy(end, ", ");
	va_list args;
	va_start(args, format);
	vsnprintf(end, 78, format, args);
	va_end(args);
}

static const char *listed(struct listing *listing)
{
	if (listing->count > MAX_LISTED)
		snprintf(listing->text + strlen(listing->text), 32, " and %zu more",
			 listing->count - MAX_LISTED);
	return listing->text;
}

/* With its program's name, less the folder and the arguments. */
static void list_process(struct listing *listing, int64_t pid, const char *command)
{
	int length;
	const char *name = ms_program_name(command, &length);
	if (length)
		list(listing, "%" PRId64 " (%.*s)", pid, length < 40 ? length : 40, name);
	else
		list(listing, "%" PRId64, pid);
}

static struct ms_error *no_such_pid(const struct ms_trace *trace, int64_t pid)
{
	struct listing known = { 0 };
	ms_vec_each (process, &trace->processes)
		if (process->pid != MS_UNKNOWN)
			list_process(&known, process->pid, ms_trace_string(trace, process->name));
	if (!known.count)
		return ms_error_new(MS_ERR_USAGE,
				    "--pid %" PRId64 ": this input gives no process ids", pid);
	return ms_error_new(MS_ERR_USAGE, "--pid %" PRId64 ": no such process; the trace has %s",
			    pid, listed(&known));
}

static struct ms_error *no_such_pass(const struct ms_view *view, const char *name)
{
	const struct ms_trace *trace = view->trace;
	MS_CLEANUP(ms_map_free) struct ms_map seen = { 0 };
	struct listing known = { 0 };
	struct ms_suggestion suggestion = { .typed = name };
	ms_vec_each (pass, &trace->passes) {
		if (ms_map_find(&seen, pass->name) ||
		    !ms_view_has(view, ms_process_of(trace, pass->thread)))
			continue;
		MS_TRY(ms_map_put(&seen, pass->name, 0));
		list(&known, "%s", ms_trace_string(trace, pass->name));
		ms_suggestion_offer(&suggestion, ms_trace_string(trace, pass->name));
	}
	if (!known.count)
		return ms_error_new(MS_ERR_USAGE, "--pass %s: no pass was recorded. %s", name,
				    ms_view_missing(view, MS_SEES_PASSES)
					    ?: "The program ran none.");
	if (ms_suggestion_is_close(&suggestion))
		return ms_error_new(MS_ERR_USAGE, "--pass %s: no such pass; did you mean %s?", name,
				    suggestion.nearest);
	return ms_error_new(MS_ERR_USAGE, "--pass %s: no such pass; the trace has %s", name,
			    listed(&known));
}

static struct ms_error *find_range(const struct ms_trace *trace, const struct ms_filter *filter,
				   struct ms_span *range)
{
	*range = (struct ms_span){ filter->from_ns > 0 ? filter->from_ns : 0,
				   filter->to_ns == MS_NO_TIME ? INT64_MAX : filter->to_ns };
	if (range->end_ns <= range->start_ns)
		return ms_error_new(MS_ERR_USAGE, "--to %s must be later than --from %s",
				    ms_duration_exact(range->end_ns).text,
				    ms_duration_exact(range->start_ns).text);
	if (trace->observed & MS_SEES_TIME && range->start_ns &&
	    range->start_ns >= trace->duration_ns)
		return ms_error_new(MS_ERR_USAGE, "--from %s: the trace is only %s long",
				    ms_duration_exact(range->start_ns).text,
				    ms_duration(trace->duration_ns).text);
	return NULL;
}

/* A pid has several processes after an exec, or when it was used again. */
static struct ms_error *choose_processes(struct ms_view *view)
{
	const struct ms_trace *trace = view->trace;
	bool may_collect = false;
	ms_view_each_process (index, view) {
		const struct ms_process *process = &trace->processes.items[index];
		view->process_count++;
		view->observed |= process->observed;
		view->lacks_collector |= process->lacks_collector;
		may_collect |= process->observed && !process->lacks_collector;
	}
	view->lacks_collector &= !may_collect;
	if (view->lacks_collector)
		view->observed &= ~MS_CAUSES_RUNTIME;
	if (view->process_count < trace->processes.count)
		view->cpu_ns = MS_UNKNOWN;
	return view->process_count || view->pid == MS_UNKNOWN ? NULL
							      : no_such_pid(trace, view->pid);
}

static struct ms_error *keep_pass(struct ms_view *view, const char *name, struct ms_span range)
{
	const struct ms_trace *trace = view->trace;
	uint32_t id = ms_symbols_find_string(&trace->symbols, name);
	bool found = false;
	ms_vec_each (pass, &trace->passes) {
		uint32_t process = ms_process_of(trace, pass->thread);
		if (pass->name != id || (!id && *name) || !ms_view_has(view, process))
			continue;
		found = true;
		struct ms_span part = ms_span_clip(range, pass->start_ns, pass->end_ns);
		MS_TRY(ms_cover_add(&view->kept, process, part.start_ns, part.end_ns));
	}
	if (view->kept.spans.count)
		return NULL;
	return found ? ms_error_new(MS_ERR_USAGE,
				    "--pass %s: no time in this range was spent in it", name)
		     : no_such_pass(view, name);
}

static struct ms_error *cut(struct ms_view *view, const char *pass, struct ms_span range)
{
	const struct ms_trace *trace = view->trace;
	range = view->range = ms_view_clamp(view, range);
	/* Where the range runs to the trace's end, it keeps what is stamped there. */
	range.end_ns += range.end_ns == trace->duration_ns;
	if (pass) {
		MS_TRY(keep_pass(view, pass, range));
	} else {
		ms_view_each_process (process, view)
			MS_TRY(ms_cover_add(&view->kept, process, range.start_ns, range.end_ns));
	}
	view->is_cut = true;
	view->has_pass_filter = pass;
	view->cpu_ns = MS_UNKNOWN;
	view->untimed = view->observed & (MS_SEES_ACQUISITIONS | MS_SEES_HOLDS | MS_SEES_ORDER |
					  (trace->wait_totals.count ? MS_SEES_WAITS : 0));
	if (trace->untimed_stalls.count && !trace->stalls.count)
		view->untimed |= view->observed & MS_CAUSES_EVERY;
	view->observed &= ~view->untimed;
	return ms_cover_seal(&view->kept);
}

static void add_doubt(struct ms_doubt *doubt, int64_t ns)
{
	*doubt = (struct ms_doubt){ ms_min(doubt->ns + ns, MS_TIME_MAX), doubt->count + 1,
				    ms_max(doubt->max_ns, ns) };
}

MS_ALWAYS_INLINE void add_block(struct ms_view *view, size_t index, const struct ms_block *block,
				struct ms_kept_parts parts)
{
	struct ms_kind_total *total = &view->totals[__builtin_ctz(block->kind)];
	total->count++;
	total->parts += parts.count;
	total->flags |= block->flags;
	for (struct ms_span part; ms_next_part(&parts, &part);) {
		total->ns = ms_min(total->ns + (part.end_ns - part.start_ns), MS_TIME_MAX);
		if (part.end_ns - part.start_ns > total->longest.end_ns - total->longest.start_ns) {
			total->longest = part;
			total->longest_block = (uint32_t)index;
		}
	}
}

static void total_blocks(struct ms_view *view, struct ms_doubt doubts[2])
{
	bool keeps_all = ms_view_keeps_all(view);
	ms_each_block (block, view->trace) {
		ms_block_kinds_add(&view->blocks, block_index, block->kind);
		if (keeps_all)
			add_block(view, block_index, block,
				  (struct ms_kept_parts){ MS_SPAN_OF(block), NULL, 1 });
		else if (!ms_view_keeps_block(view, block))
			continue;
		else /* idleness is not cut into parts */
			add_block(view, block_index, block,
				  block->kind == MS_BLOCK_IDLE ? (struct ms_kept_parts){ 0 }
							       : ms_view_parts(MS_IN(view, block)));
		if (block->kind & MS_BLOCK_DOUBTFUL)
			add_doubt(&doubts[ms_block_is_remainder(block)],
				  ms_view_ns(MS_IN(view, block)));
	}
}

static size_t count_blocks(struct ms_view *view, struct ms_doubt doubts[2])
{
	size_t parts = 0;
	total_blocks(view, doubts);
	for (unsigned kind = 1; kind & MS_BLOCK_ANY; kind <<= 1) {
		const struct ms_kind_total *total = ms_view_total(view, kind);
		view->block_count += total->count;
		view->estimated |= total->flags & MS_SPAN_ESTIMATED ? kind : 0;
		view->has_open_blocks |= total->flags & MS_SPAN_OPEN;
		if (!total->count ||
		    !(kind & (MS_BLOCK_WAITS | ms_stalling_blocks(MS_CAUSES_EVERY))))
			continue;
		*(kind & MS_BLOCK_WAITS ? &view->wait_count : &view->stall_count) += total->count;
		view->occurring |= MS_CAUSE_BIT(ms_block_cause(&(struct ms_block){ .kind = kind }));
		parts += total->parts;
	}
	return parts;
}

/* Returns how many parts the records fall into. The second of `doubts` takes the remainders. */
static size_t count_records(struct ms_view *view, struct ms_doubt doubts[2])
{
	size_t parts = 0;
	ms_vec_each (stall, &view->trace->stalls) {
		size_t own = ms_view_parts(view, stall->process, MS_SPAN_OF(stall)).count;
		parts += own;
		view->stall_count += own > 0;
		view->occurring |= (own > 0) << stall->cause;
	}
	parts += count_blocks(view, doubts);
	ms_vec_each (pass, &view->trace->passes) {
		size_t own = ms_view_parts(MS_IN(view, pass)).count;
		parts += own;
		view->pass_count += own > 0;
	}
	return parts;
}

static void weigh_doubt(struct ms_view *view, struct ms_doubt parts[2])
{
	const struct ms_trace *trace = view->trace;
	struct ms_doubt *remainders = &parts[true];
	double threads_ns = 0;
	ms_vec_each (thread, &trace->threads)
		threads_ns += (double)ms_view_ns(view, thread->process, MS_SPAN_OF(thread));
	view->forgives_remainders =
		(double)remainders->ns <= ms_max(METHOD_ERROR * threads_ns, LEAST_ERROR_NS);
	if (view->forgives_remainders)
		*remainders = (struct ms_doubt){ 0 };
	view->doubt =
		(struct ms_doubt){ parts->ns + remainders->ns, parts->count + remainders->count,
				   ms_max(parts->max_ns, remainders->max_ns) };
}

static int64_t longest_window_ns(const struct ms_view *view)
{
	struct ms_span known = view->range;
	int64_t longest_ns = 0;
	ms_vec_each (stretch, &view->trace->missing) {
		known.end_ns = stretch->start_ns;
		longest_ns = ms_max(longest_ns, ms_overlap_ns(known, view->range));
		known.start_ns = stretch->end_ns;
	}
	known.end_ns = view->range.end_ns;
	return ms_max(longest_ns, ms_overlap_ns(known, view->range));
}

struct ms_error *ms_view_open(struct ms_view *view, const struct ms_trace *trace,
			      struct ms_filter filter)
{
	*view = (struct ms_view){ .trace = trace,
				  .range = { 0, trace->duration_ns },
				  .cpu_ns = trace->run.cpu_ns,
				  .pid = filter.pid };
	struct ms_span range;
	MS_TRY(find_range(trace, &filter, &range));
	MS_TRY(choose_processes(view));
	MS_TRY(ms_block_kinds_begin(&trace->blocks, &view->blocks));
	bool cuts_end = trace->observed & MS_SEES_TIME ? range.end_ns < trace->duration_ns
						       : filter.to_ns != MS_NO_TIME;
	if (filter.pass || range.start_ns || cuts_end)
		MS_TRY(cut(view, filter.pass, range));
	view->duration_ns = ms_span_ns(view->range);
	view->longest_window_ns = longest_window_ns(view);
	struct ms_doubt doubts[2] = { 0 };
	size_t cuts = count_records(view, doubts);
	weigh_doubt(view, doubts);

	/* Each run of the pass cuts every record that is under way, so cuts can far outnumber both,
	 * and a thread's series or an export has a piece for each. */
	cuts -= view->stall_count + view->wait_count + view->pass_count;
	if (cuts <= MAX_CUTS)
		return NULL;
	return ms_error_new(
		MS_ERR_USAGE,
		"--pass %s: its runs would cut stalls, waits and other passes %zu times, "
		"and the limit is %d; take a shorter stretch with --from and --to",
		filter.pass, cuts, MAX_CUTS);
}

void ms_view_close(struct ms_view *view)
{
	ms_cover_free(&view->kept);
	ms_vec_free(&view->blocks.groups);
}
