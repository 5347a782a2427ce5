#include "analysis/gate/statistics.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/vec.h"

/* Steps of the exact count; about a second's worth. */
#define MAX_EXACT_WORK 1e9
#define MAX_EXACT_CELLS 1.6e7
#define POWER 0.8

static int compare_doubles(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;
	return (x > y) - (x < y);
}

double ms_median(struct ms_sample sample)
{
	if (!sample.count)
		return NAN;
	qsort(sample.values, sample.count, sizeof *sample.values, compare_doubles);
	return (sample.values[(sample.count - 1) / 2] + sample.values[sample.count / 2]) / 2;
}

struct pooled {
	double value; /* first, for compare_doubles */
	bool is_low;
	size_t rank; /* twice the mean rank of its ties, which is whole */
};

struct pool {
	MS_VEC(struct pooled) members;
	size_t low_count;
	size_t low_ranks; /* their sum */
	double tie_cubes; /* the sum of t^3 - t over each group of t ties */
};

static struct ms_error *pool_samples(struct ms_sample high, struct ms_sample low, struct pool *pool)
{
	for (size_t i = 0; i < high.count; i++)
		MS_TRY(ms_vec_push(&pool->members, (struct pooled){ .value = high.values[i] }));
	for (size_t i = 0; i < low.count; i++)
		MS_TRY(ms_vec_push(&pool->members,
				   (struct pooled){ .value = low.values[i], .is_low = true }));
	struct pooled *members = pool->members.items;
	size_t count = pool->members.count;
	if (count)
		qsort(members, count, sizeof *members, compare_doubles);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && members[end].value == members[first].value)
			end++;
		for (size_t i = first; i < end; i++) {
			members[i].rank = first + 1 + end;
			pool->low_ranks += members[i].is_low ? members[i].rank : 0;
			pool->low_count += members[i].is_low;
		}
		double ties = (double)(end - first);
		pool->tie_cubes += ties * ties * ties - ties;
	}
	return NULL;
}

/* Deals the members, lowest first, to the two samples. chance[k][s] is the chance that k have gone
 * to the low one, with ranks that add up to s more than the k lowest do. That sum never falls, so
 * deals that pass `slack`, the observed one, can be dropped. */
static struct ms_error *exact_tail(const struct pool *pool, size_t slack, double *p)
{
	const struct pooled *members = pool->members.items;
	size_t count = pool->members.count, wanted = pool->low_count, width = slack + 1;
	MS_AUTO_VEC(double) table = { 0 };
	MS_TRY(ms_vec_resize(&table, (wanted + 1) * width));
	double *chance = table.items;
	chance[0] = 1;
	for (size_t i = 0; i < count; i++) {
		size_t least = wanted > count - i ? wanted - (count - i) : 0;
		for (size_t k = i < wanted ? i + 1 : wanted; k-- > least;) {
			double taken = (double)(wanted - k) / (double)(count - i);
			double *from = chance + k * width, *to = from + width;
			size_t step = members[i].rank - members[k].rank;
			for (size_t s = 0; s + step < width; s++)
				to[s + step] += from[s] * taken;
			for (size_t s = 0; s < width; s++)
				from[s] *= 1 - taken;
		}
	}
	*p = 0;
	for (size_t s = 0; s < width; s++)
		*p += chance[wanted * width + s];
	return NULL;
}

static double normal_tail(double z)
{
	return erfc(z / M_SQRT2) / 2;
}

struct ms_error *ms_mann_whitney(struct ms_sample high, struct ms_sample low,
				 struct ms_rank_test *out)
{
	MS_AUTO_FREE struct pool pool = { 0 };
	MS_TRY(pool_samples(high, low, &pool));
	double m = (double)low.count, n = (double)high.count, total = m + n;
	double u = n * m - ((double)pool.low_ranks - m * (m + 1)) / 2;
	out->superiority = u / (n * m);

	size_t slack = pool.low_ranks;
	for (size_t k = 0; k < pool.low_count; k++)
		slack -= pool.members.items[k].rank;
	double cells = m * (double)slack;
	if (cells <= MAX_EXACT_CELLS && cells * n <= MAX_EXACT_WORK) {
		MS_TRY(exact_tail(&pool, slack, &out->p));
	} else {
		double variance = n * m / 12 * (total + 1 - pool.tie_cubes / (total * (total - 1)));
		out->p = normal_tail((u - n * m / 2 - 0.5) / sqrt(variance));
	}
	out->p = fmin(1, fmax(out->p, DBL_MIN));
	return NULL;
}

struct weighted {
	double p_by_weight; /* first, for compare_doubles */
	double weight;	    /* its own; then with that of all later ones */
	size_t index;
};

struct ms_error *ms_holm(double *p, const double *weights, size_t count)
{
	MS_AUTO_VEC(struct weighted) tests = { 0 };
	MS_TRY(ms_vec_resize(&tests, count + 1));
	struct weighted *order = tests.items;
	for (size_t i = 0; i < count; i++) {
		double weight = weights ? weights[i] : 1;
		order[i] = (struct weighted){ p[i] / weight, weight, i };
	}
	qsort(order, count, sizeof *order, compare_doubles);
	for (size_t i = count; i--;)
		order[i].weight += order[i + 1].weight;
	double adjusted = 0;
	for (size_t i = 0; i < count; i++) {
		adjusted = fmin(1, fmax(adjusted, order[i].p_by_weight * order[i].weight));
		p[order[i].index] = adjusted;
	}
	return NULL;
}

/* The z that has this tail, which is at most a half. */
static double normal_deviate(double tail)
{
	double low = 0, high = 40;
	while (high - low > 1e-9) {
		double middle = (low + high) / 2;
		*(normal_tail(middle) > tail ? &low : &high) = middle;
	}
	return low;
}

size_t ms_runs_needed(double superiority, double alpha)
{
	if (superiority <= 0.5)
		return MS_RUNS_MAX;
	double z = normal_deviate(alpha) + normal_deviate(1 - POWER), lead = superiority - 0.5;
	return (size_t)fmin(MS_RUNS_MAX, ceil(z * z / (6 * lead * lead)));
}
