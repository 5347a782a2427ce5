/* glob.h: how a user's pattern names locks and passes. */
#ifndef MS_BASE_GLOB_H
#define MS_BASE_GLOB_H

#include <fnmatch.h>
#include <stdbool.h>
#include <string.h>

/* A name that is copied from a report matches too, even one like shard[3]. */
static inline bool ms_glob_matches(const char *glob, const char *name)
{
	return strcmp(glob, name) == 0 || fnmatch(glob, name, 0) == 0;
}

/* Whether it matches only the name that it spells. */
static inline bool ms_glob_is_plain(const char *glob)
{
	return !strpbrk(glob, "*?[\\");
}

#endif
