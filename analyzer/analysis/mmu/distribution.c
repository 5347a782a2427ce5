/* distribution.c: how utilization is spread over all positions of a window.
 * .mixture: between two stops of a slide the time that a window keeps changes linearly, so those
 *           positions spread evenly over a range of values, or all have the same one. The whole
 *           distribution is thus a list of changes: of density, and point masses.
 * .twice:   a first pass finds the bin of each quantile, and a second keeps only the changes in
 *           those bins. So the answer is exact, and memory does not grow with the positions.
 * .zoomed:  long windows all keep nearly the same, and would fill one bin. So the bins are laid
 *           where a sample expects the quantiles, and the outer two take all the rest. If a
 *           quantile turns out to be in one of those, the first pass is done again over all
 *           values.
 * .shared:  positions in the shared counts leave no changes here, but can be counted below any
 *           limit. Only threads have those, and all their changes lie on whole nanoseconds, so a
 *           search for the limit ends.
 */
#include <math.h>
#include <string.h>

#include "analysis/mmu/per_thread/window_counts.h"
#include "analysis/mmu/slide.h"
#include "analysis/mmu/windows.h"
#include "base/root_search.h"
#include "base/search.h"
#include "base/sort.h"

enum {
	QUANTILE_BINS = 4096,
	BATCH = 128
};

/* A double cannot hold most shares, so a mass this close below the one wanted reaches it. */
#define NEARLY (1 - 0x1p-52L)

/* As a share of the window: a double can tell the values within such a bin apart. */
#define FINEST_BIN 0x1p-40

/* Masses are nanoseconds of positions; densities are mass for each nanosecond kept. */
struct change {
	int64_t order; /* the bits of `kept_ns`, which sort as it does */
	double kept_ns;
	long double mass, density;
};

struct bin {
	long double mass, density; /* its own, and what it hands on; then the sums before it */
	ms_area inner_mass; /* more of its own: of moves that stay within it, which most do */
	bool wanted;
};

/* The bins that the stops of a range fell in. */
struct reach {
	uint32_t first_bin, last_bin;
};

struct tally {
	struct ms_positions positions;
	long double bin_ns;
	double origin_ns, bins_per_ns;
	double edge_slack; /* this far below a bin's edge, in bins, a value is on it */
	double least_kept_ns, most_kept_ns;
	ms_area slid;
	long double total; /* with the shared counts */
	MS_VEC(struct bin) bins;
	MS_VEC(struct reach) reaches; /* by range */
	bool collecting;
	MS_VEC(struct change) changes;
	struct ms_map change_of;
};

static void tally_free(struct tally *tally)
{
	ms_positions_free(&tally->positions);
	ms_vec_free(&tally->bins);
	ms_vec_free(&tally->reaches);
	ms_vec_free(&tally->changes);
	ms_map_free(&tally->change_of);
}

static size_t bin_of(const struct tally *tally, double kept_ns)
{
	double bin = (kept_ns - tally->origin_ns) * tally->bins_per_ns + tally->edge_slack;
	return (size_t)(int64_t)ms_min(ms_max(bin, 0), (double)(int64_t)(tally->bins.count - 1));
}

static long double bin_start(const struct tally *tally, size_t bin)
{
	return tally->origin_ns + tally->bin_ns * (int64_t)bin;
}

static struct ms_error *collect(struct tally *tally, struct change change)
{
	memcpy(&change.order, &change.kept_ns, sizeof change.order);
	const uint64_t *index = ms_map_find(&tally->change_of, (uint64_t)change.order);
	if (!index) {
		MS_TRY(ms_map_put(&tally->change_of, (uint64_t)change.order, tally->changes.count));
		return ms_vec_push(&tally->changes, change);
	}
	tally->changes.items[*index].mass += change.mass;
	tally->changes.items[*index].density += change.density;
	return NULL;
}

/* The window at a stop of the slide. */
struct stop {
	int64_t start_ns;
	double kept_ns;
	size_t bin;
};

