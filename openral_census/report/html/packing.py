"""A run's panels and views, packed so that the page stays small."""

import base64
import gzip
import json
from pathlib import Path
from typing import Any

from openral_census.base.errors import InputError, printable
from openral_census.base.files.json_file import adapter_for
from openral_census.base.files.reading import read_bytes
from openral_census.records.record import Record
from openral_census.records.run_folder import VIEWS, Run
from openral_census.records.view import View, parse_view
from openral_census.report.html.panels import panel_of

# With the plotting library, the panels and the tables, this keeps 6,500 states under 25 MB.
_MAX_VIEW_BYTES = 8_500_000
_MIN_SHARED_VALUES = 300
_PANELS_A_PACK = 100


class Packer:
    """Packs records one at a time, so that memory stays small. Call `add`, then `finish`."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._room = _MAX_VIEW_BYTES
        self._waiting: list[dict[str, Any]] = []
        self._panels: list[str] = []
        self._meshes: dict[str, str] = {}
        self._views: list[dict[str, Any] | None] = []

    def add(self, record: Record) -> None:
        self._views.append(self._view_of(record) if record.stops or record.view else None)
        self._waiting.append(panel_of(record))
        if len(self._waiting) == _PANELS_A_PACK:
            self._panels.append(_packed(self._waiting))
            self._waiting = []

    def finish(self) -> dict[str, Any]:
        """Return the packs of panels, a view or None for each record, and the shared meshes."""
        return {
            "panels": [*self._panels, _packed(self._waiting)],
            "panelsInAPack": _PANELS_A_PACK,
            "views": self._views,
            "meshes": self._meshes,
        }

    def _view_of(self, record: Record) -> dict[str, Any]:
        """Return the view as `packed`, as a `file` once the page is full, or as a `problem`."""
        try:
            file = _view_file(self._run, record)
            if self._room <= 0:
                return {"file": printable(str(record.view)), "bytes": file.stat().st_size}
            view = adapter_for(View).dump_python(_read_view(file, str(record.view)), mode="json")
        except InputError as error:
            return {"problem": printable(str(error))}
        for key in [k for k, m in view["meshes"].items() if len(m["faces"]) > _MIN_SHARED_VALUES]:
            mesh = view["meshes"].pop(key)
            if key not in self._meshes:
                self._meshes[key] = _packed(mesh)
                self._room -= len(self._meshes[key])
        for part in view["parts"]:
            part["name"] = printable(part["name"])
        packed = _packed(view)
        self._room -= len(packed)
        return {"packed": packed}


def _view_file(run: Run, record: Record) -> Path:
    if record.view is None:
        raise InputError("that takes a grid or a --scene on which the mirror stops too")
    file = run.folder / record.view
    # Reports are shared, so a record must not be able to pull another file into one.
    if not file.resolve().is_relative_to((run.folder / VIEWS).resolve()) or not file.is_file():
        raise InputError(f"{record.view} is not in the run's folder")
    return file


def _read_view(file: Path, name: str) -> View:
    try:
        return parse_view(read_bytes(file), name)
    except InputError as error:
        raise InputError(str(error).replace(str(file), name)) from error


def _packed(plain: object) -> str:
    text = json.dumps(plain, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()
