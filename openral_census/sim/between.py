"""The motion between two steps: each joint goes straight from one position to the next."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import mujoco
import numpy as np

from openral_census.geometry.arrays import Floats
from openral_census.geometry.nearing import StepTravel
from openral_census.geometry.pose import Pose
from openral_census.scenes.linkage import FREE, SLIDE
from openral_census.sim.rig import Rig

_Placement = tuple[Floats, Floats]


@dataclass(frozen=True, eq=False)
class Stance:
    """The joint positions, mocap poses and grips that place all of a model's bodies."""

    qpos: Floats
    mocaps: list[_Placement]
    grips: dict[int, tuple[int, _Placement]]
    """For each carried body: its hand's body, and its position and quaternion on that."""

    @staticmethod
    def of(rig: Rig, hands: Mapping[int, int]) -> "Stance":
        data, grips = rig.data, {}
        for body, hand in hands.items():
            pose = rig.pose_of(hand).inverse() @ rig.pose_of(body)
            grips[body] = hand, (pose.translation, _quaternion_of(pose))
        mocaps = list(zip(data.mocap_pos.copy(), data.mocap_quat.copy(), strict=True))
        return Stance(data.qpos.copy(), mocaps, grips)


class Interpolator:
    """Poses a model between two steps. Call `span` for each step.

    A free body that is carried at both ends moves with its hand.
    """

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        model = rig.model
        joints = model.dof_jntid
        kinds = model.jnt_type[joints]
        is_linear = np.arange(model.nv) - model.jnt_dofadr[joints] < 3
        self._is_angular = (kinds != SLIDE) & ~((kinds == FREE) & is_linear)
        # A turn also moves the body's origin, on a lever made of its anchor and any later joint.
        anchors_m, numbers = np.linalg.norm(model.jnt_pos, axis=1), np.arange(model.njnt)
        is_later = (model.jnt_bodyid == model.dof_bodyid[:, None]) & (numbers > joints[:, None])
        self._levers_m = np.where(self._is_angular, anchors_m[joints] + 2 * is_later @ anchors_m, 1)
        self._turned_slides = np.nonzero(
            is_later & self._is_angular[:, None] & (model.jnt_type == SLIDE)
        )
        self._mocap_bodies = np.flatnonzero(model.body_mocapid >= 0).tolist()
        free = np.flatnonzero(model.jnt_type == FREE)
        self._free_at = dict(zip(model.jnt_bodyid[free], model.jnt_qposadr[free], strict=True))
        self._velocity = np.zeros(model.nv)

    def span(self, start: Stance, end: Stance, origins: Floats) -> StepTravel:
        """Return how far each body moves, given where their origins are at the end."""
        model = self.rig.model
        self._start, self._end = start, end
        mujoco.mj_differentiatePos(model, self._velocity, 1.0, start.qpos, end.qpos)
        amounts, levers_m = np.abs(self._velocity), self._levers_m.copy()
        for turn, slide in zip(*self._turned_slides, strict=True):
            at = model.jnt_qposadr[slide]
            levers_m[turn] += max(abs(each.qpos[at] - model.qpos0[at]) for each in (start, end))
        slides_m, turns_rad = (
            np.bincount(model.dof_bodyid, amounts * each, model.nbody).astype(np.float64)
            for each in (levers_m, self._is_angular)
        )
        parents = model.body_parentid.astype(np.int64)
        for body in self._mocap_bodies:
            at = model.body_mocapid[body]
            slides_m[body], turns_rad[body] = _distance(start.mocaps[at], end.mocaps[at])
        self._carried = [
            body
            for body, (hand, _) in end.grips.items()
            if body in self._free_at and start.grips.get(body, [None])[0] == hand
        ]
        for body in self._carried:
            parents[body], grip = end.grips[body]
            slides_m[body], turns_rad[body] = _distance(start.grips[body][1], grip)
        return StepTravel(parents, slides_m, turns_rad, origins)

    def place(self, share: float) -> None:
        """Put the rig this far through the step, from 0 to 1."""
        start, end, rig, data = self._start, self._end, self.rig, self.rig.data
        data.qpos[:] = start.qpos
        mujoco.mj_integratePos(rig.model, data.qpos, self._velocity, share)
        for at, ends in enumerate(zip(start.mocaps, end.mocaps, strict=True)):
            data.mocap_pos[at], data.mocap_quat[at] = _blend(*ends, share)
        rig.place()
        for body in self._carried:
            hand, grip = end.grips[body]
            pose = rig.pose_of(hand) @ Pose.from_quaternion(
                *_blend(start.grips[body][1], grip, share)
            )
            data.qpos[self._free_at[body] :][:7] = *pose.translation, *_quaternion_of(pose)
        if self._carried:
            rig.place()


def _quaternion_of(pose: Pose) -> Floats:
    quaternion = np.empty(4)
    mujoco.mju_mat2Quat(quaternion, pose.rotation.ravel())
    return quaternion


def _turn(start: _Placement, end: _Placement) -> Floats:
    turn = np.empty(3)
    mujoco.mju_subQuat(turn, end[1], start[1])
    return turn


def _distance(start: _Placement, end: _Placement) -> tuple[float, float]:
    return math.dist(end[0], start[0]), math.hypot(*_turn(start, end))


def _blend(start: _Placement, end: _Placement, share: float) -> _Placement:
    quaternion = start[1].copy()
    mujoco.mju_quatIntegrate(quaternion, _turn(start, end), share)
    return start[0] + share * (end[0] - start[0]), quaternion
