"""Summaries of the audits of many states."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from openral_census.audit.earlier import current_versions
from openral_census.audit.grouping import severity
from openral_census.audit.spread import Spread
from openral_census.audit.totals import totals
from openral_census.records.audit import CheckResult, Finding
from openral_census.scenes.sources.snapshot import ContentHasher
from openral_census.scenes.state import State

Audits = Mapping[State, Mapping[str, CheckResult]]


@dataclass(frozen=True)
class CheckTally:
    """One check's states, by outcome."""

    passed: int = 0
    failed: int = 0
    skipped: int = 0
    error: int = 0

    @property
    def all_passed(self) -> bool | None:
        """None if the check applied to no state."""
        return False if self.failed or self.error else True if self.passed else None

    @property
    def failed_share(self) -> float | None:
        """Of the states that got a verdict."""
        return self.failed / (self.passed + self.failed) if self.passed or self.failed else None


def tally(results: Iterable[CheckResult]) -> CheckTally:
    return CheckTally(**Counter[str](result.outcome for result in results))


@dataclass(frozen=True)
class KindOfFinding:
    states: int
    worst: Finding
    worst_in: State


def kinds_by_scene(audits: Audits) -> dict[tuple[str, str, str], KindOfFinding]:
    """Return the number of states and the worst case for each scene, check and kind of finding."""
    groups: dict[tuple[str, str, str], list[tuple[Finding, State]]] = defaultdict(list)
    for state, results in audits.items():
        for check, result in results.items():
            for finding in result.findings:
                groups[state.scene, check, finding.kind].append((finding, state))
    return {
        key: KindOfFinding(
            len({state for _, state in group}), *max(group, key=lambda each: severity(each[0]))
        )
        for key, group in groups.items()
    }


def as_document(audits: Audits, checks: Iterable[str], spreads: Iterable[Spread]) -> dict[str, Any]:
    """Return the document that `audit --json` prints."""
    hasher = ContentHasher()
    states = [
        vars(state.key)
        | {"sha256": hasher.sha256(state)}
        | {"checks": {name: asdict(result) for name, result in results.items()}}
        for state, results in audits.items()
    ]
    merged = {name: _merge([results[name] for results in audits.values()]) for name in checks}
    return {
        "checks": merged,
        "versions": current_versions(),
        "states": states,
        "spread": [asdict(spread) for spread in spreads],
        "totals": totals(list(audits.values())),
    }


def _merge(results: list[CheckResult]) -> dict[str, Any]:
    counts = tally(results)
    reasons = dict.fromkeys(result.reason for result in results if result.reason)
    return {
        "passed": counts.all_passed,
        "findings": [
            {"state": index, **asdict(finding)}
            for index, result in enumerate(results)
            for finding in result.findings
        ],
        "reason": "; ".join(reasons) if counts.all_passed is None else None,
        "counts": asdict(counts),
        "failed_share": counts.failed_share,
    }
