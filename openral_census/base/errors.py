"""The errors that end in one line for the user instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

_MAX_CHOICES_SHOWN = 20


class CensusError(Exception):
    """A failure that the message alone explains."""

    def __str__(self) -> str:
        return " ".join(line.strip() for line in super().__str__().strip().splitlines())


class InputError(CensusError):
    """A file or argument cannot be used; the message names it and the cause."""


class CensusWarning(UserWarning):
    """A problem with the arguments that the user should know of, though the work goes on."""


def near_miss(word: str, valid: Iterable[str]) -> str | None:
    """Return the first valid word within two edits of `word`, or None."""
    return next((other for other in valid if 0 < _edits_between(word, other) <= 2), None)


def _edits_between(first: str, second: str) -> int:
    """Return the Levenshtein distance between two words."""
    above = list(range(len(second) + 1))
    for count, letter in enumerate(first, 1):
        row = [count]
        for at, other in enumerate(second):
            row.append(min(above[at + 1] + 1, row[at] + 1, above[at] + (letter != other)))
        above = row
    return above[-1]


def unknown_name(what: str, name: str, valid: Iterable[str]) -> str:
    """Say that `name` is unknown, with the nearest valid name and the choices."""
    choices = list(valid)
    nearest = get_close_matches(name, choices, n=_MAX_CHOICES_SHOWN, cutoff=0.0)
    hint = f" (did you mean {nearest[0]!r}?)" if get_close_matches(name, choices, n=1) else ""
    listed = ", ".join(choice for choice in choices if choice in nearest) or "none"
    if len(choices) > len(nearest):
        listed += f" and {len(choices) - len(nearest)} more"
    return f"unknown {what} {name!r}{hint}; valid: {listed}"


def describe(error: Exception) -> str:
    """Describe an exception in one line, with its type if the message alone may be unclear."""
    if isinstance(error, CensusError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(CensusError(f"{type(error).__name__}: {error}"))


def printable(text: str) -> str:
    """Spell out the line breaks and terminal escapes in a user's text."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
