"""The audit's checks, one in each module.

Each module has `check(subject, settings) -> CheckResult`, which may raise NotApplicableError.
"""
