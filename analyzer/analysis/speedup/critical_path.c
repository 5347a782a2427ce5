#include "analysis/speedup/critical_path.h"

#include <string.h>

#include "base/sort.h"
#include "base/words.h"

/* With less of the path than this in any one process, or in passes, they do not explain it. */
#define ONE_PROCESS_SHARE 0.7
#define PASS_SHARE 0.1

enum {
	GROUPINGS = MS_PATH_BY_PROCESS + 1
};

struct tally {
	MS_VEC(struct ms_path_row) rows;
	struct ms_map row_of_subject;
	uint32_t latest; /* row */
};

struct walk {
	const struct ms_script *script;
	bool with_spans;
	struct ms_critical_path *out;
	struct tally tallies[GROUPINGS];
	int64_t in_passes_ns;
	/* The path since the last stack that was met, whose function the next one will settle. */
	struct ms_path_row unnamed;
	uint32_t later_stack;
	struct ms_map functions;       /* by pair of stacks */
	MS_VEC(uint32_t) whole_stacks; /* by stack: itself, or 0 if it was cut */
};

static void free_walk(struct walk *walk)
{
	for (size_t i = 0; i < GROUPINGS; i++) {
		ms_vec_free(&walk->tallies[i].rows);
		ms_map_free(&walk->tallies[i].row_of_subject);
	}
	ms_map_free(&walk->functions);
	ms_vec_free(&walk->whole_stacks);
}

MS_ALWAYS_INLINE struct ms_error *count(struct tally *tally, struct ms_path_row part)
{
	if (!tally->rows.count || tally->rows.items[tally->latest].subject != part.subject)
		MS_TRY(ms_map_number(&tally->row_of_subject, part.subject, &tally->latest));
	uint32_t at = tally->latest;
	if (at == tally->rows.count)
		return ms_vec_push(&tally->rows, part);
	tally->rows.items[at].time_ns += part.time_ns;
	tally->rows.items[at].blocked_ns += part.blocked_ns;
	return NULL;
}

static uint32_t depth_of(const struct ms_symbols *symbols, uint32_t stack)
{
	return stack ? symbols->stacks.items[stack - 1].depth : 0;
}

static bool is_named_code(const struct ms_symbols *symbols, const struct ms_frame *frame)
{
	return !(frame->flags & (MS_FRAME_UNNAMED | MS_FRAME_CUT | MS_FRAME_WRAPPER)) &&
	       !strstr(ms_string(symbols, frame->module), "libc.so") &&
	       strcmp(ms_string(symbols, frame->function), "_start") != 0;
}

/* The innermost function that both stacks reach by the same calls. */
static uint32_t common_function(const struct ms_symbols *symbols, uint32_t a, uint32_t b)
{
	uint32_t found = 0;
	while (a && b) {
		uint32_t depth_a = depth_of(symbols, a), depth_b = depth_of(symbols, b);
		const struct ms_frame *frame = ms_stack_leaf(symbols, a);
		if (depth_a == depth_b && frame->function != ms_stack_leaf(symbols, b)->function)
			found = 0;
		else if (depth_a == depth_b && !found && is_named_code(symbols, frame))
			found = frame->function;
		a = depth_a >= depth_b ? ms_stack_caller(symbols, a) : a;
		b = depth_b >= depth_a ? ms_stack_caller(symbols, b) : b;
	}
	return found;
}

static uint32_t outermost_function(const struct ms_symbols *symbols, uint32_t stack)
{
	uint32_t found = 0;
	ms_stack_each (at, symbols, stack)
		if (is_named_code(symbols, ms_stack_leaf(symbols, at)))
			found = ms_stack_leaf(symbols, at)->function;
	return found;
}

/* Nothing can be known to be common to a stack that was cut and another. */
static struct ms_error *find_whole_stacks(struct walk *walk)
{
	const struct ms_symbols *symbols = &walk->script->trace->symbols;
	MS_TRY(ms_vec_resize(&walk->whole_stacks, symbols->stacks.count + 1));
	uint32_t *whole = walk->whole_stacks.items;
	for (uint32_t stack = 1; stack <= symbols->stacks.count; stack++) {
		uint32_t caller = ms_stack_caller(symbols, stack);
		if (whole[caller] == caller &&
		    !(ms_stack_leaf(symbols, stack)->flags & MS_FRAME_CUT))
			whole[stack] = stack;
	}
	return NULL;
}

/* No stack is taken while a thread runs, but it ran within whatever the stacks before and after
 * have in common. `stack` is 0 at the thread's start. */
static struct ms_error *meet_stack(struct walk *walk, uint32_t stack)
{
	const struct ms_symbols *symbols = &walk->script->trace->symbols;
	uint32_t later = walk->later_stack;
	struct ms_path_row part = walk->unnamed;
	walk->unnamed = (struct ms_path_row){ 0 };
	walk->later_stack = stack;
	if (!part.time_ns)
		return NULL;
	const uint64_t *known = ms_map_find(&walk->functions, ms_pair_key(stack, later));
	part.subject = known ? (uint32_t)*known
			     : common_function(symbols, stack, later)
				       ?: outermost_function(symbols, stack ?: later);
	MS_TRY(known ? NULL
		     : ms_map_put(&walk->functions, ms_pair_key(stack, later), part.subject));
	return count(&walk->tallies[MS_PATH_BY_FUNCTION], part);
}

