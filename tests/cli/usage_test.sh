#!/usr/bin/env bash
# The command line as a whole: help, mistakes and output that cannot be written.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

help_to_full_disk() {
	mutscope --help >/dev/full
}

test_version() {
	[[ $(mutscope --version) =~ ^mutscope\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
}

test_every_command_has_help() {
	commands | grep -x help
	for command in $(commands); do
		expect_status 0 mutscope "$command" --help
		expect_text stdout "Usage: mutscope $command "
		expect_equal "$(mutscope help "$command")" "$(cat stdout)"
		expect_equal "$(awk 'length > 100' stdout)" ""
	done
}

test_mistakes_get_one_line() {
	expect_error 2 "no command" mutscope
	expect_error 2 "did you mean 'help'?" mutscope hlep
	expect_error 2 "unknown option '--frobnicate'" mutscope --frobnicate
	for command in $(commands); do
		expect_error 2 "did you mean '--help'?" mutscope "$command" --hepl
	done
}

test_an_error_cannot_forge_a_line() {
	expect_error 2 'a\nb\x1b[2J' mutscope $'a\nb\e[2J'
}

test_a_full_disk_is_an_error() {
	expect_error 2 "No space left" help_to_full_disk
}

test_an_output_never_replaces_an_input() {
	local refusal="is also an input" rule='pause.max <= 1s'
	printf 'start_ms,duration_ms\n12.5,3.25\n' | tee in.csv >copy.csv
	ln -s in.csv link.svg
	expect_error 2 "$refusal" mutscope report in.csv --html ./in.csv
	expect_error 2 "$refusal" mutscope report - --html link.svg <in.csv
	expect_error 2 "$refusal" mutscope plot copy.csv in.csv -o link.svg
	expect_error 2 "$refusal" mutscope export in.csv --format perfetto -o in.csv
	expect_error 2 "$refusal" mutscope check --rule "$rule" in.csv --junit in.csv
	expect_error 2 "$refusal" mutscope check --rule "$rule" copy.csv --baseline in.csv --markdown in.csv
	cmp in.csv copy.csv
	expect_status 0 mutscope report in.csv --html copy.csv
}

test_an_output_never_replaces_a_budget_or_a_log_in_a_folder() {
	local refusal="is also an input"
	cp -R "$DATA/logs/jdk25-g1-rotated" logs
	chmod -R u+w logs
	local logs=(logs/*)
	echo 'pause.max <= 1s' >budget
	expect_error 2 "$refusal" mutscope check --budget budget logs --junit budget
	# shellcheck disable=SC2094 # that is the mistake to refuse
	expect_error 2 "$refusal" mutscope check --budget - logs --markdown budget <budget
	expect_error 2 "$refusal" mutscope export logs --format csv -o "${logs[0]}"
	expect_error 2 "$refusal" mutscope check --budget budget --baseline logs/ --junit "${logs[1]}" -- true
	diff -r logs "$DATA/logs/jdk25-g1-rotated"
	expect_text budget pause.max
	expect_status 0 mutscope report logs --html logs/new.html
}

test_kept_files_never_replace_an_input() {
	mkdir kept
	printf 'start_ms,duration_ms\n12.5,3.25\n' | tee kept/run-1.trace >kept/mmu.gp
	expect_error 2 "is also an input" mutscope plot kept/mmu.gp --keep-data kept
	expect_error 2 "is also an input" mutscope check --rule 'pause.max <= baseline' \
		--baseline kept/run-1.trace --keep-traces kept -- true
	cmp kept/run-1.trace kept/mmu.gp
	expect_equal "$(ls -A kept)" $'mmu.gp\nrun-1.trace'
}

test_an_output_never_replaces_the_program_or_another_output() {
	local rule='pause.max <= 1s'
	printf '#!/bin/sh\n' >app
	chmod +x app
	expect_error 2 "is also the program" mutscope record -o app -- ./app
	expect_error 2 "is also the program" mutscope check --rule "$rule" --junit app -- ./app
	expect_text app '#!/bin/sh'
	expect_error 2 "their own file" mutscope check --rule "$rule" --junit new --markdown ./new in.csv
	expect_error 2 "their own file" mutscope check --rule "$rule" --junit app --markdown "$PWD/app" in.csv
	expect_error 2 "only one form" mutscope report in.csv --html - --json
}

test_an_unwritable_output_is_refused_before_the_input_is_read() {
	expect_error 2 no/page.html mutscope report missing.csv --html no/page.html
	expect_error 2 no/plot.svg mutscope plot missing.csv --keep-data kept -o no/plot.svg
}

test_a_closed_pipe_is_quiet() {
	mkfifo pipe
	# shellcheck disable=SC2094
	exec 3<>pipe 4>pipe 3<&-
	{
		mutscope --help
		mutscope --version
		mutscope record --help
	} >&4 2>stderr
	expect_equal "$(cat stderr)" ""
}

test_an_output_never_gets_what_is_meant_for_a_closed_stream() {
	mutscope export "$DATA/jfr/jdk17-no-settings.jfr.zst" --format folded -o out 2>&-
	expect_no_text out warning
	printf 'start_ms,duration_ms\n12.5,3.25\n' >in.csv
	mutscope check --rule 'pause.max <= 1s' in.csv --junit out >&- 2>stderr || expect_text stderr "standard output"
	expect_no_text out Verdict
}

run_tests "$@"
