"""Makes the record of a logged stop."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from openral_census.base.errors import InputError
from openral_census.base.tables import millimetres
from openral_census.census.assessment import Assessment, assess
from openral_census.census.carried import with_payloads
from openral_census.census.setup import Setup
from openral_census.kernel.actions import MEASURED
from openral_census.kernel.map import IDEAL, LIVE, Map
from openral_census.mapping.ideal import ideal_map
from openral_census.monitor.reporter import measured_pose_of
from openral_census.monitor.stops import MOVABLE_THINGS, self_observed
from openral_census.records.conversion import blank_record, record_of
from openral_census.records.drawing import save_view
from openral_census.records.grid_file import SavedCheck
from openral_census.records.logged import Adjudication, ComparedGap, LogFacts
from openral_census.records.monitor_folder import view_name
from openral_census.records.record import BasePose, Record
from openral_census.records.stop_record import StopRecord, Violation
from openral_census.rounds.adjudication import InScene, Margin, from_log, with_scene
from openral_census.rounds.labels import label_of
from openral_census.rounds.launch import Launch, LoggedStop
from openral_census.rounds.measuring import (
    carried_bodies,
    compare_links,
    measure_pair,
    robot_as_named_in,
    scene_at,
)
from openral_census.rounds.mirror import NO_GRID, Mirrored, mirror_stop
from openral_census.rounds.probes import probe_of_link, probe_of_stop
from openral_census.rounds.wording import detail_of, difference_text
from openral_census.scenes.scene import Scene
from openral_census.scenes.state import State
from openral_census.truth.classes import Classification

_SAME_RESOLUTION_M = 1e-5


class StopCase:
    """Everything known of one stop: from the log, from the mirror, and from a scene if given."""

    def __init__(self, stop: LoggedStop, launch: Launch, state: State | None, setup: Setup) -> None:
        self._stop = stop
        self._launch = launch
        self._state = state
        self._mirrored = mirror_stop(stop, setup) if stop.is_collision else Mirrored()
        comparison = self._mirrored.comparison
        self._extra_margin_m = (comparison.step and comparison.step.extra_margin_m) or 0.0
        self._payloads = comparison.checked.payloads if comparison.checked else ()
        self._setup = setup.carrying(self._payloads).widened(self._extra_margin_m)
        self._robot = robot_as_named_in(state, setup) if state else setup.robot
        self._measured_joints = stop.truth.joint_positions if stop.truth else {}
        # Use the refused step's joints if they are certain, or if no others are known.
        is_given = "joint_positions_rad" in stop.evidence and not stop.is_of_a_held_object
        is_sure = is_given or comparison.agrees is not None
        checked = comparison.checked if is_sure or not self._measured_joints else None
        self._joints = checked.joint_positions if checked else self._measured_joints
        self._is_the_checked_pose = checked is not None or stop.step == MEASURED
        self._base = stop.truth.base if stop.truth else None
        if self._base is None and (snapshot := self._mirrored.snapshot) and snapshot.odom_from_base:
            self._base = BasePose.of(snapshot.odom_from_base)

    @property
    def check(self) -> SavedCheck | None:
        """What `check --map` needs to repeat the mirror's gap, or None without grid or joints."""
        if self._mirrored.grid is None or not self._has_joints:
            return None
        return SavedCheck(self._mirrored.grid, self._joints, self._extra_margin_m, self._payloads)

    def record(self, stop_seq: int, episode: int, capture: str | None, folder: Path) -> StopRecord:
        """Return the stop's record, and save its view in the folder."""
        stop = self._stop
        launch = self._launch
        comparison = self._mirrored.comparison
        assessment, why_no_scene = self._assess()
        scene = assessment.scene if assessment else None
        facts = self._facts(self._compared_links(scene))
        measured = self._measured(assessment)
        warnings = (*measured.warnings, *self._warnings(facts, why_no_scene, scene))
        measured = replace(
            measured,
            verdict="stop" if stop.is_collision else "unknown",
            episode=episode,
            capture=capture,
            view=save_view(assessment, folder, view_name(stop_seq, "stop")),
            odom_from_base=self._base or measured.odom_from_base,
            warnings=warnings,
        )
        record = StopRecord(
            **vars(measured),
            violation=_violation(stop),
            source="kernel",
            stop_seq=stop_seq,
            time_s=_time_s(stop, launch),
            detail="",
            before_first_action=bool(stop.start_state),
            warned=False,
            candidate_chunks_seen=_chunks_seen(stop),
            kernel=stop.failure,
            agrees=comparison.agrees,
            frames_used=0,
            map_age_s=None,
            self_observed_links=self_observed(assessment.verdict, self._setup)
            if assessment
            else (),
            assumptions=tuple(self._assumptions(scene)),
            blame=comparison.blame,
            step=comparison.step,
            measured=measured_pose_of(comparison) if comparison.agrees is not None else None,
            log=facts,
            adjudication=self._adjudicate(facts, assessment, why_no_scene),
            openral=label_of(stop, launch, self._robot),
        )
        return replace(record, detail=detail_of(record, stop))

    @property
    def _has_joints(self) -> bool:
        return bool(self._joints) and all(j.name in self._joints for j in self._setup.model.joints)

    @property
    def _margin_m(self) -> float:
        """The profile's margin for the pair that the kernel names."""
        if self._stop.is_of_a_held_object:
            return self._extra_margin_m
        if self._stop.is_self_collision:
            return max(self._setup.model.self_margin_m, 0.0)
        return self._setup.profile.kernel.margin_m

    @property
    def _resolution_m(self) -> float | None:
        if self._mirrored.grid:
            return self._mirrored.grid.lattice.resolution_m
        backing = self._stop.backing
        truth = self._stop.truth
        known_m = (backing and backing.resolution_m) or self._launch.resolution_m
        budget = truth.adjudication_budget if truth else None
        if not known_m and budget and budget.voxel_half_diagonal_m:
            return round(budget.voxel_half_diagonal_m * 2 / math.sqrt(3), 5)
        return known_m or None

    def _assess(self) -> tuple[Assessment | None, str | None]:
        """Return the assessment if any, and the reason if a given scene could not be used."""
        grid = self._mirrored.grid
        setup = self._setup
        problem = None
        maps = {LIVE: Map(grid, None if grid else NO_GRID)}
        if self._state and self._stop.latches:
            try:
                scene = self._scene_at(self._joints)
                maps_in_scene = maps | {IDEAL: ideal_map(scene, setup.profile)}
                in_scene = assess(scene, self._joints, maps_in_scene, setup)
                if in_scene.survey:
                    return in_scene, None
                problem = in_scene.verdict.reason
            except InputError as error:
                problem = str(error)
        is_mirrored = grid is not None or self._mirrored.comparison.agrees is not None
        alone = assess(None, self._joints, maps, setup) if is_mirrored and self._joints else None
        return alone, problem

    def _scene_at(self, joints: dict[str, float]) -> Scene:
        assert self._state is not None
        if not self._has_joints:
            raise InputError("the log lacks the joints to pose the robot by")
        has_base_joints = [j.name in joints for j in self._setup.model.kinematics.base_joints]
        if self._base is None and not all(has_base_joints):
            raise InputError("the log lacks the pose of the base")
        left_out = [] if self._payloads else carried_bodies(self._stop)
        return scene_at(self._state, joints, self._base, left_out, self._setup)

    def _measured(self, assessment: Assessment | None) -> Record:
        name = self._state if assessment and assessment.scene else None
        if assessment:
            record = record_of(assessment, name or self._launch.name)
            return _never_clear(record, self._stop.parties or ())
        return replace(
            blank_record(self._launch.name, self._setup),
            status="unknown",
            reason="the log lacks the robot's joints" if self._mirrored.grid else NO_GRID,
            joint_positions=self._joints or None,
        )

    def _compared_links(self, scene: Scene | None) -> dict[str, ComparedGap]:
        if not (scene and self._stop.truth and self._measured_joints):
            return {}
        as_it_stood = scene
        if self._joints != self._measured_joints:
            as_it_stood, _ = with_payloads(self._scene_at(self._measured_joints), self._setup.model)
        return compare_links(as_it_stood, self._stop.truth, self._robot)

    def _facts(self, links: dict[str, ComparedGap]) -> LogFacts:
        stop = self._stop
        snapshot = self._mirrored.snapshot
        probe = probe_of_stop(stop, self._robot)
        return LogFacts(
            run=self._launch.name,
            file=str(stop.file),
            line=stop.line,
            task=self._launch.task,
            start_state=stop.start_state,
            resolution_m=self._resolution_m,
            gap=probe.gap if probe else None,
            cell_backing=stop.backing.verdict if stop.backing else None,
            repeats=stop.repeats,
            snapshot=str(snapshot.file) if snapshot else None,
            comparison=self._mirrored.comparison.text or None,
            links=links,
        )

    def _adjudicate(
        self, facts: LogFacts, assessment: Assessment | None, why_no_scene: str | None
    ) -> Adjudication | None:
        stop = self._stop
        setup = self._setup
        if _violation(stop) == "unheard":
            return Adjudication(missing=("the log has neither the kernel's line nor its evidence",))
        if not stop.is_collision:
            return None
        margin = Margin(self._margin_m, stop.figure_m)
        found = from_log(stop, facts.gap, facts.resolution_m, margin)
        pair = assessment and measure_pair(assessment, stop, facts.resolution_m or setup.cell_m)
        if pair:
            in_scene = InScene(*pair, margin, self._is_the_checked_pose, stop.is_self_collision)
            # The log's gap can contradict the scene only if both had the robot in the same pose.
            own = facts.links.get(stop.parties[0]) if stop.parties else None
            is_comparable = self._joints == self._measured_joints or (
                own is not None and own.differs
            )
            return with_scene(found, in_scene, facts.gap if is_comparable else None)
        if found.basis or not self._state:
            return found
        why = why_no_scene or "a scene settles only a link against the world or another link"
        return replace(found, missing=(*found.missing, why))

    def _assumptions(self, scene: Scene | None) -> Iterator[str]:
        stop = self._stop
        if scene:
            yield MOVABLE_THINGS
            if not self._payloads and (carried := carried_bodies(stop)):
                yield f"{carried[0]} is carried, so it is left out of the scene"
        if stop.truth and stop.is_collision and stop.step != MEASURED:
            whose = "the log's gaps" if self._is_the_checked_pose or not scene else "all gaps"
            yield f"{whose} are of the pose that the robot stood in, not of the refused step"
        if self._mirrored.grid:
            axes = "odom's" if self._mirrored.is_turned else "the base's"
            yield f"the snapshot holds no orientation, so its cells are taken to follow {axes} axes"

    def _warnings(
        self, facts: LogFacts, why_no_scene: str | None, scene: Scene | None
    ) -> Iterator[str]:
        stop = self._stop
        setup = self._setup
        yield from self._mirrored.warnings
        if why_no_scene:
            yield f"not measured in the scene: {why_no_scene}"
        first = stop.parties[0] if stop.parties else None
        if first and not stop.is_of_a_held_object and first not in setup.model.links:
            yield f"{first} is no checked link of {setup.robot.name}; name the robot with --robot"
        yield from (difference_text(link, gap) for link, gap in facts.links.items() if gap.differs)
        for link in setup.model.unladen.links if stop.truth else ():
            probe = probe_of_link(stop.truth, link, self._robot) if stop.truth else None
            if probe and probe.contact and (link != first or stop.is_self_collision):
                yield f"{link}: touches {probe.contact.body_b}, though the kernel does not name it"
        cell_m = facts.resolution_m
        if scene and cell_m and abs(cell_m - setup.cell_m) > _SAME_RESOLUTION_M:
            yield (
                f"the run had cells of {millimetres(cell_m, places=0)} mm, but the ideal grid has "
                f"the {millimetres(setup.cell_m, places=0)} mm of profile {setup.profile.name}"
            )


