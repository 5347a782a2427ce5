/* draft.h: a file that gets its name only when it is fit to be read.
 * .traceless: until then it has no name at all, so a killed recorder leaves nothing behind. On a
 *             file system that cannot do that, it is a hidden file beside its destination.
 */
#ifndef MS_RECORD_DRAFT_H
#define MS_RECORD_DRAFT_H

#include <sys/types.h>

#include "base/error.h"

struct ms_draft {
	int fd;
	char *hidden_path;
};

/* Opens one for reading and writing, in the folder of `path`. Close it even after an error. */
struct ms_error *ms_draft_open(struct ms_draft *draft, const char *path, mode_t mode);
/* Replaces `path` in one step. The descriptor stays open. */
struct ms_error *ms_draft_publish(struct ms_draft *draft, const char *path);
void ms_draft_close(struct ms_draft *draft);

/* A standard descriptor that the caller closed must stay closed: this moves `fd` off it. */
int ms_fd_above_standard(int fd);

#endif
