"""The named arm configurations that a sweep checks."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import yaml

from openral_census.base.errors import InputError
from openral_census.base.files.packaged import config_folder
from openral_census.geometry.arrays import Floats
from openral_census.robot.model import Robot


def named_poses(
    robot: Robot, names: Sequence[str], given: Mapping[str, Sequence[float]]
) -> dict[str, Floats]:
    """Return joint positions by name: all zeros, the robot's packaged poses, and those given.

    Joints are in the manifest's order.
    """
    count = len(names)
    for name, positions in given.items():
        if len(positions) != count or not all(map(math.isfinite, positions)):
            raise InputError(
                f"pose {name!r}: expected {count} finite positions, for {', '.join(names)}"
            )
    packaged = yaml.safe_load((config_folder() / "poses.yaml").read_bytes()).get(robot.name, {})
    poses = {"zeros": [0.0] * count, **packaged, **given}
    return {
        name: np.array(positions, np.float64)
        for name, positions in poses.items()
        if len(positions) == count
    }
