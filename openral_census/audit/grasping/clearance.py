"""Whether a pose that is tried for the robot puts it inside something."""

import mujoco
import numpy as np

from openral_census.audit.subject import Subject
from openral_census.geometry.arrays import Floats, Mask
from openral_census.geometry.pose import Pose
from openral_census.scenes.binding import bodies_below, body_pose
from openral_census.sim.rig import Rig
from openral_census.sim.stepping import Simulation

_TOLERANCE_M = 0.0005


class PathClearance:
    """A collision test for planned poses.

    It ignores contacts that the simulation already has, such as a base on its floor.
    """

    def __init__(self, subject: Subject, simulation: Simulation, hand: int) -> None:
        self._trial = Rig.copy_of(simulation.model, simulation.data)
        self._resting, self._hand = simulation.penetrations(), hand
        self._hand_bodies = bodies_below(subject.model, [hand])
        self._of_hand = self._hand_bodies[subject.geoms.bodies]
        self.of_robot: Mask = subject.robot_bodies[subject.geoms.bodies]

    def admits_hand(self, qpos: Floats, world_from_hand: Pose) -> bool:
        """Return whether the hand alone is free of the scene at this pose.

        The hand is moved without its arm, which is quicker than inverse kinematics.
        """
        data = self._pose(qpos)
        motion = world_from_hand @ body_pose(data, self._hand).inverse()
        for positions, rotations, moved in (
            (data.xpos, data.xmat, self._hand_bodies),
            (data.xipos, data.ximat, self._hand_bodies),
            (data.geom_xpos, data.geom_xmat, self._of_hand),
        ):
            positions[moved] = motion.apply(positions[moved])
            rotations[moved] = (motion.rotation @ rotations[moved].reshape(-1, 3, 3)).reshape(-1, 9)
        return self._are_apart(self._of_hand, ~self.of_robot)

    def admits(self, qpos: Floats, moving: Mask, obstacles: Mask) -> bool:
        self._pose(qpos)
        return self._are_apart(moving, obstacles)

    def _pose(self, qpos: Floats) -> mujoco.MjData:
        self._trial.place(qpos)
        self._trial.place_the_rest()
        return self._trial.data

    def _are_apart(self, moving: Mask, obstacles: Mask) -> bool:
        self._trial.collide()
        for pair, depth_m in self._trial.penetrations().items():
            geoms = list(pair)
            meets = (
                np.any(moving[geoms] & obstacles[geoms[::-1]]) and not self._of_hand[geoms].all()
            )
            if meets and depth_m > self._resting.get(pair, 0.0) + _TOLERANCE_M:
                return False
        return True
