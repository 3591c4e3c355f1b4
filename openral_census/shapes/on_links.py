"""Shapes that a robot's manifest could have, fitted to the meshes in a scene."""

from collections.abc import Iterator

import numpy as np

from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Shape
from openral_census.robot.sources.schema import MAX_HULL_VERTICES
from openral_census.scenes.linkage import HINGE, SLIDE
from openral_census.scenes.scene import Scene
from openral_census.shapes.deriving.outline import Entry
from openral_census.shapes.deriving.shapes import box_with_hull, shapes_round
from openral_census.sim.world import World
from openral_census.truth.parts import unchecked_parts

_POSES_OF_A_JOINT = 5


def hulls_of_links(world: World) -> list[Entry]:
    """Return shapes round each checked link's geoms. A link that the scene lacks gets none."""
    scene = world.at()
    return [
        entry
        for link, geoms in scene.binding.link_geoms.items()
        for entry in shapes_round(
            link,
            [s.moved(_link_from_odom(world, scene, link)) for s in scene.shapes_of(geoms)],
            is_drawn=False,
            max_vertices=MAX_HULL_VERTICES,
        )
    ]


def shapes_of_bare_parts(world: World) -> list[Entry]:
    """Return a shape for each part that the arm moves and that has none, on the link above it.

    The kernel does not follow a joint below that link, so the shape holds the whole of its travel.
    """
    assert world.robot is not None
    scene, tree, model = world.at(), world.robot.kinematics, world.model
    links = {
        int(model.jnt_bodyid[joint]): link
        for link, joint in scene.binding.link_joints.items()
        if (above := tree.joints_above(link)) and all(each.role == "arm" for each in above)
    }
    entries = []
    for part in unchecked_parts(scene, world.robot).values():
        by_link: dict[str, list[Shape]] = {}
        for geom in part.geoms:
            body, joints = int(scene.geoms.bodies[geom]), list[int]()
            while body and body not in links:
                joints += np.flatnonzero(model.jnt_bodyid == body).tolist()
                body = int(model.body_parentid[body])
            if body:
                back = _link_from_odom(world, scene, links[body])
                swept = (shape.moved(back) for shape in _swept(world, geom, joints))
                by_link.setdefault(links[body], []).extend(swept)
        entries += [
            box_with_hull(link, shapes, MAX_HULL_VERTICES) for link, shapes in by_link.items()
        ]
    return entries


def _link_from_odom(world: World, scene: Scene, link: str) -> Pose:
    assert world.robot is not None
    base_from_link = world.robot.kinematics.base_from_links(scene.joint_positions)[link]
    return (scene.odom_from_base @ base_from_link).inverse()


def _swept(world: World, geom: int, joints: list[int]) -> Iterator[Shape]:
    """Yield a geom as it starts, and as each of these joints goes through its range."""
    model, rig, shape = world.model, world.rig(), world.geoms.shapes[geom]
    yield shape
    for joint in (j for j in joints if model.jnt_type[j] in (HINGE, SLIDE)):
        at = model.jnt_qposadr[joint]
        turn = np.array([-np.pi, np.pi]) * (model.jnt_type[joint] == HINGE)
        ends = model.jnt_range[joint] if model.jnt_limited[joint] else world.start.qpos[at] + turn
        for position in np.linspace(ends[0], ends[1], _POSES_OF_A_JOINT):
            rig.data.qpos[:] = world.start.qpos
            rig.place(position, at)
            pose = Pose(
                rig.data.geom_xmat[geom].reshape(3, 3).copy(), rig.data.geom_xpos[geom].copy()
            )
            yield Shape(shape.kind, shape.size, pose, shape.mesh)
