"""What the mirror has seen and the recorder has yet to record, kept on disk through a kill."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import TypeAdapter

from openral_census.base.files.json_file import parse_json
from openral_census.base.files.reading import read_bytes
from openral_census.base.files.writing import write_atomically
from openral_census.monitor.episode import has_moved
from openral_census.monitor.events import Incident, Start
from openral_census.records.grid_file import SavedCheck, write_grid_file
from openral_census.records.monitor_folder import GRIDS, PENDING, STARTS, numbers_in, read_stops
from openral_census.records.record import FORMAT
from openral_census.records.stop_record import StopRecord

Event = TypeVar("Event", Incident, Start)

_EVENT: TypeAdapter[Incident | Start] = TypeAdapter(Incident | Start)


@dataclass(frozen=True)
class RecordedLatch:
    kind: str
    pose: dict[str, float]

    def may_be(self, kind: str, poses: list[dict[str, float]]) -> bool:
        """Whether a latch that is found now may still be this one."""
        return kind == self.kind and not any(has_moved(self.pose, pose) for pose in poses[:1])


class _Known(NamedTuple):
    stop_seq: int
    episode: int
    latch: RecordedLatch | None

    @staticmethod
    def of_record(stop: StopRecord) -> "_Known":
        pose = (stop.measured or stop).joint_positions
        return _Known(stop.stop_seq, stop.episode, _latch_of(stop, pose or {}))

    @staticmethod
    def of_incident(stop: Incident) -> "_Known":
        return _Known(stop.stop_seq, stop.status.episode, _latch_of(stop, {}))


def _latch_of(stop: StopRecord | Incident, pose: dict[str, float]) -> RecordedLatch | None:
    if stop.source != "kernel" or stop.violation in ("stale_input", "advisory"):
        return None
    failure = stop.kernel
    return RecordedLatch(
        failure.kind if failure and failure.is_the_kernels else "external_estop", pose
    )


class Journal:
    """The mirror's side of the folder. Its numbers go on from those that are there."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # First, since the recorder moves entries from here to the records.
        pending = [event for _, event in read_pending(folder)]
        stops = [_Known.of_record(record) for record in read_stops(folder)]
        stops += [_Known.of_incident(each) for each in pending if isinstance(each, Incident)]
        episodes = [
            *numbers_in(folder / STARTS, ".json"),
            *(each.status.episode for each in pending),
            *(stop.episode for stop in stops),
        ]
        self.last_episode = max(episodes, default=0)
        latches = (stop.latch for stop in reversed(stops) if stop.episode == self.last_episode)
        self.last_latch = next(filter(None, latches), None)
        """What the last episode's records say latched the kernel."""
        self.stop_numbers = _after([stop.stop_seq for stop in stops])
        self._entries = _after(numbers_in(folder / PENDING, ".json"))
        self._grids = _after(numbers_in(folder / GRIDS, ".json.gz"))

    def add(self, event: Event, check: SavedCheck | None = None) -> Event:
        """The grid before the entry that names it."""
        entry = next(self._entries)
        if check:
            capture = f"{STARTS}/{event.status.episode}_{entry}.json.gz"
            if isinstance(event, Incident):
                capture = f"{GRIDS}/{next(self._grids)}.json.gz"
            write_grid_file(self.folder / capture, check)
            event = replace(event, capture=capture)
        write_atomically(self.folder / PENDING / f"{entry}.json", _EVENT.dump_json(event))
        return event


def read_pending(folder: Path) -> Iterator[tuple[Path, Incident | Start]]:
    for entry in numbers_in(folder / PENDING, ".json"):
        file = folder / PENDING / f"{entry}.json"
        yield file, parse_json(read_bytes(file), _EVENT.validate_python, str(file), FORMAT)


def _after(used: list[int]) -> Iterator[int]:
    return count(max(used, default=0) + 1)
