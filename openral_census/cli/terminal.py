"""Printing. Results go to standard output; progress, warnings and errors to standard error."""

import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from openral_census.base.errors import printable

_UNLIMITED_WIDTH = 10_000


class OutlivingItsReader:
    """A stream that discards output once its pipe is closed, so the exit code stays the verdict."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def say(line: str) -> None:
    print(printable(line))


def say_under_heading(heading: str, text: str) -> None:
    """Print a heading and its text. A terminal gets it wrapped, and a pipe gets one line."""
    line = printable(f"{heading}: {text}")
    if sys.stdout.isatty():
        width = shutil.get_terminal_size().columns
        line = textwrap.fill(
            line, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
    print(line)


def complain(line: str) -> None:
    print(printable(line), file=sys.stderr)


def complain_of_each(lines: Iterable[str]) -> None:
    for line in lines:
        complain(line)


def show_table(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a table with no cell cut short: cells wrap in a terminal, but not in a pipe."""
    if not rows:
        return
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for position, column in enumerate(columns):
        numeric = column.endswith("(mm)") or all(isinstance(row[position], int) for row in rows)
        longest = max(len(str(row[position])) for row in rows)
        width = max(longest, *map(len, printable(column).split())) if numeric else None
        table.add_column(
            Text(printable(column)),
            justify="right" if numeric else "left",
            overflow="fold",
            width=width,
        )
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH).print(table)


@contextmanager
def progress_bar(finished: int, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function that counts one more state. Nothing is drawn outside a terminal."""
    from rich import progress

    console = Console(stderr=True)
    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    hidden = not console.is_terminal
    with progress.Progress("states", *columns, console=console, disable=hidden) as bar:
        task = bar.add_task("", completed=finished, total=total)
        yield lambda: bar.advance(task)
