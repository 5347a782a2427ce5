#include "analysis/filter.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/duration.h"
#include "base/sort.h"
#include "base/suggest.h"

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
	const char *end = strchrnul(command, ' '), *slash = memrchr(command, '/', end - command);
	const char *name = slash ? slash + 1 : command;
	if (name == end)
		list(listing, "%" PRId64, pid);
	else
		list(listing, "%" PRId64 " (%.*s)", pid, end - name < 40 ? (int)(end - name) : 40,
		     name);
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

/* The new index of each old one, or MS_NONE. */
struct renumbering {
	MS_VEC(uint32_t) new_index;
	uint32_t count;
};

static struct ms_error *number_next(struct renumbering *numbers, bool kept)
{
	return ms_vec_push(&numbers->new_index, kept ? numbers->count++ : MS_NONE);
}

/* Returns whether the index still refers to something. */
static bool renumber(const struct renumbering *numbers, uint32_t *index)
{
	*index = *index < numbers->new_index.count ? numbers->new_index.items[*index] : MS_NONE;
	return *index != MS_NONE;
}

static void renumber_records(struct ms_trace *trace, const struct renumbering *processes,
			     const struct renumbering *threads, const struct renumbering *locks)
{
	ms_vec_keep(thread, &trace->threads, renumber(processes, &thread->process));
	ms_vec_keep(lock, &trace->locks, renumber(processes, &lock->process));
	ms_vec_keep(stall, &trace->stalls, renumber(processes, &stall->process));
	ms_vec_each (stall, &trace->stalls) {
		uint32_t guest = stall->guest;
		stall->guest = guest && renumber(threads, &guest) ? guest : 0;
		renumber(threads, &stall->thread);
	}
	ms_vec_keep(idle, &trace->idles, renumber(threads, &idle->thread));
	ms_vec_keep(pass, &trace->passes, renumber(threads, &pass->thread));
	ms_vec_keep(wait, &trace->waits,
		    renumber(threads, &wait->thread) && renumber(locks, &wait->lock));
	ms_vec_each (wait, &trace->waits)
		renumber(threads, &wait->owner);
	/* Another process may be to blame, through a lock in shared memory. */
	ms_vec_each (release, &trace->releases)
		renumber(threads, &release->thread);
	ms_vec_keep(total, &trace->wait_totals, renumber(locks, &total->lock));
	ms_vec_keep(holds, &trace->holds, renumber(locks, &holds->lock));
}

static struct ms_error *renumber_nestings(struct ms_trace *trace, const struct renumbering *threads,
					  const struct renumbering *locks)
{
	ms_vec_keep(nesting, &trace->nestings,
		    renumber(threads, &nesting->thread) && renumber(locks, &nesting->lock));
	MS_AUTO_VEC(uint32_t) kept_before = { 0 };
	MS_TRY(ms_vec_resize(&kept_before, trace->held.count + 1));
	for (size_t i = 0; i < trace->held.count; i++)
		kept_before.items[i + 1] =
			kept_before.items[i] + renumber(locks, &trace->held.items[i].lock);
	ms_vec_keep(held, &trace->held, held->lock != MS_NONE);
	ms_vec_each (nesting, &trace->nestings) {
		uint32_t end = kept_before.items[nesting->first_held + nesting->held_count];
		nesting->first_held = kept_before.items[nesting->first_held];
		nesting->held_count = end - nesting->first_held;
	}
	return NULL;
}

/* A pid has several processes after an exec, or when it was used again. */
static struct ms_error *keep_pid(struct ms_trace *trace, int64_t pid)
{
	MS_AUTO_FREE struct renumbering processes = { 0 }, threads = { 0 }, locks = { 0 };
	const struct ms_process *old = trace->processes.items;
	ms_vec_each (process, &trace->processes)
		MS_TRY(number_next(&processes, process->pid == pid));
	if (!processes.count)
		return no_such_pid(trace, pid);
	ms_vec_each (thread, &trace->threads)
		MS_TRY(number_next(&threads, old[thread->process].pid == pid));
	ms_vec_each (lock, &trace->locks)
		MS_TRY(number_next(&locks, old[lock->process].pid == pid));
	if (processes.count < trace->processes.count)
		trace->run.cpu_ns = MS_UNKNOWN;
	ms_vec_keep(process, &trace->processes, process->pid == pid);
	renumber_records(trace, &processes, &threads, &locks);
	return renumber_nestings(trace, &threads, &locks) ?: ms_trace_settle(trace);
}

