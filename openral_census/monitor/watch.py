"""The monitor: messages in, a status and incidents out. Live and in replay it is the same."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from openral_census.census.setup import Setup
from openral_census.kernel.map import LIVE
from openral_census.kernel.verdict import Verdict
from openral_census.monitor import settings as topics
from openral_census.monitor.agreement import compare_with_kernel
from openral_census.monitor.clock import ClockWatch
from openral_census.monitor.decoders.failure import SUPPRESSED_SUMMARY, decode_failure
from openral_census.monitor.episode import Episode
from openral_census.monitor.events import Incident, Status
from openral_census.monitor.observer import Observer
from openral_census.monitor.settings import MonitorSettings
from openral_census.records.grid_file import write_grid_file
from openral_census.records.record import BasePose
from openral_census.records.stop_record import KernelFailure, Violation

GRIDS = "grids"
# A stop's trigger, its E-stop and the grid behind it come on separate topics, in any order.
SETTLE_S = 0.25
# The kernel refuses a reset for this long after a stop.
_COOLDOWN_S = 0.5
_MOST_REFUSALS_AN_EPISODE = 20


@dataclass
class _Unsettled:
    """A stop as it stood when first heard of. With no failure, it is a bare E-stop."""

    failure: KernelFailure | None
    status: Status
    verdict: Verdict


class Monitor:
    """Times are seconds on any steady clock. Call `tick` when idle, so that inputs go stale."""

    def __init__(
        self,
        setup: Setup,
        settings: MonitorSettings,
        clock: ClockWatch,
        folder: Path,
        report: Callable[[Incident], None],
    ) -> None:
        self._setup, self._clock, self._folder, self._report = setup, clock, folder, report
        self.observer = Observer(setup, settings, clock)
        self.actions_are_visible = False
        self._episode = Episode(1)
        self._unsettled: list[_Unsettled] = []
        self._latched_in: Episode | None = None
        self._stops = self._captures = 0
        self.status = self._assess(0.0)

    def receive(self, topic: str, kind: str, message: Any, now_s: float) -> None:
        self._settle(now_s)
        if topic == topics.FAILURES:
            if message.kind != SUPPRESSED_SUMMARY:
                self._on_failure(decode_failure(message), now_s)
        elif topic == topics.ESTOP:
            if self._episode.latched_at_s is None:
                self._episode.latched_at_s = now_s
                self._unsettled.append(_Unsettled(None, self._assess(now_s), self.verdict))
        elif topic == topics.SAFE_ACTION:
            self._resume_if_latched(now_s)
            self._episode.actions += 1
        elif topic == topics.CANDIDATE_ACTION:
            self._episode.candidates += 1
        elif topic == topics.SAFETY_STATUS:
            self._on_safety_status(bool(message.latched), now_s)
        else:
            self._observe(topic, kind, message, now_s)
        self.tick(now_s)

    def tick(self, now_s: float) -> None:
        self._settle(now_s)
        self.status = status = self._assess(now_s)
        episode = self._episode
        unannounced = episode.warning_seq is None and episode.latched_at_s is None
        if status.verdict == "stop" and status.before_first_action and unannounced:
            episode.warning_seq = self._next_seq()
            violation: Violation = "initial_configuration"
            self._report(
                self._incident(episode.warning_seq, violation, "mirror", status, self.verdict)
            )

    def start_episode(self, now_s: float, *, forget: bool = True) -> None:
        self.flush()
        self._episode = Episode(self._episode.number + 1)
        if forget:
            self.observer.forget()
        self.status = self._assess(now_s)

    def save(self, now_s: float) -> Incident | None:
        """Record the present grid and joints, if there are any."""
        self.tick(now_s)
        if not self._can_be_saved(self.verdict):
            return None
        incident = self._incident(
            self._next_seq(), "on_demand", "request", self.status, self.verdict
        )
        self._report(incident)
        return incident

    def flush(self) -> None:
        """Report the stops that are still waiting for their other messages."""
        while self._unsettled:
            self._report_stop(self._unsettled.pop(0))

    def _observe(self, topic: str, kind: str, message: Any, now_s: float) -> None:
        if stream := self.observer.time_stream(topic, message):
            if self._clock.is_from_before_a_jump(stream[1], now_s):
                return
            if self._clock.jumped_back(*stream, now_s):
                self.start_episode(now_s)
        self.observer.receive(topic, kind, message, now_s)
        if topic == topics.JOINT_STATES:
            grippers = {j.name for j in self._setup.model.kinematics.joints if j.role == "gripper"}
            pose = self.observer.newest_pose
            self._episode.note_joints({name: pose[name] for name in pose.keys() - grippers})

    def _on_failure(self, failure: KernelFailure, now_s: float) -> None:
        # A refusal that does not latch repeats with every action.
        if (key := json.dumps([failure.kind, failure.evidence])) in self._episode.refusals:
            return
        if failure.kind == "collision":
            self._resume_if_latched(now_s)
        episode = self._episode
        if failure.kind != "collision" and len(episode.refusals) >= _MOST_REFUSALS_AN_EPISODE:
            return
        episode.refusals.add(key)
        if not failure.is_stale_input:
            episode.latched_at_s = now_s
            self._unsettled = [stop for stop in self._unsettled if stop.failure is not None]
        self._unsettled.append(_Unsettled(failure, self._assess(now_s), self.verdict))

    def _on_safety_status(self, latched: bool, now_s: float) -> None:
        if latched:
            self._latched_in = self._latched_in or self._episode
            return
        # If the reset has already shown in another way, this is the same one.
        if self._latched_in is self._episode:
            self.start_episode(now_s)
        self._latched_in = None

    def _resume_if_latched(self, now_s: float) -> None:
        """A latched kernel passes no action and checks none, so it must have been reset."""
        latched_at_s = self._episode.latched_at_s
        if latched_at_s is not None and now_s - latched_at_s > _COOLDOWN_S:
            self.start_episode(now_s, forget=False)

    def _settle(self, now_s: float) -> None:
        while self._unsettled and now_s - self._unsettled[0].status.time_s >= SETTLE_S:
            self._report_stop(self._unsettled.pop(0))

    def _assess(self, now_s: float) -> Status:
        episode, maps = self._episode, self.observer.maps
        self.verdict = verdict = self.observer.judge(now_s)
        if minima := verdict.minima_on(LIVE):
            episode.note_minima(minima)
        links = minima.links if minima else {}
        return Status(
            time_s=now_s,
            episode=episode.number,
            verdict=verdict.outcome,
            reason=verdict.reason,
            self_collision=verdict.self_check,
            before_first_action=episode.before_first_action(self.actions_are_visible),
            min_m={link: pair.gap_m for link, pair in links.items() if pair},
            least_m=dict(episode.least_m),
            frames_used=maps.frames_used,
            invalid_points=maps.invalid_points,
            map_age_s=now_s - maps.recent[-1].received_s if maps.recent else None,
        )

    def _report_stop(self, stop: _Unsettled) -> None:
        # A latched kernel passes no action, so one heard of since the stop was sent before it.
        late_action = self._episode.actions and not (stop.failure and stop.failure.is_stale_input)
        initial = stop.status.before_first_action and not late_action
        failure, status = stop.failure, replace(stop.status, before_first_action=initial)
        violation, verdict, agrees, text = _violation(failure, initial), stop.verdict, None, None
        if failure and failure.kind == "collision":
            candidates = self.observer.around(status.time_s, SETTLE_S)
            comparison = compare_with_kernel(failure.evidence, *candidates, self._setup)
            verdict, agrees, text = (
                comparison.verdict or verdict,
                comparison.agrees,
                comparison.text,
            )
        # The kernel's word on the start state replaces the mirror's warning of it.
        confirmed = (
            self._episode.warning_seq
            if initial and failure and failure.kind == "collision"
            else None
        )
        incident = self._incident(
            confirmed or self._next_seq(), violation, "kernel", status, verdict
        )
        self._report(replace(incident, kernel=failure, agrees=agrees, comparison=text))

    def _incident(
        self,
        stop_seq: int,
        violation: Violation,
        source: Literal["mirror", "kernel", "request"],
        status: Status,
        verdict: Verdict,
    ) -> Incident:
        capture = None
        if self._can_be_saved(verdict) and (grid := verdict.grid_on(LIVE)):
            self._captures += 1
            capture = f"{GRIDS}/{self._captures}.json.gz"
            write_grid_file(self._folder / capture, grid, verdict.joint_positions)
        odom_from_base = self.observer.odom_from_base()
        return Incident(
            stop_seq=stop_seq,
            violation=violation,
            source=source,
            status=status,
            warned=self._episode.warning_seq is not None,
            candidate_chunks_seen=self._episode.candidates,
            odom_from_base=BasePose.of(odom_from_base) if odom_from_base else None,
            capture=capture,
            joint_positions=verdict.joint_positions if verdict.stops_itself else None,
        )

    def _can_be_saved(self, verdict: Verdict) -> bool:
        has_joints = all(
            joint.name in verdict.joint_positions for joint in self._setup.model.joints
        )
        return has_joints and verdict.grid_on(LIVE) is not None

    def _next_seq(self) -> int:
        self._stops += 1
        return self._stops


def _violation(failure: KernelFailure | None, before_first_action: bool) -> Violation:
    if failure is None:
        return "external_estop"
    if failure.is_world_collision:
        return "initial_configuration" if before_first_action else "during_episode"
    if failure.is_self_collision:
        return "self_collision"
    return "stale_input" if failure.is_stale_input else "other_failure"
