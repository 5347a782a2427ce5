/* boehm.h: the pauses of the Boehm-Demers-Weiser collector, through its event callback. The
 * program's own callback is called from ours, and is what the program reads back. */
#ifndef MS_GC_BOEHM_H
#define MS_GC_BOEHM_H

void ms_boehm_loaded(void);
void ms_boehm_unloaded(void);
void ms_boehm_exiting(void);

#endif
