#include "output/assets.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/paths.h"

static void close_stream(FILE **stream)
{
	if (*stream)
		fclose(*stream);
}

/* If the line is a link, cuts it down to the name, and returns that. */
static const char *linked_name(char *line, const struct ms_asset_link *link)
{
	line += strspn(line, " \t");
	if (strncmp(line, link->before, strlen(link->before)) != 0)
		return NULL;
	char *name = line + strlen(link->before);
	char *end = strstr(name, link->after);
	if (end)
		*end = '\0';
	return end ? name : NULL;
}

static struct ms_error *print_line(FILE *out, char *line, const struct ms_asset_link *links)
{
	for (const struct ms_asset_link *link = links; link->before; link++) {
		const char *name = linked_name(line, link);
		if (name) {
			fputs(link->open, out);
			MS_TRY(ms_asset_print(out, name, links));
			fputs(link->close, out);
			return NULL;
		}
	}
	fputs(line, out);
	return NULL;
}

struct ms_error *ms_asset_print(FILE *out, const char *name, const struct ms_asset_link *links)
{
	char relative[PATH_MAX];
	snprintf(relative, sizeof relative, "plots/%s", name);
	MS_AUTO_FREE char *path = NULL;
	MS_TRY(ms_path_of_data(relative, &path));
	MS_CLEANUP(close_stream) FILE *in = fopen(path, "re");
	if (!in)
		return ms_error_os("%s", path);
	MS_AUTO_FREE char *line = NULL;
	for (size_t capacity = 0; getline(&line, &capacity, in) > 0;)
		MS_TRY(print_line(out, line, links));
	return feof(in) ? NULL : ms_error_os("%s", path);
}
