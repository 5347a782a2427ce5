#include "analysis/speedup/speedup.h"

#include <math.h>
#include <signal.h>

#include "base/duration.h"
#include "base/sort.h"
#include "model/confidence.h"

#define MAX_MISMATCH 0.15
#define MODEL_ERROR 0.1 /* of a gain: caches and spinning, which a replay ignores */
#define NOISE 0.005	/* any change shifts a replay by this much */
#define USEFUL_SAVING 0.05
#define NEGLIGIBLE_MESSAGES 0.05 /* of a replay */
#define MOST_DISAGREEMENT 0.1	 /* between a gain with them and without */
/* A lock that is taken more often spends its time moving between caches, not being held. */
#define SHORTEST_TURN_NS 400
#define SHORT_HOLDS_SHARE 0.05
/* Where acquisitions are not counted, waits as short and as frequent as this show the same. */
#define SHORT_WAIT_NS 20000
#define WAIT_INTERVAL_NS (5 * MS_MS)
/* Of the critical path, and of the last thread's life. */
#define REQUEST_SHARE 0.1
#define TIMER_SHARE 0.8

enum {
	MIN_FIXES = 8,
	MAX_FIXES = 200,
	STEPS_FOR_FIXES = 20000000
};

struct predictor {
	const struct ms_speedup_inputs *inputs;
	const struct ms_view *view;
	struct ms_speedup *out;
	struct ms_script script;
	double unchanged_ns, mismatch;
	bool skips_messages;
	bool doubts_messages; /* they are replayed as timers, and much of the run depends on that */
};

static void free_predictor(struct predictor *predictor)
{
	ms_script_free(&predictor->script);
}

static struct ms_error *replay(const struct predictor *predictor, struct ms_scenario scenario,
			       double *ns)
{
	scenario.skips_messages = predictor->skips_messages;
	return ms_replay(&predictor->script, scenario, ns);
}

static const struct ms_lock_row *lock_named(const struct predictor *predictor, uint32_t name)
{
	const struct ms_lock_table *table = &predictor->inputs->locks->locks;
	return &table->rows.items[*ms_map_find(&table->row_of_name, name)];
}

static struct ms_error *propose(struct ms_speedup *out, enum ms_fix_kind kind, uint32_t name,
				int64_t time_ns)
{
	return time_ns > 0
		       ? ms_vec_push(&out->gains,
				     (struct ms_gain){ { kind, name }, time_ns, NAN, NAN, NAN, 0 })
		       : NULL;
}

static int best_first(const void *left, const void *right)
{
	const struct ms_gain *a = left, *b = right;
	int order = (a->gain < b->gain) - (a->gain > b->gain);
	order = order ?: ms_larger_first(a->time_ns, b->time_ns);
	order = order ?: ms_smaller_first(a->fix.kind, b->fix.kind);
	return order ?: ms_smaller_first(a->fix.name, b->fix.name);
}

static struct ms_error *propose_stalls(const struct ms_speedup_inputs *inputs,
				       struct ms_speedup *out)
{
	out->gains.count = 0;
	ms_vec_each (row, &inputs->locks->locks.rows)
		MS_TRY(propose(out, MS_FIX_LOCK, row->name, row->figures.wait_ns));
	MS_TRY(propose(out, MS_FIX_GC, 0, inputs->gc_ns));
	ms_vec_sort_with(&out->gains, best_first);
	return NULL;
}

static bool has_short_holds(const struct predictor *predictor, const struct ms_lock_row *row)
{
	return row->figures.instances > 0 &&
	       row->figures.acquisitions / row->figures.instances >
		       predictor->view->duration_ns / SHORTEST_TURN_NS;
}

