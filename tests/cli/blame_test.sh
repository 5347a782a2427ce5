#!/usr/bin/env bash
# Blame goes to the code that is at fault, and says what delayed it.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=tests/cli/recording.sh
. "$(dirname "$0")/recording.sh"

test_quick_readers_do_not_take_a_slow_ones_blame() {
	local mode
	for mode in contended full; do
		record_target --locks=$mode culprits slow_reader
		expect_lock index_lock 'leads == ["reads_slowly"] and .wait_ns > 1e7'
	done
}

test_a_reader_is_not_blamed_for_the_time_before_it_came() {
	record_target culprits late_reader
	expect_lock index_lock '(leads | sort) == ["late_reader", "reads_slowly"] and
		share("late_reader") >= 3e7 and share("reads_slowly") >= 1e7'
}

test_a_writer_that_gives_up_blames_the_slow_reader() {
	record_target culprits writer_gives_up
	expect_lock index_lock 'leads == ["reads_slowly"] and .timed_out_waits == 1'
}

# The waiter is kept from running while another thread takes the lock for 60 ms.
test_a_waiter_that_is_slow_to_run_is_told_from_a_slow_holder() {
	record_target blame barge
	expect_lock table_lock '.waking_ns >= 6e7 and .wait_ns - .waking_ns >= 3e7'
	mutscope locks mutscope.trace >text
	grep -q 'of that while a woken waiter had yet to run' text || fail "$(cat text)"
}

test_a_preempted_holder_agrees_with_the_kernel() {
	record_target culprits preempted
	expect_lock log_lock '$own[0].ready_ns as $ready | .wait_ns as $wait | $ready > 2e8 and
		.holder_ready_ns > 0.8 * $ready and .holder_ready_ns <= $ready + ($wait - 5e8) + 5e7 and
		.holders[0].holder_ready_ns == .holder_ready_ns and .holder_io_ns < $wait / 10' \
		--slurpfile own stdout
	mutscope report mutscope.trace | tr '\n' ' ' >text
	grep -q 'Of the waiting for this lock, .* while the holder waited for a CPU' text ||
		fail "$(cat text)"
}

test_a_holder_that_syncs_agrees_with_the_kernel() {
	record_target culprits syncs
	expect_lock log_lock '.wait_ns as $wait | .holder_io_ns | near($own[0].blocked_ns; $wait / 4)' \
		--slurpfile own stdout
}

# go_shares FILE: each of the program's functions' share of the blame.
go_shares() {
	mutscope locks "$DATA/go/$1" --json | jq '
		[.locks[] | select(.kind != "runtime").holders[]] | (map(.blame_ns) | add) as $all
		| group_by(.stack | map(.function | select(startswith("main.")))[0])
		| map({(.[0].stack | map(.function | select(startswith("main.")))[0]):
			((map(.blame_ns) | add) / $all)}) | add'
}

test_go_blame_agrees_with_the_mutex_profile_of_the_same_run() {
	local scene
	for scene in convoy instances nested; do
		go_shares "$scene.trace.zst" >trace.json
		go_shares "$scene.pb.gz" >profile.json
		expect_json trace.json '. as $ours | $go[0] | to_entries[] | .value as $share
			| $ours[.key] // 0 | near($share; 0.01)' --slurpfile go profile.json
	done
}

test_go_blames_the_reader_behind_a_waiting_writer() {
	go_shares readers.trace.zst >trace.json
	expect_json trace.json '.["main.scan"] > 0.98'
}

test_what_a_go_trace_cannot_tell_of_a_holder_is_null() {
	mutscope locks "$DATA/go/convoy.trace.zst" --json >locks.json
	expect_json locks.json '.locks[0] | ., .holders[0] |
		[.waking_ns, .holder_ready_ns, .holder_io_ns] == [null, null, null] and .holder_gc_ns >= 0'
}

test_a_monitor_is_blamed_on_the_thread_that_owned_it() {
	local recording=$DATA/jfr/jdk21-parallel.jfr.zst
	mutscope locks "$recording" --json >locks.json
	expect_lock 'java.lang.Object in Mix' 'leads == ["thread main"]'
	expect_lock 'ReentrantLock in Mix' 'leads == [null] and .holder_gc_ns == null'
	mutscope export "$recording" --format folded --by holder >stacks
	expect_text stacks 'thread main'
}

test_zgc_has_allocation_stalls_and_a_standstill() {
	need gnuplot
	local log=$DATA/logs/jdk25-zgcstall-safepoint.log.zst
	mutscope report "$log" >text
	expect_text text 'Allocation stalls'
	mutscope plot "$log" -o mmu.svg
	expect_text mmu.svg 'longest standstill 1.72 ms'
	! grep -q 'GC assist' text mmu.svg || fail 'they are called assists'
}

test_the_timeline_calls_a_collection_a_pause() {
	need gnuplot
	mutscope plot "$DATA/logs/jdk17-g1-safepoint.log.zst" --kind timeline --include all \
		-o timeline.svg --keep-data data
	expect_equal "$(sort -nk3 data/timeline-columns.tsv | tail -1 | cut -f4)" stw
}

# No processor sweeps and clears the 16 MB that the program refills in 0.1 ms.
test_boehms_lazy_sweeping_is_timed() {
	need_part GC
	mutscope record -- "$BUILD_DIR/tests/targets/gc_sweeps" >refilling_ns
	mutscope export --format csv mutscope.trace |
		awk -F, -v most="$(cat refilling_ns)" '$6 == "lazy sweep" { sum += $2 }
			END { print sum, most; exit !(sum > 1e5 && sum <= most) }'
	expect_status 0 mutscope check mutscope.trace --rule 'time.gc <= 1h' --rule 'mmu(1ms, sweep) >= 0%'
}

test_boehm_does_not_take_the_collectors_data_for_roots() {
	need_part GC
	mutscope record -- "$BUILD_DIR/tests/targets/gc_roots" >roots
	expect_text roots libc.so
	expect_no_text roots libmutscope.so
}

test_no_rule_passes_over_sweeping_that_was_not_timed() {
	need_part GC
	mutscope record -- "$BUILD_DIR/tests/targets/gc_sweeps" hidden >/dev/null
	mutscope report mutscope.trace >text
	expect_text text 'Sweeping is a lower bound'
	expect_status 3 mutscope check mutscope.trace --rule 'mmu(10ms, sweep) >= 1%'
	expect_status 3 mutscope check mutscope.trace --rule 'time.gc <= 1h'
	expect_status 0 mutscope check mutscope.trace --rule 'pause.max <= 1h'
}

test_a_rule_allows_for_boehms_marking_steps() {
	need_part GC
	GC_MARKERS=1 mutscope record -- "$BUILD_DIR/tests/targets/gc_steps"
	expect_status 0 mutscope mmu mutscope.trace
	expect_no_text stdout 'Incremental marking'
	GC_MARKERS=1 mutscope record -- "$BUILD_DIR/tests/targets/gc_steps" incremental
	expect_status 0 mutscope mmu mutscope.trace
	expect_text stdout 'Incremental marking'
	expect_status 3 mutscope check mutscope.trace \
		--rule "time.gc <= $(mutscope report --json mutscope.trace | jq .time.gc_ns)ns"
	expect_text stdout 'does not say'
}

run_tests "$@"
