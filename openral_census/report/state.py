"""One state, link by link."""

from openral_census.census.record import Record, Verdict
from openral_census.report.causes import story
from openral_census.report.contacts import is_close, settle
from openral_census.report.pins import share_text
from openral_census.report.table import NOT_MEASURED, Table, certified_text, counted, millimetres


def verdict_lines(record: Record) -> list[str]:
    lines = [f"live map: {_verdict_sentence(record.live)}"]
    if record.ideal:
        lines.append(f"ideal grid: {_verdict_sentence(record.ideal)}")
    if record.live and record.live.cause:
        lines += story(record)[1:]
    return lines + contact_lines(record)


def contact_lines(record: Record) -> list[str]:
    parts = {**record.links, **record.unchecked_parts}
    return [f"{name}: {settle(gaps)}" for name, gaps in parts.items() if is_close(gaps)]


def trial_lines(record: Record) -> list[str]:
    if (trials := record.trials) is None:
        return []
    spread = (trials.least_m, trials.median_m, trials.greatest_m)
    least, middle, greatest = (millimetres(figure, signed=True) for figure in spread)
    return [
        f"Of {counted(trials.count, 'trial')}, {share_text(trials)} stop. Their minimum runs from "
        f"{least} to {greatest} mm, median {middle}."
        + (f" {trials.unknown} gave no verdict." if trials.unknown else "")
    ]


def _verdict_sentence(verdict: Verdict | None) -> str:
    if verdict is None:
        return "UNKNOWN"
    sentence = "STOP" if verdict.stops else "clear"
    if verdict.dominant_link is None:
        sentence += ", no occupied cell in the grid"
    else:
        minimum = millimetres(verdict.kernel_min_m, signed=True)
        sentence += f", least minimum {minimum} mm on {verdict.dominant_link}"
    if verdict.stops and verdict.kernel_pair:
        sentence += f" at voxel_{verdict.kernel_pair.cell.index}"
    return sentence + (f" ({verdict.classification})" if verdict.classification else "")


def kernel_table(record: Record) -> Table:
    """What the kernel sees."""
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
    """What is really there. A star marks a part that the kernel does not check."""
    unchecked = {f"{name}*": gaps for name, gaps in record.unchecked_parts.items()}
    rows = [
        (name, millimetres(gaps.sampled_gap_m), certified_text(gaps), gaps.nearest_body)
        for name, gaps in {**record.links, **unchecked}.items()
        if gaps.sampled_gap_m is not None
    ]
    return Table(("part", "sampled gap (mm)", "certified gap (mm)", "nearest body"), rows)
