#!/usr/bin/env python3
"""The worst pauses of a fleet, and p99 by build, with DuckDB on one machine.

vmrec export hosts/*.jfr --to parquet -o tables && examples/fleet/duck.py tables
"""

import argparse
from pathlib import Path

import duckdb
from answers import Answer, print_answers


def run(query: str) -> Answer:
    result = duckdb.execute(query)
    return [column[0] for column in result.description], result.fetchall()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="what vmrec export or spark.py wrote")
    files = sorted(map(str, parser.parse_args().tables.glob("**/pauses/*.parquet")))
    if not files:
        parser.error("there is no pauses table in that directory")
    duckdb.read_parquet(files).create_view("pauses")
    print_answers(run)


if __name__ == "__main__":
    main()
