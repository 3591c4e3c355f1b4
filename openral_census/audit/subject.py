"""A start state as the checks see it: any MJCF, with or without a manifest's robot in it."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

import mujoco
import numpy as np

from openral_census.audit.actuation import Actuation, read_actuation
from openral_census.audit.settings import AuditSettings
from openral_census.base.errors import InputError
from openral_census.census.setup import Setup
from openral_census.geometry.arrays import Ints, Mask
from openral_census.scenes.geoms import Geoms
from openral_census.scenes.state import State
from openral_census.scenes.world import World, load_world

FREE_JOINT = int(mujoco.mjtJoint.mjJNT_FREE)


@dataclass(frozen=True, eq=False)
class Subject:
    """Checks share `model` and `start`, so one that simulates works on copies."""

    world: World
    setup: Setup | None
    """Only where the manifest's robot is in the scene."""
    warnings: tuple[str, ...]

    @property
    def state(self) -> State:
        return self.world.state

    @property
    def model(self) -> mujoco.MjModel:
        return self.world.model

    @property
    def start(self) -> mujoco.MjData:
        return self.world.start

    @property
    def geoms(self) -> Geoms:
        return self.world.geoms

    @cached_property
    def actuation(self) -> Actuation:
        return read_actuation(self.model, self.start, list(self.world.binding.joints.values()))

    @cached_property
    def robot_bodies(self) -> Mask:
        """The manifest's, or else every kinematic tree that has an actuator."""
        if self.setup:
            return self.world.binding.robot_bodies
        return np.isin(self.model.body_treeid, self.model.dof_treeid[self.actuation.driven_dofs])

    @cached_property
    def objects(self) -> Ints:
        """The free bodies that are not the robot and have something solid."""
        model = self.model
        free = model.jnt_bodyid[model.jnt_type == FREE_JOINT].tolist()
        kept = [b for b in free if not self.robot_bodies[b] and len(self.solids_below(b))]
        return np.array(kept, np.int64)

    def solids_below(self, root: int) -> Ints:
        return np.flatnonzero(
            self.geoms.solid & (self.model.body_rootid[self.geoms.bodies] == root)
        )

    def bodies_matching(self, patterns: Iterable[str]) -> Mask:
        names = [self.body_name(body) for body in range(self.model.nbody)]
        return np.array([any(fnmatchcase(name, p) for p in patterns) for name in names])

    def body_name(self, body: int) -> str:
        return self.model.body(body).name or f"body #{body}"

    def joint_name(self, joint: int) -> str:
        return self.model.joint(joint).name or f"joint #{joint}"

    def geom_name(self, geom: int) -> str:
        """Geoms often have no name, and a number alone would not find one in the file."""
        owner = self.body_name(int(self.geoms.bodies[geom]))
        return self.model.geom(geom).name or f"geom #{geom} of {owner}"

    def geom_names(self, geoms: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.geom_name(int(geom)) for geom in geoms)


def load_subject(state: State, setup: Setup | None, settings: AuditSettings) -> Subject:
    world = load_world(state)
    warnings = world.warnings
    try:
        world = world.with_robot(setup.robot) if setup else world
    except InputError:
        if not settings.robot_optional:
            raise
    return Subject(world, setup if world.robot else None, warnings)
