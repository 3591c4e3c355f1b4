"""Says on standard error that code is being compiled, which would otherwise look like a hang."""

import fcntl
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core import event

from openral_census.base.progress import EVERY_S

NOTICE = "compiling what this command needs, which can take a minute; the result is kept"
LOCK_NAME = "notice.lock"


class CompileNotice(event.Listener):  # type: ignore[misc]
    """Prints a line when numba starts to compile this package's code, and now and then after."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._line = NOTICE
        self._next_s = 0.0

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("openral_census.") and time.time() >= self._next_s:
            # An error here would fail the compiling.
            with suppress(OSError):
                self._speak_in_turn()

    def on_end(self, ended: Any) -> None:
        pass

    def _speak_in_turn(self) -> None:
        """Print unless another process just has: workers and nodes all compile at once."""
        if self._folder is None:
            self._speak()
            return
        file = self._folder / LOCK_NAME
        with file.open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            last = file.stat()
            if not last.st_size or abs(time.time() - last.st_mtime) >= EVERY_S:
                file.write_text(self._line)
                self._speak()

    def _speak(self) -> None:
        print(self._line, file=sys.stderr, flush=True)
        self._line, self._next_s = "still compiling", time.time() + EVERY_S
