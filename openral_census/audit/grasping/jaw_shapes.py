"""Two jaws' solids in the hand's frame: how they point and close, and the gap at their tips."""

import numpy as np

from openral_census.audit.grasping.grips import frame_across
from openral_census.audit.hands import Gripper
from openral_census.audit.subject import Subject
from openral_census.base.errors import NotApplicableError
from openral_census.geometry.arrays import Floats, Ints
from openral_census.geometry.hulls import hull_of
from openral_census.geometry.pose import Pose
from openral_census.scenes.binding import body_pose

TIP_LENGTH_M = 0.016
_SNAP_COSINE = 0.9
_NUDGE = 1e-4


class JawShapes:
    """The geometry of two jaws, for any position of the fingers.

    `rotation` is the attitude of the pinch's frame in the hand, with x from the first jaw to the
    second.
    """

    def __init__(self, subject: Subject, hand: Gripper, addresses: Ints) -> None:
        self._rig = subject.world.rig()
        self._hand, self._addresses = hand, addresses
        self._edges = {}
        for geom in hand.geoms.tolist():
            shape = subject.geoms.shapes[geom]
            mesh = hull_of(shape).mesh
            corners = shape.frame_from_shape.inverse().apply(mesh.vertices)
            self._edges[geom] = corners[mesh.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)]
        self._at_qpos0 = subject.model.qpos0[addresses]
        sides = self._sides(self._at_qpos0)
        backward = self._backward(subject, sides)
        self._tips = [_outer_half(side.reshape(-1, 3) @ backward) for side in sides]
        apart = self._apart(self._at_qpos0)
        # Jaws may be staggered, so the closing axis is taken from their motion and not their
        # places.
        nudges = _NUDGE * np.eye(len(addresses))
        motions = np.array([self._apart(self._at_qpos0 + each) - apart for each in nudges])
        motions -= np.outer(motions @ backward, backward)
        axis = motions[np.abs(motions @ apart).argmax()]
        if not abs(axis @ apart) > 1e-12:
            raise NotApplicableError("has fingers that do not move towards each other")
        self.rotation = frame_across(axis * np.sign(axis @ apart) / np.linalg.norm(axis), backward)

    def widening(self, change: Floats) -> float:
        """Return how far a small change of the fingers' joints parts the jaws [m]."""
        before, after = (self._apart(self._at_qpos0 + each) for each in (0.0, change))
        return float((after - before) @ self.rotation[:, 0])

    def opening(self, positions: Floats) -> tuple[float, Floats]:
        """Return the gap [m] between the last 16 mm of the jaws, and the centre of that gap."""
        sides = [side @ self.rotation for side in self._sides(positions)]
        tip = max(side[..., 2].min() for side in sides)
        first, second = (_below(side, tip + TIP_LENGTH_M) for side in sides)
        faces = first[:, 0].max(), second[:, 0].min()
        across = np.mean([(side[:, 1].min() + side[:, 1].max()) / 2 for side in (first, second)])
        centre = self.rotation @ (np.mean(faces), across, tip + TIP_LENGTH_M / 2)
        return float(faces[1] - faces[0]), centre

    def _sides(self, positions: Floats) -> list[Floats]:
        """Return the edges of each jaw's hulls in the hand's frame, as [edge, end, xyz]."""
        data = self._rig.data
        self._rig.place(positions, self._addresses)
        hand_from_world = self._rig.pose_of(self._hand.body).inverse()

        def edges_of(geom: int) -> Floats:
            pose = hand_from_world @ Pose(data.geom_xmat[geom].reshape(3, 3), data.geom_xpos[geom])
            return np.asarray(self._edges[geom] @ pose.rotation.T + pose.translation)

        return [np.concatenate([edges_of(geom) for geom in side]) for side in self._hand.sides]

    def _apart(self, positions: Floats) -> Floats:
        sides = zip(self._sides(positions), self._tips, strict=True)
        first, second = (side.reshape(-1, 3)[tip].mean(axis=0) for side, tip in sides)
        return np.asarray(second - first)

    def _backward(self, subject: Subject, sides: list[Floats]) -> Floats:
        """Return the direction from fingertips to wrist, snapped to a nearby axis of the palm."""
        model, body = self._rig.model, self._hand.body
        wrist = model.jnt_pos[model.body_jntadr[body] + model.body_jntnum[body] - 1]
        points = [side.reshape(-1, 3) for side in sides]
        tips = [side[_outer_half(-np.linalg.norm(side - wrist, axis=1))] for side in points]
        backward = wrist - np.mean([(t.min(axis=0) + t.max(axis=0)) / 2 for t in tips], axis=0)
        if (length := np.linalg.norm(backward)) < 1e-6:
            raise NotApplicableError("has fingers that point nowhere")
        finger = model.body_weldid[subject.geoms.bodies[self._hand.fingers[0][0]]]
        while model.body_weldid[palm := model.body_parentid[finger]] != body:
            finger = palm
        axes = body_pose(self._rig.data, palm).rotation.T @ body_pose(self._rig.data, body).rotation
        nearest = max((*axes, *-axes), key=lambda axis: float(axis @ backward))
        return np.asarray(
            nearest if nearest @ backward > _SNAP_COSINE * length else backward / length
        )


def _outer_half(heights: Floats) -> Ints:
    return np.flatnonzero(heights <= (heights.min() + heights.max()) / 2)


def _below(edges: Floats, level: float) -> Floats:
    """Return the vertices that remain of the solids when all above z = `level` is cut off."""
    under = edges[..., 2] <= level
    origins, ends = edges[under[:, 0] != under[:, 1]].transpose(1, 0, 2)
    shares = (level - origins[:, 2]) / (ends[:, 2] - origins[:, 2])
    return np.concatenate([edges[under], origins + shares[:, None] * (ends - origins)])
