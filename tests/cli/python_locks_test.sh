#!/usr/bin/env bash
# threading.Lock and RLock, and what is built from them.
# shellcheck disable=SC2016 # jq's variables
# shellcheck source=tests/cli/python.sh
. "$(dirname "$0")/python.sh"

# The waiter is blocked once the kernel shows it in one sleep twice, with the GIL free.
AWAIT_BLOCKED='import threading, time
def await_blocked(thread):
    def state(): return [line for line in open(f"/proc/self/task/{thread.native_id}/status") if "State" in line or "ctxt" in line]
    while not (seen := state(), time.sleep(0.02), seen == state() and "sleeping" in seen[0])[-1]: pass'

# expect_waits_only_on [NAME]: beside the GIL, and the PyMutexes for which 3.13t has a thread await itself.
expect_waits_only_on() {
	expect_json locks.json '[.locks[] | select(.kind == "mutex" and .wait_ns > 1e7).name] == ($wanted | split(",")) and
		.unclassified == []' --arg wanted "${1:-}"
	expect_json report.json '.warnings == []'
}

test_a_lock_is_named_counted_and_blamed() {
	local kind mode
	for kind in Lock RLock; do
		for mode in contended full; do
			record_python --locks $mode <<-EOF
				$AWAIT_BLOCKED
				def make(): return threading.$kind()
				guard = make()
				def wait():
				    with guard: pass
				def hold():
				    guard.acquire()
				    waiter = threading.Thread(target=wait)
				    waiter.start(), await_blocked(waiter)
				    guard.release()
				    waiter.join()
				for _ in range(3): hold()
				for _ in range(1000):
				    with guard: pass
			EOF
			expect_lock make "$OWN"'.label == "mutex created in make (script:5)" and
				.acquisitions == 1006 and .contentions == 3 and .wait_ns > 6e7 and
				[.holders[] | own] == [["hold:13", "<module>:15"]] and [.waiters[] | own] == [["wait:8"]]'
			expect_waits_only_on make
			mutscope locks mutscope.trace >table
			expect_text table '100%  hold (script:13)'
		done
	done
}

test_a_lock_is_named_after_its_variable() {
	need "$PYTHON"
	cat >shop.py <<-'EOF'
		from threading import Lock
		stock = Lock()
		class Cache:
		    def __init__(self):
		        self.índex: Lock = Lock()
		        self.one, self.other = Lock(), None
		        if not self: pass
		        else: self.last = Lock()
		        unrelated = 1; self.next = Lock()
		cache = Cache()
		with stock, cache.índex, cache.one, cache.last, cache.next: pass
	EOF
	expect_status 0 mutscope record -- "$PYTHON" -I -S shop.py
	analyze
	expect_json locks.json '[.locks[] | select(.label | test("created.*shop.py")) | [.name, .label] | map(sub("Cache."; ""))] | sort == [
		["__init__", "mutex created in __init__ (shop.py:6)"], ["__init__", "mutex created in __init__ (shop.py:8)"],
		["__init__", "mutex created in __init__ (shop.py:9)"],
		["self.índex in __init__", "self.índex created in __init__ (shop.py:5)"],
		["stock in shop.py", "stock created in <module> (shop.py:2)"]]'
	expect_status 0 mutscope check mutscope.trace --rule 'lock(stock in shop.py).acquisitions == 1'
}

test_a_variable_that_is_not_the_lock_does_not_name_it() {
	need "$PYTHON"
	cat >app.py <<-'EOF'
		import queue, threading
		threads = [threading.Thread(target=int) for _ in range(3)]
		holder = dict(guard=threading.Lock())
		ready = threading.Condition(threading.Lock())
		shards = (threading.Lock(), threading.RLock())
		jobs = queue.Queue(maxsize=len(threads))
		slots = threading.BoundedSemaphore(2)
		for thread in threads: thread.start(), thread.join()
		with holder["guard"], ready, shards[0], slots: jobs.put(1)
	EOF
	expect_status 0 mutscope record -- "$PYTHON" -I -S app.py
	analyze
	expect_json locks.json '[.locks[] | select(.kind == "mutex").name | select(endswith("app.py"))] | sort ==
		["app.py", "jobs in app.py", "ready in app.py", "shards in app.py", "slots in app.py"]'
	expect_lock threading.Thread '.instances == 4'
}

