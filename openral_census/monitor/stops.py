"""Makes the record of a stop or a start state, classified against a scene if there is one."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from openral_census.base.errors import InputError
from openral_census.base.files.reading import read_bytes
from openral_census.census.assessment import Assessment, assess
from openral_census.census.setup import Setup
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.self_observation import self_observed_links
from openral_census.kernel.verdict import Verdict
from openral_census.monitor.events import Incident, Moment, Start
from openral_census.monitor.wording import detail_of
from openral_census.records.conversion import blank_record, record_of
from openral_census.records.drawing import save_view
from openral_census.records.grid_file import parse_grid_file
from openral_census.records.monitor_folder import view_name
from openral_census.records.record import BasePose, Record
from openral_census.records.stop_record import StopRecord
from openral_census.robot.kinematics import JointPositions
from openral_census.scenes.scene import Scene
from openral_census.scenes.sources.catalogue import Selection
from openral_census.scenes.state import State
from openral_census.scenes.world import load_world
from openral_census.truth.waterfall import Cause

MOVABLE_THINGS = (
    "doors, drawers and other movable things are assumed to be where they were at reset"
)
_NO_SCENE = "deployment"
# A kitchen takes seconds to compile.
world_of_state = lru_cache(maxsize=1)(load_world)


def reference_state(selection: Selection, setup: Setup) -> State | None:
    """Return the state to classify against. It is loaded now, so that a fault shows early."""
    if not selection.scenes:
        return None
    if len(selection.scenes) > 1:
        raise InputError(f"the monitor takes one scene, not {len(selection.scenes)}")
    world_of_state(selection.one, setup.robot)
    return selection.one


def record_incident(
    incident: Incident, folder: Path, setup: Setup, state: State | None
) -> StopRecord:
    status = incident.status
    kernel = incident.kernel
    view = view_name(incident.stop_seq, "stop")
    measured, seen, assumptions = _measure(incident, folder, setup, state, "", view)
    if kernel and kernel.kind == "collision":
        # The robot may have met something that the mirror does not check, such as a payload.
        measured = replace(measured, verdict="stop")
    record = StopRecord(
        **vars(measured),
        violation=incident.violation,
        source=incident.source,
        stop_seq=incident.stop_seq,
        time_s=status.time_s,
        detail="",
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
        blame=incident.blame,
        step=incident.step,
        measured=incident.measured,
    )
    return replace(record, detail=detail_of(record, incident.comparison))


def record_start(start: Start, folder: Path, setup: Setup, state: State | None) -> Record:
    view = view_name(start.status.episode, "start")
    record, _, assumptions = _measure(start, folder, setup, state, _NO_SCENE, view)
    return replace(
        record,
        verdict="stop" if start.refused else record.verdict,
        warnings=(*record.warnings, *start.warnings, *assumptions),
    )


def _measure(
    moment: Moment, folder: Path, setup: Setup, state: State | None, no_scene: str, view: str
) -> tuple[Record, tuple[str, ...], tuple[str, ...]]:
    """Return the record, the links that appear in their own map, and the assumptions made."""
    name = state or no_scene
    setup = setup.carrying(moment.payloads).widened(moment.extra_margin_m)
    record = replace(blank_record(name, setup), status="unknown", reason=moment.status.reason)
    seen: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    if assessment := _assess(moment, folder, setup, state):
        record = record_of(assessment, name)
        seen = self_observed(assessment.verdict, setup)
        if assessment.scene:
            joints = assessment.verdict.joint_positions
            assumptions = _assumptions(joints, moment.odom_from_base, setup)
        if seen and record.live and not assessment.explanations:
            record = replace(record, live=replace(record.live, cause=Cause.SELF_OBSERVATION))
    record = replace(
        record,
        episode=moment.status.episode,
        capture=moment.capture,
        view=save_view(assessment, folder, view),
        odom_from_base=moment.odom_from_base,
    )
    return record, seen, assumptions


def posed_scene(state: State, joints: JointPositions, base: BasePose | None, setup: Setup) -> Scene:
    """Return the state's scene with the robot where the deployment reports it."""
    # OpenRAL reports a gripper on its own scale, so it is posed only if it moves a shape.
    posed = [joint.name for joint in setup.robot.posed_joints]
    if base is None and _reports_base_joints(joints, setup):
        posed += [joint.name for joint in setup.model.kinematics.base_joints]
    world = world_of_state(state, setup.unladen.robot)
    positions = {name: joints[name] for name in posed if name in joints}
    return world.at(positions, base.restore() if base and world.can_move_base else None)


def _assess(moment: Moment, folder: Path, setup: Setup, state: State | None) -> Assessment | None:
    """Assess the moment from its saved file, so that `check` on that file gives the same result."""
    if moment.capture:
        file = folder / moment.capture
        grid, joints, *_ = parse_grid_file(read_bytes(file), str(file))
        maps = {LIVE: Map(grid)}
    elif moment.joint_positions is not None:
        joints = moment.joint_positions
        maps = {LIVE: Map(None)}
    else:
        return None
    alone = assess(None, joints, maps, setup)
    if state is None:
        return alone
    try:
        in_scene = assess(
            posed_scene(state, joints, moment.odom_from_base, setup), joints, maps, setup
        )
    except InputError as error:
        problem = str(error)
    else:
        # What the kernel does in a deployment does not depend on the scene that the user names.
        if in_scene.survey or alone.verdict.outcome != "stop":
            return in_scene
        problem = str(in_scene.verdict.reason)
    return replace(alone, warnings=(*alone.warnings, f"not classified: {problem}"))


def self_observed(verdict: Verdict, setup: Setup) -> tuple[str, ...]:
    if not verdict.maps[LIVE].stops or (grid := verdict.grid_on(LIVE)) is None:
        return ()
    return self_observed_links(setup.model.unladen, verdict.joint_positions, grid)


def _reports_base_joints(joints: JointPositions, setup: Setup) -> bool:
    return all(joint.name in joints for joint in setup.model.kinematics.base_joints)


def _assumptions(joints: JointPositions, base: BasePose | None, setup: Setup) -> tuple[str, ...]:
    if base is None and not _reports_base_joints(joints, setup):
        return (
            MOVABLE_THINGS,
            "no base pose was reported, so the base is assumed to be as at reset",
        )
    return (MOVABLE_THINGS,)
