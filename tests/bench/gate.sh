#!/usr/bin/env bash
# How often `check` cries wolf, and how often it catches a real regression. docs/ci.md has the method.
# COMPARISONS sets how many are made of each kind, and PARTS picks among those at the end.
# WORK_MS sets the length of the hold. MLIR_INPUT names a module for mlir-opt-19.
# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

COMPARISONS=${COMPARISONS:-100}
WORK_MS=${WORK_MS:-10}
JITTER=$BUILD_DIR/tests/bench/jitter
GRAPHOPT=$BUILD_DIR/samples/graphopt/graphopt
WAIT_RULE='locks.wait <= baseline + 25%'

# compare RULE BASELINE_COMMAND COMMAND...: leaves the verdict in verdict.json.
compare() {
	"$MUTSCOPE" check --json --runs 8 --rule "$1" --baseline-command "$2" -- "${@:3}" \
		>verdict.json 2>stderr || [ $? != 2 ] || fail "$(cat stderr)"
}

# rate LABEL COUNT RULE BASELINE_COMMAND COMMAND...
rate() {
	local round
	for ((round = 0; round < $2; round++)); do
		compare "${@:3}"
		cat verdict.json
	done >verdicts.json
	jq -rs --arg name "$1" --arg load "$(cut -d' ' -f1 /proc/loadavg)" '
		def count($verdict): map(select(.verdict == $verdict)) | length;
		"\($name): \(count("pass")) pass, \(count("inconclusive")) inconclusive, " +
		"\(count("fail")) fail, of \(length) (load average \($load))"' verdicts.json
}

part_quiet() {
	local baseline="'$JITTER' $WORK_MS"
	rate "${1:-as it is}, unchanged" "$COMPARISONS" "$WAIT_RULE" "$baseline" "$JITTER" "$WORK_MS"
	rate "${1:-as it is}, doubled" "$COMPARISONS" "$WAIT_RULE" "$baseline" "$JITTER" $((2 * WORK_MS))
}

# In a subshell, whose exit ends the spinners.
part_busy() (
	spinners=()
	trap 'kill "${spinners[@]}"' EXIT
	for _ in $(seq "$(nproc)"); do
		while :; do :; done &
		spinners+=($!)
	done
	part_quiet "every core busy"
)

part_graphopt() (
	need "$GRAPHOPT"
	compare "$WAIT_RULE" "'$GRAPHOPT' --symbols sharded" "$GRAPHOPT" --symbols single
	jq -r '"graphopt, one lock against 64: \(.verdict). \(.rules[0].reason)"' verdict.json
)

part_mlir() (
	need mlir-opt-19
	[ -n "${MLIR_INPUT:-}" ] || skip "needs MLIR_INPUT"
	command=(mlir-opt-19 "$MLIR_INPUT" -o /dev/null
		"--pass-pipeline=builtin.module(func.func(canonicalize,cse),inline,symbol-dce)")
	rate "mlir-opt, unchanged, wait" "$COMPARISONS" "$WAIT_RULE" "${command[*]@Q}" "${command[@]}"
)

for part in ${PARTS:-quiet busy graphopt mlir}; do
	"part_$part"
done
