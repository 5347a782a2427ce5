/* measure.c: the one place where the gate looks at a trace. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "analysis/gate/measurements.h"
#include "analysis/mmu/unplaced.h"
#include "analysis/mmu/windows.h"
#include "base/duration.h"
#include "base/words.h"

/* Utilizations that differ by less are equal but for rounding. */
#define SHARE_STEPS 1e12
/* Finding the name that a rule meant takes a look at every name, so only so many rules get one. */
#define MAX_NEAR_SEARCHES 50

struct measurer {
	struct ms_measurements *measured;
	struct ms_analysis *analysis;
	const struct ms_view *view;
	enum ms_side side;
	struct ms_measured_column *column;
	struct ms_missing_data missing;
	uint32_t lumped; /* the name of the locks that could not be told apart, or MS_NONE */
	size_t near_searches;
};

/* The first of the worst gaps stands. */
MS_PRINTF(3, 4)
static struct ms_error *missing(struct measurer *measurer, enum ms_confidence_level level,
				const char *format, ...)
{
	if (level <= measurer->missing.level)
		return NULL;
	char why[1024];
	va_list args;
	va_start(args, format);
	vsnprintf(why, sizeof why, format, args);
	va_end(args);
	measurer->missing.level = level;
	return ms_symbols_add_string(&measurer->measured->symbols, why, &measurer->missing.why);
}

static struct ms_error *note_gap(struct measurer *measurer, enum ms_confidence_level level,
				 unsigned bits)
{
	return missing(measurer, level, "%s", ms_view_gap(measurer->view, bits));
}

static struct ms_error *set_caveat(struct measurer *measurer, const char *text)
{
	return ms_symbols_add_string(&measurer->measured->symbols, text, &measurer->column->caveat);
}

static double doubt_of(const struct measurer *measurer, double value)
{
	const struct ms_doubt *doubt = &measurer->view->doubt;
	switch (measurer->column->quantity->field->doubt) {
	case MS_DOUBT_SUM:
		return (double)doubt->ns;
	case MS_DOUBT_COUNT:
		return (double)doubt->count;
	case MS_DOUBT_MAX:
		return fmax(0, (double)doubt->max_ns - value);
	default:
		return 0;
	}
}

static struct ms_reading *last_reading(const struct measurer *measurer)
{
	return &measurer->column->readings.items[measurer->column->readings.count - 1];
}

static struct ms_error *explain_doubt(struct measurer *measurer, const char *clause,
				      const char *advice)
{
	struct ms_symbols *symbols = &measurer->measured->symbols;
	return ms_symbols_add_string(symbols, clause, &measurer->column->uncounted)
		       ?: ms_symbols_add_string(symbols, advice, &measurer->column->advice);
}

static const char *pauses_alone(const struct measurer *measurer)
{
	const struct ms_quantity *quantity = measurer->column->quantity;
	return !quantity->window_ns ? "To judge pauses alone, use pause.total."
	       : quantity->causes & measurer->view->observed & MS_CAUSE_BIT(MS_CAUSE_LOCK)
		       ? "To judge pauses and locks alone, name them, as in mmu(100ms, stw, lock)."
		       : "To judge pauses alone, name the cause, as in mmu(100ms, stw).";
}

/* The collector held threads up, and nothing in the input bounds for how long. */
static struct ms_error *note_unbounded(struct measurer *measurer, unsigned causes)
{
	const char *why = ms_trace_find_gap(
		measurer->view->trace, MS_GAP_BLENDED,
		causes & (MS_CAUSE_BIT(MS_CAUSE_ASSIST) | MS_CAUSE_BIT(MS_CAUSE_SWEEP)));
	return why ? missing(measurer, MS_FIGURE_LOWER_BOUND, "%s %s", why, pauses_alone(measurer))
		   : NULL;
}

static struct ms_error *doubt_unplaced(struct measurer *measurer, double doubt, unsigned causes)
{
	if (!(doubt > 0))
		return NULL;
	last_reading(measurer)->doubt += doubt;
	char clause[128];
	snprintf(clause, sizeof clause, "the input does not say when up to %s of GC work ran",
		 ms_duration(ms_unplaced_ns(measurer->view, causes)).text);
	bool has_pauses = ms_unplaced_ns(measurer->view, causes & MS_CAUSE_BIT(MS_CAUSE_STW));
	return explain_doubt(measurer, clause,
			     has_pauses ? "pause.max and pause.total are known."
					: pauses_alone(measurer));
}

