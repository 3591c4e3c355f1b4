"""What changed between two runs, in the results and in the inputs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from openral_census.base.outcome import Outcome
from openral_census.base.state_id import StateId, layout_names, state_heading
from openral_census.base.tables import Table, counted, listed
from openral_census.records.record import GridVerdict, Record
from openral_census.records.run_folder import Inputs, Run
from openral_census.report.outcome import GRIDS, stops_on, verdict_on
from openral_census.report.wording import UNMIRRORED, verdict_text

_MOST_ABSENT_NAMED = 3


@dataclass(frozen=True)
class InputChange:
    name: str
    before: object
    after: object


@dataclass(frozen=True)
class Side:
    verdict: Outcome
    ideal: GridVerdict | None
    live: GridVerdict | None


@dataclass(frozen=True, kw_only=True)
class StateChange(StateId):
    changed: list[str]
    new_stop: bool
    new_contact: bool
    lost_verdict: bool
    scene_changed: bool
    before: Side | None
    after: Side | None


@dataclass(frozen=True)
class Difference:
    inputs: list[InputChange]
    states_in_both: int
    changed_scene_files: int
    states: list[StateChange]


def compare_runs(first: Run, second: Run, tolerance_m: float) -> Difference:
    """Compare two runs. A stop is new unless the first run has it for that state and grid."""
    planned = [{state.key: state for state in run.inputs.states} for run in (first, second)]
    records = [{record.key: record for record in run.records} for run in (first, second)]
    shared = planned[0].keys() & planned[1].keys()
    edited = {key for key in shared if planned[0][key].sha256 != planned[1][key].sha256}
    changes = []
    for key in planned[1] | planned[0]:
        before, after = (side.get(key) for side in records)
        lost = key in planned[1] and (after is None or not _is_known(after))
        lost &= key not in planned[0] or (before is not None and _is_known(before))
        changed = ["added" if key in planned[1] else "removed"]
        if key in shared:
            changed = list(dict.fromkeys(_changes(before, after, tolerance_m)))
        new_stop = after is not None and _is_new_stop(before, after)
        if changed:
            old_side, new_side = (
                Side(r.outcome, r.ideal, r.live) if r else None for r in (before, after)
            )
            changes.append(
                StateChange(
                    **vars(key),
                    changed=changed,
                    new_stop=new_stop,
                    new_contact=after is not None and _is_new_contact(before, after),
                    lost_verdict=lost,
                    scene_changed=key in edited,
                    before=old_side,
                    after=new_side,
                )
            )
    old, new = (dict(_flat("", _settings(run.inputs))) for run in (first, second))
    inputs = [InputChange(n, old.get(n), new.get(n)) for n in old | new if old.get(n) != new.get(n)]
    return Difference(inputs, len(shared), len(edited), changes)


def _is_new_stop(before: Record | None, after: Record) -> bool:
    on_a_grid = (stops_on(after, g) and not (before and stops_on(before, g)) for g in GRIDS)
    is_newly_marginal = after.outcome == "marginal" and not (
        before and before.outcome in ("stop", "marginal")
    )
    return any(on_a_grid) or is_newly_marginal or (after.stops and not (before and before.stops))


def _is_new_contact(before: Record | None, after: Record) -> bool:
    """Return whether the robot has come to touch something, or the kernel to miss that it does."""
    is_newly_missed = after.outcome == "contact" and not (before and before.outcome == "contact")
    return is_newly_missed or (after.collides and not (before and before.collides))


def _is_known(record: Record) -> bool:
    return record.status == "ok" and record.verdict != "unknown"


def _changes(before: Record | None, after: Record | None, tolerance_m: float) -> Iterator[str]:
    if (before and before.outcome) != (after and after.outcome):
        yield "verdict"
    if (before and before.self_stop and before.self_stop.pair) != (
        after and after.self_stop and after.self_stop.pair
    ):
        yield "self collision"
    if bool(before and before.collides) != bool(after and after.collides):
        yield "contact"
    for grid in GRIDS:
        old, new = (verdict_on(record, grid) if record else None for record in (before, after))
        if (old and old.stops) != (new and new.stops):
            yield "verdict"
        if old is None or new is None:
            continue
        if old.classification != new.classification:
            yield "class"
        if old.cause and new.cause and old.cause != new.cause:
            yield "cause"
        if old.kernel_min_m is None or new.kernel_min_m is None:
            moved = old.kernel_min_m != new.kernel_min_m
        else:
            moved = abs(new.kernel_min_m - old.kernel_min_m) > tolerance_m
        if moved:
            yield "clearance"


def _settings(inputs: Inputs) -> dict[str, Any]:
    return {
        "robot": {"name": inputs.robot, "sha256": inputs.robot_sha256},
        "profile": inputs.profile,
        **inputs.profile_settings,
        **inputs.extras,
        "versions": inputs.versions,
    }


def _flat(path: str, value: object) -> Iterator[tuple[str, object]]:
    if not isinstance(value, Mapping):
        yield path, value
        return
    for key, inner in value.items():
        yield from _flat(f"{path}.{key}" if path else key, inner)


def inputs_table(difference: Difference) -> Table:
    rows = [
        (
            change.name,
            *("none" if value is None else value for value in (change.before, change.after)),
        )
        for change in difference.inputs
    ]
    return Table(("input", "A", "B"), rows)


def states_table(difference: Difference) -> Table:
    """Return a table of the changed states, new stops first, with a row for each grid that differs.

    A state that only one run has is left out, unless it is B's and is not clear.
    """
    states = [state for state in difference.states if not is_merely_absent(state)]
    names = layout_names(states)
    rows = []
    for state in sorted(states, key=lambda s: (not s.new_stop, not s.lost_verdict)):
        notes = [
            *(["NEW STOP"] * state.new_stop),
            *(["NEW CONTACT"] * state.new_contact),
            *state.changed,
        ]
        notes += ["scene files differ"] * state.scene_changed
        texts = {grid: (_text(state.before, grid), _text(state.after, grid)) for grid in GRIDS}
        differing = [grid for grid, (old, new) in texts.items() if old != new]
        if not (differing and state.before and state.after):
            differing = ["live"]
        for grid in differing:
            rows.append((state.scene, names[state.key], grid, *texts[grid], ", ".join(notes)))
    return Table(("scene", state_heading(states), "grid", "A", "B", "in this state"), rows)


def absence_lines(difference: Difference) -> Iterator[str]:
    """Yield a line for the states that only A has, and one for those that only B has."""
    for change, run in (("removed", "A"), ("added", "B")):
        if labels := [state.label for state in difference.states if state.changed == [change]]:
            named = listed(labels, _MOST_ABSENT_NAMED)
            yield f"Only {run} has {counted(len(labels), 'state')}: {named}."


def is_merely_absent(state: StateChange) -> bool:
    is_news = state.new_stop or state.new_contact or state.lost_verdict
    return state.changed in (["added"], ["removed"]) and not is_news


def _text(outcome: Side | None, grid: str) -> str:
    if outcome is None:
        return "not measured"
    stops_on_a_grid = any(each and each.stops for each in (outcome.ideal, outcome.live))
    if outcome.verdict == "stop" and grid == "live" and not stops_on_a_grid:
        return UNMIRRORED
    verdict = outcome.ideal if grid == "ideal" else outcome.live
    details = (verdict.classification, verdict.cause) if verdict else ()
    is_of_the_robot = grid == "live" and outcome.verdict in ("contact", "marginal")
    return ", ".join(
        [
            verdict_text(verdict, outcome.verdict if is_of_the_robot else None),
            *filter(None, details),
        ]
    )
