"""Summarises a run's episodes: how many stop, on what, and which settings would pass them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from openral_census.base.tables import NOT_MEASURED, Table, counted, millimetres
from openral_census.records.course import Course, Span
from openral_census.records.run_folder import Run
from openral_census.records.run_record import RunRecord
from openral_census.report import errors
from openral_census.report.addresses import state_link
from openral_census.report.blocks import Block
from openral_census.truth.waterfall import SELF_COLLISION


def headline(run: Run) -> str:
    records = run.records
    verdicts = Counter(record.outcome for record in run.records)
    kind = "demonstration" if all(record.demo for record in records) else "episode"
    tally = errors.tally_of(records)
    counts = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in tally.counts.items())
    against_the_truth = [f"Outcomes: {counts}.", f"The kernel {tally.sentence}."]
    sentences = [f"The kernel stops {verdicts['stop']} of {counted(len(records), kind)}"]
    sentences[0] += f" ({verdicts['stop'] / len(records):.0%})." if records else "."
    if advisory := sum(r.course.latching_step is None for r in records if r.stops and r.course):
        sentences.append(f"In {advisory} of those it only refuses actions, and never latches.")
    if by_link := stops_by_link(records):
        sentences.append(
            f"First stops: {', '.join(f'{n} on {link}' for link, n in by_link.items())}."
        )
    if verdicts["contact"]:
        sentences.append(f"In {verdicts['contact']} more, it misses a collision.")
    if verdicts["marginal"]:
        sentences.append(
            f"In {verdicts['marginal']} more, it would stop on another, equally good map."
        )
    if errors.is_of_reaches(run):
        sentences = against_the_truth
    elif tally.colliding + tally.free:
        sentences.insert(0, against_the_truth[0])
    if verdicts["unknown"]:
        sentences.append(f"No verdict for {verdicts['unknown']}, which may stop too.")
    if missing := len(run.inputs.states) - len(records):
        sentences.append(f"The run is unfinished: {missing} not yet followed.")
    return " ".join(sentences)


def noun_for(records: Sequence[RunRecord]) -> str:
    """Return what these episodes are called."""
    if all(record.is_reach for record in records):
        return "reach"
    return "demonstration" if all(record.demo for record in records) else "episode"


def events_table(records: Sequence[RunRecord], only: str | None = None) -> Table:
    rows = [
        (
            state_link(record, event=number),
            f"{event.first}-{event.last}" + " (on the way)" * event.between_steps,
            event.verdict,
            event.link,
            event.body or event.other,
            millimetres(event.gap_m, signed=True),
            millimetres(event.depth_m),
            event.classification or NOT_MEASURED,
            event.cause or NOT_MEASURED,
        )
        for record in records
        for number, event in enumerate((record.course and record.course.events) or (), 1)
        if only in (None, event.verdict)
    ]
    figures = ("kernel's least (mm)", "depth (mm)")
    return Table(
        (noun_for(records), "steps", "event", "part", "on", *figures, "class", "cause"), rows
    )


def stopping_link(record: RunRecord) -> str | None:
    """Return the link or the pair of links that the kernel reports, or None if nothing stops."""
    if record.self_stop and record.self_stop.pair:
        return " against ".join(record.self_stop.pair)
    pair = record.live.kernel_pair if record.live and record.stops else None
    return pair.link if pair else None


def stops_by_link(records: Sequence[RunRecord]) -> dict[str, int]:
    return dict(Counter(filter(None, map(stopping_link, records))).most_common())


def alternatives(records: Sequence[RunRecord]) -> dict[str, dict[str, int]]:
    """Return, for each alternative, how many of the stopped episodes get each verdict."""
    found: dict[str, dict[str, int]] = {}
    for each in (each for r in records if r.course and r.stops for each in r.course.alternatives):
        counts = found.setdefault(
            each.name, dict.fromkeys(("clear", "stop", "contact", "marginal", "unknown"), 0)
        )
        counts[each.verdict] += 1
    return found


def blocks(records: Sequence[RunRecord]) -> Iterator[Block]:
    followed = [(record, record.course) for record in records if record.course]
    if not followed:
        return
    columns = (
        noun_for(records),
        "verdict",
        "outcome",
        "steps",
        "at step",
        "time (s)",
        "on",
        "class",
        "cause",
        "carried",
    )
    yield Table(columns, [_row(*each) for each in followed])
    yield (
        "Each row describes the first stop. If there is none, it describes the first collision, "
        "or else the step that comes nearest to a stop."
    )
    if (events := events_table(records)).rows:
        yield "Every stop and every contact, as if the kernel had let the robot go on:"
        yield events


def _row(record: RunRecord, course: Course) -> tuple[object, ...]:
    link = stopping_link(record) or next((touch.part for touch in record.collisions), None)
    own = record.links.get(link or "")
    found = record.self_stop.classification if record.self_stop else own and own.live_classification
    is_advisory = record.stops and course.latching_step != course.step
    return (
        state_link(record),
        record.outcome + " (advisory)" * is_advisory,
        course.outcome or NOT_MEASURED,
        course.steps,
        course.step,
        f"{course.time_s:.2f}",
        link or NOT_MEASURED,
        found or NOT_MEASURED,
        (SELF_COLLISION if record.self_stop else own and own.cause) or NOT_MEASURED,
        ", ".join(map(_span, course.carried)) or "nothing",
    )


def _span(span: Span) -> str:
    return f"{span.name} {span.first}-{span.last}"
