"""A states file: many states of one model, as `.npy` rows of qpos or as named arrays in `.npz`."""

import io
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from openral_census.base.errors import InputError, describe
from openral_census.base.files.reading import read_bytes
from openral_census.base.tables import counted
from openral_census.geometry.arrays import Floats

OF_THE_DATA = ("qpos", "qvel", "ctrl", "mocap_pos", "mocap_quat")
OF_THE_MODEL = ("body_pos", "body_quat", "eq_data")
_APPLIED = (*OF_THE_DATA, *OF_THE_MODEL)
# Newer versions of MuJoCo have one more number at the end of each equality's data.
_EQUALITY_WIDTHS = (11, 12)

Row = dict[str, Floats]
"""One state's values, flat, by MuJoCo's names."""


def read_rows(file: Path) -> Mapping[str, NDArray[Any]]:
    """Return every array in the file. Those that are applied have a row for each state."""
    try:
        status = file.stat()
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error
    return _read(file, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def count_rows(file: Path) -> int:
    return len(read_rows(file)["qpos"])


def warnings_of(file: Path | None) -> list[str]:
    if file is None or not (unused := [name for name in read_rows(file) if name not in _APPLIED]):
        return []
    return [f"{file.name}: {', '.join(unused)}: not applied; a state is {', '.join(_APPLIED)}"]


def row_of(file: Path, number: int) -> Row:
    arrays = read_rows(file)
    if number >= len(arrays["qpos"]):
        raise InputError(f"{file}: has no row {number}")
    applied = (name for name in _APPLIED if name in arrays)
    return {name: np.array(arrays[name][number], np.float64).ravel() for name in applied}


def qpos_columns(width: int, model: mujoco.MjModel) -> slice:
    """Return the columns of a row that hold qpos.

    A flattened state is the time, qpos and qvel, and may end with the activations.
    """
    flattened = 1 + model.nq + model.nv
    if width not in (model.nq, flattened, flattened + model.na):
        raise InputError(
            f"a row has {counted(width, 'value')}, but the model has {model.nq} in qpos, "
            f"or {flattened} in a flattened state (time, qpos, qvel)"
        )
    return slice(0, width) if width == model.nq else slice(1, 1 + model.nq)


def fitted(row: Row, model: mujoco.MjModel) -> Row:
    """Return a row checked against the model, with a flattened state split. qvel defaults to 0."""
    columns = qpos_columns(len(row["qpos"]), model)
    qvel = row["qpos"][columns.stop :][: model.nv] if columns.start else np.zeros(model.nv)
    values = {"qvel": qvel} | row | {"qpos": row["qpos"][columns]}
    if model.neq and len(row.get("eq_data", ())) in (model.neq * n for n in _EQUALITY_WIDTHS):
        values["eq_data"] = _as_wide_as(row["eq_data"].reshape(model.neq, -1), model.eq_data)
    sizes = {
        **{"qpos": model.nq, "qvel": model.nv, "ctrl": model.nu},
        **{"mocap_pos": 3 * model.nmocap, "mocap_quat": 4 * model.nmocap},
        **{name: getattr(model, name).size for name in OF_THE_MODEL},
    }
    for name, given in values.items():
        if len(given) != sizes[name]:
            raise InputError(
                f"a row of {name} has {counted(len(given), 'value')}, "
                f"but the model has {sizes[name]}"
            )
    return values


def _as_wide_as(given: Floats, own: Floats) -> Floats:
    return np.hstack([given, own[:, given.shape[1] :]])[:, : own.shape[1]].ravel()


def apply_row(row: Row, names: tuple[str, ...], target: mujoco.MjModel | mujoco.MjData) -> None:
    for name in (name for name in names if name in row):
        if not np.isfinite(row[name]).all():
            raise InputError(f"{name} is not finite")
        getattr(target, name).flat[:] = row[name]


@lru_cache(maxsize=4)
def _read(file: Path, version: object) -> dict[str, NDArray[Any]]:
    content = read_bytes(file)
    if not content.startswith((np.lib.format.MAGIC_PREFIX, b"PK")):
        raise InputError(f"{file}: is not a states file; save one with numpy.save or numpy.savez")
    try:
        loaded = np.load(io.BytesIO(content))
        arrays = {"qpos": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except Exception as error:  # numpy and zipfile raise many kinds for a damaged file.
        raise InputError(
            f"{file}: cannot be read as arrays of numbers: {describe(error)}"
        ) from error
    if "qpos" not in arrays:
        raise InputError(f"{file}: has no array named qpos; it has {', '.join(arrays) or 'none'}")
    applied = {name: np.asarray(arrays[name]) for name in _APPLIED if name in arrays}
    if applied["qpos"].ndim == 1:
        applied = {name: array[None] for name, array in applied.items()}
    if applied["qpos"].ndim != 2 or not applied["qpos"].size:
        raise InputError(f"{file}: qpos has shape {arrays['qpos'].shape}; expected a row a state")
    for name, array in applied.items():
        if array.dtype.kind not in "fiu":
            raise InputError(f"{file}: {name} holds {array.dtype}, not real numbers")
        if array.shape[:1] != (count := len(applied["qpos"]),):
            raise InputError(
                f"{file}: {name} has shape {array.shape}, but qpos {counted(count, 'row')}"
            )
    return arrays | applied