/* Spans come latest first. */
static struct ms_error *add_span(struct walk *walk, struct ms_path_span span,
				 const struct ms_step *step)
{
	const struct ms_trace *trace = walk->script->trace;
	struct ms_critical_path *out = walk->out;
	int64_t ns = span.end_ns - span.start_ns;
	bool sleeps = step->kind == MS_STEP_SLEEP || step->kind == MS_STEP_REQUEST ||
		      step->kind == MS_STEP_MESSAGE || step->kind == MS_STEP_GC_SLEEP;
	struct ms_path_row part = { ns, sleeps ? ns : 0, ms_process_of(trace, span.thread) };
	MS_TRY(count(&walk->tallies[MS_PATH_BY_PROCESS], part));
	part.subject = step->pass == MS_NONE ? 0 : trace->passes.items[step->pass].name;
	MS_TRY(count(&walk->tallies[MS_PATH_BY_PASS], part));
	walk->unnamed.time_ns += ns;
	walk->unnamed.blocked_ns += part.blocked_ns;
	out->time_ns += ns;
	out->request_ns += step->kind == MS_STEP_REQUEST ? ns : 0;
	out->message_ns += step->kind == MS_STEP_MESSAGE ? ns : 0;
	walk->in_passes_ns += step->pass == MS_NONE ? 0 : ns;
	if (!walk->with_spans)
		return NULL;
	if (!out->spans.count || out->spans.items[out->spans.count - 1].thread != span.thread)
		return ms_vec_push(&out->spans, span);
	out->spans.items[out->spans.count - 1].start_ns = span.start_ns;
	return NULL;
}

static struct ms_error *walk_back(struct walk *walk)
{
	const struct ms_script *script = walk->script;
	struct ms_span run = ms_script_span(script);
	uint32_t thread = script->last_thread, at = script->firsts.items[thread + 1] - 1;
	for (int64_t now_ns = run.end_ns; now_ns > run.start_ns;) {
		const struct ms_step *step = &script->steps.items[at];
		bool is_first = at == script->firsts.items[thread];
		int64_t start_ns = is_first ? run.start_ns : step[-1].end_ns;
		int64_t woken_ns = step->end_ns - step->ns;
		bool crosses = step->kind == MS_STEP_WAIT && step->blocked && woken_ns < now_ns;
		start_ns = ms_max(crosses ? woken_ns : start_ns, run.start_ns);
		uint32_t stack = walk->whole_stacks.items[step->stack];
		MS_TRY(stack ? meet_stack(walk, stack) : NULL);
		if (start_ns < now_ns) {
			MS_TRY(add_span(walk, (struct ms_path_span){ start_ns, now_ns, thread },
					step));
			now_ns = start_ns;
		}
		/* A block has one stack throughout; work has it only at its end. */
		if (crosses || (stack && step->kind != MS_STEP_RUN))
			MS_TRY(meet_stack(walk, stack));
		at = crosses ? step->awaits : at - 1;
		if (crosses) {
			thread = ms_thread_of_step(script, at);
			walk->later_stack = 0;
		}
	}
	return meet_stack(walk, 0);
}

static int longest_first(const void *left, const void *right)
{
	const struct ms_path_row *a = left, *b = right;
	return ms_larger_first(a->time_ns, b->time_ns) ?: ms_smaller_first(a->subject, b->subject);
}

static bool is_build(const struct walk *walk)
{
	static const char *const tools[] = { "make", "gmake", "ninja", "samu", "cargo" };
	const struct ms_trace *trace = walk->script->trace;
	ms_vec_each (row, &walk->tallies[MS_PATH_BY_PROCESS].rows) {
		const char *command =
			ms_trace_string(trace, trace->processes.items[row->subject].name);
		int length;
		const char *name = ms_program_name(command, &length);
		for (size_t i = 0; i < MS_COUNT_OF(tools); i++)
			if (strlen(tools[i]) == (size_t)length &&
			    !strncmp(name, tools[i], strlen(tools[i])))
				return true;
	}
	return false;
}

static enum ms_path_grouping choose_grouping(const struct walk *walk)
{
	double time_ns = (double)walk->out->time_ns;
	const struct ms_path_row *longest = walk->tallies[MS_PATH_BY_PROCESS].rows.items;
	if (is_build(walk) || (longest && (double)longest->time_ns < ONE_PROCESS_SHARE * time_ns))
		return MS_PATH_BY_PROCESS;
	if ((double)walk->in_passes_ns > PASS_SHARE * time_ns)
		return MS_PATH_BY_PASS;
	const struct ms_path_row *function = walk->tallies[MS_PATH_BY_FUNCTION].rows.items;
	return function && function->subject ? MS_PATH_BY_FUNCTION : MS_PATH_BY_PROCESS;
}

struct ms_error *ms_critical_path_find(const struct ms_script *script, bool with_spans,
				       struct ms_critical_path *out)
{
	*out = (struct ms_critical_path){ 0 };
	MS_CLEANUP(free_walk) struct walk walk = { script, with_spans, .out = out };
	MS_TRY(find_whole_stacks(&walk) ?: walk_back(&walk));
	struct ms_path_span *spans = out->spans.items;
	for (size_t early = 0, late = out->spans.count; early + 1 < late; early++) {
		struct ms_path_span span = spans[--late];
		spans[late] = spans[early];
		spans[early] = span;
	}
	for (size_t i = 0; i < GROUPINGS; i++)
		ms_vec_sort_with(&walk.tallies[i].rows, longest_first);
	out->grouping = choose_grouping(&walk);
	ms_vec_each (row, &walk.tallies[out->grouping].rows)
		MS_TRY(ms_vec_push(&out->rows, *row));
	return NULL;
}

void ms_critical_path_free(struct ms_critical_path *path)
{
	ms_vec_free(&path->spans);
	ms_vec_free(&path->rows);
}
