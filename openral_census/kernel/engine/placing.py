"""Where a row of joints puts each shape, and whether the grid reaches it there."""

import math

from openral_census.geometry.arrays import (
    Floats,
    Vector,
    absolute,
    add,
    as_variable,
    dot,
    inlined,
    inner,
    rotate_back,
    row,
    scale,
    subtract,
)
from openral_census.geometry.convex import Core
from openral_census.geometry.shapes import Kind
from openral_census.kernel.engine.primitives import primitive_gap
from openral_census.kernel.engine.tables import Scratch, Tables

_MESH, _BOX = as_variable(int(Kind.MESH)), as_variable(int(Kind.BOX))
_NO_CAPSULE = as_variable(False)


@inlined
def place(tables: Tables, scratch: Scratch, readings: Floats) -> bool:
    """Place every shape by forward kinematics. Return False if a reading cannot be used."""
    for column in range(len(tables.joints)):
        joint, reading = tables.joints[column], readings[column]
        if not (joint["lower"] <= reading <= joint["upper"] and math.isfinite(reading)):
            return False
    for number in range(len(tables.shapes) + 1, len(tables.frames)):
        frame = tables.frames[number]
        position = _physical(tables, frame["column"], readings[frame["column"]])
        position = position * frame["multiplier"] + frame["offset"]
        if frame["slides"]:
            _mount(tables, scratch, number, 1.0, 0.0, position)
        else:
            _mount(tables, scratch, number, math.cos(position), math.sin(position), 0.0)
    for number in range(len(tables.shapes)):
        _mount(tables, scratch, number, 1.0, 0.0, 0.0)
    return True


@inlined
def _mount(
    tables: Tables, scratch: Scratch, frame: int, cosine: float, sine: float, slid: float
) -> None:
    parent, mount = tables.frames[frame]["parent"], tables.mounts[frame]
    first, second, third, (a, b, c) = row(mount, 0), row(mount, 1), row(mount, 2), row(mount, 3)
    above, at, rotation = (
        scratch.rotations[parent],
        scratch.centres[parent],
        scratch.rotations[frame],
    )
    centre = scratch.centres[frame]
    for i in range(3):
        u, v, w = row(above, i)
        x, y, z = add(add(scale(first, u), scale(second, v)), scale(third, w))
        centre[i] = at[i] + u * a + v * b + w * c + z * slid
        rotation[i, 0], rotation[i, 1] = x * cosine + y * sine, y * cosine - x * sine
        rotation[i, 2] = z


@inlined
def _physical(tables: Tables, column: int, reading: float) -> float:
    """Convert a reading to a physical position, as `Joint.physical` does."""
    start, end = tables.joints[column]["curve_start"], tables.joints[column]["curve_end"]
    if start == end:
        return reading
    curve = tables.curves
    position: float = curve[start, 1]
    for point in range(start + 1, end):
        if reading >= curve[point, 0]:
            position = curve[point, 1]
        elif reading > curve[point - 1, 0]:
            share = (reading - curve[point - 1, 0]) / (curve[point, 0] - curve[point - 1, 0])
            position += share * (curve[point, 1] - position)
    return position


@inlined
def is_out_of_grid(tables: Tables, scratch: Scratch, shape: int) -> bool:
    """Return whether this shape's link moves, and none of its shapes meets the kernel's grid."""
    shapes, coverage = tables.shapes, tables.coverage
    if not shapes[shape]["must_be_in_grid"]:
        return False
    x, y, z = rotate_back(coverage, subtract(row(scratch.centres, shape), row(coverage, 3)))
    if abs(x) <= coverage[4, 0] and abs(y) <= coverage[4, 1] and abs(z) <= coverage[4, 2]:
        return False
    for other in range(len(shapes)):
        if shapes[other]["link"] == shapes[shape]["link"] and meets_grid(tables, scratch, other):
            return False
    return True


@inner
def meets_grid(tables: Tables, scratch: Scratch, shape: int) -> bool:
    coverage = tables.coverage
    offset = subtract(row(scratch.centres, shape), row(coverage, 3))
    is_capsule = tables.shapes[shape]["is_capsule"] != 0
    placed = (scratch.rotations[shape], row(tables.sizes[shape], 0), is_capsule)
    return primitive_gap((coverage, row(coverage, 4), _NO_CAPSULE), placed, offset, 0.0) <= 0.0


@inlined
def leaves_grid(tables: Tables, scratch: Scratch, shape: int) -> bool:
    """Return whether any part of this shape is outside the kernel's grid."""
    coverage, rotation = tables.coverage, scratch.rotations[shape]
    half, radius_m = core_of(tables, shape)
    offset = subtract(row(scratch.centres, shape), row(coverage, 3))
    for axis in range(3):
        along = (coverage[0, axis], coverage[1, axis], coverage[2, axis])
        reach_m = radius_m + dot(absolute(rotate_back(rotation, along)), half)
        if abs(dot(along, offset)) + reach_m > coverage[4, axis]:
            return True
    return False


@inlined
def core_of(tables: Tables, shape: int) -> tuple[Vector, float]:
    """Return a shape as a box's half-extents and a radius by which that box is padded."""
    size = row(tables.sizes[shape], 0)
    if tables.shapes[shape]["is_capsule"]:
        return (0.0, 0.0, size[1]), size[0]
    return size, 0.0


@inlined
def hull_core(tables: Tables, scratch: Scratch, shape: int) -> Core:
    rotation, centre, starts = (
        scratch.rotations[shape],
        scratch.centres[shape],
        tables.hull_starts[shape],
    )
    return _MESH, scratch.cell_half, rotation, centre, tables.hull_vertices, starts


@inlined
def cell_core(tables: Tables, scratch: Scratch, middle: Vector) -> Core:
    rotation, centre = scratch.rotations[len(tables.frames)], scratch.centres[len(tables.frames)]
    centre[0], centre[1], centre[2] = middle
    return _BOX, scratch.cell_half, rotation, centre, tables.hull_vertices, tables.hull_starts[0]
