"""A robot as its model gives it, before any shape is fitted."""

import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy  # Its submodules load on first use, which spares a plain run half a second.
from numpy.typing import ArrayLike

from openral_census.base.tables import listed
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Shape

Entry = dict[str, Any]

STANDING = "these stand on the ground or on a mount, which would stop them, so they get no shape"
MERELY_DRAWN = "these are only drawn, as markers or as covers of a solid link, so they get no shape"

_PLACES = 9
_WHEEL = re.compile("wheel|caster|castor|roller", re.IGNORECASE)


@dataclass(frozen=True, eq=False, kw_only=True)
class Outline:
    """A robot's joints and geoms. Each list of entries is the manifest key of the same name."""

    name: str
    base_frame: str
    joints: list[Entry]
    fixed_attachments: list[Entry]
    mimic_joints: list[Entry] = field(default_factory=list)
    geoms: dict[str, list[Shape]]
    """The geoms of each link that gets shapes, in the link's frame."""
    drawn_only: list[str] = field(default_factory=list)
    """The links whose `geoms` are visual, since they have no solid ones."""
    may_meet: dict[frozenset[str], str] = field(default_factory=dict)
    """The pairs of links that the model itself lets overlap, each with its reason."""
    simulation: Entry = field(default_factory=dict)
    choices: list[str]
    may_meet_at_zero: dict[frozenset[str], str] = field(default_factory=dict)
    """Pairs of links that are allowed if they overlap with the joints at zero, with the reason."""


def rounded(values: ArrayLike, places: int = _PLACES) -> list[float]:
    return list((np.round(np.asarray(values, np.float64), places) + 0.0).tolist())


def xyz_rpy(pose: Pose) -> list[float]:
    """Return a pose as xyz and rpy. scipy's angles stay exact at the common pitch of 90°."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Gimbal lock")
        angles = scipy.spatial.transform.Rotation.from_matrix(pose.rotation).as_euler("xyz")
    return rounded([*pose.translation, *angles])


def attachment(name: str, parent: str, child: str, parent_from_child: Pose) -> Entry:
    origin = xyz_rpy(parent_from_child)
    return {
        "name": name,
        "parent_link": parent,
        "child_link": child,
        "origin_xyz": origin[:3],
        "origin_rpy": origin[3:],
    }


def unused_name(wanted: str, taken: Collection[str]) -> str:
    while wanted in taken:
        wanted += "_"
    return wanted


def is_named_as_wheel(*names: str) -> bool:
    return any(map(_WHEEL.search, names))


def named_groups(groups: Mapping[str, Sequence[str]]) -> list[str]:
    """Return a line for each reason that has any names."""
    return [f"{why}: {listed(names)}" for why, names in groups.items() if names]
