#!/usr/bin/env bash
# CPython's collections and its GIL.
# shellcheck disable=SC2016,SC2119 # jq's variables; options are optional
# shellcheck source=tests/cli/python.sh
. "$(dirname "$0")/python.sh"

# Before 3.12 a few young collections precede the first bytecode, and call no callback.
COUNTED='.pauses.count <= $own[0] and .pauses.count >= $own[0] - 4'
PRINT_COUNT='print(sum(generation["collections"] for generation in gc.get_stats()), flush=True)'

test_every_collection_is_a_pause_of_its_generation() {
	record_python <<-EOF
		import gc, os
		gc.callbacks.clear()
		kept = [[] for _ in range(100000)]
		gc.disable()
		for generation in 2, 2, 2, 1, 1: gc.collect(generation)
		$PRINT_COUNT
		print(gc.get_stats()[2]["collections"], flush=True)
		os._exit(0)
	EOF
	expect_json report.json "$COUNTED and .pauses.count > 10" --slurpfile own stdout
	mutscope export --format csv mutscope.trace >stalls.csv
	expect_equal "$(grep -c 'generation 2' stalls.csv)" "$(tail -n 1 stdout)"
}

# The last collections call no callback, but DEBUG_STATS still prints each one's time. The sleeps lie
# just before the first of them and between the first two.
test_the_collections_at_exit_are_timed() {
	local setup
	for setup in pass 'gc.disable()' 'gc.freeze()' 'import tracemalloc; tracemalloc.start()'; do
		record_python <<-EOF
			import builtins, gc, sys, time
			class Slow:
			    def __del__(self, sleep=time.sleep): sleep(0.05)
			builtins.slow, sys.slow = Slow(), Slow()
			$setup
			cycles = [[] for _ in range(20000)]
			for cycle in cycles: cycle.append(cycle)
			gc.set_threshold(0)
			print((2 if sys.version_info < (3, 10) else 3) + gc.isenabled())
			gc.set_debug(gc.DEBUG_STATS)
		EOF
		expect_json report.json '.warnings == [] and
			([.pause_sites[] | select(.stack[0].function == "<interpreter shutdown>")] |
			 (map(.count) | add) == $count and all(.stack[1].function == "Py_FinalizeEx") and
			 (map(.total_ns) | add) >= $printed)' --argjson count "$(cat stdout)" --argjson printed \
			"$(awk '/^gc: done/ { sum += $(NF - 1) - 0.00005 } END { print sum * 1e9 }' stderr)"
		python_is 'not has_gil' || expect_equal "$(grep -c '^gc: done' stderr)" "$(cat stdout)"
		mutscope export --format csv mutscope.trace | grep ,stw, | tail -n $(($(cat stdout) + 1)) |
			awk -F, '{ sleeps += $1 - end >= 5e7; end = $1 + $2 } END { exit sleeps < 2 }'
	done
}

# A young collection is due when the finalizers start, which makes 3.12 forget that it is collecting.
test_a_finalizer_in_a_collection_at_exit_is_part_of_its_pause() {
	expect_undisturbed <<-'EOF'
		import gc, os, sys, time
		sys.modules.update((str(i), type(sys)(str(i))) for i in range(3000))
		sys.kept = list(sys.modules.values())[-3000:]
		class Slow:
		    def __del__(self, sleep=time.sleep, write=os.write):
		        write(1, b"%d\n" % self.number), sleep(0.05)
		slow = [Slow(), Slow()]
		slow[0].number, slow[1].number = 1, 2
	EOF
	expect_json report.json '.warnings == [] and .pauses.max_ns >= 1e8 and
		any(.pause_sites[]; .stack[0].function == "<interpreter shutdown>" and .total_ns >= 1e8)'
}

test_a_collection_at_exit_that_ends_the_process_is_timed() {
	record_python <<-'EOF'
		import os, time
		class Last:
		    def __del__(self, sleep=time.sleep, leave=os._exit): sleep(0.05), leave(0)
		last = Last()
	EOF
	expect_json report.json '.pauses.max_ns >= 5e7'
}

test_a_replay_keeps_a_finalizers_sleep() {
	need_gil
	record_python <<-'EOF'
		import gc, time
		class Slow:
		    def __del__(self): time.sleep(0.3)
		slow = Slow()
		slow.itself = slow
		del slow
		gc.collect()
	EOF
	mutscope speedup --json mutscope.trace >speedup.json
	expect_json speedup.json '.replayed_ns >= 1.5e8'
}

# From 3.12 the interpreter refuses such a fork.
test_a_fork_in_a_collection_at_exit_is_no_new_interpreter() {
	record_python <<-'EOF'
		import os
		class Last:
		    def __del__(self, fork=os.fork, wait=os.wait):
		        try: fork() and wait()
		        except RuntimeError: pass
		last = Last()
		last.itself = last
	EOF
	expect_json report.json 'all(.warnings[]; contains("not like CPython") | not)'
}

