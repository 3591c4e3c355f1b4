"""The comparison of one aspect of a scene with a dataset."""

from dataclasses import dataclass

from openral_census.records.audit import Finding, Row


@dataclass(frozen=True)
class AspectComparison:
    aspect: str
    dataset: str | None
    scene: str | None
    finding: Finding | None = None
    untold: str | None = None
    """Why the two cannot be compared, if they cannot."""

    @property
    def row(self) -> Row:
        verdict = "differs" if self.finding else "untold" if self.untold else "agrees"
        sides = {"aspect": self.aspect, "dataset": self.dataset, "scene": self.scene}
        return {**sides, "verdict": verdict, "why_untold": self.untold}


def mismatch(kind: str, message: str, names: tuple[str, ...], advice: str) -> Finding:
    """Return a finding that has no figure."""
    return Finding(kind, message, None, None, "", names, advice)
