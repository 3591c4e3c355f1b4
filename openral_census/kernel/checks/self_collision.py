"""The robot's shapes against each other. It needs no map, and uses hulls under every profile."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from openral_census.geometry.arrays import Floats, Ints, Mask
from openral_census.geometry.convex import separate
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Shape
from openral_census.kernel.shapes import PAIR_GAPS, PairGaps
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions


@dataclass(frozen=True)
class SelfCheck:
    """The pair with the least gap, which is None if every pair is allowed."""

    stops: bool
    pair: tuple[str, str] | None
    gap_m: float | None
    """The kernel's figure. Between boxes it is a bound on the distance, or on the depth."""
    margin_m: float


@dataclass(frozen=True, eq=False)
class _Pairs:
    shapes: Ints
    """(n, 2), in the kernel's order."""
    by_kinds: list[tuple[PairGaps, Ints, Ints]]
    """A function, the rows that it serves, and those rows' shapes."""
    have_hulls: Mask


def check_self(model: CollisionModel, positions: JointPositions) -> SelfCheck | None:
    """The robot's own, unless that passes and a carried object meets a link.

    None for a model that is not checked against itself.
    """
    own = None if model.allowed_pairs is None else least_pair(model.unladen, positions)
    if model.load and not (own and own.stops) and (carried := least_pair(model, positions)).stops:
        return carried
    return own


def model_for(model: CollisionModel, links: Iterable[str]) -> CollisionModel:
    """The one whose `pair_gaps` hold the pair of these links."""
    return model if any(link in model.payloads for link in links) else model.unladen


def margin_of(model: CollisionModel) -> float:
    """For its `pair_gaps`."""
    return model.load.margin_m if model.load else model.self_margin_m


def least_pair(model: CollisionModel, positions: JointPositions) -> SelfCheck:
    (pairs, gaps_m), margin_m = pair_gaps(model, positions), margin_of(model)
    if not len(pairs):
        return SelfCheck(False, None, None, margin_m)
    least = int(gaps_m.argmin())
    links = (model.shapes[number].link for number in pairs[least])
    first, second = sorted(links, key=lambda link: link not in model.payloads)
    gap_m = float(gaps_m[least])
    return SelfCheck(gap_m <= margin_m, (first, second), gap_m, margin_m)


def pair_gaps(model: CollisionModel, positions: JointPositions) -> tuple[Ints, Floats]:
    """Every pair of shapes that is not allowed, and the kernel's gap for it.

    Of a model that carries something, these are the pairs of an object and a link.
    """
    pairs, (rotations, centres) = _pairs_of(model), model.placements(positions)
    gaps_m = np.empty(len(pairs.shapes))
    for gaps_between, rows, shapes in pairs.by_kinds:
        gaps_m[rows] = gaps_between(shapes, rotations, centres, model.sizes)

    def hull(number: int) -> Shape:
        tight = model.shapes[number].tight
        assert tight is not None
        pose = Pose(rotations[number], centres[number])
        return Shape(Kind.MESH, model.sizes[number], pose, tight.hull)

    for at in np.flatnonzero(pairs.have_hulls & (gaps_m <= model.self_margin_m)):
        # Hulls that overlap have no distance, and the boxes' figure stays.
        if (apart_m := separate(*map(hull, pairs.shapes[at])).lower_m) > 0:
            gaps_m[at] = max(gaps_m[at], apart_m)
    return pairs.shapes, gaps_m


def checked_pairs(model: CollisionModel) -> Ints:
    """(n, 2) shapes. Where a box meets a capsule, the box is first."""
    return _pairs_of(model).shapes


@lru_cache(maxsize=16)
def _pairs_of(model: CollisionModel) -> _Pairs:
    """Each shape meets those of earlier kinds, and then the later ones of its own."""
    shapes, kinds = model.shapes, [each.shape.kind for each in model.shapes]
    found = [
        (a, b)
        for a, b in product(range(len(shapes)), repeat=2)
        if kinds[b] < kinds[a] or (kinds[b] == kinds[a] and a < b)
        if _is_checked(model, shapes[a].link, shapes[b].link)
    ]
    pairs, by_kinds = np.array(found, np.int64).reshape(-1, 2), []
    for both in dict.fromkeys((kinds[a], kinds[b]) for a, b in found):
        rows = np.flatnonzero([(kinds[a], kinds[b]) == both for a, b in found])
        by_kinds.append((PAIR_GAPS[both], rows, pairs[rows]))
    has_hull = np.array(
        [bool(each.tight and each.tight.hull and not model.load) for each in shapes]
    )
    return _Pairs(pairs, by_kinds, np.asarray(has_hull[pairs].all(axis=1)))


def _is_checked(model: CollisionModel, *links: str) -> bool:
    if model.load is None:
        return not model.allows(*links)
    carried = [model.payloads[link] for link in links if link in model.payloads]
    return len(carried) == 1 and {carried[0].link, *carried[0].touch_links}.isdisjoint(links)
