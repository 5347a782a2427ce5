#include "record/session/runtimes.h"

#include <stdio.h>
#include <string.h>

#include "base/copy.h"
#include "base/duration.h"
#include "base/paths.h"
#include "model/trace.h"
#include "mutscope.h"

enum {
	LOCK_FIGURES = MS_CAUSE_BIT(MS_CAUSE_LOCK) | MS_SEES_WAITS | MS_SEES_ACQUISITIONS |
		       MS_SEES_HOLDS | MS_SEES_ORDER | MS_SEES_OPEN_WAITS,
	MIN_HIDDEN_NS = 1000000,
	/* Most programs that yield at all do so now and then, within the method's own error. */
	SPINNING_SHARE = 100
};

/* On a busy machine, or from a cold disk, a runtime takes seconds to reach its hook. */
#define HOOK_PATIENCE_NS (20 * MS_SECOND)

/* What a runtime can hide. */
static const struct hidden {
	unsigned observed;
	int64_t patience_ns; /* for it to report through the API, while the process lives */
	const char *noun, *before_name, *after_name;
} collections = { MS_CAUSES_RUNTIME, MS_SECOND, "collections", "runs on",
		  "whose collections were not observed;" },
  marking = { MS_CAUSE_BIT(MS_CAUSE_ASSIST), .noun = "incremental marking steps" },
  pacing = { .observed = MS_CAUSE_BIT(MS_CAUSE_ASSIST) },
  sweeping = { .observed = MS_CAUSE_BIT(MS_CAUSE_SWEEP) },
  passes = { MS_SEES_PASSES, INT64_MAX, "passes", "contains", "but no pass was seen; if any ran," },
  locks = { LOCK_FIGURES, MS_SECOND, "lock waits", "uses",
	    "whose own locks were not observed, so lock figures are lower bounds;" },
  functions = { .noun = "Python functions" };

#define USE_THE_API "report them through mutscope.h, or as CSV"
#define GCC_ADVICE "that needs a GCC that was configured with plugins"
#define ONLY_NATIVE "they count only the locks of its native code"
#define ONLY_THREADS "a task that waits for one does not block its thread"

/* A runtime that hides two kinds of thing has two rows. */
#define BOTH(name, sign, for_collections, for_locks)                                               \
	{ name, sign, &collections, for_collections },                                             \
	{                                                                                          \
		name, sign, &locks, for_locks                                                      \
	}

