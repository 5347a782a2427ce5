#include "import/jvm/unified.h"

static bool is_graphic(char c)
{
	return c != ' ';
}

static bool is_capital(char c)
{
	return c >= 'A' && c <= 'Z';
}

static bool is_alphanumeric(char c)
{
	return ms_is_letter(c) || ms_is_digit(c);
}

/* Finds the last word like "6.083ms", and takes it off the end with whatever follows. */
static bool take_last_duration(struct ms_text *text, int64_t *duration_ns)
{
	for (struct ms_text rest = *text; !ms_text_is_empty(rest);) {
		struct ms_text word = ms_take_last_while(&rest, is_graphic);
		struct ms_decimal number;
		ms_take_last_while(&rest, ms_is_blank);
		if (ms_take_decimal(&word, &number) && ms_take(&word, "ms") &&
		    ms_decimal_ns(number, MS_UNIT_MS, duration_ns)) {
			*text = rest;
			return true;
		}
	}
	return false;
}

/* "Pause Init Mark (G)  120 us" and the like, in Shenandoah's tables. */
static bool is_table_row(const struct ms_unified_line *line, struct ms_text text)
{
	return ms_text_has(line->decorators.tags, "stats") || ms_text_has(text, " (G) ") ||
	       ms_text_has(text, " (N) ");
}

/* The same words without figures announce a pause. */
static bool is_start(const struct ms_unified_line *line, struct ms_text text)
{
	if (ms_decorators_are_gc(&line->decorators))
		return ms_text_has(line->decorators.tags, "start");
	struct ms_text word = ms_take_last_while(&text, is_graphic);
	return !ms_is_digit(ms_text_first(word)) && !ms_text_has(text, "->") &&
	       !ms_text_has(word, "->");
}

/* At debug level, ZGC prints each thread's part of a pause: "Pause Roots (ZWorker#0)". */
static bool names_thread(struct ms_text label)
{
	if (!ms_take_last(&label, ")"))
		return false;
	if (ms_text_is_empty(ms_take_last_while(&label, ms_is_digit)))
		return ms_take_last(&label, "(VM Thread");
	return ms_take_last(&label, "#");
}

/* "Y: Pause Mark End 0.030ms" or "Pause Young (Normal) 6M->2M(128M) 6.083ms" */
static enum ms_unified_kind parse_pause(struct ms_text text, struct ms_unified_line *line)
{
	if (!take_last_duration(&text, &line->duration_ns)) {
		if (is_table_row(line, text))
			return MS_UNIFIED_UNKNOWN;
		if (!is_start(line, text))
			return MS_UNIFIED_DAMAGED;
		return line->id == MS_UNKNOWN ? MS_UNIFIED_UNKNOWN : MS_UNIFIED_DETAIL;
	}
	if (ms_take_last(&text, ":")) /* a setting, such as a goal */
		return MS_UNIFIED_UNKNOWN;
	if (names_thread(text))
		return MS_UNIFIED_DETAIL;
	line->label = text;
	const char *arrow = memchr(text.at, '>', ms_text_size(text));
	if (arrow) {
		line->label.end = arrow;
		ms_take_last_while(&line->label, is_graphic);
	}
	line->heap = (struct ms_text){ line->label.end, text.end };
	return MS_UNIFIED_PAUSE;
}

/* After `Safepoint "`. The fields differ between versions, so the total is found by name. */
static enum ms_unified_kind parse_safepoint(struct ms_text text, struct ms_unified_line *line)
{
	struct ms_decimal total;
	enum ms_unit unit;
	if (!ms_take_until(&text, '"', &line->label) || !ms_take_past(&text, "Total: ") ||
	    !ms_take_decimal(&text, &total))
		return MS_UNIFIED_DAMAGED;
	ms_take_blanks(&text);
	return ms_unit_named(ms_take_while(&text, ms_is_letter), &unit) &&
			       ms_decimal_ns(total, unit, &line->duration_ns)
		       ? MS_UNIFIED_SAFEPOINT
		       : MS_UNIFIED_DAMAGED;
}

