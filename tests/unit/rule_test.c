#include "analysis/gate/rule.h"
#include "base/duration.h"
#include "unit/support.h"

static const struct ms_rule *parse(struct ms_budget *budget, const char *line)
{
	size_t before = budget->rules.count;
	assert_ok(ms_budget_add(budget, line));
	assert_int_equal(budget->rules.count, before + 1);
	return &budget->rules.items[before];
}

static void bounds(void **state)
{
	(void)state;
	static const struct {
		const char *line;
		enum ms_comparison comparison;
		bool has_baseline;
		double limit, percent;
	} cases[] = {
		{ "mmu(10ms) >= 0.5", MS_AT_LEAST, false, 0.5, 0 },
		{ "mmu(100ms, all)>80%", MS_ABOVE, false, 0.8, 0 },
		{ "utilization( 10ms , p0.1 ) >= .6", MS_AT_LEAST, false, 0.6, 0 },
		{ "\tpause.max <= 1.5 ms # why", MS_AT_MOST, false, 1.5e6, 0 },
		{ "pause.p99.9 < 250us", MS_BELOW, false, 250e3, 0 },
		{ "locks.wait == 0", MS_EQUAL, false, 0, 0 },
		{ "locks.acquisitions <= 1,200,000", MS_AT_MOST, false, 1.2e6, 0 },
		{ "locks.wait <= baseline", MS_AT_MOST, true, 0, 0 },
		{ "locks.wait<=baseline+25%", MS_AT_MOST, true, 0, 25 },
		{ "locks.wait <= baseline + 2ms", MS_AT_MOST, true, 2e6, 0 },
		{ "locks.wait <= baseline + 0 floor 2ms", MS_AT_MOST, true, 0, 0 },
		{ "mmu(1s) >= baseline - 5%", MS_AT_LEAST, true, 0, -5 },
		{ "mmu(1s) >= baseline - 0.05", MS_AT_LEAST, true, -0.05, 0 },
		{ "order a < b", MS_EQUAL, false, 0, 0 },
	};
	MS_CLEANUP(ms_budget_free) struct ms_budget budget = { 0 };
	for (size_t i = 0; i < MS_COUNT_OF(cases); i++) {
		const struct ms_rule *rule = parse(&budget, cases[i].line);
		if (rule->comparison != cases[i].comparison || rule->limit != cases[i].limit ||
		    rule->has_baseline != cases[i].has_baseline ||
		    rule->percent != cases[i].percent)
			fail_msg("%s", cases[i].line);
	}
}

static void names(void **state)
{
	(void)state;
	static const char *const cases[][2] = {
		{ "lock( symbol_table* ).wait <= 1s", "symbol_table*" },
		{ "lock(ns::Pool<int, 2>::get(long)).wait <= 1s", "ns::Pool<int, 2>::get(long)" },
		{ "lock(main.(*T).Run).wait <= 1s", "main.(*T).Run" },
		{ "lock(f::{lambda#1}).wait <= 1s # one", "f::{lambda#1}" },
		{ "lock(\" a) #\\\" \").wait <= 1s", " a) #\\\" " },
		{ "pass('dead code').gc <= 1s", "dead code" },
		{ "order 'a < b'<c # ranks", "a < b" },
	};
	MS_CLEANUP(ms_budget_free) struct ms_budget budget = { 0 };
	for (size_t i = 0; i < MS_COUNT_OF(cases); i++)
		assert_string_equal(parse(&budget, cases[i][0])->quantity.globs.items[0],
				    cases[i][1]);
	const struct ms_rule *rule = parse(&budget, "  order a < b* <c  # ranks");
	assert_string_equal(rule->text, "order a < b* <c");
	assert_int_equal(rule->quantity.globs.count, 3);
}

static void windows(void **state)
{
	(void)state;
	MS_CLEANUP(ms_budget_free) struct ms_budget budget = { 0 };
	assert_int_equal(parse(&budget, "bmu(1s) >= 0")->quantity.causes, MS_CAUSES_GC);
	const struct ms_quantity *quantity =
		&parse(&budget, "utilization(2ms, p5, gc, lock, per-thread) >= 0")->quantity;
	assert_int_equal(quantity->window_ns, 2 * MS_MS);
	assert_true(quantity->percent == 5 && quantity->per_thread);
	assert_int_equal(quantity->causes, MS_CAUSES_GC | MS_CAUSE_BIT(MS_CAUSE_LOCK));
	assert_int_equal(quantity->named_causes, MS_CAUSE_BIT(MS_CAUSE_LOCK));
}

