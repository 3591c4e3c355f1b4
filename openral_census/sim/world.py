"""A state's model, compiled once, from which any number of scenes can be taken."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import mujoco
import numpy as np

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Floats, Ints, Mask, as_vector
from openral_census.geometry.pose import Pose
from openral_census.geometry.rays import Pinhole
from openral_census.geometry.shapes import Kind
from openral_census.robot.kinematics import Drive, JointPositions
from openral_census.robot.model import Robot
from openral_census.scenes.binding import (
    Binding,
    bind_robot,
    is_movable,
    joint_ids,
    read_joints,
)
from openral_census.scenes.cameras import fields_of_view
from openral_census.scenes.couplings import Couplings
from openral_census.scenes.geoms import Geoms, read_flexes
from openral_census.scenes.linkage import FREE, HINGE, SLIDE, linkage_of
from openral_census.scenes.loading import awake, blaming, collecting_warnings, reset_data
from openral_census.scenes.recent import compiled_model, geoms_of
from openral_census.scenes.scene import Bodies, Linkage, Scene, SceneCamera, SceneJoint
from openral_census.scenes.sources.rows import OF_THE_MODEL, apply_row, fitted, warnings_of
from openral_census.scenes.sources.snapshot import start_row
from openral_census.scenes.state import State
from openral_census.sim.actuation import Actuation, read_actuation
from openral_census.sim.rig import Rig

# MuJoCo's cameras look down -z with y up.
_CAMERA_FROM_OPTICAL = np.diag([1.0, -1.0, -1.0])


@dataclass(frozen=True, eq=False)
class World:
    state: State
    model: mujoco.MjModel
    start: mujoco.MjData
    """The data at the start, before any step or action. It is never changed."""
    geoms: Geoms
    """The geoms at their start poses."""
    binding: Binding
    robot: Robot | None
    warnings: tuple[str, ...]

    def with_robot(self, robot: Robot) -> "World":
        with blaming(self.state):
            binding, guesses = bind_robot(self.model, self.start, self.geoms, robot)
        return replace(self, binding=binding, robot=robot, warnings=(*self.warnings, *guesses))

    def rig(self) -> Rig:
        """Return a private copy of the start state."""
        return Rig.copy_of(self.model, self.start)

    def base_in(self, rig: Rig) -> Pose:
        return rig.pose_of(self.binding.base_body) @ self.binding.body_from_base

    @cached_property
    def actuation(self) -> Actuation:
        return read_actuation(self.model, self.start, list(self.binding.joints.values()))

    def at(
        self, positions: JointPositions | None = None, odom_from_base: Pose | None = None
    ) -> Scene:
        """Return the scene with the robot's joints and base moved, and all else as at the start."""
        if not positions and odom_from_base is None:
            return self.scene_of(self.start)
        model, rig, data = self.model, self._rig, self._rig.data
        data.qpos[:] = self.start.qpos
        data.mocap_pos[:], data.mocap_quat[:] = self.start.mocap_pos, self.start.mocap_quat
        self.set_joints(data, positions or {})
        with (
            collecting_warnings() as warnings,
            awake(model),
            self._base_moved(rig, odom_from_base),
        ):
            rig.place()
            rig.place_the_rest()
            rig.collide()
            scene = self.scene_of(data)
        # The scene may lack a joint that the caller knows, and reading one back can round it.
        known = scene.joint_positions | dict(positions or {})
        return replace(scene, joint_positions=known, warnings=(*scene.warnings, *warnings))

    def joint_values(self, positions: JointPositions) -> dict[int, float]:
        """Return the positions that these readings give, by MuJoCo's joint id, with tied joints."""
        given, model = self._driven_by(positions), self.model
        self.couplings.pose(qpos := self.start.qpos.copy(), given)
        has_followed = (qpos != self.start.qpos)[model.jnt_qposadr]
        joints = np.flatnonzero(has_followed & np.isin(model.jnt_type, (HINGE, SLIDE))).tolist()
        return given | {joint: float(qpos[model.jnt_qposadr[joint]]) for joint in joints}

    def set_joints(self, data: mujoco.MjData, positions: JointPositions) -> bool:
        """Pose the joints and those that are tied to them. Return whether every tie is met."""
        return self.couplings.pose(data.qpos, self._driven_by(positions))

    @cached_property
    def couplings(self) -> Couplings:
        return Couplings(self.model, self.start, self.binding.base_body)

    def _driven_by(self, positions: JointPositions) -> dict[int, float]:
        return {
            joint: drive.position(positions[drive.joint.name])
            for joint, drive in self._drives
            if drive.joint.name in positions
        }

    def scene_of(self, data: mujoco.MjData, **of_an_episode: Any) -> Scene:
        """Return a scene copied from `data`, whose positions must have been computed."""
        model, binding = self.model, self.binding
        rotations, positions = data.xmat.reshape(-1, 3, 3).copy(), data.xpos.copy()
        cast = None
        if Kind.SDF in self.geoms.shapes.kinds:
            cast = partial(_cast_on_fields, model, copy.copy(data))
        return Scene(
            state=self.state,
            binding=binding,
            bodies=Bodies(self.body_names, *self._tree, rotations, positions),
            linkage=self._linkage_in(data),
            geoms=self.geoms if data is self.start else self.geoms.as_in(data),
            geom_names=self.geom_names,
            cameras=self.cameras_in(data),
            joints=self._joints_in(data),
            joint_positions=read_joints(model, data, self.robot, binding) if self.robot else {},
            contact_geoms=data.contact.geom.astype(np.int64).reshape(-1, 2),
            contact_gaps_m=data.contact.dist.copy(),
            warnings=self.warnings,
            flexes=read_flexes(model, data, self._arm_bodies),
            cast_on_fields=cast,
            **of_an_episode,
        )

    def cameras_in(self, data: mujoco.MjData) -> dict[str, SceneCamera]:
        rotations = data.cam_xmat.reshape(-1, 3, 3) @ _CAMERA_FROM_OPTICAL
        poses = map(Pose, rotations, data.cam_xpos.copy())
        return {
            name: SceneCamera(pose, fovy_deg, rigid_with)
            for (name, rigid_with), pose, fovy_deg in zip(
                self._cameras, poses, fields_of_view(self.model), strict=True
            )
        }

    @property
    def can_move_base(self) -> bool:
        """Whether the base can move. It cannot if the first joint is on the world body itself."""
        return bool(self.binding.robot_bodies[self.binding.base_body])

    @cached_property
    def body_names(self) -> list[str]:
        return _names(self.model, self.model.name_bodyadr)

    @cached_property
    def joint_names(self) -> list[str]:
        return list(joint_ids(self.model))

    @cached_property
    def geom_names(self) -> list[str]:
        return _names(self.model, self.model.name_geomadr)

    @cached_property
    def _cameras(self) -> list[tuple[str, int | None]]:
        """Each camera's name, and the body that it is fixed to."""
        model, fixed = self.model, int(mujoco.mjtCamLight.mjCAMLIGHT_FIXED)
        return [
            (
                name or f"camera #{at}",
                int(model.cam_bodyid[at]) if model.cam_mode[at] == fixed else None,
            )
            for at, name in enumerate(_names(model, model.name_camadr))
        ]

    @cached_property
    def _start_joints(self) -> dict[str, SceneJoint]:
        joints = self.binding.link_joints.items()
        return {link: _scene_joint(self.model, self.start, joint) for link, joint in joints}

    def _joints_in(self, data: mujoco.MjData) -> dict[str, SceneJoint]:
        ids = list(self.binding.link_joints.values())
        now = (data.xanchor[ids], data.xaxis[ids], data.qpos[self.model.jnt_qposadr[ids]])
        return {
            link: SceneJoint(joint.name, joint.slides, tuple(anchor), tuple(axis), at, joint.limits)
            for (link, joint), anchor, axis, at in zip(
                self._start_joints.items(), *(each.tolist() for each in now), strict=True
            )
        }

    @cached_property
    def _start_linkage(self) -> Linkage:
        return linkage_of(self.model, self.start)

    def _linkage_in(self, data: mujoco.MjData) -> Linkage:
        if self.model.neq and (data.eq_active != self.start.eq_active).any():
            return linkage_of(self.model, data)
        start, moved = self._start_linkage, (data.qpos - self.start.qpos)[self.model.jnt_qposadr]
        travels = start.travels - moved[:, None]
        now = {"anchors": data.xanchor.copy(), "axes": data.xaxis.copy(), "travels": travels}
        return Linkage(**vars(start) | now | {"moved": start.moved + moved})

    @cached_property
    def _tree(self) -> tuple[Ints, Ints]:
        """Each body's parent and weld. A mocap body is not fixed to the world."""
        model = self.model
        rides_a_mocap = (model.body_weldid == 0) & is_movable(model)
        welds = np.where(rides_a_mocap, model.body_rootid, model.body_weldid)
        return model.body_parentid.astype(np.int64), welds.astype(np.int64)

    @cached_property
    def _arm_bodies(self) -> Mask:
        """The moving links' bodies and all that they carry, in a scene with a flex."""
        moving = self.robot.model.moving_links if self.robot else ()
        bodies = np.zeros(self.model.nbody, np.bool_)
        of_links = self.binding.link_bodies
        bodies[[body for link, body in of_links.items() if link in moving]] = True
        for body, parent in enumerate(
            self.model.body_parentid.tolist() if self.model.nflex else ()
        ):
            bodies[body] |= bodies[parent]
        return bodies

    @cached_property
    def _drives(self) -> list[tuple[int, Drive]]:
        links = self.robot.kinematics.links if self.robot else {}
        bound = ((joint, links[link].drive) for link, joint in self.binding.link_joints.items())
        return [(joint, drive) for joint, drive in bound if drive]

    @cached_property
    def _rig(self) -> Rig:
        return self.rig()

    @contextmanager
    def _base_moved(self, rig: Rig, odom_from_base: Pose | None) -> Iterator[None]:
        """Move the whole robot by its topmost bodies, which works whatever joints the base has."""
        if odom_from_base is None:
            yield
            return
        model, data, binding = self.model, rig.data, self.binding
        if not self.can_move_base:
            raise InputError(
                f"{self.state.origin}: the robot's base is the world itself, "
                "so it cannot be moved; "
                "put the arm in a body of its own"
            )
        rig.place()
        motion = odom_from_base @ self.base_in(rig).inverse()
        as_compiled = model.body_pos.copy(), model.body_quat.copy()
        tops = binding.robot_bodies & ~binding.robot_bodies[model.body_parentid]
        for top in np.flatnonzero(tops).tolist():
            position, quaternion = _placement_of(model, data, top)
            parent = rig.pose_of(model.body_parentid[top])
            moved = (
                parent.inverse()
                @ motion
                @ parent
                @ Pose.from_quaternion(position.copy(), quaternion)
            )
            position[:], quaternion[:] = moved.translation, moved.quaternion_wxyz
        try:
            yield
        finally:
            model.body_pos[:], model.body_quat[:] = as_compiled


