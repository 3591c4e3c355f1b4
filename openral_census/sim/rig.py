"""A private copy of a simulation's state, which can be posed and asked about without stepping."""

import copy
from dataclasses import dataclass

import mujoco
import numpy as np

from openral_census.geometry.arrays import Floats, Ints
from openral_census.geometry.pose import Pose
from openral_census.scenes.binding import body_pose
from openral_census.scenes.loading import awake, place_bodies

# Depth [m] by pair of geoms. One body may hold both a floor and a wall.
Depths = dict[tuple[int, int], float]

_STAY_M_PER_RAD = 5e-4
_SEARCH = {"max_nfev": 40, "ftol": 1e-4, "xtol": 1e-6, "gtol": 1e-10}
# The search refuses a range with no width.
_SLACK = 1e-9


@dataclass(frozen=True, eq=False)
class Seed:
    """Where a search for a pose starts."""

    qpos: Floats
    dofs: Ints
    """The dofs that the search may move."""
    ranges: Floats
    """The least and greatest position of each of those dofs."""


@dataclass(frozen=True, eq=False)
class Rig:
    model: mujoco.MjModel
    data: mujoco.MjData

    @staticmethod
    def copy_of(model: mujoco.MjModel, data: mujoco.MjData) -> "Rig":
        return Rig(model, copy.copy(data))

    @staticmethod
    def at_rest_as(model: mujoco.MjModel, data: mujoco.MjData) -> "Rig":
        """Return a rig with only the positions of `data`, whose other values may be stale."""
        own = mujoco.MjData(model)
        own.qpos, own.mocap_pos, own.mocap_quat = data.qpos, data.mocap_pos, data.mocap_quat
        return Rig(model, own)

    def place(self, positions: Floats | None = None, addresses: Ints | slice = slice(None)) -> None:
        """Set these entries of `qpos`, and move the bodies and geoms."""
        if positions is not None:
            self.data.qpos[addresses] = positions
        mujoco.mj_kinematics(self.model, self.data)

    def follow(self, data: mujoco.MjData) -> None:
        """Take the positions of another simulation, and place everything. No contact is found."""
        own = self.data
        own.qpos, own.mocap_pos, own.mocap_quat = data.qpos, data.mocap_pos, data.mocap_quat
        own.eq_active = data.eq_active
        with awake(self.model):
            place_bodies(self.model, own)
            self.place_the_rest()
        own.ncon = 0

    def place_the_rest(self) -> None:
        """Move the cameras and soft bodies too, which `place` leaves where they were."""
        for step in (mujoco.mj_comPos, mujoco.mj_camlight, mujoco.mj_flex):
            step(self.model, self.data)

    def collide(self) -> None:
        mujoco.mj_collision(self.model, self.data)

    def penetrations(self) -> Depths:
        """Return the geoms that touch, as last collided. A pair only within a margin does not."""
        depths: Depths = {}
        contacts = self.data.contact
        for (a, b), gap_m in zip(contacts.geom.tolist(), contacts.dist.tolist(), strict=True):
            # A flex has no geom.
            if gap_m <= 0 and min(a, b) >= 0:
                depths[a, b] = max(depths.get((a, b), 0.0), -gap_m)
        return depths

    def pose_of(self, body: int) -> Pose:
        return body_pose(self.data, body)

    def reach(
        self,
        seed: Seed,
        body: int,
        body_from_tool: Pose,
        goal: Pose,
        weights_m: tuple[float, float] = (0.0, 0.0),
    ) -> Pose:
        """Bring a tool as near to its goal as a local search can, and return where that is.

        `weights_m` is the distance that a radian of error counts as, in the x and in the z axis.
        """
        # Imported late: it would add a tenth to the time of every command.
        from scipy.optimize import least_squares

        model, data, dofs = self.model, self.data, seed.dofs
        at_seed = seed.qpos[model.jnt_qposadr[model.dof_jntid[dofs]], None]
        lower, upper = (seed.ranges + (-_SLACK, _SLACK) - at_seed).T
        linear, angular = np.empty((2, 3, model.nv))
        axes = list(zip((0, 2), weights_m, strict=True))

        def tool_at(change: Floats) -> Pose:
            step = np.zeros(model.nv)
            data.qpos[:], step[dofs] = seed.qpos, change
            mujoco.mj_integratePos(model, data.qpos, step, 1.0)
            self.place()
            return self.pose_of(body) @ body_from_tool

        def errors(change: Floats) -> Floats:
            tool = tool_at(change)
            turns = (weight * (tool.rotation - goal.rotation)[:, axis] for axis, weight in axes)
            return np.concatenate(
                [tool.translation - goal.translation, *turns, _STAY_M_PER_RAD * change]
            )

        def jacobian(change: Floats) -> Floats:
            tool = tool_at(change)
            mujoco.mj_comPos(model, data)
            mujoco.mj_jac(model, data, linear, angular, tool.translation.copy(), body)
            spins = angular[:, dofs].T
            turns = (weight * np.cross(spins, tool.rotation[:, axis]).T for axis, weight in axes)
            return np.vstack([linear[:, dofs], *turns, _STAY_M_PER_RAD * np.eye(len(dofs))])

        change = np.clip(0.0, lower, upper)
        if len(dofs):
            # The solver's first step is as long as its first guess, so the variables start at 1 and
            # not 0.
            found = least_squares(
                lambda x: errors(x - 1),
                change + 1,
                lambda x: jacobian(x - 1),
                (lower + 1, upper + 1),
                **_SEARCH,
            )
            change = found.x - 1
        return tool_at(change)
