"""A loaded scene with its robot put where a deployment says that it is."""

from collections.abc import Mapping
from dataclasses import replace

import mujoco

from openral_census.geometry.pose import Pose
from openral_census.scenes.geoms import read_geoms
from openral_census.scenes.scene import Scene, collecting_warnings


def pose_robot(scene: Scene, positions: Mapping[str, float], odom_from_base: Pose | None) -> Scene:
    """Everything else stays as it was at reset. The scene passed in must not be used again."""
    model, data = scene.model, scene.data
    for name, position in positions.items():
        if name in scene.binding.joints:
            data.qpos[model.jnt_qposadr[scene.binding.joints[name]]] = position
    mujoco.mj_kinematics(model, data)
    if odom_from_base is not None and scene.binding.robot_bodies[scene.binding.base_body]:
        _move_whole_robot(scene, odom_from_base @ scene.odom_from_base.inverse())
    with collecting_warnings() as warnings:
        mujoco.mj_fwdPosition(model, data)
    return replace(scene, geoms=read_geoms(model, data), warnings=(*scene.warnings, *warnings))


def _move_whole_robot(scene: Scene, motion: Pose) -> None:
    """By its topmost body, which works whatever joints the base has."""
    model, top = scene.model, scene.binding.base_body
    while scene.binding.robot_bodies[model.body_parentid[top]]:
        top = int(model.body_parentid[top])
    first_joint = model.body_jntadr[top]
    is_free = first_joint >= 0 and int(model.jnt_type[first_joint]) == int(
        mujoco.mjtJoint.mjJNT_FREE
    )
    if is_free:
        qpos = scene.data.qpos[model.jnt_qposadr[first_joint] :]
        position, quaternion = qpos[:3], qpos[3:7]
    else:
        position, quaternion = model.body_pos[top], model.body_quat[top]
    parent = scene.odom_from_body(int(model.body_parentid[top]))
    moved = parent.inverse() @ motion @ parent @ Pose.from_quaternion(position.copy(), quaternion)
    position[:], quaternion[:] = moved.translation, moved.quaternion_wxyz
