#!/usr/bin/env python3
"""Writes large synthetic logs. The same arguments always give the same bytes."""

import argparse
import random
import sys
from collections.abc import Iterator

RULE = "=" * 39 + "\n"
EVENTS_PER_BLOCK = 1024

Steps = tuple[tuple[int, str], ...]


def between(rng: random.Random, low: int, high: int) -> int:
    # random() is the only method whose sequence Python keeps across versions.
    return low + int(rng.random() * (high - low + 1))


def stop(rng: random.Random, may_nest: bool) -> Steps:
    """One stop of the world, as microseconds since its start and event names."""
    draw = rng.random()
    if draw < 0.0005:
        return (0, "GC_START"), (between(rng, 8_000, 60_000), "GC_END")
    if draw < 0.17:
        return (0, "GC_START"), (between(rng, 200, 1_500), "GC_END")
    if draw < 0.20 and may_nest:
        inner = "COMPILER_GC" if draw < 0.19 else "GC"
        start = between(rng, 10, 100)
        end = start + between(rng, 200, 1_200)
        return (
            (0, "COMPILE_START"),
            (start, inner + "_START"),
            (end, inner + "_END"),
            (end + between(rng, 10, 100), "COMPILE_END"),
        )
    return (0, "COMPILE_START"), (between(rng, 20, 300), "COMPILE_END")


def event_log(rng: random.Random, scale: float) -> Iterator[str]:
    """A phoneME event.log: at scale 1, an hour in 2,000,000 events, 9 % of it paused."""
    events, span_us = 2 * int(1_000_000 * scale), int(3_600_000_000 * scale)
    plan, left = [], events
    while left > 0:
        steps = stop(rng, may_nest=left >= 4)
        plan.append((between(rng, 1, 100) ** 2, steps))
        left -= len(steps)
    running_us = span_us - sum(steps[-1][0] for _, steps in plan)
    all_weight = sum(weight for weight, _ in plan)
    yield "      msec   hrtick event\n" + RULE
    weight_so_far = paused_us = count = 0
    for weight, steps in plan:
        weight_so_far += weight
        start = running_us * weight_so_far // all_weight + paused_us
        for offset, name in steps:
            us, count = start + offset, count + 1
            tick = (us + 2**31) % 2**32 - 2**31
            yield f"{us // 1000:6d}.{us % 1000:03d} {tick:8d} {name}\n"
            if count % EVENTS_PER_BLOCK == 0 or count == events:
                yield RULE
        paused_us += steps[-1][0]


def legacy(rng: random.Random) -> Iterator[str]:
    """One endless run of ParNew collections, as JDK 5 logs them with details."""
    now = 0.0
    while True:
        now, took = now + rng.uniform(0.1, 0.9), rng.uniform(0.002, 0.06)
        old = between(rng, 1_000, 120_000)
        yield (
            f"{now:.3f}: [GC {now:.3f}: [ParNew: 8128K->0K(8192K), {took - 0.0002:.7f} secs] "
            f"{old + 8128}K->{old + between(rng, 0, 900)}K(131072K), {took:.7f} secs]\n"
        )


def unified(rng: random.Random, details: bool) -> Iterator[str]:
    """One endless run of G1, as -Xlog:gc logs it, or with details -Xlog:gc*,safepoint."""
    now, title = 0.0, "Pause Young (Normal) (G1 Evacuation Pause)"
    for gc in range(sys.maxsize):
        now, took = now + rng.uniform(0.1, 0.9), rng.uniform(2, 60)
        heap = between(rng, 20, 900)
        end = f"[{now + took / 1000:.3f}s][info]"
        pause = f"GC({gc}) {title} {heap + 60}M->{heap}M(1024M) {took:.3f}ms\n"
        if not details:
            yield f"{end}[gc] {pause}"
            continue
        yield f"[{now:.3f}s][info][gc,start    ] GC({gc}) {title}\n"
        for phase in ("Merge Heap Roots", "Evacuate Collection Set", "Other"):
            yield f"{end}[gc,phases   ] GC({gc})   {phase}: {took / 3:.1f}ms\n"
        for space in ("Eden", "Survivor", "Old", "Humongous"):
            yield f"{end}[gc,heap     ] GC({gc}) {space} regions: {heap}->{heap + 2}\n"
        yield f"{end}[gc          ] {pause}"
        yield f"{end}[gc,cpu      ] GC({gc}) User=0.01s Sys=0.00s Real=0.01s\n"
        yield (
            f'{end}[safepoint   ] Safepoint "G1CollectForAllocation", Time since last: 1634200 ns, '
            f"Reaching safepoint: 92800 ns, At safepoint: {took * 1e6:.0f} ns, "
            f"Total: {took * 1e6 + 92800:.0f} ns\n"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("format", choices=["event", "legacy", "unified", "unified-plain"])
    parser.add_argument("--scale", type=float, default=1, help="1 is 70 or 100 MB")
    args = parser.parse_args()
    rng = random.Random(1)
    if args.format == "event":
        sys.stdout.writelines(event_log(rng, args.scale))
        return
    left = int(100_000_000 * args.scale)
    for line in legacy(rng) if args.format == "legacy" else unified(rng, args.format == "unified"):
        left -= sys.stdout.write(line)
        if left <= 0 and "gc,start" not in line:
            break


if __name__ == "__main__":
    main()
