#!/usr/bin/env bash
# What the collector sees: waits, blame, names, idleness, pauses and passes.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=tests/cli/recording.sh
. "$(dirname "$0")/recording.sh"

test_a_crowd_waits_as_long_as_it_measures() {
	record_target blame crowd
	expect_lock table_lock '.contentions == 100 and .acquisitions == 101 and .wait_ns > 1e10 and
		.wait_ns >= $own[0].least_wait_ns and .wait_ns <= $own[0].wait_ns and share("crowd") > 1e10 and
		leads[0] == "crowd" and .waiters[0].stack[0].function == "wants_table"' --slurpfile own stdout
}

test_successive_holders_each_get_their_share() {
	local scenario
	for scenario in relay barge; do
		record_target blame $scenario
		expect_lock table_lock 'share("first_holder") >= 3e7 and share("second_holder") >= 6e7 and
			share("first_holder") + share("second_holder") == .wait_ns'
	done
}

test_alike_releases_are_thinned_without_moving_blame() {
	record_target blame turns
	expect_lock table_lock 'share("rare_caller") >= 3e7 and share("usual_caller") >= 6e7 and
		([.holders[] | select(.stack[0].function == "holds_briefly")] | length) == 4'
}

test_a_holder_that_ends_in_its_unlock_is_blamed() {
	record_target blame tail
	expect_lock table_lock '[.holders[].stack[:2][].function] == ["ends_in_unlock", "tail"]'
}

test_holders_are_found_behind_other_tail_calls() {
	[ "$(uname -m)" = x86_64 ] || skip "reads x86-64 code"
	record_target blame tails
	expect_lock table_lock '[.holders[].stack | map(.function) | .[:index("tails")]] | sort ==
		[["ends_in_unlock", "ends_in_holder"], ["leave", "ends_in_wrapper"], ["only_unlocks"],
		["takes_many_others"]]'
}

test_the_release_inside_a_condition_wait_is_blamed() {
	record_target blame condition
	expect_lock table_lock 'leads == ["condition"] and .acquisitions == 2'
}

test_a_wait_that_gave_up_blames_the_later_release() {
	record_target blame timeout
	expect_lock table_lock 'leads == ["timeout"] and .timed_out_waits == 1 and .acquisitions == 1'
}

test_thinning_keeps_the_release_that_a_wait_gave_up_on() {
	record_target blame retries
	expect_lock table_lock '.timed_out_waits == 1 and
		[.holders[] | select(.stack[0].function == "takes_in_turn").count] == [2]'
}

test_a_reader_is_blamed() {
	record_target blame readers
	expect_lock index_lock 'leads == ["readers"] and .kind == "rwlock"'
}

test_only_a_stack_past_256_frames_is_cut() {
	record_target blame deep
	expect_lock table_lock '[.holders[].stack | [length > 200, .[-1].function]] | sort ==
		[[true, "[stack cut]"], [true, "_start"]]'
}

test_c11_and_spinlocks() {
	record_target kinds c11
	expect_lock c11_lock 'leads == ["c11"] and .acquisitions == 2 and .contentions == 1'
	record_target kinds spin
	expect_lock spin_lock 'leads == ["spin"] and .kind == "spinlock" and .contentions == 1'
}

test_parked_threads_do_not_dilute_utilization() {
	record_target kinds idle
	expect_json report.json '.locks.contentions <= 1'
	mutscope mmu --json --window 10ms mutscope.trace >mmu.json
	expect_json mmu.json '.windows[0].mmu == 0'
	mutscope export --format perfetto mutscope.trace >threads.json
	expect_text threads.json staller
	expect_text threads.json parked
}

test_futex_waits_are_told_apart_by_their_stacks() {
	record_target kinds futex
	expect_lock lock_word 'leads == ["ends_in_wake"] and .kind == "futex" and .acquisitions == null'
	expect_json locks.json '[.unclassified[].name] == ["mystery_word"] and (.locks | length) == 1'
	expect_json report.json '.locks.contentions == 1'
}