/* "Allocation Stall (pool (io)-3) 45.000ms" */
static enum ms_unified_kind parse_stall(struct ms_text text, struct ms_unified_line *line)
{
	line->label = text;
	do {
		if (!is_capital(ms_text_first(text)))
			return MS_UNIFIED_UNKNOWN;
		ms_take_while(&text, ms_is_letter);
		if (!ms_take_char(&text, ' '))
			return MS_UNIFIED_UNKNOWN;
	} while (!ms_take(&text, "Stall ("));
	line->label.end = text.at - 1;
	if (text.end[-1] == ')' && is_start(line, text))
		return MS_UNIFIED_UNKNOWN;
	if (!take_last_duration(&text, &line->duration_ns) || !ms_take_last(&text, ")"))
		return MS_UNIFIED_DAMAGED;
	line->thread = text;
	return MS_UNIFIED_STALL;
}

/* What -Xlog:async prints when its buffer has overflowed. */
static bool parse_loss(struct ms_text text, struct ms_unified_line *line)
{
	ms_take_blanks(&text);
	return ms_take_integer(&text, &line->lost_lines) &&
	       ms_text_starts(text, " messages dropped due to async");
}

/* After "Using ": a collector's name, which is all in capitalized words. */
static enum ms_unified_kind parse_banner(struct ms_text text, struct ms_unified_line *line)
{
	const struct ms_decorators *decorators = &line->decorators;
	if (!decorators->shape ||
	    (ms_decorators_are_gc(decorators) && !ms_text_is(decorators->tags, "gc")))
		return MS_UNIFIED_UNKNOWN;
	line->label = ms_text_is(text, "The Z Garbage Collector") ? ms_text_of("ZGC") : text;
	do {
		if (!is_capital(ms_text_first(text)))
			return MS_UNIFIED_UNKNOWN;
		ms_take_while(&text, is_alphanumeric);
	} while (ms_take_char(&text, ' '));
	return ms_text_is_empty(text) ? MS_UNIFIED_BANNER : MS_UNIFIED_UNKNOWN;
}

static bool take_id(struct ms_text *text, int64_t *id)
{
	struct ms_text rest = *text;
	int64_t number;
	if (!ms_take(&rest, "GC(") || !ms_take_integer(&rest, &number) || !ms_take(&rest, ") "))
		return false;
	*id = number;
	*text = rest;
	return true;
}

/* Perhaps after a generation's letter. */
static bool starts_pause(struct ms_text text)
{
	if (ms_text_size(text) > 2 && text.at[1] == ':' && text.at[2] == ' ')
		text.at += 3;
	return ms_text_starts(text, "Pause ");
}

/* A numbered line with a time in ms, and either the word or the heap figures of a pause. */
static bool resembles_pause(struct ms_text text, bool numbered)
{
	if (!ms_take_last(&text, "ms") || ms_text_is_empty(ms_take_last_while(&text, ms_is_digit)))
		return false;
	if (!numbered)
		return ms_take_past(&text, "GC(") && ms_text_has(text, "Pause");
	return (ms_text_has(text, "Pause ") || ms_text_has(text, "M->")) &&
	       !ms_text_has(text, "oncurrent") && !ms_text_has(text, ":");
}

static enum ms_unified_kind parse_message(struct ms_text text, struct ms_unified_line *line)
{
	bool numbered = take_id(&text, &line->id);
	if (starts_pause(text) && (numbered || line->decorators.shape))
		return parse_pause(ms_text_trim(text), line);
	enum ms_unified_kind kind = MS_UNIFIED_UNKNOWN;
	if (ms_take(&text, "Safepoint \""))
		kind = parse_safepoint(text, line);
	else if (line->decorators.shape && ms_take(&text, MS_JVM_STOPPED))
		kind = ms_jvm_take_stopped_time(&text, &line->duration_ns) ? MS_UNIFIED_SAFEPOINT
									   : MS_UNIFIED_DAMAGED;
	else if (!numbered && ms_take(&text, "Using "))
		kind = parse_banner(ms_text_trim(text), line);
	else if (!numbered && parse_loss(text, line))
		kind = MS_UNIFIED_LOSS;
	else
		kind = parse_stall(ms_text_trim(text), line);
	if (!kind && resembles_pause(text, numbered))
		return MS_UNIFIED_DAMAGED;
	return !kind && numbered ? MS_UNIFIED_DETAIL : kind;
}

