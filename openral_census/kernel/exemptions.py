"""A declared grasp, and the exemptions that it gives a hand."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from openral_census.geometry.arrays import Ints, Mask
from openral_census.geometry.grid import Lattice
from openral_census.robot.payload import Payload, Primitive


@dataclass(frozen=True)
class Region:
    """A box in the base frame, and when it was measured."""

    box: Primitive
    measured_ns: int


@dataclass(frozen=True, kw_only=True)
class Grasp:
    target: str
    links: tuple[str, ...]
    stamp_ns: int
    timeout_s: float
    object_id: str = ""
    """The object that it will attach. Empty means whichever the hand attaches."""
    region: Region | None = None
    workspace: Region | None = None


@dataclass(frozen=True)
class Exemption:
    """A box in which these links do not trip on a cell, if the cell's centre is inside."""

    kind: Literal["grasp", "workspace"]
    links: tuple[str, ...]
    box: Primitive


def of_link(exemptions: Sequence[Exemption], link: str) -> tuple[Exemption, ...]:
    return tuple(each for each in exemptions if link in each.links)


def of_payload(exemptions: Sequence[Exemption], payload: Payload) -> tuple[Exemption, ...]:
    """Return the exemptions that a carried object shares with its hand: a workspace's."""
    return tuple(each for each in of_link(exemptions, payload.link) if each.kind == "workspace")


def without_the_workspace(exemptions: Sequence[Exemption]) -> tuple[Exemption, ...]:
    return tuple(each for each in exemptions if each.kind != "workspace")


def exempt_cells(exemptions: Sequence[Exemption], lattice: Lattice, cells: Ints) -> Mask:
    is_exempt = np.zeros(len(cells), np.bool_)
    for each in exemptions:
        is_exempt |= each.box.holds(lattice.centres_in_base(cells))
    return is_exempt
