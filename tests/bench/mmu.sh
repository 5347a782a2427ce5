#!/usr/bin/env bash
# MMU and BMU for 100 windows, against a plain scan for one; and how the commands grow with threads
# and pauses together. STALLS sets the size of the first.
# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

# column N: the median of that column of the rounds.
column() {
	cut -d ' ' -f "$1" rounds | median
}

for case in exponential:30 uniform:30 regular:250; do
	"$BUILD_DIR/tests/bench/mmu_bench" "${case%:*}" "${STALLS:-10000000}" "$RUNS" >rounds
	printf '%-52s %7.3f s / %7.3f s = %6sx  (CPU %sx)  goal: at most %s\n' \
		"100 windows, ${case%:*} stalls, against one scan" "$(column 2)" "$(column 1)" \
		"$(ratio "$(column 2)" "$(column 1)")" "$(ratio "$(column 4)" "$(column 3)")" \
		"${case#*:}"
done

# threads N: each has 20 lock waits, among 50 N pauses.
threads() {
	awk -v n="$1" 'BEGIN {
		print "start_us,duration_us,cause,thread"
		for (i = 0; i < 50 * n; i++)
			printf "%d,%d,stw,\n", i * 1000 + rand() * 500, 1 + rand() * 200
		for (i = 0; i < 20 * n; i++)
			printf "%d,%d,lock,t%d\n", rand() * 50000 * n, 1 + rand() * 2000, i % n
	}' >"$1.csv"
}
threads 1000
threads 10000
small() { mutscope report 1000.csv; }
large() { mutscope report 10000.csv; }
measure small large
report "report, at ten times the threads and pauses" large small "at most 12"
