#!/usr/bin/env bash
# glibc's own locks, once controls, and the retake in a condition wait.
# The filters are jq's, and so are their variables.
# shellcheck disable=SC2016
# shellcheck source=tests/cli/recording.sh
. "$(dirname "$0")/recording.sh"

# expect_figure LOCK HOLDER FIGURE_NS: the program's own figure, and nearly all of it on the holder.
expect_figure() {
	expect_lock "$1" '(.wait_ns | near($own; $own / 10)) and share($holder) > 0.9 * .wait_ns' \
		--arg holder "$2" --argjson own "$3"
}

# keeps_out SCENARIO LOCK HOLDER [WAITERS]: the program's two figures differ only by the waiters' wake-ups.
keeps_out() {
	local least most
	record_target libc_locks "$1"
	read -r least most <stdout
	expect_lock "$2" '$least >= $waiters * 1e8 and share($holder) >= $least and .wait_ns <= $most' \
		--arg holder "$3" --argjson least "$least" --argjson most "$most" --argjson waiters "${4:-3}"
	expect_json report.json '.warnings == []'
}

test_the_main_arena() { keeps_out main_arena 'malloc arena' hold_arena; }
test_another_arena() { keeps_out second_arena 'malloc arena' hold_arena; }
test_an_opened_file() { keeps_out opened_file 'stdio FILE' hold_file; }
test_a_rare_wait_is_one_sleep() { keeps_out one_sleep 'stdio FILE' hold_journal 1; }
test_a_long_wait_just_after_another() { keeps_out two_in_a_row 'stdio FILE' hold_journal 1; }
test_a_signal_in_a_wait() { keeps_out interrupted_wait 'stdio FILE' hold_journal 1; }
test_a_signal_in_a_second_wait() { keeps_out interrupted_second_wait 'stdio FILE' hold_journal 1; }
test_a_custom_stream() { keeps_out cookie_file 'stdio FILE' hold_file; }
test_standard_output() { keeps_out standard_file 'stdio FILE' hold_file; }
test_the_loader() { keeps_out loader 'dynamic loader' loader; }
test_the_time_zone() { keeps_out time_zone 'time zone' read_zone; }
test_any_other_is_named_by_its_function() { keeps_out file_list 'glibc fclose' file_list; }
test_pthread_once() { keeps_out posix_once 'once table_loaded' load; }
test_call_once() { keeps_out c11_once 'once index_loaded' load; }
test_the_retake_after_a_broadcast() { keeps_out herd queue_lock serve; }

# The kernel's figure also has time that a hypervisor took, so one of a few runs must agree.
test_a_busy_arena() {
	local attempt
	for attempt in 1 2 3 4 5; do
		record_target libc_locks busy_arena
		(expect_figure 'malloc arena' build_rows "$(cat stdout)") && return
	done
	fail "$attempt runs disagree"
}

test_the_line_shown_is_the_programs_own() {
	record_target libc_locks main_arena
	mutscope locks mutscope.trace >stdout
	grep -q 'blame .* hold_arena (libc_locks.c' stdout || fail "$(cat stdout)"
	grep -q 'waiting .* allocate (libc_locks.c' stdout || fail "$(cat stdout)"
	expect_status 1 mutscope check --rule 'locks.wait <= 10ms' mutscope.trace
}

test_a_local_static_and_a_call_once_that_throws() {
	need_part CXX
	record_target once
	expect_figure 'guard variable for table()::rows' table "$(head -n 1 stdout)"
	expect_figure 'once configured' configure_and_fail "$(tail -n 1 stdout)"
}

test_a_deadlock_on_two_files() {
	record_hang "$TARGETS/libc_locks" file_deadlock
	expect_json locks.json '[.deadlocks[].waits[].lock] == ["stdio FILE", "stdio FILE"]'
}

test_a_deadlock_just_after_another_wait() {
	record_hang "$TARGETS/libc_locks" second_wait_deadlock
	expect_json locks.json '[.deadlocks[].waits[].lock] == ["stdio FILE", "stdio FILE"]'
}

# expect_untimed REASON
expect_untimed() {
	expect_text stdout ok
	expect_json locks.json 'all(.locks[]; .name != "stdio FILE") and
		any(.warnings[]; test("libc_patch.*own locks.*not timed: .*" + $reason))' --arg reason "$1"
}

test_the_switch() {
	record_target --libc-locks=off hazards/libc_patch
	expect_untimed 'libc-locks off'
	expect_status 0 mutscope record --libc-locks off -- true
	expect_no_text stderr glibc
}

test_an_earlier_thread() {
	record_target hazards/libc_patch thread
	expect_untimed 'started threads'
}

test_an_unknown_shape() {
	record_target hazards/libc_patch shape
	expect_untimed 'not as mutscope knows them'
}

test_memory_deny_write_execute() {
	"$TARGETS/hazards/libc_patch" mdwe >/dev/null || skip "needs Linux 6.3"
	record_target hazards/libc_patch mdwe
	expect_untimed 'security policy'
	record_target hazards/libc_patch late_mdwe
	expect_lock 'stdio FILE' '.contentions == 1 and share("keep_file") == .wait_ns'
}

test_valgrind() {
	need valgrind
	expect_status 0 mutscope record -- valgrind -q --tool=none "$TARGETS/hazards/libc_patch"
	analyze
	expect_untimed Valgrind
}

# under_gdb COMMAND...
under_gdb() {
	need gdb
	local command commands=()
	for command in 'set breakpoint pending on' "$@"; do
		commands+=(-ex "$command")
	done
	expect_status 0 mutscope record -- gdb -nx -batch -readnever "${commands[@]}" \
		"$TARGETS/hazards/libc_patch"
	expect_text stdout 'hit Breakpoint'
	expect_text stdout 'exited normally'
	analyze
}

test_a_breakpoint_that_was_there_first() {
	under_gdb 'break __lll_lock_wake_private' run delete continue
	expect_untimed breakpoint
}

test_a_breakpoint_in_the_changed_code() {
	under_gdb 'break main' run 'break __lll_lock_wake_private' continue backtrace delete continue
	expect_text stdout 'in keep_file'
	# The stop ends the waiter's sleep, so there is no wake-up to blame.
	expect_lock 'stdio FILE' '.contentions == 1'
}

run_tests "$@"
