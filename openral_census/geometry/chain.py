"""Forward kinematics of a tree of frames."""

import math
from dataclasses import dataclass

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Ints,
    compiled_uncounted,
    cross,
    dot,
    inner,
    put,
    row,
)
from openral_census.geometry.pose import Pose


@dataclass(frozen=True)
class Frame:
    """A frame at `parent_from_frame`, then rotated about or slid along a unit axis."""

    parent: int
    """The index of an earlier frame, or -1 for the frame that poses are given in."""
    parent_from_frame: Pose
    axis: Floats | None = None
    slides: bool = False
    column: int = -1
    """The joint's position is `multiplier * values[column] + offset`. Column -1 reads as 0."""
    multiplier: float = 1.0
    offset: float = 0.0


# Each frame's parent, kind and column; its rotation; translation; axis; and multiplier and offset.
ChainArrays = tuple[Ints, Floats, Floats, Floats, Floats]


class Chain:
    def __init__(self, frames: list[Frame]) -> None:
        self.arrays: ChainArrays = (
            np.array([(f.parent, f.slides, f.column) for f in frames], np.int64),
            np.array([frame.parent_from_frame.rotation for frame in frames]),
            np.array([frame.parent_from_frame.translation for frame in frames]),
            np.array([np.zeros(3) if f.axis is None else f.axis for f in frames]),
            np.array([(frame.multiplier, frame.offset) for frame in frames], np.float64),
        )

    def poses(self, values: Floats) -> tuple[Floats, Floats]:
        """Return each frame's rotation and translation at these joint values."""
        rotations, translations = self.many_poses(values[None])
        return rotations[0], translations[0]

    def many_poses(self, values: Floats) -> tuple[Floats, Floats]:
        """Return each frame's rotation and translation for each row of joint values."""
        rotations, translations = (np.empty((len(values), *own.shape)) for own in self.arrays[1:3])
        _forward(self.arrays, np.ascontiguousarray(values), rotations, translations)
        return rotations, translations


@compiled_uncounted
def _forward(chain: ChainArrays, values: Floats, rotations: Floats, translations: Floats) -> None:
    for index in range(len(values)):
        place_frames(chain, values[index], rotations[index], translations[index])


@inner
def place_frames(
    chain: ChainArrays, values: Floats, rotations: Floats, translations: Floats
) -> None:
    """Write each frame's rotation and translation at these joint values."""
    tree, own_rotations, own_translations, axes, gains = chain
    for frame in range(len(tree)):
        parent, slides, column = tree[frame, 0], tree[frame, 1], tree[frame, 2]
        rotation, own = rotations[frame], own_rotations[frame]
        axis = row(axes, frame)
        position = gains[frame, 1]
        if column >= 0:
            position += values[column] * gains[frame, 0]
        for i in range(3):
            if parent >= 0:
                above = row(rotations[parent], i)
                translations[frame, i] = dot(above, row(own_translations, frame))
                translations[frame, i] += translations[parent, i]
                for j in range(3):
                    rotation[i, j] = dot(above, (own[0, j], own[1, j], own[2, j]))
            else:
                put(rotation, i, row(own, i))
                translations[frame, i] = own_translations[frame, i]
            along = row(rotation, i)
            if slides:
                translations[frame, i] += dot(along, axis) * position
            elif position != 0.0:
                # Rodrigues' formula, a row at a time.
                cosine = math.cos(position)
                sine = math.sin(position)
                across = cross(along, axis)
                on_axis = dot(along, axis) * (1.0 - cosine)
                for j in range(3):
                    rotation[i, j] = along[j] * cosine + across[j] * sine + axis[j] * on_axis
