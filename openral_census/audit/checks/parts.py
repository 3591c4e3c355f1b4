"""`parts`: convex parts too slight to collide well, and mass that is counted twice."""

from collections.abc import Iterator

import numpy as np

from openral_census.audit.degeneracy import degeneracies
from openral_census.audit.mass import MassCount, count_masses
from openral_census.audit.result import NotApplicableError, judged
from openral_census.audit.settings import AuditSettings, PartsLimits
from openral_census.audit.subject import Subject
from openral_census.geometry.hulls import CONVEX_KINDS, hull_of
from openral_census.geometry.shapes import Kind
from openral_census.records.audit import CheckResult, Finding, amount

_WORDS = {"thin": "is too thin", "tiny": "is too small", "few_vertices": "has too few vertices"}
_LISTED_RATIO = 1.1
_MERGE = "merge it into a neighbour, thicken it, or leave it out"


def check(subject: Subject, settings: AuditSettings) -> CheckResult:
    limits, geoms = settings.limits.parts, subject.geoms
    ignored = subject.bodies_matching(limits.ignore)
    # A thin box is a fair panel or finger pad, but not a fair piece of a loose object.
    loose = np.isin(subject.model.body_rootid[geoms.bodies], subject.objects)
    kinds = (geoms.shapes.kinds == Kind.MESH) | (loose & np.isin(geoms.shapes.kinds, CONVEX_KINDS))
    parts = np.flatnonzero(geoms.solid & kinds & ~ignored[geoms.bodies]).tolist()
    if not parts and not subject.model.nv:
        raise NotApplicableError("the scene has no mesh part and no moving body")
    findings = [finding for geom in parts for finding in _slight(subject, geom, limits)]
    try:
        counts = [count for count in count_masses(subject) if not ignored[count.body]]
    except NotApplicableError as error:
        if not findings:
            raise NotApplicableError(f"no part is too slight, but as for mass, {error}") from error
        return judged(findings, {"parts": len(parts)}, [f"mass is not checked: {error}"])
    rows = []
    for count in counts:
        name, ratio = subject.body_name(count.body), count.mass_kg / count.once_kg
        if ratio > min(_LISTED_RATIO, limits.mass_ratio):
            rows.append({"body": name, "mass_kg": count.mass_kg, "once_kg": count.once_kg})
        if ratio > limits.mass_ratio:
            findings.append(_too_heavy(subject, count, ratio, limits))
    return judged(findings, {"parts": len(parts)}, masses=rows)


def _slight(subject: Subject, geom: int, limits: PartsLimits) -> Iterator[Finding]:
    shape, name = subject.geoms.shapes[geom], subject.geom_name(geom)
    for kind, value, limit, unit in degeneracies(shape, hull_of(shape), limits):
        yield Finding(kind, f"{name} {_WORDS[kind]}", value, limit, unit, (name,), _MERGE)


def _too_heavy(subject: Subject, count: MassCount, ratio: float, limits: PartsLimits) -> Finding:
    causes = {
        "its visual geoms have mass": count.visual_excess_kg,
        "its parts overlap": count.overlap_excess_kg,
    }
    message = f"{subject.body_name(count.body)} weighs {amount(count.mass_kg, 'kg')}, not "
    message += f"{amount(count.once_kg, 'kg')}: " + " and ".join(c for c in causes if causes[c])
    advice = "give the body an <inertial>"
    if not count.overlap_excess_kg:
        advice = 'set mass="0" on the visual geoms'
    names = subject.geom_names(count.visual_excess_kg | count.overlap_excess_kg)
    return Finding("mass_counted_twice", message, ratio, limits.mass_ratio, "ratio", names, advice)
