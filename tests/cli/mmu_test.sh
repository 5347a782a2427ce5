#!/usr/bin/env bash
# `mutscope mmu` and `mutscope report`, as users run them.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

# Over 100 ms, two pauses of 10 ms that are 10 ms apart.
two_pauses() {
	printf '%s\n' start_ms,duration_ms 0,0 10,10 30,10 100,0 >in.csv
}

# Over 100 ms, a pause, and a wait of one of two threads that begins inside it.
two_threads() {
	printf '%s\n' start_ms,duration_ms,cause,thread 0,0,lock,idle 10.001,4,stw, \
		12.001,8,lock,busy 100,0,stw, >in.csv
}

# So many stalls are swept on two threads.
test_each_cause_has_its_share_of_many_stalls() {
	awk 'BEGIN { print "start_ms,duration_ms,cause,thread"; print "0,0,stw,"
		for (t = 0; t < 100000; t += 10) print t ",1,stw,\n" t ",3,assist,a\n" t + 2 ",4,sweep,a"
		print "100000,0,stw," }' >in.csv
	expect_status 0 mutscope mmu in.csv --json --window 1s
	expect_json stdout '.windows[0] | .mmu == 0.4 and (.worst[0].lost | [.stw, .assist, .sweep]) == [0.1, 0.2, 0.3]'
}

test_a_wider_window_can_be_worse() {
	two_pauses
	expect_status 0 mutscope mmu in.csv --json --window 10ms,20ms,30ms,100ms,101ms
	expect_json stdout '.schema == 1 and .duration_ns == 100000000'
	expect_json stdout '.include == ["stw", "assist", "sweep", "background"]'
	expect_json stdout '[.windows[].mmu] == [0, 0.5, 0.333333333333333, 0.8, null]'
	expect_json stdout '[.windows[].bmu] == [.windows[0, 2, 2, 3, 4].mmu]'
	expect_json stdout '.windows[4].worst == [] and any(.notes[]; test("longer than the trace"))'
}

test_worst_windows_are_disjoint_and_earliest_first() {
	two_pauses
	expect_status 0 mutscope mmu in.csv --json --window 20ms --worst 9
	expect_json stdout '[.windows[0].worst[] | [.start_ns, .utilization, .lost]] ==
		[[0, 0.5, { stw: 0.5 }], [20000000, 0.5, { stw: 0.5 }]]'
	expect_status 0 mutscope mmu in.csv --json --window 5ms --from 25ms
	expect_json stdout '.windows[0].worst[0].start_ns == 30000000'
}

test_worst_windows_have_an_edge_on_a_step() {
	printf '%s\n' start_ms,duration_ms 0,0 10,10 100,0 >in.csv
	expect_status 0 mutscope mmu in.csv --json --window 25ms,95ms --worst 9
	expect_json stdout '[.windows[] | [.worst[].start_ns]] == [[10000000], [0]]'
}

test_one_window_inside_a_pause_is_enough() {
	two_pauses
	expect_status 0 mutscope mmu in.csv
	expect_text stdout "Worst window of 10 ms"
	expect_no_text stdout "Worst window of 1 ms"
	expect_status 0 mutscope mmu in.csv --window 1ms,10ms
	expect_text stdout "Worst window of 1 ms"
}

test_the_next_command_keeps_the_number_of_threads() {
	two_threads
	expect_status 0 mutscope report in.csv --threads 8
	expect_text stdout "--worst 5 --threads 8"
}

test_quantiles() {
	two_pauses
	# Of 80 ms of positions, 30 are at one half, and 10 rise from there to 1.
	expect_status 0 mutscope mmu in.csv --json --window 20ms --quantiles 0,0.375,0.4375,90%
	expect_json stdout '[.windows[0].quantiles[].utilization] == [0.5, 0.5, 0.75, 1]'
	expect_status 0 mutscope mmu in.csv --window 20ms --quantiles 0.4375
	expect_text stdout p43.75
	expect_text stdout 75.0%
}

test_threads_share_the_loss_and_the_assumption_is_stated() {
	two_threads
	expect_status 0 mutscope mmu in.csv --json --window 10ms --include all
	expect_json stdout '.assumed_threads == 2 and (.windows[0].mmu | near(0.3; 1e-12))'
	expect_json stdout '.windows[0].worst[0].lost == { stw: 0.4, lock: 0.3 }'
	expect_status 0 mutscope mmu in.csv --window 10ms --include all
	expect_text stdout 'assumes that the 2 threads'
	expect_status 0 mutscope mmu in.csv --json --window 10ms --include all --threads 6
	expect_json stdout '.assumed_threads == 6 and .windows[0].mmu == 0.5'
	expect_status 0 mutscope mmu in.csv --json --window 10ms --include all --per-thread
	expect_json stdout '.windows[0] | .mmu == 0 and .worst[0].thread.name == "busy"'
	expect_status 0 mutscope mmu in.csv --json --window 10ms
	expect_json stdout '.assumed_threads == null and .windows[0].mmu == 0.6'
}

