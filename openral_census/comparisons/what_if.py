"""How other link shapes would change a finished run. docs/fitting.md defines each key."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import median

import numpy as np

from openral_census.base.tables import counted
from openral_census.comparisons.finished_run import FinishedRun
from openral_census.comparisons.motions import Motions, find_motions
from openral_census.comparisons.stopping import ReachStops, exact_stops, tallies_of
from openral_census.comparisons.tally import Tally
from openral_census.comparisons.trials import (
    AS_RUN,
    EXACT,
    ShapeTrial,
    ideal_trial,
    live_trial,
    setups_with,
    shape_checkers,
)
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Shape
from openral_census.records.record import Record
from openral_census.shapes.fitting.model import FittedModel
from openral_census.shapes.fitting.solid import LinkSolid
from openral_census.sim.world import load_world
from openral_census.truth.slop import measure_slop

_PUBLISHED_GAIN_M = 0.01
# More than the error of replacing a round primitive with a polytope.
_SAME_SLOP_M = 0.002
_STATES_FOR_REACHES = 4


@dataclass(frozen=True)
class ShapeOutcome:
    stops: int
    cleared: int
    new_stops: int | None
    contacts_missed: tuple[str, ...]
    check_s: float


@dataclass(frozen=True)
class LinkOutcome:
    stops: int
    cleared: dict[str, int]
    cleared_alone: dict[str, int]


@dataclass(frozen=True)
class GridOutcome:
    states: int
    contacts: int
    shapes: dict[str, ShapeOutcome]
    links: dict[str, LinkOutcome]
    """The outcome for each link, starting with the link most worth tightening."""

    @property
    def newly_missed(self) -> dict[str, list[str]]:
        """The contacts that each shape misses, but that the run's own shapes stopped on."""
        unseen = self.shapes[AS_RUN].contacts_missed
        missed = {
            shape: [contact for contact in outcome.contacts_missed if contact not in unseen]
            for shape, outcome in self.shapes.items()
        }
        return {shape: contacts for shape, contacts in missed.items() if contacts}


@dataclass(frozen=True)
class WhatIf:
    grids: dict[str, GridOutcome | None]
    warnings: tuple[str, ...]


def what_if(
    run: FinishedRun,
    model: FittedModel,
    solids: Mapping[str, LinkSolid],
    advance: Callable[[], None] = lambda: None,
) -> WhatIf:
    """Check the run's states again with each of the model's shapes.

    An ideal grid needs its scene loaded, so it is built only for a stop or a contact.
    """
    checkers = shape_checkers(model, solids, run.setup)
    live = []
    ideal = []
    for record in run.judged:
        live.append(live_trial(run, record, checkers))
        if (
            record.ideal
            and record.ideal.dominant_link
            and (record.ideal.stops or _touching(record))
        ):
            ideal.append(ideal_trial(run, record, checkers))
        advance()
    warnings = list(_mesh_mismatch_warnings(run, solids))
    if itself := sum(record.self_stop is not None for record in run.judged):
        warnings.append(
            "only cells are checked again, but the robot stops on itself in "
            f"{counted(itself, 'state')}"
        )
    if unjudged := len(run.run.inputs.states) - len(live):
        warnings.append(f"the comparison leaves out {counted(unjudged, 'state')} with no verdict")
    if gone := ideal.count(None):
        warnings.append(f"no ideal grid for {counted(gone, 'state')}: the scene moved or changed")
    grids = {
        "live": _outcome(live, all_states=True),
        "ideal": _outcome(list(filter(None, ideal)), all_states=False),
    }
    return WhatIf(grids, tuple(warnings))


def errors_on_reaches(run: FinishedRun, model: FittedModel, count: int) -> dict[str, Tally]:
    """Return each shape's misses and false stops, on reaches from a few contact-free states."""
    free = [record for record in run.judged if not record.collisions]
    # States that the kernel accepts come first, since one that every shape refuses tells nothing.
    free.sort(key=lambda record: record.stops)
    states = list(islice(filter(None, map(run.state_of, free)), _STATES_FOR_REACHES))
    setups = setups_with(model, run.setup)
    found: dict[str, dict[Motions, ReachStops]] = {name: {} for name in setups}
    for state in states:
        motions, world = (
            find_motions(run.setup, 0, count, state),
            load_world(state, run.setup.robot),
        )
        for name, setup in setups.items():
            found[name][motions] = exact_stops(world, setup, motions)
    tallies = tallies_of(found)
    return tallies if any(each.colliding + each.free for each in tallies.values()) else {}


def _touching(record: Record) -> list[str]:
    return [name for name, link in record.links.items() if link.contact_bodies]


def _outcome(trials: Sequence[ShapeTrial], *, all_states: bool) -> GridOutcome | None:
    if not trials:
        return None
    contacts = [(trial, link) for trial in trials for link in _touching(trial.record)]
    shapes = {}
    for shape in trials[0].tripping:
        verdicts = [(bool(t.tripping[AS_RUN]), bool(t.tripping[shape])) for t in trials]
        shapes[shape] = ShapeOutcome(
            stops=sum(now for _, now in verdicts),
            cleared=verdicts.count((True, False)),
            new_stops=verdicts.count((False, True)) if all_states else None,
            contacts_missed=tuple(
                f"{t.record.label}: {link}" for t, link in contacts if link not in t.tripping[shape]
            ),
            check_s=median(trial.seconds[shape] for trial in trials),
        )
    links = {link: _link_outcome(link, trials) for link in trials[0].as_run.links}
    ranked = sorted(
        links.items(),
        key=lambda item: (-item[1].cleared_alone[EXACT], -item[1].cleared[EXACT], -item[1].stops),
    )
    return GridOutcome(len(trials), len(contacts), shapes, dict(ranked))


def _link_outcome(link: str, trials: Sequence[ShapeTrial]) -> LinkOutcome:
    cleared = dict.fromkeys([*list(trials[0].tripping)[1:], "plus_10_mm", "full_slop"], 0)
    alone = dict(cleared)
    stops = 0
    for trial in trials:
        dominant = trial.as_run.dominant
        if dominant is None or dominant.link != link or not trial.as_run.trips(dominant):
            continue
        stops += 1
        short_m = trial.as_run.margin_m - dominant.gap_m
        clears = {shape: link not in links for shape, links in trial.tripping.items()}
        clears["plus_10_mm"] = short_m < _PUBLISHED_GAIN_M
        clears["full_slop"] = short_m < (trial.record.links[link].corner_slop_m or 0.0)
        for shape in cleared:
            cleared[shape] += clears[shape]
            alone[shape] += clears[shape] and trial.tripping[AS_RUN] == {link}
    return LinkOutcome(stops, cleared, alone)


def _mesh_mismatch_warnings(run: FinishedRun, solids: Mapping[str, LinkSolid]) -> Iterator[str]:
    """Yield a warning for each link whose recorded slop shows that the run had another mesh."""
    for link, solid in solids.items():
        shapes = run.setup.model.shapes_on(link)
        meshes = [Shape(Kind.MESH, np.zeros(3), Pose(), mesh) for mesh in solid.meshes]
        slop = measure_slop(shapes, meshes)
        recorded = [record.links[link] for record in run.judged]
        if slop.face_m:
            moved_m = [
                np.abs(np.subtract(r.face_slop_m, slop.face_m)).max()
                for r in recorded
                if r.face_slop_m
            ]
        else:
            moved_m = [abs(r.corner_slop_m - slop.corner_m) for r in recorded if r.corner_slop_m]
        if max(moved_m, default=0.0) > _SAME_SLOP_M:
            yield f"{link}: some of the run's states have another mesh than the one fitted"
