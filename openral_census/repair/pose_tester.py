"""One loaded state, on which joint positions are tried, captured and described."""

import math

import numpy as np

from openral_census.census.setup import Setup
from openral_census.geometry.arrays import Floats, as_vector
from openral_census.geometry.pose import Pose
from openral_census.mapping.camera import capture_cloud
from openral_census.mapping.cloud import Cloud
from openral_census.records.repair import Displacement, Start
from openral_census.repair.contacts import touches
from openral_census.repair.joints import movable_joints
from openral_census.repair.proof import Proof, Prover
from openral_census.repair.task import TaskObject, find_target, hand_of
from openral_census.scenes.scene import Scene
from openral_census.sim.world import World

# A fix keeps the view if the target's visible share is at least this fraction of the start's.
_VIEW_KEPT = 0.9


class PoseTester:
    def __init__(self, world: World, setup: Setup, target: str | None) -> None:
        self.world = world
        self.setup = setup
        self.start = world.at()
        self.joints = joints = movable_joints(world, setup.robot)
        self._prover = Prover(setup)
        self._hand = hand_of(world)
        self._hand_before = self._hand.tips_in(self.joints.rig)
        body = find_target(world, target)
        self.target_name = None if body is None else self.start.body_name(body)
        self._target = None if body is None else TaskObject(setup, joints, self._hand, body)
        self._share_before, self._reach_before = self._view_and_reach(joints.start)
        self._captures: dict[bytes, tuple[Scene, Cloud | None]] = {}
        self._proofs: dict[bytes, Proof] = {}

    def capture(self, positions: Floats) -> Cloud | None:
        if (key := positions.tobytes()) not in self._captures:
            is_start = key == self.joints.start.tobytes()
            scene = self.start if is_start else self.world.at(self.joints.named(positions))
            self._captures[key] = (
                scene,
                capture_cloud(scene, self.setup.robot, self.setup.profile),
            )
        return self._captures[key][1]

    def prove(self, positions: Floats) -> Proof:
        if (key := positions.tobytes()) not in self._proofs:
            self.capture(positions)
            self._proofs[key] = self._prover.prove(*self._captures[key])
        return self._proofs[key]

    def keeps_view(self, positions: Floats) -> bool | None:
        """Return whether the target stays in view, or None if it was not visible at the start."""
        if self._target is None or not self._share_before:
            return None
        return (self._target.visible_share(positions) or 0.0) >= _VIEW_KEPT * self._share_before

    def keeps_reach(self, positions: Floats) -> bool | None:
        return self._target.in_reach(positions) if self._target and self._reach_before else None

    def serves_task(self, positions: Floats) -> bool:
        return self.keeps_view(positions) is not False and self.keeps_reach(positions) is not False

    def describe(self, positions: Floats) -> Start:
        scene = self.start
        proof = self.prove(positions)
        visible_share, in_reach = self._view_and_reach(positions)
        self.joints.place(positions)
        base = self.joints.odom_from_base
        yaw = math.atan2(base.rotation[1, 0], base.rotation[0, 0])
        return Start(
            verdict=proof.verdict.outcome,
            joint_positions=self._in_the_scenes_names(positions),
            readings=self.joints.named(positions),
            base_xyz_yaw=(*as_vector(base.translation), yaw),
            clearance=proof.clearance,
            contacts=tuple(
                (scene.body_name(a), scene.body_name(b)) for a, b in touches(self.joints)
            ),
            visible_share=visible_share,
            in_reach=in_reach,
        )

    def displacement(self, positions: Floats) -> Displacement:
        self.joints.place(positions)
        base_m, base_rad = _distance_and_angle(
            self.start.odom_from_base, self.joints.odom_from_base
        )
        hand_m, hand_rad = _distance_and_angle(
            self._hand_before, self._hand.tips_in(self.joints.rig)
        )
        before, after = map(self._in_the_scenes_names, (self.joints.start, positions))
        return Displacement(
            change_m=self.joints.change_m(positions),
            base_m=base_m,
            base_rad=base_rad,
            hand_m=hand_m,
            hand_rad=hand_rad,
            joints={name: at - before[name] for name, at in after.items() if at != before[name]},
        )

    def _in_the_scenes_names(self, positions: Floats) -> dict[str, float]:
        """Return the positions by the scene's joint names, including the mimic joints."""
        values = self.world.joint_values(self.joints.named(positions))
        return {self.world.joint_names[joint]: at for joint, at in values.items()}

    def _view_and_reach(self, positions: Floats) -> tuple[float | None, bool | None]:
        if self._target is None:
            return None, None
        return self._target.visible_share(positions), self._target.in_reach(positions)


def _distance_and_angle(first: Pose, second: Pose) -> tuple[float, float]:
    # Twice the angle's sine and cosine. Importing scipy for this would take longer than a fix.
    sine = np.linalg.norm(np.cross(first.rotation.T, second.rotation.T).sum(axis=0))
    cosine = (first.rotation * second.rotation).sum() - 1
    return float(np.linalg.norm(second.translation - first.translation)), math.atan2(sine, cosine)