test_a_futex_wait_that_a_signal_ends_is_blamed_on_the_next_release() {
	record_target kinds interrupted_futex
	expect_lock lock_word 'leads == ["ends_in_wake"] and .contentions == 2'
}

test_the_api_needs_no_link_flag_and_no_pie() {
	"$TARGETS/kinds" api
	record_target kinds api
	expect_lock 'own lock' '.kind == "runtime" and .acquisitions == 2 and .contentions == 1 and share("api") > 0'
	expect_json report.json '.pauses.count == 3 and .pauses.total_ns >= 3e6 and
		[.pause_sites[] | .stack[0].function, .count, .total_ns] == ["api", 3, .pauses.total_ns]'
	mutscope passes --json mutscope.trace >passes.json
	expect_json passes.json '[.passes[] | select(.runs > 0) | [.name, .runs]] | sort == [["inner", 3], ["outer", 1]]'
}

test_a_wait_of_the_api_can_give_up() {
	record_target kinds gives-up
	expect_lock timed '.timed_out_waits == 1 and .acquisitions == 0'
	expect_lock mu '.contentions == 1'
}

test_locks_are_named_by_symbol_initialiser_or_api() {
	record_target kinds names
	expect_json locks.json '[.locks[] | [.name, .instances, .acquisitions]] | sort ==
		[["make_cache", 3, 15], ["make_queue", 1, 7], ["named late", 1, 3], ["shards", 16, 32],
		["works_under_lock", 1, 1]]'
}

test_cxx_names_are_readable_and_look_past_wrappers() {
	need_part CXX
	record_target guard
	expect_lock 'store::Table<int>::insert' '.name_varies and share("store::Table<int>::insert") == .wait_ns and
		any(.waiters[0].stack[]; .function == "store::Table<int>::find" and (.file | endswith("guard.cc")) and .line > 0)'
}

test_full_mode_times_holds_and_finds_only_the_real_inversion() {
	record_target kinds order
	expect_json locks.json '.inversions == null and all(.locks[]; .hold_ns == null)'
	record_target --locks=full kinds order
	expect_json locks.json '[.inversions[].locks | sort] == [["graph_lock", "log_lock"]]'
	expect_lock queue_lock '.holds == 1 and .hold_ns >= 1.99e7 and .hold_ns < $report[0].duration_ns and
		.hold_sites[0].stack[0].function == "order"' --slurpfile report report.json
}

test_a_release_by_another_thread_ends_only_that_hold() {
	record_target --locks=full kinds passed
	expect_json locks.json '[.inversions[].locks | sort] == [["graph_lock", "log_lock"]]'
	expect_lock graph_lock '.acquisitions == 4 and .holds == 3'
}

test_a_cancelled_condition_wait_leaves_nothing_held_or_open() {
	record_target --locks=full kinds cancelled
	expect_json locks.json '.inversions == [] and .deadlocks == [] and .open_waits == []'
	expect_lock queue_lock '.acquisitions == 2 and .holds == 2'
	expect_lock log_lock '.holds == 2'
	expect_json report.json '.warnings == []'
}

test_holding_too_many_locks_is_not_blamed_on_the_buffer() {
	record_target --locks=full kinds hoard
	expect_json report.json '.dropped_events == 44 and .locks.acquisitions == 300 and
		any(.warnings[]; test("more than 256 locks")) and all(.warnings[]; test("buffer") | not)'
}

test_five_thousand_living_threads_fit_the_default_buffer() {
	if ! "$TARGETS/kinds" throng 2>alone; then
		expect_text alone pthread_create
		skip "this machine allows fewer threads"
	fi
	record_target --locks=full kinds throng
	expect_lock queue_lock '.acquisitions == 5000 and .holds == 5000'
	expect_json report.json '.dropped_events == 0'
}

test_a_million_mutexes_are_counted_in_bounded_memory() {
	local alone
	alone=$("$TARGETS/kinds" million)
	record_target kinds million
	expect_json report.json '.locks.acquisitions == 1e6 and .dropped_events == 0'
	expect_lock other '.acquisitions > 9e5'
	(($(cat stdout) - alone < 32768)) || fail "$(cat stdout) KiB, against $alone alone"
}