static const struct runtime {
	const char *name;
	const char *sign; /* a symbol or section that only its module has */
	const struct hidden *hides;
	const char *advice;
	enum {
		SIGN_IS_TEXT = 1 << 0, /* among the constants of a module written in Rust */
		RUNS_OFTEN = 1 << 1,   /* in a build, so one note leaves out the arguments of all */
	} flags;
} table[] = {
	[MS_RUNTIME_JVM] = { "a JVM", "JVM_GC", &collections,
			     "read a JFR recording or an -Xlog:gc* log instead" },
	[MS_RUNTIME_JVM_LOCKS] = { "a JVM", "JVM_GC", &locks, "read a JFR recording instead" },
	[MS_RUNTIME_JVM_PACING] = { "a JVM", NULL, &pacing },
	[MS_RUNTIME_V8] = { "V8", MS_SIGN_V8, &collections, "read its --trace-gc output instead" },
	[MS_RUNTIME_V8_LOCKS] = { "V8", MS_SIGN_V8, &locks, ONLY_NATIVE },
	[MS_RUNTIME_V8_MARKING] = { "V8", NULL, &marking },
	[MS_RUNTIME_PYTHON_LOCKS] = { "Python", "PyGC_Collect", &locks, ONLY_NATIVE },
	[MS_RUNTIME_PYTHON_FRAMES] = { "Python", NULL, &functions },
	[MS_RUNTIME_PYTHON_PASSES] = { "Python", NULL, &passes },
	[MS_RUNTIME_SPINNING] = { "a lock that spins", NULL, &locks },
	[MS_RUNTIME_BOEHM] = { "the Boehm collector", "GC_gcollect", &collections,
			       "link it to a shared libgc" },
	[MS_RUNTIME_BOEHM_SWEEPING] = { "the Boehm collector", NULL, &sweeping },
	[MS_RUNTIME_CPYTHON] = { "Python", "PyGC_Collect", &collections,
				 "that needs CPython 3.9 or later, with its C API exported" },
	[MS_RUNTIME_GCC] = { "GCC", MS_SIGN_GCC, &collections, GCC_ADVICE, RUNS_OFTEN },
	[MS_RUNTIME_GCC_PASSES] = { "GCC", MS_SIGN_GCC, &passes, GCC_ADVICE, RUNS_OFTEN },
	[MS_RUNTIME_LLVM] = { "LLVM", NULL, &passes, "report them through mutscope.h", RUNS_OFTEN },
	[MS_RUNTIME_MLIR] = { "MLIR", "_ZN4mlir11PassManager3runEPNS_9OperationE", &passes,
			      MS_MLIR_ADVICE },
	[MS_RUNTIME_OPENMP] = { "OpenMP", "GOMP_critical_start", &locks,
				"link it to a shared libgomp or libomp" },
	[MS_RUNTIME_TENSORFLOW] = { "XLA", MS_SIGN_XLA, &passes, "link it with --export-dynamic" },
	[MS_RUNTIME_PLUGINS] = { "a plugin", NULL, &locks },
	/* The rest have no hook. */
	[MS_RUNTIME_ID_COUNT] =
		BOTH("Go", MS_GO_SECTION, MS_GO_ADVICE, "a runtime/trace file has them"),
	BOTH("Ruby", "rb_gc_start", USE_THE_API, ONLY_NATIVE),
	BOTH("PyPy", MS_SIGN_PYPY, USE_THE_API, ONLY_NATIVE),
	BOTH(".NET", "coreclr_initialize", USE_THE_API, ONLY_NATIVE),
	BOTH("Mono", "mono_gc_collect", USE_THE_API, ONLY_NATIVE),
	BOTH("OCaml", MS_SIGN_OCAML, USE_THE_API, ONLY_NATIVE),
	BOTH("Haskell", MS_SIGN_HASKELL, USE_THE_API, ONLY_NATIVE),
	BOTH("Julia", "ijl_gc_collect", USE_THE_API, ONLY_NATIVE),
	{ "Tokio", "Tokio 1.x", &locks, ONLY_THREADS, SIGN_IS_TEXT },
	{ "async-executor", "/async-executor", &locks, ONLY_THREADS, SIGN_IS_TEXT },
	{ "futures-executor", "/futures-executor", &locks, ONLY_THREADS, SIGN_IS_TEXT },
	{ "Boost.Fiber", MS_SIGN_FIBERS, &locks, ONLY_THREADS },
	/* Last, by mutscope_subject: one with no row of its own, that speaks through mutscope.h. */
	{ "a runtime", NULL, &collections },
	{ "a runtime", NULL, &locks },
};
_Static_assert(MS_COUNT_OF(table) <= 64, "a module's signs are one word");

/* The API has no row, and its bit says that a module looks it up. */
#define USES_API (UINT64_C(1) << MS_RUNTIME_API)

struct ms_runtime_state {
	const struct runtime *runtime; /* NULL unless it is in the process */
	int64_t found_ns;
	bool hooked, was_whole; /* the second: it said so itself, before any failure */
	char *failure;
	char *advice;	    /* in place of its row's */
	uint64_t hidden_ns; /* a sum of garbage may wrap */
	const char *waiter; /* the function or module of the latest */
};

static struct ms_error *add(struct ms_runtimes *runtimes, size_t row, int64_t now_ns)
{
	MS_TRY(ms_vec_resize(&runtimes->states, MS_COUNT_OF(table)));
	struct ms_runtime_state *state = &runtimes->states.items[row];
	if (!state->runtime) {
		*state = (struct ms_runtime_state){ &table[row], .found_ns = now_ns };
		runtimes->changed = true;
	}
	return NULL;
}

