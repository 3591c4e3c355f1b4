"""Where compiled code is kept: in a folder named for all of its sources and for numba's version.

numba itself checks only the file that defines a function. After an upgrade, a caller would keep
the old machine code of a callee in another file.
"""

import hashlib
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import numba
from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parents[1]
_HAS_COMPILED_CODE = re.compile(rb"\n@(?:partial\()?(?:compiled|inner|inlined)")
_PREFIX = "census-code-"
# Several environments may share a folder, so some other versions are kept.
_VERSIONS_KEPT = 6


def compiled_sources(package: Path = _PACKAGE) -> dict[Path, bytes]:
    """Return the files that hold compiled functions. Those read no constant of any other file."""
    contents = {file: file.read_bytes() for file in sorted(package.rglob("*.py"))}
    return {file: text for file, text in contents.items() if _HAS_COMPILED_CODE.search(text)}


def code_key(package: Path = _PACKAGE) -> str:
    digest = hashlib.sha256(numba.__version__.encode())
    for text in compiled_sources(package).values():
        digest.update(hashlib.sha256(text).digest())
    return digest.hexdigest()[:16]


@cache
def code_folder() -> Path | None:
    """Return this code's folder in the first place that can be written to, or None if none can."""
    name = _PREFIX + code_key()
    places = (numba.config.CACHE_DIR, _PACKAGE / "__pycache__", user_cache_path("openral_census"))
    for place in map(Path, filter(None, places)):
        with suppress(OSError):
            (folder := place / name).mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                _remove_unused(folder)
                return folder
    return None


def is_first_compile() -> bool:
    """Return whether compiled code can be kept, and none is yet."""
    folder = code_folder()
    return folder is not None and not any(folder.glob("*/*"))


@contextmanager
def caching_in(folder: Path) -> Iterator[None]:
    """Cache the functions that are decorated meanwhile in this folder, and not the user's own."""
    users = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        yield
    finally:
        numba.config.CACHE_DIR = users


def _remove_unused(folder: Path) -> None:
    """Mark the folder as just used, and remove the versions that were used longest ago."""
    with suppress(OSError):
        os.utime(folder)
        versions = sorted(folder.parent.glob(f"{_PREFIX}*"), key=os.path.getmtime)
        for unused in versions[:-_VERSIONS_KEPT]:
            shutil.rmtree(unused)
