"""Joining a stop's trigger, E-stop and status, which arrive separately and in any order."""

from collections.abc import Iterator

from openral_census.kernel.stop import KernelFailure
from openral_census.monitor.history import SETTLE_S
from openral_census.monitor.reporter import HeardStop, MonitorSnapshot


class Alarms:
    """The stops that still wait for their other messages."""

    def __init__(self) -> None:
        self._waiting: list[HeardStop] = []

    def add_failure(
        self, seen: MonitorSnapshot, failure: KernelFailure, *, status_is_visible: bool
    ) -> None:
        latched: bool | None = failure.surely_latches
        if failure.may_latch:
            is_expected = any(stop.is_bare for stop in self._waiting)
            latched = True if is_expected else False if status_is_visible else None
        self.drop_bare(failure)
        self._waiting.append(HeardStop(seen=seen, failure=failure, latches=latched))

    def add_latch(self, seen: MonitorSnapshot, cause: KernelFailure | None = None) -> None:
        """Record a latch shown by an E-stop, or by a status message, which gives a `cause`."""
        self._waiting = [stop for stop in self._waiting if stop.is_heard]
        if doubtful := self._doubtful():
            doubtful[-1].latches = True
        else:
            self._waiting.append(HeardStop(seen=seen, failure=cause, is_heard=cause is None))

    def drop_bare(self, failure: KernelFailure) -> None:
        """Drop an E-stop or status that arrived before this failure, since it is the same stop."""
        if not failure.is_stale_input:
            self._waiting = [stop for stop in self._waiting if not stop.is_bare]

    def note_answer(self) -> None:
        """Note that the kernel passed or refused an action, so no doubtful failure latched it."""
        for stop in self._doubtful():
            stop.latches = bool(stop.latches)

    def settled(self, now_s: float) -> Iterator[HeardStop]:
        while self._waiting and now_s - self._waiting[0].seen.status.time_s >= SETTLE_S:
            yield self._waiting.pop(0)

    def _doubtful(self) -> list[HeardStop]:
        return [s for s in self._waiting if s.failure and s.failure.may_latch and not s.is_bare]
