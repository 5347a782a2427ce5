/* shell.h: writes words so that a POSIX shell reads them back as they are. */
#ifndef MS_BASE_SHELL_H
#define MS_BASE_SHELL_H

#include "base/error.h"

/* Each yields a text that the caller frees. */

/* `words` ends with NULL. */
struct ms_error *ms_shell_words(const char *const *words, char **text);
/* A path, in a form that no command takes for an option. */
struct ms_error *ms_shell_path(const char *path, char **text);

#endif
