"""Merging findings that are of one kind on one body, or that have one cause."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from openral_census.records.audit import CheckResult, Finding

# For each kind of finding, the kinds from an earlier check that explain it if they name the same
# things.
_EXPLAINED_BY = {
    "mocap_unset": ("mocap_unset",),
    "joint_limit": ("joint_limit",),
    "self_contact": ("inside",),
    "blocked": ("inside",),
    "penetration": ("inside", "self_contact", "blocked"),
    "ejected": ("inside", "velocity", "falls"),
}


def severity(finding: Finding) -> float:
    """Return how far the finding's value is from its threshold, on either side."""
    return abs((finding.value or 0.0) - (finding.threshold or 0.0))


def as_one(findings: Sequence[Finding], what: str = "") -> Finding:
    """Merge findings into the worst one, naming everything at fault.

    `what` is the plural noun that the message counts them with.
    """
    worst = max(findings, key=severity)
    names = dict.fromkeys(name for finding in (worst, *findings) for name in finding.at_fault)
    count = f", the worst of {len(findings)} {what}" if what and findings[1:] else ""
    return replace(worst, message=worst.message + count, at_fault=tuple(names))


def by_cause(
    findings: Iterable[tuple[Collection[object], Finding]], causes_first: Sequence[str]
) -> list[Finding]:
    """Merge the findings about a common thing, such as a joint, under the likeliest cause."""
    groups: list[tuple[set[object], list[Finding]]] = []
    for things, finding in findings:
        own: tuple[set[object], list[Finding]] = (set(things), [])
        for other in (group for group in groups if not group[0].isdisjoint(things)):
            own = (own[0] | other[0], own[1] + other[1])
        groups = [group for group in groups if group[0].isdisjoint(things)]
        groups.append((own[0], [*own[1], finding]))
    ranked = (
        sorted(
            dict.fromkeys(group), key=lambda each: (causes_first.index(each.kind), -severity(each))
        )
        for _, group in groups
    )
    return [with_related(cause, others) for cause, *others in ranked]


def with_related(cause: Finding, others: Iterable[Finding]) -> Finding:
    flat = (each for other in others for each in (replace(other, related=()), *other.related))
    return replace(cause, related=(*cause.related, *(each for each in flat if each != cause)))


def across_checks(results: Mapping[str, CheckResult]) -> dict[str, CheckResult]:
    """Move each finding that an earlier check explains under that check's.

    Its own check still fails.
    """
    kept: dict[str, list[Finding]] = {}
    notes: dict[str, list[str]] = {name: [] for name in results}
    for name, result in results.items():
        own = []
        for finding in result.findings:
            if place := _cause_among(kept, finding):
                check, index = place
                cause = kept[check][index]
                kept[check][index] = with_related(cause, [finding])
                notes[name].append(f"{name} fails for what {check} found: {cause.message}")
            else:
                own.append(finding)
        kept[name] = own
    return {
        name: replace(
            result, findings=tuple(kept[name]), notes=(*result.notes, *dict.fromkeys(notes[name]))
        )
        for name, result in results.items()
    }


def _cause_among(earlier: Mapping[str, list[Finding]], finding: Finding) -> tuple[str, int] | None:
    for check, findings in earlier.items():
        for index, each in enumerate(findings):
            explains = each.kind in _EXPLAINED_BY.get(finding.kind, ())
            if explains and set(finding.at_fault) <= set(each.at_fault):
                return check, index
    return None
