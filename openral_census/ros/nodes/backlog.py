"""Messages that have been heard and are still to be judged."""

from collections.abc import Iterable

from openral_census.monitor import settings as topics
from openral_census.ros.nodes.listening import Received

_ALARMS = (topics.FAILURES, topics.ESTOP)
# Ten minutes of a deployment, which is ten times as long as the first start takes.
_MOST_MESSAGES = 200_000


class Backlog:
    """The messages that wait to be judged.

    Clouds, images and octrees are large, so only the newest is kept, and the last before each stop.
    """

    def __init__(self) -> None:
        self._messages: list[Received] = []
        self._spare: Received | None = None

    def add(self, messages: Iterable[Received]) -> None:
        for each in messages:
            if each.topic in _ALARMS:
                self._spare = None
            elif each.kind in topics.MAP_TYPES and each.kind != topics.VOXELS:
                if spare := self._spare:
                    self._messages = [kept for kept in self._messages if kept is not spare]
                self._spare = each
            self._messages.append(each)
        del self._messages[:-_MOST_MESSAGES]

    def take(self) -> list[Received]:
        taken, self._messages, self._spare = self._messages, [], None
        return taken
