#!/usr/bin/env bash
# `check` and `diff` on commands that are recorded.
# shellcheck disable=SC2016 source=tests/cli/recording.sh
. "$(dirname "$0")/recording.sh"

SCENES=$TARGETS/lock_scenes

test_the_sides_take_turns_and_print_to_stderr() {
	mkdir tmp
	TMPDIR=$PWD/tmp expect_status 0 mutscope check --json --runs 3 --rule 'locks.wait <= baseline' \
		--baseline-command 'echo old' -- echo new
	expect_equal "$(grep -v warning stderr | xargs)" "old new old new old new"
	expect_json stdout '.verdict == "pass" and (.runs | map_values(length)) == {candidate: 3, baseline: 3}'
	expect_equal "$(ls -A tmp)" ""
}

test_the_baselines_shell_makes_way_for_a_simple_command() {
	expect_status 0 mutscope check --runs 1 --rule 'deadlocks == 0' \
		--baseline-command "sh -c 'cat /proc/\$PPID/comm; true'" -- true
	expect_equal "$(grep -v warning stderr)" mutscope
}

test_a_command_that_fails_is_an_error() {
	expect_error 2 "run 1: the command failed with status 7" \
		mutscope check --rule 'deadlocks == 0' -- sh -c 'exit 7'
	expect_error 2 "baseline run 1: the command failed with status 3" \
		mutscope check --rule 'deadlocks == 0' --baseline-command 'true && exit 3' -- true
	expect_error 2 "cannot run ./absent" mutscope check --rule 'deadlocks == 0' -- ./absent
	expect_error 2 "need a command" mutscope check --rule 'deadlocks == 0' --runs 2 some.trace
}

test_an_interruption_ends_the_runs() {
	"$MUTSCOPE" check --runs 100 --rule 'deadlocks == 0' -- sh -c 'echo ready; exec sleep 600' 2>log &
	local pid=$! status=0
	wait_until grep -qs ready log
	kill -TERM "$pid"
	wait "$pid" || status=$?
	expect_equal "$status $(grep -c ready log)" "143 1"
}

test_a_wait_is_blamed_on_its_holder() {
	expect_status 1 mutscope check --json --rule 'locks.wait <= 1ms' --rule 'lock(t*).wait <= 1ms' \
		--rule 'pass(cse).lock_wait <= 1ms' --rule 'pass(pipeline).lock_blame <= 1ms' \
		--rule 'lock(*).hold.max <= 1ms' -- "$SCENES" wait
	expect_json stdout '.rules[] | .verdict == "fail" and .stack[0].function == "rehash" and
		(.details | test("table_lock"))'
}

test_a_name_must_match_a_lock_contended_or_not() {
	expect_status 3 mutscope check --json --rule 'lock(graph_lock).contentions == 0' \
		--rule 'lock(grahp_lock).contentions == 0' -- "$SCENES" wait
	expect_json stdout '[.rules[].verdict] == ["pass", "inconclusive"] and
		(.rules[1].reason | test("mean .graph_lock"))'
}

test_a_deadlock_in_one_run_counts() {
	expect_status 1 mutscope check --runs 3 --rule 'deadlocks == 0' -- \
		sh -c 'if mkdir first; then exec "$0" deadlock; fi 2>/dev/null' "$SCENES"
	expect_text stdout "graph_then_table"
}

test_a_timeout_decides_nothing_by_itself() {
	expect_status 3 mutscope check --timeout 200ms --rule 'locks.wait <= 1h' -- sleep 600
	expect_text stdout "timeout"
	expect_status 3 mutscope check --timeout 1ns --rule 'locks.wait <= 1h' -- sleep 600
	expect_text stdout "timeout"
}

test_lock_order_needs_full_mode_and_gets_it() {
	local rules=(--rule 'inversions == 0' --rule 'order graph_lock < table_lock')
	expect_status 1 mutscope check "${rules[@]}" -- "$SCENES" inversion
	expect_text stdout "2 of 2 rules broken"
	expect_text stdout "table_then_graph"
	expect_status 0 mutscope check --rule 'inversions == 0' --rule 'order outer_lock < [gt]*' \
		-- "$SCENES" gated
	expect_status 0 mutscope check --keep-traces kept --rule 'deadlocks == 0' -- "$SCENES" inversion
	expect_status 3 mutscope check "${rules[@]}" kept/run-1.trace
	expect_text stdout "2 of 2 rules undecided"
}

test_a_wide_glob_does_not_swallow_a_later_rank() {
	expect_status 1 mutscope check --json --rule 'order * < table_lock' --rule 'order * < table*' \
		-- "$SCENES" inversion
	expect_json stdout '[.rules[].verdict] == ["fail", "inconclusive"] and
		(.rules[1].reason | test("another rank"))'
}

test_a_lock_of_the_baseline_alone_is_said_to_be_gone() {
	expect_status 3 mutscope check --runs 1 --rule 'lock(outer_lock).wait <= baseline' \
		--baseline-command "'$SCENES' gated" -- "$SCENES" inversion
	expect_text stdout "Only the baseline has a lock that matches 'outer_lock'"
}

test_a_timeout_mentions_a_deadlock_that_no_rule_asks_about() {
	local timeout
	for timeout in 200ms 2s 20s; do
		expect_status 3 mutscope check --timeout "$timeout" --rule 'locks.wait <= 1h' -- \
			sh -c '"$0" deadlock && touch reached; exec sleep 600' "$SCENES"
		[[ ! -e reached ]] || break
	done
	expect_text stdout "It had a deadlock"
}

test_an_unobserved_process_cannot_pass() {
	expect_status 3 mutscope check --rule 'locks.wait <= 1h' -- \
		sh -c '"$0" wait; env -i "$0" wait; true' "$SCENES"
	expect_status 0 mutscope check --rule 'locks.wait <= 1h' --rule 'pause.max <= 1h' -- \
		sh -c '"$0" wait; true' "$SCENES"
}

test_a_suggested_budget_reads_back() {
	touch run-4.trace
	mutscope check --suggest --runs 3 --keep-traces . -- "$SCENES" wait >budget 2>warnings
	expect_text warnings "run-4.trace, and any trace numbered after it, is not from these runs"
	expect_text budget "lock(table_lock).wait <= "
	expect_text budget "deadlocks == 0"
	expect_status 0 mutscope check --budget budget run-2.trace
}

test_diff_matches_holders_by_name() {
	mutscope check --runs 4 --keep-traces . --rule 'deadlocks == 0' \
		--baseline-command "'$SCENES' gated" -- "$SCENES" wait
	expect_status 0 mutscope diff --json run-?.trace --baseline baseline-?.trace
	expect_json stdout '.holders | length == 1 and (.[0] | .name == "table_lock" and
		.stack[0].function == "rehash" and .baseline.max == 0 and .significant)'
	expect_status 0 mutscope diff run-?.trace --baseline baseline-?.trace
	expect_text stdout "table_lock, held by rehash"
}

run_tests "$@"
