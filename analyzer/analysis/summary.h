/* summary.h: the figures of a report, in whatever form it is shown. */
#pragma once

#include "analysis/mmu/table.h"

#define MS_TOP_PASSES 5
#define MS_QUICK_REPLAY_RECORDS 300000
#define MS_NOTABLE_STALL_NS (10 * MS_MS)

/* MMU for one length; NAN where it is not known. */
struct ms_summary_row {
	int64_t window_ns;
	double gc, all, with_os, worst_thread;
	/* The worst one; MS_NONE if only pauses, which stop every thread, hit it. */
	uint32_t thread;
	/* No one thread lost as much as the process, so `worst_thread` repeats `all`. Threads may
	 * take turns to be active, and some stalls belong to no thread (MS_REACH_CAPACITY). */
	bool whole_is_worst;
};

struct ms_summary {
	struct ms_analysis *analysis;
	const struct ms_view *view;
	const struct ms_account *account;
	const struct ms_pauses *pauses;
	const struct ms_pause_sites *pause_sites;
	double paused_share; /* stw pauses over the lives of the processes that show them, or NAN */

	struct ms_summary_row rows[MS_MAX_DECADES];
	int64_t windows_ns[MS_MAX_DECADES]; /* of the rows */
	size_t row_count;		    /* 0 if utilization is not known */
	struct ms_mmu_table curve;	    /* for all causes inside the program */
	struct ms_mmu_table
		os_curve; /* and those outside it too; empty unless `worst` lies in it */
	/* For the shortest length that is never lost entirely, since that says more than a window
	 * inside one stall. It lies in `curve` or, if the system caused far longer outages, in
	 * `os_curve`; NULL if nothing stalled. */
	const struct ms_worst *worst;
	unsigned worst_causes; /* those that it counts */

	/* Of those with exact edges, inside the program; it is empty if there is none. */
	struct ms_stall longest;
	/* NULL unless the input is a recording, and small enough to replay in passing. */
	const struct ms_busy *busy;
	const struct ms_speedup *speedup;
	/* They were observed in full, and took too little time to be worth a section. */
	bool gc_is_trivial, locks_are_trivial;

	const struct ms_lock_profile *locks;
	struct ms_block_profile doubtful;
	const struct ms_block_row *most_doubtful; /* NULL if the view has no doubt */
	bool locks_matter_most;			  /* more than collections do */
	bool is_stuck; /* it ended with a thread still waiting, or timed out */
	const struct ms_hang *hang;
	const struct ms_inversions *inversions;
	const struct ms_pass_profile *passes;
	size_t top_pass_count; /* the first of `by_self` */
	/* By their own figures; NULL if there is no pass. */
	const struct ms_pass_row *most_collections, *most_blame;
};

/* Whether the worst window holds only stalls that do not matter. */
static inline bool ms_window_is_trivial(const struct ms_summary *summary)
{
	return summary->worst && summary->gc_is_trivial && summary->locks_are_trivial &&
	       (!(summary->worst_causes & MS_CAUSES_OS) ||
		summary->worst->window.length_ns <= MS_NOTABLE_STALL_NS);
}

static inline bool ms_is_quick_to_replay(const struct ms_view *view)
{
	/* The trace of a cut view need not have the records outside it. */
	size_t records = view->is_cut ? view->block_count + view->stall_count + view->pass_count
				      : ms_replayed_records(view->trace);
	return records <= MS_QUICK_REPLAY_RECORDS;
}

/* What to ask of the importer. */
#define MS_SUMMARY_NEEDS MS_SEES_ALL

/* `threads` is as in ms_utilization_options. The caller frees `out`, even after an error. */
struct ms_error *ms_summary_build(struct ms_analysis *analysis, uint32_t threads,
				  struct ms_summary *out);
void ms_summary_free(struct ms_summary *summary);

/* The length and the causes of a summary's `worst`, without the rest. The length is 0 for none. */
struct ms_error *ms_reported_window(struct ms_analysis *analysis, uint32_t threads,
				    int64_t *window_ns, unsigned *causes);
