"""Choosing the verdict that a monitor ends on, when it is used as a gate."""

from dataclasses import replace

from openral_census.base.outcome import Outcome
from openral_census.monitor.reporter import MonitorSnapshot

# After a `clear`, a latch or a stop has this long to be discovered.
_DISCOVERY_S = 1.0
# A verdict that is older says nothing of the present, unless its map was sent just once.
_RECENT_S = 3.0


class StartGate:
    def __init__(self, deadline_s: float) -> None:
        self._deadline_s = deadline_s
        self.forget()

    def forget(self) -> None:
        self._now: MonitorSnapshot | None = None
        self._last: MonitorSnapshot | None = None
        self._since_s = 0.0

    def note(self, seen: MonitorSnapshot, refusal: str | None) -> None:
        """Take a status, and the kind of any refusal since the kernel last passed an action.

        A map that has only gone stale undoes nothing, since one may be sent just once.
        """
        status = seen.status
        if refusal and status.verdict != "stop":
            said = f"the kernel has stopped or dropped an action ({refusal})"
            verdict: Outcome = "stop" if refusal == "collision" else "unknown"
            status = replace(status, verdict=verdict, reason=status.reason or said)
        self._now = seen = replace(seen, status=status)
        if status.verdict != "unknown":
            if not (self._last and self._last.status.verdict == status.verdict):
                self._since_s = status.time_s
            self._last = seen
        elif refusal or status.latched or not seen.has_only_a_stale_map:
            self._last = None

    def decision(self) -> MonitorSnapshot | None:
        """Return the snapshot to end on, or None to go on waiting."""
        if (now := self._now) is None:
            return None
        now_s, last = now.status.time_s, self._last
        if last and (now.has_had_one_map or now_s - last.status.time_s <= _RECENT_S):
            is_confirmed = last.status.verdict != "clear" or now_s - self._since_s >= _DISCOVERY_S
            return last if is_confirmed else None
        return now if now_s >= self._deadline_s else None
