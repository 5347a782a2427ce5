#!/usr/bin/env bash
# Python's functions in stacks, and as passes.
# shellcheck disable=SC2016,SC2119 # jq's variables; options are optional
# shellcheck source=tests/cli/python.sh
. "$(dirname "$0")/python.sh"

# From 3.11 both callers leave the native stack the same.
test_each_collection_has_its_own_stack() {
	record_python <<-'EOF'
		import gc
		gc.disable()
		def collect(): gc.collect(0)
		def often():
		    collect()
		def seldom():
		    collect()
		for i in range(60):
		    often()
		    if i % 3 == 0: seldom()
		gc.enable()
	EOF
	expect_json report.json "$OWN"'[.pause_sites[] | [.count, own] | select(.[1][0] == "collect:3")] | sort ==
		[[20, ["collect:3", "seldom:7", "<module>:10"]], [60, ["collect:3", "often:5", "<module>:9"]]]'
	expect_json report.json 'any(.pause_sites[]; .stack[0].function == "<interpreter shutdown>") and
		all(.pause_sites[].stack[0]; (.function | startswith("<interpreter ")) or (.file | test("^<|py$|script$")))'
}

test_only_a_collection_with_no_python_frame_belongs_to_the_shutdown() {
	record_python <<-'EOF'
		import atexit, gc, os, sys
		gc.disable()
		def note(phase, details, write=os.write, frame=sys._getframe):
		    if phase == "start": write(1, b"%d\n" % (frame().f_back is None))
		class Last:
		    def __del__(self, collect=gc.collect): collect()
		def leave(): gc.collect(), gc.enable()
		atexit.register(leave)
		gc.callbacks.append(note)
		sys.modules["last"] = Last() # freed with the modules, outside any collection
	EOF
	expect_json report.json "$OWN"'[.pause_sites[] | own[0] // empty] | contains(["leave:7", "__del__:6"])'
	expect_json report.json '[.pause_sites[] | select(.stack[0].function == "<interpreter shutdown>").count] | add == $own' \
		--argjson own "$(($(grep -c 1 stdout) + $(python_is 'minor > 9' && echo 3 || echo 2)))" # the last call no callback
}

# Each function is freed before the next is made, most often at the same address.
test_stacks_agree_with_the_interpreters_own() {
	record_python <<-'EOF'
		import gc, json, random, sys, threading
		guard = threading.Lock()
		threading.Thread(target=guard.acquire).start()
		while not guard.locked(): pass
		gc.disable()
		random.seed(1)
		def probe():
		    frame, seen = sys._getframe(1), []
		    while frame:
		        code = frame.f_code
		        seen.append([getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno])
		        frame = frame.f_back
		    print(json.dumps(seen))
		    gc.collect(0)
		    for _ in range(3): guard.acquire(timeout=0.001)
		forms = ["{}()", "[{}() for _ in 'x']", "next({}() for _ in 'x')", "sorted('x', key=lambda _: {}())",
		         "(1,\n\n  {}(),\n  2)", "type('C', (), dict(__init__=lambda _: {}() and None))()",
		         "try: 1 / 0\n except ZeroDivisionError: {}()"]
		for case in range(100):
		    source, callee = "", "probe"
		    for depth in range(random.randint(1, 6)):
		        name = random.choice(["f", "é", "函数", "𠀀"]) + str(depth)
		        gap = random.choice(["", "\n" * 300, " x = 1\n" * 200])
		        source += f"def {name}():\n{gap} {random.choice(forms).format(callee)}\n"
		        callee = name
		    names = {"probe": probe}
		    exec(compile(source + callee + "()", random.choice(["a", "ü", "文"]) + f"{case}.py", "exec"), names)
		    names.clear()
	EOF
	local agrees='def agrees: map(.stack | map(select(.file // "" | test("[.]py$|script$")) | [.function, .file, .line]) |
		select(.[0][0] == "probe") | .[1:]) | length == 100 and sort == ($own | sort);'
	expect_json report.json "$agrees .pause_sites | agrees" --slurpfile own stdout
	# The second and third wait are found in a cache.
	expect_json locks.json "$agrees"'.locks[] | select(.kind == "mutex" and .contentions > 100).waiters |
		agrees and all(.count == 3)' --slurpfile own stdout
}

