"""From an incident to its record, classified against a scene if there is one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from openral_census.census.assemble import blank_record, link_record, state_record, verdict
from openral_census.census.explain import explain_in_map
from openral_census.census.record import Record
from openral_census.census.setup import Setup
from openral_census.errors import InputError
from openral_census.files.reading import read_bytes
from openral_census.geometry.pose import Pose
from openral_census.kernel.mirror import check_grid
from openral_census.kernel.self_observation import self_observed_links
from openral_census.mapping.grid_file import parse_grid_file
from openral_census.monitor.decoders.failure import KernelFailure
from openral_census.monitor.events import Incident, Violation
from openral_census.scenes.catalogue import one_state
from openral_census.scenes.posing import pose_robot
from openral_census.scenes.scene import Scene, load_scene
from openral_census.scenes.state import State
from openral_census.truth.survey import survey_scene
from openral_census.truth.waterfall import Cause

_MOVABLE_THINGS = (
    "doors, drawers and other movable things are assumed to be where they were at reset"
)
_OPENINGS: dict[Violation, str] = {
    "initial_configuration": "the kernel refused the start state, before any action",
    "during_episode": "the kernel stopped the robot after it had begun to act",
    "self_collision": "the kernel stopped on a self-collision, which is not mirrored",
    "stale_input": "the kernel dropped an action for missing, stale or malformed input",
    "other_failure": "the kernel refused an action for a reason other than a collision",
    "external_estop": "an E-stop came with no failure from the kernel",
    "on_demand": "saved on request",
}


@dataclass(frozen=True, kw_only=True)
class StopRecord(Record):
    """A census record with these keys besides; docs/monitor.md defines them."""

    violation: Violation
    source: str
    stop_seq: int
    episode: int
    time_s: float
    detail: str
    before_first_action: bool
    warned: bool
    candidate_chunks_seen: int
    kernel: KernelFailure | None
    agrees: bool | None
    frames_used: int
    map_age_s: float | None
    least_m: dict[str, float] = field(default_factory=dict)
    self_observed_links: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()


def reference_state(scenes: Sequence[str], layouts: str | None, setup: Setup) -> State | None:
    """The one state to classify against, loaded once now so that a fault shows before any stop."""
    if not scenes:
        return None
    if len(scenes) > 1:
        raise InputError(f"the monitor takes one scene, not {len(scenes)}")
    state = one_state(scenes[0], layouts)
    load_scene(state, setup.robot)
    return state


def record_incident(
    incident: Incident, folder: Path, setup: Setup, state: State | None
) -> StopRecord:
    status = incident.status
    named = state_record(state, setup) if state else blank_record("", setup)
    detail = _OPENINGS[incident.violation]
    if incident.source == "mirror":
        detail = "the kernel will refuse this start state at the first command"
    record = StopRecord(
        **vars(replace(named, status="unknown", reason=status.reason, capture=incident.capture)),
        violation=incident.violation,
        source=incident.source,
        stop_seq=incident.stop_seq,
        episode=status.episode,
        time_s=status.time_s,
        detail=detail,
        before_first_action=status.before_first_action,
        warned=incident.warned,
        candidate_chunks_seen=incident.candidate_chunks_seen,
        kernel=incident.kernel,
        agrees=incident.agrees,
        frames_used=status.frames_used,
        map_age_s=status.map_age_s,
        least_m=status.least_m,
    )
    record = replace(record, odom_from_base=incident.odom_from_base)
    if incident.capture:
        record = _measured(record, folder / incident.capture, setup, state)
    return replace(record, detail="; ".join([detail, *_findings(record, incident)]))


def _measured(record: StopRecord, file: Path, setup: Setup, state: State | None) -> StopRecord:
    """From the saved file, so that `check` on it is sure to give the same figures."""
    grid, joints = parse_grid_file(read_bytes(file), str(file))
    minima = check_grid(setup.robot, joints, grid, setup.profile.kernel)
    record = replace(record, status="ok", reason=None, joint_positions=joints)
    scene, survey = None, None
    if state is not None:
        try:
            scene, assumptions = _posed_scene(record, joints, setup, state)
            survey = survey_scene(scene, setup.robot)
            warnings = record.warnings + scene.warnings + survey.warnings
            parts = survey.unchecked_parts
            record = replace(
                record, warnings=warnings, unchecked_parts=parts, assumptions=assumptions
            )
        except InputError as error:
            record = replace(record, warnings=(*record.warnings, f"not classified: {error}"))
    cell_m = grid.lattice.resolution_m
    links = {
        link: link_record(
            link, survey.links[link] if survey else None, None, minima, cell_m, minima.margin_m
        )
        for link in minima.links
    }
    live = verdict(minima, [link.live_classification for link in links.values()])
    seen = self_observed_links(setup.robot, joints, grid) if minima.stops else ()
    live = replace(live, cause=Cause.SELF_OBSERVATION if seen else None)
    record = replace(record, live=live, links=links, self_observed_links=seen)
    return explain_in_map(record, scene, grid, setup) if scene and survey else record


def _posed_scene(
    record: StopRecord, joints: dict[str, float], setup: Setup, state: State
) -> tuple[Scene, tuple[str, ...]]:
    robot, base, assumptions = setup.robot, record.odom_from_base, [_MOVABLE_THINGS]
    base_joints = [joint.name for joint in robot.manifest.joints if robot.is_base(joint)]
    # OpenRAL reports the gripper on a scale of its own, so the scene's opening is kept.
    posed = [joint.name for joint in robot.arm_joints]
    if base is None and all(name in joints for name in base_joints):
        posed += base_joints
    elif base is None:
        assumptions.append("no base pose was reported, so the base is assumed to be as at reset")
    odom_from_base = Pose.from_quaternion(base.xyz_m, base.quaternion_wxyz) if base else None
    scene = pose_robot(load_scene(state, robot), {n: joints[n] for n in posed}, odom_from_base)
    return scene, tuple(assumptions)


def _findings(record: StopRecord, incident: Incident) -> list[str]:
    findings = []
    if incident.comparison:
        outcome = {True: "they agree", False: "THEY DISAGREE", None: "not compared"}
        findings.append(f"{incident.comparison}: {outcome[incident.agrees]}")
    elif incident.kernel:
        evidence = ", ".join(f"{key} {value}" for key, value in incident.kernel.evidence.items())
        findings.append(f"its evidence: {evidence}")
    elif record.live and record.live.kernel_min_m is not None:
        findings.append(
            f"{record.live.dominant_link} is at {record.live.kernel_min_m * 1000:+.2f} mm"
        )
    if record.self_observed_links:
        findings.append(f"the map holds the arm itself, at {', '.join(record.self_observed_links)}")
    if record.live and record.live.classification:
        findings.append(f"class {record.live.classification}")
    if record.live and record.live.cause and not record.self_observed_links:
        findings.append(f"cause {record.live.cause}")
    if record.reason:
        findings.append(f"the mirror has no figure: {record.reason}")
    return findings
