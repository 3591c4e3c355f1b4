"""Writing output so that a kill or a second writer loses nothing."""

import fcntl
import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from openral_census.base.errors import InputError

DEFAULT_PARENT = Path("census-runs")
WAY_OUT = "choose another output folder, or ask to overwrite (--overwrite, overwrite:=true)"
PARTIAL_SUFFIX = ".census-partial"
REPLACEMENT = ".census-replacement"
"""The folder, within an output folder, that holds new records until they are whole."""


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
    """Yield a temporary file that replaces `path` once it is completely written.

    A symbolic link stays, and its target is replaced. The file keeps its mode and its owner.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as file:
            with suppress(FileNotFoundError):
                _copy_access(target.stat(), file.fileno())
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def _copy_access(old: os.stat_result, descriptor: int) -> None:
    # Only root may give a file away, and some file systems have no modes.
    for owner in ((-1, old.st_gid), (old.st_uid, -1)):
        with suppress(OSError):
            os.fchown(descriptor, *owner)
    with suppress(OSError):
        os.fchmod(descriptor, stat.S_IMODE(old.st_mode))


def copy_atomically(source: Path, path: Path) -> None:
    with source.open("rb") as old, replacing(path) as new:
        shutil.copyfileobj(old, new)


def files_under(folder: Path) -> list[str]:
    """Return the relative paths of a folder's files, without those that a kill left unfinished."""
    files = (file for file in folder.rglob("*") if file.suffix != PARTIAL_SUFFIX)
    return sorted(file.relative_to(folder).as_posix() for file in files if file.is_file())


def refuse_to_replace(path: Path, *, overwrite: bool) -> None:
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path}: exists; choose another name, or pass --overwrite")


@contextmanager
def sole_writer(path: Path, *, overwrite: bool) -> Iterator[None]:
    """Wait for any other writer of a user's file, then refuse it if it has come to exist."""
    path.parent.mkdir(parents=True, exist_ok=True)
    target = Path(os.path.realpath(path))
    lock = target.with_name(f".{target.name}.census-lock")
    while True:
        try:
            held = lock.open("ab")
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from error
        with held:
            fcntl.flock(held, fcntl.LOCK_EX)
            if not _is_still_at(lock, held):
                continue  # The writer before us has removed this lock.
            try:
                refuse_to_replace(path, overwrite=overwrite)
                yield
            finally:
                lock.unlink(missing_ok=True)
            return


def _is_still_at(path: Path, file: BinaryIO) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(file.fileno()))
    except FileNotFoundError:
        return False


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
