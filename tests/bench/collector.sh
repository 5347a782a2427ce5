#!/usr/bin/env bash
# What recording costs: each program's own time, recorded, over its own time alone.
# MLIR_INPUT names a module for mlir-opt-19; programs that are not installed are left out.
RUNS=${RUNS:-21}
# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

LOCKBENCH=$BUILD_DIR/tests/bench/lockbench

lockbench=(sh -c 'exec "$@" >&3' sh "$LOCKBENCH")
cost "lockbench uncontended" 1.15 "${lockbench[@]}" uncontended
options=(--locks full)
cost "lockbench uncontended, --locks full" 6 "${lockbench[@]}" uncontended
options=()
cost "lockbench contended 25000 200 2000" 1.05 "${lockbench[@]}" contended 25000 200 2000
handoff=(sh -c 'exec "$@" >&3' sh "$BUILD_DIR/tests/bench/handoff")
cost "handoff malloc" 1.02 "${handoff[@]}" malloc 5000000
cost "handoff signal, which wakes nobody" "" "${handoff[@]}" signal 20000000
for way in condition semaphore futex; do
	cost "handoff $way" "" "${handoff[@]}" $way 20000
done

mutscope record -- "$LOCKBENCH" contended 250000 200 2000 >/dev/null
waits=$(mutscope report --json mutscope.trace | jq .locks.contentions)
printf '%-52s %6s   goal: at most 16\n' "bytes a wait, tables included, over $waits waits" \
	"$(ratio "$(stat -c %s mutscope.trace)" "$waits")"

graphopt=$BUILD_DIR/samples/graphopt/graphopt
[ ! -x "$graphopt" ] || cost graphopt 1.03 "$STOPWATCH" "$graphopt"
if command -v db_bench >/dev/null; then
	db_bench=("$STOPWATCH" db_bench --db=db --benchmarks=readrandomwriterandom --threads=4)
	cost "db_bench, on 100,000 keys" 1.03 "${db_bench[@]}" --num=100000
	cost "db_bench, on its default of a million" 1.03 "${db_bench[@]}"
fi
if command -v mlir-opt-19 >/dev/null && [ -n "${MLIR_INPUT:-}" ]; then
	cost mlir-opt-19 1.03 "$STOPWATCH" mlir-opt-19 "$MLIR_INPUT" \
		--pass-pipeline='builtin.module(func.func(canonicalize,cse),inline,func.func(sccp,loop-invariant-code-motion,lower-affine,convert-scf-to-cf,canonicalize,cse),symbol-dce)'
fi