static bool has_short_waits(const struct predictor *predictor, const struct ms_lock_row *row)
{
	const struct ms_view *view = predictor->view;
	int64_t count = 0, needed = view->duration_ns / WAIT_INTERVAL_NS;
	if (row->figures.contentions <= needed)
		return false;
	ms_view_each_block (wait, view, MS_BLOCK_LOCK)
		count += view->trace->locks.items[wait->lock].name == row->name &&
			 ms_span_ns(MS_SPAN_OF(wait)) < SHORT_WAIT_NS;
	return count > ms_max(needed, row->figures.contentions / 2);
}

/* Such a lock may cost much CPU time though its waits cost nothing, so a small gain would mislead.
 */
static void drop_unmeasurable(const struct predictor *predictor)
{
	struct ms_speedup *out = predictor->out;
	size_t kept = 0;
	ms_vec_each (gain, &out->gains) {
		const struct ms_lock_row *row = gain->fix.kind == MS_FIX_LOCK
							? lock_named(predictor, gain->fix.name)
							: NULL;
		if (!row || !(has_short_holds(predictor, row) ||
			      (gain->gain < MS_NOTABLE_GAIN && has_short_waits(predictor, row))))
			out->gains.items[kept++] = *gain;
		else if (!out->short_lock ||
			 row->figures.contentions > out->short_lock->figures.contentions)
			out->short_lock = row;
	}
	out->gains.count = kept;
}

static enum ms_refusal find_obstacle(const struct predictor *predictor)
{
	const struct ms_view *view = predictor->view;
	struct ms_speedup *out = predictor->out;
	out->gap = ms_running_gap(view);
	if (out->gap)
		return MS_REFUSED_UNOBSERVED;
	/* A process that is only sampled shows no wake-ups, and has no counts of acquisitions. */
	if (!view->is_cut && !(view->observed & MS_SEES_ACQUISITIONS)) {
		out->gap = "Sampling from outside does not show which thread woke which.";
		return MS_REFUSED_UNOBSERVED;
	}
	if (view->is_cut || view->trace->missing.count || view->trace->dropped_events > 0)
		return MS_REFUSED_PART;
	return ms_replayed_records(view->trace) > MS_MAX_REPLAYED_RECORDS ? MS_REFUSED_TOO_LARGE
									  : MS_PREDICTED;
}

static bool was_stopped(const struct ms_run *run)
{
	return run->timed_out || run->exit_status == 128 + SIGINT ||
	       run->exit_status == 128 + SIGTERM || run->exit_status == 128 + SIGKILL;
}

/* Nothing shows who wrote to a pipe. If the run is as long without the waits on pipes, they only
 * followed the processes' work. If it is not, they may be the very order of that work. */
static struct ms_error *weigh_messages(struct predictor *predictor, double *ns)
{
	struct ms_speedup *out = predictor->out;
	struct ms_scenario scenario = { .cpus = predictor->view->trace->run.cpu_count,
					.skips_messages = true };
	double without_ns;
	MS_TRY(ms_replay(&predictor->script, scenario, &without_ns));
	/* As timers on the critical path they hide gains, so any replay that can do without is
	 * better. */
	bool are_critical =
		(double)out->path.message_ns > REQUEST_SHARE * (double)out->path.time_ns;
	predictor->skips_messages =
		without_ns > (1 - NEGLIGIBLE_MESSAGES) * *ns ||
		(are_critical && without_ns > (1 - MAX_MISMATCH) * (double)out->recorded_ns);
	predictor->doubts_messages = are_critical && !predictor->skips_messages;
	if (predictor->skips_messages)
		*ns = without_ns;
	return NULL;
}

