"""Says on standard error that code is being compiled, which would otherwise look like a hang."""

import fcntl
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from numba.core import event

from openral_census.base.progress import EVERY_S

NOTICE = "compiling what this command needs, which can take a minute; the result is kept"
LOCK_NAME = "notice.lock"


class CompileNotice(event.Listener):  # type: ignore[misc]
    """Speaks when numba compiles this package's code.

    A run's workers and a graph's nodes compile at the same time. Only the process that holds the
    lock in the code's folder speaks.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._lock: BinaryIO | None = None
        self._said_s: float | None = None
        self._speaks = True

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not (self._speaks and module.startswith("openral_census.")):
            return
        now_s = time.monotonic()
        if self._said_s is None:
            self._said_s = now_s
            self._speaks = self._take_lock()
            self._say(NOTICE)
        elif now_s - self._said_s >= EVERY_S:
            self._said_s = now_s
            self._say("still compiling")

    def on_end(self, ended: Any) -> None:
        pass

    def _take_lock(self) -> bool:
        try:
            self._lock = (self._folder / LOCK_NAME).open("ab") if self._folder else None
            if self._lock:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        return True

    def _say(self, line: str) -> None:
        # An error here would fail the compiling.
        with suppress(OSError):
            if self._speaks:
                print(line, file=sys.stderr, flush=True)
