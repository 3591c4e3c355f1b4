"""From an incident to its record, classified against a scene if there is one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from openral_census.base.errors import InputError
from openral_census.base.files.reading import read_bytes
from openral_census.census.assessment import Assessment, assess
from openral_census.census.setup import Setup
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.self_observation import self_observed_links
from openral_census.kernel.verdict import Verdict
from openral_census.monitor.events import Incident
from openral_census.records.conversion import blank_record, record_of
from openral_census.records.grid_file import parse_grid_file
from openral_census.records.record import BasePose
from openral_census.records.stop_record import StopRecord, Violation
from openral_census.robot.kinematics import JointPositions
from openral_census.scenes.scene import Scene
from openral_census.scenes.sources.catalogue import one_state
from openral_census.scenes.state import State
from openral_census.scenes.world import load_world
from openral_census.truth.waterfall import Cause

_MOVABLE_THINGS = (
    "doors, drawers and other movable things are assumed to be where they were at reset"
)
_WARNING = "the kernel will refuse this start state at the first command"
_OPENINGS: dict[Violation, str] = {
    "initial_configuration": "the kernel refused the start state, before any action",
    "during_episode": "the kernel stopped the robot after it had begun to act",
    "self_collision": "the kernel stopped on a self-collision",
    "stale_input": "the kernel dropped an action for missing, stale or malformed input",
    "other_failure": "the kernel refused an action for a reason other than a collision",
    "external_estop": "an E-stop came with no failure from the kernel",
    "on_demand": "saved on request",
}


def reference_state(
    scenes: Sequence[str], layouts: str | None, setup: Setup, keyframe: str | None = None
) -> State | None:
    """The one state to classify against, loaded once now so that a fault shows before any stop."""
    if not scenes:
        return None
    if len(scenes) > 1:
        raise InputError(f"the monitor takes one scene, not {len(scenes)}")
    state = one_state(scenes[0], layouts, keyframe)
    load_world(state, setup.robot)
    return state


def record_incident(
    incident: Incident, folder: Path, setup: Setup, state: State | None
) -> StopRecord:
    status, kernel = incident.status, incident.kernel
    measured = replace(blank_record(state or "", setup), status="unknown", reason=status.reason)
    seen, assumptions = tuple[str, ...](), tuple[str, ...]()
    if assessment := _assess(incident, folder, setup, state):
        measured = record_of(assessment, state or "")
        seen = _self_observed(assessment.verdict, setup)
        if assessment.scene:
            assumptions = _assumptions(
                assessment.verdict.joint_positions, incident.odom_from_base, setup
            )
        if seen and measured.live and not assessment.explanations:
            measured = replace(measured, live=replace(measured.live, cause=Cause.SELF_OBSERVATION))
    if kernel and kernel.kind == "collision":
        # It may have met what the mirror does not check: a payload, or a step that it predicted.
        measured = replace(measured, verdict="stop")
    record = StopRecord(
        **vars(replace(measured, capture=incident.capture, odom_from_base=incident.odom_from_base)),
        violation=incident.violation,
        source=incident.source,
        stop_seq=incident.stop_seq,
        episode=status.episode,
        time_s=status.time_s,
        detail=_WARNING if incident.source == "mirror" else _OPENINGS[incident.violation],
        before_first_action=status.before_first_action,
        warned=incident.warned,
        candidate_chunks_seen=incident.candidate_chunks_seen,
        kernel=kernel,
        agrees=incident.agrees,
        frames_used=status.frames_used,
        map_age_s=status.map_age_s,
        least_m=status.least_m,
        self_observed_links=seen,
        assumptions=assumptions,
    )
    return replace(record, detail="; ".join([record.detail, *_findings(record, incident)]))


def posed_scene(state: State, joints: JointPositions, base: BasePose | None, setup: Setup) -> Scene:
    """The state with its robot where a deployment says that it is."""
    # OpenRAL reports a gripper on a scale of its own, so unless it moves a shape it stays as it is.
    posed = [joint.name for joint in setup.robot.posed_joints]
    if base is None and _reports_base_joints(joints, setup):
        posed += [joint.name for joint in setup.model.kinematics.base_joints]
    world = load_world(state, setup.robot)
    positions = {name: joints[name] for name in posed if name in joints}
    return world.at(positions, base.restore() if base and world.can_move_base else None)


def _assess(
    incident: Incident, folder: Path, setup: Setup, state: State | None
) -> Assessment | None:
    """From the saved file, so that `check` on it is sure to give the same figures."""
    if incident.capture:
        file = folder / incident.capture
        grid, joints = parse_grid_file(read_bytes(file), str(file))
        maps = {LIVE: Map(grid)}
    elif incident.joint_positions is not None:
        joints, maps = incident.joint_positions, {LIVE: Map(None)}
    else:
        return None
    alone = assess(None, joints, maps, setup)
    if state is None:
        return alone
    try:
        in_scene = assess(
            posed_scene(state, joints, incident.odom_from_base, setup), joints, maps, setup
        )
    except InputError as error:
        problem = str(error)
    else:
        # What the kernel does in a deployment does not depend on the scene that the user names.
        if in_scene.survey or alone.verdict.outcome != "stop":
            return in_scene
        problem = str(in_scene.verdict.reason)
    return replace(alone, warnings=(*alone.warnings, f"not classified: {problem}"))


def _self_observed(verdict: Verdict, setup: Setup) -> tuple[str, ...]:
    if not verdict.maps[LIVE].stops or (grid := verdict.grid_on(LIVE)) is None:
        return ()
    return self_observed_links(setup.model, verdict.joint_positions, grid)


def _reports_base_joints(joints: JointPositions, setup: Setup) -> bool:
    return all(joint.name in joints for joint in setup.model.kinematics.base_joints)


def _assumptions(joints: JointPositions, base: BasePose | None, setup: Setup) -> tuple[str, ...]:
    if base is None and not _reports_base_joints(joints, setup):
        return (
            _MOVABLE_THINGS,
            "no base pose was reported, so the base is assumed to be as at reset",
        )
    return (_MOVABLE_THINGS,)


def _findings(record: StopRecord, incident: Incident) -> list[str]:
    findings = []
    if incident.comparison:
        outcome = {True: "they agree", False: "THEY DISAGREE", None: "not compared"}
        findings.append(f"{incident.comparison}: {outcome[incident.agrees]}")
    elif incident.kernel:
        evidence = ", ".join(f"{key} {value}" for key, value in incident.kernel.evidence.items())
        findings.append(f"its evidence: {evidence}")
    elif (itself := record.self_stop) and itself.pair and itself.gap_m is not None:
        findings.append(f"{' meets '.join(itself.pair)} at {itself.gap_m * 1000:+.2f} mm")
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
