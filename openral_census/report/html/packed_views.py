"""A run's views, packed so that the page stays small and unpacks only the one on show."""

import base64
import gzip
import json
from typing import Any

from openral_census.base.errors import InputError, printable
from openral_census.base.files.json_file import adapter_for
from openral_census.base.files.reading import read_bytes
from openral_census.records.record import Record
from openral_census.records.run_folder import VIEWS, Run
from openral_census.records.view import View, parse_view

# With the plotting library and the tables, this keeps 240 states under 15 MB.
_MOST_BYTES = 8_500_000
_LEAST_SHARED_VALUES = 300


def pack_views(run: Run) -> dict[str, Any]:
    """`views` and `no_view` by state number, and the larger `meshes` once each."""
    views, no_view, meshes, room = {}, {}, dict[str, str](), _MOST_BYTES
    for number, record in enumerate(run.records):
        if not record.stops:
            continue
        if room <= 0:
            no_view[number] = "the report is full; run this layout alone to see it"
            continue
        try:
            view = adapter_for(View).dump_python(_read_view(run, record), mode="json")
        except InputError as error:
            no_view[number] = printable(str(error))
            continue
        for key in [k for k, m in view["meshes"].items() if len(m["faces"]) > _LEAST_SHARED_VALUES]:
            mesh = view["meshes"].pop(key)
            if key not in meshes:
                meshes[key] = _packed(mesh)
                room -= len(meshes[key])
        for part in view["parts"]:
            part["name"] = printable(part["name"])
        views[number] = _packed(view)
        room -= len(views[number])
    return {"views": views, "no_view": no_view, "meshes": meshes}


def _read_view(run: Run, record: Record) -> View:
    if record.view is None:
        raise InputError("the run has none for this state")
    file = run.folder / record.view
    # A report gets passed on, so a record must not pull another file into it.
    if not file.resolve().is_relative_to((run.folder / VIEWS).resolve()) or not file.is_file():
        raise InputError(f"{record.view} is not in the run's folder")
    try:
        return parse_view(read_bytes(file), record.view)
    except InputError as error:
        raise InputError(str(error).replace(str(file), record.view)) from error


def _packed(plain: object) -> str:
    text = json.dumps(plain, separators=(",", ":"))
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()
