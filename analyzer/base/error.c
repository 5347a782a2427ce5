#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct ms_error ms_out_of_memory = { MS_ERR_NOMEM, "out of memory" };

MS_PRINTF(3, 0)
static struct ms_error *compose(enum ms_error_kind kind, const char *cause, const char *format,
				va_list args)
{
	char *context;
	if (vasprintf(&context, format, args) < 0)
		return &ms_out_of_memory;
	struct ms_error *error = malloc(sizeof *error);
	if (error &&
	    asprintf(&error->message, "%s%s%s", context, cause ? ": " : "", cause ?: "") < 0) {
		free(error);
		error = NULL;
	}
	free(context);
	if (!error)
		return &ms_out_of_memory;
	error->kind = kind;
	return error;
}

struct ms_error *ms_error_new(enum ms_error_kind kind, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	struct ms_error *error = compose(kind, NULL, format, args);
	va_end(args);
	return error;
}

struct ms_error *ms_error_os(const char *format, ...)
{
	const char *cause = strerror(errno);
	va_list args;
	va_start(args, format);
	struct ms_error *error = compose(MS_ERR_OS, cause, format, args);
	va_end(args);
	return error;
}

struct ms_error *ms_error_wrap(struct ms_error *cause, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	struct ms_error *error = compose(cause->kind, cause->message, format, args);
	va_end(args);
	ms_error_free(cause);
	return error;
}

void ms_error_free(struct ms_error *error)
{
	if (!error || error == &ms_out_of_memory)
		return;
	free(error->message);
	free(error);
}

void ms_free_pointer(void *variable)
{
	free(*(void **)variable);
}
