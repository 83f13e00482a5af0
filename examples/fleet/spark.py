#!/usr/bin/env python3
"""The worst pauses of a fleet, and p99 by build, with Spark. The executors run the export.

examples/fleet/spark.py hosts/*.jfr --out tables

Each executor needs vmrec, built with Parquet, and must see the recordings and the
output under the same paths as the driver.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from answers import Answer, print_answers
from pyspark.sql import SparkSession


def export(vmrec: str, out: Path, part: int, files: Iterable[str]) -> Iterator[str]:
    """Exports one partition, and yields what vmrec said of files that are bad."""
    options = ["--to", "parquet", "--table", "pauses", "-o", f"{out}/part-{part}/"]
    done = subprocess.run([vmrec, "export", *options, *files], capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1, 2):
        raise RuntimeError(f"vmrec ended with status {done.returncode}: {done.stderr}")
    yield from done.stderr.splitlines()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="+", type=Path)
    parser.add_argument("--out", required=True, type=Path, help="a new directory")
    parser.add_argument("--vmrec", default="vmrec", help="its path on the executors")
    parser.add_argument("--master", default="local-cluster[2,1,1024]")
    args = parser.parse_args()
    out = args.out.absolute()
    if out.exists():
        parser.error(f"{out} exists, and its tables would be counted too")
    files = sorted({str(path.absolute()) for path in args.recordings})

    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    builder = SparkSession.builder.master(args.master).appName("vmrec")
    spark = builder.config("spark.ui.enabled", "false").getOrCreate()
    context = spark.sparkContext
    # A hundred files or so to a task, and work for every core.
    tasks = min(len(files), max(context.defaultParallelism, len(files) // 100))
    work = partial(export, args.vmrec, out)
    for line in context.parallelize(files, tasks).mapPartitionsWithIndex(work).collect():
        print(line, file=sys.stderr)
    if not out.exists():
        sys.exit("no recording could be exported")

    def run(query: str) -> Answer:
        result = spark.sql(query)
        return result.columns, result.collect()

    spark.read.parquet(f"{out}/part-*/pauses").createTempView("pauses")
    print_answers(run)
    spark.stop()


if __name__ == "__main__":
    main()
