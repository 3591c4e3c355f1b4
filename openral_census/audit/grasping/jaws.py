"""Planning a pinch for one of the robot's hands: where its jaws fit, and its arm can put them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, product, tee

import numpy as np

from openral_census.audit.grasping.arm import Arm
from openral_census.audit.grasping.clearance import PathClearance
from openral_census.audit.grasping.grips import Grip, TargetSolid, frame_across
from openral_census.audit.grasping.jaw_pinch import JawPinch
from openral_census.audit.grasping.jaw_shapes import TIP_LENGTH_M
from openral_census.audit.grasping.pinch import MIN_TRAVEL_M, PinchPlan
from openral_census.audit.grasping.stroke import Stroke
from openral_census.audit.grasping.targets import GraspTarget, TargetPath, path_of
from openral_census.audit.hands import Gripper
from openral_census.audit.settings import GraspLimits
from openral_census.audit.subject import Subject
from openral_census.audit.turns import rotation_by, turn_between
from openral_census.geometry.arrays import Floats
from openral_census.geometry.pose import Pose
from openral_census.geometry.surface import Surface
from openral_census.sim.rig import Seed
from openral_census.sim.stepping import Simulation

_LEANS_RAD = np.radians([0, 30, -30, 60, -60, 90, -90])
# How far the middle of the fingertips is below the near side, if they cannot reach the centre.
_DEPTHS_M = (0.02, 0.008, 0.002, -0.003)
_CLEARANCES_M, _SPARE_OPENING_M = (0.001, 0.005), 0.004
_MAX_POSES = 16
_POSITION_TOLERANCE_M, _AXIS_TOLERANCE_RAD, _SWAY_RAD = 0.001, math.radians(4), math.radians(25)
# Weights for inverse kinematics. An arm of five joints cannot align both axes, and the closing axis
# matters more.
_AIMING_M = (0.1, 0.005)
_CARRYING_M, _FOLLOWING_M, _ANY_ATTITUDE = (0.01, 0.01), (0.1, 0.1), (0.0, 0.0)
_STEP_M = 0.01


@dataclass(frozen=True, eq=False)
class _JawPlacing:
    grip: Grip
    world_from_pinch: Pose
    hand_from_pinch: Pose
    width_m: float
    fingers: Floats


class Jaws:
    def __init__(
        self, subject: Subject, simulation: Simulation, hand: Gripper, stroke: Stroke
    ) -> None:
        self._subject, self._simulation = subject, simulation
        self.hand, self.stroke = hand, stroke
        self._arm = Arm(subject, simulation, hand.body)
        self._clearance = PathClearance(subject, simulation, hand.body)

    def shortfall_m(self, target: GraspTarget) -> float:
        """Return how far the fingertips stay short of the target's hull [m], ignoring obstacles."""
        solid, tips = (
            TargetSolid(self._subject, self._simulation, target),
            self.stroke.hand_from_pinch(0),
        )
        surface, least_m = Surface(solid.hull.mesh.vertices[solid.hull.mesh.faces]), math.inf
        for seed in self._arm.seeds(tips, solid.middle):
            _, pinch = self._arm.solve(seed, tips, Pose(translation=solid.middle), _ANY_ATTITUDE)
            point = np.array([pinch.translation])
            least_m = min(least_m, surface.distances(point)[0] - TIP_LENGTH_M / 2)
            if least_m <= 0 or solid.hull.holds(point)[0]:
                return 0.0
        return float(least_m)

    def pinches(self, target: GraspTarget, limits: GraspLimits) -> Iterator[JawPinch]:
        """Yield a pinch for each grip that works: across the object, then on rims and bars."""
        solid = TargetSolid(self._subject, self._simulation, target)
        path, tips = path_of(target, self._simulation), self.stroke.hand_from_pinch(0)
        for grips in (solid.whole_grips(), solid.part_grips(path.outward)):
            every = islice(self._placings(solid, grips, path.outward), _MAX_POSES)
            (placings, probe), used = tee(every), set()
            for seed in self._arm.seeds(tips, solid.middle) if next(probe, None) else ():
                placings, each_placing = tee(placings)
                for placing in (each for each in each_placing if each.grip not in used):
                    if pinch := self._attempt(target, path, placing, seed, limits):
                        used.add(placing.grip)
                        yield pinch

    def _placings(
        self, solid: TargetSolid, grips: list[Grip], outward: Floats
    ) -> Iterator[_JawPlacing]:
        """Yield the placings where the hand has room, straight approaches first."""
        for lean, grip, sign in product(_LEANS_RAD, grips, (1, -1)):
            rotation = rotation_by(lean * grip.axis) @ frame_across(sign * grip.axis, outward)
            yield from islice(self._depths(solid, grip, rotation), 1)

    def _depths(self, solid: TargetSolid, grip: Grip, rotation: Floats) -> Iterator[_JawPlacing]:
        axis, _, back = rotation.T
        if grip.is_whole:
            near_side_m = ((solid.hull.mesh.vertices - grip.centre) @ back).max()
        else:
            through = solid.span(grip.centre, back, whole=False)
            near_side_m = through.leaves if through else 0.0
        for back_m in (0.0, *(near_side_m - d for d in _DEPTHS_M if d < near_side_m)):
            centre = grip.centre + back_m * back
            lines = (centre + share * TIP_LENGTH_M * back for share in (-0.45, 0.0, 0.45))
            spans = [span for p in lines if (span := solid.span(p, axis, whole=grip.is_whole))]
            if any(span.is_opposed for span in spans):
                enters = min(span.enters for span in spans)
                width_m = max(span.leaves for span in spans) - enters
                pose = Pose(rotation, centre + (enters + width_m / 2) * axis)
                yield from self._openings(grip, pose, width_m)

    def _openings(self, grip: Grip, pose: Pose, width_m: float) -> Iterator[_JawPlacing]:
        stroke = self.stroke
        if not stroke.gaps_m[0] < width_m < stroke.gaps_m[-1] - 2 * _CLEARANCES_M[0]:
            return
        for clearance_m in _CLEARANCES_M:
            # A fixed jaw gets no spare opening, since it will not move closer.
            hand_from_pinch = stroke.hand_from_pinch(width_m + 2 * clearance_m)
            fingers = stroke.positions_at(width_m + 2 * clearance_m + _SPARE_OPENING_M)
            placing = _JawPlacing(grip, pose, hand_from_pinch, width_m, fingers)
            qpos = self._with_fingers(self._simulation.data.qpos, placing)
            if self._clearance.admits_hand(qpos, pose @ hand_from_pinch.inverse()):
                yield placing

    def _with_fingers(self, qpos: Floats, placing: _JawPlacing) -> Floats:
        posed = qpos.copy()
        posed[self.stroke.addresses] = placing.fingers
        return posed

    def _attempt(
        self,
        target: GraspTarget,
        path: TargetPath,
        placing: _JawPlacing,
        seed: Seed,
        limits: GraspLimits,
    ) -> JawPinch | None:
        goal, tool, clearance = placing.world_from_pinch, placing.hand_from_pinch, self._clearance
        qpos, reached = self._arm.solve(seed, tool, goal, _AIMING_M)
        error_m = float(np.linalg.norm(reached.translation - goal.translation))
        closing, _, approach = np.einsum("ij,ij->j", reached.rotation, goal.rotation)
        is_aimed = closing > math.cos(_AXIS_TOLERANCE_RAD) and approach > math.cos(_SWAY_RAD)
        if error_m > _POSITION_TOLERANCE_M or not is_aimed:
            return None
        qpos = self._with_fingers(qpos, placing)
        if not clearance.admits(qpos, clearance.of_robot, np.ones_like(clearance.of_robot)):
            return None
        wanted_m = path.wanted_m(limits.lift_m)
        count = math.ceil(wanted_m / _STEP_M)
        travels = np.arange(1, count + 1) * wanted_m / count / path.metres_per_unit
        onward = list(self._onward(target, path, replace(seed, qpos=qpos), tool, reached, travels))
        if not onward or (travel := travels[len(onward) - 1]) * path.metres_per_unit < MIN_TRAVEL_M:
            return None
        plan = PinchPlan(target, path, placing.width_m, travel, error_m)
        context = (self._subject, self._simulation.copied(), self.hand, self.stroke)
        return JawPinch(plan, *context, tool, [qpos, *onward])

    def _onward(
        self,
        target: GraspTarget,
        path: TargetPath,
        seed: Seed,
        tool: Pose,
        origin: Pose,
        travels: Floats,
    ) -> Iterator[Floats]:
        """Yield the `qpos` of each step along the path.

        It ends where the arm can go no further, or meets something fixed, such as a shelf.
        """
        subject, of_robot = self._subject, self._clearance.of_robot
        loose = np.isin(subject.model.body_rootid[subject.geoms.bodies], subject.objects)
        fixed = ~loose & ~target.moving & ~of_robot
        weights, allowed_rad = (
            (_CARRYING_M, _SWAY_RAD) if target.is_loose else (_FOLLOWING_M, _AXIS_TOLERANCE_RAD)
        )
        for travel in travels:
            goal = path.motion(travel) @ origin
            qpos, reached = self._arm.solve(seed, tool, goal, weights)
            is_there = (
                np.linalg.norm(reached.translation - goal.translation) < _POSITION_TOLERANCE_M
            )
            if not is_there or np.linalg.norm(turn_between(goal, reached)) > allowed_rad:
                return
            carrying = qpos.copy()
            carrying[path.address] += path.sign * travel
            if not self._clearance.admits(carrying, of_robot, fixed | of_robot):
                return
            if target.is_loose and not self._clearance.admits(carrying, target.moving, fixed):
                return
            seed = replace(seed, qpos=qpos)
            yield qpos
