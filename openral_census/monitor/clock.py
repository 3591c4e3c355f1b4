"""The kernel's time: whether a stamp fits it, and how old an input is by it."""

from collections.abc import Callable
from dataclasses import dataclass

# Further than this from the clock, a stamp is on another clock or long out of date.
_MAX_SKEW_S = 5.0
# Further than this from a recorder's time, stamps are on a clock that it did not record.
_ANOTHER_CLOCK_S = 60.0
# A time beyond this is a calendar date, and not a simulation's time.
_A_DATE_S = 1e9
_STILL_SENDING_S = 1.0
# With no clock, a stamp at most this far behind its sender's newest is late, not a reset.
_MAX_LATENESS_S = 1.0
_SIMULATED = "/clock"
_SYSTEM = "the system time"


@dataclass(frozen=True, slots=True)
class ArrivalTime:
    """When a message arrived: by the monitor's steady time, and by `/clock` if stamped on it."""

    at_s: float
    simulated_s: float | None = None


@dataclass(frozen=True, slots=True)
class _Sender:
    stamp_s: float
    since_s: float
    heard_s: float


class KernelClock:
    """Estimates the kernel's time.

    If the kernel's clock is not known, it is taken to be the one nearest to a message's stamp.
    """

    def __init__(
        self,
        system_time: Callable[[], float] | None = None,
        *,
        use_sim_time: bool = False,
        is_recorded: bool = False,
    ) -> None:
        self._system_time = system_time
        self._use_sim_time = use_sim_time
        self._is_recorded = is_recorded
        self.kernel_uses_sim_time: bool | None = None
        """The kernel's `use_sim_time`, or None if its parameters are not known."""
        self.restart()

    def restart(self) -> None:
        self._simulated_s: float | None = None
        self._advanced_at_s = 0.0
        self._senders: dict[str, _Sender] = {}

    def set_simulated(self, time_s: float, now_s: float) -> None:
        if time_s != self._simulated_s:
            self._simulated_s = time_s
            self._advanced_at_s = now_s

    def note_stamp(self, sender: str, stamp_s: float, now_s: float) -> None:
        last = self._senders.get(sender)
        since_s = last.since_s if last and last.stamp_s == stamp_s else now_s
        self._senders[sender] = _Sender(stamp_s, since_s, now_s)

    def hear(self, stamp_s: float, now_s: float) -> ArrivalTime:
        readings = self._readings(stamp_s, now_s)
        is_simulated = self._use_sim_time or (stamp_s and _nearest(readings, stamp_s) == _SIMULATED)
        return ArrivalTime(now_s, self._simulated_s if is_simulated else None)

    def age_s(self, heard: ArrivalTime, now_s: float) -> float:
        """Return a message's age. While `/clock` is stopped, steady time still ages it."""
        if heard.simulated_s is None or self._simulated_s is None or self._is_on_the_wall:
            return now_s - heard.at_s
        still_s = now_s - max(heard.at_s, self._advanced_at_s)
        return max(self._simulated_s - heard.simulated_s, still_s)

    def lag_s(self, stamp_s: float, now_s: float) -> float:
        """Return how far the kernel's time is past this stamp, or zero if the stamp is unset."""
        readings = self._readings(stamp_s, now_s)
        nearest = _nearest(readings, stamp_s)
        return readings[nearest] - stamp_s if stamp_s and nearest else 0.0

    def kernels_lag_s(self, stamp_s: float, now_s: float) -> float:
        """Return `lag_s` for a stamp that the kernel itself compares with its clock."""
        system_s = self._system_time() if self._system_time else None
        if system_s is None or not stamp_s:
            return self.lag_s(stamp_s, now_s)
        has_no_other = not self._readings(stamp_s, now_s) and min(stamp_s, system_s) > _A_DATE_S
        is_on_the_wall = self._is_on_the_wall or has_no_other
        return system_s - stamp_s if is_on_the_wall else self.lag_s(stamp_s, now_s)

    @property
    def _is_on_the_wall(self) -> bool:
        return self.kernel_uses_sim_time is False and not self._use_sim_time

    def least_reset_s(self, stamp_s: float, now_s: float) -> float:
        """Return how far a stamp must jump back to show a reset; infinite on `/clock`."""
        nearest = _nearest(self._readings(stamp_s, now_s), stamp_s) or ""
        return {_SIMULATED: float("inf"), _SYSTEM: _MAX_SKEW_S}.get(nearest, _MAX_LATENESS_S)

    def mismatch(self, stamp_s: float, now_s: float) -> str | None:
        """Return why a message with this stamp cannot be current, or None if it can."""
        stamped = f"it is stamped {stamp_s:.1f} s"
        if self._use_sim_time and self._simulated_s is None:
            return f"{stamped}, but use_sim_time is on with no /clock, so the time is 0.0 s"
        if abs(self.lag_s(stamp_s, now_s)) <= _MAX_SKEW_S:
            return None
        readings = self._readings(stamp_s, now_s)
        said = " and ".join(f"{name} reads {time_s:.1f} s" for name, time_s in readings.items())
        no_clock = "" if _SIMULATED in readings else "no /clock is published, and "
        return f"{stamped}, but {no_clock}{said}"

    def _readings(self, stamp_s: float, now_s: float) -> dict[str, float]:
        readings = {} if self._simulated_s is None else {_SIMULATED: self._simulated_s}
        if self._system_time and not self._use_sim_time:
            system_s = self._system_time()
            if not self._is_recorded or abs(system_s - stamp_s) < _ANOTHER_CLOCK_S:
                readings[_SYSTEM] = system_s
        # With no clock, extrapolate from the stamps, so that time advances even if they freeze.
        carried = [
            sender.stamp_s + now_s - sender.since_s
            for sender in (() if readings else self._senders.values())
            if now_s - sender.heard_s <= _STILL_SENDING_S
        ]
        return {"the time that stamps imply": max(carried)} if carried else readings


def _nearest(readings: dict[str, float], stamp_s: float) -> str | None:
    return min(readings, key=lambda name: abs(readings[name] - stamp_s), default=None)
