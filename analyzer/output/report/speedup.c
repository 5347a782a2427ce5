#include "output/report/speedup.h"

#include <inttypes.h>
#include <math.h>

#include "base/sort.h"
#include "output/format/build_step.h"
#include "output/format/names.h"
#include "output/format/table.h"
#include "output/report/report.h"

enum {
	INDENT = 2,
	NAME_COLUMNS = 48,
	FEW_ROWS = 8,
	SLICES = 20 /* of the run, in each of which busy threads are counted */
};

static const char *const fix_kinds[] = {
	[MS_FIX_LOCK] = "lock", [MS_FIX_GC] = "gc", [MS_FIX_PASS] = "pass"
};

static const struct {
	const char *key, *title;
} groupings[] = {
	[MS_PATH_BY_PASS] = { "pass", "Critical path, by pass" },
	[MS_PATH_BY_FUNCTION] = { "function", "Critical path, by function" },
	[MS_PATH_BY_PROCESS] = { "process", "Critical path, by process" },
};

static int points(double share)
{
	return (int)lround(100 * share);
}

static const char *fix_name(const struct ms_view *view, const struct ms_fix *fix)
{
	return fix->kind == MS_FIX_GC ? "GC" : ms_view_string(view, fix->name);
}

static struct ms_short_text short_name(const struct ms_view *view, const struct ms_fix *fix)
{
	return fix->kind == MS_FIX_LOCK ? ms_named_lock_text(view, fix->name, 0, NAME_COLUMNS)
					: ms_name_fit(fix_name(view, fix), NAME_COLUMNS);
}

struct ms_short_text ms_fix_text(const struct ms_view *view, const struct ms_fix *fix)
{
	struct ms_short_text text = { "" };
	ms_text_append(&text, "%s%s%s",
		       fix->kind == MS_FIX_LOCK ? "no waiting for "
		       : fix->kind == MS_FIX_GC ? "no "
						: "",
		       short_name(view, fix).text,
		       fix->kind == MS_FIX_PASS ? " twice as fast" : "");
	return text;
}

struct ms_short_text ms_range_text(const struct ms_gain *gain)
{
	struct ms_short_text text = { "" };
	ms_text_append(&text, "%d%% to %d%%", points(gain->low), points(gain->high));
	return text;
}

static void say_mismatch(struct ms_sentences *sentences, const struct ms_speedup *speedup)
{
	ms_say(sentences,
	       "No gain is predicted: a replay with nothing changed takes %s, and the run took %s",
	       ms_duration(speedup->replayed_ns).text, ms_duration(speedup->recorded_ns).text);
	ms_say_more(sentences,
		    speedup->replayed_ns < speedup->recorded_ns
			    ? ", so other programs or a CPU quota probably slowed it."
			    : ", so its threads hand work over in a way that was not seen.");
}

void ms_say_refusal(struct ms_sentences *sentences, const struct ms_view *view,
		    const struct ms_speedup *speedup)
{
	switch (speedup->refusal) {
	case MS_PREDICTED:
		break;
	case MS_REFUSED_UNOBSERVED:
		ms_say(sentences, "No gain is predicted from this input. %s", speedup->gap);
		break;
	case MS_REFUSED_PART:
		ms_say(sentences, "No gain is predicted, since only a part of the run is in view.");
		break;
	case MS_REFUSED_TOO_LARGE:
		ms_say(sentences,
		       "No gain is predicted from more than %s events: record a shorter run.",
		       ms_count(MS_MAX_REPLAYED_RECORDS).text);
		break;
	case MS_REFUSED_SHORT_HOLDS:
		ms_say(sentences,
		       "No gain is predicted: %s was taken %s times in %s, so its holds are too "
		       "short to measure.",
		       ms_named_lock_text(view, speedup->short_lock->name, 0, NAME_COLUMNS).text,
		       ms_count(speedup->short_lock->figures.acquisitions).text,
		       ms_duration(view->duration_ns).text);
		break;
	case MS_REFUSED_MISMATCH:
		say_mismatch(sentences, speedup);
		break;
	case MS_REFUSED_MESSAGES:
		ms_say(sentences,
		       "No gain is predicted: the run waited %s on pipes or other descriptors, and "
		       "a recording does not show who ended those waits.",
		       ms_duration(speedup->path.message_ns).text);
		break;
	case MS_REFUSED_SERVER:
		ms_say(sentences, "Requests, a timer or a signal set this run's length, as for a "
				  "server, so time saved is not the question.");
		break;
	}
}

