#include <inttypes.h>
#include <stdarg.h>

#include "base/duration.h"
#include "output/labels.h"
#include "output/number.h"
#include "output/plot/parts.h"

const char *const ms_plot_kind_names[] = { "mmu",   "distribution", "timeline", "pauses",
					   "locks", "passes",	    NULL };
const struct ms_plot_kind *const ms_plot_kinds[] = { &ms_plot_mmu,	&ms_plot_distribution,
						     &ms_plot_timeline, &ms_plot_pauses,
						     &ms_plot_locks,	&ms_plot_passes };

#define MAX_WARNINGS 3

/* Where there are several inputs, a sentence begins with the label of its own. NULL for no memory.
 */
MS_PRINTF(2, 0) static char *sentence(const struct ms_plot *plot, const char *format, va_list args)
{
	char *text, *labelled;
	if (vasprintf(&text, format, args) < 0)
		return NULL;
	if (plot->inputs == 1)
		return text;
	int size = asprintf(&labelled, "%s: %s", plot->label, text);
	free(text);
	return size < 0 ? NULL : labelled;
}

struct ms_error *ms_plot_note(struct ms_plot *plot, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	MS_AUTO_FREE char *text = sentence(plot, format, args);
	va_end(args);
	return text ? ms_figure_fact(&plot->figure, "note", "%s", text) : &ms_out_of_memory;
}

struct ms_error *ms_plot_absent(struct ms_plot *plot, const char *format, ...)
{
	MS_TRY(ms_vec_reserve(&plot->absences, plot->absences.count + 1));
	va_list args;
	va_start(args, format);
	char *text = sentence(plot, format, args);
	va_end(args);
	if (!text)
		return &ms_out_of_memory;
	plot->absences.items[plot->absences.count++] = text;
	return ms_figure_fact(&plot->figure, "message", "%s", text);
}

/* Every collector has pauses, but few have each of the other kinds of GC work. */
static struct ms_error *note_gaps(struct ms_plot *plot, unsigned asked)
{
	const struct ms_trace *trace = plot->trace;
	unsigned missing = asked & ~trace->observed;
	if (missing & MS_CAUSES_GC && !(asked & trace->observed & MS_CAUSES_GC))
		MS_TRY(ms_plot_note(plot, "GC is not counted. %s",
				    ms_trace_gap(trace, missing & MS_CAUSES_GC)));
	else if (missing & MS_CAUSES_GC)
		MS_TRY(ms_plot_note(plot, "Of the work of GC, this input shows only %s.",
				    ms_causes_label(trace, trace->observed & MS_CAUSES_GC).text));
	if (missing & MS_CAUSE_BIT(MS_CAUSE_LOCK))
		MS_TRY(ms_plot_note(plot, "Lock waits are not counted. %s",
				    ms_trace_gap(trace, MS_CAUSE_BIT(MS_CAUSE_LOCK))));
	return NULL;
}

struct ms_error *ms_plot_cause_sets(struct ms_plot *plot, unsigned sets[MS_MAX_CAUSE_SETS],
				    size_t *count)
{
	const struct ms_trace *trace = plot->trace;
	unsigned asked = plot->options.causes ?: MS_CAUSES_ALL;
	*count = 0;
	if (!(asked & trace->observed))
		return ms_plot_absent(plot, "Utilization is unknown. %s",
				      ms_trace_gap(trace, asked));
	if (!trace->duration_ns)
		return ms_plot_absent(plot, "Utilization is unknown: the input covers no time.");
	sets[0] = asked;
	*count = plot->options.causes ? 1 : ms_default_cause_sets(trace, sets);
	return note_gaps(plot, asked);
}

struct ms_error *ms_plot_utilization(struct ms_plot *plot, unsigned causes,
				     struct ms_utilization **out)
{
	const struct ms_plot_options *options = &plot->options;
	struct ms_utilization_options wanted = {
		.causes = causes,
		.per_thread = options->per_thread && plot->kind->uses & MS_PLOT_PER_THREAD,
		.threads = (uint32_t)options->threads,
	};
	MS_TRY(ms_utilization_build(plot->trace, &wanted, out));
	uint32_t threads = ms_utilization_assumed_threads(*out);
	if (!threads)
		return NULL;
	return ms_plot_note(plot, "Counting %s assumes %u thread%s, active throughout (--threads).",
			    ms_causes_label(plot->trace, causes).text, threads, ms_plural(threads));
}

