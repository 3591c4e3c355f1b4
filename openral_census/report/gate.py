"""Decides which states meet the conditions of `--fail-on`."""

from collections.abc import Callable, Sequence

from openral_census.base.errors import InputError, unknown_name
from openral_census.records.record import Record
from openral_census.records.run_record import RunRecord
from openral_census.truth.classes import Classification


def _has_class(record: Record, name: Classification) -> bool:
    """Return whether any link has this class. The state's own class shows only the gravest."""
    links = record.links.values()
    if record.self_stop and record.self_stop.classification == name:
        return True
    return any(name in (link.ideal_classification, link.live_classification) for link in links)


def _would_stop(record: Record) -> bool:
    """Return whether the state is marginal, or would be but for a contact."""
    return bool(record.marginal_trips or (record.ideal and record.ideal.stops))


def _is_unexplained(record: Record) -> bool:
    """Return whether a stop is unexplained: for an episode, at any step."""
    course = record.course if isinstance(record, RunRecord) else None
    classes = (event.classification for event in (course and course.events) or ())
    return Classification.UNEXPLAINED in classes or _has_class(record, Classification.UNEXPLAINED)


_CONDITIONS: dict[str, Callable[[Record], bool]] = {
    "stop": lambda record: record.stops or _would_stop(record),
    "contact": lambda record: (
        record.outcome == "contact"
        or record.collides
        or (record.stops and _has_class(record, Classification.REAL_CONTACT))
    ),
    "unexplained": _is_unexplained,
}


def parse_conditions(values: Sequence[str]) -> tuple[str, ...]:
    names = [name.strip() for value in values for name in value.split(",")]
    for name in names:
        if name.lower() not in _CONDITIONS:
            raise InputError(f"--fail-on: {unknown_name('condition', name, _CONDITIONS)}")
    return tuple(dict.fromkeys(name.lower() for name in names))


def conditions_met(record: Record, conditions: Sequence[str]) -> list[str]:
    return [name for name in conditions if _CONDITIONS[name](record)]
