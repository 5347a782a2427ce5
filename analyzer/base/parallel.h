/* parallel.h: two jobs at once. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct ms_work {
	struct ms_error *(*run)(void *context);
	void *context;
};

/* Runs `own` on this thread, and `other` beside it if that is worth a thread and one can be had;
 * if not, after it. Of two errors, it returns that of `own`. */
struct ms_error *ms_run_both(struct ms_work own, struct ms_work other, bool is_worth_a_thread);
