"""What the arm alone can do about a stop, on the maps taken at reset."""

from collections.abc import Mapping, Sequence

import numpy as np

from openral_census.base.errors import InputError
from openral_census.census.setup import Setup
from openral_census.geometry.arrays import Floats
from openral_census.records.sweep import (
    ByGrid,
    Ceiling,
    JointSweep,
    PoseCheck,
    Samples,
    Sweep,
)
from openral_census.repair.ceiling import can_scan
from openral_census.repair.poses import named_poses
from openral_census.repair.still_maps import StillMaps
from openral_census.scenes.loading import collecting_warnings
from openral_census.scenes.state import State
from openral_census.sim.world import load_world

_POSITIONS = 91
_MAX_SAMPLES = 1_000_000


def sweep_state(
    state: State,
    setup: Setup,
    *,
    samples: int,
    seed: int = 0,
    poses: Mapping[str, Sequence[float]] | None = None,
) -> Sweep:
    """Sweep the arm's joints on the maps taken at reset.

    Raises an InputError if the state cannot be loaded or an argument cannot be used.
    """
    if not 0 <= samples <= _MAX_SAMPLES or seed < 0:
        raise InputError(f"samples must be from 0 to {_MAX_SAMPLES:,}, and the seed 0 or more")
    if "reset" in (poses or {}):
        raise InputError("pose 'reset': that is the state's own; choose another name")
    world = load_world(state, setup.robot)
    with collecting_warnings() as warnings:
        maps = StillMaps(world, setup)
        named = {"reset": maps.reset, **named_poses(setup.robot, maps.names, poses or {})}
        checks = dict(zip(named, maps.check_all(list(named.values())), strict=True))
        sweeps = [_sweep_joint(maps, column) for column in range(len(maps.reset))]
        drawn, sampled = _sample(maps, samples, seed)
    movers = {link: maps.joints.above(setup.model, link) for link in setup.model.links}
    ceilings = tuple(maps.ceiling(link) for link in movers if can_scan(movers[link]))
    seen = [*checks.values(), *(check for _, along in sweeps for check in along)]
    dominant = _dominant(checks["reset"])
    margin_m = setup.profile.kernel.margin_m
    helps = bool(drawn.clear_on_both) or any(map(_is_usable, seen))
    hopeless = any(forbids(ceiling, margin_m) for ceiling in ceilings)
    every_warning = (*setup.warnings, *world.warnings, *warnings)
    return Sweep(
        status="unknown" if maps.unknown else "ok",
        reason=maps.unknown,
        scene=state.scene,
        layout=state.layout,
        robot=setup.robot.name,
        profile=setup.profile.name,
        margin_m=margin_m,
        dominant_link=dominant,
        dominant_moved_by=movers[dominant] if dominant else (),
        arm_can_help=True if helps else False if hopeless else None,
        ceilings=ceilings,
        joints=tuple(sweep for sweep, _ in sweeps),
        poses=checks,
        samples=drawn,
        joint_names=tuple(each for each in maps.joints.described() if each.name in maps.names),
        best=None if maps.unknown else _best([*seen, *sampled]),
        warnings=tuple(dict.fromkeys(every_warning)),
    )


def forbids(ceiling: Ceiling, margin_m: float) -> bool:
    """Return whether the link stops, on one grid at least, whatever the arm does."""
    return any(most is not None and most <= margin_m for most in vars(ceiling.minimum_m).values())


def _is_usable(check: PoseCheck) -> bool:
    return (
        check.clear.ideal and check.clear.live and check.within_limits and not check.self_collides
    )


def _best(checks: list[PoseCheck]) -> PoseCheck | None:
    """Return the best check: usable first, then by gap. Ties go to the first, the state's own."""
    ranked = [
        ((_is_usable(check), min(check.minimum_m.ideal, check.minimum_m.live)), check)
        for check in checks
        if check.within_limits and not check.self_collides
        if check.minimum_m.ideal is not None and check.minimum_m.live is not None
    ]
    return max(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _dominant(check: PoseCheck) -> str | None:
    found = zip(vars(check.minimum_m).values(), vars(check.link).values(), strict=True)
    return min(((gap, link) for gap, link in found if link), default=(0.0, None))[1]


def _sweep_joint(maps: StillMaps, column: int) -> tuple[JointSweep, list[PoseCheck]]:
    model = maps.setup.model
    name = maps.names[column]
    positions = np.linspace(maps.lower[column], maps.upper[column], _POSITIONS)
    positions = np.union1d(positions, maps.reset[column])
    arms: list[Floats] = [
        np.where(np.arange(len(maps.reset)) == column, at, maps.reset) for at in positions
    ]
    minima = list(maps.minima(arms))
    moved = [link for link in model.links if name in maps.joints.above(model, link)]
    sweep = JointSweep(
        name=name,
        unit="m" if maps.joints.slides[maps.joints.names.index(name)] else "rad",
        reset=float(maps.reset[column]),
        positions=tuple(positions.tolist()),
        minima_m=ByGrid(
            {link: tuple(each.ideal[link] for each in minima) for link in moved},
            {link: tuple(each.live[link] for each in minima) for link in moved},
        ),
    )
    return sweep, list(map(maps.check, arms, minima))


def _sample(maps: StillMaps, count: int, seed: int) -> tuple[Samples, list[PoseCheck]]:
    """Check random arm positions. Return a summary, and the checks that do not self-collide."""
    arms = np.random.default_rng(seed).uniform(maps.lower, maps.upper, (count, len(maps.reset)))
    kept = [check for check in maps.check_all(list(arms)) if not check.self_collides]

    def best_m(minima: list[float | None]) -> float | None:
        return max((each for each in minima if each is not None), default=None)

    samples = Samples(
        count=count,
        seed=seed,
        self_colliding=count - len(kept),
        clear=ByGrid(sum(c.clear.ideal for c in kept), sum(c.clear.live for c in kept)),
        unknown=ByGrid(
            sum(check.minimum_m.ideal is None for check in kept),
            sum(check.minimum_m.live is None for check in kept),
        ),
        clear_on_both=sum(map(_is_usable, kept)),
        best_m=ByGrid(
            best_m([check.minimum_m.ideal for check in kept]),
            best_m([check.minimum_m.live for check in kept]),
        ),
    )
    return samples, kept
