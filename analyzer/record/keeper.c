#include "record/keeper.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Tries now what the successors will need, while the program has yet to start. */
static struct ms_error *prepare_relay(struct ms_keeper *keeper)
{
	const char *path = keeper->file.path;
	struct stat status;
	if (fstat(keeper->file.fd, &status) != 0 || !S_ISREG(status.st_mode))
		return ms_error_new(MS_ERR_USAGE, "--keep needs a regular file, which %s is not",
				    path);
	keeper->mode = status.st_mode & 0777;
	keeper->real_path = realpath(path, NULL);
	if (!keeper->real_path)
		return ms_error_os("cannot write %s", path);
	MS_CLEANUP(ms_draft_close) struct ms_draft trial;
	return ms_draft_open(&trial, keeper->real_path, keeper->mode);
}

struct ms_error *ms_keeper_open(struct ms_keeper *keeper, const char *path, int64_t keep_ns)
{
	*keeper = (struct ms_keeper){ .keep_ns = keep_ns };
	MS_TRY(ms_trace_file_open(&keeper->file, path, keep_ns));
	struct ms_error *err = keep_ns ? prepare_relay(keeper) : NULL;
	if (err)
		ms_error_free(ms_keeper_close(keeper));
	return err;
}

bool ms_keeper_wants_restart(const struct ms_keeper *keeper, int64_t start_ns)
{
	return keeper->keep_ns && keeper->successor_count < MS_MAX_SUCCESSORS &&
	       start_ns - keeper->newest_start_ns >= keeper->keep_ns / 4 * 3;
}

static struct ms_error *begin_successor(struct ms_keeper *keeper, int64_t start_ns)
{
	struct ms_successor *next = &keeper->successors[keeper->successor_count];
	struct ms_error *err = ms_draft_open(&next->draft, keeper->real_path, keeper->mode);
	if (err) {
		ms_draft_close(&next->draft);
		return err;
	}
	next->file = (struct ms_trace_file){ .path = keeper->file.path, .fd = next->draft.fd };
	keeper->successor_count++;
	keeper->newest_start_ns = start_ns;
	return NULL;
}

static void drop_oldest(struct ms_keeper *keeper)
{
	ms_draft_close(&keeper->successors[0].draft);
	keeper->successor_count--;
	memmove(keeper->successors, keeper->successors + 1,
		keeper->successor_count * sizeof *keeper->successors);
}

/* By time alone, not by what could be written: on a full disk, this is what makes room. */
static bool oldest_is_ready(const struct ms_keeper *keeper, int64_t now_ns)
{
	const struct ms_trace_file *oldest = &keeper->successors[0].file;
	return keeper->successor_count && oldest->last_chunk &&
	       now_ns - oldest->start_ns >= keeper->keep_ns;
}

static struct ms_error *promote_oldest(struct ms_keeper *keeper)
{
	struct ms_successor *oldest = &keeper->successors[0];
	struct ms_error *err = ms_draft_publish(&oldest->draft, keeper->real_path);
	if (!err) {
		oldest->draft.fd = keeper->file.fd; /* to be closed in its place */
		keeper->file = oldest->file;
	}
	drop_oldest(keeper);
	return err;
}

static void keep_first(struct ms_error **first, struct ms_error *err)
{
	if (*first)
		ms_error_free(err);
	else
		*first = err;
}

struct ms_error *ms_keeper_append(struct ms_keeper *keeper, const struct ms_chunk *chunk)
{
	struct ms_error *err = ms_trace_file_append(&keeper->file, chunk);
	keeper->lost_events += err ? chunk->events : 0;
	if (chunk->restarts && ms_keeper_wants_restart(keeper, chunk->start_ns))
		keep_first(&err, begin_successor(keeper, chunk->start_ns));
	for (size_t i = 0; i < keeper->successor_count; i++)
		keep_first(&err, ms_trace_file_append(&keeper->successors[i].file, chunk));
	while (oldest_is_ready(keeper, chunk->end_ns))
		keep_first(&err, promote_oldest(keeper));
	return err;
}

struct ms_error *ms_keeper_close(struct ms_keeper *keeper)
{
	while (keeper->successor_count)
		drop_oldest(keeper);
	free(keeper->real_path);
	return ms_trace_file_close(&keeper->file);
}
