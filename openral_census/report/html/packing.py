"""Packs a run's panels and views so that the page stays small."""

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
from openral_census.report.commands import RunCommands
from openral_census.report.html.panels import panel_of

# With the plotting library, the panels and the tables, this keeps 6,500 states under 25 MB.
_MAX_VIEW_BYTES = 8_500_000
# An episode's motion has its own allowances, so that it never crowds out the picture of a stop.
_MAX_MOTION_BYTES = 2_500_000
_MAX_UNEVENTFUL_BYTES = 1_000_000
_MIN_SHARED_VALUES = 300
_PANELS_A_PACK = 100
_NO_VIEW = "the run stored none, as earlier releases did not always. Run it again to get one"
_NO_VIEW_OF_A_STOP = "a stop is drawn only if the mirror stops too, on a grid or in a --scene"


class Packer:
    """Packs records one at a time, so that memory stays small. Call `add`, then `finish`."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._commands = RunCommands(run)
        self._room = {
            "pictures": _MAX_VIEW_BYTES,
            "motion": _MAX_MOTION_BYTES,
            "uneventful": _MAX_UNEVENTFUL_BYTES,
        }
        self._waiting: list[dict[str, Any]] = []
        self._panels: list[str] = []
        self._meshes: dict[str, str] = {}
        self._views: list[dict[str, Any] | None] = []

    def add(self, record: Record) -> None:
        is_followed = getattr(record, "course", None) and not record.lacks_an_answer
        is_drawn = record.view or record.stops or record.collides or is_followed
        self._views.append(self._view_of(record) if is_drawn else None)
        self._waiting.append(panel_of(record, self._commands))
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
        """Return the view as `packed`, as a `file` to read once the page is full, or a `problem`.

        If there is room for an episode's pictures but not for its motion, return both of the first.
        """
        is_uneventful = record.outcome == "clear" and not record.collides
        room = "uneventful" if is_uneventful else "pictures"
        try:
            file = _view_file(self._run, record)
            in_folder = {"file": printable(str(record.view)), "bytes": file.stat().st_size}
            if self._room[room] <= 0:
                return in_folder
            view = adapter_for(View).dump_python(_read_view(file, str(record.view)), mode="json")
        except InputError as error:
            return {"problem": printable(str(error))}
        for key in [k for k, m in view["meshes"].items() if len(m["faces"]) > _MIN_SHARED_VALUES]:
            mesh = view["meshes"].pop(key)
            if key not in self._meshes:
                self._meshes[key] = _packed(mesh)
                self._room[room] -= len(self._meshes[key])
        for part in view["parts"]:
            part["name"] = printable(part["name"])
        for place in (view, *view["spots"]):
            place.update({key: place[key] and printable(place[key]) for key in ("link", "other")})
        found = {}
        if view["animation"] and not is_uneventful:
            if self._room["motion"] > 0:
                room = "motion"
            else:
                _drop_the_steps(view["animation"])
                found = in_folder
        packed = _packed(view)
        self._room[room] -= len(packed)
        return found | {"packed": packed}


def _drop_the_steps(animation: dict[str, Any]) -> None:
    """Keep only the frames of the view's own pose and of its events."""
    for track in animation["tracks"]:
        del track["moves"][: len(animation["steps"])]
    animation["steps"] = []


def _view_file(run: Run, record: Record) -> Path:
    if record.view is None:
        raise InputError(_NO_VIEW_OF_A_STOP if run.watch else _NO_VIEW)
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
