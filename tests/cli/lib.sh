# shellcheck shell=bash
# The harness for tests of the real command. A test script sources this file, defines functions
# named test_*, and ends with `run_tests "$@"`. Each case runs under `set -e` in a subshell and an
# empty folder of its own, and reports under its name, in the Test Anything Protocol.
#
#   tests/cli/usage_test.sh [test_NAME]...      with BUILD_DIR set if the build is not in build/
#
# Cases may use $MUTSCOPE, $SOURCE_DIR, $BUILD_DIR, $DATA, and $SCRATCH, which they all share.

SOURCE_DIR=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD_DIR=$(cd "${BUILD_DIR:-$SOURCE_DIR/build}" && pwd) || exit
MUTSCOPE=${MUTSCOPE:-$BUILD_DIR/mutscope}
DATA=$SOURCE_DIR/tests/data
SCRATCH=$(mktemp -d) || exit
trap 'rm -rf "$SCRATCH"' EXIT
export SOURCE_DIR BUILD_DIR MUTSCOPE DATA SCRATCH LC_ALL=C

readonly SKIPPED=77

mutscope() {
	"$MUTSCOPE" "$@"
}

commands() {
	mutscope --help | sed -n '/^Commands/,/^$/s/^  \([a-z][a-z]*\) .*/\1/p'
}

fail() {
	echo "$*" >&2
	exit 1
}

skip() {
	echo "$*" >"$SCRATCH/.skipped"
	exit "$SKIPPED"
}

# need PROGRAM...: skips the case unless each is installed or, given as a path, built.
need() {
	local program
	for program; do
		command -v "$program" >/dev/null || skip "needs ${program##*/}"
	done
}

# A sanitized command reserves terabytes of address space, so `ulimit -v` cannot be used on it.
is_sanitized() {
	grep -q __asan_init "$MUTSCOPE"
}

# expect_status STATUS COMMAND...: leaves the command's output in the files stdout and stderr.
expect_status() {
	local wanted=$1 status=0
	shift
	"$@" >stdout 2>stderr || status=$?
	[ "$status" = "$wanted" ] ||
		fail "exit status $status, not $wanted: $*"$'\n'"$(head -n 40 stdout stderr)"
}

# expect_error STATUS TEXT COMMAND...: the command says why on one line, which holds TEXT.
expect_error() {
	expect_status "$1" "${@:3}"
	[ "$(wc -l <stderr)" = 1 ] || fail "not one line: ${*:3}"$'\n'"$(cat stderr)"
	expect_text stderr "$2"
}

# expect_text FILE TEXT
expect_text() {
	grep -qF -- "$2" "$1" || fail "no '$2' in $1:"$'\n'"$(head -n 60 "$1")"
}

# expect_no_text FILE TEXT
expect_no_text() {
	[ -e "$1" ] || fail "no file $1"
	! grep -F -- "$2" "$1" || fail "'$2' is in $1"
}

# expect_equal GOT WANTED
expect_equal() {
	[ "$1" = "$2" ] || fail "got '$1', not '$2'"
}

# expect_json FILE FILTER [JQ_OPTION]...: the filter yields true, and nothing else.
# It may use near(WANTED; TOLERANCE).
expect_json() {
	# shellcheck disable=SC2016
	local near='def near($wanted; $tolerance): (. - $wanted | fabs) <= $tolerance;'
	[ "$(jq "${@:3}" "$near $2" "$1" | sort -u)" = true ] ||
		fail "not true of $1: $2"$'\n'"$(jq -c . "$1" | head -c 3000)"
}

# wait_until COMMAND...: polls until the command succeeds, for up to a minute.
wait_until() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		((SECONDS < deadline)) || fail "gave up waiting for: $*"
		sleep 0.02
	done
}

run_case() {
	mkdir "$SCRATCH/$1" && cd "$SCRATCH/$1" || exit
	set -eE -o pipefail
	trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
	"$1"
}

run_tests() {
	local names=("$@") name number=0 failed=0
	(($#)) || mapfile -t names < <(compgen -A function test_)
	echo "1..${#names[@]}"
	for name in "${names[@]}"; do
		number=$((number + 1))
		# Not part of a condition, where bash would switch `set -e` off.
		(run_case "$name") >"$SCRATCH/.log" 2>&1 </dev/null
		case $? in
		0) echo "ok $number - $name" ;;
		"$SKIPPED") echo "ok $number - $name # SKIP $(cat "$SCRATCH/.skipped")" ;;
		*)
			echo "not ok $number - $name"
			sed 's/^/# /' "$SCRATCH/.log"
			failed=1
			;;
		esac
	done
	return "$failed"
}
