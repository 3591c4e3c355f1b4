"""Prepares the drawing of the surfaces that the arm can reach, seen and unseen."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from openral_census.base.errors import printable
from openral_census.records.run_folder import Run, read_records

_MOST_DRAWN = 40


def surroundings_of(run: Run) -> list[dict[str, Any]]:
    return list(islice(_each(run), _MOST_DRAWN)) if run.inputs.episode else []


def _each(run: Run) -> Iterator[dict[str, Any]]:
    for record, _ in read_records(run.folder):
        if record.course and (around := record.course.surroundings):
            misses = [
                [number, *(round(each, 3) for each in miss.point_m)]
                for number, other in enumerate(run.records)
                if other.start == record.start
                and (miss := other.course and other.course.miss)
                and miss.point_m
            ]
            yield vars(around) | {"label": printable(record.start.label), "misses": misses}