static void say_short_lock(struct ms_sentences *sentences, const struct ms_view *view,
			   const struct ms_speedup *speedup)
{
	struct ms_fix fix = { MS_FIX_LOCK, speedup->short_lock->name };
	ms_say(sentences,
	       "No gain is predicted for the lock %s: it is contended often, but its holds are too "
	       "short "
	       "to measure, and its cost is in CPU time.",
	       short_name(view, &fix).text);
}

void ms_say_best_fix(struct ms_sentences *sentences, const struct ms_view *view,
		     const struct ms_speedup *speedup)
{
	const struct ms_gain *best = ms_best_gain(speedup), *first = speedup->gains.items;
	ms_say_refusal(sentences, view, speedup);
	if (speedup->refusal && speedup->gains.count)
		ms_say(sentences, "Threads were stalled longest by %s, for %s in all.",
		       short_name(view, &first->fix).text, ms_duration(first->time_ns).text);
	if (speedup->refusal)
		return;
	if (speedup->short_lock && !best) {
		say_short_lock(sentences, view, speedup);
		return;
	}
	if (!best) {
		bool is_whole =
			!view->doubt.ns && !ms_hides_collector(view) &&
			ms_confidence_in(view, MS_SEES_WAITS, MS_CAUSE_BIT(MS_CAUSE_STW)).level ==
				MS_FIGURE_WHOLE;
		ms_say(sentences,
		       "%s fix to a lock, to GC or to one pass would save %d%% of the run's time.",
		       is_whole ? "No" : "Among what was seen, no", points(MS_NOTABLE_GAIN));
		return;
	}
	static const char *const changes[] = { [MS_FIX_LOCK] = "if nobody waited for it",
					       [MS_FIX_GC] = "if it took no time",
					       [MS_FIX_PASS] = "if it were twice as fast" };
	ms_say(sentences, "Fix %s%s first: %s, the run should take about %d%% less time (%s).",
	       best->fix.kind == MS_FIX_LOCK   ? "the lock "
	       : best->fix.kind == MS_FIX_PASS ? "the pass "
					       : "",
	       short_name(view, &best->fix).text, changes[best->fix.kind], points(best->gain),
	       ms_range_text(best).text);
}

/* A time in which one thread alone was busy, in a pass or outside any. */
struct serial_row {
	int64_t ns;
	uint32_t name;
};

struct serial_rows {
	struct serial_row *items;
	size_t count, capacity;
};

static int most_serial_first(const void *left, const void *right)
{
	const struct serial_row *a = left, *b = right;
	return ms_larger_first(a->ns, b->ns) ?: ms_smaller_first(a->name, b->name);
}

static int64_t serial_ns_of(const struct ms_pass_row *row)
{
	return ms_only_holds_passes(row) ? row->self.serial_ns : row->total.serial_ns;
}

static struct ms_error *list_serial(const struct ms_pass_profile *passes, struct serial_rows *rows)
{
	if (!passes || passes->running_gap || !passes->flat.count)
		return NULL;
	MS_TRY(ms_vec_push(rows, (struct serial_row){ passes->outside.serial_ns, 0 }));
	ms_vec_each (row, &passes->flat)
		MS_TRY(ms_vec_push(rows, (struct serial_row){ serial_ns_of(row), row->name }));
	ms_vec_keep(row, rows, row->ns > 0);
	ms_vec_sort_with(rows, most_serial_first);
	return NULL;
}

void ms_say_busy(struct ms_sentences *sentences, const struct ms_busy *busy,
		 const struct ms_pass_profile *passes)
{
	if (busy->gap || !busy->kept_ns)
		return;
	ms_say(sentences, "On average %s threads were busy, and for %s of the run at most one was",
	       ms_mean_text(busy->mean).text, ms_share_text(busy->serial_ns, busy->kept_ns).text);
	const struct ms_pass_row *most = NULL;
	for (size_t i = 0; passes && i < passes->flat.count; i++)
		if (serial_ns_of(&passes->flat.items[i]) > (most ? serial_ns_of(most) : 0))
			most = &passes->flat.items[i];
	if (most)
		ms_say_more(sentences, "; the pass that ran alone longest is %s (%s)",
			    ms_name_fit(ms_view_string(busy->states->losses.view, most->name),
					NAME_COLUMNS)
				    .text,
			    ms_duration(serial_ns_of(most)).text);
	ms_say_more(sentences, ".");
}

static struct ms_span slice_of(const struct ms_view *view, int index)
{
	return (struct ms_span){
		view->range.start_ns + (int64_t)((__int128)view->duration_ns * index / SLICES),
		view->range.start_ns + (int64_t)((__int128)view->duration_ns * (index + 1) / SLICES)
	};
}