/* Yields a bit for each row. */
static struct ms_error *signs_in(struct ms_sink *sink, struct ms_map *signs, uint32_t number,
				 uint64_t *rows)
{
	const uint64_t *known = ms_map_find(signs, number);
	*rows = known ? *known : 0;
	struct ms_module *module;
	MS_TRY(ms_symbolizer_module(&sink->symbolizer, number, &module));
	const char *symbols[MS_COUNT_OF(table)];
	for (size_t row = 0; row < MS_COUNT_OF(table); row++)
		symbols[row] = table[row].flags & SIGN_IS_TEXT ? NULL : table[row].sign;
	if (module && !known)
		MS_TRY(ms_module_defines(module, symbols, MS_COUNT_OF(table), rows));
	for (size_t row = 0; module && !known && row < MS_COUNT_OF(table); row++)
		if (table[row].flags & SIGN_IS_TEXT && ms_module_is_rust(module) &&
		    ms_module_has_text(module, table[row].sign))
			*rows |= UINT64_C(1) << row;
	if (module && !known && ms_module_uses_api(module))
		*rows |= USES_API;
	return ms_map_put(signs, number, *rows);
}

struct ms_error *ms_runtimes_search(struct ms_runtimes *runtimes, struct ms_sink *sink,
				    struct ms_map *signs, const uint64_t *addresses, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t module = ms_address_module(addresses[i]);
		if (ms_map_find(&runtimes->searched, module))
			continue;
		MS_TRY(ms_map_put(&runtimes->searched, module, 1));
		uint64_t rows;
		MS_TRY(signs_in(sink, signs, module, &rows));
		runtimes->changed |= rows & USES_API && !runtimes->uses_api;
		runtimes->uses_api |= rows & USES_API;
		for (rows &= ~USES_API; rows; rows &= rows - 1)
			MS_TRY(add(runtimes, (size_t)__builtin_ctzll(rows), sink->now_ns));
	}
	return NULL;
}

struct ms_error *ms_runtimes_find_locks(struct ms_sink *sink, struct ms_map *signs,
					const uint64_t *addresses, size_t count, const char **name)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t rows;
		MS_TRY(signs_in(sink, signs, ms_address_module(addresses[i]), &rows));
		for (; rows; rows &= rows - 1)
			if (table[__builtin_ctzll(rows)].hides == &locks)
				*name = table[__builtin_ctzll(rows)].name;
	}
	return NULL;
}

/* Copies a hook's text, and words any MS_PLUGIN_ADVICE in it. */
static struct ms_error *word(const char *text, char **copy)
{
	const char *flag = strchr(text, MS_PLUGIN_MARK[0]);
	const char *file = flag ? strchr(flag + 1, MS_PLUGIN_MARK[0]) : NULL;
	if (!file)
		return ms_copy_string(text, copy);
	MS_AUTO_FREE char *path = NULL;
	ms_error_free(ms_path_of_collector(file + 1, &path));
	if (!path)
		return ms_copy_format(copy,
				      "%.*sinstall mutscope with %s, which `configure` left out",
				      (int)(flag - text), text, file + 1);
	const char *quote = path[strcspn(path, " \t\"$&()*;<>?[\\`|")] ? "'" : "";
	return ms_copy_format(copy, "%.*sadd `%.*s%s%s%s`", (int)(flag - text), text,
			      (int)(file - flag - 1), flag + 1, quote, path, quote);
}

struct ms_error *ms_runtimes_take_advice(struct ms_runtimes *runtimes, uint32_t id,
					 const char *advice)
{
	if (id >= MS_RUNTIME_ID_COUNT || !table[id].name)
		return NULL;
	MS_TRY(add(runtimes, id, 0));
	struct ms_runtime_state *state = &runtimes->states.items[id];
	return state->advice ? NULL : word(advice, &state->advice);
}

static struct ms_error *take_verdict(struct ms_runtimes *runtimes, size_t row, const char *failure)
{
	MS_TRY(add(runtimes, row, 0));
	struct ms_runtime_state *state = &runtimes->states.items[row];
	runtimes->changed |= failure || !state->hooked;
	state->hooked = true;
	return failure && !state->failure ? word(failure, &state->failure) : NULL;
}

