"""A hull's vertices sorted by direction, so that the furthest along one is found among a few."""

from itertools import product

import numpy as np

from openral_census.geometry.arrays import Floats, Ints, Vector, compiled

# Directions are binned on a cube map, with this many squares along each side of a face.
_SQUARES = 8
DIRECTION_BINS = 6 * _SQUARES**2
_ROUNDING_M = 1e-12


def sort_by_direction(vertices: Floats) -> tuple[Floats, Ints]:
    """Return the candidate support vertices of each bin in turn, and where each bin starts."""
    along = _corners() @ vertices.T
    is_candidate = np.ones((DIRECTION_BINS, len(vertices)), np.bool_)
    for rivals in (*along.argmax(axis=2).T, along.sum(axis=1).argmax(axis=1)):
        # A vertex that one rival beats at all four corners is beaten between them too.
        of_rivals = np.take_along_axis(along, rivals[:, None, None], axis=2)
        is_candidate &= (along >= of_rivals - _ROUNDING_M).any(axis=1)
    starts = np.concatenate([[0], is_candidate.sum(axis=1).cumsum()])
    return vertices[is_candidate.nonzero()[1]], starts


@compiled
def direction_bin(direction: Vector) -> int:
    x, y, z = direction
    face, out, across, up = 0, x, y, z
    if abs(y) > abs(out):
        face, out, across, up = 2, y, z, x
    if abs(z) > abs(out):
        face, out, across, up = 4, z, x, y
    stretch = _SQUARES / 2 / abs(out)
    first = max(min(int(across * stretch + _SQUARES / 2), _SQUARES - 1), 0)
    second = max(min(int(up * stretch + _SQUARES / 2), _SQUARES - 1), 0)
    return ((face + int(out < 0)) * _SQUARES + first) * _SQUARES + second


def _corners() -> Floats:
    """Return the four corner directions of each bin, indexed [bin, corner, 3]."""
    steps = np.indices((_SQUARES, _SQUARES, 2, 2)).reshape(4, -1)
    on_face = (steps[:2] + steps[2:]).T * 2 / _SQUARES - 1
    faces = [
        np.roll(np.column_stack([np.full(len(on_face), sign), on_face]), axis, axis=1)
        for axis, sign in product(range(3), (1, -1))
    ]
    return np.reshape(faces, (DIRECTION_BINS, 4, 3))
