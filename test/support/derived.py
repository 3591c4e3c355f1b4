"""Small models to derive a robot from, and a plain test of what a manifest's shapes contain."""

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind
from openral_census.robot.shapes import DOP_AXES
from openral_census.robot.sources.manifest import load_robot
from openral_census.shapes.deriving.manifest import derive_manifest

FLOOR = '<geom name="floor" type="plane" size="2 2 0.1"/>'
# Mesh vertices are float32.
_TOLERANCE_M = 1e-6


def arm(name="arm", pos="0 0 0", tip=""):
    """A base and three rods, upright at zero. It folds about y."""
    rod = '<geom type="capsule" size="0.02" fromto="0 0 0 0 0 0.2"/>'
    return f"""
      <body name="{name}" pos="{pos}"><geom type="box" size="0.05 0.05 0.05" pos="0 0 0.05"/>
        <body name="{name}1" pos="0 0 0.2"><joint name="{name}_a" axis="0 1 0"/>{rod}
          <body name="{name}2" pos="0 0 0.2"><joint name="{name}_b" axis="0 1 0"/>{rod}
            <body name="{name}3" pos="0 0 0.2"><joint name="{name}_c" axis="0 1 0"/>{rod}{tip}
      </body></body></body></body>"""


def mjcf(*bodies, motors=(), more=""):
    actuators = "".join(f'<motor joint="{joint}"/>' for joint in motors)
    return f"""<mujoco><compiler angle="radian"/>{more}
      <worldbody>{FLOOR}{"".join(bodies)}</worldbody><actuator>{actuators}</actuator></mujoco>"""


def derive(text, **options):
    model = mujoco.MjModel.from_xml_string(text)
    return derive_manifest(model, mujoco.MjData(model), **options)


def surface_points(model, data, geom, random):
    """Extreme points of a geom in the world, from MuJoCo's own definition of each type."""
    size, kind = model.geom_size[geom], Kind(int(model.geom_type[geom]))
    towards = random.normal(size=(200, 3))
    towards /= np.linalg.norm(towards, axis=1, keepdims=True)
    ends = np.sign(towards) * (0, 0, size[1])
    if kind == Kind.MESH:
        mesh = model.geom_dataid[geom]
        points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    else:
        level = towards * (1, 1, 0)
        points = {
            Kind.SPHERE: towards * size[0],
            Kind.ELLIPSOID: towards * size,
            Kind.BOX: np.sign(towards) * size,
            Kind.CAPSULE: ends + towards * size[0],
            Kind.CYLINDER: ends + level / np.linalg.norm(level, axis=1, keepdims=True) * size[0],
        }[kind]
    return points @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]


def contains(each, pose, points):
    """Whether all the points are in this shape, and in its DOP and its hull."""
    local, size = (points - pose.translation) @ pose.rotation, each.shape.size
    if each.shape.kind != Kind.BOX:
        local[:, 2] -= np.clip(local[:, 2], -size[1], size[1])
        return np.linalg.norm(local, axis=1).max() <= size[0] + _TOLERANCE_M
    if (np.abs(local) - size).max() > _TOLERANCE_M:
        return False
    if not each.tight:
        return True
    along, planes = local @ DOP_AXES.T, ConvexHull(each.tight.hull.vertices).equations
    beyond = (
        along - each.tight.upper_m,
        each.tight.lower_m - along,
        local @ planes[:, :3].T + planes[:, 3],
    )
    return max(part.max() for part in beyond) <= _TOLERANCE_M


def uncovered_geoms(model, manifest, poses=3):
    """The solid geoms below a posed joint that are in no one shape, at some random joint values."""
    robot, data, random = load_robot(manifest), mujoco.MjData(model), np.random.default_rng(1)
    joints = {
        joint.name: int(joint.name[7:]) if "#" in joint.name else model.joint(joint.name).id
        for joint in robot.kinematics.joints
    }
    moving = np.zeros(model.nbody, bool)
    moving[[model.jnt_bodyid[joints[joint.name]] for joint in robot.posed_joints]] = True
    for body, parent in enumerate(model.body_parentid):
        moving[body] |= moving[parent]
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    geoms, found = np.flatnonzero(moving[model.geom_bodyid] & solid), set()
    assert len(geoms)
    for _ in range(poses):
        positions = {name: random.uniform(-2, 2) for name in joints}
        data.qpos[model.jnt_qposadr[list(joints.values())]] = list(positions.values())
        mujoco.mj_kinematics(model, data)
        body, offset = data.body(robot.simulation.base_body), robot.simulation.base_xyz_rpy
        base = Pose(body.xmat.reshape(3, 3), body.xpos) @ Pose.from_xyz_rpy(offset[:3], offset[3:])
        placed = robot.model.placed(positions, base)
        for geom in geoms.tolist():
            points = surface_points(model, data, geom, random)
            if not any(contains(each, pose, points) for each, pose in placed):
                found.add(geom)
    return found
