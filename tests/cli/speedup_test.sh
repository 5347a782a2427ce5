#!/usr/bin/env bash
# `speedup`, the report's verdict and the rules on busy threads. A prediction needs an idle machine, so
# that is tested on a stored recording.
# shellcheck disable=SC2016 # jq and make have variables too
# shellcheck source=tests/cli/recording.sh
. "$(dirname "$0")/recording.sh"

GRAPHOPT=$BUILD_DIR/samples/graphopt/graphopt

# Splitting that lock is measured to save 35%.
test_graphopts_lock_is_predicted_to_save_a_third() {
	expect_status 0 mutscope speedup --json "$DATA/native/graphopt.trace" --cpus 2
	expect_json stdout '(.gains[0] | .name == "symbol_table" and (.gain | near(0.35; 0.08)) and .low < 0.35 and .high > 0.35),
		.critical_path[0].name == "cse", .serial_passes[0].name == "cse", (.scaling | map(.cpus) == [1, 2])'
	expect_status 0 mutscope report "$DATA/native/graphopt.trace"
	expect_text stdout 'Fix the lock symbol_table first'
}

test_a_program_that_has_become_serial_fails_the_gate() {
	need "$GRAPHOPT"
	local rules=(--rule 'busy_threads >= 1.3' --rule 'serial <= 80%' --rule 'pass(cse).running <= 1m')
	expect_status 0 mutscope check "${rules[@]}" -- "$GRAPHOPT" --symbols sharded --functions 40
	expect_status 1 mutscope check --json "${rules[@]}" -- "$GRAPHOPT" --threads 1 --functions 40
	expect_json stdout '[.rules[].verdict] == ["fail", "fail", "pass"]'
}

# Eight threads sleep at once, which needs no processor.
test_a_sleep_within_a_threads_own_stall_is_replayed() {
	local cause
	for cause in SWEEP ASSIST; do
		cc -I"$SOURCE_DIR/collectors" -DCAUSE=MUTSCOPE_$cause -pthread -o sleepers -xc - <<-'EOF'
			#include <pthread.h>
			#include <unistd.h>
			#include "mutscope.h"
			static void *stall(void *unused)
			{
				mutscope_stall_begin(CAUSE);
				usleep(300000);
				mutscope_stall_end();
				return unused;
			}
			int main(void)
			{
				pthread_t threads[8];
				for (int i = 0; i < 8; i++) pthread_create(&threads[i], NULL, stall, NULL);
				for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);
			}
		EOF
		expect_status 0 mutscope record -- ./sleepers
		expect_status 0 mutscope speedup --json --cpus 2 mutscope.trace
		expect_json stdout '.replayed_ns >= 2.9e8 and .replayed_ns <= .duration_ns + 1e8'
	done
}

test_a_suggested_budget_has_rules_for_passes_and_holds() {
	need "$GRAPHOPT"
	expect_status 0 mutscope check --suggest --runs 3 --keep-traces runs -- "$GRAPHOPT" --functions 20
	mv stdout my.budget
	expect_text my.budget 'pass('
	mutscope check --json --budget my.budget runs/run-*.trace >verdicts.json || true
	expect_json verdicts.json '[.rules[] | select(.rule | test("running|busy")).verdict] | unique == ["pass"]'
}

# A quarter below what was seen, and only for a program that is not serial already.
test_a_suggested_budget_has_a_floor_under_busy_threads() {
	expect_status 0 mutscope check --suggest "$DATA/native/graphopt.trace"
	grep -E '^busy_threads >= 1.02 +# saw 1.37$' stdout
	mv stdout my.budget
	expect_status 0 mutscope check --budget my.budget "$DATA/native/graphopt.trace"
	expect_status 0 mutscope record -- sleep 0.1
	expect_status 0 mutscope check --suggest mutscope.trace
	expect_no_text stdout busy_threads
	expect_status 1 mutscope check --rule "$(grep -o '^busy_threads >= [0-9.]*' my.budget)" mutscope.trace
}

