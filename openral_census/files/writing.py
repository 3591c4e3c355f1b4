"""Writes that leave either the old file or the new one, never a part."""

import os
from pathlib import Path

PARTIAL_SUFFIX = ".census-partial"


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` with `content`, making its folder if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)
