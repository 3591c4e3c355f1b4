"""Batch checks on the CPU's cores."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from openral_census.geometry.arrays import Floats, Mask, compiled_uncounted, for_these_types
from openral_census.kernel.engine.rows import answer_minima, answer_stops
from openral_census.kernel.engine.tables import Scratch, ScratchSizes, Tables, prepare

_ROWS_A_TASK = 2048


class OnCpu:
    """A checker that runs on the CPU. Any number of threads may call it at once."""

    def __init__(self, tables: Tables, plan: ScratchSizes, threads: int) -> None:
        self._tables, self._plan, self._threads = tables, plan, threads
        self._own = threading.local()
        self._loops: dict[Callable[..., None], Callable[..., None]] = {}

    def __reduce__(self) -> tuple[type["OnCpu"], tuple[Tables, ScratchSizes, int]]:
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
        if not hasattr(self._own, "scratch"):
            self._own.scratch = self._plan.scratch()
        arguments = (self._tables, self._own.scratch, np.array(rows, float, order="C"), answers)
        if loop not in self._loops:
            self._loops[loop] = for_these_types(loop, arguments)
        self._loops[loop](*arguments)


@partial(compiled_uncounted, nogil=True)
def _stops(tables: Tables, scratch: Scratch, rows: Floats, stops: Mask) -> None:
    prepare(tables, scratch)
    for index in range(len(rows)):
        answer_stops(tables, scratch, rows, stops, index)


@partial(compiled_uncounted, nogil=True)
def _minima(tables: Tables, scratch: Scratch, rows: Floats, minima: Floats) -> None:
    prepare(tables, scratch)
    for index in range(len(rows)):
        answer_minima(tables, scratch, rows, minima, index)
