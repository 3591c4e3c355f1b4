"""Recognising a gripper by how a model's links branch, where no manifest names it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

MAX_FINGER_LENGTH_M = 0.25
_JAW_WORDS = re.compile("finger|jaw|claw", re.IGNORECASE)


@dataclass(frozen=True)
class Branch:
    """A link that moves on another moving link, with all that it carries."""

    name: str
    joint: str
    length_m: float
    """The distance from its joint to its furthest shape."""
    carries_a_joint: bool


def are_fingers(branches: Sequence[Branch]) -> bool:
    """Return whether a link's branches are several and short, or one that is named as a jaw."""
    if any(branch.length_m > MAX_FINGER_LENGTH_M for branch in branches):
        return False
    if len(branches) != 1:
        return bool(branches)
    (only,) = branches
    is_named = _JAW_WORDS.search(f"{only.name} {only.joint}") or "gripper" in only.joint.lower()
    return bool(is_named) and not only.carries_a_joint