static struct ms_error *check_replay(struct predictor *predictor)
{
	const struct ms_run *run = &predictor->view->trace->run;
	struct ms_speedup *out = predictor->out;
	if (was_stopped(run) ||
	    (double)out->path.request_ns > REQUEST_SHARE * (double)out->path.time_ns) {
		out->refusal = MS_REFUSED_SERVER;
		return NULL;
	}
	ms_vec_each (row, &predictor->inputs->locks->locks.rows) {
		if (has_short_holds(predictor, row) &&
		    (double)row->figures.wait_ns > SHORT_HOLDS_SHARE * (double)out->recorded_ns) {
			out->short_lock = row;
			out->refusal = MS_REFUSED_SHORT_HOLDS;
			return NULL;
		}
	}
	double ns;
	MS_TRY(replay(predictor, (struct ms_scenario){ .cpus = run->cpu_count }, &ns));
	if (predictor->script.has_messages)
		MS_TRY(weigh_messages(predictor, &ns));
	out->replayed_ns = llround(ns);
	predictor->unchanged_ns = ns;
	predictor->mismatch = fabs(ns / (double)out->recorded_ns - 1);
	if (!(predictor->mismatch <= MAX_MISMATCH))
		out->refusal = MS_REFUSED_MISMATCH;
	return NULL;
}

/* A lock that was seldom waited for left no waits to replay, but may be next in line. Its holds
 * take turns, so the run cannot be shorter than their sum; without them it may gain nothing. */
static void allow_for_next_lock(const struct predictor *predictor, struct ms_gain *gain)
{
	const struct ms_lock_row *fixed = lock_named(predictor, gain->fix.name);
	ms_vec_each (row, &predictor->inputs->locks->locks.rows) {
		if (row == fixed || row->figures.instances != 1 || row->kind == MS_LOCK_RWLOCK ||
		    row->figures.wait_ns > fixed->figures.wait_ns / 10)
			continue;
		double most = INFINITY;
		if (row->holds.total_ns != MS_UNKNOWN)
			most = 1 - (double)row->holds.total_ns / predictor->unchanged_ns;
		else if (fixed->figures.acquisitions > 0 &&
			 row->figures.acquisitions > fixed->figures.acquisitions / 2)
			most = 0;
		if (most >= gain->low)
			continue;
		gain->next_lock = row->name;
		gain->low = most * (1 - 2 * MODEL_ERROR);
		if (row->holds.total_ns != MS_UNKNOWN) {
			gain->gain = ms_min(gain->gain, most);
			gain->high = ms_min(gain->high, most);
		}
	}
}

/* A scheduler is not the ideal one of a replay: it often puts a woken waiter on its holder's
 * processor. So time that the replay lacks is a lock's, as far as that lock's holders and waiters
 * were kept from running, and goes away with its waits. */
static double scheduling_cost_ns(const struct predictor *predictor, const struct ms_gain *gain)
{
	const struct ms_speedup *out = predictor->out;
	const struct ms_lock_row *row = lock_named(predictor, gain->fix.name);
	if (gain->gain < MS_NOTABLE_GAIN || out->cpus != predictor->view->trace->run.cpu_count)
		return 0;
	double share = (double)gain->time_ns / (double)predictor->inputs->locks->total.wait_ns;
	int64_t delayed_ns = ms_max(row->delays.ns[MS_DELAY_READY], 0) +
			     ms_max(row->delays.ns[MS_DELAY_WAKING], 0);
	return ms_min(share * (double)ms_max(out->recorded_ns - out->replayed_ns, 0),
		      (double)delayed_ns);
}

