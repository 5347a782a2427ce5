/* scout.h: a second thread, which measures a generation's batches before the merge reaches them.
 * .optional: it only saves time. The merge never waits for a batch: one that the scout has not
 *            finished, or found damaged, it measures itself. So results and messages are the same
 *            with any timing, and with no scout.
 * .bounded:  it has a fixed number of runs, and rests while all are full or borrowed.
 */
#ifndef MS_IMPORT_GO_SCOUT_H
#define MS_IMPORT_GO_SCOUT_H

#include "import/go/tape.h"

struct ms_go_scout;

/* NULL if the generation is too small to need one, or if there is no thread or memory for it. */
struct ms_go_scout *ms_go_scout_start(const struct ms_go_generation *generation);
/* Also frees the runs that are still borrowed. Takes NULL. */
void ms_go_scout_stop(struct ms_go_scout *scout);

/* The whole of this batch of the generation's events as one run, or NULL. Takes NULL. */
struct ms_go_upcoming *ms_go_scout_borrow(struct ms_go_scout *scout, uint32_t batch);
void ms_go_scout_give_back(struct ms_go_scout *scout, struct ms_go_upcoming *run);

#endif