test_a_process_waits_for_a_lock_or_for_work() {
	record_python <<-'EOF'
		import multiprocessing, time
		context = multiprocessing.get_context("fork")
		ledger, jobs = context.Lock(), context.SimpleQueue()
		def state(process): return [line for line in open(f"/proc/{process.pid}/status") if "State" in line or "ctxt" in line]
		def start(target):
		    process = context.Process(target=target)
		    process.start()
		    while not (seen := state(process), time.sleep(0.02), seen == state(process) and "sleeping" in seen[0])[-1]: pass
		    return process
		def book():
		    with ledger: pass
		with ledger: clerk = start(book)
		clerk.join()
		workers = start(jobs.get), start(jobs.get)
		for worker in workers: jobs.put(0)
		for worker in workers: worker.join()
	EOF
	expect_json locks.json "$OWN"'.unclassified == [] and
		[.locks[] | select(.kind == "semaphore") | .name, .contentions, (.holders[], .waiters[] | own[0])] ==
		["book", 1, "<module>:12", "book:11"]'
}

test_only_the_last_release_of_an_rlock_is_blamed() {
	record_python <<-EOF
		$AWAIT_BLOCKED
		guard = threading.RLock()
		def inner():
		    with guard: await_blocked(waiter)
		waiter = threading.Thread(target=lambda: (guard.acquire(), guard.release()))
		guard.acquire(), waiter.start(), inner()
		guard.release()
	EOF
	expect_lock script "$OWN"'select(.label | endswith(":5)")) | .contentions == 1 and
		[.holders[] | own] == [["<module>:10"]]'
}

test_a_wait_that_times_out_is_a_wait() {
	record_python <<-'EOF'
		import threading
		guard = threading.Lock()
		with guard:
		    thread = threading.Thread(target=lambda: print(guard.acquire(False), guard.acquire(timeout=0.05)))
		    thread.start(), thread.join()
	EOF
	expect_equal "$(cat stdout)" 'False False'
	expect_lock script 'select(.label | endswith(":2)")) | .acquisitions == 1 and .contentions == 1 and .wait_ns > 4e7'
}

test_the_locks_of_logging_and_of_imports_are_locks() {
	echo 'import __main__ as main; main.importer.start(); main.await_blocked(main.importer)' >slow.py
	record_python <<-EOF
		$AWAIT_BLOCKED
		import logging, sys
		class Slow(logging.Handler):
		    def emit(self, record):
		        if record.msg == "first": other.start(), await_blocked(other)
		log = logging.getLogger(); log.addHandler(Slow())
		other = threading.Thread(target=lambda: log.error("second"))
		log.error("first")
		sys.path.append(".")
		importer = threading.Thread(target=lambda: __import__("slow"))
		import slow
	EOF
	expect_json locks.json "$OWN"'[.locks[] | select(.kind == "mutex" and .wait_ns > 1e7) |
		[(.name | sub(".*createLock"; "logging")), (.holders[0], .waiters[0] | own[0])]] | sort ==
		[["import lock", "<module>:14", "<lambda>:13"], ["logging", "<module>:11", "<lambda>:10"]]'
}

# No thread is made to let go of the GIL, so none is caught inside a queue's own lock.
test_waiting_for_work_is_idleness() {
	record_python <<-'EOF'
		import concurrent.futures, queue, sys, threading, time
		sys.setswitchinterval(100)
		results, simple, event, signal = queue.Queue(), queue.SimpleQueue(), threading.Event(), threading.Lock()
		barrier, tokens = threading.Barrier(2), threading.Semaphore(0)
		signal.acquire()
		def work():
		    for step in lambda: results.put(1), lambda: simple.put(1), event.set, signal.release, barrier.wait, tokens.release, int:
		        time.sleep(0.03)
		        step()
		thread = threading.Thread(target=work)
		thread.start()
		results.get(), simple.get(), event.wait(), signal.acquire(), barrier.wait(), tokens.acquire(), thread.join()
		with concurrent.futures.ThreadPoolExecutor(2) as pool:
		    for _ in range(3):
		        list(pool.map(time.sleep, [0.02] * 3))
		        time.sleep(0.02)
	EOF
	expect_waits_only_on
	expect_status 0 mutscope check mutscope.trace --rule 'deadlocks == 0'
}