# `load_world`, or a stand-in that remembers its answer.
Loader = Callable[[State, Robot], World]


def load_world(state: State, robot: Robot | None = None) -> World:
    model, compile_warnings = compiled_model(state)
    given = start_row(state)
    with collecting_warnings() as warnings, blaming(state):
        row = fitted(given, model) if given else {}
        if any(name in row for name in OF_THE_MODEL):
            apply_row(row, OF_THE_MODEL, model := copy.copy(model))
        start = reset_data(model, state.keyframe, row, warnings)
    world = world_of(state, model, start, [*compile_warnings, *warnings, *warnings_of(state.rows)])
    return world.with_robot(robot) if robot else world


def world_of(
    state: State, model: mujoco.MjModel, start: mujoco.MjData, warnings: list[str]
) -> World:
    """Return a world with no robot bound. The positions of `start` must have been computed."""
    with blaming(state):
        geoms = geoms_of(model, start)
    if model.nflex:
        warnings = [
            *warnings,
            f"the scene's {model.nflex} flex object(s) are not mapped or measured, "
            "except for contact with a link",
        ]
    no_robot = Binding(np.zeros(model.nbody, np.bool_))
    return World(state, model, start, geoms, no_robot, None, tuple(dict.fromkeys(warnings)))


def _placement_of(model: mujoco.MjModel, data: mujoco.MjData, body: int) -> tuple[Floats, Floats]:
    """Return views of the position and the quaternion that place a body on its parent."""
    if (mocap := model.body_mocapid[body]) >= 0:
        return data.mocap_pos[mocap], data.mocap_quat[mocap]
    joint = model.body_jntadr[body]
    if joint >= 0 and int(model.jnt_type[joint]) == FREE:
        qpos = data.qpos[model.jnt_qposadr[joint] :]
        return qpos[:3], qpos[3:7]
    return model.body_pos[body], model.body_quat[body]


