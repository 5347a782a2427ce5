#!/usr/bin/env bash
# What locks are called, which line is shown for them, and how they are matched across runs.
# shellcheck disable=SC2016 source=tests/cli/recording.sh
. "$(dirname "$0")/recording.sh"

# place TEXT: the line of the target that has it.
place() {
	echo "lock_names.c:$(grep -nF "$1" "$SOURCE_DIR/tests/targets/lock_names.c" | cut -d : -f 1)"
}

test_the_locks_of_one_function_are_rows_of_their_own() {
	local index log
	index=$(place 'init(&store->index') log=$(place 'init(&store->log')
	record_target lock_names two
	expect_json locks.json '[.locks[] | select(.name != "malloc arena") | [.label, .contentions]] | sort == [
		["mutex created in open_store (\($index))", 1], ["mutex created in open_store (\($log))", 2],
		["shared (created at \($index))", 0], ["shared (created at \($log))", 0]]' \
		--arg index "$index" --arg log "$log"
	local command
	for command in locks report; do
		mutscope $command mutscope.trace >text
		expect_text text "mutex created in open_store ($log)"
		expect_text text 'fold (lock_names.c:'
		expect_no_text text ev_mutex_release
	done
	tr '\n' ' ' <text >sentences
	expect_text sentences 'one lock wait (mutex created in open_store)'
}

test_rules_and_metrics_go_by_the_name_that_lasts() {
	record_target lock_names two
	expect_status 0 mutscope check mutscope.trace --rule 'lock(open_store).contentions == 3'
	mutscope export --format prometheus mutscope.trace >metrics
	expect_equal "$(grep 'contentions_total.*open_store' metrics)" 'mutscope_lock_contentions_total{lock="open_store"} 3'
}

test_stripped_locks_are_told_apart_by_their_code() {
	need objcopy
	objcopy --strip-all "$TARGETS/lock_names" server
	expect_status 0 mutscope record -- ./server two
	analyze
	expect_json locks.json '[.locks[] | select(.contentions > 0)] | (map(.contentions) | sort) == [1, 2] and
		all(.name == "lock in server" and (.label | test("^mutex created at server[+]0x")))'
	mutscope locks mutscope.trace >text
	expect_no_text text start_thread
	expect_no_text text libc
}

test_a_new_lock_at_an_old_address_has_its_own_name() {
	local mode
	for mode in contended full; do
		record_target --locks=$mode lock_names replaced
		expect_lock 'old index' '.contentions == 0'
		expect_lock fold '.instances == 2 and .contentions == 2 and .acquisitions == 4'
		expect_lock reads_old '.acquisitions == 1'
		expect_lock reads_new '.acquisitions == 1'
	done
}

record_versions() {
	mutscope record -o before.trace -- "$TARGETS/lock_names" before
	mutscope record -o after.trace -- "$TARGETS/lock_names" after
}

test_diff_follows_a_lock_that_a_change_renames() {
	record_versions
	mutscope diff --json after.trace --baseline before.trace >diff.json
	expect_json diff.json '[.locks[] | select(.figure == "acquisitions") |
		[.name, .other_names, .baseline.median, .candidate.median]] | sort ==
		[["audit", [], 0, 1], ["intern", ["fold"], 1, 2]]'
	mutscope diff after.trace --baseline before.trace >text
	expect_text text 'in other runs, mutex first taken in fold'
	expect_no_text text gone
}

test_a_rule_follows_a_lock_that_a_change_renames() {
	record_versions
	local name
	for name in intern fold; do
		expect_status 0 mutscope check after.trace --baseline before.trace \
			--rule "lock($name).acquisitions <= baseline + 100%"
	done
	expect_status 1 mutscope check after.trace --rule 'lock(intern).wait <= 1ms'
	expect_text stdout 'fold (lock_names.c:'
	expect_text stderr 'In runs with no lock named intern'
	expect_status 3 mutscope check before.trace --baseline after.trace --rule 'lock(audit).wait <= 1s'
}

run_tests "$@"
