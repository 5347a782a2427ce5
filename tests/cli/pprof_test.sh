#!/usr/bin/env bash
# Go's own profiles. Expected figures are from `go tool pprof -top -unit=ns`.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "$0")/lib.sh"

readonly ROWS='[.locks[] | [.name, .kind, .wait_ns]]'

test_a_mutex_profile_is_by_holder() {
	expect_status 0 mutscope locks --json "$DATA/pprof/go126-mutex.pb.gz"
	expect_json stdout "$ROWS"' == [["main.(*graph).intern", "mutex", 5089387317],
		["main.(*graph).evict", "mutex", 1072455114], ["Go runtime locks", "runtime", 580091]]'
	expect_json stdout '.locks[0] | .max_wait_ns == null and .waiters == null and
		.holders[0].stack[1] == {function: .name, file: "workload/main.go", line: 102}'
	expect_status 0 mutscope locks --json "$DATA/pprof/mutex.pb.gz"
	expect_json stdout "$ROWS"' == [["main.holdTable", "mutex", 23697275],
		["main.writeIndex", "rwlock", 14103428]]'
}

test_a_block_profile_is_by_waiter_and_has_no_idleness() {
	expect_status 0 mutscope locks --json "$DATA/pprof/block.pb.gz"
	expect_json stdout "$ROWS"' == [["main.wantTable", "mutex", 23732738],
		["main.readIndex", "rwlock", 14128486]]'
	expect_json stdout '.locks[0].waiters[0].stack[0].function == "sync.(*Mutex).Lock"'
	expect_no_text stdout chanrecv
}

test_an_empty_profile_is_not_a_clean_bill() {
	expect_status 0 mutscope locks --json "$DATA/pprof/empty.pb.gz"
	expect_json stdout '.locks == null'
	expect_text stdout SetMutexProfileFraction
}

test_other_profiles_are_named() {
	expect_error 2 "measures 'goroutine'" mutscope locks "$DATA/pprof/goroutine.pb.gz"
}

test_a_cut_profile_is_refused() {
	head -c 1500 "$DATA/pprof/go126-mutex.pb.gz" >cut.pb.gz
	expect_error 2 "cut short" mutscope locks cut.pb.gz
}

test_a_decompression_bomb_is_refused() {
	need zstd
	{ gzip -dc "$DATA/pprof/mutex.pb.gz" && head -c 64M /dev/zero; } | zstd -q >bomb
	expect_error 2 "expands to more than 500 times" mutscope locks bomb
}

run_tests "$@"
