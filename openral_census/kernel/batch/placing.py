"""Where a row of joints puts each shape, and whether the grid reaches it there."""

import math

from openral_census.geometry.arrays import (
    Floats,
    Vector,
    add,
    inlined,
    inner,
    rotate_back,
    row,
    scale,
    subtract,
)
from openral_census.geometry.convex import Core
from openral_census.geometry.segments import segment_ends, segment_to_box_directly
from openral_census.geometry.shapes import Kind
from openral_census.kernel.batch.tables import Room, Tables
from openral_census.kernel.shapes.box import box_to_box

_MESH, _BOX = int(Kind.MESH), int(Kind.BOX)


@inlined
def prepare(tables: Tables, room: Room) -> None:
    """Fill in the frames that no joint moves: the grid's own, and a cell's."""
    for frame in (len(tables.shapes), len(tables.frames)):
        for i in range(3):
            room.centres[frame, i] = 0.0
            room.cell_half[i] = tables.cell_m / 2
            for j in range(3):
                room.rotations[frame, i, j] = 1.0 if i == j else 0.0


@inlined
def place(tables: Tables, room: Room, readings: Floats) -> bool:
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
            _mount(tables, room, number, 1.0, 0.0, position)
        else:
            _mount(tables, room, number, math.cos(position), math.sin(position), 0.0)
    for number in range(len(tables.shapes)):
        _mount(tables, room, number, 1.0, 0.0, 0.0)
    return True


@inlined
def _mount(tables: Tables, room: Room, frame: int, cosine: float, sine: float, slid: float) -> None:
    parent, mount = tables.frames[frame]["parent"], tables.mounts[frame]
    first, second, third, (a, b, c) = row(mount, 0), row(mount, 1), row(mount, 2), row(mount, 3)
    above, at, rotation = room.rotations[parent], room.centres[parent], room.rotations[frame]
    centre = room.centres[frame]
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
def is_out_of_grid(tables: Tables, room: Room, shape: int) -> bool:
    """Return whether this shape's link moves, and none of its shapes meets the kernel's grid."""
    shapes, coverage = tables.shapes, tables.coverage
    if not shapes[shape]["must_be_in_grid"]:
        return False
    x, y, z = rotate_back(coverage, subtract(row(room.centres, shape), row(coverage, 3)))
    if abs(x) <= coverage[4, 0] and abs(y) <= coverage[4, 1] and abs(z) <= coverage[4, 2]:
        return False
    for other in range(len(shapes)):
        if shapes[other]["link"] == shapes[shape]["link"] and meets_grid(tables, room, other):
            return False
    return True


@inner
def meets_grid(tables: Tables, room: Room, shape: int) -> bool:
    coverage = tables.coverage
    size = row(tables.sizes[shape], 0)
    offset = subtract(row(room.centres, shape), row(coverage, 3))
    half = row(coverage, 4)
    if tables.shapes[shape]["is_capsule"]:
        return box_to_capsule(coverage, half, room.rotations[shape], size, offset) <= 0.0
    return box_to_box(coverage, half, room.rotations[shape], size, offset, 0.0) <= 0.0


@inner
def box_to_capsule(
    box: Floats, half: Vector, capsule: Floats, size: Vector, offset: Vector
) -> float:
    """Return the gap from a box to a capsule, given their rotations and their centres' offset."""
    start, end = segment_ends(capsule, offset, size[1])
    return segment_to_box_directly(rotate_back(box, start), rotate_back(box, end), half) - size[0]


@inlined
def hull_core(tables: Tables, room: Room, shape: int) -> Core:
    rotation, centre, starts = room.rotations[shape], room.centres[shape], tables.hull_starts[shape]
    return _MESH, room.cell_half, rotation, centre, tables.hull_vertices, starts


@inlined
def cell_core(tables: Tables, room: Room, middle: Vector) -> Core:
    rotation, centre = room.rotations[len(tables.frames)], room.centres[len(tables.frames)]
    centre[0], centre[1], centre[2] = middle
    return _BOX, room.cell_half, rotation, centre, tables.hull_vertices, tables.hull_starts[0]
