/* backdrop.h: the pauses of a process, which all of its threads share. A zeroed one is empty.
 * .whole:  its steps are only ever 0 or 1, so an area is a count of nanoseconds.
 * .guided: time is cut into about as many equal slots as there are pauses, and a search looks only
 *          at those of one slot.
 */
#ifndef MS_ANALYSIS_MMU_BACKDROP_H
#define MS_ANALYSIS_MMU_BACKDROP_H

#include "analysis/mmu/steps.h"

struct ms_backdrop {
	struct ms_steps steps;
	MS_VEC(int64_t) before_ns; /* for each piece, the length of those before it */
	MS_VEC(size_t) guide;	   /* for each slot, the first pause that ends after its start */
	int slot_bits;
	uint32_t series_count; /* how many share it */
};

/* Ends the pieces, which the functions below need. */
struct ms_error *ms_backdrop_seal(struct ms_backdrop *backdrop);
void ms_backdrop_free(struct ms_backdrop *backdrop);

/* The first pause that ends after a time, which is not negative. */
static inline size_t ms_backdrop_after(const struct ms_backdrop *backdrop, int64_t time_ns)
{
	const size_t *guide = backdrop->guide.items;
	int64_t slot =
		ms_earlier(time_ns >> backdrop->slot_bits, (int64_t)backdrop->guide.count - 2);
	return ms_first_where(i, guide[slot], guide[slot + 1],
			      backdrop->steps.pieces.items[i].end_ns > time_ns);
}

static inline size_t ms_backdrop_ending_in(const struct ms_backdrop *backdrop, struct ms_span span)
{
	return ms_backdrop_after(backdrop, span.end_ns) -
	       ms_backdrop_after(backdrop, span.start_ns);
}

/* The area before a time. `pause` is the first that ends after it. */
static inline int64_t ms_backdrop_area_at(const struct ms_backdrop *backdrop, size_t pause,
					  int64_t time_ns)
{
	return backdrop->before_ns.items[pause] +
	       ms_later(time_ns - backdrop->steps.pieces.items[pause].start_ns, 0);
}

static inline int64_t ms_backdrop_area(const struct ms_backdrop *backdrop, int64_t time_ns)
{
	return ms_backdrop_area_at(backdrop, ms_backdrop_after(backdrop, time_ns), time_ns);
}

#endif