# The search for a line goes on from where the last one ended, unless that lies further down.
test_the_lines_of_a_long_module_are_right_in_any_order() {
	record_python <<-'EOF'
		import gc, random, sys
		gc.disable()
		random.seed(1)
		def probe():
		    print(sys._getframe(1).f_lineno)
		    gc.collect(0)
		forms = ["x = 1", "x = [1,\n\n  2]", "\n" * 300, "try: 1 / 0\n except ZeroDivisionError: pass",
		         "if random.random() < 0.1: probe()"]
		for _ in range(3): # each is freed before the next is made
		    body = "".join(f" {random.choice(forms)}\n" for _ in range(1000))
		    exec(compile("for _ in range(5):\n" + body, "long.py", "exec"))
	EOF
	expect_json report.json '[.pause_sites[] | .stack[1] as $frame | select($frame.file == "long.py") |
		range(.count) | $frame.line] | length > 200 and sort == ($own | sort)' --slurpfile own stdout
}

test_native_frames_stand_between_pythons() {
	record_python <<-'EOF'
		import ctypes, gc
		def compare(a, b): gc.collect(); return 0
		def sort():
		    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, callback)
		callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
		sort()
	EOF
	expect_json report.json 'any(.pause_sites[]; [.stack[].function] | join(" ") |
		test("compare .*qsort.* sort <module>"))'
}

# Only the sampler sees these blocks.
test_idle_threads_have_python_stacks() {
	record_python <<-'EOF'
		import os, select, threading, time
		ends, end = os.pipe()
		def nap(): time.sleep(0.4)
		def receive(): os.read(ends, 1)
		def poll(): select.select([], [], [], 0.4)
		def serve(work):
		    sorted("x", key=lambda _: work())
		for work in nap, receive, poll: threading.Thread(target=serve, args=[work]).start()
		time.sleep(0.4)
		os.write(end, b"1")
	EOF
	mutscope threads --json mutscope.trace >threads.json
	expect_json threads.json "$OWN"'[.blocks[] | select(.state == "idle") | own] |
		[index([["nap:3", "receive:4", "poll:5"][] | [., "<lambda>:7", "serve:7"]] | .[] | [.])] | all'
	mutscope threads --by stack mutscope.trace | grep -A1 ' idle ' >leaves
	expect_text leaves 'poll (script:5)'
}

# Each call from a thread that Python did not start has a state of its own.
test_a_native_thread_has_its_python_stack_in_each_call() {
	record_python <<-'EOF'
		import ctypes, select
		libc, thread, key = ctypes.CDLL(None), ctypes.c_ulong(), ctypes.c_uint()
		callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
		def first(_): libc.pthread_setspecific(key, ctypes.c_void_p(1)), select.select([], [], [], 0.4)
		def second(_): select.select([], [], [], 0.4)
		calls = callback(first), callback(second)
		libc.pthread_key_create(ctypes.byref(key), calls[1])
		libc.pthread_create(ctypes.byref(thread), None, calls[0], None)
		libc.pthread_join(thread, None)
	EOF
	mutscope threads --json mutscope.trace >threads.json
	expect_json threads.json "$OWN"'[.blocks[] | select(.state == "idle") | own[]] | contains(["first:4", "second:5"])'
}

test_the_gil_is_blamed_on_the_function_that_kept_it() {
	need_gil
	record_python <<-'EOF'
		import ctypes, threading, time
		keep, done = ctypes.PyDLL(None).usleep, False
		def hog():
		    keep(100000)
		    return 1
		def polite():
		    time.sleep(0.01)
		def victim():
		    while not done: time.sleep(0.001)
		threading.Thread(target=victim).start()
		for _ in range(3): polite(); hog()
		done = True
	EOF
	expect_lock GIL "$OWN"'(.holders[0] | own[0]) == "hog:4" and (.waiters[0] | own[0]) == "victim:9"'
}