def _scene_joint(model: mujoco.MjModel, data: mujoco.MjData, joint: int) -> SceneJoint:
    lower, upper = model.jnt_range[joint].tolist()
    return SceneJoint(
        mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_JOINT, joint) or f"joint #{joint}",
        int(model.jnt_type[joint]) == SLIDE,
        as_vector(data.xanchor[joint]),
        as_vector(data.xaxis[joint]),
        float(data.qpos[model.jnt_qposadr[joint]]),
        (lower, upper) if model.jnt_limited[joint] else None,
    )


def _names(model: mujoco.MjModel, starts: Ints) -> list[str]:
    text = model.names
    return [text[start : text.index(0, start)].decode() for start in starts.tolist()]


def _cast_on_fields(
    model: mujoco.MjModel, data: mujoco.MjData, camera: Pinhole, geoms: Mask
) -> Floats:
    hit = np.zeros(1, np.int32)
    only_group_zero = np.array([1, 0, 0, 0, 0, 0], np.uint8)
    groups = model.geom_group.copy()
    model.geom_group[:] = ~geoms
    try:
        ranges = np.array(
            [
                mujoco.mj_ray(model, data, camera.origin, ray, only_group_zero, True, -1, hit)
                for ray in camera.directions.reshape(-1, 3)
            ]
        )
    finally:
        model.geom_group[:] = groups
    return np.where(ranges < 0, np.inf, ranges).reshape(camera.directions.shape[:2])
