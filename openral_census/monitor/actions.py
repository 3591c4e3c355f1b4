"""The latest actions that were sent to the kernel, and those that it passed."""

from collections.abc import Callable, Iterable
from typing import Any

from openral_census.base.errors import InputError
from openral_census.kernel.actions import Action
from openral_census.monitor.clock import ArrivalTime, KernelClock
from openral_census.monitor.history import History
from openral_census.openral.messages.action import decode_action

Unread = Callable[[], Any]
# The most actions that a policy gives together.
_A_TICK = 4


class ActionLog:
    def __init__(self, clock: KernelClock) -> None:
        self._candidates: History[Unread] = History(clock, 0.0)
        self._passed: History[Unread] = History(clock, 0.0)

    def add_candidate(self, message: Unread, now_s: float) -> None:
        self._candidates.add(ArrivalTime(now_s), message)

    def add_passed(self, message: Unread, now_s: float) -> None:
        self._passed.add(ArrivalTime(now_s), message)

    def count_candidates_around(self, time_s: float) -> int:
        return len(self._candidates.around(time_s))

    def are_of_positions(self) -> bool:
        """Return whether the recent candidates move the arm only by joint positions."""
        return not any(each.checks_the_measured for each in _read(self._candidates.latest(_A_TICK)))

    def around(self, time_s: float) -> tuple[list[Action], list[Action]]:
        """Return the candidates, likeliest refused first, and the passed ones, oldest first."""
        passed = sorted(_read(self._passed.around(time_s)), key=lambda action: action.stamp_s)
        through = {(action.stamp_s, action.mode, action.joint_names) for action in passed}
        candidates = _read(self._candidates.around(time_s))
        candidates.sort(key=lambda each: (each.stamp_s, each.mode, each.joint_names) in through)
        return candidates, passed


def read_action(message: Unread) -> Action | None:
    """Decode an action, or return None if it is malformed or is another type of message."""
    try:
        return decode_action(message())
    except InputError:
        return None


def _read(messages: Iterable[Unread]) -> list[Action]:
    return [action for message in messages if (action := read_action(message))]
