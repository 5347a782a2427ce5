#include "record/draft.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/copy.h"

int ms_fd_above_standard(int fd)
{
	if (fd < 0 || fd > STDERR_FILENO)
		return fd;
	int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	close(fd);
	return moved;
}

static struct ms_error *choose_hidden_path(struct ms_draft *draft, const char *path)
{
	static atomic_uint drafts;
	if (asprintf(&draft->hidden_path, "%.*s.mutscope-%d-%u", (int)(basename(path) - path), path,
		     getpid(), drafts++) < 0) {
		draft->hidden_path = NULL;
		return &ms_out_of_memory;
	}
	unlink(draft->hidden_path); /* left by an earlier process with our pid */
	return NULL;
}

struct ms_error *ms_draft_open(struct ms_draft *draft, const char *path, mode_t mode)
{
	*draft = (struct ms_draft){ .fd = -1 };
	MS_AUTO_FREE char *folder = NULL;
	MS_TRY(ms_copy_text(path, (size_t)(basename(path) - path), &folder));
	/* Only through /proc can a nameless file be given a name without privilege. */
	if (access("/proc/self/fd", X_OK) == 0)
		draft->fd = open(*folder ? folder : ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
	if (draft->fd < 0) {
		MS_TRY(choose_hidden_path(draft, path));
		draft->fd = open(draft->hidden_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	}
	draft->fd = ms_fd_above_standard(draft->fd);
	if (draft->fd < 0)
		return ms_error_os("cannot create a file beside %s", path);
	fchmod(draft->fd, mode); /* some file systems have no modes */
	return NULL;
}

struct ms_error *ms_draft_publish(struct ms_draft *draft, const char *path)
{
	if (!draft->hidden_path) {
		char nameless[32];
		snprintf(nameless, sizeof nameless, "/proc/self/fd/%d", draft->fd);
		MS_TRY(choose_hidden_path(draft, path));
		if (linkat(AT_FDCWD, nameless, AT_FDCWD, draft->hidden_path, AT_SYMLINK_FOLLOW) !=
		    0)
			return ms_error_os("cannot write %s", path);
	}
	if (rename(draft->hidden_path, path) != 0)
		return ms_error_os("cannot write %s", path);
	free(draft->hidden_path);
	draft->hidden_path = NULL;
	return NULL;
}

void ms_draft_close(struct ms_draft *draft)
{
	if (draft->hidden_path)
		unlink(draft->hidden_path);
	free(draft->hidden_path);
	if (draft->fd >= 0)
		close(draft->fd);
	*draft = (struct ms_draft){ .fd = -1 };
}
