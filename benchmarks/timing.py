"""The CPU time of a piece of work, in all threads."""

import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")


def timed(work: Callable[[], Result], repeats: int = 1, rounds: int = 3) -> tuple[float, Result]:
    """The least CPU time of a few rounds."""
    times = []
    for _ in range(rounds):
        start = time.process_time()
        for _ in range(repeats):
            result = work()
        times.append((time.process_time() - start) / repeats)
    return min(times), result