static void mistakes(void **state)
{
	(void)state;
	static const char *const cases[][2] = {
		{ "puase.max <= 1ms",
		  "column 1: 'puase' is not a quantity; did you mean 'pause'?" },
		{ "locks.wiat <= 1ms", "column 7: 'wiat' is not a figure of 'locks'; did you mean "
				       "'wait'?" },
		{ "lock(é).hold.mx <= 1ms", "column 9: 'hold.mx'" },
		{ "pause.biggest <= 1ms", "the nearest is" },
		{ "mmu(10ms, lcok) >= 0.5",
		  "column 11: 'lcok' is not a cause; did you mean 'lock'?" },
		{ "locks.wait <= basline + 5%", "column 15: 'basline'" },
		{ "locks.wait <= baseline flor 1ms", "did you mean 'floor'?" },
		{ "locks(a).wait <= 1s", "did you mean 'lock(NAME)'?" },
		{ "lock.wait <= 1s", "did you mean 'locks'?" },
		{ "pause.max = 1ms", "column 11: expected one of" },
		{ "pause.max <=",
		  "column 13: expected a duration such as 20ms, but the rule ends" },
		{ "pause.max <= 20", "column 14: '20' is not a duration" },
		{ "pause.max <= 20%", "expected a duration" },
		{ "pause.max <= -1ms", "expected a duration" },
		{ "pause.max <= 1ms 2ms", "column 18: expected the end" },
		{ "pause.p101 <= 1ms", "column 7" },
		{ "pause.count <= 5ms", "expected a count" },
		{ "pause.count <= 1e3", "expected a count" },
		{ "pause.count <= 2.000", "whole number" },
		{ "pause.count <= 1.5", "whole number" },
		{ "pause.count <= 99999999999999999999", "expected a count" },
		{ "mmu(10ms) >= 80", "at most 1" },
		{ "mmu(0) >= 0.5", "longer than 0" },
		{ "mmu(10ms >= 0.5", "column 10: expected ')'" },
		{ "utilization(10ms) >= 0.5", "expected a percentile" },
		{ "mmu(1s) >= baseline - 101%", "at most 100%" },
		{ "lock().wait <= 1s", "expected a name" },
		{ "lock(\"a).wait <= 1s", "column 6: this quote is never closed" },
		{ "order a", "expected '<'" },
		{ "order a > b", "expected '<'" },
		{ "order a < # b", "expected a name" },
	};
	MS_CLEANUP(ms_budget_free) struct ms_budget budget = { 0 };
	for (size_t i = 0; i < MS_COUNT_OF(cases); i++)
		assert_fails_with(ms_budget_add(&budget, cases[i][0]), cases[i][1]);
	assert_ok(ms_budget_add(&budget, "  # a comment"));
	assert_ok(ms_budget_add(&budget, ""));
	assert_int_equal(budget.rules.count, 0);
}

static void limits(void **state)
{
	(void)state;
	static char line[MS_RULE_MAX_BYTES + 2];
	MS_CLEANUP(ms_budget_free) struct ms_budget budget = { 0 };
	memset(line, 'x', MS_RULE_MAX_BYTES + 1);
	assert_fails_with(ms_budget_add(&budget, line), "a rule is at most 65536 bytes");
	for (int i = 0; i < MS_BUDGET_MAX_RULES; i++)
		parse(&budget, "deadlocks == 0");
	assert_fails_with(ms_budget_add(&budget, "deadlocks == 0"), "at most 10000 rules");
	line[0] = '#';
	struct ms_error *err = NULL;
	for (int i = 0; i < MS_BUDGET_MAX_BYTES / MS_RULE_MAX_BYTES && !err; i++)
		err = ms_budget_add(&budget, line);
	assert_fails_with(err, "a budget is at most 16 MiB");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bounds),   cmocka_unit_test(names),  cmocka_unit_test(windows),
		cmocka_unit_test(mistakes), cmocka_unit_test(limits),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
