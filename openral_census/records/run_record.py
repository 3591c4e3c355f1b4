"""A line of `census.jsonl`."""

import sys
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from openral_census.base.files.json_file import adapter_for
from openral_census.records.audit import CheckResult
from openral_census.records.course import Course
from openral_census.records.migration import with_verdict
from openral_census.records.record import Record
from openral_census.records.repair import Repair
from openral_census.truth.gaps import Gaps

_Gaps = TypeVar("_Gaps", bound=Gaps)


@dataclass(frozen=True, kw_only=True)
class RunRecord(Record):
    """A state's record, with what `--fix`, `--audit` and `episode` add."""

    fix: Repair | None = None
    audit: dict[str, CheckResult] | None = None
    course: Course | None = None
    errors: dict[str, str] = field(default_factory=dict)
    """The error message for `trials` or `fix`, if it was asked for and failed."""

    @property
    def failures(self) -> dict[str, str]:
        """The errors of trials, fixes and audit checks. They do not change the state's verdict."""
        checks = (self.audit or {}).items()
        return self.errors | {f"audit {name}": r.error for name, r in checks if r.error}

    @property
    def collides(self) -> bool:
        events = (self.course and self.course.events) or ()
        return super().collides or any(each.verdict == "contact" for each in events)

    @property
    def own_miss(self) -> Record | None:
        """The record of a missed collision, where this one is of another pose."""
        return self.course.miss.record if self.course and self.course.miss else None

    @property
    def files(self) -> list[str]:
        return super().files + (self.own_miss.files if self.own_miss else [])

    def with_view_of_the_miss(self, name: str) -> "RunRecord":
        assert self.course and self.course.miss and self.own_miss
        miss = replace(self.course.miss, record=replace(self.own_miss, view=name))
        return replace(self, course=replace(self.course, miss=miss))

    @staticmethod
    def from_dict(plain: object) -> "RunRecord":
        record: RunRecord = adapter_for(RunRecord).validate_python(with_verdict(plain))
        return record

    def lean(self) -> "RunRecord":
        """Return a copy without witnesses, cells, slops, tables and curves, which are bulky."""
        audit = self.audit and {n: replace(r, figures={}, tables={}) for n, r in self.audit.items()}
        links = _lean(self.links)
        parts = _lean(self.unchecked_parts)
        course = self.course and replace(self.course, times_s=(), clearance_m=(), surroundings=None)
        return replace(self, links=links, unchecked_parts=parts, audit=audit, course=course)


def _lean(parts: dict[str, _Gaps]) -> dict[str, _Gaps]:
    def kept(gaps: _Gaps) -> dict[str, Any]:
        return {
            key: sys.intern(value) if type(value) is str else value
            for key, value in vars(gaps).items()
            if not key.endswith(("_witnesses_m", "_cell", "face_slop_m"))
        }

    return {sys.intern(name): type(gaps)(**kept(gaps)) for name, gaps in parts.items()}