/* A JVM that died mid-line leaves the next one's first line joined to its last. */
static struct ms_text split_off_sequel(struct ms_text *text, uint64_t shape)
{
	struct ms_text rest = *text, before;
	struct ms_decorators next;
	if (ms_take_until(&rest, '[', &before)) {
		struct ms_text sequel = { before.end, text->end };
		rest = sequel;
		if (ms_take_decorators(&rest, &next) && next.shape == (shape | 1)) {
			text->end = before.end;
			return sequel;
		}
	}
	return (struct ms_text){ text->end, text->end };
}

/* With no decorators, or damaged ones, a record still shows by its words. */
static bool find_bare_record(struct ms_text *text, struct ms_decorators *decorators)
{
	struct ms_text rest = *text;
	*decorators = (struct ms_decorators){ .stamp = MS_NO_STAMP, .tags = { rest.at, rest.at } };
	if (ms_text_first(rest) == '[' && ms_take_past(&rest, "] "))
		*text = rest;
	if (ms_take_past(&rest, "GC("))
		text->at = rest.at - strlen("GC(");
	return is_capital(ms_text_first(*text));
}

bool ms_unified_parse(struct ms_text text, struct ms_unified_line *line)
{
	bool decorated = ms_take_decorators(&text, &line->decorators);
	if (!decorated && !find_bare_record(&text, &line->decorators))
		return false;
	line->id = MS_UNKNOWN;
	line->label = line->sequel = (struct ms_text){ text.end, text.end };
	if (decorated)
		line->sequel = split_off_sequel(&text, line->decorators.shape);
	line->kind = parse_message(text, line);
	if (!line->kind && ms_decorators_are_gc(&line->decorators))
		line->kind = MS_UNIFIED_DETAIL;
	return decorated || line->kind;
}

static struct ms_error *read_banner(struct ms_runs *runs, const struct ms_unified_line *line)
{
	const struct ms_stamp *stamp = &line->decorators.stamp;
	MS_TRY(ms_runs_announce(runs,
				ms_stamp_has_time(stamp) ? stamp : &runs->log->message.received));
	/* The banner's own tag is that of the pauses or, with ZGC, of the allocation stalls. */
	struct ms_stretch *run = ms_runs_current(runs);
	run->observed |=
		MS_CAUSE_BIT(ms_text_is(line->label, "ZGC") ? MS_CAUSE_ASSIST : MS_CAUSE_STW);
	return ms_jvm_add_label(runs, line->label, &run->name);
}

/* A young collection that turns into a full one has a lower number than that, and the same heap
 * figures. Failing the figures, the overlap must be more than rounding could make. */
static bool contains(const struct ms_unified_pause *outer, const struct ms_unified_pause *inner)
{
	if (outer->id == MS_UNKNOWN || outer->id >= inner->id ||
	    inner->duration_ns > outer->duration_ns)
		return false;
	const struct ms_stamp *end = &outer->stamp, *inner_end = &inner->stamp;
	bool by_uptime = end->uptime_ns != MS_NO_TIME && inner_end->uptime_ns != MS_NO_TIME;
	if (!by_uptime && (end->wall_ns == MS_NO_TIME || inner_end->wall_ns == MS_NO_TIME))
		return false;
	int64_t later_ns = by_uptime ? end->uptime_ns - inner_end->uptime_ns
				     : end->wall_ns - inner_end->wall_ns;
	int64_t rounding_ns = end->step_ns > MS_MS ? end->step_ns : MS_MS;
	if (later_ns < 0 || later_ns + inner->duration_ns > outer->duration_ns + rounding_ns)
		return false;
	return inner->duration_ns > 2 * rounding_ns ||
	       (outer->heap[0] && memcmp(outer->heap, inner->heap, sizeof outer->heap) == 0);
}

static bool repeats(const struct ms_unified_pause *pause, const struct ms_unified_pause *last)
{
	return pause->id == last->id && pause->id != MS_UNKNOWN &&
	       pause->position == last->position + 1 && pause->label == last->label &&
	       pause->duration_ns == last->duration_ns &&
	       pause->stamp.uptime_ns == last->stamp.uptime_ns &&
	       pause->stamp.wall_ns == last->stamp.wall_ns;
}

