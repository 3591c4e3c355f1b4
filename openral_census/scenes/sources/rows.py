"""A states file: many states of one model, as `.npy` rows or as named arrays in `.npz`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from openral_census.base.errors import InputError
from openral_census.base.files.array_file import UNNAMED, read_arrays
from openral_census.base.tables import counted
from openral_census.geometry.arrays import Floats
from openral_census.scenes.sources.state_vectors import columns_of, names_a_vector

MAX_ROWS = 1_000_000
OF_THE_DATA = (
    *("qpos", "qvel", "act", "ctrl", "qfrc_applied", "xfrc_applied"),
    *("eq_active", "mocap_pos", "mocap_quat"),
)
OF_THE_MODEL = ("body_pos", "body_quat", "eq_data", "site_pos")
_APPLIED = (*OF_THE_DATA, *OF_THE_MODEL, "time")
# Newer versions of MuJoCo have one more number at the end of each equality's data.
_EQUALITY_WIDTHS = (11, 12)
# Above the rounding of single precision.
_SAME_VALUE = 1e-6

Row = dict[str, Floats]
"""One state's values as flat arrays, by MuJoCo's names.

Until it is `fitted`, the first is a vector that holds `qpos` and perhaps more, under the name that
it was saved by.
"""


@dataclass(frozen=True, eq=False)
class _StatesFile:
    applied: dict[str, NDArray[Any]]
    unapplied: dict[str, NDArray[Any] | None]
    """The arrays that are not applied. Only those that name a field of the model are read."""


def read_rows(file: Path) -> Mapping[str, NDArray[Any]]:
    """Return the arrays that are applied, each with a row for each state, the vectors first."""
    return _content_of(file).applied


def array_names(file: Path) -> list[str]:
    content = _content_of(file)
    return [*content.applied, *content.unapplied]


def count_rows(file: Path) -> int:
    return len(next(iter(read_rows(file).values())))


def warnings_of(file: Path | None) -> list[str]:
    if file is None or not (unused := _content_of(file).unapplied):
        return []
    return [f"{file.name}: {', '.join(unused)}: not applied; a state is {', '.join(_APPLIED)}"]


def row_of(file: Path, number: int) -> Row:
    if number >= count_rows(file):
        raise InputError(f"{file}: has no row {number}")
    arrays = read_rows(file)
    return {name: np.array(array[number], np.float64).ravel() for name, array in arrays.items()}


def require_fit(file: Path, model: mujoco.MjModel) -> None:
    """Raise if the file's rows are not this model's, or change it in a way that is not applied."""
    fitted(row_of(file, 0), model)
    for name, array in _content_of(file).unapplied.items():
        if array is not None and not _repeats(array, getattr(model, name)):
            raise InputError(
                f"its {name} is not the model's, and of a model only {', '.join(OF_THE_MODEL)} "
                "can change with a row; save each state as a model of its own, with "
                "mujoco.mj_saveModel, or leave the array out"
            )


def _repeats(array: NDArray[Any], own: NDArray[Any]) -> bool:
    """Return whether the array is the model's own, once or many times."""
    if not own.size or array.size % own.size or array.dtype.kind not in "fiub":
        return not array.size
    return np.allclose(array.reshape(-1, own.size), own.ravel(), _SAME_VALUE, _SAME_VALUE)


def fitted(row: Row, model: mujoco.MjModel) -> Row:
    """Return a row checked against the model, with its vector taken apart. qvel defaults to 0."""
    (saved_as, vector), *others = row.items()
    parts = columns_of(saved_as, vector, model).items()
    values = {"qvel": np.zeros(model.nv)}
    values |= {name: vector[columns] for name, columns in parts if name in _APPLIED} | dict(others)
    if model.neq and len(row.get("eq_data", ())) in (model.neq * n for n in _EQUALITY_WIDTHS):
        values["eq_data"] = _as_wide_as(row["eq_data"].reshape(model.neq, -1), model.eq_data)
    for name, given in values.items():
        if len(given) != (size := _size_of(name, model)):
            raise InputError(
                f"a row of {name} has {counted(len(given), 'value')}, but the model has {size}"
            )
    return values


def _size_of(name: str, model: mujoco.MjModel) -> int:
    if name in OF_THE_MODEL:
        return int(getattr(model, name).size)
    return int(mujoco.mj_stateSize(model, int(getattr(mujoco.mjtState, f"mjSTATE_{name.upper()}"))))


def _as_wide_as(given: Floats, own: Floats) -> Floats:
    return np.hstack([given, own[:, given.shape[1] :]])[:, : own.shape[1]].ravel()


def apply_row(row: Row, names: tuple[str, ...], target: mujoco.MjModel | mujoco.MjData) -> None:
    for name in (name for name in names if name in row):
        if not np.isfinite(row[name]).all():
            raise InputError(f"{name} is not finite")
        getattr(target, name).flat[:] = row[name]
        if name == "site_pos":
            # MuJoCo would not move a site that was compiled at its body's origin.
            target.site_sameframe[:] = 0


def _content_of(file: Path) -> _StatesFile:
    try:
        status = file.stat()
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error
    return _read(file, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def _is_a_models_array(name: str) -> bool:
    is_a_field = isinstance(getattr(mujoco.MjModel, name, None), property)
    return is_a_field and ("_" in name[1:] or name == "qpos0") and not name.startswith("_")


def _is_read(name: str) -> bool:
    return name in _APPLIED or names_a_vector(name) or _is_a_models_array(name)


@lru_cache(maxsize=4)
def _read(file: Path, version: object) -> _StatesFile:
    arrays = read_arrays(file, _is_read, MAX_ROWS)
    saved_as = _name_of_the_vectors(file, list(arrays))
    applied = {name: np.asarray(arrays[name]) for name in (saved_as, *_APPLIED) if name in arrays}
    shape = applied[saved_as].shape
    if len(shape) == 1:
        applied = {name: array[None] for name, array in applied.items()}
    if len(shape) not in (1, 2) or not all(shape):
        raise InputError(f"{file}: its states have shape {shape}; expected a row a state")
    count = len(applied[saved_as])
    # A `time` may just as well say when the file was made.
    if (time := applied.get("time")) is not None and (time.size, time.dtype.kind) != (count, "f"):
        del applied["time"]
    for name, array in applied.items():
        what = "its array" if name == UNNAMED else name
        if array.dtype.kind not in ("fiub" if name == "eq_active" else "fiu"):
            raise InputError(f"{file}: {what} holds {array.dtype}, not real numbers")
        if array.shape[:1] != (count,):
            raise InputError(
                f"{file}: {what} has shape {array.shape}, but there are {counted(count, 'state')}"
            )
    others = (name for name in arrays if name not in applied)
    return _StatesFile(applied, {n: arrays[n] if _is_a_models_array(n) else None for n in others})


def _name_of_the_vectors(file: Path, names: list[str]) -> str:
    if "qpos" in names:
        return "qpos"
    found = [name for name in names if names_a_vector(name)]
    if len(found) != 1 or (found == [UNNAMED] and "arr_1" in names):
        raise InputError(
            f"{file}: has {', '.join(names) or 'no array'}, so it does not say which array holds "
            "the states; name them, as in numpy.savez(file, qpos=qpos, qvel=qvel)"
        )
    return found[0]
