"""Which geoms are each checked link's true geometry."""

from collections.abc import Mapping, Sequence
from itertools import product

import mujoco
import numpy as np

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Mask
from openral_census.geometry.convex import outside_by, separate
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Shape
from openral_census.robot.model import Robot
from openral_census.robot.shapes import LinkShape
from openral_census.scenes.geoms import Geoms


def find_link_geoms(
    model: mujoco.MjModel,
    geoms: Geoms,
    robot: Robot,
    bodies: Mapping[str, int],
    is_robot: Mask,
    placed: Sequence[tuple[LinkShape, Pose]],
) -> dict[str, list[int]]:
    """Return each link's geoms: its body's, and those of welded bodies that its shapes enclose.

    A link with no solid geom falls back on what is drawn. One that the scene lacks is left out.
    """
    parts = robot.simulation.unchecked_parts.values()
    taken = {bodies[link] for link in robot.model.links if link in bodies}
    named = {name for part in parts for name in part.bodies}
    loose = [
        b
        for b in np.flatnonzero(is_robot).tolist()
        if b not in taken and model.body(b).name not in named
    ]
    found = {}
    for link in robot.model.links:
        if (carrier := _carrier(robot, link, bodies)) is None:
            continue
        own = [bodies[link]] if link in bodies else []
        welded = [body for body in loose if model.body_weldid[body] == model.body_weldid[carrier]]
        shapes = [each.at(pose) for each, pose in placed if each.link == link]
        enclosed = [body for body in welded if _is_enclosed(geoms, body, shapes)]
        children = [body for body in welded if model.body_parentid[body] in own]
        # Failing those, a link that is bolted to a moving one may be drawn as a part of it.
        shared = [carrier] if robot.kinematics.joints_above(link) else []
        whole = own + enclosed + _other_fingers(model, robot, link, bodies, loose)
        choices = [whole, children] if own else [whole, children, shared]
        for usable, choice in product((geoms.solid, ~geoms.solid), choices):
            if len(chosen := np.flatnonzero(usable & np.isin(geoms.bodies, choice))):
                found[link] = chosen.tolist()
                break
        else:
            if shared:
                name = model.body(carrier).name or f"body #{carrier}"
                raise InputError(f"{link}: {name} has no solid geom, and none that is drawn")
    return found


def _other_fingers(
    model: mujoco.MjModel, robot: Robot, link: str, bodies: Mapping[str, int], loose: Sequence[int]
) -> list[int]:
    """Return the bodies of the other fingers that a gripper's single link stands for."""
    drive = robot.kinematics.links[link].drive
    if not (drive and drive.joint.role == "gripper" and link in bodies):
        return []
    welds = model.body_weldid
    carried_by = welds[model.body_parentid[welds]]
    of_links = welds[list(bodies.values())]
    return [
        b for b in loose if carried_by[b] == carried_by[bodies[link]] and welds[b] not in of_links
    ]


def _carrier(robot: Robot, name: str, bodies: Mapping[str, int]) -> int | None:
    """Return the link's body, or else the body of a link that it is fixed to."""
    for link in reversed(robot.kinematics.lineage(name)):
        if link.name in bodies:
            return bodies[link.name]
        if link.is_driven:
            return None
    return 0


def _is_enclosed(geoms: Geoms, body: int, shapes: Sequence[Shape]) -> bool:
    """Return whether a solid geom of the body has its centre in a shape, or holds a shape's."""
    own = np.flatnonzero(geoms.solid & (geoms.bodies == body))
    if any((outside_by(shape, geoms.shapes.positions[own]) <= 0).any() for shape in shapes):
        return True
    centres = [Shape(Kind.SPHERE, np.zeros(3), shape.frame_from_shape) for shape in shapes]
    return any(
        separate(at, geoms.shapes[geom]).lower_m == 0 for at in centres for geom in own.tolist()
    )
