"""The interface of a worker pool, and process tuning. `runs` has the local and cluster pools."""

import atexit
import ctypes
import gc
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Protocol, TypeVar

ATTEMPTS = 2
# From malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8
_LEAN_LIBRARIES = {"MUJOCO_GL": "disable", "OPENBLAS_NUM_THREADS": "1"}

Item = TypeVar("Item")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Lost:
    """The result of a task whose worker never answered."""

    why: str

    @staticmethod
    def to_time(timeout_s: float) -> "Lost":
        return Lost(f"it took over {timeout_s:g} s; raise --timeout if it needs more")


class Workers(Protocol):
    def map(
        self, function: Callable[[Item], Answer], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Answer | Lost]]:
        """Yield each item with its answer, in order of completion."""


def collect_garbage_rarely() -> None:
    """Run the garbage collector less often, in a process that this package owns.

    Scanning numba's objects again and again costs half a second.
    """
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def reuse_freed_memory(most_spare_mb: int = 500) -> None:
    """Make glibc keep freed memory, in a process that this package owns.

    By default it returns large blocks to the system, and allocating them again is slow.
    """
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        # MuJoCo compiles in threads, and glibc would keep a heap for each.
        set_option(_M_ARENA_MAX, 1)
        set_option(_M_MMAP_MAX, 0)
        set_option(_M_TRIM_THRESHOLD, most_spare_mb * 1_000_000)


def import_lean_libraries() -> None:
    """Import MuJoCo without a renderer and numpy without threads, in a process that we own.

    Neither is used, and starting them takes 0.1 s. Child processes get the user's own settings.
    """
    unset = _LEAN_LIBRARIES.keys() - os.environ.keys()
    os.environ.update({name: _LEAN_LIBRARIES[name] for name in unset})
    try:
        import_module("mujoco")
    finally:
        for name in unset:
            del os.environ[name]
