/* density.h: the share of a window that was lost, by which windows of any length compare. */
#ifndef MS_ANALYSIS_MMU_DENSITY_H
#define MS_ANALYSIS_MMU_DENSITY_H

#include "analysis/mmu/steps.h"

/* What a window lost, and its length. */
struct ms_density {
	double lost_ns, length_ns;
};

static inline double ms_density_value(struct ms_density density)
{
	return density.lost_ns / density.length_ns;
}

/* A window must be a little denser to count, or rounding would let equal ones take turns. */
static inline double ms_density_to_beat(struct ms_density density)
{
	return ms_density_value(density) * (1 + 4e-15);
}

static inline void ms_density_raise(struct ms_density *density, struct ms_density other)
{
	if (ms_density_value(other) > ms_density_value(*density))
		*density = other;
}

#endif