test_threads_have_their_names_from_threading() {
	expect_undisturbed <<-'EOF'
		import concurrent.futures, gc, threading
		class Watched(threading.Thread):
		    def __getattribute__(self, name):
		        if name == "_name": print("read")
		        return super().__getattribute__(name)
		class Computed(threading.Thread):
		    _name = property(lambda self: print("read") or "computed", lambda self, name: None)
		gc.disable()
		thread = Computed()
		thread.start(), thread.join()
		thread = Watched(name="a name that the kernel would cut")
		thread.start(), thread.join()
		with concurrent.futures.ThreadPoolExecutor(1) as pool: pool.submit(gc.collect)
	EOF
	mutscope threads --json mutscope.trace >threads.json
	expect_json threads.json '[.threads[].name] |
		contains(["a name that the kernel would cut", "ThreadPoolExecutor-0_0"])'
}

test_the_helpers_of_multiprocessing_raise_no_warning() {
	local method
	for method in spawn forkserver; do
		record_python <<-EOF
			import multiprocessing
			if __name__ == "__main__":
			    with multiprocessing.get_context("$method").Pool(1) as pool: pool.apply(int)
		EOF
		expect_json report.json 'all(.warnings[]; contains("outlived") | not)'
	done
}

test_a_forked_child_is_followed() {
	record_python <<-'EOF'
		import gc, os
		gc.disable()
		child = os.fork()
		if child == 0:
		    for _ in range(7): gc.collect()
		    for _ in range(50): os.stat(".")
		    os._exit(0)
		os.wait()
		print(child)
	EOF
	mutscope report --json --pid "$(cat stdout)" mutscope.trace >report.json
	expect_json report.json '.pauses.count == 7 and .warnings == []'
	python_is has_gil || return 0
	mutscope locks --json --pid "$(cat stdout)" mutscope.trace >locks.json
	expect_lock GIL '.acquisitions | . == 51 or . == 52' # from 3.12, the fork takes it twice
}

test_the_program_sees_nothing_of_the_hook() {
	expect_undisturbed <<-'EOF'
		import sys
		print(sorted(sys.modules))
		import gc
		print(gc.callbacks, [o for o in gc.get_objects() if getattr(o, "__name__", "") == "mutscope"])
		first = gc.callbacks
		del sys.modules["gc"]
		import gc
		print(gc.callbacks is first, gc.callbacks)
		gc.collect()
	EOF
}

test_the_programs_callbacks_work_as_ever() {
	expect_undisturbed <<-'EOF'
		import gc, os
		gc.disable()
		def once(phase, details): gc.callbacks.remove(once)
		def broken(phase, details): raise ValueError(phase)
		def grows(phase, details): gc.callbacks.append(lambda *_: os.write(1, b"added\n"))
		class Watcher:
		    def __call__(self, phase, details): os.write(1, f"{phase} {details['generation']}\n".encode())
		    def __del__(self, write=os.write): write(1, b"freed\n")
		gc.callbacks[:] = once, Watcher(), broken, grows, Watcher()
		gc.collect(1)
		gc.collect()
		del gc.callbacks[:-1]
	EOF
}

test_a_collection_at_the_recursion_limit_prints_nothing() {
	expect_undisturbed <<-'EOF'
		import gc
		gc.set_threshold(1)
		def descend(): return [[], [], [], descend()]
		try: descend()
		except RecursionError: print("deep")
	EOF
}

test_gil_acquisitions_are_exact() {
	need_gil
	local calls counts=()
	for calls in 0 1000; do
		record_python <<<"import os; [os.stat('.') for _ in range($calls)]"
		counts+=("$(jq '.locks[] | select(.name == "GIL") | .acquisitions' locks.json)")
	done
	expect_equal $((counts[1] - counts[0])) 1000
	expect_json locks.json 'all(.locks[]; .name == "GIL" or .acquisitions < 1000)'
}

count_sleeps() {
	thread_states "$1" | awk '/^voluntary/ { sum += $2 } END { print sum }'
}

# has_slept PID COUNT
has_slept() {
	(($(count_sleeps "$1") >= $2))
}

