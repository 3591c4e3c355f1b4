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
    """The self-collision result: the pair with the least gap, or None if all pairs are allowed."""

    stops: bool
    pair: tuple[str, str] | None
    gap_m: float | None
    """The kernel's figure. Between boxes it is a bound on the distance, or on the depth."""
    margin_m: float


@dataclass(frozen=True, eq=False)
class _Pairs:
    shapes: Ints
    """The (n, 2) shape indices, in the kernel's order."""
    by_kinds: list[tuple[PairGaps, Ints, Ints]]
    """For each pair of kinds: its gap function, its rows in `shapes`, and those rows' values."""
    have_hulls: Mask


def check_self(model: CollisionModel, positions: JointPositions) -> SelfCheck | None:
    """Return the robot's self check or, if that passes, a carried object's stop against a link.

    Return None if the model is not checked against itself and no carried object stops it.
    """
    own = None if model.allowed_pairs is None else least_pair(model.unladen, positions)
    if model.load and not (own and own.stops) and (carried := least_pair(model, positions)).stops:
        return carried
    return own


def model_for(model: CollisionModel, links: Iterable[str]) -> CollisionModel:
    """Return the model, with or without its payloads, whose `pair_gaps` covers these links."""
    return model if any(link in model.payloads for link in links) else model.unladen


def margin_of(model: CollisionModel) -> float:
    """Return the margin that applies to the model's `pair_gaps`."""
    return model.load.margin_m if model.load else model.self_margin_m


def least_pair(model: CollisionModel, positions: JointPositions) -> SelfCheck:
    pairs, gaps_m = pair_gaps(model, positions)
    margin_m = margin_of(model)
    if not len(pairs):
        return SelfCheck(False, None, None, margin_m)
    least = int(gaps_m.argmin())
    links = (model.shapes[number].link for number in pairs[least])
    first, second = sorted(links, key=lambda link: link not in model.payloads)
    gap_m = float(gaps_m[least])
    return SelfCheck(gap_m <= margin_m, (first, second), gap_m, margin_m)


def pair_gaps(model: CollisionModel, positions: JointPositions) -> tuple[Ints, Floats]:
    """Return every pair of shapes that is not allowed to meet, and the kernel's gap for each.

    For a model with payloads, these are the pairs of a carried object and a link.
    """
    pairs = _pairs_of(model)
    rotations, centres = model.placements(positions)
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
    """Return the (n, 2) indices of the checked shapes. A box comes before a capsule."""
    return _pairs_of(model).shapes


@lru_cache(maxsize=16)
def _pairs_of(model: CollisionModel) -> _Pairs:
    """Pair each shape with those of earlier kinds, and then with the later ones of its own."""
    shapes = model.shapes
    kinds = [each.shape.kind for each in model.shapes]
    found = [
        (a, b)
        for a, b in product(range(len(shapes)), repeat=2)
        if kinds[b] < kinds[a] or (kinds[b] == kinds[a] and a < b)
        if _is_checked(model, shapes[a].link, shapes[b].link)
    ]
    pairs = np.array(found, np.int64).reshape(-1, 2)
    by_kinds = []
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