def _never_clear(record: Record, parties: Sequence[str]) -> Record:
    """Remove the `GENUINELY_CLEAR` class from the grids and from the stop's parties.

    The kernel did stop, perhaps on a grid, a part or a pose that was not measured.
    """

    def kept(found: Classification | None) -> Classification | None:
        return None if found is Classification.GENUINELY_CLEAR else found

    live, ideal = (
        grid and replace(grid, classification=kept(grid.classification))
        for grid in (record.live, record.ideal)
    )
    named = {
        name: replace(
            link,
            live_classification=kept(link.live_classification),
            ideal_classification=kept(link.ideal_classification),
        )
        for name, link in record.links.items()
        if name in parties
    }
    return replace(record, live=live, ideal=ideal, links=record.links | named)


def _violation(stop: LoggedStop) -> Violation:
    if stop.failure is None:
        return "external_estop" if stop.is_external else "unheard"
    if not stop.is_collision:
        return "other_failure" if stop.latches else "stale_input"
    if not stop.latches:
        return "advisory"
    if stop.is_self_collision:
        return "self_collision"
    if stop.start_state is None:
        return "collision"
    return "initial_configuration" if stop.start_state else "during_episode"


def _time_s(stop: LoggedStop, launch: Launch) -> float:
    """Return the stop's simulation time, or else the time since the launch's first stamp."""
    if stop.truth and stop.truth.sim_time_s is not None:
        return stop.truth.sim_time_s
    if stop.stamp_s is None or launch.first_stamp_s is None:
        return 0.0
    return stop.stamp_s - launch.first_stamp_s


def _chunks_seen(stop: LoggedStop) -> int:
    if stop.hal and stop.hal.candidate_chunks_seen is not None:
        return stop.hal.candidate_chunks_seen
    return len(stop.truth.candidate_action_chunks) if stop.truth else 0
