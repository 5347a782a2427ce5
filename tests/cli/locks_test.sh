#!/usr/bin/env bash
# `locks` and `passes`, on recordings of scenes whose outcome is known.
# shellcheck disable=SC2016 source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

# scene NAME [RECORD_OPTION]...: records it as scene.trace.
scene() {
	mutscope record -o scene.trace "${@:2}" -- "$BUILD_DIR/tests/targets/lock_scenes" "$1"
}

test_locks_blames_the_holder_and_lists_quiet_locks() {
	scene wait
	mutscope locks scene.trace --json >locks.json
	expect_json locks.json '.schema == 1 and .deadlocks == [] and .inversions == null'
	expect_json locks.json '.locks[0] | .name == "table_lock" and .kind == "mutex" and
		.acquisitions == 2 and .contentions == 1 and .hold_ns == null and
		.wait_during_gc_ns >= 5e6 and .wait_ns > .wait_during_gc_ns and .max_wait_ns == .wait_ns and
		(.waiters | map([.stack[0].function, .count])) == [["look_up", 1]] and
		(.holders | map([.stack[0].function, .count])) == [["rehash", 1]] and
		.holders[0].blame_ns == .wait_ns'
	expect_json locks.json '.locks[] | select(.name == "graph_lock") | .contentions == 0'
	mutscope locks scene.trace --json --top 1 >top.json
	expect_json top.json '.locks | length == 1'

	mutscope locks scene.trace >text
	expect_text text "100%  rehash (lock_scenes.c:"
	expect_text text "--locks full"
	mutscope locks scene.trace --by holder >text
	expect_text text "rehash (lock_scenes.c:"
	expect_no_text text look_up
	mutscope locks scene.trace --by waiter >text
	expect_text text "look_up (lock_scenes.c:"
	expect_no_text text rehash
}

test_a_range_clips_the_wait_and_keeps_its_holder() {
	scene wait
	local start
	start=$(mutscope export scene.trace --format csv |
		awk -F, '$3 == "stw" { print $1 }')
	mutscope locks scene.trace --json --from "${start}ns" --to "$((start + 1000000))ns" >locks.json
	expect_json locks.json '.locks[0] | .wait_ns == 1e6 and .contentions == 1 and
		.acquisitions == null and .holders[0].stack[0].function == "rehash"'
	expect_json locks.json '.unobserved.acquisitions | contains("whole run")'
}

test_passes_say_who_paid_and_who_caused() {
	scene wait
	mutscope passes scene.trace --json >passes.json
	expect_json passes.json 'INDEX(.passes[]; .name) |
		keys == ["cse", "inline", "pipeline"] and all(.runs == 1 and .parallelism == 1) and
		.cse.lock_wait_ns > 5e6 and .cse.lock_wait_ns == .inline.lock_blame_ns and
		.cse.lock_blame_ns == 0 and .inline.lock_wait_ns == 0 and
		.cse.gc_ns == .inline.gc_ns and .cse.collections == 0 and .inline.collections == 1 and
		.pipeline.total_ns == .pipeline.self_ns + .inline.total_ns'
	expect_json passes.json '(.tree | map({(.name): [.children[].name]}) | add) ==
		{"pipeline": ["inline"], "cse": [], "(outside any pass)": []}'
	mutscope passes scene.trace >text
	expect_text text "  inline"
	expect_text text "(outside any pass)"
}

test_a_deadlock_is_found_in_the_default_mode() {
	scene deadlock
	mutscope locks scene.trace --json >locks.json
	expect_json locks.json '(.deadlocks | map(.locks | sort)) == [["graph_lock", "table_lock"]]'
	expect_json locks.json '.deadlocks[0].waits | .[0].owner == .[1].thread and .[1].owner == .[0].thread'
	mutscope locks scene.trace >text
	expect_text text "Deadlock: 2 threads"
	expect_text text "still held at the end by thread"
	mutscope report scene.trace >summary
	expect_text summary "(lock_scenes), which never released it"
	expect_text text "table_then_graph (lock_scenes.c:"
}

test_a_cycle_through_a_timed_wait_decides_nothing() {
	scene timed
	mutscope locks scene.trace --json >locks.json
	expect_json locks.json '.deadlocks == null and (.open_waits | length) == 2 and
		(.unobserved.deadlocks | contains("deadline"))'
	expect_status 3 mutscope check scene.trace --rule 'deadlocks == 0'
}

test_an_inversion_is_found_though_the_threads_never_met() {
	scene inversion --locks full
	mutscope locks scene.trace --json >locks.json
	expect_json locks.json '.deadlocks == [] and
		(.inversions | map(.locks)) == [["graph_lock", "table_lock"]] and
		any(.inversions[0].edges[1].stack[]; .function == "table_then_graph")'
	expect_json locks.json '.locks[] | select(.name == "graph_lock") |
		.holds == 2 and .hold_ns == ([.hold_sites[].hold_ns] | add)'
	mutscope locks scene.trace >text
	expect_text text "Lock order inversion: graph_lock -> table_lock -> graph_lock"

	scene gated --locks full
	mutscope locks scene.trace --json >locks.json
	expect_json locks.json '.inversions == []'
}

test_a_filter_that_matches_nothing_is_refused() {
	scene wait
	expect_error 2 "did you mean inline?" mutscope locks scene.trace --pass inlin
	expect_error 2 "(lock_scenes)" mutscope passes scene.trace --pid 1
	expect_error 2 "the trace is only" mutscope locks scene.trace --from 100h
}

test_what_was_not_observed_is_null() {
	printf 'start_ms,duration_ms\n1,2\n' >stalls.csv
	mutscope locks stalls.csv --json >locks.json
	expect_json locks.json '[.locks, .deadlocks, .inversions] == [null, null, null] and .unobserved.locks != null'
	mutscope passes stalls.csv --json >passes.json
	expect_json passes.json '[.passes, .tree] == [null, null] and .unobserved.passes != null'
	mutscope locks stalls.csv >text
	expect_text text "not observed"

	mutscope locks "$DATA/pprof/mutex.pb.gz" --json >locks.json
	expect_json locks.json '.locks[] | .waiters == null and .max_wait_ns == null and
		.wait_ns == ([.holders[].blame_ns] | add)'
}

run_tests "$@"