static struct ms_error *predict(const struct predictor *predictor, struct ms_gain *gain)
{
	struct ms_scenario scenario = { gain->fix, .cpus = predictor->out->cpus };
	double ns, pooled_ns;
	MS_TRY(replay(predictor, scenario, &ns));
	pooled_ns = ns;
	scenario.is_pooled = true;
	if (gain->fix.kind == MS_FIX_LOCK)
		MS_TRY(replay(predictor, scenario, &pooled_ns));
	gain->gain = 1 - ns / predictor->unchanged_ns;
	double before_ns = predictor->unchanged_ns;
	if (gain->fix.kind == MS_FIX_LOCK)
		before_ns += scheduling_cost_ns(predictor, gain);
	gain->gain = fabs(1 - ns / before_ns) < NOISE ? 0 : 1 - ns / before_ns;
	/* Pooling also evens out work that has nothing to do with the lock. */
	double pooled = ms_min(before_ns - pooled_ns, (double)gain->time_ns) / before_ns;
	double margin = fabs(gain->gain) * (1 - ms_max(gain->gain, 0)) *
			(MODEL_ERROR + predictor->mismatch);
	gain->low = gain->gain - 2 * margin;
	gain->high = ms_min(ms_max(gain->gain, pooled) + 2 * margin, 1);
	if (gain->fix.kind == MS_FIX_LOCK)
		allow_for_next_lock(predictor, gain);
	if (!predictor->skips_messages || gain->gain < MS_NOTABLE_GAIN)
		return NULL;
	/* They may have been timers after all. */
	scenario.is_pooled = false;
	MS_TRY(ms_replay(&predictor->script, scenario, &ns));
	gain->low = ms_min(gain->low, ms_max(1 - ns / before_ns, 0));
	return NULL;
}

static struct ms_error *predict_all(struct predictor *predictor)
{
	struct ms_speedup *out = predictor->out;
	const struct ms_pass_profile *passes = predictor->inputs->passes;
	for (size_t i = 0; passes && i < passes->flat.count; i++) {
		const struct ms_pass_row *row = &passes->flat.items[i];
		if (!ms_only_holds_passes(row))
			MS_TRY(propose(out, MS_FIX_PASS, row->name, row->total.time_ns));
	}
	ms_vec_sort_with(&out->gains, best_first);
	int64_t affordable = STEPS_FOR_FIXES / (int64_t)predictor->script.steps.count;
	size_t tried = (size_t)ms_min((int64_t)out->gains.count,
				      ms_min(ms_max(affordable, MIN_FIXES), MAX_FIXES));
	out->untried = out->gains.count - tried;
	out->gains.count = tried;
	if (out->cpus != predictor->view->trace->run.cpu_count)
		MS_TRY(replay(predictor, (struct ms_scenario){ .cpus = out->cpus },
			      &predictor->unchanged_ns));
	ms_vec_each (gain, &out->gains)
		MS_TRY(predict(predictor, gain));
	drop_unmeasurable(predictor);
	ms_vec_sort_with(&out->gains, best_first);
	return NULL;
}

/* Gains stand if they are much the same without the waits on pipes. That there is none does not:
 * both replays miss what a process gains by passing its output on sooner. */
static struct ms_error *confirm_without_messages(const struct predictor *predictor)
{
	struct ms_speedup *out = predictor->out;
	struct ms_scenario scenario = { .cpus = out->cpus, .skips_messages = true };
	double before_ns, ns;
	bool stands = ms_best_gain(out) != NULL;
	MS_TRY(ms_replay(&predictor->script, scenario, &before_ns));
	for (size_t i = 0; stands && i < out->gains.count; i++) {
		struct ms_gain *gain = &out->gains.items[i];
		scenario.fix = gain->fix;
		MS_TRY(ms_replay(&predictor->script, scenario, &ns));
		double disagreement = fabs(1 - ns / before_ns - gain->gain);
		stands = disagreement <= MOST_DISAGREEMENT;
		gain->low = ms_min(gain->low, ms_max(gain->low - disagreement, 0));
		gain->high = ms_min(gain->high + disagreement, 1);
	}
	out->refusal = stands ? MS_PREDICTED : MS_REFUSED_MESSAGES;
	return NULL;
}

/* As in a benchmark that sleeps while its workers loop. */
static bool is_timed(const struct predictor *predictor)
{
	const struct ms_script *script = &predictor->script;
	const uint32_t *first = &script->firsts.items[script->last_thread];
	int64_t asleep_ns = 0;
	for (uint32_t i = first[0]; i < first[1]; i++)
		if (script->steps.items[i].kind == MS_STEP_REQUEST ||
		    (script->steps.items[i].kind == MS_STEP_MESSAGE &&
		     !predictor->skips_messages) ||
		    script->steps.items[i].kind == MS_STEP_SLEEP)
			asleep_ns += script->steps.items[i].ns;
	return !ms_best_gain(predictor->out) &&
	       (double)predictor->inputs->busy_ns >
		       (1 - TIMER_SHARE) * (double)predictor->out->recorded_ns &&
	       (double)asleep_ns > TIMER_SHARE * (double)predictor->out->recorded_ns;
}

