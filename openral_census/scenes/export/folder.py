"""A folder of snapshots: `index.csv`, `states/` and `meshes/`. It only ever gains states."""

import csv
import gzip
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from openral_census.base.errors import InputError
from openral_census.base.files.reading import read_bytes, read_text
from openral_census.base.files.writing import locked_folder, write_atomically
from openral_census.scenes.export.portable import MESH_FOLDER, Snapshot
from openral_census.scenes.sources.index import INDEX_NAME, read_index
from openral_census.scenes.state import State

_COLUMNS = ["scene", "task", "layout", "style", "seed", "file", "population", "recipe"]
_WAY_OUT = "choose another output folder"


class SnapshotFolder:
    """A folder of snapshots by recipe, which is the caller's hash of all of a state's inputs."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise InputError(f"{path}: is a file; the output must be a folder")
        self._path = path
        self._index = path / INDEX_NAME
        self._rows: dict[str, tuple[str, State]] = {}
        self._read_index()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Lock the folder against other writers, and read its index again."""
        with locked_folder(self._path):
            self._read_index()
            yield

    def find(self, recipe: str) -> State | None:
        _, state = self._rows.get(recipe, ("", None))
        return state if state and state.file and state.file.is_file() else None

    def add(self, state: State, task: str, recipe: str, snapshot: Snapshot) -> State:
        """Save a snapshot. The index is written last, so it never names an incomplete state."""
        file = self._path.resolve() / "states" / f"{snapshot.name}.xml.gz"
        # The signature tells a file left by an interrupted call from somebody else's.
        signature = f"<!-- recipe {recipe} -->\n".encode()
        for other_recipe, (_, other) in self._rows.items():
            if other_recipe != recipe and (other.key == state.key or other.file == file):
                raise InputError(
                    f"{self._index}: has {other.label} from other options or versions; {_WAY_OUT}"
                )
        if file.exists() and not read_bytes(file).startswith(signature):
            raise InputError(f"{file}: exists and is not this state; {_WAY_OUT}")

        for name, content in snapshot.meshes.items():
            mesh = self._path / MESH_FOLDER / name
            if not mesh.is_file() or mesh.read_bytes() != content:
                write_atomically(mesh, content)
        write_atomically(file, gzip.compress(signature + snapshot.mjcf.encode(), mtime=0))
        self._rows[recipe] = task, replace(state, file=file)
        self._write_index()
        return self._rows[recipe][1]

    def _read_index(self) -> None:
        if not self._index.exists():
            return
        table = csv.DictReader(io.StringIO(read_text(self._index), newline=""))
        try:
            rows = list(table) if table.fieldnames == _COLUMNS else []
        except csv.Error:
            rows = []
        states = read_index(self._index.resolve()) if rows else []
        # Rewriting the index must lose nothing, so every row has to be one of ours.
        if not rows or not len(states) == len(rows) == len({row["recipe"] for row in rows}):
            raise InputError(f"{self._index}: is not as `snapshot` writes it; {_WAY_OUT}")
        self._rows = {r["recipe"]: (r["task"], s) for r, s in zip(rows, states, strict=True)}

    def _write_index(self) -> None:
        text = io.StringIO()
        table = csv.writer(text, lineterminator="\n")
        table.writerow(_COLUMNS)
        for recipe, (task, state) in self._rows.items():
            file = os.path.relpath(str(state.file), self._path.resolve())
            table.writerow(
                [
                    state.scene,
                    task,
                    state.layout,
                    state.style,
                    state.seed,
                    file,
                    state.population,
                    recipe,
                ]
            )
        write_atomically(self._index, text.getvalue().encode())
