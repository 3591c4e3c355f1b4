"""Each module has `check(subject, settings) -> CheckResult`, and may raise NotApplicableError."""
