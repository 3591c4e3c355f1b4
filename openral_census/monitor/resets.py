"""Detects from stamps and silences that a simulation or a deployment has restarted."""

from typing import Literal

from openral_census.monitor.clock import KernelClock
from openral_census.monitor.settings import CLOCK

_MIN_CLOCK_JUMP_S = 0.05
_STRAYS_FOR_A_RESET = 3
_SILENCE_S = 10.0
_IN_FLIGHT_S = 1.0

Timing = Literal["current", "stray", "reset"]


class ResetWatch:
    def __init__(self, clock: KernelClock) -> None:
        self._clock = clock
        self._stamps: dict[str, tuple[float, ...]] = {}
        self._strays: list[str] = []
        self._heard_s: float | None = None
        self._was_silent = False
        self._old_after_s = self._old_before_s = self._old_until_s = 0.0

    def hear(self, now_s: float) -> None:
        """Note the arrival of any message that only a running deployment sends."""
        self._was_silent |= self._heard_s is not None and now_s - self._heard_s >= _SILENCE_S
        self._heard_s = now_s

    def is_from_before_a_reset(self, stamp_s: float, now_s: float) -> bool:
        """Return whether a stamp predates the last reset. Topics may arrive out of order."""
        return now_s < self._old_until_s and self._old_after_s < stamp_s < self._old_before_s

    def timing(self, sender: str, stamp_s: float, now_s: float) -> Timing:
        """Classify a stamp. A stray is far behind its sender's newest; several show a reset."""
        # Use the older of the last two, or one stamp from the future would make all later ones
        # strays.
        last = self._stamps.get(sender, ())[-1 if sender == CLOCK else -2 :]
        newest_s = min(last, default=0.0)
        behind_s = newest_s - stamp_s
        was_silent = self._was_silent
        self._was_silent = False
        # A simulation that was only paused goes on from where it was.
        is_reset = was_silent and not (
            stamp_s and last and abs(stamp_s - last[-1]) < _SILENCE_S / 2
        )
        if sender == CLOCK:
            is_reset |= behind_s > _MIN_CLOCK_JUMP_S
        elif stamp_s and behind_s > 0 and not is_reset:
            is_reset = behind_s > self._clock.least_reset_s(stamp_s, now_s)
            if is_reset and len(self._strays) + 1 < _STRAYS_FOR_A_RESET:
                self._strays.append(sender)
                return "stray"
        self._strays = [other for other in self._strays if other != sender and not is_reset]
        if is_reset:
            self._old_before_s = newest_s + _SILENCE_S
            self._stamps = {}
            last = ()
            self._old_after_s = stamp_s + behind_s / 2
            self._old_until_s = now_s + min(_IN_FLIGHT_S, behind_s / 4)
        if stamp_s:
            self._stamps[sender] = (*last, stamp_s)
        return "reset" if is_reset else "current"
