#include "analysis/curve.h"

#include "base/duration.h"
#include "base/sort.h"

#define CURVE_POINTS 160
#define QUANTILE_POINTS 48

size_t ms_default_cause_sets(const struct ms_trace *trace, unsigned sets[MS_MAX_CAUSE_SETS])
{
	size_t count = 0;
	if (trace->observed & MS_CAUSES_GC)
		sets[count++] = MS_CAUSES_GC;
	if (trace->observed & (count ? MS_CAUSE_BIT(MS_CAUSE_LOCK) : MS_CAUSES_ALL))
		sets[count++] = MS_CAUSES_ALL;
	return count;
}

int64_t ms_default_window_ns(const struct ms_trace *trace)
{
	int64_t window_ns = 10 * MS_MS;
	while (window_ns > 1 && window_ns > trace->duration_ns / 10)
		window_ns /= 10;
	return window_ns;
}

struct length {
	int64_t ns;
};

static struct ms_error *add_points(const struct ms_trace *trace,
				   const struct ms_utilization *utilization,
				   const int64_t *extra_ns, size_t extra_count,
				   struct ms_curve *out)
{
	int64_t grid_ns[CURVE_POINTS];
	size_t grid_count = ms_window_grid(trace, CURVE_POINTS, grid_ns);
	MS_AUTO_VEC(struct length) lengths = { 0 };
	for (size_t i = 0; i < grid_count + extra_count; i++) {
		int64_t ns = i < grid_count ? grid_ns[i] : extra_ns[i - grid_count];
		if (ns > 0 && ns <= trace->duration_ns)
			MS_TRY(ms_vec_push(&lengths, (struct length){ ns }));
	}
	MS_TRY(ms_vec_sort_by(&lengths, ns));
	out->from_ns = grid_count ? grid_ns[0] : 0;

	MS_AUTO_VEC(int64_t) windows_ns = { 0 };
	ms_vec_each (length, &lengths)
		if (length == lengths.items || length->ns != length[-1].ns)
			MS_TRY(ms_vec_push(&windows_ns, length->ns));
	size_t count = windows_ns.count;
	if (!count)
		return NULL;
	MS_AUTO_VEC(double) figures = { 0 };
	MS_TRY(ms_vec_resize(&figures, 2 * count));
	double *mmu = figures.items, *bmu = figures.items + count;
	MS_TRY(ms_mmu_curve(utilization, windows_ns.items, count, mmu, bmu));
	for (size_t i = 0; i < count; i++)
		MS_TRY(ms_vec_push(&out->points,
				   (struct ms_curve_point){ windows_ns.items[i], mmu[i], bmu[i] }));
	return NULL;
}

static struct ms_error *add_quantiles(const struct ms_utilization *utilization,
				      struct ms_curve *curve)
{
	size_t count = curve->points.count;
	size_t stride = count / QUANTILE_POINTS + 1;
	for (size_t i = 0; i < count; i++) {
		int64_t window_ns = curve->points.items[i].window_ns;
		if (i % stride && i + 1 < count && window_ns > curve->from_ns)
			continue;
		const double q[] = { 0.01, 0.1 };
		double at[MS_COUNT_OF(q)];
		MS_TRY(ms_window_quantiles(utilization, window_ns, q, MS_COUNT_OF(q), at));
		MS_TRY(ms_vec_push(&curve->quantiles,
				   (struct ms_quantile_point){ window_ns, at[0], at[1] }));
	}
	return NULL;
}

struct ms_error *ms_curve_build(const struct ms_trace *trace,
				const struct ms_utilization *utilization, const int64_t *extra_ns,
				size_t extra_count, struct ms_curve *out)
{
	*out = (struct ms_curve){ 0 };
	MS_TRY(add_points(trace, utilization, extra_ns, extra_count, out));
	return add_quantiles(utilization, out);
}

void ms_curve_free(struct ms_curve *curve)
{
	ms_vec_free(&curve->points);
	ms_vec_free(&curve->quantiles);
}
