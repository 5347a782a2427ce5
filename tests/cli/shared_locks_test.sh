#!/usr/bin/env bash
# Semaphores, file locks, and holders in other processes.
# shellcheck disable=SC2016 source=tests/cli/recording.sh
. "$(dirname "$0")/recording.sh"

# blames SCENE NAME KIND [FUNCTION]: there is one wait, and it is all that function's fault.
blames() {
	record_target shared_locks "$1"
	expect_lock "$2" '.kind == $kind and .contentions == 1 and .wait_ns > 0 and share($holder) == .wait_ns' \
		--arg kind "$3" --arg holder "${4:-long_transaction}"
	expect_json locks.json '([.locks[].contentions] | add) == 1 and .unclassified == [] and .deadlocks == []'
}

expect_no_waits() {
	expect_json locks.json 'all(.locks[]; .contentions == 0 and .kind != "semaphore") and .unclassified == []'
}

test_a_semaphore_is_a_lock_if_its_taker_posts_it() {
	blames semaphore_lock table_guard semaphore
	expect_lock table_guard '.acquisitions == null and any(.waiters[0].stack[]; .function == "short_transaction")'
	blames semaphore_set_by_post table_guard semaphore
	blames semaphore_pool table_guard semaphore
}

test_a_semaphore_that_signals_is_idleness() {
	record_target shared_locks semaphore_signal
	expect_no_waits
	record_target shared_locks semaphore_slot
	expect_no_waits
}

test_semaphores_are_shared_by_processes() {
	blames shared_semaphore take_semaphore semaphore
	blames named_semaphore take_semaphore semaphore
	blames system_v_semaphore take_system_v semaphore
}

# in_python: records standard input, in which blocked(THREAD) returns once that thread sleeps.
in_python() {
	need python3
	cat >program.py <<<'import queue, threading, time
def blocked(thread):
    status = lambda: [l for l in open(f"/proc/self/task/{thread.native_id}/status") if "State" in l or "vol" in l]
    before = None
    while (now := status()) != before or "sleeping" not in now[0]:
        before = now
        time.sleep(0.02)
def wake(wait, signal, count=2):
    threads = [threading.Thread(target=wait) for _ in range(count)]
    for thread in threads:
        thread.start()
        blocked(thread)
    for thread in threads:
        signal()
        time.sleep(0.02)
    for thread in threads:
        thread.join()'
	cat >>program.py
	expect_status 0 mutscope record -- python3 program.py
	analyze
}

test_pythons_queues_events_and_joins_stay_idleness() {
	in_python <<-'END'
		for q in queue.Queue(), queue.SimpleQueue():
		    for _ in range(2):
		        wake(q.get, lambda: q.put(0))
		event = threading.Event()
		event.wait(0.001)
		wake(event.wait, event.set)
		last = threading.Event()
		ending = threading.Thread(target=last.wait)
		ending.start()
		wake(ending.join, last.set)
	END
	expect_json locks.json 'all(.locks[]; .kind != "semaphore") and .unclassified == []'
}

test_a_lock_of_multiprocessing_is_a_lock() {
	in_python <<-'END'
		import multiprocessing
		lock = multiprocessing.Lock()
		with lock:
		    pass
		lock.acquire()
		wake(lock.acquire, lock.release, 1)
	END
	expect_json locks.json '[.locks[] | select(.kind == "semaphore").contentions] == [1] and .unclassified == []'
}

test_a_holder_in_another_process_is_blamed() {
	blames mapped_mutex take_mutex mutex
	blames shared_rwlock take_rwlock rwlock
	blames shared_timeout make_locks mutex outlast_waiter
	blames shared_mutex make_locks mutex
	mutscope locks --json --pid "$(cat stdout)" mutscope.trace >locks.json
	expect_lock make_locks '.contentions == 1 and share("long_transaction") == .wait_ns'
}

test_a_file_lock_is_blamed_however_it_ends() {
	local scene
	for scene in flock_unlock flock_close flock_fclose flock_exit lockf_unlock ofd_unlock ofd_downgrade; do
		blames $scene "$(pwd -P)/db" file
	done
	blames flock_timeout "$(pwd -P)/db" file interrupt_waiter
	expect_lock "$(pwd -P)/db" '.timed_out_waits == 1'
}

test_a_release_of_another_range_gets_no_blame() {
	blames posix_ranges "$(pwd -P)/db" file
	expect_lock "$(pwd -P)/db" 'share("bystander") == null'
}

# deadlocks SCENE [RECORD_OPTION]...
deadlocks() {
	record_hang "${@:2}" "$TARGETS/shared_locks" "$1"
	expect_json locks.json '(.deadlocks | length) == 1 and
		(.deadlocks[0].waits | length == 2 and .[0].owner == .[1].thread and .[1].owner == .[0].thread)'
}

test_a_deadlock_of_mutexes_spans_processes() {
	deadlocks mutex_deadlock
	mutscope locks --json --pid "$(cat program.pid)" mutscope.trace >locks.json
	expect_json locks.json '.deadlocks == null and (.unobserved.deadlocks | contains("--pid"))'
}

test_a_deadlock_behind_a_reader_spans_processes() {
	deadlocks reader_deadlock --locks=full
}

test_a_deadlock_of_a_file_and_a_semaphore_spans_processes() {
	deadlocks file_and_semaphore_deadlock
	expect_json locks.json '([.deadlocks[0].waits[].kind] | sort) == ["file", "semaphore"]'
}

# The waiter ends the process while the holder has yet to record its release.
test_a_release_outlives_its_process() {
	local behind=(sh -c 'LD_PRELOAD="$LD_PRELOAD $1.so" exec "$@"' - "$TARGETS/slow_unlock")
	expect_status 0 mutscope record -- "${behind[@]}" exit
	analyze
	expect_lock mu '.contentions == 1 and leads == ["holder"] and
		all(.holders[0].stack[]; .function != "[stack cut]")'
	expect_status 137 mutscope record -- "${behind[@]}" kill
	analyze
	expect_lock mu '.contentions == 1 and leads == ["holder"]'
}

# Its takes and posts are inlined, so nothing shows whether the taker is the one that posts.
test_a_semaphore_of_cxx_may_be_a_lock() {
	need_part CXX
	record_target cxx_semaphore lock
	expect_json locks.json '[.unclassified[] | select(.wait_ns >= 1e8).name] == ["turn"]'
	expect_status 3 mutscope check --rule 'locks.wait <= 50ms' mutscope.trace
	expect_status 1 mutscope check --rule 'locks.wait <= 50ms' --treat-as-lock take_turn mutscope.trace
	record_target cxx_semaphore latch
	expect_json locks.json '.unclassified == []'
}

run_tests "$@"
