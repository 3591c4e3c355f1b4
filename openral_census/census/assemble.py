"""From measurements to a record."""

from dataclasses import dataclass, replace

import numpy as np

from openral_census.census.record import BasePose, LinkRecord, Record, Verdict
from openral_census.census.setup import Setup
from openral_census.geometry.arrays import as_vector
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import CORNER_SIGNS
from openral_census.kernel.mirror import Minima, tight_links
from openral_census.mapping.live import Evidence
from openral_census.scenes.geometry import SceneGeometry
from openral_census.scenes.state import State
from openral_census.truth.classes import Classification, budget_m, classify_link, gravest
from openral_census.truth.survey import LinkTruth, Survey

_NO_TIGHT_GEOMETRY = (
    "the profile uses tight geometry but the manifest has none, so only boxes are checked; "
    "pass OpenRAL's own manifest with --robot"
)


@dataclass(frozen=True, eq=False)
class Baseline:
    scene: SceneGeometry
    survey: Survey
    ideal_grid: Grid
    ideal_minima: Minima


@dataclass(frozen=True, eq=False)
class LiveResult:
    grid: Grid
    minima: Minima
    evidence: Evidence


def assemble_record(baseline: Baseline, live: LiveResult, setup: Setup) -> Record:
    scene, survey = baseline.scene, baseline.survey
    outside, partly_outside = links_outside(live.grid.lattice, scene.joint_positions, setup)
    reason = why_unknown(live.evidence, live.grid, setup)
    if outside and not live.minima.stops:
        reason = f"the profile's grid does not reach {', '.join(outside)}"
    seen = None if reason else live.minima
    ideal = baseline.ideal_minima if baseline.ideal_minima.stops or not outside else None
    links = {
        link: link_record(
            link, truth, ideal, seen, live.grid.lattice.resolution_m, live.minima.margin_m
        )
        for link, truth in survey.links.items()
    }
    named = state_record(scene.state, setup)
    warnings = [*named.warnings, *scene.warnings, *survey.warnings]
    warnings += [
        f"{link}: its box leaves the grid, where the kernel sees nothing" for link in partly_outside
    ]
    ideal_cells = baseline.ideal_grid.occupied
    held = float(np.isin(ideal_cells, live.grid.occupied).mean()) if len(ideal_cells) else None
    return replace(
        named,
        status="unknown" if reason else "ok",
        reason=reason,
        warnings=tuple(warnings),
        ideal=verdict(ideal, [link.ideal_classification for link in links.values()])
        if ideal
        else None,
        live=verdict(seen, [link.live_classification for link in links.values()]) if seen else None,
        links=links,
        unchecked_parts=survey.unchecked_parts,
        cloud_points=live.evidence.cloud_points,
        occupied_leaves=live.evidence.occupied_leaves,
        ideal_share_in_live=held,
        joint_positions=scene.joint_positions,
        odom_from_base=base_pose(scene.odom_from_base),
    )


def failed_record(state: State, setup: Setup, message: str) -> Record:
    named = message if state.origin in message else f"{state.origin}: {message}"
    return replace(state_record(state, setup), message=named)


def blank_record(scene: str, setup: Setup) -> Record:
    """A record with nothing measured, which is an error until its maker says otherwise."""
    robot, profile = setup.robot, setup.profile
    tight = tight_links(robot, profile.kernel)
    lacks_tight = profile.kernel.tight_geometry and not tight
    return Record(
        status="error",
        scene=scene,
        robot=robot.name,
        profile=profile.name,
        margin_m=profile.kernel.margin_m,
        tight_geometry_links=tight,
        warnings=(_NO_TIGHT_GEOMETRY,) if lacks_tight else (),
    )


def verdict(minima: Minima, link_classes: list[Classification | None]) -> Verdict:
    classes = list(filter(None, link_classes))
    dominant = minima.dominant
    return Verdict(
        stops=minima.stops,
        dominant_link=dominant.link if dominant else None,
        kernel_min_m=dominant.gap_m if dominant else None,
        classification=gravest(classes) if classes else None,
        kernel_pair=minima.kernel_pair,
        cell_count=minima.cell_count,
    )


def link_record(
    link: str,
    truth: LinkTruth | None,
    ideal: Minima | None,
    live: Minima | None,
    resolution_m: float,
    margin_m: float,
) -> LinkRecord:
    """Join whatever was measured for one link."""
    ideal_pair, live_pair = (minima.links[link] if minima else None for minima in (ideal, live))
    record = LinkRecord(
        ideal_min_m=ideal_pair.gap_m if ideal_pair else None,
        ideal_cell=ideal_pair.cell if ideal_pair else None,
        live_min_m=live_pair.gap_m if live_pair else None,
        live_cell=live_pair.cell if live_pair else None,
    )
    if truth is None:
        return record
    budget = budget_m(truth.slop.corner_m, resolution_m, margin_m)

    def classify(minima: Minima | None) -> Classification | None:
        if minima is None:
            return None
        return classify_link(truth.gaps, minima.trips(minima.links[link]), budget)

    return replace(
        record,
        **vars(truth.gaps),
        ideal_classification=classify(ideal),
        live_classification=classify(live),
        body=truth.body,
        corner_slop_m=truth.slop.corner_m,
        face_slop_m=truth.slop.face_m,
        budget_m=budget,
        kinematics_error_m=truth.kinematics_error_m,
    )


def base_pose(odom_from_base: Pose) -> BasePose:
    return BasePose(as_vector(odom_from_base.translation), odom_from_base.quaternion_wxyz)


def state_record(state: State, setup: Setup) -> Record:
    return replace(
        blank_record(state.scene, setup),
        layout=state.layout,
        style=state.style,
        seed=state.seed,
        population=state.population,
        demonstration=state.file is None,
    )


def links_outside(
    lattice: Lattice, joint_positions: dict[str, float], setup: Setup
) -> tuple[list[str], list[str]]:
    """The links wholly outside the grid, and those that are so even in part."""
    poses, wholly, partly = setup.robot.base_from_boxes(joint_positions), [], []
    for box in setup.robot.boxes:
        corners = (lattice.grid_from_base @ poses[box.link]).apply(
            CORNER_SIGNS * box.half_extents_m
        )
        beyond = np.hstack([corners < 0, corners > lattice.extent_m])
        if beyond.any():
            partly.append(box.link)
        if beyond.all(axis=0).any():
            wholly.append(box.link)
    return wholly, partly


def why_unknown(evidence: Evidence, grid: Grid, setup: Setup) -> str | None:
    """Why a live map supports no verdict, or None if it does."""
    settings = setup.profile.map
    if len(grid.occupied):
        return None
    if evidence.occupied_leaves:
        return "the live grid is empty: all that the camera saw lies outside it"
    if evidence.cloud_points and settings.clip_m:
        return "the live map is empty: map.clip_m may have left no point"
    odds = (settings.hit / (1 - settings.hit)) ** min(settings.frames, 50)
    if evidence.cloud_points and odds / (1 + odds) < settings.occupied_above:
        return (
            f"the live map is empty: map.frames ({settings.frames}) hits of {settings.hit} "
            f"cannot reach map.occupied_above ({settings.occupied_above})"
        )
    far_m = min(setup.sensor.range_max_m, settings.max_range_m)
    return (
        f"the live map is empty: camera {setup.sensor.camera} saw nothing "
        f"between {setup.sensor.range_min_m:g} and {far_m:g} m"
    )
