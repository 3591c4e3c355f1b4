"""Batch checks on the CPU's cores."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from openral_census.geometry.arrays import Floats, Mask, compiled_uncounted, for_these_types
from openral_census.geometry.convex import SIMPLEX_SHAPE
from openral_census.kernel.batch.placing import prepare
from openral_census.kernel.batch.poses import answer_minima, answer_stops
from openral_census.kernel.batch.tables import SLABS, WIDE, Plan, Room, Tables

_ROWS_A_TASK = 2048


class OnCpu:
    """A checker that runs on the CPU. Any number of threads may call it at once."""

    def __init__(self, tables: Tables, plan: Plan, threads: int) -> None:
        self._tables, self._plan, self._threads = tables, plan, threads
        self._own = threading.local()
        self._loops: dict[Callable[..., None], Callable[..., None]] = {}

    def __reduce__(self) -> tuple[type["OnCpu"], tuple[Tables, Plan, int]]:
        """Pickle for a process pool. Each process makes its own scratch arrays and loops."""
        return OnCpu, (self._tables, self._plan, self._threads)

    def stops(self, rows: Floats) -> Mask:
        return self._run(_stops, rows, np.empty(len(rows), np.bool_))

    def minima(self, rows: Floats) -> Floats:
        return self._run(_minima, rows, np.empty((len(rows), self._tables.links)))

    def _run(self, loop: Callable[..., None], rows: Floats, answers: NDArray[Any]) -> NDArray[Any]:
        if len(rows) <= _ROWS_A_TASK:
            self._task(loop, rows, answers)
            return answers
        parts = (slice(at, at + _ROWS_A_TASK) for at in range(0, len(rows), _ROWS_A_TASK))
        with ThreadPoolExecutor(self._threads) as pool:
            list(pool.map(lambda part: self._task(loop, rows[part], answers[part]), parts))
        return answers

    def _task(self, loop: Callable[..., None], rows: Floats, answers: NDArray[Any]) -> None:
        if not hasattr(self._own, "room"):
            self._own.room = make_room(*self._plan)
        arguments = (self._tables, self._own.room, np.array(rows, float, order="C"), answers)
        if loop not in self._loops:
            self._loops[loop] = for_these_types(loop, arguments)
        self._loops[loop](*arguments)


def make_room(frames: int, levels: int, suspects: int) -> Room:
    return Room(
        rotations=np.empty((frames, 3, 3)),
        centres=np.empty((frames, 3)),
        cell_half=np.empty(3),
        axes=np.empty((SLABS, 5)),
        box_axes=np.empty((SLABS, 5)),
        wide_axes=np.empty(WIDE),
        simplex=np.empty(SIMPLEX_SHAPE),
        bounds=np.empty(levels),
        waiting=np.empty(levels, np.int64),
        suspects=np.empty(suspects, np.int64),
    )


@partial(compiled_uncounted, nogil=True)
def _stops(tables: Tables, room: Room, rows: Floats, stops: Mask) -> None:
    prepare(tables, room)
    for index in range(len(rows)):
        answer_stops(tables, room, rows, stops, index)


@partial(compiled_uncounted, nogil=True)
def _minima(tables: Tables, room: Room, rows: Floats, minima: Floats) -> None:
    prepare(tables, room)
    for index in range(len(rows)):
        answer_minima(tables, room, rows, minima, index)
