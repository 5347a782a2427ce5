# shellcheck shell=bash
# The harness for benchmarks. A benchmark times its subject beside a peer or a baseline, in
# interleaved runs so that both meet the same machine, and prints the ratio of their medians:
#
#   ours() { mutscope mmu big.csv; }
#   md5() { md5sum big.csv; }
#   measure ours md5
#   report "reading CSV, against md5sum" ours md5 "at most 2"
#
# It starts in an empty folder, with all that tests/cli/lib.sh defines. RUNS sets the rounds.

# shellcheck source=tests/cli/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../cli/lib.sh"
set -euo pipefail
cd "$SCRATCH"
RUNS=${RUNS:-5}

# Ends a benchmark that cannot run here; `need` calls it.
skip() {
	echo "skipped: $*"
	exit 0
}

# measure FUNCTION...: after a round to warm up, times RUNS rounds of them all. Each round has a
# new order, since a run is faster or slower for what ran just before it.
measure() {
	local round name order=("$@") TIMEFORMAT='%3R %3U %3S'
	for ((round = 0; round <= RUNS; round++)); do
		((round == 0)) || mapfile -t order < <(shuf -e "$@")
		for name in "${order[@]}"; do
			{ time "$name" >/dev/null 2>"$SCRATCH/.stderr"; } 2>>"$SCRATCH/$name.times" ||
				fail "$name failed: $(cat "$SCRATCH/.stderr")"
			((round)) || : >"$SCRATCH/$name.times"
		done
	done
}

# The median of the numbers on standard input, one a line.
median() {
	sort -g | awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'
}

# wall_seconds FUNCTION, cpu_seconds FUNCTION: medians of what `measure` found.
wall_seconds() {
	awk '{ print $1 }' "$SCRATCH/$1.times" | median
}

cpu_seconds() {
	awk '{ print $2 + $3 }' "$SCRATCH/$1.times" | median
}

# ratio A B
ratio() {
	awk -v a="$1" -v b="$2" 'BEGIN { if (b > 0) printf "%.2f\n", a / b; else print "-" }'
}

# report LABEL SUBJECT PEER [GOAL]
report() {
	local subject peer
	subject=$(wall_seconds "$2") peer=$(wall_seconds "$3")
	printf '%-52s %7.3f s / %7.3f s = %6sx  (CPU %sx)%s\n' "$1" "$subject" "$peer" \
		"$(ratio "$subject" "$peer")" \
		"$(ratio "$(cpu_seconds "$2")" "$(cpu_seconds "$3")")" "${4:+  goal: $4}"
}

# cost LABEL GOAL COMMAND...: what recording costs a command that writes its own time as the first
# word of descriptor 3, as it does under $STOPWATCH. `options` has those of `record`, and
# `added_flags` is for the recorded command. ONLY is a pattern for the labels to run.
#
# It prints the median of the turns' ratios, a range that has the true median 19 times in 20, and
# the ratios for all of `record`.
export STOPWATCH=$BUILD_DIR/tests/bench/stopwatch
options=() added_flags=()
cost() {
	[[ $1 =~ ${ONLY:-.} ]] || return 0
	command=("${@:3}")
	rm -f alone.own recorded.own
	measure run_alone run_recorded
	paste <(cut -d' ' -f1 recorded.own) <(cut -d' ' -f1 alone.own) |
		awk 'NR > 1 { print $1 / $2 }' | sort -g >ratios
	local outside
	outside=$(awk -v n="$RUNS" 'BEGIN { k = int(n / 2 - 0.98 * sqrt(n) - 0.5); print (k > 0 ? k : 0) }')
	printf '%-52s %.3fx (%.3f to %.3f); all of record %sx, CPU %sx%s\n' "$1" "$(median <ratios)" \
		"$(sed -n "$((outside + 1))p" ratios)" "$(sed -n "$((RUNS - outside))p" ratios)" \
		"$(ratio "$(wall_seconds run_recorded)" "$(wall_seconds run_alone)")" \
		"$(ratio "$(cpu_seconds run_recorded)" "$(cpu_seconds run_alone)")" "${2:+  goal: at most $2}"
}

run_alone() { "${command[@]}" 3>>alone.own; }
run_recorded() { mutscope record "${options[@]}" -- "${command[@]}" "${added_flags[@]}" 3>>recorded.own; }
