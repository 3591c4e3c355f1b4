"""Bytes and text from a user's file, however it was saved."""

import codecs
import gzip
import zlib
from pathlib import Path

from openral_census.base.errors import InputError

MAX_FILE_BYTES = 1 << 30
_GZIP_MAGIC = b"\x1f\x8b"


def read_bytes(path: Path) -> bytes:
    """The file's content, unpacked if it is gzipped."""
    try:
        with path.open("rb") as file:
            packed = file.peek(2).startswith(_GZIP_MAGIC)
            stream = gzip.GzipFile(fileobj=file) if packed else file
            content = bytearray()
            while chunk := stream.read(1 << 20):
                content += chunk
                if len(content) > MAX_FILE_BYTES:
                    raise InputError(f"{path}: holds more than {MAX_FILE_BYTES >> 20} MiB")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: broken gzip: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    return bytes(content)


def read_text(path: Path) -> str:
    """The file's text: UTF-8, UTF-16 with its mark, or else Windows-1252."""
    content = read_bytes(path)
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf-16",) if wide else ("utf-8-sig", "cp1252"):
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text
    raise InputError(f"{path}: not a text file; save it as UTF-8")
