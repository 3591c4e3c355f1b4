"""The robot measured against a scene's true meshes: every link, and the parts with no shape."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from openral_census.geometry.arrays import Floats
from openral_census.geometry.convex import extreme_points, tight_bounds
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Shape
from openral_census.robot.model import Robot
from openral_census.robot.shapes import LinkShape
from openral_census.scenes.scene import Scene
from openral_census.truth.contacts import Contacts, spared_side_parts
from openral_census.truth.fit import Fit
from openral_census.truth.gaps import Gaps, measure_gaps, world_above_floor
from openral_census.truth.inspection import Inspection
from openral_census.truth.overlaps import Overlap
from openral_census.truth.parts import unchecked_parts
from openral_census.truth.slop import Slop, measure_slop, tight_poke_m

# Well above the error from writing a quarter turn as 1.5708.
_KINEMATICS_TOLERANCE_M = 1e-4
# Beyond this, the two frames were never meant to be the same.
_MAX_DRIFT_M = 0.05
# Mesh vertices are float32.
_POKE_TOLERANCE_M = 1e-6


@dataclass(frozen=True)
class LinkTruth:
    body: str
    gaps: Gaps
    slop: Slop
    kinematics_error_m: float
    """How far the kernel's shapes are from where the scene's body puts them."""
    self_touches: tuple[Overlap, ...]


@dataclass(frozen=True)
class Survey:
    links: dict[str, LinkTruth]
    """The results for the links that the scene has geometry for."""
    unchecked_parts: dict[str, Gaps]
    contacts: Contacts
    warnings: tuple[str, ...]


def survey_scene(scene: Scene, robot: Robot, inspection: Inspection, *, tight: bool) -> Survey:
    """Measure a robot that fits its scene. With `tight`, check links against their DOPs too."""
    assert inspection.contacts is not None
    links = {}
    tight_pokes_m = {}
    warnings = list[str]()
    for link, (odom_from_link, error_m) in _link_frames(scene, robot, inspection.fit).items():
        shapes = robot.model.shapes_on(link)
        geoms = scene.binding.link_geoms[link]
        link_from_odom = odom_from_link.inverse()
        in_link = [shape.moved(link_from_odom) for shape in scene.shapes_of(geoms)]
        links[link] = truth = LinkTruth(
            scene.body_name(scene.binding.link_bodies[link]),
            measure_gaps(scene, geoms, inspection.contacts.with_world[link]),
            measure_slop(shapes, in_link),
            error_m,
            inspection.contacts.with_robot[link].counted,
        )
        warnings += _misfits(link, truth, shapes)
        if tight and any(each.tight for each in shapes):
            tight_pokes_m[link] = tight_poke_m(shapes, in_link)
        if link in robot.model.moving_links and not robot.simulation.body_prefixes:
            warnings += (
                f"{link}: overlaps {touch.body}, which counts as a neighbouring part of the robot; "
                "if it is furniture, move it out of the robot's body tree"
                for touch in spared_side_parts(scene, link).found[:1]
            )
    if poking := [link for link, m in tight_pokes_m.items() if m > _KINEMATICS_TOLERANCE_M]:
        most_mm = max(tight_pokes_m.values()) * 1000
        warnings.append(
            f"{', '.join(poking)}: the mesh pokes up to {most_mm:.1f} mm out of the tight geometry"
        )
    parts = {}
    for name, part in unchecked_parts(scene, robot).items():
        if not part.geoms:
            parts[name] = Gaps()
            warnings.append(f"{name}: the scene has no solid geom on this part's bodies")
            continue
        against = world_above_floor(scene, part.geoms) if part.stands_on_floor else None
        overlaps = inspection.contacts.with_world[name]
        parts[name] = measure_gaps(scene, part.geoms, overlaps, against)
    return Survey(links, parts, inspection.contacts, tuple(warnings))


def _link_frames(scene: Scene, robot: Robot, fit: Fit) -> dict[str, tuple[Pose, float]]:
    """Return each link's frame in `odom` as the scene has it, and the kinematic error [m].

    That is its body's frame, unless the two differ by a constant. The geometry shows which.
    """
    model = robot.model
    base_from_links = model.kinematics.base_from_links(scene.joint_positions)
    frames = {}
    for link, body in scene.binding.link_bodies.items():
        by_kernel = scene.odom_from_base @ base_from_links[link]
        by_body = scene.odom_from_body(body)
        points = np.concatenate([extreme_points(each.shape)[0] for each in model.shapes_on(link)])
        drift_m = float(
            np.linalg.norm(by_kernel.apply(points) - by_body.apply(points), axis=1).max()
        )
        frames[link] = by_body, drift_m
        if drift_m <= _KINEMATICS_TOLERANCE_M:
            continue
        geoms = scene.shapes_of(scene.binding.link_geoms[link])
        misses_m = [
            _bounds_apart_m(model.shapes_on(link), pose, geoms) for pose in (by_kernel, by_body)
        ]
        # A derived link's frame is at its joint, wherever that is in the body.
        is_own_frame = robot.model_source == "derived" or drift_m > _MAX_DRIFT_M
        if is_own_frame or misses_m[0] <= misses_m[1] + _POKE_TOLERANCE_M:
            above = (each.name for each in model.kinematics.lineage(link))
            frames[link] = by_kernel, max(fit.axis_errors_m.get(name, 0.0) for name in above)
    return frames


def _bounds_apart_m(
    shapes: Sequence[LinkShape], odom_from_link: Pose, geoms: Sequence[Shape]
) -> float:
    def bounds(each: Iterable[Shape]) -> Floats:
        found = np.array([tight_bounds(shape) for shape in each])
        return np.array([found[:, 0].min(axis=0), found[:, 1].max(axis=0)])

    placed = (each.shape.moved(odom_from_link) for each in shapes)
    return float(np.linalg.norm(bounds(placed) - bounds(geoms)))


def _misfits(link: str, truth: LinkTruth, shapes: Sequence[LinkShape]) -> list[str]:
    misfits = []
    if (poke_m := truth.slop.poke_m) > _POKE_TOLERANCE_M:
        what = "shapes" if len(shapes) > 1 else shapes[0].shape.kind.name.lower()
        misfits.append(f"{link}: its mesh pokes {poke_m * 1000:.3f} mm out of its {what}")
    if truth.kinematics_error_m > _KINEMATICS_TOLERANCE_M:
        misfits.append(
            f"{link}: the manifest's kinematics disagree with the scene's "
            f"by {truth.kinematics_error_m * 1000:.1f} mm"
        )
    return misfits
