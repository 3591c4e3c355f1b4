"""Summarises the fixes that `run --fix` found."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median

from openral_census.base.tables import NOT_MEASURED, Table, counted, millimetres
from openral_census.records.repair import MOVES, Repair
from openral_census.records.run_folder import Run, fixed_states_path
from openral_census.records.run_record import RunRecord
from openral_census.report.addresses import (
    StateCells,
)
from openral_census.report.blocks import Block
from openral_census.report.commands import RunCommands
from openral_census.scenes.sources.number_list import as_ranges

_WHAT_A_FIX_IS = "A fix is the least move of the base or the arm that makes a start state clear."
_KEPT = {True: "kept", False: "LOST", None: NOT_MEASURED}


def summary(records: Sequence[RunRecord]) -> str | None:
    repairs = [record.fix for record in records if record.fix]
    if not repairs:
        return None
    fixed = sum(repair.status == "fixed" for repair in repairs)
    wanted = f"{repairs[0].clearance_m * 1000:g} mm"
    outcomes = Counter(record.outcome for record in records)
    stops = counted(outcomes["stop"], "stop")
    if others := outcomes["contact"] + outcomes["marginal"]:
        stops = f"{outcomes['stop'] + others} states that stop, touch or are marginal"
    return f"A fix with {wanted} of clearance was proved for {fixed} of {stops}."


def blocks(run: Run) -> Iterator[Block]:
    records = run.records
    if (sentence := summary(records)) is None:
        needs_one = any(record.outcome in ("stop", "contact", "marginal") for record in records)
        if needs_one and not (run.inputs.fix or run.inputs.episode or run.watch):
            yield f"{_WHAT_A_FIX_IS} This run did not look for any."
            yield from RunCommands(run).for_fixes()
        return
    yield f"{_WHAT_A_FIX_IS} {sentence} Open a state for the way to apply its fix."
    yield _by_move([record.fix for record in records if record.fix])
    states = StateCells(records)
    rows = [(*states.of(r), *_best(r.fix)) for r in records if r.fix]
    moves = ("base moves (mm)", "hand moves (mm)", "clearance (mm)")
    yield Table((*states.columns, "best fix", *moves, "view", "reach", "note"), rows)


def _by_move(repairs: list[Repair]) -> Table:
    rows = []
    for move in MOVES:
        fixes = [a for repair in repairs for a in repair.answers if a.move == move and a.fixed]
        hands = [answer.displacement.hand_m for answer in fixes if answer.displacement]
        kept = ([answer.keeps_view for answer in fixes], [answer.keeps_reach for answer in fixes])
        shares = (f"{k.count(True)} of {len(k) - k.count(None)}" for k in kept)
        rows.append((move, len(fixes), millimetres(median(hands) if hands else None), *shares))
    return Table(("moving", "fixed", "median hand move (mm)", "view kept", "reach kept"), rows)


def _best(repair: Repair) -> tuple[str, ...]:
    answer = repair.chosen
    if answer is None or answer.displacement is None or answer.after is None:
        return ("NO FIX", *[NOT_MEASURED] * 5, repair.reason or "")
    moved = answer.displacement
    lengths = (millimetres(m) for m in (moved.base_m, moved.hand_m, answer.after.clearance.least_m))
    kept = (_KEPT[answer.keeps_view], _KEPT[answer.keeps_reach])
    return (answer.move, *lengths, *kept, "; ".join(answer.notes))


def corrected_files(run: Run) -> list[str]:
    """Return a sentence for each states file that a finished run has corrected."""
    files = {state.key: fixed_states_path(state) for state in run.inputs.states if run.inputs.fix}
    left: dict[str, list[int]] = {}
    for record in run.records:
        if (file := files.get(record.key)) and (run.folder / file).is_file():
            is_usable = record.verdict == "clear" or (record.fix and record.fix.accepted)
            left.setdefault(file, []).extend([] if is_usable else [(record.layout or 1) - 1])
    return [
        f"Corrected states: {file} in the run's folder."
        + f" Rows {as_ranges(set(rows))} (from 0) are as they were, and not clear." * bool(rows)
        for file, rows in left.items()
    ]
