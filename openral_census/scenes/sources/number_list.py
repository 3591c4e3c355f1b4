"""Lists such as `1-10,30,47`, for `--layouts` and `--seeds`."""

import re
from collections.abc import Collection
from itertools import pairwise

from openral_census.base.errors import InputError

_RANGE = re.compile(r"\s*(\d{1,20})\s*(?:-\s*(\d{1,20})\s*)?")


def parse_ranges(what: str, text: str) -> list[range]:
    ranges = []
    for part in text.strip("[] ").split(","):
        match = _RANGE.fullmatch(part)
        numbers = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
        if not numbers:
            raise InputError(f"{what} {text!r}: write numbers and rising ranges, as in 1-10,30,47")
        ranges.append(numbers)
    return ranges


def parse_numbers(what: str, text: str, most: int) -> list[int]:
    """Return the numbers in a list of ranges, each once, in the order given."""
    ranges = parse_ranges(what, text)
    if sum(numbers.stop - numbers.start for numbers in ranges) > most:
        raise InputError(f"{what} {text!r}: more than {most} to build")
    return list(dict.fromkeys(number for numbers in ranges for number in numbers))


def as_ranges(numbers: set[int]) -> str:
    firsts = sorted(number for number in numbers if number - 1 not in numbers)
    lasts = sorted(number for number in numbers if number + 1 not in numbers)
    return ",".join(f"{a}" if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=True))


def missing_from(asked: list[range], found: Collection[int | None]) -> str:
    """Return the numbers asked for and not found, as ranges, or an empty string if none."""
    gaps = []
    for numbers in asked:
        present = sorted(number for number in found if number is not None and number in numbers)
        bounds = pairwise([numbers.start - 1, *present, numbers.stop])
        gaps += [(below + 1, above - 1) for below, above in bounds if above - below > 1]
    return ",".join(f"{a}" if a == b else f"{a}-{b}" for a, b in dict.fromkeys(gaps))
