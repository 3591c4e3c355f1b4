"""The errors that end in one line for the user instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

_MAX_CHOICES_SHOWN = 20
_MISSPELT_FROM = 0.8


class CensusError(Exception):
    """A failure that the message alone explains."""

    def __str__(self) -> str:
        return " ".join(line.strip() for line in super().__str__().strip().splitlines())


class InputError(CensusError):
    """A file or argument cannot be used; the message names it and the cause."""


class CensusWarning(UserWarning):
    """A problem with the arguments that the user should know of, though the work goes on."""


class NotApplicableError(CensusError):
    """The scene has nothing for this check to measure; the message says why."""


def near_miss(word: str, valid: Iterable[str]) -> str | None:
    """Return the valid word that `word` is most likely a misspelling of, or None."""
    alike = [other for other in valid if other != word and abs(len(other) - len(word)) <= 2]
    return next(iter(get_close_matches(word, alike, n=1, cutoff=_MISSPELT_FROM)), None)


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
