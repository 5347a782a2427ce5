#!/usr/bin/env bash
# What recording costs Python programs. PYTHON names the interpreter, and FLASK_PYTHON one that has
# Flask.
RUNS=${RUNS:-7}
# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

PYTHON=${PYTHON:-/usr/bin/python3}
need "$PYTHON"
need taskset
interpreter=("$STOPWATCH" "$PYTHON")

# compare LABEL GOAL [OPTION]...: the script is on standard input.
compare() {
	options=("${@:3}")
	cat >script
	cost "$1" "$2" "${interpreter[@]}" -I script
}

FOUR_THREADS='import threading
threads = [threading.Thread(target=work) for _ in range(4)]
for thread in threads: thread.start()
for thread in threads: thread.join()'

compare "an empty script" "" </dev/null

compare "four busy threads" 1.03 <<END
def work():
    for _ in range(200): {str(i): [i] for i in range(10000)}
$FOUR_THREADS
END

SWITCHING="import os
def work():
    for _ in range(150000): os.stat('.')
$FOUR_THREADS"

# Even unrecorded this takes from one to five times as long, by how often the GIL crosses to the other
# processor. On one processor it is steady.
compare "four threads that let go of the GIL all the time" 1.05 <<<"${SWITCHING/150000/100000}"
interpreter=(taskset -c "$(taskset -cp $$ | grep -oE '[0-9]+$')" "$STOPWATCH" "$PYTHON")
compare "the same GIL switching on one processor" 1.05 <<<"$SWITCHING"
interpreter=("$STOPWATCH" "$PYTHON")

compare "two threads that hand work to and fro in queues" 1.05 <<'END'
import queue, threading
there, back = queue.Queue(), queue.Queue()
def echo():
    for item in iter(there.get, None): back.put(item)
threading.Thread(target=echo).start()
for item in range(30000): there.put(item), back.get()
there.put(None)
END

# It switches threads only every few hundred items, so this is mostly the cost of counting its lock.
compare "four threads that take and put back a queue's item" 1.05 <<END
import queue
jobs = queue.Queue(1)
jobs.put(0)
def work():
    for _ in range(200000): jobs.put(jobs.get())
$FOUR_THREADS
END

compare "four threads that only take a free lock" "" <<END
def work():
    lock = threading.Lock()
    for _ in range(500000):
        with lock: pass
$FOUR_THREADS
END

compare "small calls, with a --span that matches none" "" --span absent <<END
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
def work(): fib(29)
$FOUR_THREADS
END

[ -n "${FLASK_PYTHON:-}" ] || exit 0
interpreter=("$STOPWATCH" "$FLASK_PYTHON")
compare "a threaded Flask service, with its clients" 1.03 <<END
import sys
sys.path.append("$SOURCE_DIR/tests/real")
sys.dont_write_bytecode = True
import flask_service
for client in flask_service.serve(rounds=3): client.join()
END
