/* record.c: the `record` command. */
#include <inttypes.h>
#include <sys/stat.h>

#include "base/duration.h"
#include "cli/command.h"
#include "import/import.h"
#include "output/hang.h"
#include "output/text.h"
#include "record/record.h"

enum lock_mode {
	LOCKS_CONTENDED,
	LOCKS_FULL
};

struct options {
	const char *output;
	int lock_mode;
	int64_t timeout_ns, buffer_mib;
};

static void warn(const char *sentence)
{
	ms_warn("%s", sentence);
}

static struct ms_error *explain_timeout(const struct options *options)
{
	ms_text_line(stderr, "mutscope: the program was still running after %s, and was killed.",
		     ms_duration(options->timeout_ns).text);
	struct stat status;
	if (stat(options->output, &status) != 0 || !S_ISREG(status.st_mode))
		return NULL;
	MS_CLEANUP(ms_trace_free) struct ms_trace trace;
	MS_TRY(ms_import_path(options->output, MS_SEES_WAITS | MS_SEES_OPEN_WAITS, &trace));
	return ms_print_hang(&trace, stderr);
}

static struct ms_error *run(struct ms_invocation *invocation)
{
	const struct options *options = invocation->options;
	struct ms_record_result result;
	struct ms_error *err = ms_record(
		&(struct ms_record_options){ .command = invocation->program,
					     .output = options->output,
					     .full_locks = options->lock_mode == LOCKS_FULL,
					     .timeout_ns = options->timeout_ns,
					     .buffer_mib = options->buffer_mib,
					     .warn = warn },
		&result);
	invocation->status = result.status;
	MS_TRY(err);
	if (result.timed_out)
		MS_TRY(explain_timeout(options));
	/* Anywhere but on a terminal, standard error is the program's alone. */
	if (ms_is_terminal(stderr))
		ms_text_line(stderr,
			     "mutscope: recorded %s (pauses: %" PRId64 ", lock waits: %" PRId64
			     "). Next: mutscope report %s",
			     ms_duration(result.duration_ns).text, result.pauses, result.waits,
			     options->output);
	return NULL;
}

static const char *const lock_modes[] = { "contended", "full", NULL };

static const struct ms_option option_table[] = {
	MS_OPTION("output", "FILE", ms_option_text, struct options, output,
		  "where to write the trace (default: mutscope.trace)", .letter = 'o'),
	MS_OPTION("locks", "MODE", ms_option_choice, struct options, lock_mode,
		  "`full` also times every hold and records lock order, at a higher cost",
		  .choices = lock_modes),
	MS_OPTION("timeout", "DUR", ms_option_duration, struct options, timeout_ns,
		  "kill the program after this long, and say who waits for what"),
	MS_OPTION("buffer", "MIB", ms_option_positive, struct options, buffer_mib,
		  "the most memory for events not yet written (default: 256)"),
	{ 0 },
};

const struct ms_command ms_command_record = {
	.name = "record",
	.summary = "run a program, and record its pauses, lock waits and passes",
	.usage = "[OPTION]... -- COMMAND...",
	.description = "Runs a dynamically linked program, and its children, with the collector "
		       "preloaded. It needs no "
		       "recompiling and no root. The trace is written while the program runs, and "
		       "holds its own symbols.\n"
		       "Exits as the program did (128 + N for signal N), or with 124 after "
		       "--timeout, 125 if recording "
		       "failed, 126 if the program cannot be run, and 127 if it cannot be found.",
	.takes = MS_TAKES_COMMAND,
	.options = option_table,
	.defaults = &(const struct options){ .output = "mutscope.trace" },
	.options_size = sizeof(struct options),
	.failure_status = MS_RECORD_FAILED,
	.run = run,
};
