"""The outline of the robot in a MuJoCo model."""

from itertools import combinations
from typing import Any

import mujoco
import numpy as np
from transforms3d.axangles import axangle2mat

from openral_census.base.tables import listed
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Mesh, Shape
from openral_census.scenes.binding import bodies_below, body_ids, body_pose, joint_ids, lineage
from openral_census.scenes.geoms import alphas, solid_geoms
from openral_census.scenes.linkage import excluded_bodies, is_a_telescope, tied_bodies
from openral_census.shapes.deriving.finding import SLIDE, FoundRobot, joints_of
from openral_census.shapes.deriving.mounting import Mounting
from openral_census.shapes.deriving.outline import (
    MERELY_DRAWN,
    STANDING,
    Entry,
    Outline,
    attachment,
    named_groups,
    rounded,
    unused_name,
    xyz_rpy,
)

_FAINT = 0.5


def outline_of_model(
    model: mujoco.MjModel, data: mujoco.MjData, found: FoundRobot, mounting: Mounting
) -> Outline:
    chain = _LinkGatherer(model, mounting)
    names = chain.body_names
    base_body = mounting.base_body
    chain.add_base_joints()
    base_from_odom = (body_pose(data, base_body) @ mounting.body_from_base).inverse()
    for body in mounting.first_bodies:
        if mounting.floats:
            chain.add(body, chain.base_frame, Pose())
        else:
            base_from_holder = base_from_odom @ body_pose(data, model.body_parentid[body])
            chain.add(body, chain.base_frame, base_from_holder @ _parent_from_body(model, body))

    roots = [names[body] for body in mounting.root_bodies]
    targets = [names[body] for body in _drawn_targets(model, data, mounting)]
    simulation: dict[str, Any] = {"root_bodies": roots + targets, "base_body": names[base_body]}
    if mounting.is_free:
        simulation["base_is_free"] = True
    if feet := [names[body] for body in mounting.feet]:
        simulation["unchecked_parts"] = {
            foot: {"bodies": [foot], "stands_on_floor": True} for foot in feet
        }
    if any(offset := xyz_rpy(mounting.body_from_base)):
        simulation["base_xyz_rpy"] = offset
    return Outline(
        name=roots[0],
        base_frame=chain.base_frame,
        joints=chain.joints,
        fixed_attachments=chain.fixed_attachments,
        geoms=chain.geoms,
        drawn_only=chain.drawn_only,
        may_meet=_may_meet(chain, data),
        simulation=simulation,
        choices=[
            f"robot: {listed(roots)} and all below, {found.reason}",
            *named_groups(
                {"these only mark where the robot should go, so they are no obstacles": targets}
            ),
            *_left_out(chain, found),
        ],
    )


def _drawn_targets(model: mujoco.MjModel, data: mujoco.MjData, mounting: Mounting) -> list[int]:
    """Return the mocap bodies that lead the robot by an equality, and are only drawn."""
    is_robot = bodies_below(model, mounting.root_bodies)
    ends = {
        end for pair in tied_bodies(model, data).values() if is_robot[pair].any() for end in pair
    }
    solid = solid_geoms(model)
    return [
        body
        for body in sorted(ends)
        if model.body_mocapid[body] >= 0 and not is_robot[body]
        if (own := bodies_below(model, [body])[model.geom_bodyid]).any() and not solid[own].any()
    ]


def _may_meet(chain: "_LinkGatherer", data: mujoco.MjData) -> dict[frozenset[str], str]:
    """Return the links that overlap by design, however few random poses show it."""
    model, names = chain.model, chain.body_names
    links = [body for body, name in enumerate(names) if name in chain.geoms]
    excluded = set(map(frozenset, excluded_bodies(model).tolist()))
    tied = {frozenset(model.body_weldid[pair]) for pair in tied_bodies(model, data).values()}
    above = {body: lineage(model, body) for body in links}
    reasons = {}
    for upper, lower in combinations(links, 2):
        pair = frozenset((names[upper], names[lower]))
        between = np.isin(model.jnt_bodyid, list({*above[upper]} ^ {*above[lower]}))
        if frozenset(model.body_weldid[[upper, lower]]) in tied:
            reasons[pair] = "joined by an equality"
        elif frozenset((upper, lower)) in excluded:
            reasons[pair] = "the model excludes their contact"
        elif model.body_weldid[upper] in above[lower] and is_a_telescope(
            model.jnt_type[between], data.xaxis[between]
        ):
            reasons[pair] = "sections of one telescope"
    return reasons


