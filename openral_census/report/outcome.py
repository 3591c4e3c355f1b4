"""Counts the states that stop: in all, by scene and by class."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from openral_census.base.tables import NOT_MEASURED, Table, counted
from openral_census.records.record import GridVerdict, Record
from openral_census.records.run_folder import Run
from openral_census.report import episodes
from openral_census.report.deployment import disagreement
from openral_census.truth.classes import Classification
from openral_census.truth.waterfall import SELF_COLLISION

GridName = Literal["ideal", "live"]
GRIDS: tuple[GridName, ...] = ("ideal", "live")
_DEMONSTRATION_NOTE = (
    "The demo_ scenes are built-in demonstration scenes, made to show every class of stop. "
    "Their figures say nothing about RoboCasa."
)
_DERIVED_NOTE = (
    "The robot's shapes, allowed pairs and camera were derived from its model. "
    "They are no deployed kernel's, so a deployment's verdicts may differ."
)


@dataclass(frozen=True)
class Counts:
    states: int
    ideal_stops: int
    live_stops: int
    live_only: int
    ideal_only: int
    unknown: int
    errors: int
    self_stops: int
    contacts: int
    marginal: int
    clear: int


def verdict_on(record: Record, grid: GridName) -> GridVerdict | None:
    return record.ideal if grid == "ideal" else record.live


def stops_on(record: Record, grid: GridName) -> bool:
    verdict = verdict_on(record, grid)
    return verdict is not None and verdict.stops


def stops_only_on(record: Record, grid: GridName) -> bool:
    """Return whether only this grid stops the state. Both grids must have a verdict."""
    agree = stops_on(record, "ideal") == stops_on(record, "live")
    return bool(record.ideal and record.live) and stops_on(record, grid) and not agree


def count_outcomes(records: Sequence[Record]) -> Counts:
    return Counts(
        states=len(records),
        ideal_stops=sum(stops_on(record, "ideal") for record in records),
        live_stops=sum(stops_on(record, "live") for record in records),
        live_only=sum(stops_only_on(record, "live") for record in records),
        ideal_only=sum(stops_only_on(record, "ideal") for record in records),
        unknown=sum(record.lacks_an_answer and record.status != "error" for record in records),
        errors=sum(record.status == "error" for record in records),
        self_stops=sum(record.self_stop is not None for record in records),
        contacts=sum(record.outcome == "contact" for record in records),
        marginal=sum(record.outcome == "marginal" for record in records),
        clear=sum(record.outcome == "clear" for record in records),
    )


def by_scene(records: Sequence[Record]) -> dict[str, list[Record]]:
    scenes: dict[str, list[Record]] = {}
    for record in records:
        scenes.setdefault(record.scene, []).append(record)
    return scenes


def headline(run: Run) -> str:
    if run.inputs.episode:
        return episodes.headline(run)
    counts = count_outcomes(run.records)
    judged = counts.states - counts.unknown - counts.errors
    sentences: list[str] = []
    if run.watch:
        sentences += filter(None, [disagreement(run.watch.stops)])
        stopped = sum(record.stops for record in run.records)
        sentences.append(
            f"On the deployment's own map, {stopped} of {counted(counts.states, 'start state')} "
            f"{'is a stop' if stopped == 1 else 'are stops'}, and {counts.clear} clear."
        )
    elif any(record.live or record.ideal for record in run.records):
        sentences.append(
            f"On the live map the kernel stops {counts.live_stops} of "
            f"{counted(sum(record.live is not None for record in run.records), 'start state')} at "
            f"reset; on the ideal grid, {counts.ideal_stops} "
            f"of {sum(record.ideal is not None for record in run.records)}."
        )
    if counts.self_stops:
        sentences.append(f"In {counted(counts.self_stops, 'state')} it stops the robot on itself.")
    if counts.contacts:
        missed = counted(counts.contacts, "state")
        sentences.append(f"It passes {missed} in which the robot is in contact.")
    if counts.marginal:
        marginal = counted(counts.marginal, "marginal state")
        sentences.append(
            f"It passes {marginal}, which it would refuse on another, equally good map."
        )
    if judged < counts.states:
        sentences.append(f"No verdict for {counted(counts.states - judged, 'state')}.")
    if run.why_unfinished:
        sentences.append(f"The run is unfinished: {run.why_unfinished}.")
    return " ".join(sentences)


def count_causes(records: Sequence[Record]) -> dict[str, int]:
    """Return the number of live stops for each cause, commonest first."""
    causes = (SELF_COLLISION if r.self_stop else r.live and r.live.cause for r in records)
    return dict(Counter(str(cause) for cause in causes if cause).most_common())


def demonstration_note(records: Sequence[Record]) -> str | None:
    return _DEMONSTRATION_NOTE if any(record.demonstration for record in records) else None


def notes(records: Sequence[Record]) -> list[str]:
    """Return the caveats that a reader needs before any result."""
    is_derived = any(record.collision_model == "derived" for record in records)
    return list(filter(None, [demonstration_note(records), _DERIVED_NOTE * is_derived]))


def outcome_table(records: Sequence[Record]) -> Table:
    groups = list(by_scene(records).items())
    if len(groups) > 1:
        groups.append(("all", list(records)))
    rows = []
    for scene, group in groups:
        counts = count_outcomes(group)
        stops: tuple[object, ...] = (
            counts.ideal_stops,
            counts.live_stops,
            counts.live_only,
            counts.ideal_only,
        )
        if all(record.episode is not None or getattr(record, "course", None) for record in group):
            # Deployments and episodes have no ideal grid, and a kernel may stop what the mirror
            # passes.
            stops = (NOT_MEASURED, sum(record.stops for record in group), *[NOT_MEASURED] * 2)
        rows.append((scene, counts.states, *stops, counts.unknown + counts.errors))
    columns = ("scene", "states", "ideal stops", "live stops", "live only", "ideal only")
    return Table((*columns, "no verdict"), rows)


def class_table(records: Sequence[Record]) -> Table:
    tallies = [
        Counter(v.classification for record in records if (v := verdict_on(record, grid)))
        for grid in GRIDS
    ]
    rows = [
        (str(name), *(tally[name] if any(tally) else NOT_MEASURED for tally in tallies))
        for name in Classification
    ]
    return Table(("class", *GRIDS), rows)