struct ms_error *ms_runtimes_take_hook(struct ms_runtimes *runtimes, uint32_t id,
				       const char *failure)
{
	if (id >= MS_RUNTIME_ID_COUNT || !table[id].name)
		return NULL;
	MS_TRY(take_verdict(runtimes, id, failure));
	/* Its first interpreter is still followed when another comes. */
	runtimes->states.items[id].was_whole |= id == MS_RUNTIME_CPYTHON && !failure;
	return NULL;
}

struct ms_error *ms_runtimes_take_claim(struct ms_runtimes *runtimes, struct ms_sink *sink,
					struct ms_map *signs, const struct ms_observes_event *event)
{
	if (event->subject > MUTSCOPE_LOCKS)
		return NULL;
	size_t row = MS_COUNT_OF(table) - 1 - MUTSCOPE_LOCKS + event->subject;
	uint64_t rows;
	MS_TRY(signs_in(sink, signs, event->module, &rows));
	for (; rows; rows &= rows - 1)
		if (table[__builtin_ctzll(rows)].hides == table[row].hides)
			row = (size_t)__builtin_ctzll(rows);
	runtimes->has_declared_locks |= event->subject == MUTSCOPE_LOCKS;
	MS_TRY(take_verdict(runtimes, row, *event->text ? event->text : NULL));
	runtimes->states.items[row].was_whole |= !*event->text;
	return NULL;
}

static struct ms_error *take_report(struct ms_runtimes *runtimes, uint32_t id,
				    const struct hidden *kind)
{
	if (id != MS_RUNTIME_API)
		return ms_runtimes_take_hook(runtimes, id, NULL);
	runtimes->changed |= !(runtimes->reported_by_api & kind->observed);
	runtimes->reported_by_api |= kind->observed;
	return NULL;
}

struct ms_error *ms_runtimes_take_stall(struct ms_runtimes *runtimes, uint32_t id)
{
	return take_report(runtimes, id, &collections);
}

struct ms_error *ms_runtimes_take_pass(struct ms_runtimes *runtimes, uint32_t id)
{
	runtimes->has_passes = true;
	return take_report(runtimes, id, &passes);
}

struct ms_error *ms_runtimes_take_hidden_wait(struct ms_runtimes *runtimes,
					      const struct ms_sink *sink,
					      const struct ms_hidden_wait_event *event,
					      const struct ms_stack_summary *stack)
{
	if (stack->role == MS_ROLE_IDLE)
		return NULL;
	MS_TRY(ms_runtimes_take_hook(runtimes, MS_RUNTIME_SPINNING, NULL));
	struct ms_runtime_state *state = &runtimes->states.items[MS_RUNTIME_SPINNING];
	state->hidden_ns += (uint64_t)(ms_sink_time(sink, event->time_ns) -
				       ms_sink_time(sink, event->start_ns));
	state->waiter = stack->function ?: stack->module;
	runtimes->changed |= !state->failure;
	return NULL;
}

/* Turns hidden waits that have come to matter into a failure of their runtime. */
static struct ms_error *weigh_hidden_waits(struct ms_runtime_state *state, int64_t now_ns)
{
	if (state->failure ||
	    (int64_t)state->hidden_ns < MAX(MIN_HIDDEN_NS, now_ns / SPINNING_SHARE))
		return NULL;
	char text[512];
	snprintf(text, sizeof text,
		 "%.256s spins on sched_yield, perhaps for a lock; if so, report that lock through "
		 "mutscope.h",
		 state->waiter ?: "it");
	return ms_copy_string(text, &state->failure);
}

struct ms_error *ms_runtimes_take_fork(struct ms_runtimes *runtimes, uint64_t hooked)
{
	/* A hook on passes gives its verdict only at exit, and the parent answers for it. */
	for (uint32_t id = 0; id < MS_RUNTIME_ID_COUNT; id++)
		if (hooked >> id & 1 || table[id].hides == &passes)
			MS_TRY(ms_runtimes_take_hook(runtimes, id, NULL));
	return NULL;
}

static bool is_whole(const struct ms_runtimes *runtimes, const struct ms_runtime_state *state)
{
	if (state->hooked)
		return !state->failure;
	const struct hidden *hides = state->runtime->hides;
	size_t unhooked = 0;
	ms_vec_each (other, &runtimes->states)
		unhooked += other->runtime && other->runtime->hides == hides && !other->hooked;
	return unhooked == 1 && runtimes->reported_by_api & hides->observed;
}

