#include "analysis/mmu/positions.h"

/* What a census costs, measured in pauses that an edge could have slid over instead. */
enum {
	PART_COST = 24,
	PAUSE_COST = 16
};

static struct ms_span starts_of(const struct ms_series *series, int64_t window_ns)
{
	return (struct ms_span){ series->life.start_ns, series->life.end_ns - window_ns };
}

static size_t census_saving(const struct ms_part *part)
{
	size_t pauses = ms_part_pauses(part);
	return pauses > PART_COST ? pauses - PART_COST : 0;
}

/* For the series of one process. */
static bool census_pays(const struct ms_series *first, const struct ms_series *end,
			int64_t window_ns)
{
	size_t saving = 0;
	for (const struct ms_series *series = first; series < end; series++) {
		if (!series->pauses || ms_span_ns(series->life) <= window_ns)
			continue;
		struct ms_part part =
			ms_part_first(series, starts_of(series, window_ns), window_ns);
		do
			saving += census_saving(&part);
		while (ms_part_next(&part));
		if (saving > PAUSE_COST * series->pauses->steps.pieces.count)
			return true;
	}
	return false;
}

static struct ms_error *add_stretch(struct ms_positions *positions, const struct ms_series *series,
				    struct ms_span starts)
{
	if (!ms_span_ns(starts))
		return NULL;
	return ms_vec_push(&positions->stretches, (struct ms_stretch){ series, starts });
}

static struct ms_error *add_series(struct ms_positions *positions, const struct ms_series *series,
				   bool has_census)
{
	struct ms_span rest = starts_of(series, positions->window_ns);
	if (!has_census || !series->pauses || !ms_span_ns(rest))
		return add_stretch(positions, series, rest);
	struct ms_part part = ms_part_first(series, rest, positions->window_ns);
	do {
		if (!census_saving(&part))
			continue;
		MS_TRY(add_stretch(positions, series,
				   (struct ms_span){ rest.start_ns, part.starts.start_ns }));
		MS_TRY(ms_census_add(&positions->census, &part));
		rest.start_ns = part.starts.end_ns;
	} while (ms_part_next(&part));
	return add_stretch(positions, series, rest);
}

struct ms_error *ms_positions_list(const struct ms_utilization *utilization, int64_t window_ns,
				   struct ms_positions *out)
{
	*out = (struct ms_positions){ .window_ns = window_ns };
	const struct ms_series *series = ms_utilization_series(utilization);
	for (size_t first = 0, end = 0; first < utilization->series_count;) {
		while (end < utilization->series_count &&
		       series[end].process == series[first].process)
			end++;
		bool has_census = census_pays(series + first, series + end, window_ns);
		for (; first < end; first++)
			MS_TRY(add_series(out, &series[first], has_census));
	}
	return ms_census_seal(&out->census);
}

void ms_positions_free(struct ms_positions *positions)
{
	ms_vec_free(&positions->stretches);
	ms_census_free(&positions->census);
}
