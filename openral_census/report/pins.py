"""How firm the verdicts are, and which layouts are firm enough to pin."""

from collections.abc import Sequence
from dataclasses import dataclass

from openral_census.base.state_id import layout_names
from openral_census.base.tables import NOT_MEASURED, Table, millimetres
from openral_census.census.trials import Trials
from openral_census.records.record import Record
from openral_census.records.run_folder import Run
from openral_census.report.wording import self_text


@dataclass(frozen=True)
class RankedLayout:
    layout: int
    accepted: bool
    worst_m: float | None
    """The least minimum of any capture of any of its states, the plain one included."""
    trials: int
    stopping_trials: int
    reason: str | None


@dataclass(frozen=True)
class Ranking:
    layout_ids: list[int]
    layouts: list[RankedLayout]

    @property
    def line(self) -> str:
        """For `backend_options` in OpenRAL's scene YAML."""
        return f"layout_ids: {self.layout_ids}"


def rank_layouts(run: Run, clearance_m: float) -> dict[str, Ranking]:
    """By scene, best first. A layout is only as good as the worst of its seeds and styles."""
    records = {record.key: record for record in run.records}
    scenes: dict[str, dict[int, list[Record | None]]] = {}
    for state in run.inputs.states:
        assert state.layout is not None  # Only a monitor's states lack one, and it has no trials.
        layouts = scenes.setdefault(state.scene, {})
        layouts.setdefault(state.layout, []).append(records.get(state.key))
    rankings = {}
    for scene, layouts in scenes.items():
        ranked = [_judge(layout, states, clearance_m) for layout, states in layouts.items()]
        ranked.sort(key=lambda r: (not r.accepted, r.worst_m is None, -(r.worst_m or 0), r.layout))
        rankings[scene] = Ranking([entry.layout for entry in ranked if entry.accepted], ranked)
    return rankings


def _judge(layout: int, states: list[Record | None], clearance_m: float) -> RankedLayout:
    records = list(filter(None, states))
    trials = [record.trials for record in records if record.trials]
    reasons = (_refusal(record, clearance_m) if record else "not measured" for record in states)
    reason = next(filter(None, reasons), None)
    return RankedLayout(
        layout,
        reason is None,
        min((worst for r in records if (worst := _worst_m(r)) is not None), default=None),
        sum(each.count for each in trials),
        sum(each.stops for each in trials),
        reason,
    )


def _worst_m(record: Record) -> float | None:
    figures = (record.live and record.live.kernel_min_m, record.trials and record.trials.least_m)
    return min((figure for figure in figures if isinstance(figure, float)), default=None)


def _refusal(record: Record, clearance_m: float) -> str | None:
    worst_m = _worst_m(record)
    if record.self_stop:
        return f"stops on itself: {self_text(record.self_stop)}"
    if (
        record.verdict == "unknown"
        or record.live is None
        or record.trials is None
        or worst_m is None
    ):
        return "no verdict"
    if record.live.stops:
        return "stops"
    if record.trials.stops:
        return "stops in some trials"
    if record.verdict == "contact":
        return f"in contact: {', '.join(record.touching_links)}"
    if record.trials.contacts:
        return "in contact in some trials"
    if record.trials.unknown:
        return "a trial has no verdict"
    if worst_m - record.margin_m < clearance_m:
        return "too little clearance"
    if record.verdict != "clear":
        return "stops on the ideal grid, so will as the map fills in"
    ideal_m = record.ideal.kernel_min_m if record.ideal else None
    if ideal_m is not None and ideal_m - record.margin_m < clearance_m:
        return "too little clearance on the ideal grid, which the map nears as it fills in"
    parts = {**record.links, **record.unchecked_parts}
    if touching := [name for name, gaps in parts.items() if gaps.contact_bodies]:
        return f"in contact: {', '.join(touching)}"
    return None


def ranking_table(ranking: Ranking) -> Table:
    rows = [
        (
            entry.layout,
            millimetres(entry.worst_m, signed=True),
            f"{entry.stopping_trials} of {entry.trials}",
            "accepted" if entry.accepted else f"refused: {entry.reason}",
        )
        for entry in ranking.layouts
    ]
    return Table(("layout", "worst minimum (mm)", "trials that stop", "pin"), rows)


def share_text(trials: Trials | None) -> str:
    if trials is None or trials.stop_share is None or trials.stop_share_interval is None:
        return NOT_MEASURED
    low, high = trials.stop_share_interval
    return f"{trials.stop_share:.0%} ({low:.0%} to {high:.0%})"


def unfirm_verdicts(records: Sequence[Record]) -> Table:
    """The states in which some trial does not give the plain capture's verdict."""
    names = layout_names(records)
    rows = [
        (
            record.scene,
            names[record.key],
            *(
                millimetres(figure, signed=True)
                for figure in (
                    live.kernel_min_m,
                    trials.least_m,
                    trials.median_m,
                    trials.greatest_m,
                )
            ),
            share_text(trials),
            trials.unknown,
        )
        for record in records
        if (live := record.live) and (trials := record.trials)
        if trials.unknown or trials.contacts or trials.stops != trials.count * live.stops
    ]
    minima = ("live min (mm)", "least (mm)", "median (mm)", "greatest (mm)")
    return Table(("scene", "layout", *minima, "stop (95% interval)", "no verdict"), rows)


def default_clearance_m(run: Run) -> float:
    return float(run.inputs.profile_settings["map"]["resolution_m"]) / 2
