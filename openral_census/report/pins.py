"""Ranks layouts by how firmly they stay clear in trials, and turns the best into pins."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from openral_census.base.files.yaml_edit import as_block
from openral_census.base.tables import NOT_MEASURED, Table, millimetres
from openral_census.census.trials import Trials
from openral_census.records.record import Record
from openral_census.records.run_folder import Run
from openral_census.report.addresses import (
    StateCells,
)
from openral_census.report.blocks import Block, Snippet, Subheading
from openral_census.report.commands import RunCommands, pin_command
from openral_census.report.wording import marginal_text, self_text

LAYOUT_KEY = "scene.backend_options.layout_ids"
PINS_SHOWN = 3
_WHAT_A_PIN_IS = "A pin makes RoboCasa build one layout that is known to start clear."
ONE_PIN_ONLY = (
    "Use one pin, and add no layout or style to it: RoboCasa would then draw another kitchen "
    "than the one measured."
)


@dataclass(frozen=True)
class RankedLayout:
    layout: int
    accepted: bool
    worst_m: float | None
    """The smallest minimum over every capture of the layout's states, plain or in a trial."""
    trials: int
    stopping_trials: int
    reason: str | None


@dataclass(frozen=True)
class LayoutPin:
    """One layout and seed, from which RoboCasa draws a state that was measured."""

    layout: int
    seed: int | None
    style: int | None
    """The style that this layout and seed draw. Pinning it too would change the draw."""
    worst_m: float | None

    @property
    def changes(self) -> dict[str, object]:
        """The changes to make to OpenRAL's scene YAML. An unknown seed is left out."""
        return ({} if self.seed is None else {"seed": self.seed}) | {LAYOUT_KEY: [self.layout]}

    @property
    def label(self) -> str:
        seed = "an unrecorded seed" if self.seed is None else f"seed {self.seed}"
        style = "an unrecorded style" if self.style is None else f"style {self.style}"
        return f"layout {self.layout} at {seed} draws {style}"


@dataclass(frozen=True)
class Ranking:
    layout_ids: list[int]
    """The accepted layouts. They are alternatives: do not paste them as one list."""
    layouts: list[RankedLayout]
    pins: list[LayoutPin]


def rank_layouts(run: Run, clearance_m: float) -> dict[str, Ranking]:
    """Rank each scene's layouts, best first, by the worst of each layout's seeds and styles."""
    records = {record.key: record for record in run.records}
    scenes: dict[str, dict[int, list[Record | None]]] = {}
    for state in run.inputs.states:
        # Only a monitor's states lack a layout, and a monitor has no trials.
        assert state.layout is not None
        layouts = scenes.setdefault(state.scene, {})
        layouts.setdefault(state.layout, []).append(records.get(state.key))
    rankings = {}
    for scene, layouts in scenes.items():
        ranked = [_judge(layout, states, clearance_m) for layout, states in layouts.items()]
        ranked.sort(key=lambda r: (not r.accepted, r.worst_m is None, -(r.worst_m or 0), r.layout))
        accepted = [entry for entry in ranked if entry.accepted]
        pins = [pin for entry in accepted for pin in _pins_of(entry, layouts[entry.layout])]
        rankings[scene] = Ranking([entry.layout for entry in accepted], ranked, pins)
    return rankings


