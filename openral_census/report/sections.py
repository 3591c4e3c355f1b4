"""Builds the sections that follow a report's headline, in either format."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import median

from openral_census.base.tables import Table, counted, millimetres
from openral_census.records.record import Record
from openral_census.records.run_folder import Run
from openral_census.report import (
    audits,
    causes,
    contacts,
    deployment,
    episodes,
    errors,
    fixes,
    method,
    outcome,
    pins,
    problems,
    stops,
)
from openral_census.report.blocks import Block, Section, Subheading

COMPARISON = "Ideal against live"
EVERY_STOP = "Every state that stops"
_ONLY_STARTS = "This counts only the start states of the deployment's episodes."


def summaries(run: Run) -> list[str]:
    """Return the sentences that follow the headline."""
    said = (causes.cause_summary, fixes.summary, audits.summary)
    sentences = [sentence for summarise in said if (sentence := summarise(run.records))]
    sentences += fixes.corrected_files(run)
    if run.watch:
        sentences += [deployment.tally(run.watch), run.watch.summary.text]
    return sentences


def sections(run: Run) -> list[Section]:
    """Return the report's sections, leaving out the empty ones."""
    records = run.records
    contents: dict[str, Iterable[Block]] = {
        errors.TITLE: errors.blocks(run),
        "Episodes": episodes.blocks(records),
        "Outcome per scene": [outcome.outcome_table(records), outcome.class_table(records)],
        "States without a verdict": _unless_empty(problems.states_without_verdict(records)),
        "Steps that failed": _unless_empty(
            Table(("why",), [(w,) for w in problems.failed_extras(records)])
        ),
        "Stops in the deployment": deployment.blocks(run.watch) if run.watch else (),
        "Links that stop the robot": _links(run),
        "Causes": _causes(run),
        "Stops on the robot itself": _unless_empty(
            stops.self_stops(records), "Gaps are between the two links' own meshes."
        ),
        COMPARISON: () if run.watch or run.inputs.episode else _comparison(records),
        "How firm the verdicts are": _firmness(run),
        "Pins": pins.blocks(run),
        "Fixes": fixes.blocks(run),
        "Audit": audits.blocks(records),
        "Blind spots": _blind_spots(records),
        "Contacts": _contacts(run),
        "Parts that the kernel does not check": _unchecked_parts(records),
        "Warnings": _unless_empty(
            Table(("warning",), [(w,) for w in problems.warnings_of(records)])
        ),
        EVERY_STOP: _every_stop(records),
        "Method and inputs": method.blocks(run),
    }
    if run.watch and not any(link.body for record in records for link in record.links.values()):
        # With no scene nothing was measured, and "None" would read as a finding.
        del contents["Contacts"], contents["Parts that the kernel does not check"]
    return [Section(title, kept) for title, blocks in contents.items() if (kept := list(blocks))]


def _unless_empty(table: Table, *introduction: str) -> list[Block]:
    return [*introduction, table] if table.rows else []


def _causes(run: Run) -> list[Block]:
    return _unless_empty(
        causes.cause_table(run.records),
        *([_ONLY_STARTS] if run.watch else []),
        "Each of the kernel's approximations takes some of a link's true gap. They are applied one "
        "at a time, and the cause of a stop is the one after which the figure stays at or under "
        "the margin. Removing it may not be enough, since the later ones take clearance too.",
    )


def _comparison(records: Sequence[Record]) -> Iterator[Block]:
    shifts = [
        record.live.kernel_min_m - record.ideal.kernel_min_m
        for record in records
        if record.live and record.live.kernel_min_m is not None
        if record.ideal and record.ideal.kernel_min_m is not None
    ]
    shares = [
        r.ideal_share_in_live for r in records if r.live and r.ideal_share_in_live is not None
    ]
    if shifts:
        middle, least, most = (millimetres(of(shifts), signed=True) for of in (median, min, max))
        yield (
            f"Over {counted(len(shifts), 'state')}, the live minimum minus the ideal one runs from "
            f"{least} to {most} mm, median {middle} mm. The live map holds a median "
            f"{median(shares):.0%} of the ideal grid's cells."
        )
    yield "States whose verdict differs:"
    yield stops.differing_verdicts(records)


def _links(run: Run) -> Iterator[Block]:
    if run.watch:
        yield _ONLY_STARTS
    yield "Each stop on a cell is counted for the link with the least figure."
    yield Subheading("On the live map")
    yield stops.ranked_links(run.records, "live")
    if not (run.watch or run.inputs.episode):
        yield Subheading("On the ideal grid")
        yield stops.ranked_links(run.records, "ideal")


def _firmness(run: Run) -> Iterator[Block]:
    if (plan := run.inputs.trials) is None:
        return
    yield (
        f"Each state was captured again in {counted(plan['count'], 'trial')}, varying "
        f"{', '.join(plan['vary'])}. In these states a trial gave another verdict:"
    )
    yield pins.unfirm_verdicts(run.records)


def _blind_spots(records: Sequence[Record]) -> list[Block]:
    return _unless_empty(
        causes.blind_spots(records),
        "These links are near a solid surface that the live map does not hold, so the kernel "
        "would not stop them from hitting it.",
    )


def _contacts(run: Run) -> Iterator[Block]:
    records = run.records
    over_time = episodes.events_table(records, "contact")
    yield from _unless_empty(over_time, "At any step of an episode, or on the way to one:")
    if run.inputs.episode:
        yield "The tables below describe only the step that the table of episodes gives."
    yield "Samples cannot tell a gap of 1 mm or less from a touch, so the certified gap settles it."
    yield contacts.close_links(records)
    yield from _unless_empty(
        contacts.self_contacts(records), "Parts that are in another part of the robot:"
    )


def _unchecked_parts(records: Sequence[Record]) -> Iterator[Block]:
    yield "These parts have no shape, so they cannot stop the robot however near they come."
    yield contacts.unchecked_parts(records)
    yield "Where one is in contact or within 1 mm:"
    yield contacts.close_unchecked_parts(records)


def _every_stop(records: Sequence[Record]) -> Iterator[Block]:
    tables = stops.stopping_layouts(records)
    whose = "The gaps are those of a link that touches, or else of the link or pair that stops."
    yield whose if tables else "None."
    for scene, table in tables.items():
        yield Subheading(scene)
        yield table