MS_ALWAYS_INLINE struct ms_error *add_change(struct tally *tally, const struct stop *stop,
					     long double mass, long double density)
{
	struct bin *bin = &tally->bins.items[stop->bin];
	if (tally->collecting)
		return bin->wanted
			       ? collect(tally, (struct change){ 0, stop->kept_ns, mass, density })
			       : NULL;
	bin->mass += mass + density * (bin_start(tally, stop->bin + 1) - stop->kept_ns);
	bin->density += density;
	return NULL;
}

static struct ms_error *add_move(struct tally *tally, const struct stop *from,
				 const struct stop *to, int64_t weight)
{
	struct bin *bins = tally->bins.items;
	int64_t way_ns = to->start_ns - from->start_ns;
	if (tally->collecting && !bins[from->bin].wanted && !bins[to->bin].wanted)
		return NULL;
	if (!tally->collecting && from->bin == to->bin) {
		bins[to->bin].inner_mass += (ms_area)way_ns * weight;
		return NULL;
	}
	long double mass = (long double)way_ns * weight;
	if (from->kept_ns == to->kept_ns)
		return add_change(tally, to, mass, 0);
	long double density = mass / ((long double)to->kept_ns - from->kept_ns);
	MS_TRY(add_change(tally, from, 0, density));
	return add_change(tally, to, 0, -density);
}

static struct ms_error *add_range(struct tally *tally, size_t index, struct ms_slide *slide)
{
	const struct ms_start_range *range = &tally->positions.ranges.items[index];
	const struct ms_series *series = &tally->positions.series[range->series];
	int64_t window_ns = tally->positions.window_ns;
	MS_TRY(ms_slide_begin(slide, series, range->starts, window_ns));
	struct stop from = { .start_ns = range->starts.start_ns };
	double least_ns = (double)window_ns, most_ns = 0;
	/* Stops are found in batches, since a processor waits for the bin of one before the next.
	 */
	for (size_t count = BATCH; count == BATCH;) {
		struct stop stops[BATCH];
		for (count = 0; count < BATCH && ms_slide_next(slide); count++) {
			double kept_ns =
				(double)window_ns - ms_area_ns(slide->lost, series->own.scale);
			stops[count] =
				(struct stop){ slide->start_ns, kept_ns, bin_of(tally, kept_ns) };
			least_ns = ms_min(least_ns, kept_ns);
			most_ns = ms_max(most_ns, kept_ns);
		}
		for (const struct stop *to = stops; to < stops + count; from = *to++)
			if (to->start_ns > from.start_ns)
				MS_TRY(add_move(tally, &from, to, range->weight));
	}
	tally->least_kept_ns = ms_min(tally->least_kept_ns, least_ns);
	tally->most_kept_ns = ms_max(tally->most_kept_ns, most_ns);
	tally->reaches.items[index] = (struct reach){ (uint32_t)bin_of(tally, least_ns),
						      (uint32_t)bin_of(tally, most_ns) };
	return NULL;
}

/* The first pass. It leaves in each bin the mass below it, and the density at its start. */
static struct ms_error *fill_bins(struct tally *tally, size_t count, double origin_ns,
				  double span_ns)
{
	tally->origin_ns = origin_ns;
	tally->bin_ns = (long double)span_ns / count;
	tally->bins_per_ns = (double)count / span_ns;
	tally->least_kept_ns = (double)tally->positions.window_ns;
	tally->slid = tally->bins.count = 0;
	MS_TRY(ms_vec_resize(&tally->bins, count));
	MS_TRY(ms_vec_resize(&tally->reaches, tally->positions.ranges.count));
	MS_CLEANUP(ms_slide_free) struct ms_slide slide = { 0 };
	for (size_t i = 0; i < tally->positions.ranges.count; i++)
		MS_TRY(add_range(tally, i, &slide));
	ms_vec_each (range, &tally->positions.ranges)
		tally->slid += (ms_area)ms_span_ns(range->starts) * range->weight;
	tally->total = (long double)(tally->slid + tally->positions.counts.total);
	struct bin sums = { 0 };
	ms_vec_each (bin, &tally->bins) {
		struct bin own = *bin;
		*bin = sums;
		sums.mass += own.mass + (long double)own.inner_mass + sums.density * tally->bin_ns;
		sums.density += own.density;
	}
	return NULL;
}

