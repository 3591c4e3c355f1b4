"""Writes a run as CSV, with a row for each state, in the records' own units."""

import csv
import io
import json
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from openral_census.base.errors import printable
from openral_census.records.run_record import RunRecord
from openral_census.report.wording import nearest_thing
from openral_census.truth.waterfall import Waterfall

_VERDICT = ("stops", "dominant_link", "kernel_min_m", "classification")
_TRIALS = ("count", "stops", "unknown", "least_m", "median_m", "greatest_m", "stop_share")
# Each is a path into a record; `link` is its `link_to_show`, and `least_gap` its `nearest_link`.
_COLUMNS = (
    *("scene", "layout", "style", "seed", "status", "profile", "demonstration"),
    *(f"{grid}.{key}" for grid in ("ideal", "live") for key in _VERDICT),
    *("live.cause", "live.backing.geom"),
    *(f"live.waterfall_m.{term.name}" for term in fields(Waterfall)),
    *(
        f"link.{key}"
        for key in ("name", "sampled_gap_m", "certified_gap_m", "budget_m", "nearest_body")
    ),
    *(f"trials.{key}" for key in _TRIALS),
    *("fix.status", "fix.best"),
    *("reason", "message", "verdict", "keyframe"),
    *(f"self_collision.{key}" for key in ("stops", "pair", "gap_m", "classification")),
    "episode",
    *(f"least_gap.{key}" for key in ("link", "certified_gap_m", "to")),
    *(f"nearest_part.{key}" for key in ("name", "certified_gap_m", "to")),
)
_STARTS_A_FORMULA = ("=", "+", "-", "@")


def as_csv(records: Sequence[RunRecord]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(column.replace(".", "_") for column in _COLUMNS)
    for record in records:
        plain = record.as_dict()
        plain["link"] = {"name": record.link_to_show} | plain["links"].get(record.link_to_show, {})
        plain["least_gap"] = _gap_of(record, record.nearest_link, "link")
        plain["nearest_part"] = _gap_of(record, record.nearest_part, "name")
        writer.writerow(_cell(plain, column) for column in _COLUMNS)
    return text.getvalue()


def _gap_of(record: RunRecord, part: str | None, key: str) -> dict[str, object] | None:
    if part is None:
        return None
    gaps = record.parts[part]
    return {key: part, "certified_gap_m": gaps.certified_gap_m, "to": nearest_thing(gaps)}


def _cell(value: Any, path: str) -> str:
    for key in path.split("."):
        value = value.get(key) if value is not None else None
    if not isinstance(value, str):
        return "" if value is None else json.dumps(value)
    # The apostrophe tells a spreadsheet that this is text.
    return ("'" if value.lstrip().startswith(_STARTS_A_FORMULA) else "") + printable(value)
