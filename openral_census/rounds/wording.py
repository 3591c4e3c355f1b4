"""Describes a logged stop in one sentence."""

from collections.abc import Iterator

from openral_census.base.tables import millimetres
from openral_census.openral.logs.launch import LoggedStop
from openral_census.records.logged import Adjudication, ComparedGap, LogFacts
from openral_census.records.stop_record import StopRecord
from openral_census.stops.wording import AGREEMENT, blame_of, opening_of


def detail_of(record: StopRecord, stop: LoggedStop) -> str:
    assert record.log is not None
    said = [_opening(record, stop), *blame_of(record), *_figures(record, record.log, stop)]
    if record.adjudication:
        said += _class(record.adjudication, record.log)
    if record.live and record.live.cause and record.agrees:
        said.append(f"cause {record.live.cause}")
    if stop.repeats > 1:
        said.append(f"it did so {stop.repeats} times")
    if record.openral and (outcome := record.openral.outcome):
        recorded = record.openral.recorded_outcome
        differing = f" (its round recorded {recorded})" if recorded not in (None, outcome) else ""
        said.append(f"OpenRAL's outcome is {outcome}{differing}")
    return "; ".join(said)


def difference_text(link: str, gap: ComparedGap) -> str:
    ours = "has no certified gap"
    if gap.scene_m is not None:
        ours = f"is {millimetres(gap.scene_m)} mm from {gap.scene_body}"
    return f"{link} {ours} in the scene, but the log has {gap.logged.text}"


def _opening(record: StopRecord, stop: LoggedStop) -> str:
    if record.violation == "unheard":
        when = " on the start state" if stop.before_first_action else ""
        return f"the HAL reported an E-stop{when}, and the log has lost its cause"
    if record.violation == "self_collision" and stop.before_first_action:
        return "the kernel stopped on a self-collision, before any action"
    return opening_of(record, None)


def _figures(record: StopRecord, log: LogFacts, stop: LoggedStop) -> Iterator[str]:
    if record.kernel and not stop.is_collision:
        yield "its evidence: " + ", ".join(f"{key} {value}" for key, value in stop.evidence.items())
    if not stop.parties:
        return
    comparison = log.comparison or ""
    if not comparison.startswith("the kernel has"):
        figure = "its figure is lost"
        if stop.figure_m is not None:
            figure = f"{millimetres(stop.figure_m, signed=True)} mm"
        joiner = " against " if stop.is_self_collision else " at "
        yield f"the kernel has {joiner.join(stop.parties)}, {figure}"
        if log.snapshot or stop.is_self_collision:
            yield f"{AGREEMENT[None]}: {comparison}"
    else:
        yield f"{comparison}: {AGREEMENT[record.agrees]}"
    if record.ideal and (pair := record.ideal.kernel_pair) and record.stops_on_cells(record.ideal):
        yield (
            f"the scene's ideal grid has {pair.link} at voxel_{pair.cell.index}, "
            f"{millimetres(pair.gap_m, signed=True)} mm"
        )


def _class(found: Adjudication, log: LogFacts) -> Iterator[str]:
    if found.basis is None:
        if log.gap and (log.gap.gap_m is not None or log.gap.at_least_m is not None):
            yield f"the log has {log.gap.text}"
        if found.gap_m is not None:
            yield f"the scene has {millimetres(found.gap_m)} mm to {found.body}"
        yield f"{found.classification}, because {', and '.join(found.missing)}"
        return
    if found.basis == "log" and log.gap:
        gap = log.gap.text
    else:
        gap = f"{millimetres(found.gap_m)} mm to {found.body}"
    budget = f", with a budget of {millimetres(found.budget_m)} mm" if found.budget_m else ""
    yield f"class {found.classification}, by the {found.basis}: {gap}{budget}"