static struct ms_error *read_pause(struct ms_runs *runs, struct ms_unified *unified,
				   struct ms_jvm_stops *stops, struct ms_jvm_stop stop,
				   const struct ms_unified_line *line)
{
	__auto_type stalls = &runs->log->trace->stalls;
	struct ms_unified_pause *last = &unified->pause;
	struct ms_unified_pause pause = { .stamp = stop.record.stamp,
					  .id = line->id,
					  .duration_ns = stop.duration_ns,
					  .position = runs->log->position,
					  .index = stalls->count,
					  .label = stop.label };
	size_t heap_size = ms_text_size(line->heap);
	memcpy(pause.heap, line->heap.at,
	       heap_size < sizeof pause.heap ? heap_size : sizeof pause.heap);
	bool follows =
		last->position && stalls->items[last->index].process == ms_runs_current(runs)->tag;
	if (follows && (repeats(&pause, last) || contains(last, &pause)))
		return NULL;
	bool nests = follows && contains(&pause, last);
	if (nests && stops->total_ns >= last->duration_ns)
		stops->total_ns -= last->duration_ns;
	stop.record.id = line->id;
	stop.record.kind = line->label;
	MS_TRY(ms_jvm_add_stop(runs, stops, stop, MS_CAUSE_STW, MS_NONE));
	if (nests) {
		pause.index = last->index;
		stalls->items[pause.index] = stalls->items[--stalls->count];
	}
	*last = pause;
	return NULL;
}

/* Most pauses are of the kind of the one before, and comparing costs less than hashing. */
static struct ms_error *find_label(struct ms_runs *runs, const struct ms_unified *unified,
				   const struct ms_unified_line *line, uint32_t *label)
{
	*label = unified->pause.label;
	return ms_text_is(ms_text_trim(line->label), ms_trace_string(runs->log->trace, *label))
		       ? NULL
		       : ms_jvm_add_label(runs, line->label, label);
}

static struct ms_error *read_stop(struct ms_runs *runs, struct ms_unified *unified,
				  struct ms_jvm_stops *stops, const struct ms_unified_line *line)
{
	struct ms_jvm_stop stop = { .record = { .stamp = line->decorators.stamp, .id = MS_UNKNOWN },
				    .duration_ns = line->duration_ns };
	enum ms_cause cause = line->kind == MS_UNIFIED_PAUSE   ? MS_CAUSE_STW
			      : line->kind == MS_UNIFIED_STALL ? MS_CAUSE_ASSIST
							       : MS_CAUSE_SAFEPOINT;
	if (!ms_jvm_find_stamp(runs, &stop, cause))
		return NULL;
	MS_TRY(find_label(runs, unified, line, &stop.label));
	if (cause == MS_CAUSE_STW)
		return read_pause(runs, unified, stops, stop, line);
	uint32_t thread = MS_NONE;
	if (cause == MS_CAUSE_ASSIST)
		MS_TRY(ms_jvm_add_label(runs, line->thread, &thread));
	return ms_jvm_add_stop(runs, stops, stop, cause, thread);
}

/* The program's own log may have stamps in brackets too. The JVM's show by an uptime or by tags,
 * which are in lower case, and are alike on all its lines. */
static bool is_foreign(const struct ms_unified *unified, const struct ms_decorators *decorators)
{
	char tag = ms_text_first(decorators->tags);
	return decorators->shape != unified->shape ||
	       (decorators->stamp.uptime_ns == MS_NO_TIME && (!tag || is_capital(tag)));
}

struct ms_error *ms_unified_read(struct ms_runs *runs, struct ms_unified *unified,
				 struct ms_jvm_stops *stops, const struct ms_unified_line *line)
{
	const struct ms_decorators *decorators = &line->decorators;
	if (line->kind == MS_UNIFIED_DAMAGED)
		return ms_log_reject(runs->log);
	if (line->kind == MS_UNIFIED_LOSS) {
		ms_log_note_loss(runs->log, line->lost_lines);
		return NULL;
	}
	if (line->kind == MS_UNIFIED_UNKNOWN && is_foreign(unified, decorators))
		return NULL;
	unified->shape = decorators->shape;
	if (line->kind == MS_UNIFIED_BANNER)
		return read_banner(runs, line);
	if (line->kind != MS_UNIFIED_UNKNOWN && line->kind != MS_UNIFIED_DETAIL)
		return read_stop(runs, unified, stops, line);
	return ms_stamp_has_time(&decorators->stamp) ? ms_runs_add_line(runs, &decorators->stamp)
						     : NULL;
}
