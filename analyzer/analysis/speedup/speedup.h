/* speedup.h: what each fix would gain, as a share of the run's time.
 * .relative: a gain compares two replays, with the fix and without, so their common error cancels.
 * .checked:  there is no gain unless the replay with no fix comes close to the recording.
 * .range:    it allows for that mismatch, for workers that share a queue, and for the next lock.
 */
#pragma once

#include "analysis/locks/profile.h"
#include "analysis/passes.h"
#include "analysis/speedup/critical_path.h"
#include "analysis/speedup/replay.h"

/* Blocks, wake-ups, stalls, passes and threads. */
#define MS_MAX_REPLAYED_RECORDS 40000000
/* A smaller gain is within the noise of a run, and is not recommended. */
#define MS_NOTABLE_GAIN 0.02

enum ms_refusal {
	MS_PREDICTED,
	MS_REFUSED_UNOBSERVED, /* `gap` says what is missing */
	MS_REFUSED_PART,       /* the view is cut, or the trace is not of a whole run */
	MS_REFUSED_TOO_LARGE,
	MS_REFUSED_SHORT_HOLDS, /* of `short_lock` */
	MS_REFUSED_MISMATCH,
	MS_REFUSED_MESSAGES, /* its processes wait for each other in ways that are not seen */
	MS_REFUSED_SERVER    /* requests, a timer or a signal set the run's length */
};

struct ms_gain {
	struct ms_fix fix;
	int64_t time_ns;	/* that threads spent on it */
	double gain, low, high; /* NAN if there is no prediction */
	uint32_t next_lock;	/* the name of a lock that may be waited for instead, or 0 */
};

struct ms_scaling {
	int64_t cpus, duration_ns;
};

struct ms_speedup {
	enum ms_refusal refusal;
	const char *gap;
	const struct ms_lock_row *short_lock; /* it has no gain, though others may; or NULL */
	int64_t cpus;			      /* that the gains are for; or MS_UNKNOWN */
	int64_t recorded_ns, replayed_ns;     /* on the recording's processors; or MS_UNKNOWN */
	bool has_path;
	struct ms_critical_path path;
	/* The largest gain first. With no prediction, locks and GC by the time that they took. */
	MS_VEC(struct ms_gain) gains;
	size_t untried; /* fixes that were left out, since they took less time than all of those */
	MS_VEC(struct ms_scaling) scaling; /* empty unless processors were asked about */
	int64_t useful_cpus;		   /* more would save under 5%; or MS_UNKNOWN */
};

struct ms_speedup_inputs {
	const struct ms_states *states;
	const struct ms_blame_index *wakes;
	const struct ms_lock_profile *locks;
	const struct ms_pass_profile *passes; /* NULL if there are none */
	int64_t gc_ns;			      /* of the threads; or MS_UNKNOWN */
	int64_t busy_ns;		      /* likewise: running or ready */
	bool wants_path_spans;
};

#define MS_SPEEDUP_NEEDS (MS_SEES_ALL | MS_WAKEUPS)

static inline size_t ms_replayed_records(const struct ms_trace *trace)
{
	return trace->blocks.count + trace->wakes.count + trace->stalls.count +
	       trace->passes.count + trace->threads.count;
}

/* `cpus` is MS_UNKNOWN for those of the recording. The caller frees `out`, even after an error. */
struct ms_error *ms_speedup_build(const struct ms_speedup_inputs *inputs, int64_t cpus,
				  struct ms_speedup *out);
void ms_speedup_free(struct ms_speedup *speedup);

/* The fix to make first, or NULL if none is worth it. */
static inline const struct ms_gain *ms_best_gain(const struct ms_speedup *speedup)
{
	const struct ms_gain *best = speedup->gains.items;
	return speedup->gains.count && best->gain >= MS_NOTABLE_GAIN ? best : NULL;
}
