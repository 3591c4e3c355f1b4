"""Rows of joints on an NVIDIA GPU, one to a thread."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba_cuda  # noqa: F401  Without it, `numba.cuda` is an old target that numba has given up.
import numpy as np
from numba import cuda

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Floats, Mask
from openral_census.kernel.batch.placing import prepare
from openral_census.kernel.batch.poses import fill_minima, is_not_clear
from openral_census.kernel.batch.tables import Plan, Room, Tables, room_maker

_THREADS_A_BLOCK = 128
_ROWS_A_COPY = 1 << 20


class OnCuda:
    """Rows that are on the GPU already give answers that stay there."""

    def __init__(self, tables: Tables, plan: Plan) -> None:
        if not cuda.is_available():
            raise InputError("device 'cuda': no NVIDIA GPU with a working driver was found")
        self._tables = Tables._make(
            cuda.to_device(each) if isinstance(each, np.ndarray) else each for each in tables
        )
        # Maps differ a little in depth, and each plan is compiled anew.
        plan = plan._replace(levels=-(-plan.levels // 64) * 64)
        self._stops, self._minima = map(cuda.jit, kernels(plan))

    def stops(self, rows: Any) -> Any:
        return self._run(self._stops, rows, (), np.bool_)

    def minima(self, rows: Any) -> Any:
        return self._run(self._minima, rows, (self._tables.links,), np.float64)

    def _run(self, kernel: Any, rows: Any, each: tuple[int, ...], dtype: type) -> Any:
        def launch(own: Any) -> Any:
            answers = cuda.device_array((len(own), *each), dtype)
            if blocks := -(-len(own) // _THREADS_A_BLOCK):
                kernel[blocks, _THREADS_A_BLOCK](self._tables, own, answers)
            return answers

        if not isinstance(rows, np.ndarray):
            return launch(cuda.as_cuda_array(rows))
        answers: Any = np.empty((len(rows), *each), dtype)
        for start in range(0, len(rows), _ROWS_A_COPY):
            own = slice(start, start + _ROWS_A_COPY)
            launch(cuda.to_device(np.array(rows[own], float, order="C"))).copy_to_host(answers[own])
        return answers


@cache
def kernels(plan: Plan) -> tuple[Callable[..., None], Callable[..., None]]:
    make_room = cuda.jit(device=True, inline="always")(room_maker(plan, cuda.local.array))

    def stops(tables: Tables, rows: Floats, answers: Mask) -> None:
        if (pose := cuda.grid(1)) < len(rows):
            room: Room = make_room()
            prepare(tables, room)
            answers[pose] = is_not_clear(tables, room, rows[pose])

    def minima(tables: Tables, rows: Floats, answers: Floats) -> None:
        if (pose := cuda.grid(1)) < len(rows):
            room: Room = make_room()
            prepare(tables, room)
            fill_minima(tables, room, rows[pose], answers[pose])

    return stops, minima
