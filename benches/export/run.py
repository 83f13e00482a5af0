#!/usr/bin/env python3
"""Times each export, and fails if one that streams takes more than 300 MB.

    cargo build --release --features parquet && benches/export/run.py RECORDING...

`benches/make-large-recordings.sh` makes two large recordings of HotSpot, and
`cargo bench --bench report` leaves an hour of a game in target/tmp/hour.jfr.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

VMREC = Path(__file__).parent.parent.parent / "target/release/vmrec"
MAX_MEGABYTES = 300
STREAMS = "--table recordings,spans,frames,stacks,*"
# Each export, and whether its memory must be the same for a recording of any length.
EXPORTS = {
    "jfr": True,
    "perfetto": True,
    f"csv {STREAMS}": True,
    f"parquet {STREAMS}": True,
    "parquet --table pauses": False,
    "pprof": False,
    "folded": False,
}


def run(export: str, recording: Path) -> tuple[float, float, int, int] | None:
    """The seconds, peak megabytes, records and bytes of one export, if there is anything to export."""
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile() as told:
        start = time.perf_counter()
        command = [str(VMREC), "export", str(recording), "-o", out, "--json", "--to"]
        child = subprocess.Popen([*command, *export.split()], stdout=told)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status != 0:
            return None
        told.seek(0)
        written = json.load(told)
    return seconds, usage.ru_maxrss * 1024 / 1e6, written["records"], written["bytes"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recordings", nargs="+", type=Path)
    parser.add_argument("--only", default="", help="the exports that start with this")
    parser.add_argument("--runs", type=int, default=3, help="the best of so many counts")
    args = parser.parse_args()
    missed = False
    print(f"{'recording':20}{'export':24}{'seconds':>8}{'MB peak':>9}{'records':>11}{'MB out':>8}")
    for recording in args.recordings:
        for export in (export for export in EXPORTS if export.startswith(args.only)):
            row = f"{recording.name:20}{export.removesuffix(STREAMS):24}"
            rounds = [result for _ in range(args.runs) if (result := run(export, recording))]
            if not rounds:
                missed |= EXPORTS[export]
                print(f"{row}  failed", flush=True)
                continue
            seconds, _, records, size = min(rounds)
            megabytes = max(peak for _, peak, *_ in rounds)
            over = EXPORTS[export] and megabytes > MAX_MEGABYTES
            missed |= over
            figures = f"{seconds:8.2f}{megabytes:9.0f}{records:11}{size / 1e6:8.1f}"
            print(f"{row}{figures}{'  missed' if over else ''}", flush=True)
    sys.exit(missed)


if __name__ == "__main__":
    main()
