"""Points on a shape's surface, no further apart than a given spacing, edges included.

A shape has one fixed set of samples per spacing. A region only chooses among them.
"""

import math
from collections.abc import Iterator

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    add,
    as_vector,
    compiled,
    highest,
    inner,
    lowest,
    put,
    rotate_back,
    subtract,
    vector,
)
from openral_census.geometry.patches import (
    ROUNDING,
    Region,
    box_patches,
    corners_of,
    count_rows,
    placement_of,
    sample_at,
    sample_row,
)
from openral_census.geometry.rings import rings_of, sweep_rings
from openral_census.geometry.shapes import Kind, Shape, Shapes

NO_TRIANGLES = np.empty((0, 3, 3))
# Room for this many samples spares most shapes a second sweep.
_USUAL_SAMPLES = 8192

# A shape for compiled code that samples it: kind, size, rotation, position and a mesh's triangles.
Skin = tuple[int, Floats, Floats, Floats, Floats]


def skin_of(shape: Shape) -> Skin:
    pose = shape.frame_from_shape
    triangles = NO_TRIANGLES if shape.mesh is None else shape.mesh.triangles
    return int(shape.kind), shape.size, pose.rotation, pose.translation, triangles


def sample_surface(shape: Shape, spacing_m: float, lower: Floats, upper: Floats) -> Floats:
    """Return the shape's (n, 3) samples inside an axis-aligned region of its parent frame."""
    return sample_skin(skin_of(shape), spacing_m, (as_vector(lower), as_vector(upper)))


def sample_region(
    shapes: Shapes, spacing_m: float, lower: Floats, upper: Floats
) -> Iterator[tuple[int, Floats]]:
    """Yield the index and the samples of each shape that has samples in the region."""
    for index in shapes.reaching(lower, upper).tolist():
        if len(samples := sample_surface(shapes[index], spacing_m, lower, upper)):
            yield index, samples


@compiled
def sample_skin(skin: Skin, spacing_m: float, region: Region) -> Floats:
    kind, size, rotation, translation, _ = skin
    lower, upper = _in_own_frame(region, rotation, translation)
    padding = (ROUNDING, ROUNDING, ROUNDING)
    own_region = subtract(lower, padding), add(upper, padding)
    patches, rings = patches_of(skin, spacing_m, region), np.empty((0, 3))
    if Kind.SPHERE.value <= kind <= Kind.CYLINDER.value:
        rings = rings_of(kind, size, spacing_m)
    room = _USUAL_SAMPLES
    while True:
        points = np.empty((room, 3))
        count = _sweep_patches(patches, spacing_m, rotation, translation, region, points)
        count += sweep_rings(rings, spacing_m, rotation, translation, region, own_region, points)
        if count <= room:
            return points if count == room else points[:count].copy()
        room = count


@compiled
def patches_of(skin: Skin, spacing_m: float, region: Region) -> Floats:
    """Return a shape's flat pieces, in its own frame. A round shape has none."""
    kind, size, rotation, translation, patches = skin
    if kind == Kind.BOX.value:
        patches = np.empty((6, 4, 3))
        box_patches(size, patches)
    elif kind == Kind.PLANE.value:
        patches = np.empty((1, 4, 3))
        _span_with_plane(_in_own_frame(region, rotation, translation), spacing_m, patches[0])
    return patches


@inner
def _in_own_frame(region: Region, rotation: Floats, translation: Floats) -> Region:
    """Return the least box in the shape's frame that holds the region.

    Its last bit can move a plane's samples, and so decide the cells of a plane on a cell's face.
    """
    shift = rotate_back(rotation, vector(translation))
    lower, upper = (math.inf, math.inf, math.inf), (-math.inf, -math.inf, -math.inf)
    for corner in range(8):
        point = (region[corner & 1][0], region[corner >> 1 & 1][1], region[corner >> 2][2])
        own = subtract(rotate_back(rotation, point), shift)
        lower, upper = lowest(lower, own), highest(upper, own)
    return lower, upper


@inner
def _span_with_plane(own_region: Region, spacing_m: float, patch: Floats) -> None:
    """Make a patch of the plane that spans the region, as MuJoCo collides planes as endless."""
    lower, upper = own_region
    for corner in range(4):
        x = math.ceil(upper[0] / spacing_m) if corner & 1 else math.floor(lower[0] / spacing_m)
        y = math.ceil(upper[1] / spacing_m) if corner & 2 else math.floor(lower[1] / spacing_m)
        put(patch, corner, (x * spacing_m, y * spacing_m, 0.0))


@inner
def _sweep_patches(
    patches: Floats,
    spacing_m: float,
    rotation: Floats,
    translation: Floats,
    region: Region,
    points: Floats,
) -> int:
    """Count the samples in the region, and put as many as there is room for in `points`."""
    count = 0
    placement = placement_of(rotation, translation)
    for patch in range(len(patches)):
        corners = corners_of(patches[patch])
        rows = count_rows(corners, spacing_m, placement, region)
        for number in range(rows):
            start, step, first, end = sample_row(
                corners, number, rows, spacing_m, placement, region
            )
            for index in range(first, min(end, first + len(points) - count)):
                put(points, count + index - first, sample_at(start, step, index))
            count += end - first
    return count