static double busy_in(const struct ms_busy *busy, struct ms_span span)
{
	return ms_span_ns(span) ? (double)ms_busy_ns(busy, MS_NONE, span) / (double)ms_span_ns(span)
				: NAN;
}

static void print_busy(const struct ms_view *view, const struct ms_busy *busy, FILE *out)
{
	if (busy->gap || view->duration_ns < SLICES)
		return;
	fprintf(out, "\nBusy threads in each %s:\n ", ms_duration(view->duration_ns / SLICES).text);
	for (int i = 0; i < SLICES; i++) {
		double mean = busy_in(busy, slice_of(view, i));
		fprintf(out, " %.*f", mean < 9.95, mean);
	}
	fputc('\n', out);
}

static struct ms_error *print_table(struct ms_table *table, size_t shown, size_t count, FILE *out)
{
	if (!shown)
		return NULL;
	if (count > shown)
		ms_table_note(table, "and %s more", ms_count((int64_t)(count - shown)).text);
	fputc('\n', out);
	return ms_table_print(table, out);
}

static struct ms_error *print_serial(const struct ms_view *view, const struct ms_busy *busy,
				     const struct serial_rows *rows, int64_t top, FILE *out)
{
	static const struct ms_column columns[] = {
		{ .title = "Ran while no other thread was busy", .max_width = NAME_COLUMNS },
		{ .title = "Time", .right = true },
		{ .title = "Of the run", .right = true },
	};
	MS_CLEANUP(ms_table_free) struct ms_table table = MS_TABLE_OF(columns, INDENT);
	size_t shown = ms_top_count(rows->count, top < 0 ? FEW_ROWS / 2 + 1 : top);
	for (const struct serial_row *row = rows->items; shown && row < rows->items + shown;
	     row++) {
		ms_table_add(&table, "%s",
			     row->name ? ms_view_string(view, row->name) : MS_OUTSIDE_NAME);
		ms_table_add(&table, "%s", ms_duration(row->ns).text);
		ms_table_add(&table, "%s", ms_share_text(row->ns, busy->kept_ns).text);
	}
	return print_table(&table, shown, rows->count, out);
}

/* `room` holds a name that has to be made. */
static const char *path_name(const struct ms_view *view, const struct ms_critical_path *path,
			     const struct ms_path_row *row, struct ms_short_text *room)
{
	if (path->grouping == MS_PATH_BY_PROCESS) {
		*room = ms_build_step_text(view->trace, row->subject);
		return room->text;
	}
	if (row->subject)
		return ms_view_string(view, row->subject);
	return path->grouping == MS_PATH_BY_PASS ? MS_OUTSIDE_NAME : "(no stack)";
}

static struct ms_error *print_path(const struct ms_view *view, const struct ms_critical_path *path,
				   int64_t top, FILE *out)
{
	const struct ms_column columns[] = {
		{ .title = groupings[path->grouping].title },
		{ .title = "Time", .right = true },
		{ .title = "Of the run", .right = true },
		{ .title = "Asleep or in I/O", .right = true },
	};
	MS_CLEANUP(ms_table_free) struct ms_table table = MS_TABLE_OF(columns, INDENT);
	size_t shown = ms_top_count(path->rows.count, top < 0 ? FEW_ROWS : top);
	for (size_t i = 0; i < shown; i++) {
		const struct ms_path_row *row = &path->rows.items[i];
		struct ms_short_text room;
		ms_table_add(&table, "%s",
			     ms_name_fit(path_name(view, path, row, &room), NAME_COLUMNS).text);
		ms_table_add(&table, "%s", ms_duration(row->time_ns).text);
		ms_table_add(&table, "%s", ms_share_text(row->time_ns, path->time_ns).text);
		ms_table_add(&table, "%s", ms_duration(row->blocked_ns).text);
	}
	return print_table(&table, shown, path->rows.count, out);
}

