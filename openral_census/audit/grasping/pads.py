"""A floating parallel gripper, added to a scene. It is two pads, held by springs.

Its frame has the pinch along x and z up, with the origin between the pads' centres.
"""

from dataclasses import dataclass

import mujoco
import numpy as np

from openral_census.audit.corrections import centre_wrappers
from openral_census.audit.settings import GraspLimits
from openral_census.audit.source import load_spec
from openral_census.audit.subject import Subject
from openral_census.base.errors import NotApplicableError
from openral_census.geometry.arrays import Floats
from openral_census.geometry.pose import Pose
from openral_census.scenes.sources.mending import compile_mending
from openral_census.scenes.sources.rows import OF_THE_MODEL
from openral_census.sim.stepping import Simulation, held_at_start

PAD_HALF_SIZE_M = (0.004, 0.01, 0.01)
_PREFIX = "openral_census_"
CLOSING_M_S = 0.05
# MuJoCo 3.3.1 has one flag for all passive forces.
_NO_SPRINGS = sum(
    int(getattr(mujoco.mjtDisableBit, flag, 0)) for flag in ("mjDSBL_SPRING", "mjDSBL_PASSIVE")
)
_ALL_BITS = 2**31 - 1
# Three slides, a ball and two fingers come last in the model.
_SLIDES, _BALL, _FINGERS = slice(-9, -6), slice(-6, -2), slice(-2, None)
_SLIDE_DOFS = slice(-8, -5)
_STIFFNESS_N_M = 3000
_PARKED_M = (0.0, 0.0, 1000.0)


@dataclass(frozen=True, eq=False)
class Pads:
    simulation: Simulation

    @property
    def geoms(self) -> tuple[int, int]:
        return self.simulation.model.ngeom - 2, self.simulation.model.ngeom - 1

    @property
    def world_from_pinch(self) -> Pose:
        data = self.simulation.data
        rotation = data.xmat[-3].reshape(3, 3).copy()
        return Pose(rotation, data.geom_xpos[list(self.geoms)].mean(axis=0))

    def place(self, world_from_gripper: Pose, opening_m: float) -> None:
        model, data = self.simulation.model, self.simulation.data
        data.qpos[_SLIDES] = model.qpos_spring[_SLIDES] = world_from_gripper.translation - _PARKED_M
        data.qpos[_BALL] = model.qpos_spring[_BALL] = world_from_gripper.quaternion_wxyz
        data.qpos[_FINGERS] = opening_m / 2
        data.qvel[_SLIDE_DOFS.start :] = 0.0
        mujoco.mj_fwdPosition(model, data)

    def touched(self, world_from_gripper: Pose, opening_m: float) -> set[int]:
        """Place the pads, and return the geoms that they touch there."""
        self.place(world_from_gripper, opening_m)
        return {min(pair) for pair in self.simulation.penetrations() if max(pair) in self.geoms}

    def squeeze(self, force_n: float) -> None:
        self.simulation.data.qfrc_applied[_FINGERS] = -force_n

    def within_force(self, position: Floats, force_n: float) -> Floats:
        """Return the point nearest `position` that the springs pull to within this force."""
        here = self.simulation.data.qpos[_SLIDES] + _PARKED_M
        stretch = position - here
        pull_n = _STIFFNESS_N_M * float(np.linalg.norm(stretch))
        return np.asarray(here + stretch * force_n / max(pull_n, force_n))

    def pull_to(self, world_from_gripper: Pose, carried_kg: float) -> None:
        """Move the springs' rest pose, and cancel the load's weight lest it stretch them."""
        model = self.simulation.model
        model.qpos_spring[_SLIDES] = world_from_gripper.translation - _PARKED_M
        model.qpos_spring[_BALL] = world_from_gripper.quaternion_wxyz
        self.simulation.data.qfrc_applied[_SLIDE_DOFS] = -carried_kg * model.opt.gravity


def require_upright(subject: Subject) -> None:
    if subject.model.opt.gravity[:2].any() or subject.model.opt.gravity[2] > 0:
        raise NotApplicableError("gravity is not along -z")


def add_pads(subject: Subject, limits: GraspLimits) -> Pads:
    """Return the pads in a simulation of the start state, parked far above the scene."""
    if subject.model.opt.disableflags & _NO_SPRINGS:
        raise NotApplicableError("the scene disables springs, which hold the gripper")
    spec = load_spec(subject.state, keep_visuals=False)
    hand = mujoco.MjSpec.from_string(_mjcf(limits))
    for key in spec.keys:
        key.qpos, key.qvel = [], []
    spec.attach(hand, prefix=_PREFIX, frame=spec.worldbody.add_frame())
    model = compile_mending(spec)
    # A states file may have changed these since the scene was compiled.
    for name in OF_THE_MODEL:
        getattr(model, name)[: len(getattr(subject.model, name))] = getattr(subject.model, name)
    simulation = held_at_start(subject.world, model)
    simulation.data.qpos[_FINGERS] = limits.opening_m / 2
    centre_wrappers(model, simulation.data)
    return Pads(simulation)


def _mjcf(limits: GraspLimits) -> str:
    """Return the gripper's MJCF.

    Each damping is below its inertia times 400/s, so that explicit integrators stay stable.
    """
    damping = limits.force_n / CLOSING_M_S
    fingers = "".join(
        f"""<body name="finger{sign}" gravcomp="1">
          <joint name="finger{sign}" type="slide" axis="{sign} 0 0"
                 damping="{damping}" armature="{damping / 200}"/>
          <geom name="pad{sign}" type="box" size="{" ".join(map(str, PAD_HALF_SIZE_M))}"
                pos="{sign * PAD_HALF_SIZE_M[0]} 0 0" mass="0.1" condim="{limits.pad_condim}"
                friction="{limits.pad_friction} 0.005 0.0001" solref="0.01 1"
                solimp="0.95 0.99 0.001" contype="{_ALL_BITS}" conaffinity="{_ALL_BITS}"/>
        </body>"""
        for sign in (1, -1)
    )
    slides = "".join(
        f'<joint name="{name}" type="slide" axis="{axis}" '
        f'stiffness="{_STIFFNESS_N_M}" damping="120"/>'
        for name, axis in (("x", "1 0 0"), ("y", "0 1 0"), ("z", "0 0 1"))
    )
    return f"""<mujoco><worldbody>
      <body name="hand" pos="{" ".join(map(str, _PARKED_M))}" gravcomp="1">
        <inertial pos="0 0 0" mass="1" diaginertia="0.01 0.01 0.01"/>
        {slides}<joint name="wrist" type="ball" stiffness="30" damping="1"/>{fingers}
      </body></worldbody>
      <equality><joint joint1="finger1" joint2="finger-1"/></equality></mujoco>"""
