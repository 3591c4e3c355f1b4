"""Writing output so that a kill or a second writer loses nothing."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from openral_census.base.errors import InputError

DEFAULT_PARENT = Path("census-runs")
WAY_OUT = "choose another output folder, or ask to overwrite (--overwrite, overwrite:=true)"
PARTIAL_SUFFIX = ".census-partial"


def dated_folder(command: str) -> Path:
    stem = DEFAULT_PARENT / f"{command}-{time.strftime('%Y%m%d-%H%M%S')}"
    folder = stem
    number = 1
    while folder.exists():
        number += 1
        folder = stem.with_name(f"{stem.name}-{number}")
    return folder


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` with `content`, making its folder if need be."""
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` once it is completely written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def refuse_to_replace(path: Path, *, overwrite: bool) -> None:
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path}: exists; choose another name, or pass --overwrite")


def append_line(path: Path, line: str, *, durable: bool = True) -> None:
    """Append a whole line to the file or, if the disk is full, nothing."""
    size = path.stat().st_size if path.exists() else 0
    try:
        with path.open("a", encoding="utf-8") as file:
            file.write(line + "\n")
            file.flush()
            if durable:
                os.fsync(file.fileno())
    except OSError as error:
        with suppress(OSError):
            os.truncate(path, size)
        raise OSError(error.errno, error.strerror, str(path)) from error


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Lock an output folder. The lock ends with its process, so a killed run blocks no other."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file; the output must be a folder")
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise InputError(f"{folder}: another census is writing here") from error
        yield
    finally:
        os.close(descriptor)
