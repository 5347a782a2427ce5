#include "output/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/copy.h"

/* The outputs that have a temporary file. One store changes the list, so a handler may walk it. */
static struct ms_output *volatile unfinished;

static void remove_unfinished_and_die(int number)
{
	for (struct ms_output *output = unfinished; output; output = output->next)
		unlink(output->temporary);
	raise(number);
}

/* A signal that is ignored or handled stays so. A handler does not survive an exec, so children
 * start as they would have. */
static void catch_fatal_signals(sigset_t *caught)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct sigaction action = { .sa_handler = remove_unfinished_and_die,
				    .sa_flags = SA_RESETHAND };
	sigemptyset(caught);
	for (size_t i = 0; i < MS_COUNT_OF(numbers); i++) {
		struct sigaction old;
		if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
			sigaction(numbers[i], &action, NULL);
		sigaddset(caught, numbers[i]);
	}
}

static mode_t mode_of_new_file(void)
{
	mode_t mask = umask(0);
	umask(mask);
	return 0666 & ~mask;
}

/* Returns a descriptor, or -1 with errno set. */
static int open_temporary(struct ms_output *output, mode_t mode)
{
	/* Replace what a symbolic link points to, not the link. */
	output->destination = realpath(output->path, NULL) ?: strdup(output->path);
	if (!output->destination)
		return -1;
	int folder_size = (int)(basename(output->destination) - output->destination);
	char *name;
	if (asprintf(&name, "%.*s.mutscope-XXXXXX", folder_size, output->destination) < 0)
		return -1;
	sigset_t fatal, old_mask;
	catch_fatal_signals(&fatal);
	pthread_sigmask(SIG_BLOCK, &fatal, &old_mask);
	int fd = mkostemp(name, O_CLOEXEC);
	if (fd >= 0) {
		fchmod(fd, mode); /* some file systems have no modes */
		output->temporary = name;
		output->next = unfinished;
		unfinished = output;
	} else {
		free(name);
	}
	pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
	return fd;
}

static bool is_open_as(const struct stat *file, int fd)
{
	struct stat other;
	return fstat(fd, &other) == 0 && ms_same_file(file, &other);
}

static int open_descriptor(struct ms_output *output)
{
	const char *path = output->path;
	struct stat file;
	if (stat(path, &file) != 0)
		return errno == ENOENT && *path ? open_temporary(output, mode_of_new_file()) : -1;
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (is_open_as(&file, fd))
			return fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (!S_ISREG(file.st_mode) || strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
	    strncmp(path, "/proc/", strlen("/proc/")) == 0)
		return open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
	return access(path, W_OK) == 0 ? open_temporary(output, file.st_mode & 0777) : -1;
}

bool ms_is_dash(const char *path)
{
	return path && strcmp(path, "-") == 0;
}

struct ms_error *ms_output_open(struct ms_output *output, const char *path)
{
	bool standard = !path || ms_is_dash(path);
	*output = (struct ms_output){ .path = standard ? "standard output" : path };
	int fd = standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : open_descriptor(output);
	output->stream = fd < 0 ? NULL : fdopen(fd, "w");
	if (output->stream)
		return NULL;
	struct ms_error *err = ms_error_os("%s: cannot write", output->path);
	if (fd >= 0)
		close(fd);
	ms_output_discard(output);
	return err;
}

static bool reader_has_left(FILE *stream)
{
	struct pollfd end = { .fd = fileno(stream) };
	return poll(&end, 1, 0) == 1 && end.revents & (POLLERR | POLLHUP);
}

struct ms_error *ms_stream_finish(FILE *stream, const char *name)
{
	/* A stream forgets why an earlier write failed, so one more is tried. */
	if (ferror(stream))
		fputc('\n', stream);
	int cause = fflush(stream) != 0 ? errno : ferror(stream) ? EIO : 0;
	if (!cause || cause == EPIPE || reader_has_left(stream))
		return NULL;
	errno = cause;
	return ms_error_os("%s: cannot write", name);
}

static void forget_temporary(struct ms_output *output)
{
	struct ms_output *volatile *link = &unfinished;
	while (*link != output)
		link = &(*link)->next;
	*link = output->next;
	free(output->temporary);
	output->temporary = NULL;
}

struct ms_error *ms_output_commit(struct ms_output *output)
{
	/* What was printed first comes first, should both streams lead to one place. */
	fflush(stdout);
	struct ms_error *err = ms_stream_finish(output->stream, output->path);
	bool closed = fclose(output->stream) == 0;
	output->stream = NULL;
	if (!err && output->temporary) {
		if (closed && rename(output->temporary, output->destination) == 0)
			forget_temporary(output);
		else
			err = ms_error_os("%s: cannot write", output->path);
	}
	ms_output_discard(output);
	return err;
}

void ms_output_discard(struct ms_output *output)
{
	if (output->stream)
		fclose(output->stream);
	if (output->temporary) {
		unlink(output->temporary);
		forget_temporary(output);
	}
	free(output->destination);
	*output = (struct ms_output){ 0 };
}

struct ms_error *ms_make_folders(const char *folder)
{
	MS_AUTO_FREE char *path = NULL;
	MS_TRY(ms_copy_string(folder, &path));
	for (char *slash = path; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0777); /* what matters is whether the last one can be made */
	}
	struct stat status;
	if (mkdir(folder, 0777) == 0 ||
	    (errno == EEXIST && stat(folder, &status) == 0 && S_ISDIR(status.st_mode)))
		return NULL;
	return ms_error_os("%s: cannot make the folder", folder);
}