static struct ms_error *no_such_pass(const struct ms_trace *trace, const char *name)
{
	MS_CLEANUP(ms_map_free) struct ms_map seen = { 0 };
	struct listing known = { 0 };
	struct ms_suggestion suggestion = { .typed = name };
	ms_vec_each (pass, &trace->passes) {
		if (ms_map_find(&seen, pass->name))
			continue;
		MS_TRY(ms_map_put(&seen, pass->name, 0));
		list(&known, "%s", ms_trace_string(trace, pass->name));
		ms_suggestion_offer(&suggestion, ms_trace_string(trace, pass->name));
	}
	if (!known.count)
		return ms_error_new(MS_ERR_USAGE, "--pass %s: no pass was recorded. %s", name,
				    trace->observed & MS_SEES_PASSES
					    ? "The program ran none."
					    : ms_trace_gap(trace, MS_SEES_PASSES));
	if (ms_suggestion_is_close(&suggestion))
		return ms_error_new(MS_ERR_USAGE, "--pass %s: no such pass; did you mean %s?", name,
				    suggestion.nearest);
	return ms_error_new(MS_ERR_USAGE, "--pass %s: no such pass; the trace has %s", name,
			    listed(&known));
}

static struct ms_error *find_pass(const struct ms_trace *trace, const char *name, uint32_t *id)
{
	ms_vec_each (pass, &trace->passes) {
		*id = pass->name;
		if (!strcmp(ms_trace_string(trace, *id), name))
			return NULL;
	}
	return no_such_pass(trace, name);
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

/* On the new clock. Where the range runs to the trace's end, it keeps what is stamped there. */
static struct ms_error *choose_kept(struct ms_trace *trace, const char *pass_name,
				    struct ms_span range)
{
	struct ms_cover *kept = &trace->narrowing.kept;
	int64_t origin_ns = range.start_ns;
	if (range.end_ns >= trace->duration_ns)
		range.end_ns = trace->duration_ns + 1;
	if (!pass_name) {
		for (uint32_t process = 0; process < trace->processes.count; process++)
			MS_TRY(ms_cover_add(kept, process, 0, range.end_ns - origin_ns));
		return ms_cover_seal(kept);
	}
	uint32_t name = 0;
	MS_TRY(find_pass(trace, pass_name, &name));
	ms_vec_each (pass, &trace->passes) {
		struct ms_span part = ms_span_clip(range, pass->start_ns, pass->end_ns);
		if (pass->name == name)
			MS_TRY(ms_cover_add(kept, trace->threads.items[pass->thread].process,
					    part.start_ns - origin_ns, part.end_ns - origin_ns));
	}
	if (!kept->spans.count)
		return ms_error_new(MS_ERR_USAGE,
				    "--pass %s: no time in this range was spent in it", pass_name);
	return ms_cover_seal(kept);
}

static struct ms_span on_new_clock(const struct ms_trace *trace, struct ms_span span)
{
	int64_t origin_ns = trace->narrowing.origin_ns;
	return (struct ms_span){ span.start_ns - origin_ns, span.end_ns - origin_ns };
}

static size_t count_cuts(const struct ms_trace *trace, uint32_t process, struct ms_span span)
{
	size_t parts =
		ms_cover_find(&trace->narrowing.kept, process, on_new_clock(trace, span)).count;
	return parts ? parts - 1 : 0;
}

/* Each run of the pass cuts every record that is under way, so cuts can far outnumber both. */
static struct ms_error *check_cuts(const struct ms_trace *trace, const char *pass_name)
{
	size_t cuts = 0;
	ms_vec_each (stall, &trace->stalls)
		cuts += count_cuts(trace, stall->process, MS_SPAN_OF(stall));
	ms_vec_each (wait, &trace->waits)
		cuts += count_cuts(trace, trace->locks.items[wait->lock].process, MS_SPAN_OF(wait));
	ms_vec_each (pass, &trace->passes)
		cuts += count_cuts(trace, trace->threads.items[pass->thread].process,
				   MS_SPAN_OF(pass));
	if (cuts <= MAX_CUTS)
		return NULL;
	return ms_error_new(
		MS_ERR_USAGE,
		"--pass %s: its runs would cut stalls, waits and other passes %zu times, "
		"and the limit is %d; take a shorter stretch with --from and --to",
		pass_name, cuts, MAX_CUTS);
}

/* Pushes to `parts` a copy of `record`, with its new times, for each part of it that is kept. */
#define PUSH_PARTS(parts, trace, process, record, continued)                                       \
	do {                                                                                       \
		struct ms_span whole = on_new_clock(trace, MS_SPAN_OF(record));                    \
		struct ms_cover_view view =                                                        \
			ms_cover_find(&(trace)->narrowing.kept, process, whole);                   \
		__typeof__(*(record)) part = *(record);                                            \
		ms_vec_each (kept, &view) {                                                        \
			struct ms_span span = ms_span_clip(whole, kept->start_ns, kept->end_ns);   \
			part.start_ns = span.start_ns;                                             \
			part.end_ns = span.end_ns;                                                 \
			MS_TRY(ms_vec_push(parts, part));                                          \
			part.flags |= (continued);                                                 \
		}                                                                                  \
	} while (0)

#define SWAP(a, b)                                                                                 \
	do {                                                                                       \
		__typeof__(a) was = (a);                                                           \
		(a) = (b);                                                                         \
		(b) = was;                                                                         \
	} while (0)

/* Makes a stall reach from its first part to its last, and says whether it has any. */
static bool join_parts(const struct ms_trace *trace, struct ms_stall *stall)
{
	struct ms_span whole = on_new_clock(trace, MS_SPAN_OF(stall));
	struct ms_span hull = ms_trace_kept_hull(trace, stall->process, whole);
	stall->start_ns = hull.start_ns;
	stall->end_ns = hull.end_ns;
	return ms_cover_find(&trace->narrowing.kept, stall->process, whole).count;
}

static struct ms_error *clip_stalls(struct ms_trace *trace)
{
	MS_AUTO_FREE struct ms_stalls parts = { 0 };
	ms_vec_each (stall, &trace->stalls)
		PUSH_PARTS(&parts, trace, stall->process, stall, MS_STALL_CONTINUED);
	ms_vec_keep(stall, &trace->stalls, join_parts(trace, stall));
	if (trace->stalls.count < parts.count)
		SWAP(trace->stalls, trace->narrowing.joined_stalls);
	SWAP(trace->stalls, parts);
	return ms_vec_sort_by(&trace->narrowing.joined_stalls, start_ns);
}

static struct ms_error *clip_waits(struct ms_trace *trace)
{
	MS_AUTO_FREE __typeof__(trace->waits) parts = { 0 };
	ms_vec_each (wait, &trace->waits) {
		uint32_t process = trace->locks.items[wait->lock].process;
		struct ms_span uncut = on_new_clock(trace, MS_SPAN_OF(wait));
		int64_t kept_ns = ms_trace_kept_ns(trace, process, uncut);
		if (kept_ns && kept_ns < ms_span_ns(uncut)) {
			MS_TRY(ms_vec_push(&trace->narrowing.whole_waits, uncut));
			wait->whole = trace->narrowing.whole_waits.count;
		}
		PUSH_PARTS(&parts, trace, process, wait, MS_SPAN_CONTINUED);
	}
	SWAP(trace->waits, parts);
	return NULL;
}

static struct ms_error *clip_passes(struct ms_trace *trace)
{
	SWAP(trace->passes, trace->narrowing.whole_passes);
	ms_vec_each (pass, &trace->narrowing.whole_passes) {
		PUSH_PARTS(&trace->passes, trace, trace->threads.items[pass->thread].process, pass,
			   MS_SPAN_CONTINUED);
		pass->start_ns -= trace->narrowing.origin_ns;
		pass->end_ns -= trace->narrowing.origin_ns;
	}
	return NULL;
}

static void clamp_to_range(const struct ms_trace *trace, int64_t *start_ns, int64_t *end_ns)
{
	int64_t *times[] = { start_ns, end_ns };
	for (size_t i = 0; i < MS_COUNT_OF(times); i++) {
		int64_t time_ns = *times[i] - trace->narrowing.origin_ns;
		*times[i] = time_ns < 0			   ? 0
			    : time_ns > trace->duration_ns ? trace->duration_ns
							   : time_ns;
	}
}

/* Lives and idleness only say who was active, so a pass does not cut them. */
static void clip_lives(struct ms_trace *trace)
{
	ms_vec_each (process, &trace->processes)
		clamp_to_range(trace, &process->start_ns, &process->end_ns);
	ms_vec_each (thread, &trace->threads)
		clamp_to_range(trace, &thread->start_ns, &thread->end_ns);
	ms_vec_each (idle, &trace->idles)
		clamp_to_range(trace, &idle->start_ns, &idle->end_ns);
	ms_vec_keep(idle, &trace->idles, idle->start_ns < idle->end_ns);
}

static struct ms_error *forget(struct ms_trace *trace, unsigned observed, const char *what)
{
	ms_vec_each (process, &trace->processes)
		process->observed &= ~observed;
	return ms_trace_explain_gap(trace, trace->observed & observed,
				    "%s for the whole run only: leave out --from, --to and --pass.",
				    what);
}

static struct ms_error *forget_untimed(struct ms_trace *trace)
{
	if (trace->wait_totals.count && !trace->waits.count)
		MS_TRY(forget(trace, MS_SEES_WAITS, "This input gives lock waits"));
	else if (trace->wait_totals.count)
		MS_TRY(ms_trace_warn(trace, "Some waits are known only as totals for the whole "
					    "run, and were left out."));
	MS_TRY(forget(trace, MS_SEES_ACQUISITIONS, "Acquisitions are counted"));
	MS_TRY(forget(trace, MS_SEES_HOLDS | MS_SEES_ORDER, "Hold times and lock order are known"));
	ms_vec_each (lock, &trace->locks)
		lock->acquisitions = MS_UNKNOWN;
	ms_vec_free(&trace->wait_totals);
	ms_vec_free(&trace->holds);
	ms_vec_free(&trace->nestings);
	ms_vec_free(&trace->held);
	trace->run.cpu_ns = MS_UNKNOWN;
	return NULL;
}

static struct ms_error *keep_time(struct ms_trace *trace, const char *pass, struct ms_span range)
{
	range = ms_span_clip(range, 0, trace->duration_ns);
	if (range.start_ns > range.end_ns) /* the input has no times */
		range.start_ns = range.end_ns;
	MS_TRY(choose_kept(trace, pass, range));
	trace->narrowing.applied = true;
	trace->narrowing.origin_ns = range.start_ns;
	trace->duration_ns = ms_span_ns(range);
	MS_TRY(pass ? check_cuts(trace, pass) : NULL);
	ms_vec_each (release, &trace->releases)
		release->time_ns -= range.start_ns;
	clip_lives(trace);
	MS_TRY(forget_untimed(trace));
	return clip_stalls(trace) ?: clip_waits(trace) ?: clip_passes(trace) ?: ms_trace_settle(trace);
}

struct ms_error *ms_trace_narrow(struct ms_trace *trace, const struct ms_filter *filter)
{
	struct ms_span range;
	MS_TRY(find_range(trace, filter, &range));
	bool cuts_end = trace->observed & MS_SEES_TIME ? range.end_ns < trace->duration_ns
						       : filter->to_ns != MS_NO_TIME;
	if (filter->pid != MS_UNKNOWN)
		MS_TRY(keep_pid(trace, filter->pid));
	if (filter->pass || range.start_ns || cuts_end)
		return keep_time(trace, filter->pass, range);
	return NULL;
}
