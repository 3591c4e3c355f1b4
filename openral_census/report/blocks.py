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


Block = str | Subheading | Terms | Table


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
