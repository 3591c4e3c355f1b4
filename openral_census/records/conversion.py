"""Conversion of an assessment to its record."""

import math
from dataclasses import replace
from typing import Any

from openral_census.base.state_id import StateId
from openral_census.census.assessment import Assessment
from openral_census.census.setup import Setup
from openral_census.geometry.grid import Grid
from openral_census.kernel.checks.voxels import tight_links
from openral_census.kernel.map import IDEAL, LIVE
from openral_census.kernel.verdict import Verdict
from openral_census.records.record import (
    BasePose,
    GridVerdict,
    LinkRecord,
    PayloadRecord,
    Record,
    SelfCollision,
)
from openral_census.robot.payload import Payload
from openral_census.scenes.state import State
from openral_census.truth.classes import Classification, gravest
from openral_census.truth.waterfall import Cause


def record_of(assessment: Assessment, name: State | str) -> Record:
    """Return the assessment's record. `name` is its state, or a name for a map with no scene."""
    verdict = assessment.verdict
    survey = assessment.survey
    base = assessment.odom_from_base
    live = verdict.maps[LIVE].map
    has_figures = survey or any(check.minima for check in verdict.maps.values())
    links = {
        link: _link_record(assessment, link) for link in assessment.setup.model.links if has_figures
    }
    return replace(
        blank_record(name, assessment.setup),
        verdict=verdict.outcome,
        status="unknown" if verdict.reason else "ok",
        reason=verdict.reason,
        warnings=assessment.warnings,
        cameras=assessment.cameras,
        self_collision=_self_collision(assessment),
        ideal=_grid_verdict(assessment, IDEAL),
        live=_with_cause(_grid_verdict(assessment, LIVE), assessment),
        links=links,
        unchecked_parts=survey.unchecked_parts if survey else {},
        payloads={each.name: _payload_record(each, verdict) for each in verdict.payloads},
        cloud_points=live.cloud_points,
        occupied_leaves=live.occupied_leaves,
        ideal_share_in_live=_ideal_share_in_live(verdict.grid_on(IDEAL), live.grid),
        joint_positions={n: q for n, q in verdict.joint_positions.items() if math.isfinite(q)},
        odom_from_base=BasePose.of(base) if base else None,
    )


def failed_record(state: State, setup: Setup, message: str) -> Record:
    named = message if state.origin in message else f"{state.origin}: {message}"
    return replace(blank_record(state, setup), message=named)


def blank_record(name: State | str, setup: Setup) -> Record:
    """Return a record with nothing measured. Its status is `error` until the caller replaces it."""
    state = name if isinstance(name, State) else None
    return Record(
        **vars(state.key if state else StateId(str(name), None)),
        verdict="unknown",
        status="error",
        population=state.population if state else None,
        demonstration=state is not None and state.file is None,
        demo=state.demo if state else None,
        robot=setup.robot.name,
        collision_model=setup.robot.model_source,
        profile=setup.profile.name,
        margin_m=setup.profile.kernel.margin_m,
        tight_geometry_links=tight_links(setup.model.unladen, setup.profile.kernel),
        warnings=setup.warnings,
    )


def _payload_record(payload: Payload, verdict: Verdict) -> PayloadRecord:
    minima = verdict.minima_on(LIVE)
    return PayloadRecord(
        link=payload.link,
        touch_links=payload.touch_links,
        support=payload.support.name if payload.support else None,
        place_target=payload.place.target if payload.place else None,
        cells=minima.payloads[payload.name] if minima else None,
    )


def _self_collision(assessment: Assessment) -> SelfCollision | None:
    if (check := assessment.verdict.self_check) is None:
        return None
    plain = SelfCollision(**vars(check))
    if (stop := assessment.self_stop) is None:
        return plain
    return replace(
        plain, classification=stop.classification, budget_m=stop.budget_m, meshes=stop.gaps
    )


def _grid_verdict(assessment: Assessment, grid: str) -> GridVerdict | None:
    """Return the kernel's verdict on the named grid, or None if the grid gives none.

    A self-collision stops the robot on every map, even on one that gives no minima.
    """
    verdict = assessment.verdict
    survey = assessment.survey
    minima = verdict.minima_on(grid)
    if grid not in verdict.maps or not (minima or verdict.stops_itself):
        return None
    classes = [assessment.classification(link, grid) for link in assessment.setup.model.links]
    if survey and any(truth.self_touches for truth in survey.links.values()):
        classes.append(Classification.REAL_CONTACT)
    if assessment.self_stop:
        classes.append(assessment.self_stop.classification)
    found = list(filter(None, classes))
    # A stop by a link that has no geometry in the scene must not be classed genuinely clear.
    stops = verdict.stops_itself or verdict.maps[grid].stops
    worst = gravest(found) if found else None
    dominant = minima.dominant if minima else None
    cells = verdict.grid_on(grid)
    return GridVerdict(
        stops=stops,
        dominant_link=dominant.link if dominant else None,
        kernel_min_m=dominant.gap_m if dominant else None,
        classification=None if stops and worst is Classification.GENUINELY_CLEAR else worst,
        kernel_pair=minima.kernel_pair if minima else None,
        cell_count=len(cells.occupied) if cells else 0,
    )


def _with_cause(live: GridVerdict | None, assessment: Assessment) -> GridVerdict | None:
    """Add the dominant link's cause to the verdict, or `CONTACT` if any stopping link touches."""
    found = assessment.explanations
    if live is None or (dominant := found.get(live.dominant_link or "")) is None:
        return live
    touches = any(each.cause is Cause.CONTACT for each in found.values())
    cause = Cause.CONTACT if touches else dominant.cause
    return replace(live, cause=cause, waterfall_m=dominant.waterfall, backing=dominant.backing)


def _link_record(assessment: Assessment, link: str) -> LinkRecord:
    keys: dict[str, Any] = {}
    for grid in (IDEAL, LIVE):
        if (minima := assessment.verdict.minima_on(grid)) and (pair := minima.links[link]):
            keys |= {f"{grid}_min_m": pair.gap_m, f"{grid}_cell": pair.cell}
        keys[f"{grid}_classification"] = assessment.classification(link, grid)
    if why := assessment.explanations.get(link):
        keys |= {"cause": why.cause, "waterfall_m": why.waterfall, "backing": why.backing}
    if assessment.survey is None or (truth := assessment.survey.links.get(link)) is None:
        return LinkRecord(**keys)
    return LinkRecord(
        **keys,
        **vars(truth.gaps),
        blind_spot=assessment.blind_spots.get(link),
        body=truth.body,
        corner_slop_m=truth.slop.corner_m,
        face_slop_m=truth.slop.face_m,
        budget_m=assessment.budgets_m[link],
        kinematics_error_m=truth.kinematics_error_m,
        self_contact_bodies=tuple(dict.fromkeys(touch.body for touch in truth.self_touches)),
        self_contact_depth_m=truth.self_touches[0].depth_m if truth.self_touches else None,
    )


def _ideal_share_in_live(ideal: Grid | None, live: Grid | None) -> float | None:
    if ideal is None or live is None or not len(ideal.occupied):
        return None
    return len((ideal & live).occupied) / len(ideal.occupied)
