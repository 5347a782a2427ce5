/* rivals.h: the part of a search that deals with overlays. A rival is a stretch of one.
 * .rounds:   a round finds each rival's worst window, and the one that gains most on the densest so
 *            far. Only a rival that gained much can beat the new densest, and soon none is left.
 * .envelope: most rivals are ruled out by one look at the pauses, whatever their own stalls.
 */
#ifndef MS_ANALYSIS_MMU_RIVALS_H
#define MS_ANALYSIS_MMU_RIVALS_H

#include "analysis/mmu/search.h"

/* `index` is that of a stretch. */
struct ms_error *ms_rivals_enter(struct ms_search *search, size_t index);
/* Raises what the search has found to the worst of those entered, and bounds each one's loss. */
struct ms_error *ms_rivals_settle(struct ms_search *search);

/* The most that one of these windows of an overlay lost. They lie within its life. */
struct ms_error *ms_overlay_most(struct ms_search *search, uint32_t series, struct ms_span starts,
				 double *most_ns);

#endif
