"""Reads and repairs files of one JSON record a line, which may have been cut short."""

import json
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from openral_census.base.files.json_file import parse_json
from openral_census.records.record import FORMAT

Parsed = TypeVar("Parsed")


def read_json_lines(
    file: Path, validate: Callable[[object], Parsed]
) -> Iterator[tuple[Parsed, int]]:
    """Yield each record and the byte offset of its line. Skip a last line that was cut short."""
    if not file.exists():
        return
    with file.open("rb") as lines:
        start = 0
        for number, line in enumerate(lines, 1):
            if line.strip() and (line.endswith(b"\n") or _is_json(line)):
                yield parse_json(line, validate, f"{file}: line {number}", FORMAT), start
            start += len(line)


def mend_last_line(file: Path) -> None:
    """Prepare the file for appending: end its last line if that is valid JSON, or remove it."""
    with file.open("a+b") as lines:
        lines.seek(0)
        last = b"".join(deque(lines, maxlen=1))
        if last.endswith(b"\n"):
            return
        if _is_json(last):
            lines.write(b"\n")
        else:
            lines.truncate(lines.tell() - len(last))


def _is_json(text: bytes) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True
