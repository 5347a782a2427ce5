/* sweeping.h: the sweeping that libgc leaves until the program allocates. */
#pragma once

#include "core/elf.h"

/* Call it with the libgc to follow, or with NULL once that is unloaded. */
void ms_sweeping_follow(const struct link_map *library);
void ms_sweeping_loaded(const struct link_map *module);
/* Call the first before a pause and at exit, and the second after a reclaim phase. */
void ms_sweeping_stops(void);
void ms_sweeping_starts(void);
