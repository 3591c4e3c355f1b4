"""Detects a scene's reset that shows only as a jump of the arm's joints."""

import math
from collections.abc import Collection, Mapping

# A joint jumps if it goes further than a step [rad or m] and a speed [rad/s or m/s] explain.
# A slow simulation sends several steps of a commanded motion at once, under one stamp.
_AT_REST = (0.1, 1.0)
_AT_WORK = (0.25, 6.0)
_STILL = 0.005
_REST_AFTER_S = 1.0


class JumpWatch:
    """Detects jumps of the arm's joints.

    The base is not watched, since a localiser may move its joints by any amount at once.
    """

    def __init__(self, arm_joints: Collection[str]) -> None:
        self._arm_joints = arm_joints
        self._last: tuple[Mapping[str, float], float, float] | None = None
        self._moved_s = self._commanded_s = -math.inf

    def note_action(self, now_s: float) -> None:
        self._commanded_s = now_s

    def has_jumped(
        self, positions: Mapping[str, float], stamp_s: float, now_s: float, *, is_simulated: bool
    ) -> bool:
        """Take the newest positions, and return whether the arm has jumped.

        Without a simulated clock, only an arm at rest can jump.
        """
        last, self._last = self._last, (positions, stamp_s, now_s)
        if last is None:
            return False
        before, before_stamp_s, before_s = last
        shared = (name for name in self._arm_joints if name in before and name in positions)
        # An unlimited joint may wrap round.
        steps = (positions[name] - before[name] for name in shared)
        step = max((abs(math.remainder(s, math.tau)) for s in steps if math.isfinite(s)), default=0)
        is_at_rest = now_s - max(self._moved_s, self._commanded_s) > _REST_AFTER_S
        if step > _STILL:
            self._moved_s = now_s
        if not (is_simulated or (is_at_rest and math.isfinite(self._commanded_s))):
            return False
        least, speed = _AT_REST if is_at_rest else _AT_WORK
        return step > least + speed * max(stamp_s - before_stamp_s, now_s - before_s)