class _LinkGatherer:
    """Gathers a link for each joint, and for each welded body that has geometry."""

    def __init__(self, model: mujoco.MjModel, mounting: Mounting) -> None:
        self.model, self.mounting = model, mounting
        self.body_names, self.joint_names = list(body_ids(model)), list(joint_ids(model))
        self.joints: list[Entry] = []
        self.fixed_attachments: list[Entry] = []
        self.geoms: dict[str, list[Shape]] = {}
        self.drawn_only: list[str] = []
        self.markers: list[int] = []
        self.solid = solid_geoms(model)
        on_links = bodies_below(model, mounting.first_bodies)[model.geom_bodyid]
        self._has_solids = self.solid[on_links].any()
        self._taken = {*self.body_names, *self.joint_names}
        is_a_body = (
            bodies_below(model, mounting.root_bodies)[mounting.base_body]
            and not mounting.floats
            and not any(xyz_rpy(mounting.body_from_base))
        )
        self.base_frame = (
            self.body_names[mounting.base_body] if is_a_body else self._new_name("base_link")
        )

    def add_base_joints(self) -> None:
        """Add the base's joints, with no origins.

        The kernel holds them at zero, and its grid moves with the base.
        """
        joints = self.mounting.base_joints
        parent = self._new_name("odom")
        for joint in joints:
            is_last = joint == joints[-1]
            name = self.joint_names[joint]
            child = self.base_frame if is_last else self._new_name(f"{name}_link")
            self.joints.append(self._joint(joint, parent, child, Pose()) | {"role": "base"})
            parent = child

    def add(self, body: int, link: str, link_from_body: Pose) -> None:
        """Add a body and all below it to `link`. `link_from_body` is before the body's joints."""
        model = self.model
        name = self.body_names[body]
        is_base = self.mounting.floats and body == self.mounting.base_body
        joints = range(0) if is_base else joints_of(model, body)
        if any(joint in self.mounting.wheels for joint in joints):
            return
        for joint in joints:
            child = (
                name if joint == joints[-1] else self._new_name(f"{self.joint_names[joint]}_link")
            )
            # A manifest's joint turns about its link's origin, and counts from zero, not `ref`.
            slides = model.jnt_type[joint] == SLIDE
            axis = model.jnt_axis[joint]
            body_from_anchor = Pose() if slides else Pose(translation=model.jnt_pos[joint].copy())
            back = -model.qpos0[model.jnt_qposadr[joint]]
            to_zero = Pose(translation=axis * back) if slides else Pose(axangle2mat(axis, back))
            origin = link_from_body @ body_from_anchor @ to_zero
            self.joints.append(self._joint(joint, link, child, origin))
            link, link_from_body = child, body_from_anchor.inverse()
        is_a_foot = body in self.mounting.feet
        if geoms := [] if is_a_foot else self._geoms_of(body):
            if not joints:
                weld = attachment(self._new_name(f"{name}_weld"), link, name, link_from_body)
                self.fixed_attachments.append(weld)
                link, link_from_body = name, Pose()
            self.geoms[link] = [_shape(model, geom).moved(link_from_body) for geom in geoms]
            if not self.solid[geoms].any():
                self.drawn_only.append(link)
        elif model.body_geomnum[body] and not is_a_foot:
            self.markers.append(body)
        for child_body in np.flatnonzero(model.body_parentid == body).tolist():
            self.add(child_body, link, link_from_body @ _parent_from_body(model, child_body))

    def _geoms_of(self, body: int) -> list[int]:
        """Return a body's solid geoms, or else its visual ones, unless it is only a marker.

        A marker is a visual-only body that is welded to a solid link, or is see-through on a robot
        that has solids. If it has a joint, it must be faint and have no actuator.
        """
        model = self.model
        own = model.geom_bodyid == body
        if (own & self.solid).any():
            return list(np.flatnonzero(own & self.solid).tolist())
        welded = model.body_weldid[model.geom_bodyid] == model.body_weldid[body]
        alpha = alphas(model)[own].max(initial=0.0) if self._has_solids else 1.0
        if not model.body_jntnum[body]:
            is_marker = alpha < 1 or (welded & self.solid).any()
        else:
            on_a_joint = model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT)
            is_driven = body in model.jnt_bodyid[model.actuator_trnid[on_a_joint, 0]]
            is_marker = alpha < _FAINT and not is_driven
        return [] if is_marker else list(np.flatnonzero(own).tolist())

    def _joint(self, joint: int, parent: str, child: str, origin: Pose) -> Entry:
        model = self.model
        turns = "revolute" if model.jnt_limited[joint] else "continuous"
        entry = attachment(self.joint_names[joint], parent, child, origin)
        entry["joint_type"] = "prismatic" if model.jnt_type[joint] == SLIDE else turns
        entry["axis_xyz"] = rounded(model.jnt_axis[joint])
        if model.jnt_limited[joint]:
            entry["position_limits"] = rounded(model.jnt_range[joint])
        return entry

    def _new_name(self, wanted: str) -> str:
        self._taken.add(name := unused_name(wanted, self._taken))
        return name


def _parent_from_body(model: mujoco.MjModel, body: int) -> Pose:
    return Pose.from_quaternion(model.body_pos[body].copy(), model.body_quat[body])


def _shape(model: mujoco.MjModel, geom: int) -> Shape:
    kind, mesh = Kind(int(model.geom_type[geom])), None
    if kind in (Kind.MESH, Kind.SDF):
        asset = model.geom_dataid[geom]
        vertices = model.mesh_vert[model.mesh_vertadr[asset] :][: model.mesh_vertnum[asset]]
        kind, mesh = Kind.MESH, Mesh.hull_of(vertices.astype(np.float64))
    pose = Pose.from_quaternion(model.geom_pos[geom].copy(), model.geom_quat[geom])
    return Shape(kind, model.geom_size[geom].copy(), pose, mesh)


def _left_out(chain: _LinkGatherer, found: FoundRobot) -> list[str]:
    model, mounting, names = chain.model, chain.mounting, chain.body_names
    standing = bodies_below(model, mounting.root_bodies) & (model.body_geomnum > 0)
    standing &= ~bodies_below(model, mounting.first_bodies)
    standing[model.jnt_bodyid[mounting.wheels]] = True
    standing[mounting.feet] = True
    holders = set(model.body_parentid[mounting.root_bodies].tolist()) & {mounting.base_body} - {0}
    groups = {
        STANDING: np.flatnonzero(standing).tolist(),
        MERELY_DRAWN: chain.markers,
        "these hold the arm, but count as furniture": sorted(holders),
        "these have actuators, but count as furniture": found.actuated_furniture,
    }
    return named_groups({why: [names[b] for b in bodies] for why, bodies in groups.items()})
