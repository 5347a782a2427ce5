/* passes.h: named spans of the calling thread's work. They nest. Each enters by itself. */
#ifndef MS_PASSES_PASSES_H
#define MS_PASSES_PASSES_H

void ms_pass_begin(const char *name);
void ms_pass_end(void);

#endif
