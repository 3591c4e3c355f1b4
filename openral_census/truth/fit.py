"""Whether the kernel's model is a model of the robot in this scene."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from openral_census.geometry.arrays import as_vector
from openral_census.geometry.convex import separate, tight_bounds
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Shape
from openral_census.kernel.joints import in_another_unit, out_of_range
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import Drive
from openral_census.robot.model import Robot
from openral_census.robot.shapes import LinkShape
from openral_census.scenes.scene import Scene, SceneJoint
from openral_census.truth.parts import named_parts

_MAX_TURN_RAD = math.radians(2)
# A link's geom that is over this wide, and this many times its shapes, is not in metres.
_WIDEST_M, _MAX_TIMES_ITS_SHAPES = 3.0, 10
_WIDEST_OTHER_MESH_M = 30.0
_MAX_BEYOND_DERIVED_M = 0.002
_MISFIT = "the robot does not fit the scene"
_UNIT_ADVICE = 'if its mesh is in millimetres, give it scale="0.001 0.001 0.001"'


@dataclass(frozen=True)
class Fit:
    misfit: str | None
    """Why no verdict can be given."""
    axis_errors_m: dict[str, float] = field(default_factory=dict)
    """By link, how far the axis that it turns about is from the scene's."""
    warnings: tuple[str, ...] = ()


def check_fit(scene: Scene, model: CollisionModel, cell_m: float) -> Fit:
    """Check that the model fits the scene, which must give every joint that moves a shape."""
    placed = model.placed(scene.joint_positions, scene.odom_from_base)
    if oversized := _oversized(scene, placed):
        return Fit(oversized)
    fit = check_axes(scene, model, cell_m)
    if fit.misfit:
        return fit
    for each, pose in placed:
        geoms = scene.shapes_of(scene.binding.link_geoms.get(each.link, ()))
        gap_m = min((separate(each.at(pose), geom).lower_m for geom in geoms), default=0.0)
        if gap_m > cell_m and not _is_on_a_bare_part(scene, each.link, each.at(pose), cell_m):
            problem = f"{each.link}: its shape is {gap_m * 1000:.0f} mm from the link's geometry"
            return replace(fit, misfit=f"{_MISFIT}: {problem}")
    return fit


def _is_on_a_bare_part(scene: Scene, link: str, shape: Shape, within_m: float) -> bool:
    """Return whether a link's shape is for something that it carries, such as fingers."""
    binding = scene.binding
    linked = {geom for geoms in binding.link_geoms.values() for geom in geoms}
    body = binding.link_bodies.get(link)
    bare = set(scene.solid_geoms_under(body)) - linked if body else ()
    return any(separate(shape, geom).lower_m <= within_m for geom in scene.shapes_of(bare))


def why_another_robot(scene: Scene, robot: Robot) -> str | None:
    """Return how the scene's robot differs from the one that the model was derived to contain."""
    model, geoms = robot.model, scene.binding.link_geoms
    placed = model.placed(scene.joint_positions, scene.odom_from_base)
    for link in model.links:
        if link not in geoms:
            return f"it has no {link}"
        own = np.array([tight_bounds(each.at(pose)) for each, pose in placed if each.link == link])
        true = np.array([tight_bounds(shape) for shape in scene.shapes_of(geoms[link])])
        beyond_m = max(
            (own.min(axis=(0, 1)) - true.min(axis=(0, 1))).max(),
            (true.max(axis=(0, 1)) - own.max(axis=(0, 1))).max(),
        )
        if beyond_m > _MAX_BEYOND_DERIVED_M:
            return f"its {link} stands {beyond_m * 1000:.0f} mm out of the derived robot's shapes"
    on_arms = scene.bodies.under([scene.binding.link_bodies[link] for link in model.moving_links])
    uncovered = scene.geoms.solid & on_arms[scene.geoms.bodies] & ~scene.carried_geoms
    uncovered[[geom for own in geoms.values() for geom in own]] = False
    for part in named_parts(scene, robot).values():
        uncovered[part.geoms] = False
    return (
        f"the derived robot has no shape for {scene.body_name_of(int(uncovered.argmax()))}"
        if uncovered.any()
        else None
    )