/* By how much a mass is more than a share of the total. */
static long double excess(const struct tally *tally, long double mass, double q)
{
	return mass - q * tally->total * NEARLY;
}

static long double mass_below_bin(struct tally *tally, size_t bin)
{
	return tally->bins.items[bin].mass +
	       ms_window_counts_below(&tally->positions.counts, (int64_t)bin_start(tally, bin))
		       .mass;
}

/* Its ends are the bin in which the mass reaches a share of the total, and the next. */
static struct ms_root_search bin_reaching(struct tally *tally, double q)
{
	int64_t end = (int64_t)bin_of(tally, (double)tally->positions.window_ns) + 1;
	struct ms_root_search search = { .low = { 0, excess(tally, 0, q) },
					 .high = { end, excess(tally, tally->total, q) } };
	for (int64_t bin; ms_root_next(&search, &bin);)
		ms_root_take(&search, bin, excess(tally, mass_below_bin(tally, (size_t)bin), q));
	return search;
}

static size_t first_change(const struct tally *tally, size_t bin)
{
	return ms_first_where(i, 0, tally->changes.count,
			      tally->changes.items[i].kept_ns >= bin_start(tally, bin));
}

/* For a limit within a bin whose changes were collected, or at its end. */
static struct ms_position_count count_below(struct tally *tally, size_t bin, int64_t limit_ns)
{
	struct ms_position_count count = ms_window_counts_below(&tally->positions.counts, limit_ns);
	const struct bin *before = &tally->bins.items[bin];
	count.mass += before->mass + before->density * (limit_ns - bin_start(tally, bin));
	count.density += before->density;
	for (size_t i = first_change(tally, bin); i < tally->changes.count; i++) {
		const struct change *change = &tally->changes.items[i];
		long double way_ns = (long double)limit_ns - change->kept_ns;
		if (way_ns <= 0)
			break;
		count.mass += change->mass + change->density * way_ns;
		count.density += change->density;
	}
	return count;
}

static double kept_by_searching(struct tally *tally, struct ms_root_search search, double q)
{
	size_t bin = (size_t)search.low.at;
	search.low.at = (int64_t)bin_start(tally, bin);
	search.high.at = ms_min((int64_t)bin_start(tally, bin + 1), tally->positions.window_ns + 1);
	search.is_straight = true;
	for (int64_t ns; ms_root_next(&search, &ns);)
		ms_root_take(&search, ns, excess(tally, count_below(tally, bin, ns).mass, q));
	int64_t limit_ns = search.high.at;
	struct ms_position_count count = count_below(tally, bin, limit_ns);
	if (count.density <= 0 || excess(tally, count.mass - count.density, q) >= 0)
		return (double)(limit_ns - 1);
	return (double)(limit_ns - fmaxl(count.mass - q * tally->total, 0) / count.density);
}

static double kept_by_walking(const struct tally *tally, size_t index, double q)
{
	const struct change *changes = tally->changes.items;
	long double wanted = q * tally->total, at_ns = bin_start(tally, index);
	long double mass = tally->bins.items[index].mass,
		    density = tally->bins.items[index].density;
	long double end_ns = bin_start(tally, index + 1);
	for (size_t i = first_change(tally, index);
	     i < tally->changes.count && changes[i].kept_ns < end_ns; i++) {
		long double reached = mass + density * (changes[i].kept_ns - at_ns);
		if (reached * NEARLY > wanted) {
			end_ns = changes[i].kept_ns;
			break;
		}
		mass = reached + changes[i].mass;
		density += changes[i].density;
		at_ns = changes[i].kept_ns;
		if (mass >= wanted * NEARLY)
			return (double)at_ns;
	}
	return (double)(density > 0 ? fminl(at_ns + (wanted - mass) / density, end_ns) : at_ns);
}

