"""Forward kinematics of a tree of frames."""

import math
from dataclasses import dataclass

import numpy as np

from openral_census.geometry.arrays import Floats, Ints, compiled, cross, dot, row
from openral_census.geometry.pose import Pose


@dataclass(frozen=True)
class Frame:
    """At `parent_from_frame`, then turned about or slid along a unit axis by its position."""

    parent: int
    """An earlier frame, or -1 for the one that poses are given in."""
    parent_from_frame: Pose
    axis: Floats | None = None
    slides: bool = False


class Chain:
    def __init__(self, frames: list[Frame]) -> None:
        self._parents = np.array([frame.parent for frame in frames], np.int64)
        self._slides = np.array([frame.slides for frame in frames], np.int64)
        self._axes = np.array([np.zeros(3) if f.axis is None else f.axis for f in frames])
        self._rotations = np.array([frame.parent_from_frame.rotation for frame in frames])
        self._translations = np.array([frame.parent_from_frame.translation for frame in frames])

    def poses(self, positions: Floats) -> tuple[Floats, Floats]:
        """Each frame's rotation and translation. Those without an axis must have position 0."""
        placed = (self._rotations, self._translations)
        return _forward(self._parents, *placed, self._axes, self._slides, positions)


@compiled
def _forward(
    parents: Ints,
    own_rotations: Floats,
    own_translations: Floats,
    axes: Floats,
    slides: Ints,
    positions: Floats,
) -> tuple[Floats, Floats]:
    rotations, translations = own_rotations.copy(), own_translations.copy()
    for frame, parent in enumerate(parents):
        rotation, own = rotations[frame], own_rotations[frame]
        axis, position = row(axes, frame), positions[frame]
        for i in range(3):
            if parent >= 0:
                above = row(rotations[parent], i)
                translations[frame, i] = dot(above, row(own_translations, frame))
                translations[frame, i] += translations[parent, i]
                for j in range(3):
                    rotation[i, j] = dot(above, (own[0, j], own[1, j], own[2, j]))
            along = row(rotation, i)
            if slides[frame]:
                translations[frame, i] += dot(along, axis) * position
            elif position != 0.0:
                # Rodrigues' formula, a row at a time.
                cosine, sine, across = math.cos(position), math.sin(position), cross(along, axis)
                on_axis = dot(along, axis) * (1.0 - cosine)
                for j in range(3):
                    rotation[i, j] = along[j] * cosine + across[j] * sine + axis[j] * on_axis
    return rotations, translations
