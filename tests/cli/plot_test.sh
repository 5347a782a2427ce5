#!/usr/bin/env bash
# mutscope plot.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/cli/hostile.sh
. "$(dirname "$0")/hostile.sh"

KINDS=(mmu distribution timeline pauses locks passes)

write_stalls() {
	printf '%s\n' start_ms,duration_ms,cause,thread 0,1,stw, 100,20,stw, 300,40,lock,a 350,5,lock,b \
		999,1,stw, >stalls.csv
}

# Leaves the words of a well-formed SVG file in FILE.txt, one text to a line.
read_svg() {
	xmllint --xpath '//*[local-name() = "text"]//text()' "$1" |
		sed 's/&lt;/</g; s/&gt;/>/g; s/&amp;/\&/g; s/\xe2\x81\xa0//g' >"$1.txt"
}

# draw ARGUMENT...: leaves plot.svg and plot.svg.txt.
draw() {
	need gnuplot xmllint
	expect_status 0 mutscope plot "$@" -o plot.svg
	read_svg plot.svg
}

test_mmu_shows_gc_alone_and_with_locks() {
	write_stalls
	draw stalls.csv --keep-data kept
	for words in "GC alone" "GC and locks" BMU "worst 1%" "longest pause 20 ms" "100 µs" "1 s"; do
		expect_text plot.svg.txt "$words"
	done
	# The first dashed lines are the legend's, which must differ.
	expect_equal "$(grep -m 3 -o "dasharray='[^']*'" plot.svg | cut -d, -f2- | sort -u | wc -l)" 3
	local series=0 causes window mmu
	for causes in gc all; do
		series=$((series + 1))
		read -r _ window mmu _ < <(awk -v n=$series '$1 == n && $2 > 3e7' kept/mmu-curves.tsv)
		mutscope mmu stalls.csv --include $causes --window "${window}ns" --json >mmu.json
		expect_json mmu.json ".windows[0].mmu | near($mmu; 1e-8)"
	done
}

test_short_pauses_are_marked_beside_long_safepoints() {
	printf 'start_us,duration_us,cause\n0,20,stw\n1000000,90000,safepoint\n20000000,1,stw\n' >stalls.csv
	draw stalls.csv
	expect_text plot.svg.txt "longest pause 20 µs"
}

test_lanes_are_numbered_unless_their_names_say_it() {
	draw "$DATA/logs/derived-restart.log.zst" --kind timeline
	expect_text plot.svg.txt "G1 (1)"
	draw "$DATA/go/go123.trace.zst" --kind timeline
	grep -x P1 plot.svg.txt
	grep -x 'goroutine [0-9]*' plot.svg.txt
}

test_a_cause_has_one_character_in_text() {
	need gnuplot
	write_stalls
	expect_status 0 mutscope plot stalls.csv
	expect_text stdout "# GC alone   * GC and locks"
	expect_status 0 mutscope plot stalls.csv --kind timeline
	expect_text stdout "# GC pause   * lock wait"
}

test_formats() {
	need gnuplot
	write_stalls
	mutscope plot stalls.csv --kind pauses -o a.PNG
	mutscope plot stalls.csv --kind pauses -o - --format pdf >b
	expect_equal "$(head -c 4 a.PNG | tail -c 3) $(head -c 4 b)" "PNG %PDF"
	expect_status 0 mutscope plot stalls.csv --kind pauses
	expect_text stdout "Pause length by percentile"
	expect_text stdout "20 ms, the longest of 3"
}

test_inputs_overlay_with_labels() {
	write_stalls
	mkdir old
	printf 'start_ms,duration_ms\n0,1\n50,70\n900,1\n' >old/stalls.csv
	draw stalls.csv old/stalls.csv
	expect_text plot.svg.txt "longest pause 70 ms"
	expect_text plot.svg.txt "old/stalls.csv: Lock waits are not counted."
	for kind in distribution pauses; do
		draw stalls.csv old/stalls.csv --kind $kind --label after --label before
		expect_text plot.svg.txt after
		expect_text plot.svg.txt before
	done
}

test_what_was_not_observed_is_said_and_not_drawn() {
	for kind in mmu distribution timeline pauses passes; do
		draw "$DATA/pprof/mutex.pb.gz" --kind $kind --keep-data kept
		expect_text plot.svg.txt " unknown. "
		expect_text stderr " unknown. "
		expect_no_text plot.svg.txt "0%"
	done
	draw "$DATA/logs/jdk17-zgc-gc.log.zst"
	expect_text plot.svg.txt "Utilization is unknown. The log has no pause lines"
	write_stalls
	draw stalls.csv --kind locks
	expect_text plot.svg.txt "Contention is unknown."
	draw stalls.csv --kind distribution --window 5s
	expect_text plot.svg.txt "No window of 5 s fits in 1 s"
}

