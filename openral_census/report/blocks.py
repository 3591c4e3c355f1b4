"""The pieces of a report, as plain text that each format renders and escapes in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass

from openral_census.base.tables import Table


@dataclass(frozen=True)
class Subheading:
    text: str


@dataclass(frozen=True)
class Terms:
    meanings: dict[str, str]


@dataclass(frozen=True)
class PageLink:
    """A table cell or a phrase that is a link in `report.html`, and plain text elsewhere."""

    text: str
    address: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Snippet:
    """A whole command or piece of YAML for the reader to copy."""

    caption: str
    pieces: Sequence[str]
    """The text, split wherever the path of the run's folder belongs."""


Block = str | Subheading | Terms | Table | Snippet


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
