"""Rows of joints on the processor's cores."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from openral_census.geometry.arrays import Floats, Mask, compiled_uncounted
from openral_census.kernel.batch.placing import prepare
from openral_census.kernel.batch.poses import fill_minima, is_not_clear
from openral_census.kernel.batch.tables import Plan, Room, Tables, room_maker

_ROWS_A_TASK = 2048


class OnCpu:
    """Any number of threads may call it at once."""

    def __init__(self, tables: Tables, plan: Plan, threads: int) -> None:
        self._tables, self._make_room, self._threads = tables, room_maker(plan, np.empty), threads
        self._own = threading.local()

    def stops(self, rows: Floats) -> Mask:
        return self._run(_stops, rows, np.empty(len(rows), np.bool_))

    def minima(self, rows: Floats) -> Floats:
        return self._run(_minima, rows, np.empty((len(rows), self._tables.links)))

    def _run(self, loop: Callable[..., None], rows: Floats, answers: NDArray[Any]) -> NDArray[Any]:
        def work(start: int) -> None:
            if not hasattr(self._own, "room"):
                self._own.room = self._make_room()
            own = slice(start, start + _ROWS_A_TASK)
            # A task at a time, so that rows of another type are never copied whole.
            loop(self._tables, self._own.room, np.array(rows[own], float, order="C"), answers[own])

        starts = range(0, len(rows), _ROWS_A_TASK)
        if self._threads == 1 or len(starts) <= 1:
            list(map(work, starts))
        else:
            with ThreadPoolExecutor(self._threads) as pool:
                list(pool.map(work, starts))
        return answers


@partial(compiled_uncounted, nogil=True)
def _stops(tables: Tables, room: Room, rows: Floats, stops: Mask) -> None:
    prepare(tables, room)
    for pose in range(len(rows)):
        stops[pose] = is_not_clear(tables, room, rows[pose])


@partial(compiled_uncounted, nogil=True)
def _minima(tables: Tables, room: Room, rows: Floats, minima: Floats) -> None:
    prepare(tables, room)
    for pose in range(len(rows)):
        fill_minima(tables, room, rows[pose], minima[pose])
