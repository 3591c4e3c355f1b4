"""Whether stamps fit the time, and when time starts again."""

from collections.abc import Callable

# Further than this from the clock, a stamp is on another clock or long out of date.
_MOST_SKEW_S = 5.0
_LEAST_JUMP_S = 0.05
_IN_FLIGHT_S = 1.0


class ClockWatch:
    """Follows `/clock` if anyone publishes it. Ages are taken elsewhere, from arrival times."""

    def __init__(self, system_time: Callable[[], float] | None, use_sim_time: bool) -> None:
        """Without `system_time`, as in a replay, only `/clock` can contradict a stamp."""
        self._system_time, self._use_sim_time = system_time, use_sim_time
        self.simulated_s: float | None = None
        self._newest: dict[object, float] = {}
        self._old_after_s = self._old_until_s = 0.0

    def is_from_before_a_jump(self, stamp_s: float, now_s: float) -> bool:
        """Topics are not ordered among themselves, so such a message can come just after one."""
        return now_s < self._old_until_s and stamp_s > self._old_after_s

    def jumped_back(self, stream: object, stamp_s: float, now_s: float) -> bool:
        """Whether one sender's stamps have gone backward, as they do when a simulation resets."""
        jump_s = self._newest.get(stream, 0.0) - stamp_s
        if jumped := jump_s > _LEAST_JUMP_S:
            self._newest.clear()
            self._old_after_s = stamp_s + jump_s / 2
            self._old_until_s = now_s + min(_IN_FLIGHT_S, jump_s / 4)
            if self.simulated_s is not None:
                self.simulated_s = stamp_s
        self._newest[stream] = stamp_s
        return jumped

    def mismatch(self, stamp_s: float) -> str | None:
        """Why a message with this stamp cannot be taken as current, if it cannot."""
        stamped, clocks = f"it is stamped {stamp_s:.1f} s", {}
        if self.simulated_s is not None:
            clocks["/clock"] = self.simulated_s
        elif self._use_sim_time:
            return f"{stamped}, but use_sim_time is on with no /clock, so the time is 0.0 s"
        if self._system_time is not None and not self._use_sim_time:
            name = "the system time" if clocks else "no /clock is published, and the system time"
            clocks[name] = self._system_time()
        if (
            not stamp_s
            or not clocks
            or any(abs(stamp_s - at) <= _MOST_SKEW_S for at in clocks.values())
        ):
            return None
        readings = " and ".join(f"{name} reads {now_s:.1f} s" for name, now_s in clocks.items())
        return f"{stamped}, but {readings}"
