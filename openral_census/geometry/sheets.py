"""Surface samples without listing them: a box's face is one row, however many samples it has.

A sheet is the points `first + i * along + j * across`. Its row holds those three vectors, then
the greatest i and j, and a zero. A lone point is a sheet with no steps.
"""

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Vector,
    absolute,
    add,
    compiled,
    inlined,
    put,
    row,
    scale,
    subtract,
)
from openral_census.geometry.patches import Region, corners_of, count_rows, placement_of, whole_row
from openral_census.geometry.sampling import Skin, patches_of, sample_skin, skin_of
from openral_census.geometry.shapes import Kind, Shapes

FIRST, ALONG, ACROSS, LAST = range(4)
# An inclusive range of a sheet's points: the least and greatest i, then those of j.
Span = tuple[float, float, float, float]


def sheets_of_points(points: Floats) -> Floats:
    sheets = np.zeros((len(points), 4, 3))
    sheets[:, FIRST] = points
    return sheets


def sheets_in_region(shapes: Shapes, spacing_m: float, region: Region) -> Floats:
    """Return sheets whose points inside the region are those of `sample_region`."""
    faces, points = [], [np.empty((0, 3))]
    for index in shapes.reaching(*np.array(region)).tolist():
        skin = skin_of(shapes[index])
        if skin[0] in (Kind.BOX, Kind.PLANE):
            faces.append(_faces(skin, spacing_m, region))
        else:
            points.append(sample_skin(skin, spacing_m, region))
    return np.concatenate([*faces, sheets_of_points(np.concatenate(points))])


@compiled
def _faces(skin: Skin, spacing_m: float, region: Region) -> Floats:
    patches, placement = patches_of(skin, spacing_m, region), placement_of(skin[2], skin[3])
    sheets = np.empty((len(patches), 4, 3))
    count = 0
    for patch in patches:
        corners = corners_of(patch)
        rows = count_rows(corners, spacing_m, placement, region)
        if rows:
            first, along, steps = whole_row(corners, 0, rows, spacing_m, placement)
            across = subtract(whole_row(corners, rows - 1, rows, spacing_m, placement)[0], first)
            put(sheets[count], FIRST, first)
            put(sheets[count], ALONG, along)
            put(sheets[count], ACROSS, scale(across, 1.0 / max(rows - 1, 1)))
            put(sheets[count], LAST, (float(steps), rows - 1.0, 0.0))
            count += 1
    return sheets[:count]


@inlined
def whole_span(sheet: Floats) -> Span:
    return 0.0, sheet[LAST, 0], 0.0, sheet[LAST, 1]


@inlined
def rectangle_of(sheet: Floats, span: Span) -> tuple[Vector, Vector, Vector]:
    """Return the middle of a span's points, and the vectors from there to two of its sides."""
    along, across = row(sheet, ALONG), row(sheet, ACROSS)
    offset = add(scale(along, (span[0] + span[1]) / 2), scale(across, (span[2] + span[3]) / 2))
    halves = scale(along, (span[1] - span[0]) / 2), scale(across, (span[3] - span[2]) / 2)
    return add(row(sheet, FIRST), offset), halves[0], halves[1]


@inlined
def bounds_of_span(sheet: Floats, span: Span) -> Region:
    middle, along, across = rectangle_of(sheet, span)
    half = add(absolute(along), absolute(across))
    return subtract(middle, half), add(middle, half)
