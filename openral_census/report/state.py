"""One state, link by link."""

from openral_census.base.tables import NOT_MEASURED, Table, counted, millimetres
from openral_census.records.record import GridVerdict, Record, SelfCollision
from openral_census.report.causes import cause_story
from openral_census.report.contacts import is_close, settle
from openral_census.report.pins import share_text
from openral_census.report.wording import (
    certified_text,
    nearest_thing,
    self_text,
    touch_text,
    trip_text,
)
from openral_census.truth.gaps import Gaps


def detail_lines(record: Record) -> list[str]:
    """Return the figures of each check and of each map, which the lead lines leave out."""
    lines = [f"trips the {trip.check} check: {trip_text(trip)}" for trip in record.trips or ()]
    lines += [f"collision: {touch_text(touch)}" for touch in record.collisions]
    if record.self_collision:
        lines.append(f"against itself: {_self_sentence(record.self_collision)}")
    lines.append(f"live map: {_grid_sentence(record, record.live)}")
    if record.ideal:
        lines.append(f"ideal grid: {_grid_sentence(record, record.ideal)}")
    return lines + cause_story(record) + _near_lines(record)


def _near_lines(record: Record) -> list[str]:
    """Return a line for each part that stands on something, or is too near for samples to tell."""
    parts = {**record.links, **record.unchecked_parts}
    near = {
        name: gaps for name, gaps in parts.items() if is_close(gaps) and not gaps.contact_bodies
    }
    return [f"{name}: {settle(gaps)}" for name, gaps in near.items()]


def trial_lines(record: Record) -> list[str]:
    if (trials := record.trials) is None:
        return []
    spread = (trials.least_m, trials.median_m, trials.greatest_m)
    least, middle, greatest = (millimetres(figure, signed=True) for figure in spread)
    return [
        f"Of {counted(trials.count, 'trial')}, {share_text(trials)} stop. Their minimum runs from "
        f"{least} to {greatest} mm, median {middle}."
        + (f" {trials.unknown} gave no verdict." if trials.unknown else "")
        + (f" In {trials.contacts} the robot is in contact." if trials.contacts else "")
        + (f" {trials.marginal} are marginal." if trials.marginal else "")
    ]


def _self_sentence(check: SelfCollision) -> str:
    sentence = f"{'STOP' if check.stops else 'passes'}, {self_text(check)}"
    if check.meshes:
        gap = certified_text(check.meshes)
        sentence += (
            f" ({check.classification}; meshes: {gap if gap.isalpha() else f'{gap} mm apart'})"
        )
    return sentence


def _grid_sentence(record: Record, verdict: GridVerdict | None) -> str:
    if verdict is None:
        return "UNKNOWN"
    if verdict.dominant_link is None:
        return "no figure" if verdict.stops else "it has no occupied cell, so nothing trips"
    stops = record.stops_on_cells(verdict)
    passes = "clear" if record.outcome == "clear" else "no cell trips"
    minimum = millimetres(verdict.kernel_min_m, signed=True)
    sentence = (
        f"{'STOP' if stops else passes}, least minimum {minimum} mm on {verdict.dominant_link}"
    )
    if stops and verdict.kernel_pair:
        sentence += f" at voxel_{verdict.kernel_pair.cell.index}"
    shows_class = verdict.classification and (stops or record.outcome == "clear")
    return sentence + (f" ({verdict.classification})" if shows_class else "")


def kernel_table(record: Record) -> Table:
    """Return a table of what the kernel sees: each link's minima, and its classes or cell."""
    if not any(link.body for link in record.links.values()):
        return Table(
            ("link", "minimum (mm)", "cell", "its centre in the base frame (m)"),
            [
                (
                    name,
                    millimetres(link.live_min_m, signed=True),
                    link.live_cell.index,
                    ", ".join(f"{value:+.4f}" for value in link.live_cell.centre_m),
                )
                for name, link in record.links.items()
                if link.live_cell
            ],
        )
    rows = [
        (
            name,
            millimetres(link.ideal_min_m, signed=True),
            millimetres(link.live_min_m, signed=True),
            millimetres(link.budget_m),
            link.ideal_classification or NOT_MEASURED,
            link.live_classification or NOT_MEASURED,
        )
        for name, link in record.links.items()
    ]
    columns = ("link", "ideal min (mm)", "live min (mm)", "budget (mm)")
    return Table((*columns, "ideal class", "live class"), rows)


def mesh_table(record: Record) -> Table:
    """Return a table of the true gaps. A star marks a part that the kernel does not check."""
    unchecked = {f"{name}*": gaps for name, gaps in record.unchecked_parts.items()}
    rows = [
        (name, millimetres(gaps.sampled_gap_m), certified_text(gaps), _nearest(gaps))
        for name, gaps in {**record.links, **unchecked}.items()
        if gaps.sampled_gap_m is not None
    ]
    return Table(("part", "sampled gap (mm)", "certified gap (mm)", "nearest body"), rows)


def _nearest(gaps: Gaps) -> str | None:
    """Name what the certified gap is to, and what the sampled gap is to if that is another body.

    Samples lie on surfaces, so a part deep in one body can have its nearest sample on another.
    """
    certified = ", ".join(gaps.contact_bodies or ()) or nearest_thing(gaps)
    if gaps.nearest_body in (certified, *(gaps.contact_bodies or ())):
        return certified
    return f"{certified} (sampled: {gaps.nearest_body})"
