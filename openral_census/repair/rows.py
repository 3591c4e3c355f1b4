"""Repaired or settled states as the rows of a states file."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from openral_census.base.errors import InputError
from openral_census.base.files.writing import write_atomically
from openral_census.records.repair import Start
from openral_census.scenes.binding import joint_ids
from openral_census.scenes.recent import compiled_model
from openral_census.scenes.sources.rows import OF_THE_DATA, Row, qpos_columns, read_rows
from openral_census.scenes.state import State


def is_states_file(file: Path) -> bool:
    return file.suffix.lower() in (".npy", ".npz")


def check_rows_destination(source: Path, file: Path) -> None:
    if file.is_dir() or not is_states_file(file):
        raise InputError(f"{file}: rows of --states are saved as rows; name an .npy or an .npz")
    if file.suffix.lower() == ".npy" and len(arrays := read_rows(source)) > 1:
        raise InputError(f"{file}: cannot hold {', '.join(arrays)}; name an .npz")


def save_rows(source: Path, starts: Mapping[State, Start], file: Path) -> None:
    """Copy the states file. Only the joints of a row that has a new start change."""
    rows, changes = read_rows(source)["qpos"], {}
    for state, start in starts.items():
        model, _ = compiled_model(state)
        qpos = rows[state.layout - 1, qpos_columns(rows.shape[1], model)].astype(np.float64)
        joints = joint_ids(model)
        for name, position in start.joint_positions.items():
            qpos[model.jnt_qposadr[joints[name]]] = position
        changes[state] = {"qpos": qpos}
    save_changed_rows(source, changes, file)


def save_changed_rows(source: Path, changes: Mapping[State, Row], file: Path) -> None:
    """Copy the states file with a new `qpos`, and `qvel`, `ctrl` and `act` where it holds them."""
    arrays = dict(read_rows(source))
    # Fewer digits could undo a fix, or put a joint beyond its limit.
    for name in {"qpos", *(name for row in changes.values() for name in row)} & arrays.keys():
        arrays[name] = arrays[name].astype(np.float64)
    rows = arrays["qpos"]
    for state, change in changes.items():
        model, number = compiled_model(state)[0], state.layout - 1
        columns = qpos_columns(rows.shape[1], model)
        rows[number, columns] = change["qpos"]
        if columns.start and "qvel" in change:
            rest = rows[number, columns.stop :]
            rest[:] = np.concatenate([change["qvel"], change["act"]])[: len(rest)]
        for name in {"qvel", "ctrl"} & change.keys() & arrays.keys():
            arrays[name][number] = change[name].reshape(arrays[name].shape[1:])
    _write(arrays, file)


def save_new_rows(rows: Sequence[Row], file: Path) -> None:
    """An `.npy` holds only `qpos`."""
    names = OF_THE_DATA if file.suffix.lower() == ".npz" else ("qpos",)
    _write(
        {name: np.array([row[name] for row in rows]) for name in names if len(rows[0][name])}, file
    )


def _write(arrays: Mapping[str, NDArray[Any]], file: Path) -> None:
    content = io.BytesIO()
    if file.suffix.lower() == ".npy" and len(arrays) == 1:
        np.save(content, arrays["qpos"])
    else:
        np.savez_compressed(content, **arrays)  # type: ignore[arg-type]
    write_atomically(file, content.getvalue())
