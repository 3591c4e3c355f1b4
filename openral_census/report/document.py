"""`report.md`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from openral_census.census.record import Record
from openral_census.files.writing import write_atomically
from openral_census.report import contacts, outcome, problems, stops
from openral_census.report.markdown import escape, render_table
from openral_census.report.table import Table, counted, millimetres
from openral_census.runs.folder import REPORT, Run

_TERMS = """\
- **Minimum**: the least separating-axis gap between a link's box and an occupied cell. When \
positive it is a lower bound, not a distance. A state stops when one is at or under the margin.
- **Ideal grid**: every solid surface. **Live map**: one depth frame through OctoMap and the \
bridge. What the camera did not see reads as free, so "clear" there is the kernel's verdict and no \
proof of free space.
- **Sampled gap**: between surface samples of the link's mesh and the solid world; an upper bound.
- **Certified gap**: the distance between the convex shapes that MuJoCo collides.
- **Budget**: the widest gap at which a box's corner and a cell's size still explain a stop. A \
stop is `within_envelope` up to it and `UNEXPLAINED` beyond. A state takes its gravest class.
- **Height**: of the nearest point on the world, as z in the scene's frame."""


def write_report(run: Run) -> Path:
    path = run.folder / REPORT
    write_atomically(path, ("\n\n".join(_blocks(run)) + "\n").encode())
    return path


def _blocks(run: Run) -> Iterator[str]:
    records = run.records
    yield "# Start-state census"
    yield outcome.headline(run)
    if any(record.demonstration for record in records):
        yield f"> {escape(outcome.DEMONSTRATION_NOTE)}"
    yield "## Outcome per scene"
    yield render_table(outcome.outcome_table(records))
    yield render_table(outcome.class_table(records))
    if (failures := problems.states_without_verdict(records)).rows:
        yield "## States without a verdict"
        yield render_table(failures)
    if warnings := problems.warnings_of(records):
        yield "## Warnings"
        yield render_table(Table(("warning",), [(warning,) for warning in warnings]))

    yield "## Links that stop the robot"
    yield "Each stop counts for its dominant link, the one with the least minimum."
    yield "### On the live map"
    yield render_table(stops.ranked_links(records, "live"))
    yield "### On the ideal grid"
    yield render_table(stops.ranked_links(records, "ideal"))

    yield "## Ideal against live"
    yield from _comparison(records)
    yield "States whose verdict differs:"
    yield render_table(stops.differing_verdicts(records))

    yield "## Contacts"
    yield "Samples cannot tell a gap of 1 mm or less from a touch, so the certified gap settles it."
    yield render_table(contacts.close_links(records))

    yield "## Every stopping layout"
    tables = stops.stopping_layouts(records)
    yield "Gaps are the dominant link's, on the live map if that stops." if tables else "None."
    for scene, table in tables.items():
        yield f"### {escape(scene)}"
        yield render_table(table)

    yield "## Parts that the kernel does not check"
    yield "These have no box, so they cannot stop the robot however near they come."
    yield render_table(contacts.unchecked_parts(records))
    yield "Where one is in contact or within 1 mm:"
    yield render_table(contacts.close_unchecked_parts(records))

    yield "## Terms and inputs"
    yield _TERMS
    yield render_table(_inputs_table(run))


def _comparison(records: Sequence[Record]) -> Iterator[str]:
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
            f"Over {counted(len(shifts), 'state')}, the live minimum less the ideal one runs from "
            f"{least} to {most} mm, median {middle} mm. The live map holds a median "
            f"{median(shares):.0%} of the ideal grid's cells."
        )


def _inputs_table(run: Run) -> Table:
    inputs = run.inputs
    rows = [("robot", inputs.robot), ("profile", inputs.profile)]
    for section, settings in inputs.profile_settings.items():
        given = (f"{key} {value}" for key, value in settings.items() if value is not None)
        rows.append((section, ", ".join(given)))
    rows.append(("versions", ", ".join(f"{name} {v}" for name, v in inputs.versions.items())))
    return Table(("input", "value"), rows)
