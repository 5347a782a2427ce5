/* analysis.h: one view of a trace, and all that has been worked out from it so far. The report, the
 * gate, plots, the page and exports all ask here.
 * .lazy:  each result is built when it is first asked for, and only then.
 * .owned: results stay where they are until the analysis is closed. After an error it can only be
 *         closed.
 */
#pragma once

#include "analysis/locks/hang.h"
#include "analysis/locks/order.h"
#include "analysis/locks/profile.h"
#include "analysis/mmu/run_index.h"
#include "analysis/mmu/utilization.h"
#include "analysis/passes.h"
#include "analysis/pause_sites.h"
#include "analysis/pauses.h"
#include "analysis/speedup/speedup.h"
#include "analysis/threads/block_profile.h"
#include "model/stalls.h"

/* A zeroed one can be closed. It must not move once it is open. */
struct ms_analysis {
	struct ms_view view;
	struct ms_results *results;
	bool will_be_drawn; /* so that a summary keeps the utilizations that it builds */
};

/* As ms_view_open. */
struct ms_error *ms_analysis_open(struct ms_analysis *analysis, const struct ms_trace *trace,
				  struct ms_filter filter);
void ms_analysis_close(struct ms_analysis *analysis);

/* Each row is a result that needs no options: its name, its type, and how to free it. */
/* clang-format off */
#define MS_RESULTS(ROW) \
	ROW(time_index,  struct ms_time_index,    free_time_index) \
	ROW(run_index,   struct ms_run_index,     ms_run_index_free) \
	ROW(losses,      struct ms_thread_losses, ms_thread_losses_free) \
	ROW(blame_index, struct ms_blame_index,   ms_blame_index_free) \
	ROW(blame,       struct ms_blame_list,    ms_vec_free) \
	ROW(states,      struct ms_states,        ms_states_free) \
	ROW(busy,        struct ms_busy,          ms_busy_free) \
	ROW(account,     struct ms_account,       ms_account_free) \
	ROW(blocks,      struct ms_block_profile, ms_block_profile_free) \
	ROW(pauses,      struct ms_pauses,        ms_pauses_free) \
	ROW(pause_sites, struct ms_pause_sites,   ms_pause_sites_free) \
	ROW(locks,       struct ms_lock_profile,  ms_lock_profile_free) \
	ROW(named_locks, struct ms_lock_profile,  ms_lock_profile_free) \
	ROW(passes,      struct ms_pass_profile,  ms_pass_profile_free) \
	ROW(speedup,     struct ms_speedup,       ms_speedup_free) \
	ROW(hang,        struct ms_hang,          ms_hang_free) \
	ROW(inversions,  struct ms_inversions,    ms_inversions_free)
/* clang-format on */

/* So there are ms_analysis_locks, ms_analysis_passes, and so on. */
#define MS_RESULT_GETTER(name, type, ...)                                                          \
	struct ms_error *ms_analysis_##name(struct ms_analysis *analysis, const type **out);
MS_RESULTS(MS_RESULT_GETTER)

/* Options that come to the same for this view share one. */
struct ms_error *ms_analysis_utilization(struct ms_analysis *analysis,
					 struct ms_utilization_options options,
					 const struct ms_utilization **out);

/* ms_analysis_speedup for any processors, without the spans of its path. The caller frees `out`,
 * even after an error. */
struct ms_error *ms_analysis_speedup_on(struct ms_analysis *analysis, int64_t cpus,
					struct ms_speedup *out);
