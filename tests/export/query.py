"""Runs each argument in DuckDB, and prints the rows of each as JSON."""

import json
import sys

import duckdb

duckdb.sql("SET TimeZone = 'UTC'")
json.dump([duckdb.execute(query).fetchall() for query in sys.argv[1:]], sys.stdout)
