"""Converts an assessment to its record."""

import math
from typing import Any

from openral_census.base.state_id import StateId
from openral_census.census.assessment import Assessment
from openral_census.census.explain import Explanation
from openral_census.census.setup import Setup
from openral_census.geometry.grid import Grid
from openral_census.kernel.map import IDEAL, LIVE
from openral_census.kernel.minima import tight_links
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


def record_of(
    assessment: Assessment,
    name: State | str,
    *,
    episode: int | None = None,
    capture: str | None = None,
    view: str | None = None,
) -> Record:
    """Return the assessment's record. `name` is its state, or a name for a map with no scene."""
    verdict = assessment.verdict
    survey = assessment.survey
    base = assessment.odom_from_base
    now = verdict.situation
    has_figures = survey or verdict.answer.minima
    return Record(
        **_heading(name, assessment.setup, now.extra_margin_m, episode),
        verdict=verdict.outcome,
        status="unknown" if verdict.reason else "ok",
        reason=verdict.reason,
        warnings=assessment.warnings,
        cameras=assessment.cameras,
        trips=verdict.trips,
        marginal_trips=verdict.marginal_trips,
        contacts=verdict.touches,
        self_collision=_self_collision(assessment),
        ideal=_grid_verdict(assessment, IDEAL),
        live=_grid_verdict(assessment, LIVE),
        links={link: _link_record(assessment, link) for link in verdict.model.links if has_figures},
        unchecked_parts=survey.unchecked_parts if survey else {},
        payloads={each.name: _payload_record(each, verdict) for each in now.payloads},
        cloud_points=now.live.cloud_points,
        occupied_leaves=now.live.occupied_leaves,
        ideal_share_in_live=_ideal_share_in_live(verdict.grid_on(IDEAL), now.live.grid),
        joint_positions={n: q for n, q in now.joints.items() if math.isfinite(q)} or None,
        odom_from_base=BasePose.of(base) if base else None,
        capture=capture,
        view=view,
    )


def failed_record(state: State, setup: Setup, message: str) -> Record:
    """Return the record of a state that could not be assessed."""
    return Record(
        **_heading(state, setup),
        verdict="unknown",
        status="error",
        message=message if state.origin in message else f"{state.origin}: {message}",
        warnings=setup.warnings,
        trips=(),
    )


def _heading(
    name: State | str, setup: Setup, extra_margin_m: float = 0.0, episode: int | None = None
) -> dict[str, Any]:
    """Return the keys that say which state this is, and what it is measured with."""
    state = name if isinstance(name, State) else None
    return vars(state.key if state else StateId(str(name), None)) | {
        "episode": state.episode if state and episode is None else episode,
        "population": state.population if state else None,
        "demonstration": state is not None and state.file is None,
        "robot": setup.robot.name,
        "collision_model": setup.robot.model_source,
        "profile": setup.profile.name,
        "overrides": dict(setup.profile.overrides),
        "margin_m": setup.profile.kernel.margin_m + extra_margin_m,
        "tight_geometry_links": tight_links(setup.model, setup.profile.kernel),
    }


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
    if (check := assessment.verdict.answer.self_check) is None:
        return None
    if (stop := assessment.self_stop) is None:
        return SelfCollision(**vars(check))
    return SelfCollision(
        **vars(check), classification=stop.classification, budget_m=stop.budget_m, meshes=stop.gaps
    )


def _grid_verdict(assessment: Assessment, grid: str) -> GridVerdict | None:
    """Return the kernel's verdict on the named grid, or None if the grid gives none.

    A check that does not read the grid stops the robot even if the grid gives no minima.
    """
    answer = assessment.verdict.answer_on(grid)
    if answer is None or not (answer.minima or answer.trips):
        return None
    minima = answer.minima
    dominant = minima.dominant if minima else None
    cells = assessment.verdict.grid_on(grid)
    why = assessment.explanations.get(dominant.link) if dominant and grid == LIVE else None
    return GridVerdict(
        stops=bool(answer.trips),
        dominant_link=dominant.link if dominant else None,
        kernel_min_m=dominant.gap_m if dominant else None,
        classification=_gravest_class(assessment, grid, stops=bool(answer.trips)),
        kernel_pair=minima.kernel_pair if minima else None,
        cell_count=len(cells.occupied) if cells else 0,
        cause=_live_cause(assessment, why) if grid == LIVE else None,
        waterfall_m=why.waterfall if why else None,
        backing=why.backing if why else None,
    )


def _gravest_class(assessment: Assessment, grid: str, *, stops: bool) -> Classification | None:
    verdict, survey = assessment.verdict, assessment.survey
    classes = [assessment.classification(link, grid) for link in verdict.model.links]
    if survey and any(truth.self_touches for truth in survey.links.values()):
        classes.append(Classification.REAL_CONTACT)
    if assessment.self_stop:
        classes.append(assessment.self_stop.classification)
    worst = gravest(found) if (found := list(filter(None, classes))) else None
    # What stops may have no class, as a link that the scene lacks has none.
    is_not_clear = stops or verdict.is_refused
    return None if is_not_clear and worst is Classification.GENUINELY_CLEAR else worst


def _live_cause(assessment: Assessment, dominant: Explanation | None) -> Cause | None:
    """Return the dominant link's cause, or `CONTACT` if any stopping link touches."""
    found = assessment.explanations.values()
    if dominant:
        return Cause.CONTACT if any(why.cause is Cause.CONTACT for why in found) else dominant.cause
    return Cause.SELF_OBSERVATION if assessment.self_observed_links and not found else None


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
