#!/usr/bin/env bash
# Reading 10 million stalls from CSV, against md5sum on the same file.
# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"

# rows HEADER FORMAT NS_PER_UNIT
rows() {
	awk -v header="$1" -v format="$2" -v unit="$3" 'BEGIN {
		srand(1)
		print header
		for (i = 0; i < 1e7; i++) {
			start += 5e5 + int(rand() * 2e6)
			printf format "\n", start / unit, int(rand() * 4e5) / unit
		}
	}'
}

# A CSV has no lock profile, so this command does nothing but read.
ours() { mutscope locks big.csv; }
md5() { md5sum big.csv; }

rows start_ns,duration_ns,cause,thread %.0f,%.0f,stw, 1 >big.csv
measure ours md5
report "reading whole nanoseconds, against md5sum" ours md5 "at most 2"

rows start_ms,duration_ms %.3f,%.3f 1e6 >big.csv
measure ours md5
report "reading milliseconds with fractions, against md5sum" ours md5 "at most 2"
