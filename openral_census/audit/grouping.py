"""Findings of one kind on one body, as one."""

from collections.abc import Sequence
from dataclasses import replace

from openral_census.records.audit import Finding


def severity(finding: Finding) -> float:
    """How far it is from its threshold, on whichever side."""
    return abs((finding.value or 0.0) - (finding.threshold or 0.0))


def as_one(findings: Sequence[Finding], what: str = "") -> Finding:
    """The worst, with every name at fault. `what` says in the plural what they are counted as."""
    worst = max(findings, key=severity)
    names = dict.fromkeys(name for finding in (worst, *findings) for name in finding.at_fault)
    count = f", the worst of {len(findings)} {what}" if what and findings[1:] else ""
    return replace(worst, message=worst.message + count, at_fault=tuple(names))
