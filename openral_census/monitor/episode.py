"""What has happened since the last reset."""

from dataclasses import dataclass, field

from openral_census.kernel.checks.voxels import Minima

# More than a simulated robot sags or settles [rad or m].
_MOVED = 0.05


@dataclass
class Episode:
    number: int
    actions: int = 0
    candidates: int = 0
    moved: bool = False
    latched_at_s: float | None = None
    warning_seq: int | None = None
    refusals: set[str] = field(default_factory=set)
    least_m: dict[str, float] = field(default_factory=dict)
    _start: dict[str, float] = field(default_factory=dict)

    def note_joints(self, positions: dict[str, float]) -> None:
        for name, position in positions.items():
            self.moved |= abs(position - self._start.setdefault(name, position)) > _MOVED

    def note_minima(self, minima: Minima) -> None:
        for link, pair in minima.links.items():
            if pair is not None:
                self.least_m[link] = min(pair.gap_m, self.least_m.get(link, pair.gap_m))

    def before_first_action(self, actions_are_visible: bool) -> bool:
        """Where actions cannot be seen, motion stands in for them."""
        return not self.actions and (actions_are_visible or not self.moved)
