"""The HDF5 demonstrations of robosuite, robomimic and LIBERO, each with its MJCF and its states."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from openral_census.base.errors import InputError, describe
from openral_census.base.files.reading import read_text
from openral_census.scenes.sources.rows import MAX_ROWS, Row
from openral_census.scenes.sources.state_vectors import FLATTENED
from openral_census.scenes.state import State

SUFFIXES = (".hdf5", ".h5")
MODELS = "models"
"""The first robosuite kept each model in a file of its own, in a folder of this name."""
_ROWS_AT_A_TIME = 256


def demo_states(file: Path) -> list[State]:
    """Return a state for each demonstration, in numerical order, as layouts from 1."""
    with _opened(file) as demos:
        names = [name for name, member in demos.items() if hasattr(member, "keys")]
        names.sort(key=lambda name: [part.zfill(20) for part in re.split(r"(\d+)", name)])
    if not names:
        raise InputError(f"{file}: holds no demonstration")
    return [
        State(file.stem, layout, file=file.resolve(), demo=name)
        for layout, name in enumerate(names, 1)
    ]


def demo_mjcf(file: Path, demo: str) -> str:
    with _opened(file) as demos:
        text = _model_of(demos[demo])
    if not text:
        raise InputError(f"{file}, {demo}: has no model_file, so its scene is not known")
    return text if "<" in text else read_text(file.parent / MODELS / text)


def model_files(file: Path) -> list[Path]:
    """Return the models that the demonstrations keep outside the file, if it can be read."""
    with suppress(InputError), _opened(file) as demos:
        texts = map(_model_of, demos.values())
        return [file.parent / MODELS / text for text in texts if text and "<" not in text]
    return []


def _model_of(demo: Any) -> str:
    saved = demo.attrs.get("model_file")
    text = saved.decode() if isinstance(saved, bytes) else saved
    return text if isinstance(text, str) and text.strip() else ""


def demo_start(file: Path, demo: str) -> Row:
    with _opened(file) as demos:
        if len(getattr(states := demos[demo].get("states"), "shape", ())) != 2 or not len(states):
            raise InputError(f"{file}, {demo}: has no states")
        return {FLATTENED: np.array(states[0], np.float64)}


def demo_rows(file: Path, demo: str) -> Iterator[Row]:
    """Yield every state of a demonstration, reading a few at a time."""
    with _opened(file) as demos:
        states = demos[demo]["states"]
        if len(states) > MAX_ROWS:
            raise InputError(
                f"{file}, {demo}: has {len(states):,} steps, and the limit is {MAX_ROWS:,}"
            )
        for first in range(0, len(states), _ROWS_AT_A_TIME):
            yield from (
                {FLATTENED: row}
                for row in np.array(states[first : first + _ROWS_AT_A_TIME], np.float64)
            )


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    import h5py  # Imported late: it is slow, and few scenes need it.

    try:
        with h5py.File(file, locking=False) as content:
            if not isinstance(content.get("data"), h5py.Group):
                raise InputError(
                    f"{file}: has no group named data, as robosuite's demonstrations do"
                )
            yield content["data"]
    except (OSError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{file}: cannot be read as HDF5: {describe(error)}") from error
