# shellcheck shell=bash
# What the tests of `record` share.
# shellcheck source=tests/cli/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

TARGETS=$BUILD_DIR/tests/targets

# Leaves the lock profile of mutscope.trace in locks.json, and its report in report.json.
analyze() {
	mutscope locks --json mutscope.trace >locks.json 2>/dev/null
	mutscope report --json mutscope.trace >report.json 2>/dev/null
}

# record_target [OPTION]... TARGET [ARGUMENT]...: it must succeed; its output is left in stdout.
record_target() {
	local options=()
	while [[ $1 = --* ]]; do
		options+=("$1")
		shift
	done
	expect_status 0 mutscope record "${options[@]}" -- "$TARGETS/$1" "${@:2}"
	analyze
}

# expect_lock NAME FILTER [JQ_OPTION]...: in the filter, `share(FUNCTION)` is the blame of the
# stacks that hold that function, and `leads` lists the leaf of each holder's stack.
expect_lock() {
	# shellcheck disable=SC2016
	local helpers='def share($f): [.holders[] | select(any(.stack[]?; .function == $f)).blame_ns] | add;
		def leads: [.holders[].stack[0].function];'
	expect_json locks.json "$helpers .locks[] | select(.name == \"$1\") |
		([.holders[].blame_ns] | add // 0) == .wait_ns and ($2)" "${@:3}"
}