# An operator does not look whether the GIL is wanted, but the start of the next function does.
test_the_gil_is_not_blamed_on_a_function_that_has_yet_to_begin() {
	need_gil
	record_python <<-'EOF'
		import ctypes, threading, time
		class Slow: __getitem__ = staticmethod(ctypes.PyDLL(None).usleep)
		slow, done = Slow(), False
		def innocent(_): pass
		def hog(): innocent(slow[100000])
		def victim():
		    while not done: time.sleep(0.001)
		threading.Thread(target=victim).start()
		for _ in range(3): time.sleep(0.01); hog()
		done = True
	EOF
	expect_lock GIL "$OWN"'(.holders[0] | own[0]) == "hog:5"'
}

# After the operator, the GIL is handed over in the caller, or let go of in a later call.
test_the_gil_is_blamed_on_a_long_operator_whose_function_returns_first() {
	need_gil
	record_python <<-'EOF'
		import ctypes, threading, time
		class Slow: __getitem__ = staticmethod(ctypes.PyDLL(None).usleep)
		slow, done = Slow(), False
		def look_up(): return slow[200000]
		def handle(_):
		    look_up()
		    time.sleep(0.01)
		def victim():
		    while not done: time.sleep(0.001)
		threading.Thread(target=victim).start()
		time.sleep(0.01)
		sorted(range(4), key=lambda _: handle(_) or 0)
		done = True
	EOF
	expect_lock GIL "$OWN"'.holders[0] | own == ["look_up:4", "handle:6", "<lambda>:12", "<module>:12"] and
		any(.stack[]; .function == "__libc_start_main")'
}

# From 3.12 a collection is put off in the same way.
test_a_collection_is_not_blamed_on_a_function_that_has_yet_to_begin() {
	record_python <<-'EOF'
		def innocent(_): pass
		def grow(chain): innocent(chain := [chain]); return chain
		chain = None
		for _ in range(30000): chain = grow(chain)
	EOF
	expect_json report.json "$OWN"'[.pause_sites[] | own[0]] | index("grow:2") and (index("innocent:1") | not)'
}

test_deep_recursion_is_cut_and_harmless() {
	expect_undisturbed --span nothing <<-'EOF'
		import gc, sys
		sys.setrecursionlimit(5000)
		def descend(left): return descend(left - 1) if left else gc.collect() * 0
		print(descend(3000))
	EOF
	expect_json report.json "$OWN"'any(.pause_sites[]; own | length > 200 and unique == ["descend:3"])'
}

test_an_unknown_version_has_native_stacks_and_says_so() {
	need "$PYTHON" sed
	local version changed
	version=$("$PYTHON" -c 'import platform; print(platform.python_version())')
	grep -qF "$version" "$PYTHON" || skip "needs a Python that is one file"
	changed=3.99${version:4}
	python_is 'minor > 9' || skip "3.9 starts in a way that no later version does"
	LC_ALL=C sed "s/${version//./\\.}\\x00/$changed\\x00/g" "$PYTHON" >future
	chmod +x future
	PYTHONHOME=$("$PYTHON" -c 'import sys; print(sys.base_prefix)') expect_status 0 \
		mutscope record --span '*' -- ./future -S -c 'import gc; gc.collect(); print("ran")'
	expect_equal "$(cat stdout)" ran
	analyze
	expect_json report.json '.pauses.count > 0 and all(.pause_sites[].stack[]; .function != "<module>") and
		any(.warnings[]; contains("stacks are native"))'
	expect_status 3 mutscope check mutscope.trace --rule 'locks.wait <= 1h'
}

