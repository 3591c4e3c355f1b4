"""`parts`: convex parts too slight to collide well, and mass that is counted twice."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from openral_census.audit.degeneracy import degeneracies
from openral_census.audit.mass import MassCount, count_masses
from openral_census.audit.result import judged
from openral_census.audit.settings import AuditSettings, PartsLimits
from openral_census.audit.subject import Subject
from openral_census.audit.visuals import with_visuals
from openral_census.base.errors import NotApplicableError
from openral_census.geometry.hulls import CONVEX_KINDS, hull_of
from openral_census.geometry.shapes import Kind
from openral_census.records.audit import CheckResult, Finding, amount

_WORDS = {"thin": "is too thin", "tiny": "is too small", "few_vertices": "has too few vertices"}
_LISTED_RATIO = 1.1
_MERGE = "merge it into a neighbour, thicken it, or leave it out"


def check(subject: Subject, settings: AuditSettings) -> CheckResult:
    subject = with_visuals(subject)
    limits, geoms = settings.limits.parts, subject.geoms
    ignored = subject.bodies_matching(limits.ignore)
    # A thin box is fine as a panel or a finger pad, but not as a piece of a loose object.
    loose = np.isin(subject.model.body_rootid[geoms.bodies], subject.objects)
    kinds = (geoms.shapes.kinds == Kind.MESH) | (loose & np.isin(geoms.shapes.kinds, CONVEX_KINDS))
    parts = np.flatnonzero(geoms.solid & kinds & ~ignored[geoms.bodies]).tolist()
    if not parts and not subject.model.nv:
        raise NotApplicableError("the scene has no mesh part and no moving body")
    findings = list(_slight(subject, parts, limits))
    try:
        counts = [count for count in count_masses(subject) if not ignored[count.body]]
    except NotApplicableError as error:
        if not findings:
            reason = f"no part is too slight, and mass cannot be checked: {error}"
            raise NotApplicableError(reason) from error
        return judged(findings, {"parts": len(parts)}, [f"mass is not checked: {error}"])
    rows = []
    for count in counts:
        name, ratio = subject.body_name(count.body), count.mass_kg / count.once_kg
        if ratio > min(_LISTED_RATIO, limits.mass_ratio):
            rows.append({"body": name, "mass_kg": count.mass_kg, "once_kg": count.once_kg})
        if ratio > limits.mass_ratio:
            findings.append(_too_heavy(subject, count, ratio, limits))
    return judged(findings, {"parts": len(parts)}, masses=rows)


def _slight(subject: Subject, parts: list[int], limits: PartsLimits) -> Iterator[Finding]:
    """Yield one finding for each body and kind of defect, with the figure of its worst part."""
    groups = defaultdict(list)
    for geom in parts:
        shape = subject.geoms.shapes[geom]
        for kind, value, limit, unit in degeneracies(shape, hull_of(shape), limits):
            groups[subject.geoms.bodies[geom], kind, limit, unit].append((value, geom))
    for (body, kind, limit, unit), measures in groups.items():
        values, geoms = zip(*sorted(measures), strict=True)
        names = subject.geom_names(geoms)
        message = f"{names[0]} {_WORDS[kind]}"
        if names[1:]:
            message += f", the worst of {len(names)} such parts of {subject.body_name(body)}"
        yield Finding(kind, message, values[0], limit, unit, names, _MERGE)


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
