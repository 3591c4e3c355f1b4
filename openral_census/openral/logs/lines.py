"""Finds the relevant lines of a log, in bounded memory however long the log or a line is."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from openral_census.base.errors import InputError
from openral_census.openral.logs.fields import json_object

# The HAL's snapshots have about 40,000 characters, and any other line a few hundred.
MAX_ENTRY_CHARS = 1 << 20
SHORT_ENTRY_CHARS = 1 << 12
QUOTED_CHARS = 200
_BLOCK_CHARS = 1 << 16
_PREFIX_CHARS = 256
_GZIP_MAGIC = b"\x1f\x8b"
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_ROS_STAMP = re.compile(r"\[(\d{1,11}\.\d{1,9})\]")


@dataclass(frozen=True)
class LogEntry:
    line: int
    prefix: str
    """What precedes the marker on its line."""
    text: str
    """The text from the marker to the end of the line."""

    @property
    def stamp_s(self) -> float | None:
        stamps = _ROS_STAMP.findall(self.prefix)
        return float(stamps[-1]) if stamps else None


@contextmanager
def _open_text(file: Path) -> Iterator[TextIO]:
    """Open a file or a pipe as text, decompressing it if it is gzipped."""
    try:
        raw = file.open("rb")
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error
    with raw:
        stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw
        # PowerShell saves what it redirects as UTF-16.
        is_wide = stream.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        encoding = "utf-16" if is_wide else "utf-8-sig"
        yield io.TextIOWrapper(stream, encoding=encoding, errors="replace")


def find_entries(
    file: Path, markers: Mapping[str, int], warnings: list[str], banner: str | None = None
) -> Iterator[LogEntry]:
    """Yield an entry for every occurrence of a marker, since two nodes may write on one line.

    `markers` gives the most characters to keep after each, up to `MAX_ENTRY_CHARS`. The first
    stamp after each `banner`, whoever wrote it, is yielded too, as an entry with no text.
    """
    awaits_a_stamp = False
    text = ""
    start = 0
    line = 1
    for block in chain(_blocks(file, warnings), [None]):
        text += block or ""
        # Markers before `end` have the rest of their line, or as much of it as is ever kept.
        end = len(text)
        if block is not None:
            end = max(text.rfind("\n") + 1, len(text) - MAX_ENTRY_CHARS, start)
        counted_to = start
        found = [
            (at, markers[each]) for each in markers for at in _occurrences(text, each, start, end)
        ]
        banners = _occurrences(text, banner, start, end) if banner else ()
        for at in chain([start] * awaits_a_stamp, banners):
            stamp = _ROS_STAMP.search(text, at, end)
            found += [(stamp.end(), 0)] if stamp else []
            awaits_a_stamp = stamp is None
        for at, max_chars in sorted(found):
            line += text.count("\n", counted_to, at)
            counted_to = at
            yield _entry_at(text, at, max_chars, line)
        line += text.count("\n", counted_to, end)
        dropped = max(end - _PREFIX_CHARS, 0)
        text = text[dropped:]
        start = end - dropped


def json_lines(file: Path, warnings: list[str]) -> Iterator[tuple[int, dict[str, Any] | None]]:
    """Yield the number and JSON object of each line that starts as one; None if it is cut short."""
    for entry in find_entries(file, {"{": 16 * SHORT_ENTRY_CHARS}, warnings):
        if not entry.prefix.strip():
            yield entry.line, json_object(entry.text)


def start_of(file: Path) -> str:
    """Return the start of the file as one line, short enough to quote."""
    return " ".join(next(_blocks(file, [])).split())[:QUOTED_CHARS]


def _blocks(file: Path, warnings: list[str]) -> Iterator[str]:
    """Yield the file's text in blocks, without colour codes, up to any break in a gzip."""
    pieces, size = [], 0
    try:
        with _open_text(file) as stream:
            # Small reads, because one that fails loses all that it had unpacked.
            while piece := stream.read(2048):
                pieces.append(piece)
                size += len(piece)
                if size >= _BLOCK_CHARS:
                    pieces.append(stream.readline(_BLOCK_CHARS))
                    yield _as_logged("".join(pieces))
                    pieces, size = [], 0
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        warnings.append(f"{file}: broken gzip, so what follows the break is missing: {error}")
    yield _as_logged("".join(pieces))


def _as_logged(text: str) -> str:
    """Take out a terminal's colour codes, and the no-break spaces of text from a web page."""
    return _TERMINAL_CODE.sub("", text).replace("\N{NO-BREAK SPACE}", " ")


def _occurrences(text: str, marker: str, start: int, end: int) -> Iterator[int]:
    at = start - 1
    while (at := text.find(marker, at + 1, end + len(marker) - 1)) >= 0:
        yield at


def _entry_at(text: str, at: int, max_chars: int, line: int) -> LogEntry:
    prefix = text[max(at - _PREFIX_CHARS, 0) : at].rpartition("\n")[2]
    line_end = text.find("\n", at, at + max_chars)
    return LogEntry(line, prefix, text[at : at + max_chars if line_end < 0 else line_end])
