"""Lines that show long work to be going on, in a terminal and in a log file alike."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from openral_census.base.errors import printable

EVERY_S = 10.0

Item = TypeVar("Item")


def with_progress(items: Iterable[Item], subject: str, unit: str) -> Iterator[Item]:
    """Yield the items, and now and then say how many are done."""
    began_s = said_s = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now_s := time.monotonic()) - said_s >= EVERY_S:
            said_s = now_s
            line = f"{subject}: {done} {unit} in {now_s - began_s:.0f} s"
            print(printable(line), file=sys.stderr, flush=True)