static double kept_at_share(struct tally *tally, const struct ms_root_search *bin, double q)
{
	struct ms_window_counts *counts = &tally->positions.counts;
	/* Masses are rounded, so their sum cannot tell where the very last position lies. */
	if (q >= 1)
		return ms_max(tally->most_kept_ns, (double)ms_window_counts_most_kept_ns(counts));
	if (counts->total)
		return kept_by_searching(tally, *bin, q);
	double kept_ns = kept_by_walking(tally, (size_t)bin->low.at, q);
	return ms_max(tally->least_kept_ns, ms_min(kept_ns, tally->most_kept_ns));
}

struct values {
	double low_ns, high_ns;
};

/* The least and the most are found by other means. */
static bool has_bin(double q)
{
	return q > 0 && q < 1;
}

/* A power of two that is more than this. */
static double power_above(double value)
{
	return ldexp(2, ilogb(value));
}

/* Where the samples put these quantiles, with room to spare. */
static struct values expected_values(const struct ms_positions *positions, const double *q,
				     size_t count)
{
	const double *samples = positions->samples.items, total = (double)positions->samples.count;
	struct values all = { (double)positions->window_ns, 0 };
	for (size_t i = 0; i < count; i++) {
		if (!has_bin(q[i]))
			continue;
		double rank = q[i] * total, error = 3 * sqrt(rank * (1 - q[i])) + 1;
		double low_ns = samples[(size_t)ms_max(rank - error, 0)];
		double high_ns = samples[(size_t)ms_min(rank + error, total - 1)];
		double spare_ns = high_ns - low_ns;
		all.low_ns = ms_min(all.low_ns, rank < 1 ? 0 : ms_max(low_ns - spare_ns, 0));
		all.high_ns = ms_max(all.high_ns, rank > total - 1 ? (double)positions->window_ns
								   : high_ns + spare_ns);
	}
	return all;
}

/* Lays the inner bins over some values, and finds each quantile's. Their width is a power of two,
 * so that their edges are exact, and whole nanoseconds if there are shared counts. */
static struct ms_error *find_bins(struct tally *tally, struct values values, const double *q,
				  size_t count, struct ms_root_search *bins, bool *are_inner)
{
	double window_ns = (double)tally->positions.window_ns;
	double bin_ns = power_above(ms_max((values.high_ns - values.low_ns) / (QUANTILE_BINS - 4),
					   window_ns * FINEST_BIN));
	bin_ns = tally->positions.counts.total ? ms_max(bin_ns, 1) : bin_ns;
	double origin_ns = ms_max(floor(values.low_ns / bin_ns) - 1, 0) * bin_ns;
	MS_TRY(fill_bins(tally, QUANTILE_BINS, origin_ns, bin_ns * QUANTILE_BINS));
	*are_inner = true;
	for (size_t i = 0; i < count; i++) {
		if (!has_bin(q[i]))
			continue;
		bins[i] = bin_reaching(tally, q[i]);
		int64_t bin = bins[i].low.at;
		tally->bins.items[bin].wanted = true;
		*are_inner &= (bin > 0 || origin_ns == 0) && bin < QUANTILE_BINS - 1;
	}
	return NULL;
}

/* The second pass, over the ranges that reach a wanted bin. */
static struct ms_error *collect_changes(struct tally *tally)
{
	uint32_t wanted_below[QUANTILE_BINS + 1] = { 0 };
	for (size_t i = 0; i < QUANTILE_BINS; i++)
		wanted_below[i + 1] = wanted_below[i] + tally->bins.items[i].wanted;
	tally->collecting = true;
	MS_CLEANUP(ms_slide_free) struct ms_slide slide = { 0 };
	for (size_t i = 0; i < tally->reaches.count; i++) {
		struct reach reach = tally->reaches.items[i];
		if (wanted_below[reach.last_bin + 1] > wanted_below[reach.first_bin])
			MS_TRY(add_range(tally, i, &slide));
	}
	return ms_vec_sort_by(&tally->changes, order);
}

