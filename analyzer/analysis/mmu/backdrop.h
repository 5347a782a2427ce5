/* backdrop.h: the pauses of a process, which all of its threads share. A zeroed one is empty.
 * .whole: its steps are only ever 0 or 1, so an area is a count of nanoseconds.
 */
#ifndef MS_ANALYSIS_MMU_BACKDROP_H
#define MS_ANALYSIS_MMU_BACKDROP_H

#include "analysis/mmu/steps.h"

struct ms_backdrop {
	struct ms_steps steps;
	MS_VEC(int64_t) before_ns; /* for each piece, the length of those before it */
	uint32_t series_count;	   /* how many share it */
};

/* Ends the pieces, which the functions below need. */
struct ms_error *ms_backdrop_seal(struct ms_backdrop *backdrop);
void ms_backdrop_free(struct ms_backdrop *backdrop);

/* The area before a time. `pause` is the first that ends after it. */
static inline int64_t ms_backdrop_area_at(const struct ms_backdrop *backdrop, size_t pause,
					  int64_t time_ns)
{
	return backdrop->before_ns.items[pause] +
	       ms_later(time_ns - backdrop->steps.pieces.items[pause].start_ns, 0);
}

static inline int64_t ms_backdrop_area(const struct ms_backdrop *backdrop, int64_t time_ns)
{
	return ms_backdrop_area_at(backdrop, ms_steps_after(&backdrop->steps, time_ns), time_ns);
}

#endif