/* For a figure that sums the threads' time in GC. */
static struct ms_error *doubt_gc_time(struct measurer *measurer, int64_t most_ns)
{
	int64_t ns = ms_min(ms_unplaced_ns(measurer->view, MS_CAUSES_GC), most_ns);
	return note_unbounded(measurer, MS_CAUSES_GC)
		       ?: doubt_unplaced(measurer, (double)ns, MS_CAUSES_GC);
}

/* Three standard deviations of the number of waits that were sampled, and three waits more. */
static struct ms_error *doubt_sample(struct measurer *measurer, double contentions)
{
	const struct ms_trace *trace = measurer->view->trace;
	struct ms_reading *reading = last_reading(measurer);
	if (!ms_trace_find_gap(trace, MS_GAP_BLENDED, MS_SEES_WAITS) || contentions <= 0 ||
	    isnan(reading->value))
		return NULL;
	double samples = contentions / (double)trace->run.sampling_period;
	reading->doubt += reading->value * 3 * (sqrt(samples) + 1) / samples;
	return explain_doubt(measurer, "the profile may hold only a sample of the waits",
			     "Raise the limit, profile for longer, or sample more often.");
}

static struct ms_error *add_reading(struct measurer *measurer, uint32_t name, uint32_t stack,
				    double value)
{
	struct ms_reading reading = { value,	      doubt_of(measurer, value), name, stack,
				      measurer->side, measurer->missing.run };
	if (name != MS_NONE)
		MS_TRY(ms_symbols_add_string(&measurer->measured->symbols,
					     ms_trace_string(measurer->view->trace, name),
					     &reading.name));
	return ms_vec_push(&measurer->column->readings, reading);
}

static struct ms_error *add_whole(struct measurer *measurer, double value)
{
	if (isnan(value))
		return missing(measurer, MS_FIGURE_UNKNOWN,
			       "This input does not give that figure.");
	return add_reading(measurer, MS_NONE, 0, value);
}

static double figure_of(const struct measurer *measurer, const void *row)
{
	return ms_quantity_figure(measurer->column->quantity, row);
}

/* `gc` and `all` stand for those of their causes that the input has. */
static struct ms_error *check_causes(struct measurer *measurer,
				     const struct ms_utilization *utilization)
{
	unsigned seen = ms_utilization_causes(utilization);
	const struct ms_quantity *quantity = measurer->column->quantity;
	unsigned stw = MS_CAUSE_BIT(MS_CAUSE_STW), unseen = quantity->causes & ~seen;
	if (!seen)
		return note_gap(measurer, MS_FIGURE_UNKNOWN, unseen & stw ?: unseen);
	if (unseen & quantity->named_causes)
		return note_gap(measurer, MS_FIGURE_LOWER_BOUND, unseen & quantity->named_causes);
	MS_TRY(note_unbounded(measurer, quantity->causes));
	unsigned notable = unseen & ((measurer->view->lacks_collector ? 0 : stw) |
				     MS_CAUSE_BIT(MS_CAUSE_LOCK));
	if (unseen & MS_CAUSES_OS)
		return note_gap(measurer, MS_FIGURE_LOWER_BOUND, unseen & MS_CAUSES_OS);
	if (quantity->causes & stw && ms_hides_collector(measurer->view))
		return note_gap(measurer, MS_FIGURE_LOWER_BOUND, stw);
	if (notable)
		return set_caveat(measurer, ms_view_gap(measurer->view, notable));
	if (ms_utilization_assumed_threads(utilization))
		return set_caveat(measurer,
				  "The input has no thread lifetimes, so the threads that it "
				  "names count as active throughout.");
	return NULL;
}

static struct ms_error *find_share(const struct ms_quantity *quantity,
				   const struct ms_utilization *utilization, double *value)
{
	double mmu, q = quantity->percent / 100;
	if (quantity->subject == MS_SUBJECT_UTILIZATION)
		MS_TRY(ms_window_quantiles(utilization, quantity->window_ns, &q, 1, value));
	else if (quantity->subject == MS_SUBJECT_BMU)
		MS_TRY(ms_mmu_curve(utilization, &quantity->window_ns, 1, &mmu, value));
	else
		MS_TRY(ms_mmu_curve(utilization, &quantity->window_ns, 1, value, NULL));
	*value = round(*value * SHARE_STEPS) / SHARE_STEPS;
	return NULL;
}