# Calls through PyDLL keep the GIL. Its waiter is let go once both threads are blocked in a read. It
# then wakes every 5 ms, so 120 sleeps take over 500 ms.
test_a_long_wait_for_the_gil_is_one_wait() {
	need_gil
	cat >script <<-'EOF'
		import _thread, ctypes, os, sys
		sys.setswitchinterval(1000) # so that the waiter keeps the GIL until it reads
		libc, go, turn = ctypes.PyDLL(None), os.open("go", os.O_RDWR), _thread.allocate_lock()
		def waiter(): turn.release(), os.read(go, 1), turn.release()
		say, read, byte = libc.dprintf, libc.read, ctypes.create_string_buffer(1)
		turn.acquire(), _thread.start_new_thread(waiter, ()), turn.acquire()
		sys.setswitchinterval(0.005)
		say(1, b"ready %d\n", os.getpid())
		read(0, byte, 1)
		turn.acquire()
	EOF
	local program sleeps
	mkfifo go
	start "$MUTSCOPE" record --locks=full -- "$PYTHON" -I -S script
	read -r _ program <stdout
	wait_until is_hung "$program"
	sleeps=$(count_sleeps "$program")
	echo >go
	wait_until has_slept "$program" $((sleeps + 120))
	exec 9>&-
	finish 0
	expect_lock GIL '.kind == "gil" and .instances == 1 and .contentions < 10 and .max_wait_ns > 5e8 and .hold_ns > 5e8 and
		any(.holders[]; .blame_ns > 5e8 and (.stack[0] | .function == "<module>" and .line == 9))'
}

# A busy thread gives up the GIL only when another has waited 5 ms for it.
test_busy_threads_wait_for_each_other() {
	need_gil
	record_python <<-'EOF'
		import threading
		turns = [None]
		def spin(name):
		    while len(turns) < 60:
		        if turns[-1] != name: turns.append(name)
		threads = [threading.Thread(target=spin, args=[name]) for name in range(3)]
		for thread in threads: thread.start()
		for thread in threads: thread.join()
	EOF
	expect_lock GIL '.wait_ns > 2e8 and .contentions <= .acquisitions and
		all(.holders[]; .stack | length > 0)'
}

# These often sleep on the mutex inside the GIL, where only the sampler sees them.
test_threads_that_let_go_of_the_gil_all_the_time_have_known_holders() {
	need_gil
	record_python <<-'EOF'
		import os, threading
		ready = threading.Barrier(4)
		def work():
		    ready.wait()
		    for _ in range(15000): os.stat(".")
		threads = [threading.Thread(target=work) for _ in range(4)]
		for thread in threads: thread.start()
		for thread in threads: thread.join()
	EOF
	expect_lock GIL 'all(.holders[]; .stack | length > 0)'
}

test_a_deadlock_through_the_gil_is_found() {
	need_gil
	cat >script <<-'EOF'
		import _thread, ctypes, os, sys
		sys.setswitchinterval(1000) # so that the GIL changes hands only where a thread lets go
		libc, mutex = ctypes.PyDLL(None), ctypes.create_string_buffer(64)
		(wakes, wake), (locks, locked) = os.pipe(), os.pipe()
		def holder():
		    libc.pthread_mutex_lock(mutex)
		    os.write(locked, b"1")
		    os.read(wakes, 1)
		write, lock = libc.write, libc.pthread_mutex_lock
		_thread.start_new_thread(holder, ())
		os.read(locks, 1)
		write(wake, b"1", 1)
		lock(mutex)
	EOF
	record_hang "$PYTHON" -I -S script
	expect_json locks.json '.deadlocks | length == 1 and (.[0].locks | index("GIL") != null)'
}

test_daemon_threads_end_with_the_interpreter() {
	expect_undisturbed <<-'EOF'
		import gc, threading
		def spin():
		    while True: pass
		for _ in range(2): threading.Thread(target=spin, daemon=True).start()
		gc.collect()
		print("done")
	EOF
}

# record_embedded CODE...
record_embedded() {
	need "$PYTHON"
	local library
	library=$("$PYTHON" -c 'import sysconfig as s; print(s.get_config_var("LIBDIR") +
		"/libpython" + s.get_config_var("LDVERSION") + ".so.1.0")')
	[ -e "$library" ] || skip "needs a shared libpython"
	PYTHONHOME=$("$PYTHON" -c 'import sys; print(sys.base_prefix)') \
		record_target python_host "$library" "$@"
}

test_an_embedded_python_is_followed_each_time_it_starts() {
	local code='import gc; gc.disable(); [gc.collect(1) for _ in range(100)]; print(gc.callbacks)'
	record_embedded "$code" "$code"
	expect_equal "$(xargs <stdout)" '[] []'
	expect_json report.json '.pauses.count | . >= 200 and . < 300'
	! python_is has_gil || expect_lock GIL '.acquisitions > 0'
}

test_subinterpreters_run_undisturbed_and_their_collections_are_missed() {
	record_embedded $'#sub\nimport gc; gc.collect(); print(gc.callbacks, flush=True)'
	expect_equal "$(cat stdout)" '[]'
	expect_json report.json 'any(.warnings[]; contains("subinterpreters")) and .pauses.count > 0'
}

run_tests "$@"
