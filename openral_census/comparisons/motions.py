"""A start state's reaches, and where each first collides, which no setting changes."""

from collections.abc import Sequence
from dataclasses import dataclass

from openral_census.base.errors import InputError
from openral_census.census.setup import Setup
from openral_census.episodes.motion import posed
from openral_census.episodes.reaches import Reaches
from openral_census.episodes.touching import ContactWatch
from openral_census.geometry.arrays import Floats
from openral_census.scenes.loading import awake, collecting_warnings
from openral_census.scenes.state import State
from openral_census.sim.world import load_world


@dataclass(frozen=True, eq=False)
class ReachMotion:
    rows: Floats
    """The joint readings at each step, as far as the first collision."""
    collides: bool
    is_unproved: bool
    """Whether a contact could be neither shown nor ruled out."""


@dataclass(frozen=True, eq=False)
class Motions:
    state: State
    names: Sequence[str]
    """The joints that the rows give."""
    reaches: Sequence[ReachMotion]

    @property
    def starts_in_collision(self) -> bool:
        return self.reaches[0].collides and len(self.reaches[0].rows) == 1


def find_motions(setup: Setup, seed: int, count: int, state: State) -> Motions:
    """Return the reaches that `episode --reaches` makes of a state, with their truth."""
    with collecting_warnings():
        world = load_world(state, setup.robot)
        if misfit := setup.inspect(world.at()).truth.misfit:
            raise InputError(f"{state.origin}: {misfit}")
        reaches, watch, rig = Reaches(world, seed), ContactWatch(world, setup.robot), world.rig()

        def followed(rows: Floats) -> ReachMotion:
            watch.start_again()
            is_unproved = False
            for step, (data, _) in enumerate(posed(world, reaches.names, rows)):
                rig.follow(data)
                if watch.may_touch(rig):
                    with awake(rig.model):
                        rig.collide()
                truth, on_the_way = watch.at(world.scene_of(rig.data), rig, {})
                is_unproved |= bool(truth.unproved)
                if on_the_way or any(not touch.meant for touch in truth.touches):
                    return ReachMotion(rows[: step + 1], True, is_unproved)
            return ReachMotion(rows, False, is_unproved)

        found = [followed(reaches.rows(number + 1)) for number in range(count)]
    return Motions(state, reaches.names, found)