/* The last cause is one of a single thread, if any is. */
static struct ms_error *doubt_share(struct measurer *measurer,
				    const struct ms_utilization_options *options, unsigned seen)
{
	enum ms_cause last = 0;
	ms_causes_each (cause, seen)
		last = cause;
	struct ms_view view = ms_view_at_worst(measurer->view, last);
	MS_CLEANUP(ms_utilization_free) struct ms_utilization *utilization = NULL;
	double worst = 0;
	MS_TRY(ms_utilization_build(&view, options, &utilization));
	MS_TRY(find_share(measurer->column->quantity, utilization, &worst));
	last_reading(measurer)->doubt = fmax(0, last_reading(measurer)->value - worst);
	return NULL;
}

static struct ms_error *measure_windows(struct measurer *measurer)
{
	const struct ms_quantity *quantity = measurer->column->quantity;
	const struct ms_utilization *utilization;
	struct ms_utilization_options options = { quantity->causes, quantity->per_thread, 0 };
	MS_TRY(ms_analysis_utilization(measurer->analysis, options, &utilization));
	MS_TRY(check_causes(measurer, utilization));
	if (quantity->window_ns > measurer->view->longest_window_ns)
		MS_TRY(missing(measurer, MS_FIGURE_UNKNOWN,
			       "The trace lasts %s%s, less than the window.",
			       ms_duration(measurer->view->longest_window_ns).text,
			       measurer->view->trace->missing.count ? " without a gap" : ""));
	if (measurer->missing.level == MS_FIGURE_UNKNOWN)
		return NULL;
	double value = NAN;
	MS_TRY(find_share(quantity, utilization, &value) ?: add_whole(measurer, value));
	if (isnan(value))
		return NULL;
	if (measurer->view->doubt.ns)
		MS_TRY(doubt_share(measurer, &options, ms_utilization_causes(utilization)));
	const struct ms_unplaced_query query = { quantity->causes, quantity->window_ns,
						 quantity->per_thread,
						 quantity->subject == MS_SUBJECT_BMU };
	double share = 0;
	MS_TRY(ms_unplaced_share(measurer->view, query, &share));
	return doubt_unplaced(measurer, fmin(share, value - last_reading(measurer)->doubt),
			      quantity->causes);
}

static struct ms_error *measure_pauses(struct measurer *measurer)
{
	const struct ms_quantity *quantity = measurer->column->quantity;
	if (quantity->field == &ms_pause_percentile) {
		int64_t ns = 0;
		MS_TRY(ms_pause_percentile_ns(measurer->view, quantity->percent, &ns));
		return add_whole(measurer, figure_of(measurer, &ns));
	}
	const struct ms_pauses *pauses;
	MS_TRY(ms_analysis_pauses(measurer->analysis, &pauses));
	return add_whole(measurer, figure_of(measurer, &pauses->by_cause[MS_CAUSE_STW]));
}

struct row_range {
	size_t first, end;
};

/* The rows that the quantity's glob may match. A plain name is looked up, so that a budget with a
 * rule for each name does not cost their square. */
static struct row_range rows_to_try(const struct measurer *measurer, const struct ms_map *rows)
{
	const char *glob = measurer->column->quantity->globs.items[0];
	if (!ms_glob_is_plain(glob))
		return (struct row_range){ 0, rows->count };
	uint32_t name = ms_symbols_find_string(&measurer->view->trace->symbols, glob);
	const uint64_t *row = ms_map_find(rows, name);
	return row ? (struct row_range){ *row, *row + 1 } : (struct row_range){ 0 };
}

static bool matches(const struct measurer *measurer, uint32_t name)
{
	return ms_glob_matches(measurer->column->quantity->globs.items[0],
			       ms_trace_string(measurer->view->trace, name));
}

static bool wants_near_name(const struct measurer *measurer)
{
	return !measurer->column->readings.count && !measurer->column->near_name &&
	       measurer->near_searches < MAX_NEAR_SEARCHES;
}

static struct ms_error *keep_near_name(struct measurer *measurer,
				       const struct ms_suggestion *missed)
{
	measurer->near_searches++;
	if (!ms_suggestion_is_close(missed))
		return NULL;
	return ms_symbols_add_string(&measurer->measured->symbols, missed->nearest,
				     &measurer->column->near_name);
}

