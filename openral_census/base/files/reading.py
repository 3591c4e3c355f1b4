"""Reading bytes and text from a user's file."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from openral_census.base.errors import InputError

MAX_FILE_BYTES = 1 << 30
_CHUNK_BYTES = 1 << 16
_GZIP_MAGIC = b"\x1f\x8b"


@contextmanager
def open_bytes(path: Path, *, unpack: bool = True) -> Iterator[IO[bytes]]:
    """Open the file, decompressing it if it is gzipped and `unpack` is set."""
    try:
        with path.open("rb") as file:
            packed = unpack and file.peek(2).startswith(_GZIP_MAGIC)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if packed else file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: broken gzip: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def read_bytes(path: Path, *, unpack: bool = True) -> bytes:
    """Return the file's content, decompressed if it is gzipped and `unpack` is set."""
    with open_bytes(path, unpack=unpack) as stream:
        chunks, size = [], 0
        while chunk := stream.read(_CHUNK_BYTES):
            if (size := size + len(chunk)) > MAX_FILE_BYTES:
                raise InputError(f"{path}: holds more than {MAX_FILE_BYTES >> 20} MiB")
            chunks.append(chunk)
    return b"".join(chunks)


def read_text(path: Path) -> str:
    """Return the file's text: UTF-8, or UTF-16 with a byte order mark.

    Code pages are refused, since they cannot be told apart.
    """
    content = read_bytes(path)
    is_utf_16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_utf_16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}: line {line} is not UTF-8 text; save it as UTF-8") from error
    if "\0" in text:
        raise InputError(f"{path}: not a text file; save it as UTF-8")
    return text
