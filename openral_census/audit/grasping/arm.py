"""Inverse kinematics for the joints that carry a hand, within their usable ranges."""

from collections.abc import Iterator

import mujoco
import numpy as np

from openral_census.audit.servos import usable_ranges
from openral_census.audit.subject import Subject
from openral_census.geometry.arrays import Floats, Ints
from openral_census.geometry.pose import Pose
from openral_census.sim.actuation import dofs_moving
from openral_census.sim.rig import Rig, Seed
from openral_census.sim.stepping import Simulation

# Any further joints are taken for a mobile base, which moves only if it must.
_MAX_ARM_DOFS = 7
_DRAWS, _DRAWN_SEEDS = 1500, 6
_HINGE = int(mujoco.mjtJoint.mjJNT_HINGE)


class Arm:
    """The joints that carry one hand, posed in a private copy of the simulation's state."""

    def __init__(self, subject: Subject, simulation: Simulation, hand: int) -> None:
        model = simulation.model
        self._rig, self._hand = Rig.copy_of(model, simulation.data), hand
        chain = np.array(dofs_moving(model, hand)[::-1])
        self._dofs = chain[subject.actuation.driven_dofs[chain]]
        self._addresses = model.jnt_qposadr[model.dof_jntid]
        self._ranges = usable_ranges(subject)[model.dof_jntid]
        self._rest = simulation.data.qpos.copy()

    def seeds(self, hand_from_tool: Pose, point: Floats) -> Iterator[Seed]:
        """Yield starting points for inverse kinematics, the likeliest first.

        They are the arm as it stands, the same with its base free, and then the random poses whose
        tool is nearest to `point`.
        """
        model, own = self._rig.model, self._dofs[-_MAX_ARM_DOFS:]
        yield self._seed(self._rest, own)
        if len(self._dofs) > _MAX_ARM_DOFS:
            yield self._seed(self._rest, self._dofs)
        is_hinge = model.jnt_type[model.dof_jntid[own]] == _HINGE
        drawn = own[is_hinge | np.isfinite(self._ranges[own, 0])]
        lower, upper = np.nan_to_num(self._ranges[drawn], posinf=np.pi, neginf=-np.pi).T
        draws = np.tile(self._rest, (_DRAWS, 1))
        random = np.random.default_rng(0)
        draws[:, self._addresses[drawn]] = random.uniform(lower, upper, (_DRAWS, len(drawn)))

        def miss_m(qpos: Floats) -> float:
            self._rig.place(qpos)
            tool = self._rig.pose_of(self._hand).apply(hand_from_tool.translation)
            return float(np.linalg.norm(tool - point))

        for qpos in sorted(draws, key=miss_m)[:_DRAWN_SEEDS]:
            yield self._seed(qpos, self._dofs)

    def solve(
        self, seed: Seed, hand_from_tool: Pose, goal: Pose, weights_m: tuple[float, float]
    ) -> tuple[Floats, Pose]:
        """Return the `qpos` that brings the tool nearest to `goal`, and the tool's pose there."""
        tool = self._rig.reach(seed, self._hand, hand_from_tool, goal, weights_m)
        return self._rig.data.qpos.copy(), tool

    def _seed(self, qpos: Floats, dofs: Ints) -> Seed:
        return Seed(qpos, dofs, self._ranges[dofs])
