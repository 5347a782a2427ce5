#!/usr/bin/env bash
# A contended, churning service under --keep, --metrics and --snapshot-on: memory and disk must stay
# flat, no event may be dropped, and a snapshot must hold the stall that is planted near the end.
# SOAK_SECONDS sets the length; the full soak is 600.
# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tests/cli/service.sh
. "$SOURCE_DIR/tests/cli/service.sh"
need curl "$SERVICE"

length=${SOAK_SECONDS:-45}
keep=$((length >= 300 ? 30 : length / 15 + 1))

status_kib() {
	awk -v key="$2:" '$1 == key { print $2 }' "/proc/$1/status"
}

# The trace and its successors, which have no name.
disk_kib() {
	{ find "/proc/$recorder/fd" -lname "$(pwd -P)/*" -exec stat -L -c '%i %s' {} + 2>/dev/null || true; } |
		sort -u -k1,1 | awk '{ bytes += $2 } END { print int(bytes / 1024) }'
}

cpu_seconds_of() {
	awk -v hz="$(getconf CLK_TCK)" '{ print ($14 + $15) / hz }' "/proc/$1/stat"
}

# third NUMBER COLUMN: the first third is for warming up.
third() {
	awk -v third="$1" -v column="$2" -v total="$length" \
		'int($1 * 3 / total) + 1 == third { print $column }' samples | sort -g
}

# expect_flat LABEL COLUMN PERCENT: steady growth from nothing would add 67% to the median.
expect_flat() {
	local middle last
	middle=$(third 2 "$2" | median) last=$(third 3 "$2" | median)
	printf '%-28s median %7.0f, then %7.0f; peak %7d, then %7d\n' "$1" "$middle" "$last" \
		"$(third 2 "$2" | tail -n 1)" "$(third 3 "$2" | tail -n 1)"
	awk "BEGIN { exit !($last <= $middle * (1 + $3 / 100)) }" || grown+=("$1")
}

start_service --keep "${keep}s" --metrics 0 --snapshot-on 'mmu(100ms, gc) >= 0.5'
read -r program _ <"/proc/$recorder/task/$recorder/children" || true
# The table of lock names takes over a minute to reach its cap.
tell churn $((length >= 600 ? 0 : 200))
planted=0 grown=()
for ((started = SECONDS; (elapsed = SECONDS - started) < length; )); do
	sleep 1
	scrape >metrics
	echo "$elapsed $(($(status_kib "$recorder" RssAnon) + $(status_kib "$recorder" RssShmem)))" \
		"$(status_kib "$program" VmRSS) $(($(stat -c %s app.trace) / 1024)) $(disk_kib)" \
		"$(grep -vc '^#' metrics)" >>samples
	if ((elapsed > keep && elapsed % 4 == 0)); then
		mutscope report --json app.trace 2>/dev/null | jq '.duration_ns / 1e9' >>lengths
	fi
	if ((!planted && elapsed >= length * 9 / 10)); then
		tell pause 400
		planted=1
	fi
done
wait_until has_snapshots 1
recorder_cpu=$(cpu_seconds_of "$recorder")
stop_service

echo "$length s with --keep ${keep}s: $(metric 'lock_contentions_total{lock="table_lock"}' metrics)" \
	"waits; CPU of the recorder $recorder_cpu s, of the program $(metric cpu_seconds_total metrics) s"
expect_flat "recorder's memory (KiB)" 2 10
expect_flat "program's memory (KiB)" 3 10
# How much the service contends, and so the size of a minute of it, depends on the machine's load.
expect_flat "trace file (KiB)" 4 35
expect_flat "with its successors (KiB)" 5 35
expect_flat "series" 6 0
jq -rs '"the trace held from \(min) s to \(max) s"' lengths
echo "dropped events: $(metric dropped_events_total metrics)"
expect_equal "$(metric dropped_events_total metrics)" 0
mutscope report --json "$(snapshots | tail -n 1)" >snapshot.json
jq -r '"snapshot: \(.duration_ns / 1e9) s long, with a pause of \(.pauses.max_ns / 1e6) ms"' snapshot.json
expect_json snapshot.json '.complete and .pauses.max_ns >= 400e6'
expect_json lengths "min >= $keep and max <= 2 * $keep" --slurp
((${#grown[@]} == 0)) || fail "not flat: ${grown[*]}"
