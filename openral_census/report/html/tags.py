"""Tags each state or stop with its findings. The overview and the table's filter use them."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from openral_census.kernel.stop import KernelStop
from openral_census.records.monitor_folder import ListedStop
from openral_census.records.run_record import RunRecord
from openral_census.records.stop_record import StopRecord
from openral_census.report import causes, deployment, errors, reality
from openral_census.report.addresses import cause_tag, link_tag
from openral_census.report.outcome import stops_only_on
from openral_census.report.wording import stop_without_cells
from openral_census.truth.classes import Classification

Topic = Literal["verdict", "link", "cause", "missed part", "cause of a miss"]


class Tag(NamedTuple):
    name: str
    """The words for the tag in the table's filter and in an address."""
    topic: Topic = "verdict"
    subject: str = ""
    """The link, the part or the cause that the tag is about."""
    meaning: str = ""


RIGHT_STOP = Tag("right stops")
FALSE_STOP = Tag("false stops")
UNJUDGED_STOP = Tag("stops that cannot be judged")
UNJUDGED_PASS = Tag("passes that cannot be judged")
MISSED = Tag("missed collisions")
RIGHT_PASS = Tag("right passes")
UNEXPLAINED = Tag("UNEXPLAINED")
_OF_AN_EPISODE = {
    "caught": RIGHT_STOP,
    "false_stop": FALSE_STOP,
    "missed": MISSED,
    "passed": RIGHT_PASS,
}
_OF_A_CLASS: dict[str | None, Tag] = {
    Classification.REAL_CONTACT: RIGHT_STOP,
    Classification.WITHIN_ENVELOPE: FALSE_STOP,
    Classification.UNEXPLAINED: FALSE_STOP,
}


def tags_of_state(record: RunRecord) -> list[Tag]:
    events = (record.course and record.course.events) or ()
    applies = {
        "stops": record.stops,
        "stops only live": stops_only_on(record, "live"),
        "stops only ideal": stops_only_on(record, "ideal"),
        "stops on itself": record.self_stop is not None,
        "something touches": record.collides,
        "marginal": record.outcome == "marginal",
        "clear": record.outcome == "clear",
        "no verdict": record.outcome == "unknown",
        UNEXPLAINED.name: any(reality.unexplained(record))
        or any(event.classification is Classification.UNEXPLAINED for event in events),
    }
    tags = [Tag(name) for name, holds in applies.items() if holds]
    return [
        *tags,
        *filter(None, [_judgement(record)]),
        *_of_the_stop(record),
        *_of_the_miss(record),
    ]


def _judgement(record: RunRecord) -> Tag | None:
    """Return whether the kernel was right, or None if it is not known what the kernel does."""
    unjudged = UNJUDGED_STOP if record.stops else UNJUDGED_PASS
    if record.outcome == "unknown":
        return None
    if record.course:
        return _OF_AN_EPISODE.get(record.course.outcome or "", unjudged)
    if record.collisions:
        return RIGHT_STOP if record.stops else MISSED
    if not reality.touches_nothing(record):
        return unjudged
    return FALSE_STOP if record.stops else RIGHT_PASS


def _link(name: str) -> Tag:
    return Tag(link_tag(name), "link", name)


def _cause(name: str) -> Tag:
    return Tag(cause_tag(name), "cause", name, causes.IN_BRIEF.get(name, ""))


def _of_the_stop(record: RunRecord) -> Iterator[Tag]:
    if pair := stop_without_cells(record):
        yield _link(pair[0])
    if record.live and record.live.dominant_link and record.stops_on_cells(record.live):
        yield _link(record.live.dominant_link)
    if cause := causes.cause_label(record):
        yield _cause(cause)


def _of_the_miss(record: RunRecord) -> Iterator[Tag]:
    part = record.collisions[0].part if record.outcome == "contact" and record.collisions else None
    if miss := record.course.miss if record.course else None:
        part, cause = miss.part, str(miss.cause)
        yield Tag(f"missed for {cause}", "cause of a miss", cause, errors.CAUSES[miss.cause])
    if part:
        meaning = "it has no shape" if part in record.unchecked_parts else ""
        yield Tag(f"missed on {part}", "missed part", part, meaning)


def tags_of_stop(stop: StopRecord) -> list[Tag]:
    """Return the tags of a real kernel's stop. The monitor's own warnings have none."""
    if stop.source != "kernel":
        return []
    said = KernelStop(failure=stop.kernel)
    tags = [_cause(deployment.cause_of(ListedStop.of(stop)))]
    if said.parties:
        # Before 0.4, only a stop from a log had an adjudication.
        earlier = (stop.self_stop or stop.live) if stop.trips is None else None
        judged = stop.adjudication or earlier
        found = judged.classification if judged else None
        name = " against ".join(said.parties) if said.is_self_collision else said.parties[0]
        tags += [_link(name), _OF_A_CLASS.get(found, UNJUDGED_STOP)]
        tags += [UNEXPLAINED] * (found == Classification.UNEXPLAINED)
    return tags
