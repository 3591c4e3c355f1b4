"""The few lines of a log that matter, found in bounded memory however long the log or a line."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TextIO

from openral_census.base.errors import InputError

# The longest line that OpenRAL writes has about 40,000.
MAX_ENTRY_CHARS = 1 << 20
_BLOCK_CHARS = 1 << 16
_PREFIX_CHARS = 256
_GZIP_MAGIC = b"\x1f\x8b"
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_ROS_STAMP = re.compile(r"\[(\d{1,11}\.\d{1,9})\]")


@dataclass(frozen=True)
class Entry:
    line: int
    prefix: str
    """What precedes the marker on its line."""
    text: str
    """From the marker to the end of the line."""

    @property
    def stamp_s(self) -> float | None:
        stamps = _ROS_STAMP.findall(self.prefix)
        return float(stamps[-1]) if stamps else None


@contextmanager
def open_text(file: Path) -> Iterator[TextIO]:
    """Gzipped or not. It may be a pipe."""
    try:
        raw = file.open("rb")
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error
    with raw:
        stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw
        yield io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")


def find_entries(file: Path, markers: Sequence[str], warnings: list[str]) -> Iterator[Entry]:
    """One for each place where a marker stands, since two nodes may write on one line."""
    text, start, line = "", 0, 1
    for block in chain(_blocks(file, warnings), [None]):
        text += block or ""
        # Markers before `end` have the rest of their line, or as much of it as is ever kept.
        end = len(text)
        if block is not None:
            end = max(text.rfind("\n") + 1, len(text) - MAX_ENTRY_CHARS, start)
        counted_to = start
        for at in sorted(at for marker in markers for at in _places(text, marker, start, end)):
            line += text.count("\n", counted_to, at)
            counted_to = at
            yield _entry_at(text, at, line)
        line += text.count("\n", counted_to, end)
        dropped = max(end - _PREFIX_CHARS, 0)
        text, start = text[dropped:], end - dropped


def _blocks(file: Path, warnings: list[str]) -> Iterator[str]:
    """Without colour codes. What a broken gzip held before the break is kept."""
    with open_text(file) as stream:
        pieces, size = [], 0
        try:
            # Small reads, because one that fails loses all that it had unpacked.
            while piece := stream.read(2048):
                pieces.append(piece)
                size += len(piece)
                if size >= _BLOCK_CHARS:
                    pieces.append(stream.readline(_BLOCK_CHARS))
                    yield _TERMINAL_CODE.sub("", "".join(pieces))
                    pieces, size = [], 0
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            warnings.append(f"{file}: broken gzip, so what follows the break is missing: {error}")
        yield _TERMINAL_CODE.sub("", "".join(pieces))


def _places(text: str, marker: str, start: int, end: int) -> Iterator[int]:
    at = start - 1
    while (at := text.find(marker, at + 1, end + len(marker) - 1)) >= 0:
        yield at


def _entry_at(text: str, at: int, line: int) -> Entry:
    prefix = text[max(at - _PREFIX_CHARS, 0) : at].rpartition("\n")[2]
    line_end = text.find("\n", at, at + MAX_ENTRY_CHARS)
    return Entry(line, prefix, text[at : at + MAX_ENTRY_CHARS if line_end < 0 else line_end])