static struct ms_error *narrow_down(struct tally *tally, const double *q, size_t count,
				    struct ms_root_search *bins)
{
	bool are_inner;
	MS_TRY(find_bins(tally, expected_values(&tally->positions, q, count), q, count, bins,
			 &are_inner));
	if (!are_inner)
		MS_TRY(find_bins(tally, (struct values){ 0, (double)tally->positions.window_ns }, q,
				 count, bins, &are_inner));
	return collect_changes(tally);
}

struct ms_error *ms_window_quantiles(const struct ms_utilization *utilization, int64_t window_ns,
				     const double *q, size_t count, double *out)
{
	for (size_t i = 0; i < count; i++)
		out[i] = NAN;
	if (!ms_utilization_fits(utilization, window_ns))
		return NULL;

	MS_CLEANUP(tally_free) struct tally tally = { 0 };
	MS_AUTO_VEC(struct ms_root_search) bins = { 0 };
	MS_TRY(ms_vec_resize(&bins, count));
	MS_TRY(ms_positions_list(utilization, window_ns, &tally.positions));
	bool has_mass = tally.positions.samples.count;
	if (has_mass)
		MS_TRY(narrow_down(&tally, q, count, bins.items));
	for (size_t i = 0; i < count; i++) {
		if (has_mass && q[i] > 0)
			out[i] = kept_at_share(&tally, &bins.items[i], q[i]) / (double)window_ns;
		else
			MS_TRY(ms_mmu_curve(utilization, &window_ns, 1, &out[i], NULL));
	}
	return NULL;
}

/* The mass in the shared counts up to the end of a bin, which may lie within a nanosecond. */
static long double counted_mass_through(struct tally *tally, size_t bin, size_t bins)
{
	struct ms_window_counts *counts = &tally->positions.counts;
	if (bin + 1 >= bins)
		return (long double)counts->total;
	ms_area end = (ms_area)tally->positions.window_ns * (bin + 1); /* times `bins` */
	int64_t limit_ns = (int64_t)((end + bins - 1) / bins);
	long double beyond_ns = (long double)((ms_area)limit_ns * bins - end) / bins;
	struct ms_position_count count = ms_window_counts_below(counts, limit_ns);
	return count.mass - count.density * beyond_ns;
}

static void add_counted_shares(struct tally *tally, size_t first_bin, size_t bins, double *shares)
{
	long double below = 0;
	for (size_t i = first_bin; below < (long double)tally->positions.counts.total; i++) {
		long double above = counted_mass_through(tally, i, bins);
		shares[i] += (double)((above - below) / tally->total);
		below = above;
	}
}

struct ms_error *ms_window_distribution(const struct ms_utilization *utilization, int64_t window_ns,
					size_t bins, double *shares)
{
	double mmu;
	MS_TRY(ms_mmu_curve(utilization, &window_ns, 1, &mmu, NULL));
	for (size_t i = 0; i < bins; i++)
		shares[i] = isnan(mmu) ? NAN : 0;
	if (isnan(mmu) || !bins)
		return NULL;

	/* Many positions may have a value such as 3/5, which is an edge but rounds to below it. */
	MS_CLEANUP(tally_free) struct tally tally = { .edge_slack = 1e-14 * (double)bins };
	MS_TRY(ms_positions_list(utilization, window_ns, &tally.positions));
	MS_TRY(fill_bins(&tally, bins, 0, (double)window_ns));
	if (tally.total == 0) {
		shares[bin_of(&tally, mmu * (double)window_ns)] = 1;
		return NULL;
	}
	for (size_t i = bin_of(&tally, tally.least_kept_ns);
	     i <= bin_of(&tally, tally.most_kept_ns); i++) {
		long double above =
			i + 1 < bins ? tally.bins.items[i + 1].mass : (long double)tally.slid;
		shares[i] = ms_max((double)((above - tally.bins.items[i].mass) / tally.total), 0);
	}
	add_counted_shares(&tally, bin_of(&tally, mmu * (double)window_ns), bins, shares);
	return NULL;
}
