"""Auditing one state. Whatever goes wrong becomes a result, so that many states can be audited."""

from dataclasses import replace
from importlib import import_module
from typing import Protocol, cast

from openral_census.audit.grouping import across_checks
from openral_census.audit.settings import AuditSettings
from openral_census.audit.subject import Subject, load_subject
from openral_census.base.errors import NotApplicableError, describe
from openral_census.census.setup import Setup
from openral_census.records.audit import CheckResult
from openral_census.scenes.loading import collecting_warnings
from openral_census.scenes.sources.mending import require_true_physics
from openral_census.scenes.state import State

_OF_GEOMETRY_ALONE = ("skin", "dataset")


class AuditCheck(Protocol):
    """The interface of each module in `checks/`."""

    def check(self, subject: Subject, settings: AuditSettings) -> CheckResult: ...


def audit_state(
    state: State, setup: Setup | None, settings: AuditSettings
) -> dict[str, CheckResult]:
    """Return a result for each of `settings.checks`. A check that raises fails, with an `error`."""
    try:
        with collecting_warnings() as warnings:
            subject = load_subject(state, setup, settings)
    except Exception as error:
        return dict.fromkeys(settings.checks, CheckResult(passed=False, error=describe(error)))
    return across_checks({n: _run(n, subject, settings, warnings) for n in settings.checks})


def _run(name: str, subject: Subject, settings: AuditSettings, at_load: list[str]) -> CheckResult:
    module = cast(AuditCheck, import_module(f"openral_census.audit.checks.{name}"))
    with collecting_warnings() as warnings:
        try:
            if name not in _OF_GEOMETRY_ALONE:
                require_true_physics(subject.model)
            result = module.check(subject, settings)
        except NotApplicableError as reason:
            result = CheckResult(passed=None, reason=str(reason))
        except Exception as error:
            result = CheckResult(passed=False, error=describe(error))
    notes = dict.fromkeys([*subject.warnings, *at_load, *result.notes, *warnings])
    return replace(result, notes=tuple(notes))