# As a pass, it is named even if a slow start-up takes most of the path.
test_the_critical_path_crosses_a_join() {
	record_python --span work <<-'EOF'
		import threading, time
		def work(): time.sleep(0.3), time.sleep(0.3)
		thread = threading.Thread(target=work)
		thread.start()
		thread.join()
	EOF
	mutscope speedup --json mutscope.trace >speedup.json
	expect_json speedup.json '[.critical_path[] | select(.name == "work").time_ns] | add > 5e8'
}

test_a_thread_that_takes_its_own_lock_again_is_a_deadlock() {
	need "$PYTHON"
	record_hang "$PYTHON" -I -S -c 'import threading
guard = threading.Lock()
with guard: guard.acquire()'
	expect_json locks.json '[.deadlocks[].locks] == [["<string>"]]'
}

test_two_locks_in_opposite_orders_are_a_deadlock() {
	need "$PYTHON"
	cat >script <<-'EOF'
		import threading
		first = threading.Lock()
		second = threading.RLock()
		both = threading.Barrier(2)
		def take(one, other):
		    with one: both.wait(), other.acquire()
		threading.Thread(target=take, args=(second, first)).start()
		take(first, second)
	EOF
	record_hang "$PYTHON" -I -S script
	expect_json locks.json '[.deadlocks[].locks | length] == [2]'
	expect_text stderr '(script:2)'
	expect_text stderr '(script:3)'
	expect_text stderr 'take (script:6)'
}

test_an_import_and_a_lock_in_opposite_orders_are_a_deadlock() {
	need "$PYTHON"
	echo 'import __main__ as main; main.both.wait(); main.guard.acquire()' >slow.py
	cat >script <<-'EOF'
		import sys, threading
		guard = threading.Lock()
		both = threading.Barrier(2)
		sys.path.append(".")
		# The importer may get the pthread_t of this one.
		ended = threading.Thread(); ended.start(); ended.join()
		with guard:
		    threading.Thread(target=__import__, args=["slow"], name="importer").start()
		    both.wait()
		    import slow
	EOF
	record_hang "$PYTHON" -I -S script
	expect_json locks.json '[.deadlocks[].locks | sort] == [["import lock", "script"]]'
	grep -E 'for import lock, held by thread [0-9]+ \(importer\)' stderr
}

test_an_event_that_never_comes_is_no_deadlock() {
	need "$PYTHON"
	record_hang "$PYTHON" -I -S -c 'import threading; threading.Event().wait()'
	expect_json locks.json '.deadlocks == []'
}

test_locks_behave_as_ever() {
	expect_undisturbed --locks full <<-'EOF'
		import _thread, gc, os, signal, threading, weakref
		def attempt(action):
		    try: print(action())
		    except Exception as error: print(repr(error), flush=True)
		class Derived(_thread.RLock): pass
		for make in threading.Lock, threading.RLock, Derived:
		    lock = make()
		    for action in (lock.release, lambda: lock.acquire(False, 1), lambda: lock.acquire(timeout=-2),
		                   lambda: lock.acquire(1, 2, 3), lock.acquire, lambda: lock.acquire(blocking=False),
		                   lambda: lock.__exit__(None, None, None), lambda: lock.acquire.__doc__):
		        attempt(action)
		    gone = weakref.ref(lock)
		    del lock, action
		    print(gone())
		def interrupt(*_):
		    signal.setitimer(signal.ITIMER_REAL, 0)
		    raise TimeoutError
		signal.signal(signal.SIGALRM, interrupt)
		lock = threading.Lock()
		with lock: attempt(lambda: (signal.setitimer(signal.ITIMER_REAL, 0.02, 0.2), lock.acquire()))
		with lock: child = os.fork()
		with lock: os.waitpid(child, 0) if child else os._exit(0)
		gc.collect()
	EOF
}

run_tests "$@"