static struct ms_error *print_gains(const struct ms_view *view, const struct ms_speedup *speedup,
				    int64_t top, FILE *out)
{
	struct ms_short_text title = { "" };
	ms_text_append(&title, "With %" PRId64 " processor%s, and", speedup->cpus,
		       ms_plural(speedup->cpus));
	const struct ms_column columns[] = {
		{ .title = speedup->refusal ? "Stalled by" : title.text },
		{ .title = "Gain", .right = true, .hidden = speedup->refusal },
		{ .title = "Range", .right = true, .hidden = speedup->refusal },
		{ .title = "Threads' time in it", .right = true },
	};
	MS_CLEANUP(ms_table_free) struct ms_table table = MS_TABLE_OF(columns, INDENT);
	size_t shown = ms_top_count(speedup->gains.count, top < 0 ? FEW_ROWS : top);
	for (size_t i = 0; i < shown; i++) {
		const struct ms_gain *gain = &speedup->gains.items[i];
		ms_table_add(&table, "%s",
			     (speedup->refusal ? short_name : ms_fix_text)(view, &gain->fix).text);
		ms_table_add(&table, "%d%%", speedup->refusal ? 0 : points(gain->gain));
		ms_table_add(&table, "%s", speedup->refusal ? "" : ms_range_text(gain).text);
		ms_table_add(&table, "%s", ms_duration(gain->time_ns).text);
		if (gain->next_lock && gain->high >= MS_NOTABLE_GAIN)
			ms_table_note(
				&table, "  threads may then wait for %s%s",
				ms_named_lock_text(view, gain->next_lock, 0, NAME_COLUMNS).text,
				view->observed & MS_SEES_HOLDS
					? ""
					: "; `record --locks full` narrows the range");
	}
	return print_table(&table, shown, speedup->gains.count + speedup->untried, out);
}

static struct ms_error *print_scaling(const struct ms_speedup *speedup, FILE *out)
{
	static const struct ms_column columns[] = {
		{ .title = "Processors", .right = true },
		{ .title = "Run time", .right = true },
		{ .title = "Speed-up", .right = true },
	};
	MS_CLEANUP(ms_table_free) struct ms_table table = MS_TABLE_OF(columns, INDENT);
	ms_vec_each (row, &speedup->scaling) {
		ms_table_add(&table, "%s", ms_count(row->cpus).text);
		ms_table_add(&table, "%s", ms_duration(row->duration_ns).text);
		ms_table_add(&table, "%.2fx",
			     (double)speedup->replayed_ns / (double)row->duration_ns);
	}
	MS_TRY(print_table(&table, speedup->scaling.count, 0, out));
	if (speedup->scaling.count)
		fprintf(out,
			"\nWith the threads that this run had, more than %s processor%s would save "
			"under 5%%.\n",
			ms_count(speedup->useful_cpus).text, ms_plural(speedup->useful_cpus));
	return NULL;
}

static struct ms_error *fetch(struct ms_analysis *analysis, const struct ms_busy **busy,
			      const struct ms_pass_profile **passes, struct serial_rows *serial)
{
	*passes = NULL;
	MS_TRY(ms_analysis_busy(analysis, busy));
	MS_TRY(analysis->view.pass_count ? ms_analysis_passes(analysis, passes) : NULL);
	return list_serial(*passes, serial);
}

struct ms_error *ms_speedup_print(struct ms_analysis *analysis, const struct ms_speedup *speedup,
				  int64_t top, FILE *out)
{
	const struct ms_view *view = &analysis->view;
	const struct ms_busy *busy;
	const struct ms_pass_profile *passes;
	MS_AUTO_FREE struct serial_rows serial = { 0 };
	MS_TRY(fetch(analysis, &busy, &passes, &serial));
	MS_CLEANUP(ms_sentences_free) struct ms_sentences opening = { 0 };
	ms_say_best_fix(&opening, view, speedup);
	if (speedup->short_lock && ms_best_gain(speedup))
		say_short_lock(&opening, view, speedup);
	ms_say_busy(&opening, busy, passes);
	MS_TRY(ms_sentences_error(&opening));
	ms_sentences_print(&opening, "", out);
	MS_TRY(print_gains(view, speedup, top, out) ?: print_scaling(speedup, out));
	print_busy(view, busy, out);
	MS_TRY(print_serial(view, busy, &serial, top, out));
	return speedup->refusal == MS_REFUSED_SERVER ? NULL
						     : print_path(view, &speedup->path, top, out);
}

static json_t *fixes_json(const struct ms_view *view, const struct ms_speedup *speedup, int64_t top)
{
	json_t *list = json_array();
	for (size_t i = 0; i < ms_top_count(speedup->gains.count, top); i++) {
		const struct ms_gain *gain = &speedup->gains.items[i];
		json_t *row = json_pack("{s:s, s:o, s:I}", "kind", fix_kinds[gain->fix.kind],
					"name", ms_json_string(fix_name(view, &gain->fix)),
					"time_ns", (json_int_t)gain->time_ns);
		if (!speedup->refusal)
			ms_json_merge(
				&row,
				json_pack("{s:o, s:o, s:o, s:o}", "gain", ms_json_real(gain->gain),
					  "low", ms_json_real(gain->low), "high",
					  ms_json_real(gain->high), "next_lock",
					  ms_json_name(&view->trace->symbols, gain->next_lock)));
		ms_json_append(&list, row);
	}
	return list;
}

