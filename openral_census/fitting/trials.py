"""A run's states, checked again with each shape."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from openral_census.census.record import Record, Verdict
from openral_census.census.setup import Setup
from openral_census.errors import InputError
from openral_census.files.reading import read_bytes
from openral_census.fitting.exact import tripping_meshes
from openral_census.fitting.finished_run import FinishedRun
from openral_census.fitting.grids import ideal_grid_of, live_grid_of
from openral_census.fitting.model import Model
from openral_census.fitting.solid import Solid
from openral_census.geometry.grid import Grid
from openral_census.kernel.mirror import Minima, check_grid
from openral_census.kernel.spheres import check_spheres

AS_RUN, EXACT = "as_run", "mesh"
_SAME_MINIMUM_M = 1e-6

# From joint positions and a grid to the links that trip.
Checker = Callable[[Mapping[str, float], Grid], set[str]]


@dataclass(frozen=True, eq=False)
class Trial:
    """One state on one grid. The dicts are by shape."""

    record: Record
    as_run: Minima
    tripping: dict[str, set[str]]
    seconds: dict[str, float]


def shape_checkers(model: Model, solids: Mapping[str, Solid], setup: Setup) -> dict[str, Checker]:
    """The run's own shapes, then the model's, then the meshes."""
    robot, kernel = setup.robot, setup.profile.kernel
    mirrors: dict[str, Callable[[Mapping[str, float], Grid], Minima]] = {
        AS_RUN: partial(check_grid, robot, settings=kernel)
    }
    for shape, tight in (("box", False), ("hull", True)):
        if any(box.tight or not tight for box in model.robot.boxes):
            settings = kernel.model_copy(update={"tight_geometry": tight})
            mirrors[shape] = partial(check_grid, model.robot, settings=settings)
    if model.spheres:
        mirrors["spheres"] = partial(check_spheres, robot, model.spheres, margin_m=kernel.margin_m)
    checkers: dict[str, Checker] = {
        shape: partial(_tripping, mirror) for shape, mirror in mirrors.items()
    }
    return checkers | {EXACT: partial(tripping_meshes, robot, solids, margin_m=kernel.margin_m)}


def live_trial(run: FinishedRun, record: Record, checkers: Mapping[str, Checker]) -> Trial:
    file = run.run.folder / str(record.capture)
    grid = live_grid_of(record, read_bytes(file), str(file), run.setup.profile)
    return _trial(record, record.live, grid, str(file), run.setup, checkers)


def ideal_trial(run: FinishedRun, record: Record, checkers: Mapping[str, Checker]) -> Trial | None:
    """None without the state's scene, since a run does not save its ideal grids."""
    if (state := run.state_of(record)) is None:
        return None
    grid = ideal_grid_of(state, run.setup)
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
    recorded: Verdict | None,
    grid: Grid,
    where: str,
    setup: Setup,
    checkers: Mapping[str, Checker],
) -> Trial:
    positions = record.joint_positions or {}
    as_run = check_grid(setup.robot, positions, grid, setup.profile.kernel)
    before = recorded.kernel_min_m if recorded else None
    if (
        not as_run.dominant
        or before is None
        or abs(as_run.dominant.gap_m - before) > _SAME_MINIMUM_M
    ):
        raise InputError(f"{where}: does not give the minimum recorded for {record.label}")
    tripping, seconds = {}, {}
    for shape, checker in checkers.items():
        started = time.thread_time()
        tripping[shape] = checker(positions, grid)
        seconds[shape] = time.thread_time() - started
    return Trial(record, as_run, tripping, seconds)
