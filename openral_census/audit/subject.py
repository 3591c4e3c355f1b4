"""A start state as the checks see it: any MJCF, with or without a manifest's robot in it."""

from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

import mujoco
import numpy as np

from openral_census.audit.actuation import Actuation, read_actuation
from openral_census.audit.settings import AuditSettings
from openral_census.census.setup import Setup
from openral_census.errors import InputError
from openral_census.geometry.arrays import Ints, Mask
from openral_census.scenes.binding import bind_robot, look_up, names_of
from openral_census.scenes.geoms import Geoms, read_geoms
from openral_census.scenes.scene import Scene, blaming, reset_data
from openral_census.scenes.snapshot import RESET_KEYFRAME, load_model
from openral_census.scenes.state import State

FREE_JOINT = int(mujoco.mjtJoint.mjJNT_FREE)


@dataclass(frozen=True, eq=False)
class Subject:
    """Checks share `model` and `start`, so one that simulates works on copies."""

    state: State
    model: mujoco.MjModel
    start: mujoco.MjData
    geoms: Geoms
    scene: Scene | None
    """With `setup`, only where the manifest's robot is in the scene."""
    setup: Setup | None
    warnings: tuple[str, ...]

    @cached_property
    def actuation(self) -> Actuation:
        joints = self.scene.binding.joints.values() if self.scene else ()
        return read_actuation(self.model, self.start, list(joints))

    @cached_property
    def robot_bodies(self) -> Mask:
        """The manifest's, or else every kinematic tree that has an actuator."""
        if self.scene:
            return self.scene.binding.robot_bodies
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
    model, scene = load_model(state), None
    warnings: list[str] = []
    with blaming(state):
        keyframes = names_of(model, mujoco.mjtObj.mjOBJ_KEY, model.nkey)
        if settings.keyframe is not None:
            look_up("keyframe", settings.keyframe, keyframes)
        start = reset_data(model, warnings, settings.keyframe or RESET_KEYFRAME)
        if warnings:
            warnings[0] += f"; --keyframe picks one of {', '.join(keyframes)}"
        geoms = read_geoms(model, start)
        try:
            if setup:
                scene = Scene(state, model, start, geoms, bind_robot(model, setup.robot), ())
        except InputError:
            if not settings.robot_optional:
                raise
    if model.nflex:
        warnings.append(f"the scene's {model.nflex} flex object(s) are simulated but not measured")
    return Subject(state, model, start, geoms, scene, setup if scene else None, tuple(warnings))
