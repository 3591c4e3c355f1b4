"""A start state as the checks see it: any MJCF, with or without a manifest's robot in it."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

import mujoco
import numpy as np

from openral_census.audit.corrections import with_mocaps_placed, with_wrappers_centred
from openral_census.audit.settings import AuditSettings
from openral_census.base.errors import InputError
from openral_census.census.setup import Setup
from openral_census.geometry.arrays import Ints, Mask
from openral_census.geometry.shapes import Kind
from openral_census.records.audit import Finding
from openral_census.scenes.geoms import Geoms
from openral_census.scenes.state import State
from openral_census.sim.actuation import Actuation
from openral_census.sim.world import World, load_world

FREE_JOINT = int(mujoco.mjtJoint.mjJNT_FREE)


@dataclass(frozen=True, eq=False)
class Subject:
    """The state under audit.

    Checks share `model` and `start`, so one that simulates makes copies.
    """

    world: World
    setup: Setup | None
    """The robot and profile, or None if the manifest's robot is not in the scene."""
    warnings: tuple[str, ...]
    corrected: tuple[Finding, ...] = ()
    """What was wrong with the state, and is put right in `start`."""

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

    @property
    def actuation(self) -> Actuation:
        return self.world.actuation

    @cached_property
    def robot_bodies(self) -> Mask:
        """Which bodies are the robot: the manifest's, or else each tree that something drives."""
        if self.setup:
            return self.world.binding.robot_bodies
        return np.isin(self.model.body_treeid, self.model.dof_treeid[self.actuation.driven_dofs])

    @cached_property
    def robot_with_base(self) -> Mask:
        """Which bodies are the robot or carry it. A fixed base is in no kinematic tree."""
        carries = self.robot_bodies.copy()
        for body in range(self.model.nbody - 1, 0, -1):
            carries[self.model.body_parentid[body]] |= carries[body]
        carries[0] = False
        return carries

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

    def actuator_name(self, actuator: int) -> str:
        return self.model.actuator(actuator).name or f"actuator #{actuator}"

    def geom_name(self, geom: int) -> str:
        """Return the geom's name, or else describe it by its body, type, mesh and number."""
        if name := self.model.geom(geom).name:
            return str(name)
        body, kind = int(self.geoms.bodies[geom]), self._kind_of(geom)
        peers = np.flatnonzero(self.geoms.bodies == body).tolist()
        alike = [other for other in peers if self._kind_of(other) == kind]
        place = f" ({alike.index(geom) + 1} of {len(alike)})" if alike[1:] else ""
        return f"{self.body_name(body)}'s {kind}{place}"

    def _kind_of(self, geom: int) -> str:
        kind = Kind(self.geoms.shapes.kinds[geom])
        mesh = f" {self.model.mesh(self.model.geom_dataid[geom]).name}" if kind == Kind.MESH else ""
        role = "" if self.geoms.solid[geom] else "visual "
        return role + kind.name.lower().replace("_", " ") + mesh

    def geom_names(self, geoms: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.geom_name(int(geom)) for geom in geoms)


def load_subject(state: State, setup: Setup | None, settings: AuditSettings) -> Subject:
    world, corrected = with_mocaps_placed(with_wrappers_centred(load_world(state)))
    warnings = world.warnings
    try:
        world = world.with_robot(setup.robot) if setup else world
    except InputError:
        if not settings.robot_optional:
            raise
    return Subject(world, setup if world.robot else None, warnings, tuple(corrected))
