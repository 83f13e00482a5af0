#!/bin/sh
# Prints the cost per recorded event of vmrec and of every peer as TSV; docs/performance.md explains the columns.
#
#   JAVA_HOME=<JDK 25> benches/peers/write.sh [vmrec floor backbeat dial9 measureme tracing-chrome hotspot]
#
# REPEATS (3) is the number of passes per figure. Recordings go under TMPDIR, which should be a real disk.
# PROFILE=plain builds with cargo's default release settings, without LTO. Memory goes to stderr.
# Linux only. Build products go to CARGO_TARGET_DIR, by default under TMPDIR too.
set -eu
here=$(cd "$(dirname "$0")" && pwd)/write
tmp=${TMPDIR:-/tmp}
export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-$tmp/write-peers-target}"
[ $# -gt 0 ] || set -- vmrec floor backbeat dial9 measureme tracing-chrome hotspot
case " $* " in *" hotspot "*)
    "${JAVA_HOME:?set JAVA_HOME to a JDK 25}/bin/javac" --release 25 -d "$CARGO_TARGET_DIR/java" "$here/HotSpot.java"
esac
profile=${PROFILE:-release}
nice cargo build --quiet --profile "$profile" --manifest-path "$here/Cargo.toml"

# hotspot NAME RECORDER_OPTIONS [JVM_FLAG...]: one JVM per workload
hotspot() {
    name=$1 options=$2
    shift 2
    for workload in 1 2 3; do
        "$JAVA_HOME/bin/java" -cp "$CARGO_TARGET_DIR/java" --enable-native-access=ALL-UNNAMED -Xms512m -Xmx512m \
            -Djava.io.tmpdir="$tmp" -Dworkload=$workload "-XX:FlightRecorderOptions:$options" "$@" HotSpot "$name"
    done
}

printf 'peer\tworkload\tthreads\tcaller_cpu_ns\tcaller_wall_ns\tprocess_cpu_ns\t'
printf 'p999_ns\tworst_ns\tbytes\tlost_pct\tdisabled_ns\n'
for peer; do
    if [ "$peer" = hotspot ]; then
        hotspot hotspot stackdepth=16
        # Big buffers, and the cycle counter where the JVM accepts it (see its jdk.CPUTimeStampCounter event).
        hotspot hotspot-tuned stackdepth=16,memorysize=128m,globalbuffersize=1m,threadbuffersize=256k \
            -XX:+UnlockExperimentalVMOptions -XX:+UseFastUnorderedTimeStamps
    else
        "$CARGO_TARGET_DIR/$profile/$peer"
    fi
done