json_t *ms_json_gains(const struct ms_view *view, const struct ms_speedup *speedup, int64_t top)
{
	return speedup->refusal ? json_null() : fixes_json(view, speedup, top);
}

static json_t *named_time_json(const char *name, int64_t time_ns)
{
	return json_pack("{s:o, s:I}", "name", ms_json_string(name), "time_ns",
			 (json_int_t)time_ns);
}

static json_t *path_json(const struct ms_view *view, const struct ms_critical_path *path,
			 int64_t top)
{
	json_t *list = json_array();
	for (size_t i = 0; i < ms_top_count(path->rows.count, top); i++) {
		const struct ms_path_row *row = &path->rows.items[i];
		struct ms_short_text room;
		json_t *object = named_time_json(path_name(view, path, row, &room), row->time_ns);
		ms_json_set(&object, "blocked_ns", json_integer(row->blocked_ns));
		ms_json_append(&list, object);
	}
	return list;
}

static json_t *threads_json(const struct ms_view *view, const struct ms_busy *busy,
			    const struct serial_rows *serial, int64_t top)
{
	json_t *means = busy->gap ? json_null() : json_array();
	json_t *passes = busy->gap ? json_null() : json_array();
	for (int i = 0; i < SLICES && !busy->gap; i++)
		ms_json_append(&means, ms_json_real(busy_in(busy, slice_of(view, i))));
	for (size_t i = 0; i < ms_top_count(serial->count, top); i++) {
		uint32_t name = serial->items[i].name;
		ms_json_append(&passes,
			       named_time_json(name ? ms_view_string(view, name) : MS_OUTSIDE_NAME,
					       serial->items[i].ns));
	}
	return json_pack("{s:o, s:o, s:o, s:o}", "busy_threads", ms_json_real(busy->mean),
			 "serial_ns", ms_json_integer(busy->serial_ns), "busy_over_time", means,
			 "serial_passes", passes);
}

static json_t *scaling_json(const struct ms_speedup *speedup)
{
	json_t *list = speedup->scaling.count ? json_array() : json_null();
	ms_vec_each (row, &speedup->scaling)
		ms_json_append(&list, json_pack("{s:I, s:I}", "cpus", (json_int_t)row->cpus,
						"duration_ns", (json_int_t)row->duration_ns));
	return list;
}

struct ms_error *ms_speedup_print_json(struct ms_analysis *analysis,
				       const struct ms_speedup *speedup, int64_t top, FILE *out)
{
	const struct ms_view *view = &analysis->view;
	const struct ms_busy *busy;
	const struct ms_pass_profile *passes;
	MS_AUTO_FREE struct serial_rows serial = { 0 };
	MS_TRY(fetch(analysis, &busy, &passes, &serial));
	MS_CLEANUP(ms_sentences_free) struct ms_sentences refusal = { 0 };
	ms_say_refusal(&refusal, view, speedup);
	if (!speedup->refusal && speedup->short_lock)
		say_short_lock(&refusal, view, speedup);
	MS_TRY(ms_sentences_error(&refusal));
	const struct ms_json_gap gaps[] = {
		{ "busy_threads", busy->gap },
		{ "gains", refusal.list.count ? refusal.list.items[0] : NULL },
	};
	json_t *members = json_pack("{s:o, s:o, s:o}", "duration_ns",
				    ms_json_integer(ms_known_duration_ns(view)), "cpus",
				    ms_json_integer(speedup->cpus), "replayed_ns",
				    ms_json_integer(speedup->replayed_ns));
	ms_json_merge(&members, threads_json(view, busy, &serial, top));
	ms_json_set(&members, "critical_path",
		    speedup->has_path ? path_json(view, &speedup->path, top) : json_null());
	ms_json_set(
		&members, "critical_path_by",
		ms_json_string(speedup->has_path ? groupings[speedup->path.grouping].key : NULL));
	ms_json_set(&members, "gains", ms_json_gains(view, speedup, top));
	ms_json_set(&members, "stalls",
		    speedup->refusal ? fixes_json(view, speedup, top) : json_null());
	ms_json_set(&members, "scaling", scaling_json(speedup));
	ms_json_set(&members, "useful_cpus", ms_json_integer(speedup->useful_cpus));
	ms_json_set(&members, "unobserved", ms_json_gaps(gaps, MS_COUNT_OF(gaps)));
	ms_json_set(&members, "warnings", ms_json_warnings(view->trace));
	return ms_json_print(ms_json_document(members), out);
}
