"""The journal: events that are not yet recorded, kept on disk so that they survive a kill."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import TypeAdapter

from openral_census.base.files.json_file import parse_json
from openral_census.base.files.reading import read_bytes
from openral_census.base.files.writing import write_atomically
from openral_census.kernel.situation import Situation
from openral_census.monitor.episode import has_moved
from openral_census.records.grid_file import write_grid_file
from openral_census.records.monitor_folder import GRIDS, PENDING, STARTS, numbers_in, read_stops
from openral_census.records.record import FORMAT
from openral_census.records.stop_record import StopRecord
from openral_census.stops.events import EpisodeStart, Incident

Event = TypeVar("Event", Incident, EpisodeStart)

_EVENT: TypeAdapter[Incident | EpisodeStart] = TypeAdapter(Incident | EpisodeStart)


@dataclass(frozen=True)
class RecordedLatch:
    kind: str
    joint_positions: dict[str, float]

    def may_be(self, kind: str, recent_positions: list[dict[str, float]]) -> bool:
        """Return whether a latch found now may be this one: same kind, and no motion since."""
        if kind != self.kind:
            return False
        return not (recent_positions and has_moved(self.joint_positions, recent_positions[0]))


class _KnownStop(NamedTuple):
    stop_seq: int
    episode: int
    latch: RecordedLatch | None

    @staticmethod
    def of_record(stop: StopRecord) -> "_KnownStop":
        positions = (stop.measured or stop).joint_positions
        return _KnownStop(stop.stop_seq, stop.episode, _latch_of(stop, positions or {}))

    @staticmethod
    def of_incident(stop: Incident) -> "_KnownStop":
        return _KnownStop(stop.stop_seq, stop.status.episode, _latch_of(stop, {}))


def _latch_of(stop: StopRecord | Incident, positions: dict[str, float]) -> RecordedLatch | None:
    if stop.source != "kernel" or stop.violation in ("stale_input", "advisory"):
        return None
    failure = stop.kernel
    return RecordedLatch(
        failure.kind if failure and failure.is_the_kernels else "external_estop", positions
    )


class Journal:
    """Writes the mirror's events to the folder, numbering on from those already there."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # Read these first, since the recorder moves entries from here to the records.
        pending = [event for _, event in read_pending(folder)]
        stops = [_KnownStop.of_record(record) for record in read_stops(folder)]
        stops += [_KnownStop.of_incident(each) for each in pending if isinstance(each, Incident)]
        episodes = [
            *numbers_in(folder / STARTS, ".json"),
            *(each.status.episode for each in pending),
            *(stop.episode for stop in stops),
        ]
        self.last_episode = max(episodes, default=0)
        latches = (stop.latch for stop in reversed(stops) if stop.episode == self.last_episode)
        self.last_latch = next(filter(None, latches), None)
        """What the last episode's records say latched the kernel."""
        self.stop_numbers = _count_after([stop.stop_seq for stop in stops])
        self._entries = _count_after(numbers_in(folder / PENDING, ".json"))
        self._grids = _count_after(numbers_in(folder / GRIDS, ".json.gz"))

    def add(
        self, event: Event, situation: Situation | None = None, kernel_params: str | None = None
    ) -> Event:
        """Save an event and return it. Its grid is written before the entry that refers to it."""
        entry = next(self._entries)
        if situation:
            capture = f"{STARTS}/{event.status.episode}_{entry}.json.gz"
            if isinstance(event, Incident):
                capture = f"{GRIDS}/{next(self._grids)}.json.gz"
            write_grid_file(self.folder / capture, situation, kernel_params)
            event = replace(event, capture=capture)
        write_atomically(self.folder / PENDING / f"{entry}.json", _EVENT.dump_json(event))
        return event


def read_pending(folder: Path) -> Iterator[tuple[Path, Incident | EpisodeStart]]:
    for entry in numbers_in(folder / PENDING, ".json"):
        file = folder / PENDING / f"{entry}.json"
        yield file, parse_json(read_bytes(file), _EVENT.validate_python, str(file), FORMAT)


def _count_after(used: list[int]) -> Iterator[int]:
    return count(max(used, default=0) + 1)