test_what_was_not_observed_is_null() {
	two_pauses
	expect_status 0 mutscope mmu in.csv --json --window 10ms --include lock --quantiles 0.5
	expect_json stdout '(.unobserved | map_values(type)) == {lock: "string"} and (.notes | length) == 1'
	expect_json stdout '.windows[0] | [.mmu, .bmu, .quantiles[0].utilization] == [null, null, null]'
	local input
	for input in pprof/mutex.pb.gz logs/jdk17-zgc-gc.log.zst; do
		expect_status 0 mutscope mmu "$DATA/$input"
		expect_text stdout 'is not known'
		expect_status 0 mutscope report "$DATA/$input"
		expect_no_text stdout 'No GC pause'
		expect_no_text stdout 'Nothing that was observed'
		expect_status 0 mutscope report "$DATA/$input" --json
		expect_json stdout '.pauses.count == null and .mmu == null and (.warnings | length) > 0'
	done
}

test_coarse_timestamps_make_short_windows_approximate() {
	expect_status 0 mutscope mmu "$DATA/logs/jdk17-g1-gc.log.zst" --window 500us,1s
	expect_text stdout 'approximate'
	expect_status 0 mutscope mmu "$DATA/logs/jdk17-g1-gc.log.zst" --window 500us,1s --json
	expect_json stdout '[.windows[].coarse] == [true, false]'
	expect_status 0 mutscope mmu "$DATA/logs/jdk17-g1-gc.log.zst" --window 1s
	expect_no_text stdout 'approximate'
}

test_default_windows_suit_the_trace() {
	two_pauses
	expect_status 0 mutscope mmu in.csv --json
	expect_json stdout '[.windows[].window_ns] == [1e6, 1e7, 1e8]'
	printf '%s\n' start_s,duration_s 0,3 5000,1 >in.csv
	expect_status 0 mutscope mmu in.csv --json
	expect_json stdout '[.windows[].window_ns] == [1e8, 1e9, 1e10, 1e11, 1e12]'
	printf '%s\n' start_ns,duration_ns 7,0 >in.csv
	expect_status 0 mutscope mmu in.csv
	expect_text stdout 'is not known'
	expect_status 0 mutscope report in.csv
}

test_bad_flags() {
	two_pauses
	expect_error 2 'not above 0' mutscope mmu in.csv --window 0
	expect_error 2 'nonsense' mutscope mmu in.csv --include nonsense
	expect_error 2 'not a share' mutscope mmu in.csv --quantiles 2
	expect_error 2 'at most' mutscope mmu in.csv --worst 2000000000
	expect_error 2 'threads' mutscope report in.csv --threads 2000000000
}

test_report_figures() {
	two_threads
	expect_status 0 mutscope report in.csv --json
	expect_json stdout '.format == "csv" and .duration_ns == 1e8 and .complete and .warnings == []'
	expect_json stdout '.dropped_events == 0 and (.findings | length) > 1'
	expect_json stdout '.pauses | [.count, .total_ns, .max_ns, .p50_ns, .p99_ns] == [2, 4e6, 4e6, 0, 4e6]'
	expect_json stdout '.locks | [.acquisitions, .contentions, .wait_ns] == [null, null, null]'
	expect_json stdout '[.locks.top, .stalls.assist.labels, .worst_window["locks", "holders"]] | unique == [null]'
	expect_json stdout '.mmu[1] | [.window_ns, .gc, .all, .worst_thread] == [1e7, 0.6, 0.3, 0]'
	expect_json stdout '.worst_window | .window_ns == 1e7 and .start_ns == 10001000'
}

test_the_commands_that_a_report_suggests_work() {
	local name="it's a.csv" line
	two_threads
	mv in.csv "$name"
	expect_status 0 mutscope report "$name" --from 1ms
	line=$(grep '^  mutscope mmu ' stdout)
	eval "$line --json" >next.json
	expect_json next.json '.duration_ns == 99e6 and (.windows[0].mmu | near(0.3; 1e-12))'
}

test_a_report_fits_a_screen() {
	local input
	for input in go/go126-procs.trace.zst jfr/jdk21-parallel.jfr.zst pprof/mutex.pb.gz \
		logs/jdk17-g1-safepoint.log.zst logs/node20-workers-verbose.log.zst; do
		expect_status 0 mutscope report - <"$DATA/$input"
		(($(wc -l <stdout) <= 60 && $(wc -L <stdout) <= 120)) || fail "too large: $(cat stdout)"
		expect_text stdout 'Next:'
	done
}

# So many stalls and lengths are shared between two threads, and one length is not.
test_quantiles_of_several_lengths_are_those_of_each_alone() {
	awk 'BEGIN { print "start_us,duration_us"; for (i = 0; i < 40000; i++) print i * 97 "," i * i % 89 }' >in.csv
	local window
	for window in 200us 3ms 1s 200us,3ms,1s; do
		mutscope mmu in.csv --window $window --quantiles 0.01,0.5 --json | jq -c '.windows[].quantiles'
	done >figures
	expect_equal "$(sort -u figures | wc -l)" 3
	expect_equal "$(tail -n 3 figures)" "$(head -n 3 figures)"
}

run_tests "$@"
