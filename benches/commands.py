#!/usr/bin/env python3
"""Times every command on every input, as a Markdown table of milliseconds and peak megabytes.

usage: commands.py VMREC INPUT...

A dash is a command that has nothing to say about that input, such as `tree` on a GC log.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMANDS = [
    "summary",
    "metadata",
    "verify",
    "pauses",
    "mmu",
    "gc",
    "why",
    "tree",
    "check --max-pause 1s",
    "diff {input}",
    "report -o {out}",
    "cut --from 1s --to 2s -o {out}",
    "merge -o {out}",
    "repair -o {out}",
    "export --to folded -o {out}",
    "export --to pprof -o {out}",
    "export --to perfetto -o {out}",
]
# A run that is slower than this is not repeated.
REPEAT_UNDER_SECONDS = 0.3


def run(command: list[str]) -> tuple[float, float] | None:
    start = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    code = os.waitstatus_to_exitcode(status)
    if code not in (0, 1, 2):
        sys.exit(f"{' '.join(command)} crashed")
    return None if code == 2 else (time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6)


def cell(vmrec: str, command: str, path: Path) -> str:
    run([vmrec, "metadata", str(path)])  # Brings the file into the page cache.
    runs: list[tuple[float, float]] = []
    while len(runs) < 3 and all(seconds < REPEAT_UNDER_SECONDS for seconds, _ in runs):
        with tempfile.TemporaryDirectory() as scratch:
            words = [word.format(input=path, out=f"{scratch}/out") for word in command.split()]
            measured = run([vmrec, *words, str(path)])
        if measured is None:
            return "-"
        runs.append(measured)
    seconds, megabytes = min(runs)
    return f"{seconds * 1000:.0f} ({megabytes:.0f})"


def main() -> None:
    vmrec, inputs = sys.argv[1], [Path(name) for name in sys.argv[2:]]
    names = [f"{path.name}, {path.stat().st_size / 1e6:.3g} MB" for path in inputs]
    print("| Command |", " | ".join(names), "|\n|---|" + "--:|" * len(inputs))
    for command in COMMANDS:
        name = command.removesuffix(" -o {out}").removesuffix(" {input}")
        cells = [cell(vmrec, command, path) for path in inputs]
        print(f"| `{name}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
