"""Runs the queries beside this file on any engine, and prints the answers."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

Answer = tuple[Sequence[str], Iterable[Sequence[object]]]


def print_answers(run: Callable[[str], Answer]) -> None:
    """Prints each answer with tabs between its cells and an empty line after it."""
    for query in ("by_build.sql", "worst.sql"):
        columns, rows = run(Path(__file__).with_name(query).read_text())
        for row in (columns, *rows):
            print(*map(printable, row), sep="\t")
        print()


def printable(cell: object) -> str:
    """Names come from the recordings, and must not move a terminal's cursor."""
    return str(cell) if str(cell).isprintable() else ascii(cell)
