/* search.h: the worst window of each length, found by sweeping only the cells that might hold it.
 * .falling: a search takes its lengths longest first.
 * .bands:   the bands of the cells under a window's two edges bound what it lost. This prunes well
 *           when windows are longer than cells.
 * .known:   a window loses no more than a longer one with the same start, so what is known of a
 *           cell at one length bounds it at the next. This prunes well when they are shorter.
 * .rounds:  overlays have no cells. Each round finds the window of each that gains most on the
 *           densest so far. One that gains nothing drops out, and few rounds leave none.
 * .reach:   a window longer than the previous length was dealt with then, and one twice as long as
 *           this splits into two, of which one is as dense. So few ends can matter to a start.
 */
#ifndef MS_ANALYSIS_MMU_SEARCH_H
#define MS_ANALYSIS_MMU_SEARCH_H

#include "analysis/mmu/layers.h"
#include "analysis/mmu/sweep.h"
#include "analysis/mmu/track.h"
#include "analysis/windows.h"

struct ms_cell {
	struct ms_span starts;
	double most_ns;		    /* no window with one of these starts lost more */
	double low_first, low_last; /* the bottom of the band at the first start, and at the last */
	bool may_start_denser;
};

struct ms_search {
	const struct ms_utilization *utilization;
	bool with_bmu;
	int64_t window_ns, previous_ns; /* the second is 0 at the first length */
	double most_ns;			/* what the worst window of this length lost */
	struct ms_sweep sweep;		/* which holds the densest of this length or more */

	MS_VEC(double) series_most_ns; /* no window of the series lost more */
	MS_VEC(size_t) first_known;    /* for each series, where its cells are in `known_ns` */
	MS_VEC(double) known_ns;       /* for each cell of each plain series, its `most_ns` */
	MS_VEC(struct ms_cell) cells;
	MS_VEC(struct ms_track) tracks; /* of each process */
	MS_VEC(uint32_t) rivals;	/* the overlays that are still in the rounds */
};

static inline const struct ms_series *ms_search_series(const struct ms_search *search,
						       uint32_t index)
{
	return &ms_utilization_series(search->utilization)[index];
}

/* All that a series has at the current length. */
static inline struct ms_span ms_search_starts(const struct ms_search *search, uint32_t index)
{
	return ms_series_starts(ms_search_series(search, index), search->window_ns,
				search->utilization->trace->duration_ns);
}

/* The caller frees `search`, even after an error. */
struct ms_error *ms_search_init(struct ms_search *search, const struct ms_utilization *utilization,
				bool with_bmu);
void ms_search_free(struct ms_search *search);

/* Moves on to a length, which must fit the trace. */
struct ms_error *ms_search_length(struct ms_search *search, int64_t window_ns);
/* Sets the starts and `most_ns` of `cells`, for some windows of a plain series. */
struct ms_error *ms_search_cells(struct ms_search *search, uint32_t series, struct ms_span starts);
/* The most that one of these windows of an overlay lost. */
struct ms_error *ms_search_overlay(struct ms_search *search, uint32_t series, struct ms_span starts,
				   double *most_ns);
/* The worst windows of the current length. */
struct ms_error *ms_search_worst(struct ms_search *search, size_t limit, struct ms_window *out,
				 size_t *count);

#endif
