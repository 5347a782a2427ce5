/* parts.h: the moments in a process's life that the collector's parts hear of. A new part is one
 * file, and one line in parts.c for each moment that it needs. */
#ifndef MS_PARTS_H
#define MS_PARTS_H

#include <link.h>
#include <stdbool.h>

/* These three run between ms_enter and ms_leave. */
bool ms_parts_start(void);
void ms_parts_forked(void);
void ms_parts_unloaded(void);

/* These run outside, and may call into the program's libraries. */
void ms_parts_loaded(void);
void ms_parts_unloading(const struct link_map *module);
void ms_parts_exiting(void);

#endif
