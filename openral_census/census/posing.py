"""A state with the robot where the user puts it."""

import math
from collections.abc import Mapping, Sequence

from openral_census.base.errors import InputError
from openral_census.census.assessment import Assessment, assess_scene
from openral_census.census.setup import Setup
from openral_census.geometry.pose import Pose
from openral_census.scenes.state import State
from openral_census.sim.cached import open_scene
from openral_census.sim.world import load_world

# A yaw beyond a whole turn is taken to be in degrees.
_MAX_YAW_RAD = math.tau + 0.1

GivenJoints = Sequence[float] | Mapping[str, float]


def assess_state(
    state: State,
    setup: Setup,
    joints: GivenJoints | None = None,
    base: Sequence[float] | None = None,
) -> Assessment:
    """Assess a state, with any given joints and base moved. `base` is in the scene's frame."""
    if joints is None and base is None:
        return assess_scene(open_scene(state, setup.robot), setup)
    positions = None if joints is None else setup.robot.name_positions(joints)
    odom_from_base = base_pose_of(base)
    world = load_world(state, setup.robot)
    if positions and not world.set_joints(world.rig().data, positions):
        raise InputError(
            f"joints: these pull apart an equality or a tendon of {state.origin}, so the robot "
            "cannot take this pose; give only the joints that drive, by name, and the rest follow"
        )
    return assess_scene(world.at(positions, odom_from_base), setup)


def base_pose_of(base: Sequence[float] | None) -> Pose | None:
    """Validate a user's x, y, z and yaw, and return them as a pose."""
    if base is None:
        return None
    if len(base) != 4 or not all(abs(value) < 1e9 for value in base):
        raise InputError(f"base: expected four finite numbers, X,Y,Z,YAW, not {list(base)}")
    if abs(base[3]) > _MAX_YAW_RAD:
        raise InputError(
            f"base: the yaw {base[3]:g} is outside its limits [-6.28, 6.28] rad; is it in degrees?"
        )
    return Pose.from_xyz_rpy(base[:3], (0.0, 0.0, base[3]))
