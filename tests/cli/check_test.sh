#!/usr/bin/env bash
# `check` and `diff` on stored inputs.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

# runs PREFIX PAUSE_MS...: a CSV of 1 s for each pause, which starts at 0.100 s.
runs() {
	local prefix=$1 number=0 pause
	for pause in "${@:2}"; do
		number=$((number + 1))
		printf 'start_ms,duration_ms\n0,0\n100,%s\n999,1\n' "$pause" >"$prefix$number.csv"
	done
}

test_the_exit_status_is_the_verdict() {
	runs a 30
	expect_status 0 mutscope check --rule 'pause.max <= 30ms' a1.csv
	expect_status 3 mutscope check a1.csv --rule 'pause.max <= 30ms' --rule='locks.wait <= 1s'
	expect_text stdout "names no locks"
	expect_status 1 mutscope check --rule 'pause.max < 30ms' --rule 'locks.wait <= 1s' a1.csv
	expect_text stdout "1 of 2 rules broken and 1 undecided"
}

test_json_keys() {
	runs a 30
	printf '\xef\xbb\xbfpause.max <= 20ms # slow\r\n\r\nmmu(100ms) >= 70%%\r\ndeadlocks == 0' >budget
	expect_status 1 mutscope check --budget budget --json a1.csv
	expect_json stdout '.schema == 1 and .verdict == "fail"'
	expect_json stdout '[.rules[] | {rule, verdict, value, limit}] == [
		{rule: "pause.max <= 20ms", verdict: "fail", value: 30000000, limit: 20000000},
		{rule: "mmu(100ms) >= 70%", verdict: "pass", value: 0.7, limit: 0.7},
		{rule: "deadlocks == 0", verdict: "inconclusive", value: null, limit: 0}]'
}

test_a_failure_explains_itself_even_from_a_pipe() {
	runs a 30
	expect_status 1 mutscope check --rule 'mmu(30ms) >= 0.5' --rule 'pause.max <= 20ms' - <a1.csv
	expect_text stdout "pause.max is 30 ms, above the limit of 20 ms"
	expect_text stdout "worst"
	expect_text stdout "starts at 0.100 s and takes 30 ms"
	expect_status 1 mutscope check --rule 'pause.max <= 20ms' <(cat a1.csv)
	expect_text stdout "starts at 0.100 s"
}

test_a_near_miss_shows_its_digits() {
	runs a 20.004
	expect_status 1 mutscope check --rule 'pause.max <= 20ms' a1.csv
	expect_text stdout "is 20.004ms, above the limit of 20ms"
}

test_filters_apply() {
	runs a 30
	expect_status 0 mutscope check --rule 'pause.max <= 20ms' --from 200ms a1.csv
}

test_against_a_baseline() {
	runs old 10 11 12 13
	runs new 20 21 22 23
	local rule='pause.max <= baseline + 25%'
	expect_status 1 mutscope check --json new?.csv --baseline old?.csv --rule "$rule"
	expect_json stdout '.rules[0] | .value == 21500000 and .limit == 14375000 and
		(.p | near(1 / 70; 1e-9))'
	expect_status 0 mutscope check --rule "$rule" --floor 8ms new?.csv --baseline old?.csv
	expect_text stdout "within the floor"
	expect_status 3 mutscope check --rule "$rule" new1.csv --baseline old1.csv
	expect_text stdout "5 runs"
	expect_status 3 mutscope check --rule "$rule" new1.csv
	expect_text stdout "no baseline"
}

test_a_failure_counts_only_the_runs_with_the_figure() {
	runs a 30 30
	echo 'start_ms,duration_ms' >a3.csv
	expect_status 1 mutscope check --json --rule 'pause.max <= 20ms' a?.csv
	expect_json stdout '.rules[0].reason | test("2 of the 3 runs")'
}

test_a_cut_input_cannot_pass() {
	seq -f '%g,1' 0 5 100000 | sed '1i start_ms,duration_ms' | gzip >whole.gz
	head -c 20000 whole.gz >cut.gz
	expect_status 3 mutscope check --rule 'pause.max <= 1s' cut.gz
	expect_text stdout "incomplete"
	expect_status 1 mutscope check --rule 'pause.max <= 1us' cut.gz
}

