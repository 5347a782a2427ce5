#include "analysis/gate/proposal.h"

#include <math.h>

#include "analysis/gate/rule.h"

enum {
	MAX_NAMES = 3, /* rules for one quantity */
	RANGES = 3,
	MIN_COUNT_MARGIN = 5,
	HUNDREDTHS = 100
};

#define MIN_MARGIN 0.25
#define STEADY_MARGIN 0.02
#define MIN_USEFUL_SHARE 0.1

/* clang-format off */
static const char *const usual[] = {
	"mmu(10ms)", "mmu(100ms)", "mmu(100ms, all)", "mmu(1s, all)",
	"mmu(10ms, stw)", "mmu(100ms, stw)", "mmu(1s, stw)", "pause.max", "pause.total",
	"locks.wait", "locks.contentions", "locks.acquisitions", "lock(*).wait", "locks.hold.max",
	"busy_threads", "pass(*).running", "pass(*).gc", "pass(*).lock_wait", "deadlocks", "inversions",
};
/* clang-format on */

struct ms_error *ms_proposal_start(struct ms_proposal *out)
{
	*out = (struct ms_proposal){ 0 };
	MS_TRY(ms_vec_resize(&out->quantities, MS_COUNT_OF(usual)));
	for (size_t i = 0; i < MS_COUNT_OF(usual); i++)
		MS_TRY(ms_quantity_parse(usual[i], &out->quantities.items[i])
			       ?: ms_measure_quantity(&out->measured, &out->quantities.items[i]));
	return NULL;
}

static double round_up(double value, int digits)
{
	double step = value < 1 ? 1 : pow(10, fmax(0, floor(log10(value)) + 1 - digits));
	return ceil(value / step) * step;
}

static double propose_limit(const struct ms_proposed_rule *rule, size_t runs, int64_t floor_ns)
{
	enum ms_scale scale = rule->quantity->field->scale;
	if (ms_subjects[rule->quantity->subject].any_run)
		return rule->most;
	if (scale == MS_SCALE_MEAN)
		return floor((rule->least -
			      fmax(RANGES * (rule->most - rule->least), rule->least * MIN_MARGIN)) *
			     HUNDREDTHS) /
		       HUNDREDTHS;
	double cost = scale == MS_SCALE_SHARE ? 1 - rule->least : rule->most;
	double range = rule->most - rule->least;
	double margin = fmax(RANGES * range, runs < MS_STEADY_RUNS ? cost : cost * MIN_MARGIN);
	if (scale == MS_SCALE_SHARE) {
		margin = fmax(margin, (double)floor_ns / (double)rule->quantity->window_ns);
		return floor((1 - cost - margin) * HUNDREDTHS) / HUNDREDTHS;
	}
	if (scale == MS_SCALE_NS)
		return round_up(cost + fmax(margin, (double)floor_ns), 2);
	if (range == 0 && runs >= MS_STEADY_RUNS &&
	    rule->quantity->field->needs & MS_SEES_ACQUISITIONS)
		return round_up(cost * (1 + STEADY_MARGIN), 3);
	return round_up(cost + fmax(margin, MIN_COUNT_MARGIN), 2);
}

static int largest_first(const void *left, const void *right)
{
	const struct ms_proposed_rule *a = left, *b = right;
	return (a->least < b->least) - (a->least > b->least)
		       ?: (a->name > b->name) - (a->name < b->name);
}

/* A floor under busy threads is for a program that could become serial. */
static bool is_useful(const struct ms_proposed_rule *rule)
{
	enum ms_scale scale = rule->quantity->field->scale;
	return scale == MS_SCALE_SHARE ? rule->limit >= MIN_USEFUL_SHARE
				       : scale != MS_SCALE_MEAN || rule->limit > 1;
}

static bool holds_despite_doubt(const struct ms_proposed_rule *rule,
				const struct ms_measured_row *row)
{
	double sign = rule->quantity->field->scale == MS_SCALE_SHARE ? -1 : 1;
	for (size_t run = 0; run < row->column->missing[MS_CANDIDATE].count; run++) {
		double doubt = row->doubts[MS_CANDIDATE][run];
		if (doubt > 0 && doubt > sign * (rule->limit - row->values[MS_CANDIDATE][run]))
			return false;
	}
	return true;
}

/* A name earns a rule of its own only if it matters in every run. */
static struct ms_error *propose(struct ms_proposal *proposal, struct ms_measured_column *column,
				int64_t floor_ns)
{
	bool has_rows = ms_quantity_has_rows(column->quantity);
	size_t first = proposal->rules.count, runs = column->missing[MS_CANDIDATE].count;
	MS_CLEANUP(ms_measured_row_close) struct ms_measured_row row;
	MS_TRY(ms_measured_row_open(&row, column));
	while (ms_measured_row_next(&row)) {
		struct ms_sample seen = ms_known_values(&row, MS_CANDIDATE);
		if (has_rows == (row.name == MS_NONE) || !seen.count || seen.count < runs ||
		    (has_rows && seen.values[0] <= (double)floor_ns))
			continue;
		struct ms_proposed_rule rule = { .quantity = column->quantity,
						 .name = row.name,
						 .least = seen.values[0],
						 .most = seen.values[runs - 1] };
		rule.limit = propose_limit(&rule, runs, floor_ns);
		if (is_useful(&rule) && holds_despite_doubt(&rule, &row))
			MS_TRY(ms_vec_push(&proposal->rules, rule));
	}
	size_t added = proposal->rules.count - first;
	if (added > 1)
		qsort(proposal->rules.items + first, added, sizeof *proposal->rules.items,
		      largest_first);
	proposal->rules.count = first + (added < MAX_NAMES ? added : MAX_NAMES);
	return NULL;
}

static bool counts_only_pauses(const struct ms_quantity *quantity)
{
	return quantity->window_ns && quantity->causes == MS_CAUSE_BIT(MS_CAUSE_STW);
}

/* A rule on pauses alone only stands in where there can be none on all of the collector's work. */
static bool is_redundant(const struct ms_proposal *proposal, const struct ms_quantity *quantity)
{
	ms_vec_each (rule, &proposal->rules)
		if (rule->quantity->window_ns && !counts_only_pauses(rule->quantity))
			return counts_only_pauses(quantity);
	return false;
}

struct ms_error *ms_proposal_finish(struct ms_proposal *proposal, int64_t floor_ns)
{
	const struct ms_missing_data *slightest = NULL;
	ms_vec_each (column, &proposal->measured.columns) {
		if (is_redundant(proposal, column->quantity))
			continue;
		const struct ms_missing_data *missing = ms_worst_missing(column, MS_CANDIDATE);
		if (!missing)
			MS_TRY(propose(proposal, column, floor_ns));
		else if (!slightest || missing->level < slightest->level)
			slightest = missing;
	}
	if (proposal->rules.count)
		return NULL;
	return ms_error_new(MS_ERR_FORMAT, "these runs give nothing to base a budget on. %s",
			    ms_string(&proposal->measured.symbols, slightest ? slightest->why : 0));
}

void ms_proposal_free(struct ms_proposal *proposal)
{
	ms_measurements_free(&proposal->measured);
	ms_vec_each (quantity, &proposal->quantities)
		ms_quantity_free(quantity);
	ms_vec_free(&proposal->quantities);
	ms_vec_free(&proposal->rules);
}