def _pins_of(entry: RankedLayout, states: list[Record | None]) -> list[LayoutPin]:
    """Return a pin for each seed that drew one style. With several, the style was pinned too."""
    styles: dict[int | None, set[int | None]] = {}
    for record in filter(None, states):
        styles.setdefault(record.seed, set()).add(record.style)
    return [
        LayoutPin(entry.layout, seed, drawn.pop(), entry.worst_m)
        for seed, drawn in styles.items()
        if len(drawn) == 1
    ]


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
    if record.stops:
        return "stops"
    if record.trials.stops:
        return "stops in some trials"
    if record.outcome == "contact":
        return f"in contact: {', '.join(dict.fromkeys(touch.part for touch in record.collisions))}"
    if record.trials.contacts:
        return "in contact in some trials"
    if record.trials.unknown:
        return "a trial has no verdict"
    if worst_m - record.margin_m < clearance_m:
        return "too little clearance"
    if record.ideal and record.ideal.stops:
        return "stops on the ideal grid, so will as the map fills in"
    if record.outcome != "clear":
        return f"{record.outcome}: {marginal_text(record)}"
    ideal_m = record.ideal.kernel_min_m if record.ideal else None
    if ideal_m is not None and ideal_m - record.margin_m < clearance_m:
        return "too little clearance on the ideal grid, which the map nears as it fills in"
    if record.trials.marginal:
        return "marginal in some trials"
    if record.population == "unpinned":
        return "RoboCasa chose it, and a pin draws another state; measure it with --layouts"
    return None


def pin_lines(scene: str, ranking: Ranking, clearance_m: float, count: int) -> list[str]:
    """Return the lines that show the best pins, as one YAML document each."""
    accepted = f"{len(ranking.layout_ids)} of {len(ranking.layouts)} layouts"
    lines = [f"# {scene}: {accepted} stay {clearance_m * 1000:g} mm clear in every trial"]
    if ranking.pins:
        lines.append(f"# {ONE_PIN_ONLY}")
    elif ranking.layout_ids:
        lines.append("# Each was measured in several styles at one seed, so no pin is known.")
    for pin in ranking.pins[:count]:
        worst = millimetres(pin.worst_m, signed=True)
        lines.append(f"--- # {pin.label}; worst minimum {worst} mm")
        lines += as_block(pin.changes).splitlines()
    return lines


def blocks(run: Run) -> Iterator[Block]:
    """Yield the report's section on pins: the best ones, or the way to get some."""
    if run.watch or run.inputs.episode or not any(state.is_layout for state in run.inputs.states):
        return
    if run.inputs.trials is None:
        yield (
            f"{_WHAT_A_PIN_IS} This run has no trials, and one capture does not show that a "
            "layout stays clear."
        )
        yield from RunCommands(run).for_pins()
        return
    clearance_m = default_clearance_m(run)
    yield (
        f"{_WHAT_A_PIN_IS} These layouts stay {clearance_m * 1000:g} mm clear in every trial. "
        f"Put a pin's keys in OpenRAL's scene YAML. {ONE_PIN_ONLY}"
    )
    rankings = rank_layouts(run, clearance_m)
    for scene, ranking in rankings.items():
        yield Subheading(scene)
        for pin in ranking.pins[:PINS_SHOWN]:
            caption = f"{pin.label}; worst minimum {millimetres(pin.worst_m, signed=True)} mm"
            yield Snippet(caption.capitalize(), (as_block(pin.changes),))
        if not ranking.pins:
            yield "No layout of this scene can be pinned."
    yield Subheading("Every layout")
    yield pin_command("Rank them all in a terminal")
    if (refusals := refusals_table(rankings)).rows:
        yield "These layouts cannot be pinned:"
        yield refusals


def refusals_table(rankings: dict[str, Ranking]) -> Table:
    refused: dict[tuple[str, str], list[int]] = {}
    for scene, ranking in rankings.items():
        for entry in ranking.layouts:
            if entry.reason:
                refused.setdefault((scene, entry.reason), []).append(entry.layout)
    rows = [(*why, ", ".join(map(str, sorted(layouts)))) for why, layouts in refused.items()]
    return Table(("scene", "refused", "layouts"), rows)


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
    """Return a table of the states in which some trial differs from the plain capture's verdict."""
    states = StateCells(records)
    rows = [
        (
            *states.of(record),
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
    return Table((*states.columns, *minima, "stop (95% interval)", "no verdict"), rows)


def default_clearance_m(run: Run) -> float:
    return float(run.inputs.profile_settings["map"]["resolution_m"]) / 2
