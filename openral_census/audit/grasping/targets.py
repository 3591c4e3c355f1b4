"""What can be pinched, and the path that it then takes: up, or along its joint."""

import math
from dataclasses import dataclass

import numpy as np

from openral_census.audit.drive import is_slide
from openral_census.audit.handles import find_handles
from openral_census.audit.subject import Subject
from openral_census.audit.turns import rotation_by
from openral_census.geometry.arrays import Floats, Ints, Mask
from openral_census.geometry.hulls import CONVEX_KINDS
from openral_census.geometry.pose import Pose
from openral_census.scenes.binding import bodies_below
from openral_census.sim.stepping import Simulation

UP = np.array([0.0, 0.0, 1.0])
# A knob has no lever, so its turn is measured as if it had this one.
_MIN_LEVER_M = 0.1
_KNOB_RADIUS_M = 0.03


@dataclass(frozen=True, eq=False)
class GraspTarget:
    name: str
    body: int
    is_loose: bool
    geoms: Ints
    """Where to pinch: all of a free object, or a door's handle."""
    moving: Mask
    """Which of the scene's geoms move with it."""


@dataclass(frozen=True, eq=False)
class TargetPath:
    """The path of a pinched target: up, along a slide, or round a hinge.

    Travel is in the unit of one entry of `qpos`, and always positive.
    """

    address: int
    sign: float
    axis: Floats
    anchor: Floats | None
    """A point on the hinge, or None for a straight path."""
    metres_per_unit: float
    room: float
    outward: Floats
    """The side from which a hand would come."""

    @property
    def unit(self) -> str:
        return "m" if self.anchor is None else "rad"

    def wanted_m(self, lift_m: float) -> float:
        """Return how far to take the target: the lift, or less if its joint has no room."""
        return min(lift_m, self.room * self.metres_per_unit)

    def motion(self, travel: float) -> Pose:
        if self.anchor is None:
            return Pose(translation=self.sign * travel * self.axis)
        rotation = rotation_by(self.sign * travel * self.axis)
        return Pose(rotation, self.anchor - rotation @ self.anchor)


def find_targets(subject: Subject) -> dict[str, GraspTarget]:
    """Return the free objects and the bodies that have a handle, by name."""
    geoms, targets = subject.geoms, {}
    pinchable = geoms.solid & np.isin(geoms.shapes.kinds, CONVEX_KINDS)
    loose = {body: subject.solids_below(body) for body in subject.objects.tolist()}
    for body, own in (loose | find_handles(subject)).items():
        if pinchable[own].any():
            name, moving = subject.body_name(body), bodies_below(subject.model, [body])
            targets[name] = GraspTarget(
                name, body, body in loose, own[pinchable[own]], moving[geoms.bodies]
            )
    return targets


def path_of(target: GraspTarget, simulation: Simulation) -> TargetPath:
    """Return the target's path: up if it is free, or else to its joint's further limit."""
    model, data = simulation.model, simulation.data
    joint = model.body_jntadr[target.body]
    address = int(model.jnt_qposadr[joint])
    if target.is_loose:
        return TargetPath(address + 2, 1.0, UP, None, 1.0, math.inf, UP)
    axis, anchor = data.xaxis[joint].copy(), data.xanchor[joint].copy()
    handle = data.geom_xpos[target.geoms].mean(axis=0)
    tangent = np.cross(axis, handle - anchor)
    slides, lever_m = bool(is_slide(model, joint)), float(np.linalg.norm(tangent))
    outward = axis if slides or lever_m < _KNOB_RADIUS_M else tangent / lever_m
    sign = math.copysign(1.0, outward @ (handle - data.xipos[target.body]))
    outward, room = sign * outward, math.inf
    if model.jnt_limited[joint]:
        lower, upper = model.jnt_range[joint] - data.qpos[address]
        sign, room = (1.0, upper) if upper > -lower else (-1.0, -lower)
    if slides:
        return TargetPath(address, sign, axis, None, 1.0, room, outward)
    return TargetPath(address, sign, axis, anchor, max(lever_m, _MIN_LEVER_M), room, outward)
