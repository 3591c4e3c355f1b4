"""A run's states, checked again with each shape."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from openral_census.base.errors import InputError
from openral_census.base.files.reading import read_bytes
from openral_census.census.setup import Setup
from openral_census.comparisons.finished_run import FinishedRun
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.kernel.minima import Minima, check_grid
from openral_census.mapping.bridges import bridge
from openral_census.mapping.cloud import map_from_base
from openral_census.mapping.ideal import ideal_grid
from openral_census.mapping.mapper import captured_leaves
from openral_census.records.record import GridVerdict, Record
from openral_census.shapes.fitting.covers import name_of_shapes
from openral_census.shapes.fitting.exact import tripping_meshes
from openral_census.shapes.fitting.model import FittedModel
from openral_census.shapes.fitting.solid import LinkSolid
from openral_census.sim.cached import open_scene

AS_RUN = "as_run"
EXACT = "mesh"
_SAME_MINIMUM_M = 1e-6

# Takes joint positions and a grid, and returns the links that trip.
Checker = Callable[[Mapping[str, float], Grid], set[str]]


@dataclass(frozen=True, eq=False)
class ShapeTrial:
    """One state checked on one grid with each shape. The dicts are keyed by shape name."""

    record: Record
    as_run: Minima
    tripping: dict[str, set[str]]
    seconds: dict[str, float]


def setups_with(model: FittedModel, setup: Setup) -> dict[str, Setup]:
    """Return the run's setup, and one for each of the model's shapes that a kernel can have."""

    def with_shapes(*, tight: bool) -> Setup:
        kernel = setup.profile.kernel.model_copy(update={"tight_geometry": tight})
        shapes = model.shapes if tight else model.shapes.with_tight_geometry_on(())
        return Setup(replace(setup.robot, model=shapes), replace(setup.profile, kernel=kernel))

    found = {AS_RUN: setup}
    if model.shapes.shapes:
        found[name_of_shapes(model.shapes.shapes)] = with_shapes(tight=False)
    if any(each.tight for each in model.shapes.shapes):
        found["hull"] = with_shapes(tight=True)
    return found


def shape_checkers(
    model: FittedModel, solids: Mapping[str, LinkSolid], setup: Setup
) -> dict[str, Checker]:
    """Return a checker for the run's own shapes, each of the model's shapes, and the meshes."""
    kernel = setup.profile.kernel
    mirrors = {
        name: partial(check_grid, each.robot.model, rules=each.profile.kernel)
        for name, each in setups_with(model, setup).items()
    }
    if model.spheres.shapes:
        mirrors["spheres"] = partial(check_grid, model.spheres, rules=kernel)
    checkers: dict[str, Checker] = {
        shape: partial(_tripping, mirror) for shape, mirror in mirrors.items()
    }
    exact = partial(tripping_meshes, setup.robot, solids, margin_m=kernel.margin_m)
    return checkers | {EXACT: exact}


def live_trial(run: FinishedRun, record: Record, checkers: Mapping[str, Checker]) -> ShapeTrial:
    file = run.run.folder / str(record.capture)
    leaves = captured_leaves(read_bytes(file), str(file), run.setup.profile.map)
    odom_from_base = record.odom_from_base.restore() if record.odom_from_base else Pose()
    base = map_from_base(run.setup.profile.map, odom_from_base)
    grid = bridge(leaves, base, run.setup.profile.bridge, run.setup.cell_m)
    return _trial(record, record.live, grid, str(file), run.setup, checkers)


def ideal_trial(
    run: FinishedRun, record: Record, checkers: Mapping[str, Checker]
) -> ShapeTrial | None:
    """Return the trial on the ideal grid, or None without the scene that the grid is built from."""
    if (state := run.state_of(record)) is None:
        return None
    scene = open_scene(state, run.setup.robot)
    grid = ideal_grid(scene, run.setup.lattice_in(scene))
    return _trial(record, record.ideal, grid, state.origin, run.setup, checkers)


def _tripping(
    mirror: Callable[[Mapping[str, float], Grid], Minima],
    positions: Mapping[str, float],
    grid: Grid,
) -> set[str]:
    minima = mirror(positions, grid)
    return {link for link, pair in minima.links.items() if minima.trips(pair)}


def _trial(
    record: Record,
    recorded: GridVerdict | None,
    grid: Grid,
    where: str,
    setup: Setup,
    checkers: Mapping[str, Checker],
) -> ShapeTrial:
    if record.payloads:
        raise InputError(
            f"{record.label}: carries an object, which --what-if cannot try; "
            "use `episode --try-robot`"
        )
    positions = record.joint_positions or {}
    as_run = check_grid(setup.model, positions, grid, setup.profile.kernel)
    before = recorded.kernel_min_m if recorded else None
    if (
        not as_run.dominant
        or before is None
        or abs(as_run.dominant.gap_m - before) > _SAME_MINIMUM_M
    ):
        raise InputError(f"{where}: does not give the minimum recorded for {record.label}")
    tripping = {}
    seconds = {}
    for shape, checker in checkers.items():
        started = time.thread_time()
        tripping[shape] = checker(positions, grid)
        seconds[shape] = time.thread_time() - started
    return ShapeTrial(record, as_run, tripping, seconds)
