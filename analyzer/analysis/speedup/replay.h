/* replay.h: how long a script takes on some processors, with one thing changed.
 * .shared: the threads that want a processor share them equally, and none gets more than one.
 * .woken:  a wait that blocks ends as long after its wake-up as it did in the recording, but no
 *          more than MS_WAKE_UP_NS: the rest was a wait for a processor.
 * .turns:  a lock fixes no order. So if a change has left the holder far behind, the waiter does
 *          not wait for it to catch up, but as long as it did in the recording.
 * .paused: while a thread pauses its process, no other thread of it runs.
 * .pooled: workers on one queue would have divided the work differently. In a pooled replay, those
 *          that are out of work lend their time to the others, whose steps pass that much faster.
 */
#pragma once

#include "analysis/speedup/script.h"

#define MS_WAKE_UP_NS 50000

enum ms_fix_kind {
	MS_FIX_NOTHING,
	MS_FIX_LOCK, /* nobody waits for it; the work under it is kept */
	MS_FIX_GC,   /* takes no time */
	MS_FIX_PASS  /* runs and sleeps half as long, with the passes in it */
};

struct ms_fix {
	enum ms_fix_kind kind;
	uint32_t name; /* of the lock or pass */
};

struct ms_scenario {
	struct ms_fix fix;
	int64_t cpus;
	bool is_pooled;	     /* the workers that waited for the fixed lock are a pool */
	bool skips_messages; /* they only waited for work that is replayed anyway */
};

struct ms_error *ms_replay(const struct ms_script *script, struct ms_scenario scenario,
			   double *duration_ns);