/* A stack of function names alone, which a rebuild leaves as it is. Code without symbols is known
 * by its module. */
static struct ms_error *add_functions(struct measurer *measurer, uint32_t stack, uint32_t *id)
{
	const struct ms_symbols *from = &measurer->view->trace->symbols;
	struct ms_symbols *to = &measurer->measured->symbols;
	MS_AUTO_VEC(const struct ms_frame *) frames = { 0 };
	ms_stack_each (at, from, ms_stack_site(from, stack))
		if (frames.count < MS_HOLDER_DEPTH)
			MS_TRY(ms_vec_push(&frames, ms_stack_leaf(from, at)));
	*id = 0;
	while (frames.count) {
		const struct ms_frame *original = frames.items[--frames.count];
		const char *name = ms_string(from, original->function);
		const char *offset = original->flags & MS_FRAME_UNNAMED ? strrchr(name, '+') : NULL;
		struct ms_frame frame = { 0 };
		uint32_t frame_id = 0;
		MS_TRY(ms_symbols_add_text(to, name,
					   offset ? (size_t)(offset - name) : strlen(name),
					   &frame.function));
		MS_TRY(ms_symbols_add_frame(to, &frame, &frame_id));
		MS_TRY(ms_symbols_add_stack(to, frame_id, *id, id));
	}
	return NULL;
}

static struct ms_error *add_lock(struct measurer *measurer, const struct ms_lock_row *row)
{
	if (!measurer->column->quantity->by_holder)
		return add_reading(measurer, row->name, 0, figure_of(measurer, row))
			       ?: doubt_sample(measurer, (double)row->figures.contentions);
	ms_vec_each (holder, &row->holders) {
		uint32_t stack = 0;
		MS_TRY(add_functions(measurer, holder->stack, &stack));
		MS_TRY(add_reading(measurer, row->name, stack, (double)holder->ns));
		MS_TRY(doubt_sample(measurer, (double)row->figures.contentions *
						      (double)holder->ns /
						      (double)ms_max(row->figures.wait_ns, 1)));
	}
	return NULL;
}

static struct ms_error *measure_lock_total(struct measurer *measurer)
{
	const struct ms_lock_profile *locks;
	MS_TRY(ms_analysis_named_locks(measurer->analysis, &locks));
	struct ms_lock_row total = { .figures = locks->total, .holds = locks->total_holds };
	MS_TRY(add_whole(measurer, figure_of(measurer, &total)));
	if (!isnan(figure_of(measurer, &total)))
		MS_TRY(doubt_sample(measurer, (double)total.figures.contentions));
	ms_vec_each (row, &locks->locks.rows) {
		if (isnan(figure_of(measurer, row)))
			MS_TRY(missing(measurer, MS_FIGURE_LOWER_BOUND,
				       "This input does not give that figure for the lock %s.",
				       ms_trace_string(measurer->view->trace, row->name)));
		MS_TRY(add_lock(measurer, row));
	}
	return NULL;
}

static struct ms_error *measure_named_locks(struct measurer *measurer)
{
	const struct ms_lock_profile *locks;
	MS_TRY(ms_analysis_named_locks(measurer->analysis, &locks));
	if (measurer->lumped != MS_NONE)
		MS_TRY(missing(measurer, MS_FIGURE_LOWER_BOUND,
			       "The run had more locks than could be told apart."));
	struct row_range rows = rows_to_try(measurer, &locks->locks.row_of_name);
	for (size_t i = rows.first; i < rows.end; i++) {
		const struct ms_lock_row *row = &locks->locks.rows.items[i];
		if (row->name == measurer->lumped || !matches(measurer, row->name))
			continue;
		if (row->flags & MS_LOCK_NAME_VARIES)
			MS_TRY(set_caveat(
				measurer,
				"Some of these locks have names that can differ "
				"between builds; mutscope_lock_name gives a lock a stable name."));
		MS_TRY(add_lock(measurer, row));
	}
	if (!wants_near_name(measurer))
		return NULL;
	struct ms_suggestion missed = { .typed = measurer->column->quantity->globs.items[0] };
	ms_vec_each (row, &locks->locks.rows)
		if (row->name != measurer->lumped)
			ms_suggestion_offer(&missed,
					    ms_trace_string(measurer->view->trace, row->name));
	return keep_near_name(measurer, &missed);
}

