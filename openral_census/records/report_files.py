"""Tells our own reports from files that a user has edited. Each ends with a hash of its content."""

import hashlib
import os
import re
import stat
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from openral_census.base.files.writing import replacing, write_atomically

_SEAL_START = b"\n<!-- openral-census sha256 "
# Earlier releases wrote no hash.
_EARLIER_VERSION = re.compile(rb'"openral_census": ?"0\.[123]\.')
_EARLIER_START = re.compile(
    rb"# (Start-state census|Stops in OpenRAL's logs)\n\n"
    rb"|\s*<!doctype html>.{,400}<title>(Start-state census|Episodes<|Stops in OpenRAL)",
    re.DOTALL,
)


def report_path(folder: Path, name: str) -> Path:
    """Return the report's path: its own name, or a numbered one if that file is a user's."""
    first = folder / name
    files = (first.with_stem(f"{first.stem}-{n}") if n > 1 else first for n in count(1))
    return next(file for file in files if not file.exists() or _is_ours(file))


def write_sealed(file: Path, pieces: Iterable[str]) -> None:
    digest = hashlib.sha256()
    with replacing(file) as stream:
        for piece in map(str.encode, pieces):
            digest.update(piece)
            stream.write(piece)
        stream.write(_seal(digest.hexdigest()))


def discard_reports(folder: Path, names: Iterable[str]) -> None:
    """Remove outdated reports. One that is a link, or has a mode of its own, is emptied instead."""
    umask = os.umask(0o077)
    os.umask(umask)
    for file in filter(Path.exists, (report_path(folder, name) for name in names)):
        if file.lstat().st_mode == stat.S_IFREG | (0o666 & ~umask):
            file.unlink()
        else:
            write_atomically(file, b"")


def _seal(sha256: str) -> bytes:
    return _SEAL_START + sha256.encode() + b" -->\n"


def _is_old(folder: Path) -> bool:
    inputs = filter(Path.is_file, (folder / "run.json", folder / "monitor.json"))
    return any(_EARLIER_VERSION.search(file.read_bytes()) for file in inputs)


def _is_ours(file: Path) -> bool:
    if not file.is_file():
        return False
    content = file.read_bytes()
    if _SEAL_START not in content:
        return not content or bool(_EARLIER_START.match(content) and _is_old(file.parent))
    said = content.rpartition(_SEAL_START)[0]
    return content == said + _seal(hashlib.sha256(said).hexdigest())
