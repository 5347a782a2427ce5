#!/usr/bin/env bash
# How the lock profile, blame, lock order and passes scale, with each kind of thing that can grow.
# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

small() { "$BUILD_DIR/tests/bench/lock_analyses" "$shape" 100000; }
large() { "$BUILD_DIR/tests/bench/lock_analyses" "$shape" 1000000; }

for shape in waits waiters locks stacks passes narrowed; do
	measure small large
	report "$shape: a million waits, against a tenth" large small "at most 12"
done
