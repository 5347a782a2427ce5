#include "base/paths.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "configured_paths.h"

/* `folder` is absolute, or relative to `base`. NULL if there is no such file. */
static char *existing(const char *base, const char *folder, const char *name)
{
	char path[PATH_MAX];
	int size =
		snprintf(path, sizeof path, "%s/%s/%s", *folder == '/' ? "" : base, folder, name);
	return size < (int)sizeof path ? realpath(path, NULL) : NULL;
}

/* Steps over slashes and ".", and returns the length of the component that follows. */
static size_t next_component(const char **path)
{
	while (**path == '/' || (**path == '.' && ((*path)[1] == '/' || !(*path)[1])))
		(*path)++;
	return strcspn(*path, "/");
}

/* Looks in the folder that is to `home` what `folder` is to the configured bindir. */
static char *existing_installed(const char *home, const char *folder, const char *name)
{
	const char *bindir = MS_BINDIR;
	size_t size;
	while ((size = next_component(&bindir)) && size == next_component(&folder) &&
	       memcmp(bindir, folder, size) == 0) {
		bindir += size;
		folder += size;
	}
	char prefix[PATH_MAX];
	size_t used = (size_t)snprintf(prefix, sizeof prefix, "%s", home);
	for (; (size = next_component(&bindir)) && used < sizeof prefix; bindir += size)
		used += (size_t)snprintf(prefix + used, sizeof prefix - used, "/..");
	next_component(&folder);
	return used < sizeof prefix ? existing(prefix, folder, name) : NULL;
}

static struct ms_error *find(const char *built, const char *installed, const char *name,
			     char **path)
{
	MS_AUTO_FREE char *home = realpath("/proc/self/exe", NULL);
	if (!home)
		return ms_error_os("cannot find %s: /proc/self/exe", name);
	*strrchr(home, '/') = '\0';
	MS_AUTO_FREE char *build_mark = existing(home, ".", "config.status");
	if (build_mark)
		*path = existing(home, built, name);
	else
		*path = existing_installed(home, installed, name) ?: existing("", installed, name);
	if (*path)
		return NULL;
	return ms_error_new(MS_ERR_OS, "cannot find %s, which belongs in %s; run `make%s`", name,
			    build_mark ? built : installed, build_mark ? "" : " install");
}

struct ms_error *ms_path_of_collector(const char *name, char **path)
{
	return find("collectors/.libs", MS_PKGLIBDIR, name, path);
}

struct ms_error *ms_path_of_data(const char *name, char **path)
{
	return find(MS_SRCDIR, MS_PKGDATADIR, name, path);
}
