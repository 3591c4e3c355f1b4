"""One loaded state, on which poses are tried, captured and described."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from openral_census.census.setup import Setup
from openral_census.geometry.arrays import Floats, as_vector
from openral_census.geometry.pose import Pose
from openral_census.mapping.depth import Cloud, capture_cloud
from openral_census.repair.contacts import a_link_touches, touches
from openral_census.repair.joints import movable_joints
from openral_census.repair.proof import Proof, Prover
from openral_census.repair.result import Displacement, Start
from openral_census.repair.task import Hand, Target, find_target
from openral_census.scenes.posing import pose_robot
from openral_census.scenes.scene import Scene

# Of the share that was visible at the start.
_VIEW_KEPT = 0.9


class Workshop:
    """Takes the scene over: every call moves its robot."""

    def __init__(self, scene: Scene, setup: Setup, target: str | None) -> None:
        self.scene, self.setup = scene, setup
        self.joints = joints = movable_joints(scene, setup.robot)
        self._sim_names = [scene.model.joint(joint).name for joint in joints.ids.tolist()]
        self._prover, self._hand = Prover(setup), Hand(scene, joints)
        self._base_before, self._hand_before = scene.odom_from_base, self._hand.odom_from_hand
        self.starts_in_contact = a_link_touches(scene)
        body = find_target(scene, target)
        self.target_name = None if body is None else scene.body_name(body)
        self._target = None if body is None else Target(scene, setup, joints, self._hand, body)
        self._share_before, self._reach_before = self._view_and_reach(joints.start)
        self._captures: dict[bytes, tuple[Scene, Cloud]] = {}
        self._proofs: dict[bytes, Proof] = {}

    def capture(self, pose: Floats) -> Cloud:
        if (key := pose.tobytes()) not in self._captures:
            posed = pose_robot(self.scene, self.joints.named(pose), None)
            cloud = capture_cloud(posed, self.setup.sensor, self.setup.profile.sensor)
            self._captures[key] = posed, cloud
        return self._captures[key][1]

    def prove(self, pose: Floats) -> Proof:
        if (key := pose.tobytes()) not in self._proofs:
            self.capture(pose)
            self.joints.place(self.scene, pose)
            self._proofs[key] = self._prover.prove(*self._captures[key])
        return self._proofs[key]

    def keeps_view(self, pose: Floats) -> bool | None:
        """None if there was no view to keep."""
        if self._target is None or not self._share_before:
            return None
        return (self._target.visible_share(pose) or 0.0) >= _VIEW_KEPT * self._share_before

    def keeps_reach(self, pose: Floats) -> bool | None:
        return self._target.in_reach(pose) if self._target and self._reach_before else None

    def serves_task(self, pose: Floats) -> bool:
        return self.keeps_view(pose) is not False and self.keeps_reach(pose) is not False

    def describe(self, pose: Floats) -> Start:
        scene, clearance = self.scene, self.prove(pose).clearance
        visible_share, in_reach = self._view_and_reach(pose)
        self.joints.place(scene, pose)
        base = scene.odom_from_base
        yaw = math.atan2(base.rotation[1, 0], base.rotation[0, 0])
        return Start(
            joint_positions=dict(zip(self._sim_names, pose.tolist(), strict=True)),
            base_xyz_yaw=(*as_vector(base.translation), yaw),
            clearance=clearance,
            contacts=tuple((scene.body_name(a), scene.body_name(b)) for a, b in touches(scene)),
            visible_share=visible_share,
            in_reach=in_reach,
        )

    def displacement(self, pose: Floats) -> Displacement:
        self.joints.place(self.scene, pose)
        base_m, base_rad = _apart(self._base_before, self.scene.odom_from_base)
        hand_m, hand_rad = _apart(self._hand_before, self._hand.odom_from_hand)
        moves = zip(self._sim_names, (pose - self.joints.start).tolist(), strict=True)
        return Displacement(
            change_m=self.joints.change_m(pose),
            base_m=base_m,
            base_rad=base_rad,
            hand_m=hand_m,
            hand_rad=hand_rad,
            joints={name: move for name, move in moves if move},
        )

    def _view_and_reach(self, pose: Floats) -> tuple[float | None, bool | None]:
        if self._target is None:
            return None, None
        return self._target.visible_share(pose), self._target.in_reach(pose)


def _apart(first: Pose, second: Pose) -> tuple[float, float]:
    turn = Rotation.from_matrix(first.rotation.T @ second.rotation)
    return float(np.linalg.norm(second.translation - first.translation)), float(turn.magnitude())
