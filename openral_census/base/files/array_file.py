"""numpy's `.npy` and `.npz` files. Sizes are checked before loading, and no pickle is read."""

import io
import math
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from openral_census.base.errors import InputError, describe
from openral_census.base.files.reading import MAX_FILE_BYTES, open_bytes

UNNAMED = "arr_0"
"""The name that `numpy.savez` gives to an array without one. An `.npy` file's array has it too."""
_ZIP_MAGIC = b"PK"
_MEMBER_SUFFIX = ".npy"
_TOO_LARGE = f"unpacks to more than {MAX_FILE_BYTES >> 20} MiB, which is the limit; split it"


def read_arrays(
    file: Path, is_wanted: Callable[[str], bool], max_rows: int
) -> dict[str, NDArray[Any] | None]:
    """Return the file's arrays by name, with None for those that are not wanted."""
    with _opened(file) as source:
        if not isinstance(source, ZipFile):
            return {UNNAMED: _load(source, file, max_rows)}
        arrays: dict[str, NDArray[Any] | None] = {}
        for member in source.namelist():
            arrays[name := member.removesuffix(_MEMBER_SUFFIX)] = None
            if is_wanted(name):
                with source.open(member) as stream:
                    arrays[name] = _load(stream, file, max_rows)
        return arrays


def as_npz(arrays: Mapping[str, NDArray[Any]], rest_from: Path | None = None) -> bytes:
    """Return an `.npz` of these arrays, and of the others in `rest_from`, which are not read.

    `numpy.savez` cannot save an array named `file`, and would have to unpickle the others.
    """
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED) as archive:
        for name, array in arrays.items():
            with archive.open(name + _MEMBER_SUFFIX, "w", force_zip64=True) as stream:
                np.save(stream, array, allow_pickle=False)
        if rest_from:
            _copy_others(rest_from, archive, arrays)
    return content.getvalue()


def _copy_others(file: Path, archive: ZipFile, written: Mapping[str, object]) -> None:
    with _opened(file) as source:
        if not isinstance(source, ZipFile):
            return
        for member in source.namelist():
            if member.removesuffix(_MEMBER_SUFFIX) not in written:
                with source.open(member) as old, archive.open(member, "w") as new:
                    shutil.copyfileobj(old, new)


@contextmanager
def _opened(file: Path) -> Iterator[ZipFile | IO[bytes]]:
    with open_bytes(file) as stream:
        start = stream.read(len(npy.MAGIC_PREFIX))
        if not start.startswith((npy.MAGIC_PREFIX, _ZIP_MAGIC)):
            raise InputError(f"{file}: is no numpy file; save one with numpy.save or numpy.savez")
        try:
            stream.seek(0)
            if not start.startswith(_ZIP_MAGIC):
                yield stream
                return
            with ZipFile(stream) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
                    raise InputError(f"{file}: {_TOO_LARGE}")
                yield archive
        except InputError:
            raise
        except Exception as error:  # numpy and zipfile raise many kinds for a damaged file.
            raise InputError(
                f"{file}: cannot be read as arrays of numbers: {describe(error)}"
            ) from error


def _load(stream: IO[bytes], file: Path, max_rows: int) -> NDArray[Any]:
    is_short = npy.read_magic(stream) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0)(stream)
    if shape and shape[0] > max_rows:
        raise InputError(f"{file}: has {shape[0]:,} rows, and the limit is {max_rows:,}; split it")
    if math.prod(shape) * dtype.itemsize > MAX_FILE_BYTES:
        raise InputError(f"{file}: {_TOO_LARGE}")
    stream.seek(0)
    return npy.read_array(stream, allow_pickle=False)
