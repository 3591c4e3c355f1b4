"""Describes a stop in one sentence."""

from collections.abc import Iterator

from openral_census.base.tables import millimetres
from openral_census.kernel.actions import MEASURED
from openral_census.kernel.map import LIVE
from openral_census.records.stop_record import StopRecord, Violation

_OPENINGS: dict[Violation, str] = {
    "initial_configuration": "the kernel refused the start state, before any action",
    "during_episode": "the kernel stopped the robot after it had begun to act",
    "collision": "the kernel stopped the robot, and the log does not say whether it had acted",
    "self_collision": "the kernel stopped on a self-collision",
    "stale_input": "the kernel dropped an action for missing, stale or malformed input",
    "other_failure": "the kernel refused an action for a reason other than a collision",
    "external_estop": "an E-stop came with no failure from the kernel",
    "unheard": "the kernel is latched, by a stop that the monitor did not hear",
    "advisory": "the kernel dropped an action for a held object's graze, and did not latch",
    "on_demand": "saved on request",
}
_ON_THE_WORLD = ("initial_configuration", "during_episode")
AGREEMENT = {True: "they agree", False: "THEY DISAGREE", None: "not compared"}


def detail_of(record: StopRecord, comparison: str | None) -> str:
    said = [opening_of(record, comparison), *blame_of(record), *_figures(record, comparison)]
    if record.self_observed_links:
        said.append(f"the map holds the arm itself, at {', '.join(record.self_observed_links)}")
    if record.live and record.live.classification:
        said.append(f"class {record.live.classification}")
    if record.live and record.live.cause and not record.self_observed_links:
        said.append(f"cause {record.live.cause}")
    if record.cell_history and not (record.live and record.live.classification):
        said.append(record.cell_history.text)
    if record.reason:
        said.append(f"the mirror has no figure: {record.reason}")
    return "; ".join(said)


def opening_of(record: StopRecord, comparison: str | None) -> str:
    if record.source == "mirror" and comparison:
        return f"the mirror warned of this start state, but {comparison}"
    if record.source == "mirror":
        return "the kernel will refuse this start state at the first command"
    is_of_a_command = record.step is not None and record.blame != "measured_pose"
    if is_of_a_command and record.before_first_action and record.violation in _ON_THE_WORLD:
        return "the kernel refused the first command"
    if record.violation == "other_failure" and record.kernel and not record.kernel.is_the_kernels:
        return "a failure was reported by something other than the kernel"
    if record.kernel and record.kernel.kind == "force" and record.violation == "other_failure":
        return "the kernel stopped the robot on a limit of force or speed"
    return _OPENINGS[record.violation]


def blame_of(record: StopRecord) -> Iterator[str]:
    if (step := record.step) is None or step.horizon_step == MEASURED:
        return
    wider = step.extra_margin_m and f", with {step.extra_margin_m * 1000:g} mm more margin"
    where = f"at step {step.horizon_step} of an action{wider or ''}"
    if record.blame == "command":
        yield f"the command is to blame, {where}"
    elif record.blame:
        yield f"it stopped {where}, but the measured pose is refused too and is to blame"
    else:
        yield f"it stopped {where}, and whether the measured pose is to blame is not known"


def _figures(record: StopRecord, comparison: str | None) -> Iterator[str]:
    if record.kernel and comparison:
        yield f"{comparison}: {AGREEMENT[record.agrees]}"
    elif record.kernel:
        evidence = {"kind": record.kernel.kind} | record.kernel.evidence
        yield "its evidence: " + ", ".join(f"{key} {value}" for key, value in evidence.items())
    elif record.trips and (trip := record.trips[0]).map != LIVE:
        yield f"{trip.link} meets {trip.other} at {millimetres(trip.gap_m, signed=True)} mm"
    elif (live := record.live) and live.kernel_min_m is not None:
        yield f"{live.dominant_link} is at {millimetres(live.kernel_min_m, signed=True)} mm"
