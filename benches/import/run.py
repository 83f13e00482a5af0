#!/usr/bin/env python3
"""Times vmrec on large logs beside mawk '{n+=NF}'. Fails above 3 times mawk's time, or 150 MB.

    cargo build --release && benches/import/run.py [LOG...]

With no logs named, it generates its own once, and adds two long repeats of logs from the corpus
if VMREC_CORPUS names it or it lies beside the checkout.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
MAX_RATIO, MAX_MEGABYTES = 3.0, 150
REPEATS = {"jdk5-cms-concurrent-mode-failure.log": 270, "unified-g1-jdk17.log": 7000}


def make_logs(folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    logs = []
    for name in ("event", "legacy", "unified", "unified-plain"):
        logs.append(folder / f"{name}.log")
        if not logs[-1].exists():
            with logs[-1].open("wb") as out:
                subprocess.run([sys.executable, HERE / "generate.py", name], stdout=out, check=True)
    corpus = Path(os.environ.get("VMREC_CORPUS", ROOT.parent / "shared/corpus")) / "gclogs"
    for name, times in REPEATS.items() if corpus.exists() else ():
        logs.append(folder / f"{times}x-{name}")
        if not logs[-1].exists():
            text = (corpus / name).read_bytes().rstrip() + b"\n"
            with logs[-1].open("wb") as out:
                out.writelines(text for _ in range(times))
    return logs


def run(command: list[str]) -> tuple[float, float]:
    """The wall seconds and the peak megabytes of one run."""
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("logs", nargs="*", type=Path)
    parser.add_argument("--folder", type=Path, default=ROOT / "target/import-logs")
    parser.add_argument("--runs", type=int, default=5, help="the best of so many counts")
    args = parser.parse_args()
    vmrec, missed = str(ROOT / "target/release/vmrec"), False
    print(f"{'log':44}{'command':56}{'mawk':>7}{'vmrec':>8}{'ratio':>7}{'MB':>5}")
    for log in args.logs or make_logs(args.folder):
        commands = ["pauses", "pauses --window 1000 --threshold 150", "gc"]
        if log.name.startswith("event"):
            commands[2:] = [f"{command} --format phoneme" for command in commands[:2]]
        for command in commands:
            both = [["mawk", "{n+=NF}", str(log)], [vmrec, *command.split(), str(log)]]
            rounds = [[run(each) for each in both] for _ in range(args.runs)]
            (mawk, _), (seconds, megabytes) = (min(side) for side in zip(*rounds))
            over = command != "gc" and (seconds > MAX_RATIO * mawk or megabytes > MAX_MEGABYTES)
            missed |= over
            print(
                f"{log.name:44}{command:56}{mawk:7.3f}{seconds:8.3f}{seconds / mawk:7.1f}"
                f"{megabytes:5.0f}{'  missed' if over else ''}"
            )
    sys.exit(missed)


if __name__ == "__main__":
    main()
