"""An episode's steps, one at a time."""

import copy
import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import mujoco

from openral_census.base.errors import InputError
from openral_census.episodes.options import DEFAULT_DURATION_S, DEFAULT_RATE_HZ, EpisodeOptions
from openral_census.records.course import Source
from openral_census.scenes.loading import place_everything, pose_as
from openral_census.scenes.scene import Scene
from openral_census.scenes.sources.catalogue import count_fitting_rows
from openral_census.scenes.sources.demos import demo_rows
from openral_census.scenes.sources.rows import (
    OF_THE_MODEL,
    Row,
    apply_row,
    fitted,
    read_rows,
    row_of,
    warnings_of,
)
from openral_census.scenes.state import State
from openral_census.sim.stepping import held_at_start, holding_notes
from openral_census.sim.world import World


@dataclass(frozen=True, eq=False)
class Step:
    number: int
    time_s: float
    scene: Scene
    data: mujoco.MjData
    """MuJoCo's data, which is valid only until the next step."""


def source_of(state: State, options: EpisodeOptions) -> Source:
    if state.demo and (options.trajectory or options.duration_s):
        raise InputError(f"{state.file}: has its own steps; leave out --trajectory and --duration")
    return "demonstration" if state.demo else "trajectory" if options.trajectory else "physics"


def check_motion(states: Sequence[State], options: EpisodeOptions) -> None:
    """Raise once, before any episode, if the options or the trajectory do not fit the states."""
    for state in states:
        source_of(state, options)
    if options.trajectory:
        count_fitting_rows(options.trajectory, states[0])


def motion_sha256(state: State, options: EpisodeOptions) -> str | None:
    """Return a hash of the episode's rows, or None if they cannot be read (its record says why)."""
    digest = hashlib.sha256()
    try:
        for row in _rows(state, options):
            for name, values in row.items():
                digest.update(name.encode() + values.tobytes())
    except InputError:
        return None
    return digest.hexdigest()


def steps_of(world: World, options: EpisodeOptions) -> Iterator[Step]:
    if source_of(world.state, options) == "physics":
        return _simulated(world, options)
    warnings = (*world.warnings, *warnings_of(options.trajectory))
    return _recorded(replace(world, warnings=warnings), options)


def _rows(state: State, options: EpisodeOptions) -> Iterator[Row]:
    if state.file and state.demo:
        yield from demo_rows(state.file, state.demo)
    elif file := options.trajectory:
        yield from (row_of(file, number) for number in range(len(read_rows(file)["qpos"])))


def _recorded(world: World, options: EpisodeOptions) -> Iterator[Step]:
    """Yield a step for each recorded row. Values that a row lacks stay as in the start state."""
    state = world.state
    data = copy.copy(world.start)
    is_shared = True
    start_s = None if options.rate_hz else _own_start_time_s(world, options)
    for number, given in enumerate(_rows(state, options)):
        row = fitted(given, world.model)
        if is_shared and any(name in row for name in OF_THE_MODEL):
            world = replace(world, model=copy.copy(world.model))
            is_shared = False
        apply_row(row, OF_THE_MODEL, world.model)
        pose_as(row, world.model, data)
        time_s = number / (options.rate_hz or DEFAULT_RATE_HZ)
        if start_s is not None:
            time_s = float(given["qpos"][0]) - start_s
        yield Step(number, time_s, world.scene_of(data), data)


def _own_start_time_s(world: World, options: EpisodeOptions) -> float | None:
    """Return the first row's time if the rows are flattened states with rising times, or None."""
    first = next(_rows(world.state, options))["qpos"]
    if len(first) == world.model.nq or not math.isfinite(first[0]):
        return None
    times_s = (row["qpos"][0] for row in _rows(world.state, options))
    return float(first[0]) if all(0 < b - a < 1e9 for a, b in pairwise(times_s)) else None


def _simulated(world: World, options: EpisodeOptions) -> Iterator[Step]:
    """Yield steps of physics with the robot held at its start, as it is until a policy acts."""
    rate_hz = options.rate_hz or DEFAULT_RATE_HZ
    simulation = held_at_start(world)
    model = simulation.model
    data = simulation.data
    half_step_s = simulation.model.opt.timestep / 2
    if rate_hz * model.opt.timestep > 1:
        raise InputError(
            f"--rate {rate_hz:g} is over the model's {1 / model.opt.timestep:g} steps a second"
        )
    world = replace(world, warnings=(*world.warnings, *holding_notes(world)))
    for number in range(int((options.duration_s or DEFAULT_DURATION_S) * rate_hz + 1e-9) + 1):
        if (ahead_s := number / rate_hz - data.time) > half_step_s:
            simulation.run(ahead_s)
        place_everything(model, data)
        yield Step(number, number / rate_hz, world.scene_of(data), data)
