"""Batch checks on an NVIDIA GPU, one row of joints to a thread."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba_cuda  # noqa: F401  Without it, `numba.cuda` is an old target that numba has given up.
import numpy as np
from numba import cuda

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Floats
from openral_census.geometry.convex import SIMPLEX_SHAPE
from openral_census.kernel.engine.rows import answer_minima, answer_stops
from openral_census.kernel.engine.tables import SLABS, WIDE, Scratch, ScratchSizes, Tables, prepare

_THREADS_A_BLOCK = 128
_ROWS_A_COPY = 1 << 20


class OnCuda:
    """A checker that runs on a GPU. If the rows are on the GPU already, the answers stay there."""

    def __init__(self, tables: Tables, plan: ScratchSizes) -> None:
        if not cuda.is_available():
            raise InputError("device 'cuda': no NVIDIA GPU with a working driver was found")
        self._tables = Tables._make(
            cuda.to_device(each) if isinstance(each, np.ndarray) else each for each in tables
        )
        # Each plan is compiled anew, so round up the tree's depth, which varies between maps.
        plan = plan._replace(waiting=-(-plan.waiting // 64) * 64)
        self._stops, self._minima = (
            cuda.jit(kernel_of(answer, plan)) for answer in (answer_stops, answer_minima)
        )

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
def kernel_of(answer: Callable[..., None], plan: ScratchSizes) -> Callable[..., None]:
    """Return a CUDA kernel for one plan, since thread-local arrays need constant lengths."""
    frames, waiting, suspects = plan

    def kernel(tables: Tables, rows: Floats, answers: Any) -> None:
        scratch = Scratch(
            rotations=cuda.local.array((frames, 3, 3), np.float64),
            centres=cuda.local.array((frames, 3), np.float64),
            cell_half=cuda.local.array(3, np.float64),
            axes=cuda.local.array((SLABS, 5), np.float64),
            wide_axes=cuda.local.array(WIDE, np.float64),
            simplex=cuda.local.array(SIMPLEX_SHAPE, np.float64),
            bounds=cuda.local.array(waiting, np.float64),
            waiting=cuda.local.array(waiting, np.int64),
            suspects=cuda.local.array(suspects, np.int64),
        )
        index = cuda.grid(1)
        if index < len(rows):
            prepare(tables, scratch)
            answer(tables, scratch, rows, answers, index)

    return kernel
