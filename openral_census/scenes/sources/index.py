"""`index.csv`: one start state a row."""

import csv
import io
import re
import unicodedata
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Literal

from openral_census.base.errors import InputError, unknown_name
from openral_census.base.files.reading import read_text
from openral_census.scenes.state import State

INDEX_NAME = "index.csv"
_REQUIRED_COLUMNS = ("scene", "layout", "file")
_COLUMNS = (*_REQUIRED_COLUMNS, "style", "seed", "population")
_POPULATIONS = ("pinned", "unpinned")
_DELIMITERS = ",;\t|"
_GROUPED_OR_DECIMAL = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def read_index(path: Path) -> list[State]:
    """Read an index as written or as a spreadsheet saves it. Files are relative to the index."""
    header, rows = _table(path)
    states = []
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise InputError(f"{path}: line {line}: {len(cells)} values for {len(header)} columns")
        row = dict(zip(header, cells, strict=False))
        try:
            states.append(_state(row, path.parent))
        except ValueError as error:
            raise InputError(f"{path}: line {line}: {error}") from error
    if not states:
        raise InputError(f"{path}: lists no states")
    return states


def tasks_in(path: Path, scene: str) -> set[str]:
    """Return the RoboCasa tasks that an index's optional `task` column gives for a scene."""
    header, rows = _table(path)
    named = (dict(zip(header, cells, strict=False)) for _, cells in rows)
    return {row["task"] for row in named if row.get("scene") == scene and row.get("task")}


def _table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """Return the header and the rows under it, with line numbers. Lines above it are skipped."""
    text = read_text(path)
    problem = f"no header with the columns {', '.join(_REQUIRED_COLUMNS)}"
    for delimiter in _DELIMITERS:
        reader = csv.reader(
            io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True
        )
        try:
            rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            problem = f"line {reader.line_num}: {error}"
            continue
        rows = [(line, cells) for line, cells in rows if any(cells)]
        for position, (line, cells) in enumerate(rows):
            header = [cell.lower() for cell in cells]
            if set(_REQUIRED_COLUMNS) <= set(header):
                if twice := [column for column in _COLUMNS if header.count(column) > 1]:
                    raise InputError(f"{path}: line {line}: column {twice[0]!r} appears twice")
                return header, rows[position + 1 :]
    raise InputError(f"{path}: {problem}")


def _state(row: dict[str, str], folder: Path) -> State:
    for column in _REQUIRED_COLUMNS:
        if not row.get(column):
            raise ValueError(f"{column} is empty")
    style, seed = (_whole(row, column) if row.get(column) else None for column in ("style", "seed"))
    file = folder / row["file"].replace("\\", "/")
    # One name may be spelt with composed accents in one row, and with separate ones in the next.
    scene = unicodedata.normalize("NFC", row["scene"])
    return State(scene, _whole(row, "layout"), style, seed, file, _population(row))


def _population(row: dict[str, str]) -> Literal["pinned", "unpinned"]:
    name = (row.get("population") or "pinned").lower()
    if name not in _POPULATIONS:
        raise ValueError(unknown_name("population", row["population"], _POPULATIONS))
    return "pinned" if name == "pinned" else "unpinned"


def _whole(row: dict[str, str], column: str) -> int:
    text = row[column]
    if _GROUPED_OR_DECIMAL.fullmatch(text):
        raise ValueError(f"{column} {text!r} is ambiguous; write it without a separator")
    try:
        number = Decimal(text.replace(",", "."))
        if "_" not in text and number.copy_abs() < 2**64 and number == int(number):
            return int(number)
    except InvalidOperation:
        pass
    raise ValueError(f"{column} {text!r} is not a whole number")
