"""A grid message's cells in little memory, so that many can wait to be judged."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Occupancy(NamedTuple):
    cells: int
    occupied: NDArray[np.int64]


def occupancy_of(data: Any) -> Occupancy:
    if isinstance(data, Occupancy):
        return data
    flags = np.frombuffer(data, np.bool_)
    return Occupancy(len(flags), np.flatnonzero(flags).astype(np.int64, copy=False))
