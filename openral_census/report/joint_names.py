"""Formats joint positions for both `fix` and `sweep`."""

import shlex
from collections.abc import Mapping, Sequence

from openral_census.base.tables import Table
from openral_census.records.joint_name import JointName

LEGEND = (
    "Joints have the manifest's names, and count from their own zero; "
    "axes are in the scene's world frame, at the start."
)


def table(
    joints: Sequence[JointName], start: Mapping[str, float], moved: Mapping[str, float], label: str
) -> Table:
    rows = [
        (
            joint.name,
            joint.scene_name,
            ", ".join(f"{round(part, 2) + 0.0:g}" for part in joint.axis_in_world),
            joint.unit,
            f"{start[joint.name]:+.4f}",
            f"{moved[joint.name]:+.4f}",
        )
        for joint in joints
    ]
    return Table(("joint", "in the scene", "axis", "unit", "start", label), rows)


def as_option(positions: Mapping[str, float]) -> str:
    return f"--joints {shlex.quote(as_list(positions))}"


def as_list(positions: Mapping[str, float]) -> str:
    """Return the value of `check --joints`, unrounded, as rounding can break a joint limit."""
    return ",".join(f"{name}={at!r}" for name, at in positions.items())
