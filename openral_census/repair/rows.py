"""Repaired states as rows of the states file that they came from."""

import io
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from openral_census.base.errors import InputError
from openral_census.base.files.writing import write_atomically
from openral_census.records.repair import Start
from openral_census.scenes.binding import joint_ids
from openral_census.scenes.recent import compiled_model
from openral_census.scenes.sources.rows import qpos_columns, read_rows
from openral_census.scenes.state import State


def check_rows_destination(source: Path, file: Path) -> None:
    if file.is_dir() or file.suffix.lower() not in (".npy", ".npz"):
        raise InputError(f"{file}: rows of --states are saved as rows; name an .npy or an .npz")
    if file.suffix.lower() == ".npy" and len(arrays := read_rows(source)) > 1:
        raise InputError(f"{file}: cannot hold {', '.join(arrays)}; name an .npz")


def save_rows(source: Path, starts: Mapping[State, Start], file: Path) -> None:
    """Copy the states file. Only the joints of a row that has a new start change."""
    arrays = dict(read_rows(source))
    # Fewer digits could undo a fix, or put a joint beyond its limit.
    arrays["qpos"] = rows = arrays["qpos"].astype(np.float64)
    for state, start in starts.items():
        model, _ = compiled_model(state)
        qpos = rows[state.layout - 1, qpos_columns(rows.shape[1], model)]
        joints = joint_ids(model)
        for name, position in start.joint_positions.items():
            qpos[model.jnt_qposadr[joints[name]]] = position
    content = io.BytesIO()
    if file.suffix.lower() == ".npy" and len(arrays) == 1:
        np.save(content, rows)
    else:
        np.savez_compressed(content, **arrays)  # type: ignore[arg-type]
    write_atomically(file, content.getvalue())
