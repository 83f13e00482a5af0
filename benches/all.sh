#!/usr/bin/env bash
# Prints every table of docs/performance.md. A benchmark that misses its target does not stop the rest.
# usage: JAVA_HOME=<JDK 25> benches/all.sh FOLDER
# The large inputs, about 8 GB, are made in FOLDER once. It needs the corpus, mawk, GNU time and Chromium.
set -u
[ $# -eq 1 ] || { sed -n '3s/^# //p' "$0" >&2; exit 2; }
mkdir -p "$1"
folder=$(realpath "$1")
cd "$(dirname "$0")/.." || exit
corpus=${VMREC_CORPUS:-../shared/corpus}
section() { printf '\n## %s\n' "$1"; }

section Recording
benches/peers/write.sh
benches/peers/write.sh endurance | tail -n +2
section 'Recording, without LTO'
PROFILE=plain benches/peers/write.sh vmrec
section Luau
cargo test --quiet --release --features luau --bench luau -- --nocapture

[ -f "$folder/stacks.jfr" ] || benches/make-large-recordings.sh "$folder"
for file in events.jfr stacks.jfr; do
    section "Reading $file"
    benches/peers/read.sh "$folder/$file"
done
section Analyses
benches/analysis/run.sh "$folder"
section Logs
benches/import/run.py --folder "$folder"
section 'The report'
cargo bench --quiet --bench report

cargo build --quiet --release --features parquet
section Exports
benches/export/run.py "$folder/events.jfr" "$folder/stacks.jfr"

commands() { cargo bench --quiet --features parquet --bench commands -- "$@"; }
section 'Every command, on small inputs'
commands tests/fixtures/format-1/game.jfr "$corpus"/jfr/hotspot/jdk25-g1.{jfr,gc.log} \
    "$corpus"/openj9/real/Snap.20201008.165756.412.0003.trc "$corpus"/phoneme/generated.log
section 'Every command, on large inputs'
commands "$folder"/{frames-1000000.jfr,stacks.jfr,unified.log,event.log}
section 'Every command, on inputs ten times as large'
[ -f "$folder/ten/stacks.jfr" ] || benches/make-large-recordings.sh "$folder/ten" 2000
for log in unified event; do
    [ -f "$folder/ten/$log.log" ] || benches/import/generate.py $log --scale 10 >"$folder/ten/$log.log"
done
commands "$folder"/{frames-10000000.jfr,ten/stacks.jfr,ten/unified.log,ten/event.log}
