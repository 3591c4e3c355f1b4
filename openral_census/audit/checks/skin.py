"""`skin`: collision shapes that differ from the visible ones, where a policy touches them."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from openral_census.audit.handles import find_handles
from openral_census.audit.hands import find_hands
from openral_census.audit.result import judged
from openral_census.audit.settings import AuditSettings, SkinLimits
from openral_census.audit.skins import Skins, SurfaceGaps
from openral_census.audit.subject import Subject
from openral_census.audit.visuals import with_visuals
from openral_census.base.errors import NotApplicableError
from openral_census.base.tables import listed
from openral_census.geometry.arrays import Mask
from openral_census.geometry.shapes import Kind
from openral_census.records.audit import CheckResult, Finding, amount

# A smaller gap may be only rounding, or the facets of a round shape.
_OUTSIDE_M = 0.0005
_MAX_GEOMS_NAMED = 5
_MAX_BODIES_NOTED = 10
_TIGHTEN = "split it into more convex parts, or shrink them to the visible surface"
_COVER = "add collision shapes behind it, unless nothing should ever touch it"


def check(subject: Subject, settings: AuditSettings) -> CheckResult:
    subject = with_visuals(subject)
    limits, skins, geoms = settings.limits.skin, Skins(subject), subject.geoms
    wanted = ~subject.bodies_matching(limits.ignore)[geoms.bodies]
    considered = (skins.visible | skins.solid) & wanted
    if not considered.any() or not skins.visible.any():
        raise NotApplicableError("no body has a visible shape to compare")
    touched, differing = _touched(subject, limits), considered & ~skins.faithful
    findings, rows, others = list[Finding](), [], []
    for chosen in (touched, ~touched):
        for body in np.unique(geoms.bodies[differing & chosen]).tolist():
            row, found = _compare(subject, skins, body, chosen, limits)
            rows.append(row | {"touched": chosen is touched})
            if chosen is touched:
                findings += found
            elif found:
                others.append(f"{row['body']} ({', '.join(each.kind for each in found)})")
    notes = [f"these differ too, but a policy does not handle them: {_few(others)}"] * bool(others)
    fields = np.isin(geoms.shapes.kinds, (Kind.HEIGHT_FIELD, Kind.SDF)) & wanted
    if names := ", ".join(subject.geom_names(np.flatnonzero(fields))):
        notes.append(f"height and distance fields are not compared: {names}")
    figures = {"bodies": len(np.unique(geoms.bodies[considered]))}
    findings.sort(key=lambda finding: (finding.kind, -(finding.value or 0.0)))
    result = judged(findings, figures, notes, bodies=rows)
    if (touched & considered).any():
        return result
    reason = "the scene has no jaw, free object or handle; name other bodies in skin.touched"
    return replace(result, passed=None, reason=reason)


def _touched(subject: Subject, limits: SkinLimits) -> Mask:
    """Return which geoms a policy touches: jaws, free objects, handles, and `limits.touched`."""
    model, bodies = subject.model, subject.geoms.bodies
    chosen = np.isin(model.body_rootid, subject.objects) | subject.bodies_matching(limits.touched)
    for hand in find_hands(subject):
        chosen |= np.isin(model.body_weldid, model.dof_bodyid[hand.dofs])
        chosen[bodies[hand.fixed_jaw]] = True
    touched = np.asarray(chosen[bodies])
    for geoms in find_handles(subject).values():
        touched[geoms] = True
    return touched


def _compare(
    subject: Subject, skins: Skins, body: int, chosen: Mask, limits: SkinLimits
) -> tuple[dict[str, Any], list[Finding]]:
    """Return the table row and the findings for the chosen geoms of one body.

    A handle is measured apart from its door, and then gets no volume ratio.
    """
    is_whole = chosen[(subject.geoms.bodies == body) & (skins.solid | skins.visible)].all()
    phantom, uncovered = skins.phantom(body, chosen), skins.uncovered(body, chosen)
    row: dict[str, Any] = {"body": subject.body_name(body)}
    row |= {"volume_ratio": skins.volume_ratio(body) if is_whole else None}
    row |= _phantom_figures(phantom) | _uncovered_figures(uncovered, limits)
    findings = list(_too_large(subject, row, phantom, limits)) if phantom else []
    return row, [*findings, *(_too_small(subject, row, uncovered, limits) if uncovered else ())]


def _few(names: list[str]) -> str:
    return listed(names, _MAX_BODIES_NOTED)


def _phantom_figures(probes: SurfaceGaps | None) -> dict[str, Any]:
    names = ("phantom_median_m", "phantom_p90_m", "phantom_p99_m", "phantom_max_m", "outside_share")
    if probes is None or math.isinf(probes.greatest_m):
        return dict.fromkeys(names)
    percentiles = np.percentile(probes.gaps_m, (50, 90, 99))
    values = (*percentiles, probes.greatest_m, np.mean(probes.gaps_m > _OUTSIDE_M))
    return dict(zip(names, values, strict=True))


def _uncovered_figures(probes: SurfaceGaps | None, limits: SkinLimits) -> dict[str, Any]:
    return {
        "uncovered_share": probes and np.mean(probes.gaps_m > limits.uncovered_m),
        "uncovered_max_m": probes and probes.greatest_m,
    }


def _too_large(
    subject: Subject, row: dict[str, Any], probes: SurfaceGaps, limits: SkinLimits
) -> Iterator[Finding]:
    body, margin_m, ratio = row["body"], row["phantom_p90_m"], row["volume_ratio"]
    if margin_m is None:
        names, advice = _worst(subject, probes, 0.0), "give it a visible shape, or remove it"
        yield Finding("invisible", f"{body} is solid but unseen", 1.0, 0.0, "share", names, advice)
        return
    if margin_m > limits.phantom_p90_m:
        names = _worst(subject, probes, limits.phantom_p90_m)
        message = f"{body} collides outside what is seen, by up to {amount(probes.greatest_m, 'm')}"
        message += "; 90th percentile"
        yield Finding("phantom", message, margin_m, limits.phantom_p90_m, "m", names, _TIGHTEN)
    # Filling a closed shell adds volume that nothing can touch.
    if ratio is not None and ratio > limits.volume_ratio and row["outside_share"]:
        names, message = _worst(subject, probes, _OUTSIDE_M), f"{body} is bulkier than it looks"
        yield Finding("volume", message, ratio, limits.volume_ratio, "ratio", names, _TIGHTEN)


def _too_small(
    subject: Subject, row: dict[str, Any], probes: SurfaceGaps, limits: SkinLimits
) -> Iterator[Finding]:
    if (share := row["uncovered_share"]) > limits.uncovered_share:
        names = _worst(subject, probes, limits.uncovered_m)
        message = f"{row['body']} shows surface with no collision"
        message += f" within {amount(limits.uncovered_m, 'm')}"
        yield Finding("uncovered", message, share, limits.uncovered_share, "share", names, _COVER)


def _worst(subject: Subject, probes: SurfaceGaps, limit_m: float) -> tuple[str, ...]:
    """Return the names of the geoms that have the most surface beyond the limit."""
    geoms, counts = np.unique(probes.geoms[probes.gaps_m > limit_m], return_counts=True)
    return subject.geom_names(geoms[np.argsort(-counts, kind="stable")[:_MAX_GEOMS_NAMED]])
