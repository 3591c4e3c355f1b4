"""Repaired or settled states as the rows of a states file."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from zipfile import is_zipfile

import numpy as np
from numpy.typing import NDArray

from openral_census.base.errors import InputError
from openral_census.base.files.array_file import UNNAMED, as_npz
from openral_census.base.files.writing import write_atomically
from openral_census.records.repair import Start
from openral_census.scenes.binding import joint_ids
from openral_census.scenes.recent import compiled_model
from openral_census.scenes.sources.rows import Row, array_names, fitted, read_rows, row_of
from openral_census.scenes.sources.state_vectors import columns_of, says_its_form
from openral_census.scenes.state import State


def is_states_file(file: Path) -> bool:
    return file.suffix.lower() in (".npy", ".npz")


def check_rows_destination(source: Path, file: Path) -> None:
    if file.is_dir() or not is_states_file(file):
        raise InputError(f"{file}: rows of --states are saved as rows; name an .npy or an .npz")
    if file.suffix.lower() == ".npy" and not _fits_an_npy(names := array_names(source)):
        raise InputError(f"{file}: cannot hold {', '.join(names)} by name; name an .npz")


def _fits_an_npy(names: Sequence[str]) -> bool:
    return len(names) == 1 and not says_its_form(names[0])


def save_rows(source: Path, starts: Mapping[State, Start], file: Path) -> None:
    """Copy the states file. Only the joints of a row that has a new start change."""
    changes = {}
    for state, start in starts.items():
        model, _ = compiled_model(state)
        qpos = fitted(row_of(source, state.layout - 1), model)["qpos"]
        joints = joint_ids(model)
        for name, position in start.joint_positions.items():
            qpos[model.jnt_qposadr[joints[name]]] = position
        changes[state] = {"qpos": qpos}
    save_changed_rows(source, changes, file)


def save_changed_rows(source: Path, changes: Mapping[State, Row], file: Path) -> None:
    """Copy the states file with each new value for which it has a place."""
    arrays = dict(read_rows(source))
    saved_as, *others = arrays
    changed = {name for row in changes.values() for name in row}.intersection(others)
    # Fewer digits could undo a fix, or put a joint beyond its limit.
    for name in (saved_as, *changed):
        arrays[name] = arrays[name].astype(np.float64)
    for state, change in changes.items():
        vector = arrays[saved_as][state.layout - 1]
        for name, columns in columns_of(saved_as, vector, compiled_model(state)[0]).items():
            if name in change:
                vector[columns] = change[name]
        for name in changed & change.keys():
            arrays[name][state.layout - 1] = change[name].reshape(arrays[name].shape[1:])
    if file.suffix.lower() == ".npy" and _fits_an_npy(array_names(source)):
        _save_npy(arrays[saved_as], file)
    else:
        if saved_as == UNNAMED and not is_zipfile(source):
            arrays = {"qpos": arrays[saved_as]}
        write_atomically(file, as_npz(arrays, rest_from=source))


def save_new_rows(rows: Sequence[Row], file: Path) -> None:
    """Save rows that come from no states file. An `.npy` holds only `qpos`."""
    arrays = {name: np.array([row[name] for row in rows]) for name in rows[0] if len(rows[0][name])}
    if file.suffix.lower() == ".npy":
        _save_npy(arrays["qpos"], file)
    else:
        write_atomically(file, as_npz(arrays))


def _save_npy(array: NDArray[Any], file: Path) -> None:
    content = io.BytesIO()
    np.save(content, array)
    write_atomically(file, content.getvalue())