test_a_build_is_named_by_its_steps_and_their_inputs() {
	need make gcc
	seq 150 | sed 's/.*/int f&(int *a) { int s = 0; for (int i = 0; i < &; i++) s += a[i] * s; return s; }/' >big.c
	echo 'int small;' >small.c
	printf 'all: small.o big.o\n\t@sleep 0.3\nCFLAGS = -O2 -MD\n' >Makefile
	MAKEFLAGS='' expect_status 0 mutscope record -- make -s -j2 CC=gcc
	mutscope speedup --json mutscope.trace >speedup.json 2>/dev/null
	expect_json speedup.json '(.critical_path | map(.time_ns) | add) as $all | $all > 0.9 * .duration_ns and
		.critical_path_by == "process" and (.critical_path | map(.name) | index("cc1 big.c") and index("sleep"))'
	expect_status 0 mutscope threads --by process mutscope.trace
	expect_text stdout '(cc1 big.c)'
}

test_a_step_keeps_its_input_behind_many_options() {
	need gcc
	echo 'int small;' >small.c
	expect_status 0 mutscope record -- gcc -c -Dpassword{1..99} -I"$PWD"/folder{1..99} -MD small.c
	expect_status 0 mutscope threads --by process mutscope.trace
	expect_text stdout '(cc1 small.c)'
	expect_text stdout '(as small.c)'
	expect_status 0 mutscope record -- /bin/true -I"$PWD"/folder{1..99} --password k8Zq31xW.vp small.c
	mutscope threads --json mutscope.trace >threads.json
	expect_json threads.json '.processes[0].name | endswith("... --password *** small.c")'
}

# Boehm stops threads with a signal, whose handler wakes the collector from inside main's join.
test_the_critical_path_does_not_follow_a_signal_handler_into_a_join() {
	need "$GRAPHOPT"
	expect_status 0 mutscope record -- "$GRAPHOPT"
	mutscope speedup --json mutscope.trace >speedup.json 2>/dev/null
	expect_json speedup.json '([.critical_path[] | select(.name | test("outside")).blocked_ns] | add // 0) <
		0.2 * .duration_ns'
}

test_a_log_is_ranked_by_stall_time_and_has_a_verdict() {
	expect_status 0 mutscope speedup --json "$DATA/logs/jdk17-g1-time.log.zst"
	expect_json stdout '.gains == null and .critical_path == null and .busy_threads == null and
		.stalls[0].kind == "gc" and (.unobserved.gains | startswith("No gain is predicted"))'
	expect_status 0 mutscope report --json "$DATA/logs/jdk17-g1-time.log.zst"
	expect_json stdout '(.findings[0] | startswith("GC pauses stopped the program for")) and
		(.findings[1] | startswith("Look first at GC pauses")) and
		(.start_time | test("^20..-..-..T..:..:..[.][0-9]{6}Z$"))'
}

test_a_recording_knows_its_time_of_day() {
	local before=$EPOCHSECONDS
	record_target lock_scenes wait
	expect_json report.json '.start_time | sub("[.].*"; "Z") | fromdate | . >= $before and . <= now' \
		--argjson before "$before"
}

test_a_server_is_ranked_by_stall_time() {
	record_target states idle_briefly
	expect_status 0 mutscope speedup mutscope.trace
	expect_no_text stdout 'Fix '
	record_hang sleep 100
	expect_status 0 mutscope speedup mutscope.trace
	expect_text stdout 'time saved is not'
}

# Its finalizer makes it last as long as all that came before, so no earlier pause can be longer.
test_a_collection_at_exit_is_marked() {
	need /usr/bin/python3
	expect_status 0 mutscope record -- /usr/bin/python3 -c 'if True:
		import gc, sys, time
		class Cycle:
		    def __del__(self, now=time.time, start=float(sys.argv[1])):
		        end = 2 * now() - start + 0.02
		        while now() < end:
		            pass
		gc.set_threshold(0)
		cycle = Cycle()
		cycle.itself = cycle
		del cycle' "$EPOCHREALTIME"
	analyze
	expect_json report.json 'any(.findings[]; test("longest stall.*GC pause at exit"))'
}

run_tests "$@"
