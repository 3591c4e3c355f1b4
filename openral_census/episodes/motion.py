"""An episode's steps, one at a time."""

import copy
import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import mujoco

from openral_census.base.errors import InputError, NotApplicableError
from openral_census.census.setup import Setup
from openral_census.episodes.follower import Follower
from openral_census.episodes.options import DEFAULT_DURATION_S, DEFAULT_RATE_HZ, EpisodeOptions
from openral_census.episodes.reaches import Reaches
from openral_census.geometry.arrays import Floats
from openral_census.records.course import Source
from openral_census.scenes.loading import set_positions
from openral_census.scenes.sources.catalogue import count_fitting_rows
from openral_census.scenes.sources.demos import demo_rows
from openral_census.scenes.sources.rows import (
    OF_THE_MODEL,
    Row,
    apply_row,
    count_rows,
    fitted,
    row_of,
    warnings_of,
)
from openral_census.scenes.state import State
from openral_census.sim.stepping import Simulation, held_at_start, holding_notes, rigid_at_start
from openral_census.sim.world import World, load_world


@dataclass(frozen=True, eq=False)
class Motion:
    world: World
    """The world, with a model of its own if the steps edit the model."""
    steps: Iterator[tuple[mujoco.MjData, float]]
    """Each step's data, which is valid only until the next, and its time [s]."""


def source_of(state: State, options: EpisodeOptions) -> Source:
    if options.reaches:
        return "reach"
    if state.demo and (options.trajectory or options.duration_s):
        raise InputError(f"{state.file}: has its own steps; leave out --trajectory and --duration")
    return "demonstration" if state.demo else "trajectory" if options.trajectory else "physics"


def check_motion(states: Sequence[State], options: EpisodeOptions) -> None:
    """Raise once, before any episode, if the options or the trajectory do not fit the states."""
    for state in states:
        source_of(state, options)
    if options.trajectory:
        count_fitting_rows(options.trajectory, states[0])


def check_names(states: Sequence[State], setup: Setup, options: EpisodeOptions) -> None:
    """Raise once, before any episode, if the first state lacks a `--carry` or `--place` body."""
    if options.carry or options.place:
        Follower(load_world(states[0], setup.robot), setup, options)


def motion_sha256(state: State, options: EpisodeOptions) -> str | None:
    """Return a hash of the episode's rows, or None if they cannot be read (its record says why)."""
    if options.reaches:
        return None
    digest = hashlib.sha256()
    try:
        for row in _rows(state, options):
            for name, values in row.items():
                digest.update(name.encode() + values.tobytes())
    except InputError:
        return None
    return digest.hexdigest()


def motion_of(world: World, options: EpisodeOptions) -> Motion:
    if options.reaches:
        reaches = Reaches(world, options.reach_seed)
        rows = reaches.rows(world.state.episode or 1)
        return Motion(world, posed(world, reaches.names, rows, options.rate_hz))
    if source_of(world.state, options) == "physics":
        simulation, notes = _held(world)
        world = replace(world, warnings=(*world.warnings, *notes))
        return Motion(world, _simulated(simulation, options))
    world = replace(world, warnings=(*world.warnings, *warnings_of(options.trajectory)))
    if any(name in next(_rows(world.state, options), {}) for name in OF_THE_MODEL):
        world = replace(world, model=copy.copy(world.model))
    return Motion(world, _recorded(world, options))


def posed(
    world: World, names: Sequence[str], rows: Floats, rate_hz: float | None = None
) -> Iterator[tuple[mujoco.MjData, float]]:
    """Yield a step for each row of these joints' readings. All else stays as at the start."""
    data = copy.copy(world.start)
    for number, row in enumerate(rows.tolist()):
        if number:
            world.set_joints(data, dict(zip(names, row, strict=True)))
        yield data, number / (rate_hz or DEFAULT_RATE_HZ)


def _rows(state: State, options: EpisodeOptions) -> Iterator[Row]:
    if state.file and state.demo:
        yield from demo_rows(state.file, state.demo)
    elif file := options.trajectory:
        yield from (row_of(file, number) for number in range(count_rows(file)))


def _recorded(world: World, options: EpisodeOptions) -> Iterator[tuple[mujoco.MjData, float]]:
    """Yield a step for each recorded row. Values that a row lacks stay as in the start state."""
    data = copy.copy(world.start)
    start_s = None if options.rate_hz else _own_start_time_s(world, options)
    for number, given in enumerate(_rows(world.state, options)):
        row = fitted(given, world.model)
        apply_row(row, OF_THE_MODEL, world.model)
        set_positions(row, world.model, data)
        if start_s is None:
            yield data, number / (options.rate_hz or DEFAULT_RATE_HZ)
        else:
            yield data, float(row["time"][0]) - start_s


def _own_start_time_s(world: World, options: EpisodeOptions) -> float | None:
    """Return the first row's time if the rows have times that rise, or None."""
    first = fitted(next(_rows(world.state, options)), world.model).get("time")
    if first is None or not math.isfinite(first[0]):
        return None
    times_s = (fitted(row, world.model)["time"][0] for row in _rows(world.state, options))
    return float(first[0]) if all(0 < b - a < 1e9 for a, b in pairwise(times_s)) else None


def _held(world: World) -> tuple[Simulation, list[str]]:
    """Return a simulation with the robot held at its start, and notes on how it is held."""
    try:
        return held_at_start(world), holding_notes(world)
    except NotApplicableError as error:
        return rigid_at_start(world), [f"the robot is held rigid, since {error}"]


def _simulated(
    simulation: Simulation, options: EpisodeOptions
) -> Iterator[tuple[mujoco.MjData, float]]:
    rate_hz = options.rate_hz or DEFAULT_RATE_HZ
    timestep_s = simulation.model.opt.timestep
    if rate_hz * timestep_s > 1:
        raise InputError(
            f"--rate {rate_hz:g} is over the model's {1 / timestep_s:g} steps a second"
        )
    for number in range(int((options.duration_s or DEFAULT_DURATION_S) * rate_hz + 1e-9) + 1):
        if (ahead_s := number / rate_hz - simulation.data.time) > timestep_s / 2:
            simulation.run(ahead_s)
        yield simulation.data, number / rate_hz