static struct ms_error *measure_passes(struct measurer *measurer)
{
	const struct ms_pass_profile *passes;
	MS_TRY(ms_analysis_passes(measurer->analysis, &passes));
	struct row_range rows = rows_to_try(measurer, &passes->row_of_name);
	for (size_t i = rows.first; i < rows.end; i++) {
		const struct ms_pass_row *row = &passes->flat.items[i];
		if (!matches(measurer, row->name))
			continue;
		MS_TRY(add_reading(measurer, row->name, 0, figure_of(measurer, row)));
		if (measurer->column->quantity->field->doubt != MS_DOUBT_IN_PASS)
			continue;
		int64_t most_ns =
			passes->running_gap ? row->total.time_ns : row->total.unexplained_ns;
		last_reading(measurer)->doubt = (double)ms_min(measurer->view->doubt.ns, most_ns);
		if (measurer->column->quantity->field->offset ==
		    offsetof(struct ms_pass_row, total.gc_ns))
			MS_TRY(doubt_gc_time(measurer, row->total.time_ns));
	}
	if (!wants_near_name(measurer))
		return NULL;
	struct ms_suggestion missed = { .typed = measurer->column->quantity->globs.items[0] };
	ms_vec_each (row, &passes->flat)
		ms_suggestion_offer(&missed, ms_trace_string(measurer->view->trace, row->name));
	return keep_near_name(measurer, &missed);
}

/* A time, or its part of a whole if that is what the rule asks for. */
static struct ms_error *add_time(struct measurer *measurer, double ns, int64_t whole_ns)
{
	const struct ms_quantity *quantity = measurer->column->quantity;
	double unit_ns = quantity->field->scale == MS_SCALE_NS ? 1 : (double)whole_ns;
	MS_TRY(add_whole(measurer, unit_ns > 0 ? ns / unit_ns : NAN));
	if (measurer->missing.level == MS_FIGURE_UNKNOWN)
		return NULL;
	if (quantity->subject == MS_SUBJECT_TIME && ms_quantity_state(quantity) == MS_STATE_GC)
		MS_TRY(doubt_gc_time(measurer, whole_ns));
	last_reading(measurer)->doubt /= unit_ns;
	return NULL;
}

static struct ms_error *measure_time(struct measurer *measurer)
{
	const struct ms_account *account;
	MS_TRY(ms_analysis_account(measurer->analysis, &account));
	return add_time(measurer, figure_of(measurer, &account->total), account->total.threads_ns);
}

static struct ms_error *measure_busy(struct measurer *measurer)
{
	const struct ms_busy *busy;
	MS_TRY(ms_analysis_busy(measurer->analysis, &busy));
	if (busy->gap)
		return missing(measurer, MS_FIGURE_UNKNOWN, "%s", busy->gap);
	return measurer->column->quantity->subject == MS_SUBJECT_SERIAL
		       ? add_time(measurer, (double)busy->serial_ns, busy->kept_ns)
		       : add_whole(measurer, busy->mean);
}

static struct ms_error *measure_duration(struct measurer *measurer)
{
	return add_whole(measurer, (double)measurer->view->duration_ns);
}

static struct ms_error *measure_deadlocks(struct measurer *measurer)
{
	const struct ms_hang *hang;
	MS_TRY(ms_analysis_hang(measurer->analysis, &hang));
	return hang->unknown ? missing(measurer, MS_FIGURE_UNKNOWN, "%s", hang->unknown)
			     : add_whole(measurer, (double)hang->deadlocks.count);
}

static struct ms_error *measure_inversions(struct measurer *measurer)
{
	const struct ms_inversions *found;
	MS_TRY(ms_analysis_inversions(measurer->analysis, &found));
	if (found->unknown)
		return missing(measurer, MS_FIGURE_UNKNOWN, "%s", found->unknown);
	if (found->cut_short)
		MS_TRY(missing(measurer, MS_FIGURE_LOWER_BOUND,
			       "The locks were taken in too many orders to search them all."));
	return add_whole(measurer, (double)found->cycles.count);
}

