"""`stops.jsonl`, whose recent lines may be replaced, at a cost that does not grow with the file."""

import json
import os
from itertools import takewhile
from pathlib import Path

from openral_census.base.files.writing import append_line, write_atomically
from openral_census.records.json_lines import mend_last_line
from openral_census.records.monitor_folder import STOPS
from openral_census.records.stop_record import StopRecord

# The file's new end, after a line with its offset. It exists only while it is being applied.
NEW_END = "stops.end"


class StopFile:
    def __init__(self, folder: Path) -> None:
        self._file, self._new_end = folder / STOPS, folder / NEW_END
        if self._new_end.exists():
            self._apply_new_end()
        mend_last_line(self._file)
        self._offsets: dict[int, int] = {}
        with self._file.open("rb") as lines:
            offset = 0
            for line in lines:
                if line.strip():
                    self._offsets[json.loads(line)["stop_seq"]] = offset
                offset += len(line)

    def add(self, record: StopRecord) -> None:
        """Append a stop's record, or replace the earlier record with the same `stop_seq`."""
        if (offset := self._offsets.get(record.stop_seq)) is None:
            offset = self._file.stat().st_size
            append_line(self._file, record.as_json())
            self._offsets[record.stop_seq] = offset
            return
        with self._file.open("rb") as lines:
            lines.seek(offset)
            old, later = lines.readline(), lines.read()
        new = f"{record.as_json()}\n".encode()
        write_atomically(self._new_end, b"%d\n" % offset + new + later)
        self._apply_new_end()
        for stop_seq in takewhile(lambda n: n != record.stop_seq, reversed(self._offsets)):
            self._offsets[stop_seq] += len(new) - len(old)

    def _apply_new_end(self) -> None:
        offset, _, end = self._new_end.read_bytes().partition(b"\n")
        with self._file.open("r+b") as file:
            file.seek(int(offset))
            file.write(end)
            file.truncate()
            file.flush()
            os.fsync(file.fileno())
        self._new_end.unlink()
