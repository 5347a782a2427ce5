#include "cli/trials.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/progress.h"
#include "record/record.h"

static void warn(const char *sentence)
{
	ms_warn("%s", sentence);
}

static void close_descriptor(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static struct ms_error *open_nameless(char path[PATH_MAX], int *fd)
{
	const char *folder = getenv("TMPDIR");
	folder = folder && *folder ? folder : P_tmpdir;
	snprintf(path, PATH_MAX, "%s/mutscope-XXXXXX", folder);
	*fd = mkostemp(path, O_CLOEXEC);
	if (*fd < 0)
		return ms_error_os("cannot write a trace in %s", folder);
	unlink(path);
	snprintf(path, PATH_MAX, "/proc/self/fd/%d", *fd);
	return NULL;
}

static struct ms_error *record(const struct ms_record_options *options, int *status)
{
	struct ms_record_result result;
	struct ms_error *err = ms_record(options, &result);
	if (result.interrupted_by) {
		ms_error_free(err);
		*status = MS_RECORD_SIGNALLED + result.interrupted_by;
		return ms_error_new(MS_ERR_OS, "interrupted");
	}
	if (err || !result.status || result.timed_out)
		return err;
	return ms_error_new(MS_ERR_OS, "the command failed with status %d", result.status);
}

static struct ms_error *add_run(const struct ms_trials *trials, struct ms_run_set *runs,
				enum ms_side side, struct ms_record_options options, int *status)
{
	size_t number = runs->survey->runs[side].count + 1;
	char path[PATH_MAX], label[64];
	snprintf(label, sizeof label, "%srun %zu", side == MS_BASELINE ? "baseline " : "", number);
	MS_CLEANUP(close_descriptor) int fd = -1;
	if (trials->folder)
		snprintf(path, sizeof path, "%s/%s-%zu.trace", trials->folder,
			 side == MS_BASELINE ? "baseline" : "run", number);
	else
		MS_TRY(open_nameless(path, &fd));
	ms_progress_note("recording %s of %" PRId64, label, trials->runs);
	options.output = path;
	struct ms_error *err = record(&options, status) ?: ms_run_set_add(runs, side, path, label);
	if (err)
		return ms_error_wrap(err, "%s", label);
	if (side == MS_CANDIDATE) {
		runs->candidates.items[runs->candidates.count - 1].fd = fd;
		fd = -1;
	}
	return NULL;
}

static bool has_operator(const char *command)
{
	for (char quote = 0; *command; command++) {
		if (*command == '\\' && quote != '\'' && command[1])
			command++;
		else if (*command == quote)
			quote = 0;
		else if (!quote && strchr("'\"", *command))
			quote = *command;
		else if (!quote && strchr(";&|(){}!\n", *command))
			return true;
	}
	return false;
}

/* A shell that stayed, waiting for the program, would be part of the baseline alone. */
static bool can_replace_shell(const char *command)
{
	command += strspn(command, " \t");
	size_t first_word = strcspn(command, " \t");
	return !has_operator(command) && !memchr(command, '=', first_word) &&
	       strncmp(command, "exec ", strlen("exec ")) != 0 &&
	       strncmp(command, "exit ", strlen("exit ")) != 0 &&
	       strncmp(command, ". ", strlen(". ")) != 0;
}

struct ms_error *ms_trials_record(const struct ms_trials *trials, struct ms_run_set *runs,
				  int *status)
{
	if (trials->folder && mkdir(trials->folder, 0777) != 0 && errno != EEXIST)
		return ms_error_os("%s: cannot create", trials->folder);
	struct ms_record_options candidate = { .command = trials->command,
					       .full_locks = trials->full_locks,
					       .stdout_to_stderr = true,
					       .timeout_ns = trials->timeout_ns,
					       .warn = warn };

	const char *text = trials->baseline_command ?: "";
	char *script;
	if (asprintf(&script, "%s%s", can_replace_shell(text) ? "exec " : "", text) < 0)
		return &ms_out_of_memory;
	MS_AUTO_FREE char *owned = script;
	struct ms_record_options baseline = candidate;
	baseline.command = (char *const[]){ "/bin/sh", "-c", owned, NULL };
	for (int64_t run = 0; run < trials->runs; run++) {
		if (trials->baseline_command)
			MS_TRY(add_run(trials, runs, MS_BASELINE, baseline, status));
		MS_TRY(add_run(trials, runs, MS_CANDIDATE, candidate, status));
	}
	return NULL;
}