static struct ms_error *add_scaling(const struct predictor *predictor, int64_t cpus)
{
	struct ms_speedup *out = predictor->out;
	double ns;
	ms_vec_each (row, &out->scaling)
		if (row->cpus == cpus)
			return NULL;
	MS_TRY(replay(predictor, (struct ms_scenario){ .cpus = cpus }, &ns));
	return ms_vec_push(&out->scaling, (struct ms_scaling){ cpus, llround(ns) });
}

static struct ms_error *find_scaling(const struct predictor *predictor)
{
	struct ms_speedup *out = predictor->out;
	int64_t low = 1, high = (int64_t)predictor->view->trace->threads.count;
	double best_ns, ns;
	MS_TRY(replay(predictor, (struct ms_scenario){ .cpus = high }, &best_ns));
	while (low < high) {
		int64_t cpus = low + (high - low) / 2;
		MS_TRY(replay(predictor, (struct ms_scenario){ .cpus = cpus }, &ns));
		if (best_ns < ns * (1 - USEFUL_SAVING))
			low = cpus + 1;
		else
			high = cpus;
	}
	out->useful_cpus = low;
	for (int64_t cpus = 1; cpus <= ms_min(out->cpus, 2 * low); cpus *= 2)
		MS_TRY(add_scaling(predictor, cpus));
	MS_TRY(add_scaling(predictor, predictor->view->trace->run.cpu_count));
	MS_TRY(add_scaling(predictor, low) ?: add_scaling(predictor, out->cpus));
	return ms_vec_sort_by(&out->scaling, cpus);
}

struct ms_error *ms_speedup_build(const struct ms_speedup_inputs *inputs, int64_t cpus,
				  struct ms_speedup *out)
{
	const struct ms_view *view = inputs->states->losses.view;
	int64_t own_cpus = view->trace->run.cpu_count;
	*out = (struct ms_speedup){ .cpus = cpus == MS_UNKNOWN ? own_cpus : cpus,
				    .recorded_ns = MS_UNKNOWN,
				    .replayed_ns = MS_UNKNOWN,
				    .useful_cpus = MS_UNKNOWN };
	MS_CLEANUP(free_predictor) struct predictor predictor = { inputs, view, .out = out };
	MS_TRY(propose_stalls(inputs, out));
	out->refusal = find_obstacle(&predictor);
	if (out->refusal)
		return NULL;
	MS_TRY(ms_script_build(inputs->states, inputs->wakes, &predictor.script));
	if (predictor.script.first_thread == MS_NONE || own_cpus <= 0) {
		out->refusal = MS_REFUSED_PART;
		return NULL;
	}
	out->has_path = true;
	out->recorded_ns = ms_span_ns(ms_script_span(&predictor.script));
	MS_TRY(ms_critical_path_find(&predictor.script, inputs->wants_path_spans, &out->path)
		       ?: check_replay(&predictor));
	if (out->refusal)
		return NULL;
	MS_TRY(predict_all(&predictor));
	if (predictor.doubts_messages)
		MS_TRY(confirm_without_messages(&predictor));
	else if (is_timed(&predictor))
		out->refusal = MS_REFUSED_SERVER;
	if (!out->refusal)
		return cpus == MS_UNKNOWN ? NULL : find_scaling(&predictor);
	out->untried = 0;
	return propose_stalls(inputs, out);
}

void ms_speedup_free(struct ms_speedup *speedup)
{
	ms_critical_path_free(&speedup->path);
	ms_vec_free(&speedup->gains);
	ms_vec_free(&speedup->scaling);
}