static struct ms_error *measure_order(struct measurer *measurer)
{
	const struct ms_quantity *quantity = measurer->column->quantity;
	struct ms_rank_verdict ranks = { 0 };
	MS_TRY(ms_ranks_check(measurer->view, (const char *const *)quantity->globs.items,
			      quantity->globs.count, &ranks));
	if (!ranks.broken && ranks.unmatched < quantity->globs.count)
		return missing(measurer, MS_FIGURE_UNKNOWN,
			       ranks.shadowed
				       ? "Every lock that matches '%s' already has another rank."
				       : "No lock that was seen matches '%s'.",
			       quantity->globs.items[ranks.unmatched]);
	return add_whole(measurer, ranks.broken);
}

static struct ms_error *note_missing(struct measurer *measurer, unsigned needs)
{
	const struct ms_quantity *quantity = measurer->column->quantity;
	bool is_length = quantity->subject == MS_SUBJECT_PAUSE &&
			 quantity->field->scale == MS_SCALE_NS && !quantity->field->is_percentile &&
			 !measurer->view->is_cut;
	struct ms_confidence confidence = ms_confidence_in(
		measurer->view, needs,
		quantity->causes | (is_length || quantity->window_ns ? MS_ALLOWS_UNPLACED : 0));
	/* It may have come before the collector could start. */
	if (confidence.level == MS_FIGURE_UNKNOWN && measurer->view->trace->run.timed_out)
		return missing(measurer, confidence.level,
			       "%s The command was ended by the timeout.", confidence.why);
	const struct ms_hang *hang = NULL;
	if (confidence.level == MS_FIGURE_LOWER_BOUND && measurer->view->trace->run.timed_out)
		MS_TRY(ms_analysis_hang(measurer->analysis, &hang));
	return missing(measurer, confidence.level, "%s%s", confidence.why,
		       hang && hang->deadlocks.count
			       ? " It had a deadlock; `deadlocks == 0` shows where."
			       : "");
}

static struct ms_error *measure(struct measurer *measurer)
{
	static struct ms_error *(*const by_subject[MS_SUBJECT_COUNT])(struct measurer *) = {
		[MS_SUBJECT_MMU] = measure_windows,
		[MS_SUBJECT_BMU] = measure_windows,
		[MS_SUBJECT_UTILIZATION] = measure_windows,
		[MS_SUBJECT_PAUSE] = measure_pauses,
		[MS_SUBJECT_LOCKS] = measure_lock_total,
		[MS_SUBJECT_LOCK] = measure_named_locks,
		[MS_SUBJECT_PASS] = measure_passes,
		[MS_SUBJECT_TIME] = measure_time,
		[MS_SUBJECT_BUSY_THREADS] = measure_busy,
		[MS_SUBJECT_SERIAL] = measure_busy,
		[MS_SUBJECT_DURATION] = measure_duration,
		[MS_SUBJECT_DEADLOCKS] = measure_deadlocks,
		[MS_SUBJECT_INVERSIONS] = measure_inversions,
		[MS_SUBJECT_ORDER] = measure_order,
	};
	const struct ms_quantity *quantity = measurer->column->quantity;
	unsigned needs = quantity->field->needs, observed = measurer->view->observed;
	unsigned pauses = quantity->causes & MS_CAUSE_BIT(MS_CAUSE_STW);
	MS_TRY(note_missing(measurer, needs | ((pauses | quantity->named_causes) & observed)));
	const char *estimated =
		ms_trace_find_gap(measurer->view->trace, MS_GAP_BLENDED, needs & MS_SEES_WAITS);
	if (estimated)
		MS_TRY(set_caveat(measurer, estimated));
	return measurer->missing.level == MS_FIGURE_UNKNOWN
		       ? NULL
		       : by_subject[quantity->subject](measurer);
}

struct ms_error *ms_measure_run(struct ms_measurements *measured, enum ms_side side,
				struct ms_analysis *analysis)
{
	struct measurer measurer = { measured, analysis, &analysis->view, side, .lumped = MS_NONE };
	ms_vec_each (lock, &measurer.view->trace->locks)
		if (lock->kind == MS_LOCK_MIXED && ms_view_has(measurer.view, lock->process))
			measurer.lumped = lock->name;
	ms_vec_each (column, &measured->columns) {
		measurer.column = column;
		measurer.missing =
			(struct ms_missing_data){ .run = (uint32_t)measured->runs[side].count,
						  .doubt = doubt_of(&measurer, 0) };
		MS_TRY(measure(&measurer));
		MS_TRY(ms_vec_push(&column->missing[side], measurer.missing));
	}
	return NULL;
}
