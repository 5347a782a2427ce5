/* families.h: groups locks by what will name them. Call these between ms_enter and ms_leave.
 * .members: a family counts its living locks. When the table is full, the number of one that has
 *           none is reused; see events.h.
 */
#ifndef MS_LOCKS_FAMILIES_H
#define MS_LOCKS_FAMILIES_H

#include "core/arch.h"
#include "events.h"

bool ms_families_start(void);

/* These two add a lock to its family, or give MS_FAMILY_OTHER if there is no room for that. */
uint32_t ms_family_of_site(uintptr_t lock, bool is_static, const struct ms_caller *caller,
			   bool initialised);
uint32_t ms_family_of_name(const char *name);
void ms_family_leave(uint32_t family);

/* Renames a family that has only ever had one lock, so that its counts so far keep with it. */
bool ms_family_rename_single(uint32_t family, const char *name);

/* Tells the recorder of a family, once in each process. Returns false if there was no room for
 * that, and the recorder would take its number for an earlier family's. */
bool ms_family_announce(uint32_t family, enum ms_family_kind kind);

/* This thread's counter; NULL if the arena has no room. */
struct ms_counter *ms_family_counter(uint32_t family);

#endif