/* `seen` is what the process shows at least some of. */
static struct ms_error *explain(const struct ms_runtime_state *state, struct ms_sink *sink,
				const char *command, unsigned seen)
{
	const struct runtime *runtime = state->runtime;
	const struct hidden *hides = runtime->hides;
	unsigned unknown = hides->observed & ~seen, undercounts = hides->observed & seen;
	if (hides == &pacing || hides == &sweeping)
		return ms_sink_note(sink, hides->observed, hides->observed, "%s", state->failure);
	char program[MS_MAX_TEXT + 1];
	if (runtime->flags & RUNS_OFTEN) {
		snprintf(program, sizeof program, "%.*s", (int)strcspn(command, " "), command);
		command = program;
	}
	if (state->failure)
		return ms_sink_note(sink, unknown, undercounts,
				    "%s %s of `%s` were not observed: %s.",
				    unknown ? "The" : "Some", hides->noun, command, state->failure);
	return ms_sink_note(sink, unknown, undercounts, "`%s` %s%s %s, %s %s.", command,
			    unknown || hides == &locks ? "" : "also ", hides->before_name,
			    runtime->name, hides->after_name, state->advice ?: runtime->advice);
}

struct ms_error *ms_runtimes_explain(struct ms_runtimes *runtimes, struct ms_sink *sink,
				     const char *command, bool alive, unsigned *observed)
{
	unsigned seen = runtimes->reported_by_api | LOCK_FIGURES |
			(runtimes->has_passes ? MS_SEES_PASSES : 0);
	runtimes->changed = false;
	ms_vec_each (state, &runtimes->states) {
		MS_TRY(weigh_hidden_waits(state, sink->now_ns));
		if (state->was_whole || (state->hooked && !state->failure))
			seen |= state->runtime->hides->observed & ~MS_SEES_PASSES;
	}
	if (runtimes->states.count && runtimes->states.items[MS_RUNTIME_V8_MARKING].failure)
		seen &= ~marking.observed;
	ms_vec_each (state, &runtimes->states) {
		if (!state->runtime || is_whole(runtimes, state))
			continue;
		const struct hidden *hides = state->runtime->hides;
		/* A note cannot be taken back, so until it is certain, the figures are unknown. */
		bool has_hook = state->runtime < &table[MS_RUNTIME_ID_COUNT];
		bool may_report = hides != &locks || has_hook;
		int64_t patience_ns = MAX(hides->patience_ns, has_hook ? HOOK_PATIENCE_NS : 0);
		bool too_early = alive && may_report && !state->hooked &&
				 sink->now_ns - state->found_ns < patience_ns;
		*observed &= ~hides->observed | (too_early ? 0 : seen);
		runtimes->changed |= too_early;
		if (!too_early)
			MS_TRY(explain(state, sink, command, seen));
	}
	if (runtimes->has_declared_locks)
		MS_TRY(ms_sink_note(
			sink, MS_SEES_ACQUISITIONS, MS_SEES_ACQUISITIONS,
			"The runtime shows its locks only when a thread waits for one, so "
			"acquisitions are counted for native locks alone."));
	unsigned holds = *observed & (MS_SEES_HOLDS | MS_SEES_ORDER);
	if (holds && runtimes->has_declared_locks)
		MS_TRY(ms_sink_note(
			sink, 0, holds,
			"The runtime of `%s` shows only the waits for its locks, so holds and "
			"lock order are those of native locks alone.",
			command));
	return NULL;
}

bool ms_runtimes_may_collect(const struct ms_runtimes *runtimes)
{
	ms_vec_each (state, &runtimes->states)
		if (state->runtime && state->runtime->hides == &collections)
			return true;
	return runtimes->uses_api || runtimes->reported_by_api;
}

void ms_runtimes_free(struct ms_runtimes *runtimes)
{
	ms_vec_each (state, &runtimes->states) {
		free(state->failure);
		free(state->advice);
	}
	ms_vec_free(&runtimes->states);
	ms_map_free(&runtimes->searched);
}
