"""Which of a model's joints and bodies are the manifest's robot."""

from dataclasses import dataclass

import mujoco
import numpy as np

from openral_census.errors import InputError, unknown_name
from openral_census.geometry.arrays import Mask
from openral_census.robot.model import Robot

_ONE_VALUED_JOINTS = (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE))


@dataclass(frozen=True, eq=False)
class Binding:
    """MuJoCo ids by manifest name."""

    joints: dict[str, int]
    link_bodies: dict[str, int]
    base_body: int
    robot_bodies: Mask


def names_of(model: mujoco.MjModel, kind: mujoco.mjtObj, count: int) -> dict[str, int]:
    names = (mujoco.mj_id2name(model, kind, index) for index in range(count))
    return {name: index for index, name in enumerate(names) if name}


def look_up(what: str, name: str, ids: dict[str, int]) -> int:
    if name not in ids:
        raise InputError(unknown_name(what, name, ids))
    return ids[name]


def bind_robot(model: mujoco.MjModel, robot: Robot) -> Binding:
    bodies = names_of(model, mujoco.mjtObj.mjOBJ_BODY, model.nbody)
    joints = _bind_joints(model, robot)
    moved_by = {
        joint.child_link: int(model.jnt_bodyid[joints[joint.name]])
        for joint in robot.manifest.joints
        if joint.name in joints and not robot.is_base(joint)
    }
    names = robot.simulation
    if names.base_body is not None:
        base_body = look_up("base body", names.base_body, bodies)
    elif robot.base_frame in bodies or not moved_by:
        base_body = look_up("base body", robot.base_frame, bodies)
    else:
        base_body = int(model.body_parentid[min(moved_by.values())])
    moved_by[robot.base_frame] = base_body

    link_bodies = {}
    for link in (box.link for box in robot.boxes):
        if link in moved_by and link not in names.link_bodies:
            link_bodies[link] = moved_by[link]
        else:
            link_bodies[link] = look_up("link body", names.link_bodies.get(link, link), bodies)
        if link_bodies[link] == 0:
            raise InputError(f"{link} is the world body; give it a body of its own")
    robot_bodies = _robot_bodies(model, [base_body, *link_bodies.values()], bodies, robot)
    return Binding(joints, link_bodies, base_body, robot_bodies)


def solid_bodies_above_base(model: mujoco.MjModel, binding: Binding) -> list[str]:
    solid = set(model.geom_bodyid[(model.geom_contype | model.geom_conaffinity) != 0].tolist())
    names, body = [], binding.base_body
    while body := int(model.body_parentid[body]):
        if body in solid and binding.robot_bodies[body]:
            names.append(model.body(body).name or f"body #{body}")
    return names


def _bind_joints(model: mujoco.MjModel, robot: Robot) -> dict[str, int]:
    """Every arm joint, and those of the base and the gripper that the model has."""
    in_model = names_of(model, mujoco.mjtObj.mjOBJ_JOINT, model.njnt)
    joints = {}
    for joint in robot.manifest.joints:
        name = joint.sim_joint_name or joint.name
        if name in in_model or joint in robot.arm_joints:
            joints[joint.name] = look_up("joint", name, in_model)
            if int(model.jnt_type[joints[joint.name]]) not in _ONE_VALUED_JOINTS:
                raise InputError(f"joint {name!r} is neither a hinge nor a slide")
    return joints


def _robot_bodies(
    model: mujoco.MjModel, known: list[int], bodies: dict[str, int], robot: Robot
) -> Mask:
    """The prefixed and known bodies with all below them; without prefixes, their whole tree."""
    prefixes = robot.simulation.body_prefixes
    is_robot = np.zeros(model.nbody, np.bool_)
    is_robot[known if prefixes else model.body_rootid[known]] = True
    is_robot[[body for name, body in bodies.items() if name.startswith(prefixes)]] = True
    is_robot[0] = False
    for body, parent in enumerate(model.body_parentid.tolist()):
        is_robot[body] |= is_robot[parent]
    return is_robot
