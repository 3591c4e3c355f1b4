"""What the mirror has seen and the recorder has yet to record, kept on disk through a kill."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from openral_census.base.files.json_file import parse_json
from openral_census.base.files.reading import read_bytes
from openral_census.base.files.writing import write_atomically
from openral_census.monitor.events import Incident, Start
from openral_census.records.grid_file import SavedCheck, write_grid_file
from openral_census.records.monitor_folder import GRIDS, PENDING, STARTS, numbers_in, read_stops
from openral_census.records.record import FORMAT

Event = TypeVar("Event", Incident, Start)

_EVENT: TypeAdapter[Incident | Start] = TypeAdapter(Incident | Start)


class Journal:
    """The mirror's side of the folder. Its numbers go on from those that are there."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # First, since the recorder moves entries from here to the records.
        pending = [event for _, event in read_pending(folder)]
        stops = [
            (each.stop_seq, each.episode, each.source, each.violation)
            for each in read_stops(folder)
        ]
        stops += [
            (each.stop_seq, each.status.episode, each.source, each.violation)
            for each in pending
            if isinstance(each, Incident)
        ]
        episodes = [
            *numbers_in(folder / STARTS, ".json"),
            *(each.status.episode for each in pending),
            *(episode for _, episode, _, _ in stops),
        ]
        self.last_episode = max(episodes, default=0)
        self.ended_latched = any(
            (episode, source) == (self.last_episode, "kernel") and violation != "stale_input"
            for _, episode, source, violation in stops
        )
        """Whether the last episode's records say why the kernel is latched, if it still is."""
        self.stop_numbers = _after([seq for seq, *_ in stops])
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
