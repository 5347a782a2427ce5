#!/usr/bin/env bash
# A 75 MB JVM log of each kind, against md5sum on the same file.
# shellcheck source=tests/bench/lib.sh
. "$(dirname "$0")/lib.sh"
need zstd /usr/bin/time

# grow LOG: repeats a real log, with its uptimes and GC numbers moved on each time.
grow() {
	zstd -qdc "$DATA/logs/$1.log.zst" | awk '
		/\] Using | JRE \(|^CommandLine/ { print; next }
		{
			n++
			uptime[n] = id[n] = -1
			if (match($0, /^\[[0-9.]+s\]/) || match($0, / [0-9]+\.[0-9][0-9][0-9]: /)) {
				head[n] = substr($0, 1, RSTART)
				uptime[n] = substr($0, RSTART + 1, RLENGTH - 3)
				$0 = substr($0, RSTART + RLENGTH - 2)
				sub(/^2.*/, "", head[n]) # a date would not move with it
			}
			if (match($0, /GC\([0-9]+\)/)) {
				middle[n] = substr($0, 1, RSTART + 2)
				id[n] = substr($0, RSTART + 3, RLENGTH - 4)
				$0 = substr($0, RSTART + RLENGTH - 1)
			}
			tail[n] = $0
		}
		END {
			for (round = 0; size < 75e6; round++)
				for (i = 1; i <= n; i++) {
					line = uptime[i] < 0 ? "" : sprintf("%s%.3f", head[i], uptime[i] + 3 * round)
					line = line (id[i] < 0 ? "" : middle[i] (id[i] + 100 * round)) tail[i]
					size += length(line) + 1
					print line
				}
		}'
}

ours() { mutscope mmu big.log; }
md5() { md5sum big.log; }

for log in jdk17-g1-safepoint jdk8-g1-stopped jdk17-g1-gc; do
	grow "$log" >big.log
	measure ours md5
	report "mmu on $log, against md5sum" ours md5 "at most 2"
	/usr/bin/time -o memory -f %M "$MUTSCOPE" mmu big.log >/dev/null
	echo "  peak memory: $(($(cat memory) / 1024)) MB  goal: under 32"
done
