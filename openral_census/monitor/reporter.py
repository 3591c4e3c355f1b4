"""Turns what the monitor knows at a moment into an entry in its journal."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from openral_census.census.setup import Setup
from openral_census.kernel.actions import MEASURED, Action
from openral_census.kernel.map import LIVE
from openral_census.kernel.verdict import Verdict
from openral_census.monitor.agreement import Comparison
from openral_census.monitor.episode import Episode
from openral_census.monitor.events import Incident, Start, Status
from openral_census.monitor.journal import Journal
from openral_census.records.grid_file import SavedCheck
from openral_census.records.record import BasePose
from openral_census.records.stop_record import KernelFailure, MeasuredPose, Violation


@dataclass(frozen=True)
class Seen:
    status: Status
    verdict: Verdict
    odom_from_base: BasePose | None


@dataclass
class HeardStop:
    """A stop, with the monitor's state when first heard. With no failure, it is an E-stop."""

    seen: Seen
    failure: KernelFailure | None
    latched: bool | None
    """Whether it latched the kernel, or None if nothing has shown that yet."""
    is_from_the_status: bool = False

    @property
    def is_bare(self) -> bool:
        """Whether only an E-stop or a status has arrived, and no failure trigger."""
        return self.failure is None or self.is_from_the_status

    @property
    def is_advisory(self) -> bool:
        return bool(self.failure and self.failure.kind == "collision" and self.latched is False)


@dataclass(frozen=True)
class Reporter:
    setup: Setup
    journal: Journal
    announce: Callable[[Incident | Start], object]

    def start(
        self, episode: Episode, seen: Seen, *, refused: bool = False, warnings: tuple[str, ...] = ()
    ) -> None:
        episode.start = seen.verdict
        start = Start(**_moment(seen), refused=refused, warnings=warnings)
        self.announce(self.journal.add(start, self.check_of(seen.verdict)))

    def warning(self, episode: Episode, seen: Seen) -> None:
        incident = self._incident(episode, seen, "initial_configuration", "mirror")
        episode.warning = self._add(replace(incident, warned=True), seen.verdict)

    def passed_in_spite_of_warning(
        self, episode: Episode, now: Verdict, action: Action | None
    ) -> None:
        assert episode.warning is not None
        agrees = None
        text = "the kernel then passed an action"
        if now.outcome != "stop":
            text += f", when the mirror's verdict had become {now.outcome}"
        elif action and not action.checks_the_measured:
            text += f" of control mode {action.mode}, for which it does not check the measured pose"
        else:
            agrees = False
            text = f"{text}: THEY DISAGREE under profile {self.setup.profile.name}"
        self.announce(self.journal.add(replace(episode.warning, agrees=agrees, comparison=text)))

    def request(self, episode: Episode, seen: Seen) -> Incident:
        return self._add(self._incident(episode, seen, "on_demand", "request"), seen.verdict)

    def reset_after_warning(self, episode: Episode) -> None:
        assert episode.warning is not None
        text = "the scene was then reset, before any action"
        self.announce(self.journal.add(replace(episode.warning, comparison=text)))

    def stop(
        self, episode: Episode, stop: HeardStop, comparison: Comparison | None, *, is_first: bool
    ) -> None:
        """Report a kernel stop. `is_first` is whether it ended the episode at its first action."""
        seen = stop.seen
        on_the_start = is_first and comparison is not None and comparison.blame != "command"
        # The kernel's stop on the start state replaces the mirror's warning of it.
        confirmed = episode.warning.stop_seq if on_the_start and episode.warning else None
        checked = replace(seen, verdict=(comparison and comparison.checked) or seen.verdict)
        violation = _violation(stop, on_the_start)
        incident = self._incident(episode, checked, violation, "kernel", confirmed)
        self._add(replace(incident, kernel=stop.failure, **_findings(comparison)), checked.verdict)

    def check_of(self, verdict: Verdict, extra_margin_m: float = 0.0) -> SavedCheck | None:
        """Return the check to save, or None without a grid and every joint that moves a shape."""
        grid = verdict.grid_on(LIVE)
        joints = verdict.joint_positions
        has_joints = all(joint.name in joints for joint in self.setup.model.joints)
        return (
            SavedCheck(grid, joints, extra_margin_m, verdict.payloads)
            if grid and has_joints
            else None
        )

    def _incident(
        self,
        episode: Episode,
        seen: Seen,
        violation: Violation,
        source: Literal["mirror", "kernel", "request"],
        stop_seq: int | None = None,
    ) -> Incident:
        return Incident(
            **_moment(seen),
            stop_seq=stop_seq or next(self.journal.stop_numbers),
            violation=violation,
            source=source,
            warned=episode.warning is not None,
            candidate_chunks_seen=episode.candidates,
        )

    def _add(self, incident: Incident, verdict: Verdict) -> Incident:
        saved = self.journal.add(incident, self.check_of(verdict, incident.extra_margin_m))
        self.announce(saved)
        return saved


def _moment(seen: Seen) -> dict[str, Any]:
    joints = seen.verdict.joint_positions if seen.verdict.stops_itself else None
    return {
        "status": seen.status,
        "odom_from_base": seen.odom_from_base,
        "joint_positions": joints,
        "payloads": seen.verdict.payloads,
    }


def measured_pose_of(comparison: Comparison) -> MeasuredPose | None:
    """Return the measured pose's record, or None if unknown or if it is the refused pose."""
    step = comparison.step
    verdict = comparison.measured
    if not (verdict and step and step.horizon_step != MEASURED):
        return None
    minima = verdict.minima_on(LIVE)
    return MeasuredPose(
        verdict=verdict.outcome,
        joint_positions=verdict.joint_positions,
        kernel_min_m=minima.dominant.gap_m if minima and minima.dominant else None,
    )


def _findings(comparison: Comparison | None) -> dict[str, Any]:
    if comparison is None:
        return {}
    step = comparison.step
    return {
        "agrees": comparison.agrees,
        "comparison": comparison.text,
        "blame": comparison.blame,
        "step": step,
        "measured": measured_pose_of(comparison),
        "extra_margin_m": (step and step.extra_margin_m) or 0.0,
    }


def _violation(stop: HeardStop, on_the_start: bool) -> Violation:
    if (failure := stop.failure) is None:
        return "external_estop"
    if stop.is_from_the_status:
        return "unheard"
    if stop.is_advisory:
        return "advisory"
    if failure.is_world_collision:
        return "initial_configuration" if on_the_start else "during_episode"
    if failure.is_self_collision:
        return "self_collision"
    return "stale_input" if failure.is_stale_input else "other_failure"
