"""Counts the workspace brake's work. It slows or holds an action, and never latches."""

from openral_census.openral.logs.fields import whole_pairs
from openral_census.openral.logs.lines import LogEntry

BRAKED = "safety.workspace_brake"
REFUSED = "safety.workspace_brake_refused"


class BrakeCounts:
    """The counts of braked actions.

    Both are lower bounds, since the kernel writes each line once a second at most.
    """

    def __init__(self) -> None:
        self.applied = 0
        self.refused = 0
        self._counter = 0
        self._stamps_s: dict[str, float] = {}

    def read(self, entry: LogEntry, event: str, rest: str) -> None:
        if not rest.startswith(" hand_speed_mps="):
            return
        if entry.stamp_s is not None:
            if entry.stamp_s <= self._stamps_s.get(event, -1.0):
                return  # The same line, written to two streams.
            self._stamps_s[event] = entry.stamp_s
        if event == REFUSED:
            self.refused += 1
            return
        logged = whole_pairs(rest).get("brakes", "")
        counter = int(logged) if logged.isdecimal() else self._counter + 1
        # A counter that has gone down was started again.
        self.applied += counter - self._counter if counter >= self._counter else counter
        self._counter = counter
