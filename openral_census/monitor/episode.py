"""What has happened since the last reset."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from openral_census.kernel.minima import Minima
from openral_census.kernel.stop import KernelFailure
from openral_census.kernel.verdict import Verdict
from openral_census.stops.events import Incident

# A joint that goes further than this [rad or m] has moved, and not only sagged or settled.
_MOVED = 0.05
_MAX_REASONS = 20
# Time allowed for discovery. A kernel seen acting or latched within it began before the monitor.
JOINING_S = 2.0


def has_moved(before: Mapping[str, float], after: Mapping[str, float]) -> bool:
    return any(abs(after[name] - before[name]) > _MOVED for name in before.keys() & after.keys())


@dataclass
class Episode:
    number: int
    cooldown_s: float
    """The kernel refuses a reset for this long after a stop."""
    is_first: bool = False
    """Whether this is the first episode that this monitor has seen."""
    is_resumed: bool = False
    """Whether this is the first episode of a monitor that resumes an existing folder."""
    awaits_its_scene: bool = False
    """Whether the kernel was reset for this episode, but the scene may not have been yet."""
    has_inputs: bool = False
    actions: int = 0
    candidates: int = 0
    moved: bool = False
    was_under_way: bool = False
    """Whether the episode began before the monitor did, so that its start was not seen."""
    latched_at_s: float | None = None
    alarmed_at_s: float | None = None
    """When the last E-stop arrived, or the last failure that an E-stop always follows."""
    refusal: str | None = None
    """The kind of the kernel's last failure, until it passes an action or its latch is cleared."""
    first_action: tuple[float, bool] | None = None
    """When the first action arrived, and whether the kernel checked the measured pose for it."""
    warning: Incident | None = None
    start: Verdict | None = None
    """The verdict on the start state, as last saved."""
    start_is_final: bool = False
    least_m: dict[str, float] = field(default_factory=dict)
    _latching_stamp_s: float = 0.0
    _reasons: set[str] = field(default_factory=set)
    _first_positions: dict[str, float] = field(default_factory=dict)
    _positions: dict[str, float] = field(default_factory=dict)
    _positions_at_the_stop: dict[str, float] = field(default_factory=dict)

    @property
    def has_met_the_kernel(self) -> bool:
        return bool(self.actions or self.alarmed_at_s or self._reasons)

    def is_joining(self, now_s: float) -> bool:
        return self.is_first and now_s < JOINING_S

    def note_joints(self, positions: dict[str, float]) -> None:
        self._positions = positions
        if self.latched_at_s is None:
            self._positions_at_the_stop = positions
        self._first_positions = positions | self._first_positions
        self.moved |= has_moved(self._first_positions, positions)

    def note_minima(self, minima: Minima) -> None:
        for link, pair in minima.links.items():
            if pair is not None:
                self.least_m[link] = min(pair.gap_m, self.least_m.get(link, pair.gap_m))

    def note_failure(self, failure: KernelFailure, stamp_s: float, now_s: float) -> bool:
        """Record a failure, and return whether it may be new.

        A failure that may or may not latch always counts, since it cannot be told from a repeat
        until it latches.
        """
        if failure.may_latch:
            return True
        is_news = failure.surely_latches and self.latched_at_s is None
        if failure.surely_latches:
            self.alarmed_at_s = now_s
        if is_news:
            self.latched_at_s = now_s
            self._latching_stamp_s = stamp_s
        if failure.is_stale_input and len(self._reasons) >= _MAX_REASONS:
            return False
        return self.note_reason(failure.reason) or is_news

    def note_reason(self, reason: str) -> bool:
        """Record a reason and return whether it is new. A refusal may repeat with each action."""
        is_new = reason not in self._reasons
        self._reasons.add(reason)
        return is_new

    def note_latch(self, time_s: float) -> None:
        self.alarmed_at_s = max(time_s, self.alarmed_at_s or 0.0)
        self.latched_at_s = time_s if self.latched_at_s is None else self.latched_at_s

    def note_estop(self, now_s: float) -> bool:
        """Record an E-stop, and return whether it is a new stop and not part of the last one."""
        follows = self.alarmed_at_s is not None and now_s - self.alarmed_at_s <= self.cooldown_s
        self.note_latch(now_s)
        return not follows

    def goes_on_after_its_latch(self, actions_are_visible: bool) -> bool:
        """Note that the latch has cleared, and return whether the episode goes on.

        It does if the robot had acted and still stands where it stopped. A robot that had not acted
        is at a start state.
        """
        is_unmoved = self._positions and not has_moved(self._positions_at_the_stop, self._positions)
        if self.before_first_action(actions_are_visible) or not is_unmoved:
            return False
        self.latched_at_s = self.refusal = None
        return True

    def was_unlatched_if_the_kernel_answers(self, now_s: float, stamp_s: float = 0.0) -> bool:
        """Return whether an answer now would show a cleared latch. A latched kernel gives none."""
        if self.latched_at_s is None:
            return False
        # Stamps tell the time between two stops even if a backlog brings them together.
        stamped_s = stamp_s - self._latching_stamp_s if self._latching_stamp_s else 0.0
        return max(now_s - self.latched_at_s, stamped_s) > self.cooldown_s

    def before_first_action(self, actions_are_visible: bool) -> bool:
        """Return whether no action has passed yet. If actions are hidden, motion counts as one."""
        return not (self.actions or self.was_under_way) and (actions_are_visible or not self.moved)
