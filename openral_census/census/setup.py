"""The robot and the profile that a census is taken with."""

from dataclasses import dataclass
from pathlib import Path

from openral_census.profile import DEFAULT_PROFILE, Profile, load_profile
from openral_census.robot.manifest import DepthSensor
from openral_census.robot.model import Robot, load_robot


@dataclass(frozen=True, eq=False)
class Setup:
    robot: Robot
    profile: Profile

    @property
    def sensor(self) -> DepthSensor:
        return self.robot.depth_sensor(self.profile.sensor.name)


def load_setup(robot: str | Path | None = None, profile: str | Path | None = None) -> Setup:
    return Setup(load_robot(robot), load_profile(profile or DEFAULT_PROFILE))
