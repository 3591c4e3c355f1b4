"""The built-in kitchens: seeded demonstration scenes that need no download."""

import math
from functools import cache
from random import Random
from xml.etree.ElementTree import Element, tostring

import numpy as np

from openral_census.geometry.pose import Pose
from openral_census.robot.sources.manifest import load_robot
from openral_census.scenes.sources.kitchens import fixtures
from openral_census.scenes.sources.kitchens.mjcf import add
from openral_census.scenes.sources.kitchens.panda import MOUNT_HEIGHT_M, add_panda, link_vertices
from openral_census.scenes.state import State

KITCHENS: dict[str, fixtures.Furnisher] = {
    "demo_fridge": fixtures.add_fridge,
    "demo_drawers": fixtures.add_drawers,
    "demo_cabinet": fixtures.add_cabinet,
    "demo_sink": fixtures.add_sink,
}
_SEED = 1
# One for each layout, from a collision to ample room, so that every class of stop occurs.
_CLEARANCES_MM = (-4, 0.3, 5, 12, 20, 28, 36, 44, 52, 60, 70, 80, 95, 130, 160)
_ARM_AT_RESET = (0.0, -1.03, 0.0, -2.3, 0.0, 1.5, 0.7)


def kitchen_states(name: str) -> list[State]:
    return [State(name, layout, seed=_SEED) for layout in range(1, len(_CLEARANCES_MM) + 1)]


@cache
def kitchen_mjcf(name: str, layout: int) -> str:
    """Return one layout as MJCF, with a `reset` keyframe."""
    robot = load_robot()
    random = Random(f"{name} {layout} {_SEED}")
    arm = [position + random.uniform(-0.02, 0.02) for position in _ARM_AT_RESET]
    x, y = random.uniform(1, 3), random.uniform(-3, -1)
    yaw = random.choice((0, 90, 180, -90, 30)) * math.pi / 180
    links = robot.kinematics.base_from_links(robot.name_positions(arm))
    vertices = np.concatenate([links[b.link].apply(link_vertices(b)) for b in robot.model.shapes])

    root = Element("mujoco", model=f"{name}_L{layout:02d}")
    add(root, "compiler", angle="radian", autolimits="true")
    assets, world = add(root, "asset"), add(root, "worldbody")
    add_panda(world, assets, robot)
    heading = Pose.from_xyz_rpy((x, y, 0), (0, 0, yaw))
    room = add(world, "body", name="room", pos=heading.translation, quat=heading.quaternion_wxyz)
    vertices[:, 2] += MOUNT_HEIGHT_M
    site = fixtures.KitchenSite(room, vertices, _CLEARANCES_MM[layout - 1] / 1000, random)
    fixtures.add_room(site)
    KITCHENS[name](site)
    add(add(root, "keyframe"), "key", name="reset", qpos=(x, y, yaw, *arm, 0.0))
    return tostring(root, encoding="unicode")
