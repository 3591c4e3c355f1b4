"""Keeps an episode's poses and the places of its events, so that its view can be moved in time."""

from collections.abc import Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from openral_census.geometry.arrays import Floats
from openral_census.geometry.pose import Pose
from openral_census.kernel.verdict import Verdict
from openral_census.records.encounters import Encounter
from openral_census.records.view import Track
from openral_census.robot.shapes import LinkShape
from openral_census.scenes.scene import Scene

# With these limits, neither the memory nor the file grows with an episode's length.
_MOST_POSTURES = 128
MOST_EVENTS = 40
_STILL = 1e-4

Placed = tuple[Floats, Floats]
"""A rotation and a position in `odom`."""


@dataclass(frozen=True, eq=False, slots=True)
class Posture:
    """Where the scene's bodies and the kernel's shapes are at one instant, in `odom`."""

    bodies: Placed
    link_shapes: Sequence[LinkShape]
    shapes: Placed

    @staticmethod
    def of(scene: Scene, verdict: Verdict) -> "Posture":
        base = scene.odom_from_base
        rotations, centres = verdict.model.placements(scene.joint_positions)
        return Posture(
            (scene.bodies.rotations, scene.bodies.positions),
            verdict.model.shapes,
            (base.rotation @ rotations, base.apply(centres)),
        )


@dataclass(frozen=True, eq=False)
class FilmedEvent:
    number: int
    """The event's index in the course's `events`."""
    encounter: Encounter
    odom_from_base: Pose
    posture: Posture


class Film:
    """Keeps evenly spaced steps of an episode, its last step, and the start of its first events."""

    def __init__(self) -> None:
        self.postures: dict[int, Posture] = {}
        self.events: list[FilmedEvent] = []
        self._stride = 1

    def add_step(self, step: int, scene: Scene, verdict: Verdict) -> None:
        if (step - 1) % self._stride:
            self.postures.pop(step - 1, None)
        if len(self.postures) >= _MOST_POSTURES:
            self._stride *= 2
            self.postures = {n: each for n, each in self.postures.items() if n % self._stride == 0}
        self.postures[step] = Posture.of(scene, verdict)

    def add_event(self, number: int, found: Encounter, scene: Scene, verdict: Verdict) -> None:
        posture = Posture.of(scene, verdict)
        self.events.append(FilmedEvent(number, found, scene.odom_from_base, posture))


def track_of(
    poses: Sequence[Placed | None], drawn: Placed, pivot: Floats, view_from_odom: Pose
) -> Track | None:
    """Return the moves that take a thing from where it is drawn to each pose, or None if it stays.

    `pivot` is a point of the thing as drawn, in `odom`. A near pivot keeps rounding errors small.
    """
    axes, moves = view_from_odom.rotation, np.zeros((len(poses), 7))
    for move, pose in zip(moves, poses, strict=True):
        if pose is not None:
            turn = pose[0] @ drawn[0].T
            move[:3] = axes @ (turn @ (pivot - drawn[1]) + pose[1] - pivot)
            mujoco.mju_mat2Quat(move[3:], (axes @ turn @ axes.T).ravel())
    if np.abs(moves - [0, 0, 0, 1, 0, 0, 0]).max() < _STILL:
        return None
    rows = np.hstack([(moves[:, :3] * 1000).round(1), moves[:, 3:].round(4)]) + 0.0
    x, y, z = (view_from_odom.apply(pivot) * 1000).round(1).tolist()
    kept = zip(rows.tolist(), poses, strict=True)
    return Track((x, y, z), [None if pose is None else row for row, pose in kept])
