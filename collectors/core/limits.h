/* limits.h: keeps the collector's memory out of the program's RLIMIT_AS and RLIMIT_DATA.
 * .allowance: the kernel's limit is the program's plus the collector's size, as far as the hard
 *             limit that the recording began with allows. The program reads back its own.
 * .shared:    one recorded process may set or read another's limits. So each raised value is left
 *             in the arena with its allowance, for whoever meets it.
 */
#pragma once

#include "core/real.h"

enum {
	MS_MEMORY_LIMITS = 2
};

/* By how much each of the kernel's limits exceeds the program's. */
struct ms_allowances {
	struct rlimit of[MS_MEMORY_LIMITS];
};

/* At start-up: lifts the soft limits, so that the collector can map its memory. `raised` is the
 * arena's table, or NULL if there is none yet. */
void ms_limits_lift(const struct ms_allowances *inherited, _Atomic uint64_t *raised);
/* Whether a collector with this arena would leave the program nearly all that it may use. */
bool ms_limits_leave_room(size_t arena_size);
/* Sets the soft limits to the program's, plus what the collector has mapped if it is `present`. */
void ms_limits_settle(bool present);

/* As prlimit, on this process (0) or another that is recorded. */
int ms_limits_change(pid_t pid, enum __rlimit_resource resource, const struct rlimit *wanted,
		     struct rlimit *before);

/* The kernel's limits before they were lowered; zero where one was not. */
struct ms_lowered_limits {
	struct rlimit before[MS_MEMORY_LIMITS];
};

/* What a program inherits. Before exec, the soft limits are `lowered` to the program's, since the
 * collector may not follow; undo that if exec fails. Before a spawn, that is NULL. These two change
 * no memory of the collector's, for vfork. */
struct ms_allowances ms_limits_hand_on(struct ms_lowered_limits *lowered, bool preloaded);
void ms_limits_take_back(const struct ms_lowered_limits *lowered);
