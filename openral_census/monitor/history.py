"""The last inputs of one kind, to find the one that the kernel held when it stopped."""

from collections import deque
from itertools import islice
from typing import Generic, TypeVar

from openral_census.monitor.clock import ArrivalTime, KernelClock

# A stop's trigger, its E-stop and the inputs behind it come on separate topics, in any order.
SETTLE_S = 0.25
_MAX_KEPT = 1024
_MAX_BEFORE = 16
_MAX_AFTER = 8

Input = TypeVar("Input")


class History(Generic[Input]):
    def __init__(self, clock: KernelClock, deadline_s: float) -> None:
        self._clock = clock
        self._deadline_s = deadline_s
        self._inputs: deque[tuple[ArrivalTime, Input]] = deque(maxlen=_MAX_KEPT)

    def add(self, heard: ArrivalTime, item: Input) -> None:
        self._inputs.append((heard, item))
        while len(self._inputs) > 1 and heard.at_s - self._inputs[1][0].at_s > 2 * SETTLE_S:
            self._inputs.popleft()

    def latest(self, count: int) -> list[Input]:
        return [item for _, item in islice(reversed(self._inputs), count)]

    def around(self, time_s: float) -> list[Input]:
        """Return the inputs near a time, likeliest first: the newest, then earlier, then later."""
        earlier = [(heard, item) for heard, item in reversed(self._inputs) if heard.at_s <= time_s]
        newest = [
            item
            for heard, item in earlier[:1]
            if self._clock.age_s(heard, time_s) <= self._deadline_s + SETTLE_S
        ]
        near = [item for heard, item in earlier[1:] if time_s - heard.at_s <= SETTLE_S]
        later = [item for heard, item in self._inputs if 0 < heard.at_s - time_s <= SETTLE_S]
        return newest + near[:_MAX_BEFORE] + later[:_MAX_AFTER]
