/* passes.h: named spans of the calling thread's work. They nest. Each enters by itself. */
#ifndef MS_PASSES_PASSES_H
#define MS_PASSES_PASSES_H

#include <stdbool.h>

void ms_pass_begin(const char *name);
void ms_pass_begin_type(const char *mangled_type);
void ms_pass_end(void);

/* Whether any has, in this process or one that it was forked from. */
bool ms_passes_began(void);

#endif
