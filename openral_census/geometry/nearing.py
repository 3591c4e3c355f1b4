"""Which pairs of moving solids are near each other, and how far they can close in one step."""

import math
from typing import NamedTuple

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Ints,
    Mask,
    Vector,
    absolute,
    add,
    compiled,
    dot,
    highest,
    inlined,
    length,
    lowest,
    row,
    scale,
    subtract,
)
from openral_census.geometry.convex import SIMPLEX_SHAPE, Core, gap_within
from openral_census.geometry.shapes import Kind, Shapes, gap_between_bounds

# A field's solid part may reach beyond its mesh.
_FIELD_BOX_SCALE = 1.5


class Solids(NamedTuple):
    """Shapes as convex cores. A height field or a distance field stands as a box round it."""

    kinds: Ints
    sizes: Floats
    half_extents: Floats
    bodies: Ints
    vertices: Floats
    spans: Ints
    """Where each shape's vertices begin and end."""

    @staticmethod
    def of(shapes: Shapes, bodies: Ints, needed: Mask) -> "Solids":
        half_extents = shapes.half_extents.copy()
        half_extents[shapes.kinds == Kind.SDF] *= _FIELD_BOX_SCALE
        is_a_field = np.isin(shapes.kinds, (Kind.SDF, Kind.HEIGHT_FIELD))
        spans, hulls, end = np.zeros((len(shapes), 2), np.int64), {}, 0
        for index in np.flatnonzero(needed & (shapes.kinds == Kind.MESH)).tolist():
            mesh = shapes.meshes[index]
            assert mesh is not None
            if mesh.hull not in hulls:
                hulls[mesh.hull] = end, (end := end + len(mesh.hull.vertices))
            spans[index] = hulls[mesh.hull]
        return Solids(
            np.where(is_a_field, Kind.BOX, shapes.kinds),
            np.where(is_a_field[:, None], half_extents, shapes.sizes),
            half_extents,
            bodies,
            np.concatenate([np.empty((0, 3)), *(hull.vertices for hull in hulls)]),
            spans,
        )


class StepTravel(NamedTuple):
    """How far each body moves on its parent in one step."""

    parents: Ints
    slides_m: Floats
    """The length of its origin's path."""
    turns_rad: Floats
    origins: Floats
    """Where it is at the end of the step."""


@compiled
def pairs_in_reach(
    solids: Solids,
    rotations: Floats,
    positions: Floats,
    own: Ints,
    others: Ints,
    is_tested: Mask,
    travel: StepTravel,
    within_m: float,
) -> tuple[Ints, Floats]:
    """Return the pairs that may have been this near during a step, at whose end they are posed.

    `is_tested` is indexed by place in `own` and by shape. With each pair come its gap, and a bound
    on how far it can close.
    """
    reaches = np.empty((len(own), 2, 3))
    lower, upper = (math.inf, math.inf, math.inf), (-math.inf, -math.inf, -math.inf)
    for place, shape in enumerate(own):
        low, high = _swept_bounds(solids, rotations, positions, travel, shape)
        for axis in range(3):
            reaches[place, 0, axis], reaches[place, 1, axis] = low[axis], high[axis]
        lower, upper = lowest(lower, low), highest(upper, high)
    pairs, figures_m = np.empty((64, 2), np.int64), np.empty((64, 2))
    simplex, unsorted, count = np.zeros(SIMPLEX_SHAPE), np.empty(0, np.int64), 0
    for other in others:
        low, high = _swept_bounds(solids, rotations, positions, travel, other)
        if gap_between_bounds(low, high, lower, upper) > within_m:
            continue
        for place, shape in enumerate(own):
            box = reaches[place]
            is_near = gap_between_bounds(low, high, row(box, 0), row(box, 1)) <= within_m
            if not (is_near and is_tested[place, other]):
                continue
            shared = _shared_body(travel.parents, solids.bodies[shape], solids.bodies[other])
            closing_m = _path_m(solids, positions, travel, shape, shared)
            closing_m += _path_m(solids, positions, travel, other, shared)
            first = _core(solids, rotations, positions, shape, unsorted)
            second = _core(solids, rotations, positions, other, unsorted)
            gap_m = gap_within(first, second, closing_m + within_m, simplex)
            if gap_m <= closing_m + within_m:
                if count == len(pairs):
                    pairs = np.concatenate((pairs, pairs))
                    figures_m = np.concatenate((figures_m, figures_m))
                pairs[count, 0], pairs[count, 1] = shape, other
                figures_m[count, 0], figures_m[count, 1] = gap_m, closing_m
                count += 1
    return pairs[:count], figures_m[:count]


@compiled
def gaps_of_pairs(solids: Solids, rotations: Floats, positions: Floats, pairs: Ints) -> Floats:
    gaps_m = np.empty(len(pairs))
    simplex, unsorted = np.zeros(SIMPLEX_SHAPE), np.empty(0, np.int64)
    for pair in range(len(pairs)):
        first = _core(solids, rotations, positions, pairs[pair, 0], unsorted)
        second = _core(solids, rotations, positions, pairs[pair, 1], unsorted)
        gaps_m[pair] = gap_within(first, second, math.inf, simplex)
    return gaps_m


@compiled
def _core(solids: Solids, rotations: Floats, positions: Floats, shape: int, starts: Ints) -> Core:
    vertices = solids.vertices[solids.spans[shape, 0] : solids.spans[shape, 1]]
    placed = rotations[shape], positions[shape]
    return solids.kinds[shape], solids.sizes[shape], placed[0], placed[1], vertices, starts


@inlined
def _swept_bounds(
    solids: Solids, rotations: Floats, positions: Floats, travel: StepTravel, shape: int
) -> tuple[Vector, Vector]:
    half, turn = row(solids.half_extents, shape), rotations[shape]
    reach = (
        dot(absolute(row(turn, 0)), half),
        dot(absolute(row(turn, 1)), half),
        dot(absolute(row(turn, 2)), half),
    )
    reach = add(reach, scale((1.0, 1.0, 1.0), _path_m(solids, positions, travel, shape, 0)))
    return subtract(row(positions, shape), reach), add(row(positions, shape), reach)


@inlined
def _path_m(solids: Solids, positions: Floats, travel: StepTravel, shape: int, above: int) -> float:
    """Return a bound on the path of any point of a shape, as seen from a body above it."""
    body, at = solids.bodies[shape], row(positions, shape)
    lever_m, path_m = length(row(solids.half_extents, shape)), 0.0
    while body != above:
        origin = row(travel.origins, body)
        lever_m += length(subtract(at, origin))
        path_m += travel.slides_m[body] + travel.turns_rad[body] * lever_m
        lever_m += travel.slides_m[body]
        body, at = travel.parents[body], origin
    return path_m


@inlined
def _shared_body(parents: Ints, first: int, second: int) -> int:
    """Return the lowest body that carries both."""
    while first:
        body = second
        while body and body != first:
            body = parents[body]
        if body:
            break
        first = parents[first]
    return first
