"""Inverse kinematics for the joints that carry a hand, within their and their servos' ranges."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass

import mujoco
import numpy as np
from scipy.optimize import least_squares

from openral_census.audit.actuation import dofs_moving
from openral_census.audit.servos import usable_ranges
from openral_census.audit.simulation import Simulation
from openral_census.audit.subject import Subject
from openral_census.geometry.arrays import Floats, Ints
from openral_census.geometry.pose import Pose
from openral_census.scenes.binding import body_pose

# Beyond these, the joints are taken for a mobile base, which moves only if it must.
_MAX_ARM_DOFS = 7
_MAX_EVALUATIONS = 40
_STAY_M_PER_RAD = 5e-4
_DRAWS, _DRAWN_SEEDS = 1500, 6
# The search refuses a range with no width.
_SLACK = 1e-9
_HINGE = int(mujoco.mjtJoint.mjJNT_HINGE)


@dataclass(frozen=True, eq=False)
class Seed:
    qpos: Floats
    dofs: Ints
    """Those that the search may move."""


class Arm:
    """It works on its own copy of the simulation's state."""

    def __init__(self, subject: Subject, simulation: Simulation, hand: int) -> None:
        self._model, self._data, self._hand = simulation.model, copy.copy(simulation.data), hand
        model = self._model
        chain = np.array(dofs_moving(model, hand)[::-1])
        self._dofs = chain[subject.actuation.driven_dofs[chain]]
        self._addresses = model.jnt_qposadr[model.dof_jntid]
        self._ranges = usable_ranges(subject)[model.dof_jntid] + (-_SLACK, _SLACK)
        self._rest = simulation.data.qpos.copy()

    def seeds(self, hand_from_tool: Pose, point: Floats) -> Iterator[Seed]:
        """The arm as it stands; with its base too; then the drawn poses that come nearest."""
        model, data, own = self._model, self._data, self._dofs[-_MAX_ARM_DOFS:]
        yield Seed(self._rest, own)
        if len(self._dofs) > _MAX_ARM_DOFS:
            yield Seed(self._rest, self._dofs)
        is_hinge = model.jnt_type[model.dof_jntid[own]] == _HINGE
        drawn = own[is_hinge | np.isfinite(self._ranges[own, 0])]
        lower, upper = np.nan_to_num(self._ranges[drawn], posinf=np.pi, neginf=-np.pi).T
        draws = np.tile(self._rest, (_DRAWS, 1))
        random = np.random.default_rng(0)
        draws[:, self._addresses[drawn]] = random.uniform(lower, upper, (_DRAWS, len(drawn)))

        def miss_m(qpos: Floats) -> float:
            data.qpos[:] = qpos
            mujoco.mj_kinematics(model, data)
            tool = body_pose(data, self._hand).apply(hand_from_tool.translation)
            return float(np.linalg.norm(tool - point))

        for qpos in sorted(draws, key=miss_m)[:_DRAWN_SEEDS]:
            yield Seed(qpos, self._dofs)

    def solve(
        self, seed: Seed, hand_from_tool: Pose, goal: Pose, weights_m: tuple[float, float]
    ) -> tuple[Floats, Pose]:
        """The nearest `qpos` that a local search finds, and where it puts the tool.

        `weights_m` is the distance that a radian of error counts as, in the x and in the z axis.
        """
        model, data, dofs = self._model, self._data, seed.dofs
        lower, upper = (self._ranges[dofs] - seed.qpos[self._addresses[dofs], None]).T
        linear, angular = np.empty((2, 3, model.nv))
        axes = list(zip((0, 2), weights_m, strict=True))

        def tool_at(change: Floats) -> Pose:
            step = np.zeros(model.nv)
            data.qpos[:], step[dofs] = seed.qpos, change
            mujoco.mj_integratePos(model, data.qpos, step, 1.0)
            mujoco.mj_kinematics(model, data)
            return body_pose(data, self._hand) @ hand_from_tool

        def errors(change: Floats) -> Floats:
            tool = tool_at(change)
            turns = (weight * (tool.rotation - goal.rotation)[:, axis] for axis, weight in axes)
            return np.concatenate(
                [tool.translation - goal.translation, *turns, _STAY_M_PER_RAD * change]
            )

        def jacobian(change: Floats) -> Floats:
            tool = tool_at(change)
            mujoco.mj_comPos(model, data)
            mujoco.mj_jac(model, data, linear, angular, tool.translation.copy(), self._hand)
            spins = angular[:, dofs].T
            turns = (weight * np.cross(spins, tool.rotation[:, axis]).T for axis, weight in axes)
            return np.vstack([linear[:, dofs], *turns, _STAY_M_PER_RAD * np.eye(len(dofs))])

        change = np.clip(0.0, lower, upper)
        if len(dofs):
            options = {"max_nfev": _MAX_EVALUATIONS, "ftol": 1e-4, "xtol": 1e-6, "gtol": 1e-10}
            # The first step is as long as the first guess, so that must not be next to nothing.
            found = least_squares(
                lambda x: errors(x - 1),
                change + 1,
                lambda x: jacobian(x - 1),
                (lower + 1, upper + 1),
                **options,
            )
            change = found.x - 1
        tool = tool_at(change)
        return data.qpos.copy(), tool