test_long_timeline_is_small_and_keeps_the_worst_stall() {
	local name
	name=$(printf 'W%.0s' {1..60})
	awk -v name="$name" 'BEGIN {
		print "start_us,duration_us,cause,thread"
		for (i = 0; i < 40000; i++)
			print i * 50000 "," (i * 7919) % 9000 ",lock,worker-" i % 100
		print "1234567890,45000,lock," name
	}' >long.csv
	draw long.csv --kind timeline
	expect_text plot.svg.txt "45 ms"
	expect_text plot.svg.txt "$name"
	expect_text plot.svg.txt "Left out: 81 lanes"
	(($(wc -c <plot.svg) < 500000)) || fail "$(wc -c plot.svg)"
}

test_hostile_names_stay_text() {
	need gnuplot xmllint
	record_hostile
	local kind name
	for kind in locks passes timeline; do
		draw "$SCRATCH/hostile.trace" --kind $kind
		mv plot.svg.txt $kind.txt
		expect_equal "$(xmllint --xpath 'count(//*[local-name() = "script"])' plot.svg)" 0
		expect_status 0 mutscope plot "$SCRATCH/hostile.trace" --kind $kind
		expect_no_text stdout $'\e'
		iconv -f UTF-8 -t UTF-8 stdout >/dev/null
	done
	for name in "${HOSTILE_NAMES[@]}"; do
		[[ $name == [eh]* ]] && continue
		expect_text locks.txt "$name"
		expect_text passes.txt "$name"
		expect_text timeline.txt "${name:0:15}"
	done
	expect_text locks.txt 'e\nEND_OF_TABLE\n!touch RAN\t#'
	expect_text locks.txt 'h\x1b[31m\x1b]0;title\x07\xff\xc0\ufffe'
	expect_text locks.txt "RAN\`<!--'@x_^&#x;.c"
	for format in png pdf; do
		mutscope plot "$SCRATCH/hostile.trace" --kind locks -o plot.$format
	done
	expect_nothing_ran
}

test_hostile_paths_and_labels_stay_text() {
	need gnuplot xmllint
	write_stalls
	local name=${HOSTILE_NAMES[*]:0:5}$'\xff'
	name=${name//\//}
	cp stalls.csv "<touch RAN;$name"
	mutscope plot "<touch RAN;$name" stalls.csv --title "$name" -o "|touch RAN;$name.svg" \
		--keep-data "<touch RAN;$name.d"
	read_svg "./|touch RAN;$name.svg"
	expect_text "./|touch RAN;$name.svg.txt" "${HOSTILE_NAMES[0]}"
	gnuplot "./<touch RAN;$name.d/mmu.gp"
	xmllint --noout "./<touch RAN;$name.d/mmu.svg"
	expect_nothing_ran
}

test_kept_data_redraws_with_gnuplot_alone() {
	record_hostile
	for kind in "${KINDS[@]}"; do
		draw "$SCRATCH/hostile.trace" --kind "$kind" --keep-data made/here
		mv made/here "$kind"
		(cd "$kind" && expect_status 0 gnuplot "$kind.gp")
		expect_equal "$(grep -v iconv "$kind/stderr")" ""
		cmp plot.svg "$kind/$kind.svg"
	done
	# The installed scripts work on the same tables.
	rm mmu/mmu.gp
	(cd mmu && GNUPLOT_LIB=$SOURCE_DIR/plots gnuplot -e "format = 'text'" mmu.gp) >text
	expect_text text "Minimum mutator utilization"
	expect_nothing_ran
}

test_missing_or_failing_gnuplot() {
	write_stalls
	echo before >plot.svg
	mkdir bin
	expect_error 2 "install gnuplot-nox" env PATH="$PWD/bin" "$MUTSCOPE" plot stalls.csv -o plot.svg
	expect_error 2 "install gnuplot-nox" env PATH="$PWD/bin" "$MUTSCOPE" plot stalls.csv --keep-data kept
	expect_text kept/mmu.gp "set terminal svg"
	expect_status 0 env PATH="$PWD/bin" "$MUTSCOPE" report stalls.csv --html report.html
	printf '#!/bin/sh\necho "line 1: unknown terminal" >&2\nexit 1\n' >bin/gnuplot
	chmod +x bin/gnuplot
	expect_error 2 "unknown terminal" env PATH="$PWD/bin" "$MUTSCOPE" plot stalls.csv -o plot.svg
	expect_equal "$(cat plot.svg*)" before
}

test_bad_usage() {
	need gnuplot
	write_stalls
	expect_error 2 ".svg, .png, .pdf or .txt" mutscope plot stalls.csv -o plot.gif
	expect_error 2 "shows one input" mutscope plot stalls.csv stalls.csv --kind timeline
	expect_error 2 "at most 8 inputs" mutscope plot stalls.csv{,,,,,,,,}
	expect_error 2 "--label" mutscope plot stalls.csv --label a --label b
	expect_error 2 "nowhere/plot.svg" mutscope plot stalls.csv -o nowhere/plot.svg
	expect_error 2 "stalls.csv" mutscope plot stalls.csv --keep-data stalls.csv
	expect_error 2 "No space left" mutscope plot stalls.csv -o /dev/full --format svg
}

run_tests "$@"
