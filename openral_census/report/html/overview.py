"""Writes the page's first lines: whether the kernel was right, and its links and causes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from openral_census.records.run_folder import Run
from openral_census.report.addresses import filter_address
from openral_census.report.html import tags
from openral_census.report.html.entries import PageEntry
from openral_census.report.html.tags import Tag, Topic

_MOST_NAMED = 4
_TITLES: dict[Topic, str] = {
    "link": "Stops by link",
    "cause": "Stops by cause",
    "missed part": "Misses by part",
    "cause of a miss": "Misses by cause",
}
_NO_TRUTH = "the true gap is not known"
# For each tag: the words after a count of one, those after a greater count, and the meaning.
_JUDGEMENTS = {
    tags.MISSED: ("collision is missed", "collisions are missed", ""),
    tags.RIGHT_STOP: ("stop is right", "stops are right", "the robot touches something"),
    tags.FALSE_STOP: ("stop is false", "stops are false", "the robot touches nothing"),
    tags.UNEXPLAINED: ("is UNEXPLAINED", "are UNEXPLAINED", "too wide a gap for the link's shape"),
    tags.UNJUDGED_STOP: ("stop cannot be judged", "stops cannot be judged", _NO_TRUTH),
    tags.RIGHT_PASS: ("pass is right", "passes are right", ""),
    tags.UNJUDGED_PASS: ("pass cannot be judged", "passes cannot be judged", _NO_TRUTH),
}
_IN_AN_EPISODE = {
    tags.RIGHT_STOP: "a collision comes then or later",
    tags.FALSE_STOP: "no collision follows",
}
_IN_A_DEPLOYMENT = {
    tags.RIGHT_STOP: "the pair really touches",
    tags.FALSE_STOP: "the pair does not touch",
    tags.UNJUDGED_STOP: "no --scene gives the true gap",
    tags.UNJUDGED_PASS: "no --scene gives the true gap",
}


@dataclass(frozen=True)
class Phrase:
    text: str
    address: str | None = None
    meaning: str = ""


def overview_of(run: Run, entries: Sequence[PageEntry]) -> dict[str, list[Phrase]]:
    """Return the phrases under each title. A real kernel's stops count in place of states."""
    tagged: dict[Tag, list[PageEntry]] = defaultdict(list)
    stops = [entry for entry in entries if entry.tags and not entry.row]
    for entry in stops or entries:
        for tag in entry.tags:
            tagged[tag].append(entry)
    lines = {"Was it right?": list(_judgements(run, tagged))}
    for topic, title in _TITLES.items():
        own = sorted((t for t in tagged if t.topic == topic), key=lambda tag: -len(tagged[tag]))
        lines[title] = [
            Phrase(f"{len(tagged[tag])} {tag.subject}", _address(tag, tagged[tag]), tag.meaning)
            for tag in own[:_MOST_NAMED]
        ]
        if rest := sum(len(tagged[tag]) for tag in own[_MOST_NAMED:]):
            lines[title].append(Phrase(f"{rest} more"))
    return {title: phrases for title, phrases in lines.items() if phrases}


def _judgements(run: Run, tagged: dict[Tag, list[PageEntry]]) -> Iterator[Phrase]:
    meanings = _IN_A_DEPLOYMENT if run.watch else _IN_AN_EPISODE if run.inputs.episode else {}
    for tag, (one, many, meaning) in _JUDGEMENTS.items():
        if own := tagged.get(tag):
            text = f"{len(own)} {many if own[1:] else one}"
            yield Phrase(text, _address(tag, own), meanings.get(tag, meaning))


def _address(tag: Tag, own: Sequence[PageEntry]) -> str:
    """Return the address of the table of these entries, or of the first if that says as much."""
    return filter_address(tag.name) if own[1:] and own[0].row else own[0].address
