"""The robot measured against a scene's true meshes: every link, and the parts with no box."""

from dataclasses import dataclass

import numpy as np

from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import CORNER_SIGNS
from openral_census.robot.model import LinkBox, Robot
from openral_census.robot.slop import Slop, measure_slop
from openral_census.scenes.geometry import SceneGeometry
from openral_census.truth.gaps import Gaps, measure_gaps

# Well above what writing a quarter turn as 1.5708 costs.
_KINEMATICS_TOLERANCE_M = 1e-4
# Mesh vertices are float32.
_POKE_TOLERANCE_M = 1e-6


@dataclass(frozen=True)
class LinkTruth:
    body: str
    gaps: Gaps
    slop: Slop
    kinematics_error_m: float
    """How far a corner of the kernel's box is from where the scene's body puts it."""


@dataclass(frozen=True)
class Survey:
    links: dict[str, LinkTruth]
    unchecked_parts: dict[str, Gaps]
    warnings: tuple[str, ...]


def survey_scene(scene: SceneGeometry, robot: Robot) -> Survey:
    base_from_boxes = robot.base_from_boxes(scene.joint_positions)
    links = {box.link: _survey_link(scene, box, base_from_boxes[box.link]) for box in robot.boxes}
    warnings = [warning for link, truth in links.items() for warning in _misfits(link, truth)]
    parts = {}
    for name, (bodies, stands_on_floor) in _unchecked_parts(scene, robot).items():
        if len(geoms := scene.solid_geoms_of(bodies)):
            parts[name] = measure_gaps(scene, geoms, leave_out_floor=stands_on_floor)
        else:
            parts[name] = Gaps()
            warnings.append(f"{name}: the scene has no solid geom on this part's bodies")
    return Survey(links, parts, tuple(warnings))


def _survey_link(scene: SceneGeometry, box: LinkBox, base_from_box: Pose) -> LinkTruth:
    body = scene.binding.link_bodies[box.link]
    geoms = scene.solid_geoms_of([body])
    box_from_odom = (scene.odom_from_body(body) @ box.link_from_box).inverse()
    shapes = [scene.geoms.shapes[geom].moved(box_from_odom) for geom in geoms.tolist()]
    corners = CORNER_SIGNS * box.half_extents_m
    drift = (box_from_odom @ scene.odom_from_base @ base_from_box).apply(corners) - corners
    return LinkTruth(
        scene.body_name(body),
        measure_gaps(scene, geoms),
        measure_slop(box.half_extents_m, shapes),
        float(np.linalg.norm(drift, axis=1).max()),
    )


def _misfits(link: str, truth: LinkTruth) -> list[str]:
    misfits = []
    if (poke_m := -min(truth.slop.face_m)) > _POKE_TOLERANCE_M:
        misfits.append(f"{link}: its mesh pokes {poke_m * 1000:.3f} mm out of its box")
    if truth.kinematics_error_m > _KINEMATICS_TOLERANCE_M:
        misfits.append(
            f"{link}: the manifest's kinematics disagree with the scene's "
            f"by {truth.kinematics_error_m * 1000:.1f} mm"
        )
    if truth.gaps.certified_gap_m == 0 and not truth.gaps.contact_bodies:
        misfits.append(
            f"{link}: overlaps {truth.gaps.certified_body}, but MuJoCo reports no contact"
        )
    return misfits


def _unchecked_parts(scene: SceneGeometry, robot: Robot) -> dict[str, tuple[list[int], bool]]:
    """The manifest's named parts, then each other solid body of the robot under its own name."""
    parts = {}
    left = set(scene.geoms.bodies[scene.robot_geoms & scene.geoms.solid].tolist())
    left -= set(scene.binding.link_bodies.values())
    for name, part in robot.simulation.unchecked_parts.items():
        bodies = [body for body, called in enumerate(scene.body_names) if called in part.bodies]
        parts[name] = (bodies, part.stands_on_floor)
        left -= set(parts[name][0])
    return parts | {scene.body_name(body): ([body], False) for body in sorted(left)}
