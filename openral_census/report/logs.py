"""Builds the report of the stops in OpenRAL's logs."""

from collections import Counter
from collections.abc import Iterator, Sequence

from openral_census.base.tables import NOT_MEASURED, Table, counted, millimetres
from openral_census.records.logged import UNADJUDICATED, LogFacts, LoggedRun
from openral_census.records.monitor_folder import Logs
from openral_census.records.run_folder import Run
from openral_census.records.stop_record import StopRecord
from openral_census.report import causes, method, state
from openral_census.report.addresses import stop_link
from openral_census.report.blocks import Block, Section, Subheading, Terms
from openral_census.report.deployment import disagreement

TITLE = "Stops in OpenRAL's logs"
_NO_STOP = "A log holds only stops, so that is no evidence that the robot had room."
_AGREES = {True: "agrees", False: "DISAGREES", None: "not compared"}
_TERMS = {
    "Kernel's figure": "The kernel's least gap between a shape and a cell, or between two shapes. "
    "It is a bound, and not a distance.",
    "Class": "What the true gap says of the pair that the kernel names. It is real_contact if "
    "they touch, contact_unresolved at 1 mm or less, within_envelope up to the budget, and "
    "UNEXPLAINED beyond it.",
    "Unadjudicated": "No certified distance between solid geoms settles the stop.",
    "Budget": "The widest gap at which the party's own shape, a cell's size and the margin still "
    "explain a stop.",
    "OpenRAL's outcome": "What the rules of its validation matrix give for the same lines. Its "
    "budget is wider than this report's, since it allows every link the worst link's oversize.",
    "Ideal grid": "The cells that any solid surface of the scene enters, seen or not.",
}


def headline(logs: Logs) -> str:
    where = counted(len(logs.runs), "run")
    if not logs.stops:
        return f"No stop was logged in {where}. {_NO_STOP}{_braking(logs.runs)}"
    classes = Counter(s.adjudication.classification for s in logs.stops if s.adjudication)
    tally = ", ".join(f"{count} {name}" for name, count in classes.most_common())
    sentences = [f"{counted(len(logs.stops), 'stop')} in {where}{': ' * bool(tally)}{tally}."]
    sentences[:0] = filter(None, [disagreement(logs.stops)])
    if quiet := sum(not run.stops for run in logs.runs):
        sentences.append(f"No stop was logged in {counted(quiet, 'run')}. {_NO_STOP}")
    return " ".join(sentences) + _braking(logs.runs)


def _braking(runs: Sequence[LoggedRun]) -> str:
    said = ""
    if applied := sum(run.brakes for run in runs):
        actions = counted(applied, "action")
        said += f" The workspace brake slowed or held at least {actions}, which is no stop."
    if refused := sum(run.brakes_refused for run in runs):
        said += f" Braking was not enough for at least {counted(refused, 'action')}."
    return said


def sections(run: Run, logs: Logs) -> list[Section]:
    warnings = [(warning,) for each in logs.runs for warning in each.warnings]
    contents: dict[str, list[Block]] = {
        "Stops": [stops_table(logs.stops)] if logs.stops else [],
        "Runs": [runs_table(logs.runs)],
        "Warnings": [Table(("warning",), warnings)] if warnings else [],
        "Each stop": [block for stop in logs.stops if stop.log for block in _stop(stop, stop.log)],
        "Terms and inputs": [Terms(_TERMS), method.inputs_table(run)],
    }
    return [Section(title, blocks) for title, blocks in contents.items() if blocks]


def stops_table(stops: Sequence[StopRecord]) -> Table:
    columns = ("stop", "run", "violation", "pair", "kernel (mm)", "mirror", "class", "by")
    return Table((*columns, "OpenRAL's outcome"), [_row(stop) for stop in stops])


def runs_table(runs: Sequence[LoggedRun]) -> Table:
    rows = [
        (
            *(run.name, run.task or "", run.stops, run.outcome or "not known"),
            *(run.recorded_outcome or "", run.scene or "", run.harness_error or ""),
            f"at least {run.brakes}" if run.brakes else "",
        )
        for run in runs
    ]
    columns = (
        *("run", "task", "stops", "OpenRAL's outcome"),
        *("as recorded", "scene", "harness error", "brakes"),
    )
    used = [n for n in range(len(columns)) if any(row[n] != "" for row in rows)]
    return Table([columns[n] for n in used], [[row[n] for n in used] for row in rows])


def _row(stop: StopRecord) -> tuple[object, ...]:
    evidence = stop.kernel.evidence if stop.kernel else {}
    found = stop.adjudication
    pair = [str(evidence[key]) for key in ("link_a", "link_b_or_object") if key in evidence]
    figure = evidence.get("min_distance_m")
    return (
        stop_link(stop.stop_seq),
        stop.log.run if stop.log else "",
        stop.violation,
        ", ".join(pair),
        millimetres(figure if isinstance(figure, float) else None, signed=True),
        _AGREES[stop.agrees],
        found.classification if found else NOT_MEASURED,
        (found and found.basis) or "",
        (stop.openral and stop.openral.outcome) or "not known",
    )


def _stop(stop: StopRecord, log: LogFacts) -> Iterator[Block]:
    yield Subheading(f"{stop.stop_seq}. {log.run}")
    yield f"{log.file}, line {log.line}: {stop.detail}."
    found = stop.adjudication
    if found and found.classification == UNADJUDICATED and not log.links and stop.joint_positions:
        yield "The log has the robot's pose, so --scene can measure its links."
    if log.cell_backing:
        yield f"The HAL found the cell backed by: {log.cell_backing}."
    yield from (f"Caveat: {assumption}." for assumption in stop.assumptions)
    yield from (f"Warning: {warning}." for warning in stop.warnings)
    tables = (both_gaps(log), state.kernel_table(stop), causes.waterfall_table(stop))
    yield from (table for table in tables if table.rows)


def both_gaps(log: LogFacts) -> Table:
    rows = [
        (
            *(link, millimetres(gap.scene_m), gap.scene_body or NOT_MEASURED, gap.logged.text),
            "differ" if gap.differs else "",
        )
        for link, gap in log.links.items()
    ]
    return Table(("link", "certified gap (mm)", "nearest body", "in the log", "the two"), rows)
