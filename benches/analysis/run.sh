#!/bin/bash
# Times `why` beside `summary`, and `pauses` and `tree` beside the JDK's views.
# Usage: JAVA_HOME=<JDK 25> benches/analysis/run.sh FOLDER
# FOLDER holds events.jfr and stacks.jfr, the large HotSpot recordings; the others are made there.
set -euo pipefail
folder=$(realpath "$1")
cd "$(dirname "$0")/../.."
cargo build --quiet --release --lib --bin vmrec
rustc --edition 2024 -O benches/analysis/frames.rs -o target/release/frames \
    --extern vmrec=target/release/libvmrec.rlib -L target/release/deps
vmrec=$PWD/target/release/vmrec

# The best wall time of RUNS, in microseconds.
best() {
    for _ in $(seq "${RUNS:-3}"); do
        local start=${EPOCHREALTIME/[.,]/}
        "$@" >/dev/null || exit
        echo $((${EPOCHREALTIME/[.,]/} - start))
    done | sort -n | sed -n 1p
}

# NAME TARGET FILE OURS YARDSTICK...
compare() {
    local ours theirs
    # shellcheck disable=SC2086
    ours=$(best "$vmrec" $4 "$folder/$3")
    theirs=$(best "${@:5}" "$folder/$3")
    awk -v name="$1" -v target="$2" -v a="$ours" -v b="$theirs" \
        'BEGIN { printf "%s\t%.0f\t%.0f\t%.3f\t%s\n", name, a / 1000, b / 1000, a / b, target }'
}

printf 'case\tvmrec_ms\tyardstick_ms\tratio\ttarget\n'
for count in 1000000 10000000; do
    target/release/frames $count "$folder/frames-$count.jfr"
    compare "why, $count frames / summary" 10 frames-$count.jfr why "$vmrec" summary
done
jfr=$JAVA_HOME/bin/jfr
compare "pauses, events.jfr / gc-pauses" 0.2 events.jfr pauses "$jfr" view gc-pauses
compare "pauses, stacks.jfr / gc-pauses" 0.05 stacks.jfr pauses "$jfr" view gc-pauses
compare "tree --alloc, stacks.jfr / hot-methods" 0.2 stacks.jfr "tree --alloc" "$jfr" view hot-methods