# expect_passes JSON: the runs of each pass, and those nested in it.
expect_passes() {
	mutscope passes --json mutscope.trace >passes.json
	expect_json passes.json 'def runs: map({key: .name, value: [.runs, (.children | runs)]}) | from_entries;
		.tree[:-1] | runs | with_entries(select(.key | test("^(import|interpreter) ") | not)) == $wanted' --argjson wanted "$1"
}

test_matching_functions_are_passes() {
	expect_undisturbed --span 'lower_*' --span __main__.optimize <<-'EOF'
		import gc, threading, traceback
		def lower_one(fails):
		    gc.collect()
		    if fails: raise ValueError
		def lower_each():
		    yield 1
		    yield 2
		def other(): pass
		def optimize():
		    other(), lower_one(False), list(lower_each())
		    try: lower_one(True)
		    except ValueError: print(traceback.format_exc())
		for _ in range(50): optimize()
		thread = threading.Thread(target=optimize)
		thread.start(), thread.join()
	EOF
	expect_passes '{"optimize": [51, {"lower_one": [102, {}], "lower_each": [153, {}]}]}'
}

test_patterns_that_do_not_fit_are_refused() {
	expect_status 2 mutscope record --span "$(printf 'x%.0s' {1..5000})" -- true
	expect_text stderr 'longer than'
}

test_the_module_reports_passes_and_is_silent_alone() {
	expect_undisturbed <<-EOF
		import gc, sys
		sys.dont_write_bytecode = True
		sys.path.append("$SOURCE_DIR/python")
		import mutscope
		@mutscope.span("früh")
		def early(): return gc.collect() * 0
		try:
		    with mutscope.span("lower"):
		        print(early(), early())
		        raise ValueError
		except ValueError: print("raised")
		early()
	EOF
	expect_passes '{"lower": [1, {"früh": [2, {}]}], "früh": [1, {}]}'
}

test_the_import_of_a_package_is_a_pass() {
	need "$PYTHON"
	python_is 'minor > 9' || skip "3.9 does not list its standard library"
	mkdir outer
	echo 'import json, outer.part, inner' >outer/__init__.py
	echo 'import gc; gc.collect()' | tee outer/part.py >inner.py
	expect_undisturbed <<-'EOF'
		import sys, traceback
		sys.path.append(".")
		import outer, outer, sysconfig
		sysconfig.get_config_vars()
		try: import absent
		except ImportError: print(traceback.format_exc())
	EOF
	mutscope passes --json mutscope.trace >passes.json
	expect_json passes.json '[.tree[:-1][] | select(.open_runs == 0) | [.name, .runs, .children[].name]] | sort ==
		[["import absent", 1], ["import outer", 1, "import inner"], ["interpreter shutdown", 1]]'
}

test_the_phases_of_tensorflow_are_passes() {
	need "$PYTHON"
	mkdir -p tensorflow/python/framework tensorflow/lite/python/optimize
	cat >tensorflow/lite/python/optimize/calibrator.py <<-'EOF'
		import functools
		def convert_phase(function):
		    return functools.wraps(function)(lambda *arguments: function(*arguments))
		class Calibrator:
		    @convert_phase
		    def calibrate(self): pass
	EOF
	echo 'def func_graph_from_py_func(depth): return depth and 1 + func_graph_from_py_func(depth - 1)' \
		>tensorflow/python/framework/func_graph.py
	expect_undisturbed <<-'EOF'
		import collections.abc, functools, gc, inspect, pickle, sys, types
		sys.path.append(".")
		from tensorflow.lite.python.optimize.calibrator import Calibrator
		for _ in range(50): Calibrator().calibrate()
		from tensorflow.python.framework.func_graph import func_graph_from_py_func as trace
		print(sum(trace(1) for _ in range(100)), type(trace), inspect.isfunction(trace), inspect.signature(trace))
		print(isinstance(trace, collections.abc.Callable), functools.wraps(trace)(lambda: 0).__name__, gc.collect() >= 0)
		print(pickle.dumps(trace), [type(f) is types.FunctionType for f in (trace, Calibrator.calibrate.__wrapped__)])
		try: trace("a")
		except TypeError as error: print(len(inspect.getinnerframes(error.__traceback__)))
	EOF
	mutscope passes --json mutscope.trace >passes.json
	expect_json passes.json '[.passes[] | select(.name == "TFLite calibration") | .runs, .open_runs] == [50, 0] and
		[.passes[] | select(.name == "tf.function tracing") | .runs, .open_runs] == $tracing' \
		--argjson tracing "$(python_is 'minor == 11' && echo '[]' || echo '[201, 0]')"
}

