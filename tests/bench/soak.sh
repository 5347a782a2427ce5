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

# peak COLUMN THIRD: the first third is for warming up.
peak() {
	awk -v column="$1" -v third="$2" -v total="$length" \
		'int($1 * 3 / total) + 1 == third && $column > most { most = $column } END { print most + 0 }' samples
}

# expect_flat LABEL COLUMN
expect_flat() {
	local middle last
	middle=$(peak "$2" 2) last=$(peak "$2" 3)
	printf '%-34s peak %7d, then %7d\n' "$1" "$middle" "$last"
	((last * 100 <= middle * 115)) || fail "$1 is not flat"
}

start_service --keep "${keep}s" --metrics 0 --snapshot-on 'mmu(100ms, gc) >= 0.5'
read -r program _ <"/proc/$recorder/task/$recorder/children" || true
# The table of lock names takes over a minute to reach its cap.
tell churn $((length >= 600 ? 0 : 200))
planted=0
for ((started = SECONDS; (elapsed = SECONDS - started) < length; )); do
	sleep 1
	scrape >metrics
	echo "$elapsed $(($(status_kib "$recorder" RssAnon) + $(status_kib "$recorder" RssShmem)))" \
		"$(status_kib "$program" VmRSS) $(($(stat -c %s app.trace) / 1024)) $(disk_kib)" \
		"$(grep -vc '^#' metrics)" >>samples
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
expect_flat "recorder's memory (KiB)" 2
expect_flat "program's memory (KiB)" 3
expect_flat "trace file (KiB)" 4
expect_flat "with its successors (KiB)" 5
expect_flat "series" 6
echo "dropped events: $(metric dropped_events_total metrics)"
expect_equal "$(metric dropped_events_total metrics)" 0
mutscope report --json "$(snapshots | tail -n 1)" >snapshot.json
jq -r '"snapshot: \(.duration_ns / 1e9) s long, with a pause of \(.pauses.max_ns / 1e6) ms"' snapshot.json
expect_json snapshot.json '.complete and .pauses.max_ns >= 400e6'
