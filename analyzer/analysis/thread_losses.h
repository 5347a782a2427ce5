/* thread_losses.h: how much of any span of one thread's time went to GC, within a view.
 * .once:   an instant counts once, however many stalls cover it.
 * .reach:  a pause with MS_REACH_GLOBAL_LOCK holds up only its own thread and the lock's waiters.
 * .shared: a process's pauses are kept once, not once a thread.
 */
#pragma once

#include "model/view.h"

struct ms_thread_losses {
	const struct ms_view *view;
	/* By process: those that stop every thread; and all, if any has a shorter reach. */
	struct ms_cover full_pauses, all_pauses;
	/* By thread: when even a pause of short reach would stop it, and its other GC stalls. */
	struct ms_cover exposed, own_stalls;
};

/* `causes` are those that count as GC. The caller frees `out`, even after an error. */
struct ms_error *ms_thread_losses_build(const struct ms_view *view, unsigned causes,
					struct ms_thread_losses *out);
void ms_thread_losses_free(struct ms_thread_losses *losses);

/* To the pauses that stop every thread of its process. */
static inline int64_t ms_fully_paused_ns(const struct ms_thread_losses *losses, uint32_t thread,
					 struct ms_span span)
{
	return ms_cover_ns(&losses->full_pauses, ms_process_of(losses->view->trace, thread), span);
}

/* To pauses, whoever began them. */
int64_t ms_paused_ns(const struct ms_thread_losses *losses, uint32_t thread, struct ms_span span);
/* To those and to its own GC stalls. */
int64_t ms_lost_to_gc_ns(const struct ms_thread_losses *losses, uint32_t thread,
			 struct ms_span span);
/* The first part of a span that is lost so. If there is none, an empty one at its end. */
struct ms_span ms_first_gc_span(const struct ms_thread_losses *losses, uint32_t thread,
				struct ms_span span);
