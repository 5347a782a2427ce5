#!/usr/bin/env bash
# Real JFR recordings. Expected figures are sums over the output of the JDK's `jfr print --json`.
#
# Most are of a program that contends once for each kind of lock, parks on a latch, a queue, a
# condition and a pool, and allocates. They were made with samples/mutscope.jfc, except that
# "thresholds" has the JDK's default thresholds and "disabled" leaves out most events. "killed" is a
# chunk from the repository of a JVM that got SIGKILL.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

recording() {
	echo "$DATA/jfr/$1.jfr.zst"
}

# totals FILE CAUSE: the count and the nanoseconds of its stalls.
totals() {
	mutscope export "$1" --format csv |
		awk -F, -v cause="$2" '$3 == cause { n++; ns += $2 } END { printf "%d %.0f", n, ns }'
}

test_figures_match_the_jdks_own_reader() {
	while read -r name pauses pause_ns waits wait_ns; do
		expect_equal "$(totals "$(recording "$name")" stw)" "$pauses $pause_ns"
		expect_status 0 mutscope locks --json "$(recording "$name")"
		expect_json stdout "([.locks[].contentions] | add) == $waits"
		expect_json stdout "([.locks[].wait_ns] | add) == $wait_ns and .warnings == []"
	done <<-END
		jdk11-g1 40 190595032 9 97074215
		jdk17-no-settings 16 149433196 127 846056938
		jdk21-parallel 24 153478518 9 68721068
		jdk25-zgc 37 692685 7 70976452
	END
	expect_equal "$(totals "$(recording jdk25-zgc)" assist)" "5 10656004"
}

test_locks_are_named_and_idleness_is_left_out() {
	for name in jdk11-g1 jdk21-parallel jdk25-zgc; do
		expect_status 0 mutscope locks --json "$(recording "$name")"
		# shellcheck disable=SC2016
		expect_json stdout '[.locks[] | select(.name | test("Mix")) | [.name, .kind]] | sort == [
			["Mix$Cache", "monitor"], ["ReentrantLock in Mix", "mutex"],
			["ReentrantReadWriteLock in Mix", "rwlock"], ["StampedLock in Mix", "rwlock"],
			["java.lang.Object in Mix", "monitor"]]'
		expect_json stdout '[.unclassified[].name] | length == 1 and (.[0] | endswith("Gate"))'
		expect_json stdout '.locks[] | select(.name == "ReentrantLock in Mix") |
			.timed_out_waits == 1 and .acquisitions == null and
			any(.waiters[].stack; .[0].function == "jdk.internal.misc.Unsafe.park" and
				.[-1].function == "[stack cut]")'
		for idle in CountDownLatch SynchronousQueue ConditionObject; do
			expect_no_text stdout "$idle"
		done
	done
}

test_the_code_that_waited_is_shown_past_the_plumbing() {
	expect_status 0 mutscope locks "$(recording jdk17-no-settings)"
	expect_text stdout Work.viaLock
	expect_no_text stdout Unsafe.park
}

test_a_wait_names_its_thread_and_the_owner() {
	mutscope export "$(recording jdk25-zgc)" --format perfetto -o trace.json
	expect_json trace.json 'any(.traceEvents[]; .args.name == "caf\u00e9 \ud83d\udd12")'
	expect_json trace.json '.traceEvents[] | select(.name == "java.lang.Object in Mix") |
		.args.owner == "main"'
}

# Every pause lies in a safepoint, so counting pauses as well must change nothing.
test_safepoints_contain_their_pauses_and_count_once() {
	local file count total_ns
	file=$(recording jdk21-parallel)
	read -r count total_ns <<<"$(totals "$file" safepoint)"
	expect_equal "$count" 27
	window=$(mutscope report --json "$file" | jq .duration_ns)
	for causes in safepoint stw,safepoint; do
		expect_status 0 mutscope mmu --json "$file" --include "$causes" --window "${window}ns"
		expect_json stdout ".windows[0].mmu | near(1 - $total_ns / $window; 1e-9)"
	done
}

test_a_threshold_is_reported() {
	expect_status 0 mutscope locks --json "$(recording jdk17-thresholds)"
	expect_json stdout '[.locks[].contentions] == [1]'
	expect_json stdout 'any(.warnings[]; test("hid lock waits shorter than 20 ms.*mutscope.jfc"))'
}

test_what_a_threshold_hid_cannot_pass_a_rule() {
	local input rule
	input=$(recording jdk17-thresholds)
	mutscope export "$input" --format pprof -o exported.pb.gz
	for rule in 'locks.wait <= 1h' 'lock(*).contentions <= 5' 'mmu(100ms, all) >= 0'; do
		expect_status 3 mutscope check "$input" --rule "$rule"
		expect_text stdout threshold
	done
	expect_status 3 mutscope check exported.pb.gz --rule 'locks.wait <= 1h'
	expect_status 1 mutscope check "$input" --rule 'locks.wait <= 1ms'
	expect_status 0 mutscope check "$input" --rule 'pause.max <= 1h' --rule 'mmu(100ms) >= 0'
	expect_status 0 mutscope report "$input"
	expect_text stdout "At least 1 lock wait took"
}

test_what_was_disabled_is_unknown() {
	expect_status 2 mutscope export "$(recording jdk17-disabled)" --format csv
	expect_text stderr "no GC pauses, as jdk.GCPhasePause was disabled"
	expect_status 0 mutscope locks --json "$(recording jdk17-disabled)"
	expect_json stdout '.locks == null'
	expect_text stdout "its threshold hid any under 1 s"
}

test_virtual_threads_leave_contention_unknown() {
	expect_status 0 mutscope locks --json "$(recording jdk25-virtual)"
	expect_json stdout '.locks == null and any(.warnings[]; test("virtual threads"))'
}

test_a_killed_jvms_chunk_is_read() {
	expect_equal "$(totals "$(recording jdk17-killed)" stw 2>stderr)" "72 163794077"
	expect_text stderr "had not finished the chunk"
}

test_joined_files_are_series_of_their_own_and_count_once() {
	cat "$(recording jdk11-g1)" "$(recording jdk17-killed)" "$(recording jdk25-zgc)" \
		"$(recording jdk11-g1)" >joined
	expect_equal "$(totals - stw <joined 2>stderr)" "149 355081794"
	expect_text stderr "holds 3 recordings"
	expect_text stderr "repeats some of its chunks"
}

test_a_cut_file_gives_what_it_holds() {
	need zstd
	zstd -qdo whole.jfr "$(recording jdk21-parallel)"
	head -c 200000 whole.jfr >cut.jfr
	expect_equal "$(totals cut.jfr stw 2>stderr)" "22 145890798"
	expect_text stderr "cut off at byte 200000"
	head -c 60000 whole.jfr >cut.jfr
	expect_error 2 "cut off before its metadata" mutscope locks cut.jfr
}

test_a_decompression_bomb_is_refused() {
	need zstd
	{ zstd -dc "$(recording jdk17-killed)" && head -c 256M /dev/zero; } | zstd -q >bomb
	expect_error 2 "expands to more than 500 times" mutscope locks bomb
}

run_tests "$@"
