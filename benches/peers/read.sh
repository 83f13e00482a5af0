#!/usr/bin/env bash
# Times vmrec, the JDK's readers, the jfrs crate and the floor on one recording; prints TSV tables.
# usage: [JAVA_HOME=JDK] [RUNS=3] [ONLY=REGEX] [VMREC_BIN=PROGRAM] read.sh FILE
# Needs JDK 21 or later (for `jfr view`), cargo and GNU time. Reports the run with the least wall
# time. Rates are the whole file's events and bytes over that time, start-up included.
set -euo pipefail
[ $# -eq 1 ] || { sed -n '3s/^# //p' "$0" >&2; exit 2; }
file=$1 bin=${JAVA_HOME:+$JAVA_HOME/bin/}
root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export LC_ALL=C
cargo build --quiet --release --manifest-path "$root/benches/peers/read/Cargo.toml" --target-dir "$root/target/read-peers"
[ -n "${VMREC_BIN:-}" ] || cargo build --quiet --release --manifest-path "$root/Cargo.toml" --target-dir "$root/target"
"${bin}javac" -d "$scratch" "$root/benches/peers/read/ReadAll.java"
rust=$root/target/read-peers/release/read-peers vmrec=${VMREC_BIN:-$root/target/release/vmrec}

# measure NAME FILE COMMAND...: runs COMMAND FILE
measure() {
    local name=$1 input=$2 events start run
    shift 2
    [[ $name =~ ${ONLY:-.} ]] || return 0
    events=$("$rust" hop "$input" | cut -d' ' -f1) # also warms the page cache
    : >"$scratch/runs"
    for ((run = 0; run < ${RUNS:-3}; run++)); do
        start=$(date +%s%N)
        if ! env time -f '%U %S %M' -o "$scratch/time" "$@" "$input" >/dev/null; then
            printf '%s\tfailed\n' "$name"
            return 0
        fi
        echo "$(($(date +%s%N) - start)) $(<"$scratch/time")" >>"$scratch/runs"
    done
    sort -n "$scratch/runs" | awk -v name="$name" -v events="$events" -v bytes="$(wc -c <"$input")" 'NR == 1 {
        wall = $1 / 1e9
        printf "%s\t%.3f\t%.2f\t%.0f\t%.1f\t%.0f\n", name, wall, $2 + $3, events / wall, bytes / wall / 1e6, $4 * 1024 / 1e6
    }' | tee -a "$scratch/table"
}

# ratio WHAT TARGET OURS PEER...: the fastest peer's wall time over ours
ratio() {
    awk -F'\t' -v what="$1" -v target="$2" -v ours="$3" -v peers="$(IFS='|' && echo "^(${*:4})$")" '
        $1 == ours { time = $2 }
        $1 ~ peers && (!best || $2 < best) { best = $2 }
        END { if (time > 0 && best) printf "%s\t%.1f\t%s\n", what, best / time, target }' "$scratch/table"
}

printf 'reader\twall_s\tcpu_s\tevents_per_s\tMB_per_s\tpeak_rss_MB\n' | tee "$scratch/table"
measure 'floor: read' "$file" "$rust" read
measure 'floor: hop' "$file" "$rust" hop
measure 'vmrec, 1 thread' "$file" "$rust" vmrec 1
measure 'vmrec, 2 threads' "$file" "$rust" vmrec 2
measure 'vmrec, 1 thread, entries decoded at each use' "$file" "$rust" afresh 1
measure 'jfrs' "$file" "$rust" jfrs
measure 'RecordingFile' "$file" "${bin}java" -cp "$scratch" ReadAll file
measure 'EventStream' "$file" "${bin}java" -cp "$scratch" ReadAll stream
measure 'vmrec summary' "$file" "$vmrec" summary
measure 'jfr summary' "$file" "${bin}jfr" summary
measure 'vmrec pauses' "$file" "$vmrec" pauses
measure 'jfr view gc-pauses' "$file" "${bin}jfr" view gc-pauses
# The JDK's JSON is too slow for a whole large file. A chunk stands alone, and its size is at offset 8.
head -c "$((16#$(od -An -j8 -N8 -tx1 "$file" | tr -d ' ')))" "$file" >"$scratch/first.jfr"
measure 'vmrec print --json, first chunk' "$scratch/first.jfr" "$vmrec" print --json
measure 'jfr print --json, first chunk' "$scratch/first.jfr" "${bin}jfr" print --json

printf '\ntask\ttimes_as_fast\ttarget\n'
ratio 'every field' 8 'vmrec, 1 thread' jfrs RecordingFile EventStream
ratio 'a second thread' 1.6 'vmrec, 2 threads' 'vmrec, 1 thread'
ratio 'summary' 5 'vmrec summary' 'jfr summary'
ratio 'pauses' '5 on events.jfr, 20 on stacks.jfr' 'vmrec pauses' 'jfr view gc-pauses'
ratio 'print --json' 10 'vmrec print --json, first chunk' 'jfr print --json, first chunk'
