"""A Panda on a base, with each link a rounded block inside its manifest box.

Joints, bodies and the camera carry the names that RoboCasa gives them.
"""

import math
from itertools import product
from xml.etree.ElementTree import Element

import numpy as np

from openral_census.geometry.arrays import Floats
from openral_census.robot.model import Robot
from openral_census.robot.shapes import LinkShape
from openral_census.scenes.sources.kitchens.mjcf import add, add_geom, add_slab

MOUNT_HEIGHT_M = 0.7
_FACE_SLOP_M = 0.0002


def link_vertices(box: LinkShape) -> Floats:
    """Return a tapered eight-sided bar along the box's z axis, in the link's frame."""
    angles = np.arange(8) * math.pi / 4
    rings = [(0.55, -1.0), (1.0, -0.7), (1.0, 0.7), (0.55, 1.0)]
    unit = [(r * math.cos(a), r * math.sin(a), z) for (r, z), a in product(rings, angles)]
    return box.link_from_shape.apply(np.array(unit) * (box.shape.size - _FACE_SLOP_M))


def add_panda(world: Element, assets: Element, robot: Robot) -> None:
    """Add the robot. Its `qpos` is the manifest's joints in order."""
    base = add(world, "body", name="mobilebase0_base")
    add(base, "inertial", pos=(0, 0, 0.2), mass=60, diaginertia=(2, 2, 2))
    links = robot.kinematics.links
    drives = [link.drive for link in links.values() if link.drive and not link.is_driven]
    for drive, kind, axis in zip(drives, ("slide", "slide", "hinge"), np.eye(3), strict=True):
        add(base, "joint", name=drive.sim_names[0], type=kind, axis=axis, frictionloss=250)
    chassis = add(base, "body", name="mobilebase0_wheeled_base")
    add_slab(chassis, (-0.55, 0.05), (-0.25, 0.25), (0.002, 0.38))
    support = add(base, "body", name=robot.simulation.base_body, pos=(0, 0, MOUNT_HEIGHT_M))
    add_geom(support, "cylinder", pos=(-0.07, 0, -0.16), size=(0.11, 0.16))
    add(
        support,
        "camera",
        name=robot.sensors[0].camera,
        pos=(-0.5, 0.35, 1.05),
        xyaxes=(-0.2, -0.98, 0, 0.52, -0.11, 0.85),
    )
    body = add(support, "body", name="robot0_link0")
    add_geom(body, "cylinder", pos=(-0.02, 0, 0.065), size=(0.065, 0.065), contype=0)
    for number, box in enumerate(robot.model.shapes, 1):
        name = f"robot0_link{number}"
        link = links[box.link]
        assert link.drive is not None
        origin = link.parent_from_link
        body = add(body, "body", name=name, pos=origin.translation, quat=origin.quaternion_wxyz)
        add(body, "joint", name=link.drive.sim_names[0], range=link.drive.joint.limits, armature=1)
        add(assets, "mesh", name=name, vertex=link_vertices(box))
        # The rough links would touch each other, so they collide with the world alone.
        add_geom(body, "mesh", mesh=name, contype=0)
    _add_gripper(body)


def _add_gripper(wrist: Element) -> None:
    hand = add(wrist, "body", name="gripper0_right_right_gripper", pos=(0, 0, 0.107))
    hand.set("euler", f"0 0 {-math.pi / 4:.6f}")
    add_geom(hand, "box", pos=(0, 0, 0.03), size=(0.018, 0.08, 0.03), contype=0)
    for side, sign in (("left", 1), ("right", -1)):
        finger = add(hand, "body", name=f"gripper0_right_{side}finger", pos=(0, 0, 0.085))
        add_geom(finger, "box", pos=(0, sign * 0.02, 0), size=(0.009, 0.007, 0.025), contype=0)
        if side == "left":
            add(finger, "joint", name="gripper0_right_finger_joint1", type="slide", axis=(0, 1, 0))
