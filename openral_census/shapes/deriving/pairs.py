"""The links that are allowed to meet, each pair with its reason."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np

from openral_census.kernel.self_gaps import self_gaps
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions
from openral_census.robot.reach import physical_range
from openral_census.shapes.deriving.grippers import movers_of

Pair = tuple[str, str]

_ROUNDS, _POSES_PER_ROUND = 10, 20
# MoveIt's setup assistant draws the line at the same share.
_NEARLY_EVERY_POSE = 0.95


def allowed_pairs(
    model: CollisionModel, hands: Mapping[str, str], may_meet: Mapping[frozenset[str], str]
) -> dict[Pair, str]:
    """Return the pairs of links that may meet, each with its reason.

    `hands` gives each finger's hand, and `may_meet` the pairs that the robot's model allows. No
    start state is consulted, so none can excuse its own collision.
    """
    pairs = list(combinations(model.links, 2))
    chains = {link: movers_of(model.kinematics, link) for link in model.links}
    # What moves each link; an empty string for the base.
    movers = {link: chain[-1] if chain else "" for link, chain in chains.items()}
    carriers = {
        link: next((up for up in reversed(["", *chain][:-1]) if up in movers.values()), None)
        for link, chain in chains.items()
    }
    reasons = {}
    for first, second in pairs:
        if movers[first] == movers[second]:
            reasons[first, second] = "fixed to each other"
        elif movers[first] == carriers[second] or movers[second] == carriers[first]:
            reasons[first, second] = "neighbours"
        elif hands.get(first, movers[first]) == hands.get(second, movers[second]):
            reasons[first, second] = "parts of one gripper, which closes on itself"
        elif reason := may_meet.get(frozenset((first, second))):
            reasons[first, second] = reason
    reasons |= _nearly_always_overlapping(model, [pair for pair in pairs if pair not in reasons])
    return {pair: reasons[pair] for pair in pairs if pair in reasons}


def overlapping(model: CollisionModel, positions: JointPositions) -> set[frozenset[str]]:
    """Return the pairs of links on which the kernel's self check trips."""
    gaps = self_gaps(model, positions)
    return {frozenset(gaps.links_of(pair)) for pair in np.flatnonzero(gaps.gaps_m <= 0).tolist()}


def checking_only(model: CollisionModel, pairs: Iterable[Pair]) -> CollisionModel:
    every = frozenset(map(frozenset, combinations(model.links, 2)))
    return replace(model, allowed_pairs=every - set(map(frozenset, pairs)))


def _nearly_always_overlapping(model: CollisionModel, pairs: list[Pair]) -> dict[Pair, str]:
    random = np.random.default_rng(0)
    total = _ROUNDS * _POSES_PER_ROUND
    lower, upper = np.reshape([physical_range(joint) for joint in model.joints], (-1, 2)).T
    names = [joint.name for joint in model.joints]
    counts = Counter[frozenset[str]]()
    for done in range(_POSES_PER_ROUND, total + 1, _POSES_PER_ROUND):
        if not pairs:
            break
        checked = checking_only(model, pairs)
        for values in random.uniform(lower, upper, (_POSES_PER_ROUND, len(names))):
            counts.update(overlapping(checked, dict(zip(names, values, strict=True))))
        needed = total * _NEARLY_EVERY_POSE - (total - done)
        pairs = [pair for pair in pairs if counts[frozenset(pair)] >= needed]
    return {
        pair: f"their shapes overlap in {counts[frozenset(pair)]} of {total} random poses"
        for pair in pairs
    }
