/* root_search.h: the first whole number at which a rising function is 0 or more, if each look at
 * the function is costly. It halves the range until the function looks straight there, and then
 * follows that line for as long as it does well.
 *
 *	while (ms_root_next(&search, &at))
 *		ms_root_take(&search, at, function(at));
 */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "base/span.h"

struct ms_root_end {
	int64_t at;
	long double value;
};

/* Set the first two. The answer is above `low`, and in the end it is `high`. Their values only
 * guide the search, but the first must be negative and the second not. */
struct ms_root_search {
	struct ms_root_end low, high;
	bool is_straight;
};

static inline bool ms_root_next(const struct ms_root_search *search, int64_t *at)
{
	int64_t width = search->high.at - search->low.at, way = width / 2;
	if (search->is_straight)
		way = (int64_t)((long double)width * search->low.value /
				(search->low.value - search->high.value));
	*at = search->low.at + ms_min(ms_max(way, 1), width - 1);
	return width > 1;
}

static inline void ms_root_take(struct ms_root_search *search, int64_t at, long double value)
{
	long double low = search->low.value, high = search->high.value;
	search->is_straight = search->is_straight
				      ? fabsl(value) < fminl(-low, high) / 2
				      : fabsl(value - (low + high) / 2) < (high - low) / 8;
	*(value >= 0 ? &search->high : &search->low) = (struct ms_root_end){ at, value };
}
