#include <math.h>

#include "analysis/gate/statistics.h"
#include "unit/support.h"

#define SAMPLE(...)                                                                                \
	(struct ms_sample)                                                                         \
	{                                                                                          \
		(double[]){ __VA_ARGS__ }, sizeof((double[]){ __VA_ARGS__ }) / sizeof(double)      \
	}

static void assert_near(double got, double wanted, double tolerance)
{
	if (!(fabs(got - wanted) <= tolerance))
		fail_msg("got %.12g, not %.12g", got, wanted);
}

static struct ms_rank_test rank_test(struct ms_sample high, struct ms_sample low)
{
	struct ms_rank_test test;
	assert_ok(ms_mann_whitney(high, low, &test));
	return test;
}

static void published_examples(void **state)
{
	(void)state;
	/* Hollander and Wolfe's permeability constants, the example of R's wilcox.test: W = 35. */
	struct ms_rank_test test =
		rank_test(SAMPLE(0.80, 0.83, 1.89, 1.04, 1.45, 1.38, 1.91, 1.64, 0.73, 1.46),
			  SAMPLE(1.15, 0.88, 0.90, 0.74, 1.21));
	assert_near(test.p, 0.1272, 0.00005);
	assert_near(test.superiority, 35.0 / 50, 1e-12);
	/* The example of SciPy's mannwhitneyu, whose two-sided p is 0.1111. */
	assert_near(2 * rank_test(SAMPLE(19, 22, 16, 29, 24), SAMPLE(20, 11, 17, 12)).p, 0.1111,
		    0.00005);
	/* StatXact's blood pressures, which have ties. */
	assert_near(rank_test(SAMPLE(94, 108, 110, 90),
			      SAMPLE(80, 94, 85, 90, 90, 90, 108, 94, 78, 105, 88))
			    .p,
		    0.0542, 0.00005);
}

/* The p of n values a side in which the lower side wins `u` pairs. */
static double p_of_u(size_t n, size_t u)
{
	double high[256], low[256];
	for (size_t i = 0; i < n; i++) {
		size_t wins = u < n ? u : n;
		high[i] = (double)i + 1;
		low[i] = (double)wins + (double)(i + 1) / (double)(n + 1);
		u -= wins;
	}
	return rank_test((struct ms_sample){ high, n }, (struct ms_sample){ low, n }).p;
}

/* The usual table of the largest U that is significant at 0.05, one-sided. */
static void published_critical_values(void **state)
{
	(void)state;
	static const size_t table[][2] = {
		{ 3, 0 },  { 4, 1 },  { 5, 4 },	  { 6, 7 },   { 7, 11 },
		{ 8, 15 }, { 9, 21 }, { 10, 27 }, { 15, 72 }, { 20, 138 }
	};
	for (size_t i = 0; i < MS_COUNT_OF(table); i++) {
		assert_true(ms_is_significant(p_of_u(table[i][0], table[i][1])));
		assert_false(ms_is_significant(p_of_u(table[i][0], table[i][1] + 1)));
	}
}

static int doubled_u(const double *values, size_t count, unsigned high_set)
{
	int u = 0;
	for (size_t i = 0; i < count; i++)
		for (size_t j = 0; j < count; j++)
			if (high_set >> i & 1 && !(high_set >> j & 1))
				u += (values[i] > values[j]) + (values[i] >= values[j]);
	return u;
}

static void ties_agree_with_trying_every_deal(void **state)
{
	(void)state;
	uint64_t seed = test_seed();
	for (int trial = 0; trial < 300; trial++) {
		size_t high = 1 + random_below(&seed, 6), count = high + 1 + random_below(&seed, 6);
		double values[12];
		int64_t distinct = 1 + random_below(&seed, 12);
		for (size_t i = 0; i < count; i++)
			values[i] = (double)random_below(&seed, distinct);
		int observed = doubled_u(values, count, (1U << high) - 1), deals = 0, extreme = 0;
		for (unsigned set = 0; set < 1U << count; set++) {
			if ((size_t)__builtin_popcount(set) != high)
				continue;
			deals++;
			extreme += doubled_u(values, count, set) >= observed;
		}
		struct ms_rank_test test =
			rank_test((struct ms_sample){ values, high },
				  (struct ms_sample){ values + high, count - high });
		assert_near(test.p, (double)extreme / deals, 1e-12);
		assert_near(test.superiority, observed / 2.0 / (double)(high * (count - high)),
			    1e-12);
	}
}

static void large_samples_follow_the_normal_curve(void **state)
{
	(void)state;
	static const size_t sizes[] = { 60, 250 }; /* counted, and approximated */
	for (size_t i = 0; i < MS_COUNT_OF(sizes); i++) {
		double n = (double)sizes[i], deviation = sqrt(n * n * (2 * n + 1) / 12);
		assert_near(p_of_u(sizes[i], (size_t)(n * n / 2 - 1.645 * deviation)), 0.05, 0.001);
	}
}

static void holm_steps_down(void **state)
{
	(void)state;
	double p[] = { 0.01, 0.04, 0.03, 0.005 }, adjusted[] = { 0.03, 0.06, 0.06, 0.02 };
	assert_ok(ms_holm(p, NULL, MS_COUNT_OF(p)));
	for (size_t i = 0; i < MS_COUNT_OF(p); i++)
		assert_near(p[i], adjusted[i], 1e-12);

	double weighted[] = { 0.01, 0.016, 0.5 };
	assert_ok(ms_holm(weighted, (double[]){ 1, 8, 1 }, MS_COUNT_OF(weighted)));
	assert_near(weighted[1], 0.016 * 10 / 8, 1e-12);
	assert_near(weighted[0], 0.01 * 2, 1e-12);
	assert_near(weighted[2], 0.5, 1e-12);
}

static void medians_and_sample_sizes(void **state)
{
	(void)state;
	assert_near(ms_median(SAMPLE(9, 1, 4)), 4, 0);
	assert_near(ms_median(SAMPLE(9, 1, 4, 2)), 3, 0);
	/* (1.645 + 0.842)^2 / (6 * 0.25^2) = 16.5 */
	assert_int_equal(ms_runs_needed(0.75, 0.05), 17);
	assert_int_equal(ms_runs_needed(0.5, 0.05), MS_RUNS_MAX);
	for (int family = 1; family < 100000; family *= 3)
		assert_true(
			ms_is_significant(family * p_of_u(ms_runs_needed(1, 0.05 / family), 0)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(published_examples),
		cmocka_unit_test(published_critical_values),
		cmocka_unit_test(ties_agree_with_trying_every_deal),
		cmocka_unit_test(large_samples_follow_the_normal_curve),
		cmocka_unit_test(holm_steps_down),
		cmocka_unit_test(medians_and_sample_sizes),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
