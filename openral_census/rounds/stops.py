"""A logged stop as an incident, with what only a log can add to its record."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from openral_census.census.carried import with_payloads
from openral_census.census.setup import Setup
from openral_census.kernel.actions import MEASURED
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.situation import Situation
from openral_census.openral.logs.isaac import IsaacTruth
from openral_census.openral.logs.launch import Launch, LoggedStop
from openral_census.records.grid_file import can_be_saved, write_grid_file
from openral_census.records.logged import Adjudication, ComparedGap, LogFacts, LoggedGap
from openral_census.records.monitor_folder import GRIDS
from openral_census.records.record import BasePose
from openral_census.records.stop_record import StopRecord
from openral_census.rounds.adjudication import from_log, stood_beyond_its_budget, with_scene
from openral_census.rounds.contacts import separation_between, separation_from_world
from openral_census.rounds.labels import label_of
from openral_census.rounds.measuring import carried_bodies, compare_links, robot_as_named_in
from openral_census.rounds.mirror import NO_GRID, MirroredStop, mirror_stop
from openral_census.rounds.probes import probe_of_link, probe_of_stop
from openral_census.rounds.wording import detail_of, difference_text
from openral_census.scenes.state import State
from openral_census.stops.adjudication import Margin, adjudicate_in_scene
from openral_census.stops.agreement import Agreement
from openral_census.stops.events import Incident, MonitorStatus, findings_of
from openral_census.stops.placing import PlacedStop, assess_in, posed_scene, reports_base_joints
from openral_census.stops.recording import stop_record_of

_BLAMED_BY_ITS_GAP = "the command is blamed because nothing real was near where the robot stood"


class StopCase:
    """Everything known of one stop: from the log, from the mirror, and from a scene if given."""

    def __init__(self, stop: LoggedStop, launch: Launch, state: State | None, setup: Setup) -> None:
        self._stop, self._launch, self._state, self._setup = stop, launch, state, setup
        self._mirrored = mirror_stop(stop, setup) if stop.is_collision else MirroredStop()
        self._robot = robot_as_named_in(state, setup) if state else setup.robot
        self._measured_joints = stop.truth.joint_positions if stop.truth else {}
        comparison = self._mirrored.comparison
        # Use the refused step's joints if they are certain, or if no others are known.
        is_given = "joint_positions_rad" in stop.evidence and not stop.is_of_a_held_object
        is_sure = is_given or comparison.agrees is not None
        self._checked = comparison.checked if is_sure or not self._measured_joints else None
        joints = self._checked.situation.joints if self._checked else self._measured_joints
        grid = self._mirrored.grid
        has_joints = not setup.problem and all(j.name in joints for j in setup.model.joints)
        lacking = (setup.problem or "the log lacks the robot's joints") if grid else NO_GRID
        self._situation = Situation(
            joints if has_joints else {},
            {LIVE: Map(grid, None if grid else NO_GRID)},
            comparison.checked.situation.payloads if comparison.checked else (),
            (comparison.step and comparison.step.extra_margin_m) or 0.0,
            doubts=() if has_joints and joints else (lacking,),
        )
        self._base = stop.truth.base if stop.truth else None
        if self._base is None and (snapshot := self._mirrored.snapshot) and snapshot.odom_from_base:
            self._base = BasePose.of(snapshot.odom_from_base)

    def record(self, stop_seq: int, episode: int, folder: Path) -> StopRecord:
        """Return the stop's record, and save its grid and its view in the folder."""
        stop = self._stop
        incident = self._incident(stop_seq, episode, folder)
        placed = self._place(incident)
        facts = self._facts(self._compared_links(placed))
        warnings = (*placed.assessment.warnings, *self._warnings(facts))
        assumptions = (*placed.assumptions, *self._assumptions(placed, incident))
        return stop_record_of(
            incident,
            PlacedStop(replace(placed.assessment, warnings=warnings), placed.problem, assumptions),
            self._state if self._state and placed.assessment.scene else self._launch.name,
            folder,
            adjudication=self._adjudicate(facts, placed),
            describe=lambda record: detail_of(record, stop),
            log=facts,
            openral=label_of(stop, self._launch, self._robot),
        )

    def _incident(self, stop_seq: int, episode: int, folder: Path) -> Incident:
        stop = self._stop
        capture = None
        if self._situation.joints and can_be_saved(self._situation, self._setup.model):
            capture = f"{GRIDS}/{stop_seq}.json.gz"
            write_grid_file(folder / capture, self._situation)
        status = MonitorStatus(
            time_s=_time_s(stop, self._launch),
            episode=episode,
            before_first_action=bool(stop.before_first_action),
        )
        return Incident(
            **findings_of(stop, self._comparison),
            status=status,
            odom_from_base=self._base,
            capture=capture,
            stop_seq=stop_seq,
            warned=False,
            candidate_chunks_seen=_chunks_seen(stop),
        )

    @cached_property
    def _comparison(self) -> Agreement:
        """The comparison, without what the log cannot support, and with any blame it proves."""
        found = replace(self._mirrored.comparison, checked=self._checked)
        if found.agrees is None:
            found = replace(found, measured=None)
        if found.step and found.blame is None:
            known = (self._logged_gap, self._resolution_m, self._margin)
            if stood_beyond_its_budget(self._stop, *known):
                return replace(found, blame="command")
        return found

    def _place(self, incident: Incident) -> PlacedStop:
        stop, setup = self._stop, self._setup
        state = self._state if stop.latches else None
        problem = None
        if state and not self._situation.joints:
            problem = "the log lacks the joints to pose the robot by"
        elif state and not (self._base or reports_base_joints(self._situation.joints, setup)):
            problem = "the log lacks the pose of the base"
        placed = assess_in(
            None if problem else state,
            self._situation,
            self._base,
            setup,
            incident.said,
            self._left_out,
        )
        return placed.without_a_scene(problem) if problem else placed

    @property
    def _left_out(self) -> list[str]:
        """The bodies that are carried, and so have left their place, but whose pose is unknown."""
        return [] if self._situation.payloads else carried_bodies(self._stop)

    @cached_property
    def _logged_gap(self) -> LoggedGap | None:
        stop = self._stop
        if isinstance(stop.truth, IsaacTruth) and stop.parties:
            return separation_between(stop.truth, stop.parties)
        probe = probe_of_stop(stop, self._robot)
        return probe.gap if probe else None

    @property
    def _margin(self) -> Margin:
        stop, setup = self._stop, self._setup
        margin_m = setup.profile.kernel.margin_m
        if stop.is_of_a_held_object:
            margin_m = setup.profile.kernel.payload_margin_m
        elif stop.is_self_collision:
            margin_m = setup.model.self_margin_m
        return Margin(max(margin_m + self._situation.extra_margin_m, 0.0), stop.figure_m)

    @property
    def _resolution_m(self) -> float | None:
        if self._mirrored.grid:
            return self._mirrored.grid.lattice.resolution_m
        return self._launch.cell_m_at(self._stop)

    def _compared_links(self, placed: PlacedStop) -> dict[str, ComparedGap]:
        scene, truth = placed.assessment.scene, self._stop.truth
        if not (scene and self._state and truth and self._measured_joints):
            return {}
        if self._situation.joints != self._measured_joints:
            stood = (self._measured_joints, self._base, self._setup, self._left_out)
            scene, _ = with_payloads(
                posed_scene(self._state, *stood), placed.assessment.verdict.model
            )
        return compare_links(scene, truth, self._robot)

    def _facts(self, links: dict[str, ComparedGap]) -> LogFacts:
        stop = self._stop
        snapshot = self._mirrored.snapshot
        return LogFacts(
            run=self._launch.name,
            file=str(stop.file),
            line=stop.line,
            task=self._launch.task,
            start_state=stop.before_first_action,
            resolution_m=self._resolution_m,
            gap=self._logged_gap,
            cell_backing=stop.backing.verdict if stop.backing else None,
            repeats=stop.repeats,
            snapshot=str(snapshot.file) if snapshot else None,
            comparison=self._mirrored.comparison.text or None,
            links=links,
        )

    def _adjudicate(self, facts: LogFacts, placed: PlacedStop) -> Adjudication | None:
        stop = self._stop
        if not stop.is_heard:
            return Adjudication(missing=("the log has neither the kernel's line nor its evidence",))
        if not stop.is_collision:
            return None
        found = from_log(stop, facts.gap, facts.resolution_m, self._margin)
        if in_scene := adjudicate_in_scene(placed.assessment):
            # The log's gap can contradict the scene only if both had the robot in the same pose.
            own = facts.links.get(stop.parties[0]) if stop.parties else None
            is_comparable = self._situation.joints == self._measured_joints or (own and own.differs)
            return with_scene(found, in_scene, facts.gap if is_comparable else None)
        if found.basis or not self._state:
            return found
        why = placed.problem or "a scene can classify only a link against the world or a link"
        return replace(found, missing=(*found.missing, why))

    def _assumptions(self, placed: PlacedStop, incident: Incident) -> Iterator[str]:
        stop, scene = self._stop, placed.assessment.scene
        if stop.start_caveat:
            yield stop.start_caveat
        if scene and self._left_out:
            yield f"{self._left_out[0]} is carried, so it is left out of the scene"
        if stop.truth and stop.is_collision and stop.step != MEASURED:
            whose = "the log's gaps" if incident.pose_is_known or not scene else "all gaps"
            yield f"{whose} are of the pose that the robot stood in, not of the refused step"
        if incident.blame != self._mirrored.comparison.blame:
            yield _BLAMED_BY_ITS_GAP
        if self._mirrored.grid:
            axes = "odom's" if self._mirrored.is_turned else "the base's"
            yield f"the snapshot holds no orientation, so its cells are taken to follow {axes} axes"

    def _warnings(self, facts: LogFacts) -> Iterator[str]:
        stop = self._stop
        setup = self._setup
        yield from self._mirrored.warnings
        first = stop.parties[0] if stop.parties else None
        is_anothers = first not in setup.model.links and not (
            stop.is_of_a_held_object or setup.problem
        )
        if first and is_anothers:
            yield f"{first} is no checked link of {setup.robot.name}; name the robot with --robot"
        yield from (difference_text(link, gap) for link, gap in facts.links.items() if gap.differs)
        for link in setup.model.links:
            if (body := self._touched_by(link)) and (link != first or stop.is_self_collision):
                yield f"{link}: touches {body}, though the kernel does not name it"

    def _touched_by(self, link: str) -> str | None:
        truth = self._stop.truth
        if isinstance(truth, IsaacTruth):
            found = separation_from_world(truth, link)
            return (
                found.body if found.separation_m is not None and found.separation_m <= 0 else None
            )
        probe = probe_of_link(truth, link, self._robot) if truth else None
        return probe.contact.body_b if probe and probe.contact else None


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
