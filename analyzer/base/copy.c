#include "base/copy.h"

#include <string.h>

struct ms_error *ms_copy_text(const char *text, size_t size, char **copy)
{
	*copy = strndup(text, size);
	return *copy ? NULL : &ms_out_of_memory;
}

struct ms_error *ms_copy_string(const char *text, char **copy)
{
	return ms_copy_text(text, strlen(text), copy);
}