# These call each other as TensorFlow's do. 3.11 goes past the plain calls, and has the same passes.
test_tracing_and_freezing_are_passes_in_every_version() {
	need "$PYTHON"
	mkdir -p tensorflow/python/{framework,eager/polymorphic_function} tensorflow/lite/python
	echo 'def func_graph_from_py_func(function, arguments): return function(*arguments)' \
		>tensorflow/python/framework/func_graph.py
	echo 'def convert_variables_to_constants_v2_as_graph(graph): return -graph' \
		>tensorflow/python/framework/convert_to_constants.py
	cat >tensorflow/python/eager/polymorphic_function/tracing_compilation.py <<-'EOF'
		import dataclasses
		from tensorflow.python.framework.func_graph import func_graph_from_py_func
		@dataclasses.dataclass
		class TracingOptions:
		    python_function: object = None
		    cache: object = None
		def trace_function(options, *arguments):
		    if arguments not in options.cache:
		        options.cache[arguments] = func_graph_from_py_func(options.python_function, arguments)
		    return options.cache[arguments]
	EOF
	cat >tensorflow/lite/python/lite.py <<-'EOF'
		import functools
		from tensorflow.python.framework.convert_to_constants import *
		def convert_phase(function):
		    return functools.wraps(function)(lambda *arguments: function(*arguments))
		class TFLiteFrozenGraphConverterV2:
		    @convert_phase
		    def _freeze_concrete_function(self): return convert_variables_to_constants_v2_as_graph(1)
		class TFLiteKerasModelConverterV2:
		    @convert_phase
		    def _freeze_keras_model(self): return convert_variables_to_constants_v2_as_graph(2)
	EOF
	expect_undisturbed <<-'EOF'
		import dataclasses, gc, inspect, sys
		sys.path.append(".")
		from tensorflow.python.eager.polymorphic_function.tracing_compilation import *
		from tensorflow.lite.python.lite import *
		for _ in range(30):
		    options = TracingOptions(lambda x: 6 // x, {})
		    print([trace_function(dataclasses.replace(options), x) for x in (1, 2, 1, 2, 3)])
		    print(TFLiteFrozenGraphConverterV2()._freeze_concrete_function())
		print(TFLiteKerasModelConverterV2()._freeze_keras_model(), TracingOptions(), TracingOptions(abs))
		print(type(options.python_function), vars(options.python_function), gc.collect() >= 0)
		try: trace_function(options, 0)
		except ZeroDivisionError as error: print(len(inspect.getinnerframes(error.__traceback__)))
	EOF
	mutscope passes --json mutscope.trace >passes.json
	expect_json passes.json '[.passes[] | select(.name | test("^(tf|freeze)")) | [.name, .runs, .open_runs]] | sort ==
		[["freeze variables", 31, 0], ["tf.function tracing", 91, 0]]'
}

# From 3.11, time.sleep names a deadline. No sample would catch all of these.
test_short_sleeps_are_counted() {
	need_gil
	"$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || skip "needs Python 3.11"
	record_python <<-'EOF'
		import time
		def back_off():
		    for _ in range(200): time.sleep(0.001)
		back_off()
	EOF
	mutscope threads --json mutscope.trace >threads.json
	expect_json threads.json '[.blocks[] | select(.stack[0].function == "back_off").count] | add |
		. >= 150 and . <= 200'
}

run_tests "$@"