/* Lock waits lend their colour to a curve that has them; otherwise the first cause does. */
static enum ms_cause cause_of_colour(unsigned causes)
{
	return causes & MS_CAUSE_BIT(MS_CAUSE_LOCK) ? MS_CAUSE_LOCK
						    : (enum ms_cause)__builtin_ctz(causes);
}

struct ms_error *ms_plot_series(struct ms_plot *plot, const struct ms_plot_series *series)
{
	FILE *rows;
	MS_TRY(ms_figure_table(
		&plot->figure, "series",
		"series\tinput\tpanel\tcause\tcauses\tlabel\tfrom_ns\tmark_x\tmark_y\tmark",
		&rows));
	struct ms_short_text causes = ms_causes_label(plot->trace, series->causes);
	const char *label = series->causes == MS_CAUSES_GC ? "GC alone" : causes.text;
	fprintf(rows, "%zu\t%zu\t%u\t%s\t%s\t%s\t%" PRId64 "\t%.17g\t%.17g\t%s\n", ++plot->series,
		plot->input, series->panel,
		ms_cause_name(cause_of_colour(series->causes & plot->trace->observed)),
		ms_field(label).text, ms_field(plot->inputs > 1 ? plot->label : label).text,
		series->from_ns, series->mark_x, series->mark_y, ms_field(series->mark).text);
	plot->figure.has_marks = true;
	return NULL;
}

static struct ms_error *describe_input(struct ms_plot *plot)
{
	const struct ms_trace *trace = plot->trace;
	const char *about = ms_trace_string(trace, trace->run.command ?: trace->run.runtime);
	char length[96] = "";
	if (trace->narrowing.origin_ns)
		snprintf(length, sizeof length, " · %s from %s",
			 ms_duration(trace->duration_ns).text,
			 ms_duration(trace->narrowing.origin_ns).text);
	else if (trace->observed & MS_SEES_TIME)
		snprintf(length, sizeof length, " · %s", ms_duration(trace->duration_ns).text);
	return ms_figure_fact(&plot->figure, "subtitle", "%s%s%s%s", plot->label,
			      *about ? " · " : "", ms_text_fit(about, MS_PLOT_NAME_COLUMNS).text,
			      length);
}

struct ms_error *ms_plot_add(struct ms_plot *plot, const struct ms_trace *trace, const char *label)
{
	struct ms_short_text fitted = ms_text_fit(label, MS_PLOT_NAME_COLUMNS);
	plot->figure.kind = plot->kind->name;
	plot->trace = trace;
	plot->label = fitted.text;
	plot->input++;
	struct ms_error *err = describe_input(plot) ?: plot->kind->add(plot);
	for (size_t i = 0; i < trace->warnings.count && i < MAX_WARNINGS && !err; i++)
		err = ms_plot_note(plot, "%s", ms_trace_string(trace, trace->warnings.items[i]));
	plot->trace = NULL;
	plot->label = NULL;
	return err;
}

struct ms_error *ms_plot_finish(struct ms_plot *plot)
{
	struct ms_figure *figure = &plot->figure;
	const struct ms_plot_options *options = &plot->options;
	bool per_thread = options->per_thread && plot->kind->uses & MS_PLOT_PER_THREAD;
	MS_TRY(ms_figure_fact(figure, "title", "%s%s",
			      ms_text_fit(options->title ?: plot->kind->title, 70).text,
			      per_thread && !options->title ? ", thread by thread" : ""));
	MS_TRY(ms_figure_fact(figure, "inputs", "%zu", plot->inputs));
	if (options->window_ns)
		MS_TRY(ms_figure_fact(figure, "window_ns", "%" PRId64, options->window_ns));
	if (options->filter.pass)
		MS_TRY(ms_figure_fact(
			figure, "subtitle", "Only while a thread is in the pass %s",
			ms_text_fit(options->filter.pass, MS_PLOT_NAME_COLUMNS).text));
	if (options->filter.pid != MS_UNKNOWN)
		MS_TRY(ms_figure_fact(figure, "subtitle", "Only process %" PRId64,
				      options->filter.pid));
	if (figure->has_marks && plot->kind->explain)
		MS_TRY(plot->kind->explain(plot));
	return ms_figure_finish(figure);
}

void ms_plot_free(struct ms_plot *plot)
{
	ms_figure_free(&plot->figure);
	ms_vec_each (absence, &plot->absences)
		free(*absence);
	ms_vec_free(&plot->absences);
}
