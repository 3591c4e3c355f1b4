"""The result of an audit's check. docs/audit.md defines each key; what was not measured is None."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

Value = bool | int | float | str | None
Row = dict[str, Value]
Outcome = Literal["passed", "failed", "skipped", "error"]

_ROUNDING_NOISE = 1e-6
# By stored unit: the factor to what people read, and its symbol.
_FOR_PEOPLE = {
    "m": (1e3, " mm"),
    "m/s": (1e3, " mm/s"),
    "m3": (1e6, " cm3"),
    "rad": (180 / math.pi, " deg"),
    "share": (100.0, "%"),
    "ratio": (1.0, "x"),
    "": (1.0, ""),
}


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    value: float | None
    threshold: float | None
    unit: str
    at_fault: tuple[str, ...]
    advice: str
    related: tuple["Finding", ...] = ()
    """The findings that have this one's cause."""

    def __post_init__(self) -> None:
        for name in ("value", "threshold"):
            number = getattr(self, name)
            object.__setattr__(self, name, None if number is None else plain_value(float(number)))

    @property
    def figure(self) -> str:
        """The value and the threshold as people read them, or an empty string without a value."""
        if self.value is None:
            return ""
        limit = "" if self.threshold is None else f" against {amount(self.threshold, self.unit)}"
        return amount(self.value, self.unit) + limit


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    passed: bool | None
    """It is None if the check cannot apply, and False if the check failed or raised an error."""
    findings: tuple[Finding, ...] = ()
    reason: str | None = None
    """The reason that `passed` is None."""
    error: str | None = None
    """The error that the check raised."""
    notes: tuple[str, ...] = ()
    figures: Row = field(default_factory=dict)
    tables: dict[str, tuple[Row, ...]] = field(default_factory=dict)

    @property
    def outcome(self) -> Outcome:
        if self.error is not None:
            return "error"
        return "skipped" if self.passed is None else "passed" if self.passed else "failed"


def amount(value: float, unit: str) -> str:
    factor, symbol = _FOR_PEOPLE.get(unit, (1.0, f" {unit}"))
    shown = value * factor if abs(value * factor) >= _ROUNDING_NOISE else 0.0
    return f"{shown:{'.0f' if 1e3 <= abs(shown) < 1e7 else '.3g'}}{symbol}"


def plain_value(value: Any) -> Value:
    """Return the value without numpy scalars, NaN or infinity, so that JSON keeps it exactly."""
    plain: Value = value.item() if hasattr(value, "item") else value
    return None if isinstance(plain, float) and not math.isfinite(plain) else plain