test_a_module_that_replaces_another_gets_its_own_names() {
	record_target loader "$TARGETS/alpha.so" "$TARGETS/omega.so" "$TARGETS/alpha.so"
	expect_json locks.json '[.locks[] | select(.name | endswith("_lock")) | [.name, .acquisitions]] | sort ==
		[["alpha_lock", 2], ["omega_lock", 1]]'
	expect_lock mu '[.waiters[].stack[].function | select(endswith("_work"))] | unique == ["alpha_work", "omega_work"]'
}

test_modules_are_found_after_a_chdir_and_behind_the_loader() {
	need readelf
	local interpreter
	interpreter=$(readelf -l "$TARGETS/loader" | sed -n 's/.*interpreter: \(.*\)]/\1/p')
	cp "$TARGETS/alpha.so" .
	mutscope record -- "$interpreter" "$TARGETS/loader" ./alpha.so
	analyze
	expect_lock alpha_lock '.acquisitions == 1'
	expect_lock tried '.acquisitions == 1'
}

test_a_libgc_that_is_loaded_late_is_observed() {
	need_part GC
	record_target loader gc
	expect_json report.json ".pauses.count == $(cat stdout)"
}

test_pauses_equal_the_collectors_own_count() {
	need_part GC
	mutscope record -- "$BUILD_DIR/samples/graphopt/graphopt" --functions 20 --gc-stats >output 2>&1
	analyze
	expect_json report.json ".pauses.count == $(sed -n 's/^collections: //p' output)"
	expect_json report.json '([.pause_sites[].total_ns] | add) == .pauses.total_ns and
		all(.pause_sites[].stack[0].file; contains("graphopt"))'
}

test_a_deleted_program_is_explained() {
	cp "$TARGETS/blame" .
	mutscope record -- sh -c 'exec 3<blame; rm blame; /proc/self/fd/3 tail'
	analyze
	expect_json report.json '.locks.contentions == 1 and any(.warnings[]; test("blame.*deleted, replaced"))'
}

# Were each run to take a module of its own, a long build would use them all up.
test_a_program_without_a_build_id_is_one_module_until_it_is_replaced() {
	need objcopy
	objcopy --remove-section .note.gnu.build-id "$TARGETS/blame" program
	objcopy --remove-section .note.gnu.build-id "$TARGETS/endings" other
	cat >script <<-'EOF'
		for _ in 1 2 3 4 5; do ./program tail >/dev/null; done
		until env -u LD_PRELOAD "$MUTSCOPE" report --json mutscope.trace | grep -q '"contentions": *5'; do sleep 0.1; done
		ls -l /proc/$PPID/fd | grep -c '/program$'
		mv other program
		./program exit
	EOF
	expect_status 7 mutscope record --timeout 1m -- sh script
	expect_equal "$(cat stdout)" 1
	analyze
	expect_lock table_lock '.contentions == 5'
	expect_lock mu '.contentions == 3'
}

test_stripped_code_and_separate_debug_files() {
	need objcopy
	objcopy --only-keep-debug "$TARGETS/blame" blame.debug
	objcopy --strip-all --add-gnu-debuglink=blame.debug "$TARGETS/blame" blame
	mutscope record -- ./blame tail
	rm blame.debug
	analyze
	expect_lock table_lock '.holders[0].stack[0] | .function == "ends_in_unlock" and .line > 0'
	mutscope record -- ./blame tail
	analyze
	expect_lock 'lock in blame' 'leads[0] | test("^blame\\+0x[0-9a-f]+$")'
}

test_symbols_are_read_from_minidebuginfo() {
	need objcopy
	need xz
	objcopy --only-keep-debug "$TARGETS/blame" symbols
	objcopy --strip-debug symbols
	xz symbols
	objcopy --strip-all --add-section .gnu_debugdata=symbols.xz "$TARGETS/blame" blame
	mutscope record -- ./blame tail
	analyze
	expect_lock table_lock '.holders[0].stack[0].function == "ends_in_unlock"'
}

run_tests "$@"