test_junit_and_markdown() {
	need xmllint
	runs a 30
	local name=$'<b>&|\e.csv'
	mv a1.csv "$name"
	expect_status 1 mutscope check --rule 'pause.max < 20ms' --rule 'pause.count <= 5' \
		--rule 'lock(a|*).wait <= 1s' --junit out.xml --markdown out.md "$name"
	expect_equal "$(xmllint --xpath 'concat(count(//testcase), count(//failure),
		count(//skipped), //testcase[failure]/@name)' out.xml)" '311pause.max < 20ms'
	expect_text out.md '| lock(a\|\*).wait &lt;= 1s |'
	expect_text out.md '&lt;b&gt;&amp;\|\\x1b.csv'
	expect_no_text stdout $'\e'
}

test_output_files_are_whole_or_absent() {
	runs a 30
	mkdir out
	echo old >out/report.xml
	ln -s out/report.xml link
	expect_error 2 "missing.csv" mutscope check --rule 'pause.max <= 1s' --junit link missing.csv
	expect_equal "$(ls -A out) $(cat link)" "report.xml old"
	expect_status 0 mutscope check --rule 'pause.max <= 1s' --junit link a1.csv
	expect_text out/report.xml "<testsuite"
	expect_error 2 "No space left" mutscope check --rule 'pause.max <= 1s' --junit /dev/full a1.csv
	expect_error 2 "no/such" mutscope check --rule 'pause.max <= 1s' --junit no/such a1.csv
	expect_status 0 mutscope check --rule 'pause.max <= 1s' --markdown /dev/stdout a1.csv
	expect_equal "$(grep -c 'rule kept' stdout)" 2
}

# has_open PID FOLDER: a file there, which may have no name.
has_open() {
	[ -n "$(find "/proc/$1/fd" -lname "*/$2/*")" ]
}

test_a_signal_leaves_no_file() {
	mkdir out
	mkfifo input
	"$MUTSCOPE" check --rule 'pause.max <= 1s' --junit out/report.xml input &
	local pid=$! status=0
	wait_until has_open "$pid" out
	kill -TERM "$pid"
	wait "$pid" || status=$?
	expect_equal "$status $(ls -A out)" "143 "
}

test_mistakes() {
	runs a 30
	printf '# ours\npause.max <= 1s\n  locks.wiat <= 1s\n' >budget
	expect_error 2 "budget: line 3, column 9: 'wiat' is not a figure of 'locks'; did you mean 'wait'?" \
		mutscope check --budget budget a1.csv
	echo '# nothing' >budget
	expect_error 2 "holds no rule" mutscope check --budget budget a1.csv
	expect_error 2 "needs rules" mutscope check a1.csv
	expect_error 2 "--rule needs a value" mutscope check a1.csv --rule
	expect_error 2 "--json takes no value" mutscope check --json=yes a1.csv
	expect_error 2 "is not before --to" mutscope check --from 2s --to 1s a1.csv
	expect_error 2 "needs an input" mutscope diff --baseline a1.csv a1.csv
	expect_error 2 "needs a baseline" mutscope diff a1.csv
	expect_error 2 "only one of the runs" mutscope diff - --baseline - <a1.csv
}

test_a_suggested_budget_fits_its_runs_and_no_worse_one() {
	runs a 10 11 12
	runs worse 30
	mutscope check --suggest a?.csv >budget
	expect_text budget "pause.max <= 18ms"
	for run in a?.csv; do
		expect_status 0 mutscope check --budget budget "$run"
	done
	expect_status 1 mutscope check --budget budget worse1.csv
}

test_a_suggested_budget_counts_pauses_alone_only_where_it_must() {
	local log
	for log in "$DATA"/logs/{go126-gctrace,jdk25-shenandoah-safepoint}.log.zst; do
		mutscope check --suggest "$log" >budget
		expect_text budget "mmu(100ms, stw) >= "
		expect_status 0 mutscope check --budget budget "$log"
	done
	mutscope check --suggest "$DATA/logs/jdk17-g1-gc.log.zst" >budget
	expect_equal "$(grep -o '^mmu(.*)' budget | paste -sd ' ')" "mmu(100ms) mmu(100ms, all) mmu(1s, all)"
}

test_diff() {
	runs old 10 11 12 13 14
	runs new 20 21 22 23 24
	expect_status 0 mutscope diff --json new?.csv --baseline old?.csv
	expect_json stdout '.pauses[] | select(.figure == "pause.max") |
		.baseline == {median: 12000000, min: 10000000, max: 14000000} and
		.difference == 10000000 and .significant and (.p | near(2 / 252; 1e-9))'
	expect_json stdout '.locks == [] and
		([.mmu[] | select(.figure == "mmu(100ms)").difference | near(-0.1; 1e-9)] == [true])'
	expect_status 0 mutscope diff new?.csv --baseline old?.csv
	grep -E 'pause.max +12 ms +\(10 ms \.\. 14 ms\) +22 ms .* \+83\.3% +0\.0079 +worse' stdout
	expect_status 0 mutscope diff old?.csv --baseline old?.csv
	expect_text stdout "0 worse, 0 better"
}

run_tests "$@"