def check_axes(scene: Scene, model: CollisionModel, within_m: float) -> Fit:
    """Compare the axes of the joints that move a shape with the scene's, and check limits."""
    poses = model.kinematics.base_from_links(scene.joint_positions)
    errors_m = {}
    warnings = []
    for name, joint in scene.joints.items():
        link = model.kinematics.links[name]
        if link.drive is None or not link.is_driven or name not in model.carrying_links:
            continue
        as_set = (joint.name, joint.position, joint.limits)
        if beyond := in_another_unit(*as_set, slides=joint.slides):
            return Fit(f"by the scene's own range, {beyond}")
        own = link.drive.joint
        is_named = out_of_range(
            own.name, scene.joint_positions[own.name], own.limits, slides=own.slides
        )
        if not is_named and (beyond := out_of_range(*as_set, slides=joint.slides)):
            warnings.append(f"{beyond}, as the scene sets them")
        errors_m[name], problem = _compare_axes(
            link.drive, scene.odom_from_base @ poses[name], joint, within_m
        )
        # Manifests place grippers loosely.
        if problem and link.drive.joint.role != "gripper":
            return Fit(f"{_MISFIT}: {link.joint_name}: {problem}")
        if problem:
            warnings.append(f"{link.joint_name}: {problem}")
    return Fit(None, errors_m, tuple(warnings))


def _compare_axes(
    drive: Drive, odom_from_link: Pose, joint: SceneJoint, within_m: float
) -> tuple[float, str | None]:
    """Return the distance between a joint's two axes, and any mismatch.

    Axes are compared as lines, since a link's frame may differ from its body's. A slide has only a
    direction.
    """
    if drive.slides != joint.slides:
        kinds = ("slides", "turns") if drive.slides else ("turns", "slides")
        return 0.0, f"it {kinds[0]}, but the scene's {joint.name} {kinds[1]}"
    axis = as_vector(odom_from_link.rotation @ drive.axis)
    offset = odom_from_link.translation - joint.anchor
    apart_m = (
        0.0 if joint.slides else math.hypot(*offset - (offset @ joint.axis) * np.array(joint.axis))
    )
    turn_rad = 2 * math.asin(min(1.0, math.dist(axis, joint.axis) / 2))
    if apart_m <= within_m and turn_rad <= _MAX_TURN_RAD:
        return apart_m, None
    return apart_m, (
        f"its axis is {apart_m * 1000:.1f} mm and {math.degrees(turn_rad):.1f} deg "
        f"from that of the scene's {joint.name}"
    )


def _oversized(scene: Scene, placed: Sequence[tuple[LinkShape, Pose]]) -> str | None:
    """Describe a robot geom that is far too wide, if any. Sampling it would take hours."""
    shapes = scene.geoms.shapes
    widths_m = 2 * shapes.half_extents.max(axis=1)
    for link, geoms in scene.binding.link_geoms.items():
        own_m = 2 * max(each.half_extents_m.max() for each, _ in placed if each.link == link)
        if (width_m := widths_m[geoms].max()) > max(_WIDEST_M, _MAX_TIMES_ITS_SHAPES * own_m):
            return (
                f"{link}: its geometry is {width_m:.3g} m wide and its shape {own_m:.3g} m; "
                f"{_UNIT_ADVICE}"
            )
    others = scene.robot_geoms & scene.geoms.solid & (shapes.kinds == Kind.MESH)
    if len(wide := np.flatnonzero(others & (widths_m > _WIDEST_OTHER_MESH_M))):
        return f"{scene.body_name_of(wide[0])}: is {widths_m[wide[0]]:.3g} m wide; {_UNIT_ADVICE}"
    return None
