"""The first verdict that holds, for a monitor that is used as a gate."""

from openral_census.monitor.reporter import Seen

# After a `clear`, a latch or a stop has this long to be discovered.
_DISCOVERY_S = 1.0
# A verdict that is older says nothing of the present, as one from while the monitor started.
_RECENT_S = 3.0


class Gate:
    def __init__(self, deadline_s: float) -> None:
        self._deadline_s = deadline_s
        self.forget()

    def forget(self) -> None:
        self._last: Seen | None = None
        self._since_s = 0.0

    def note(self, seen: Seen) -> None:
        """Take a status. An `unknown` undoes nothing, since a map that was sent once goes stale."""
        status = seen.status
        if status.latched and status.verdict == "unknown":
            self.forget()
        elif status.verdict != "unknown":
            if not (self._last and self._last.status.verdict == status.verdict):
                self._since_s = status.time_s
            self._last = seen

    def decision(self, now: Seen) -> Seen | None:
        """Return the moment to end on, or None to go on."""
        now_s, last = now.status.time_s, self._last
        if last and now_s - last.status.time_s <= _RECENT_S:
            is_confirmed = last.status.verdict != "clear" or now_s - self._since_s >= _DISCOVERY_S
            return last if is_confirmed else None
        return now if now_s >= self._deadline_s else None
