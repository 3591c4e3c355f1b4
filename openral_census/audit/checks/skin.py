"""`skin`: collision shapes that differ from the visible ones."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from openral_census.audit.result import NotApplicableError, judged
from openral_census.audit.settings import AuditSettings, SkinLimits
from openral_census.audit.skins import Probes, Skins
from openral_census.audit.subject import Subject
from openral_census.geometry.shapes import Kind
from openral_census.records.audit import CheckResult, Finding, amount

# Over rounding, and the facets of a round shape.
_OUTSIDE_M = 0.0005
_MOST_GEOMS_NAMED = 5
_TIGHTEN = "split it into more convex parts, or shrink them to the visible surface"
_COVER = "add collision shapes behind it, unless nothing should ever touch it"


def check(subject: Subject, settings: AuditSettings) -> CheckResult:
    limits, skins, geoms = settings.limits.skin, Skins(subject), subject.geoms
    wanted = ~subject.bodies_matching(limits.ignore)[geoms.bodies]
    considered = (skins.visible | skins.solid) & wanted
    if not considered.any() or not skins.visible.any():
        raise NotApplicableError("no body has a visible shape to compare")
    findings: list[Finding] = []
    rows = []
    for body in np.unique(geoms.bodies[considered & ~skins.faithful]).tolist():
        phantom, uncovered = skins.phantom(body), skins.uncovered(body)
        rows.append(
            {"body": subject.body_name(body), "volume_ratio": skins.volume_ratio(body)}
            | _phantom_figures(phantom)
            | _uncovered_figures(uncovered, limits)
        )
        if phantom:
            findings += _too_large(subject, rows[-1], phantom, limits)
        if uncovered:
            findings += _too_small(subject, rows[-1], uncovered, limits)
    fields = np.isin(geoms.shapes.kinds, (Kind.HEIGHT_FIELD, Kind.SDF)) & wanted
    names = ", ".join(subject.geom_names(np.flatnonzero(fields)))
    notes = [f"height and distance fields are not compared: {names}"] if names else []
    figures = {"bodies": len(np.unique(geoms.bodies[considered]))}
    return judged(findings, figures, notes, bodies=rows)


def _phantom_figures(probes: Probes | None) -> dict[str, Any]:
    names = ("phantom_median_m", "phantom_p90_m", "phantom_p99_m", "phantom_max_m", "outside_share")
    if probes is None or math.isinf(probes.greatest_m):
        return dict.fromkeys(names)
    percentiles = np.percentile(probes.gaps_m, (50, 90, 99))
    values = (*percentiles, probes.greatest_m, np.mean(probes.gaps_m > _OUTSIDE_M))
    return dict(zip(names, values, strict=True))


def _uncovered_figures(probes: Probes | None, limits: SkinLimits) -> dict[str, Any]:
    return {
        "uncovered_share": probes and np.mean(probes.gaps_m > limits.uncovered_m),
        "uncovered_max_m": probes and probes.greatest_m,
    }


def _too_large(
    subject: Subject, row: dict[str, Any], probes: Probes, limits: SkinLimits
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
    subject: Subject, row: dict[str, Any], probes: Probes, limits: SkinLimits
) -> Iterator[Finding]:
    if (share := row["uncovered_share"]) > limits.uncovered_share:
        names = _worst(subject, probes, limits.uncovered_m)
        message = f"{row['body']} shows surface with no collision"
        message += f" within {amount(limits.uncovered_m, 'm')}"
        yield Finding("uncovered", message, share, limits.uncovered_share, "share", names, _COVER)


def _worst(subject: Subject, probes: Probes, limit_m: float) -> tuple[str, ...]:
    """The geoms with the most surface beyond the limit."""
    geoms, counts = np.unique(probes.geoms[probes.gaps_m > limit_m], return_counts=True)
    return subject.geom_names(geoms[np.argsort(-counts, kind="stable")[:_MOST_GEOMS_NAMED]])
