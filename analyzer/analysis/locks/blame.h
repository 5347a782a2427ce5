/* blame.h: whose fault each wait was.
 * .next:  an instant of a wait belongs to the lock's next release by another thread.
 * .readers: but one at which readers held the lock belongs to the last of them to release it. So
 *         each release owns one stretch of its lock's time, maybe empty, and these are in order.
 * .wake:  the time after the last release within a wait that got the lock belongs to that release;
 *         for a reader, to the last by a writer, if there is one.
 *         A wait that timed out or is open has no wake-up: its tail goes to the next release.
 * .early: a release is stamped just before it happens. A wait that got the lock and holds no
 *         release belongs to the release before it, if that was by the wait's `owner`.
 * .handover: a sampled wait for a GIL is a part of handing it over, so if it is estimated or holds
 *         no release by another thread, it belongs to the nearest one of any.
 * .whole: what no release explains goes to an unknown holder, so total blame equals total wait.
 * .all:   unclassified waits are split like any other; callers tell them apart by their lock.
 */
#pragma once

#include "analysis/locks/blame_index.h"
#include "analysis/locks/delays.h"

/* Which waiting to split. Waits are clipped to the times. */
struct ms_blame_scope {
	int64_t start_ns, end_ns;
	uint32_t process, thread;	 /* the waiter's; MS_NONE for any */
	const struct ms_cover *begun_in; /* by thread: when a wait must begin; NULL for any time */
};

#define MS_ALL_WAITING ((struct ms_blame_scope){ 0, INT64_MAX, MS_NONE, MS_NONE, NULL })

/* The waiting for one lock that one thread's releases, from one stack and in one pass, are to blame
 * for. An unknown holder has no thread, stack or pass. */
struct ms_blame {
	int64_t blame_ns;
	int64_t waits_ended; /* over all blame, this adds up to the number of waits */
	int64_t waits_begun; /* waits that meet this stack here for the first time */
	struct ms_delays delays;
	int64_t time_ns;	    /* of one of the releases */
	const struct ms_pass *pass; /* the innermost, or NULL */
	uint32_t lock;
	uint32_t thread; /* or MS_NONE */
	uint32_t stack;
	bool has_delays; /* some thread was known to measure them by */
};

/* By lock, thread, stack and time. */
struct ms_blame_list {
	struct ms_blame *items;
	size_t count, capacity;
};

/* Takes O(n log n) in waits and releases, however many wait at once. The caller frees `out`, even
 * after an error. */
struct ms_error *ms_blame_split(const struct ms_blame_index *index,
				const struct ms_blame_scope *scope, struct ms_blame_list *out);

/* The same for all the view's waiting, with `delays` filled in. One pass, of any thread, stands for
 * all that have its name and those around it. The caller frees `out`, even after an error. */
struct ms_error *ms_blame_split_all(const struct ms_blame_index *index,
				    const struct ms_thread_losses *losses,
				    struct ms_blame_list *out);

/* The index of the release that let a wait through; MS_NONE if it is unknown, or none did. */
uint32_t ms_blame_waker(const struct ms_blame_index *index, const struct ms_block *wait);
