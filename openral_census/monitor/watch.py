"""The monitor: messages in; a status, start states and stops out. Live and in replay alike."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from openral_census.census.setup import Setup
from openral_census.kernel.map import LIVE
from openral_census.monitor import settings as topics
from openral_census.monitor.actions import ActionLog, Unread, read_action
from openral_census.monitor.agreement import Held
from openral_census.monitor.clock import KernelClock
from openral_census.monitor.decoders.failure import SUPPRESSED_SUMMARY, decode_failure, decode_latch
from openral_census.monitor.decoders.fields import seconds
from openral_census.monitor.episode import COOLDOWN_S, Episode
from openral_census.monitor.events import Incident, Start, Status
from openral_census.monitor.history import SETTLE_S
from openral_census.monitor.journal import Journal
from openral_census.monitor.observer import Observer
from openral_census.monitor.reporter import HeardStop, Reporter, Seen
from openral_census.monitor.settings import MonitorSettings
from openral_census.records.record import BasePose
from openral_census.records.stop_record import KernelFailure

# Time for discovery. A kernel that is found acting or latched within it was so already.
JOINING_S = 2.0
_MAY_BE_LATE = "the robot acted as soon as the monitor began, so this may not be where it started"
_KERNEL_PASSES = "the kernel passed an action at this start state, though the mirror stops it"


@dataclass(frozen=True)
class _Latch:
    """What the kernel's status says."""

    cause: KernelFailure
    episode: Episode
    since_s: float


class Monitor:
    """Times are steady seconds from its start. Call `tick` when idle, and `finish` last."""

    def __init__(
        self,
        setup: Setup,
        settings: MonitorSettings,
        clock: KernelClock,
        journal: Journal,
        announce: Callable[[Incident | Start], object],
    ) -> None:
        self._reporter, self._actions = Reporter(setup, journal, announce), ActionLog(clock)
        self.observer = Observer(setup, settings, clock, self._on_reset)
        self.actions_are_visible = False
        self._grippers = {j.name for j in setup.model.kinematics.joints if j.role == "gripper"}
        self._episode = self._first_episode = Episode(journal.last_episode + 1)
        self._is_resumed = journal.last_episode > 0
        # A latch that is found on arrival is a stop that was missed only if a monitor was watching.
        self._expects_no_latch = self._is_resumed and not journal.ended_latched
        self._latch: _Latch | None = None
        self._unsettled: list[HeardStop] = []
        self._first_action: tuple[float, bool] | None = None
        """Until the start is saved: when it came, and whether the measured pose was checked."""
        self._assess(0.0)

    def receive(self, topic: str, kind: str, message: Any, now_s: float) -> None:
        self._settle(now_s)
        if topic == topics.FAILURES:
            if message.kind != SUPPRESSED_SUMMARY:
                self._on_failure(decode_failure(message), seconds(message.header.stamp), now_s)
        elif topic == topics.ESTOP:
            self._on_estop(now_s)
        elif topic == topics.SAFE_ACTION:
            self._on_passed(message, now_s)
        elif topic == topics.CANDIDATE_ACTION:
            self._actions.add_candidate(message, now_s)
            self._episode.candidates += 1
        elif topic == topics.SAFETY_STATUS:
            self._on_safety_status(decode_latch(message), now_s)
        else:
            self._observe(topic, kind, message, now_s)
        self.tick(now_s)

    def tick(self, now_s: float) -> None:
        self._settle(now_s)
        self._assess(now_s)
        if not self._episode.start_is_final:
            self._watch_the_start(now_s)

    def start_episode(self, now_s: float, *, forget: bool = True) -> None:
        self.finish()
        self._episode = Episode(self._episode.number + 1)
        if forget:
            self.observer.forget()
        else:
            self._episode.has_inputs = True
            self._episode.candidates = self._actions.count_candidates_around(now_s)
        self._assess(now_s)

    def save(self, now_s: float) -> Incident | None:
        """Record the present grid and joints, if there are any."""
        self.tick(now_s)
        if self._reporter.check_of(self.verdict) is None:
            return None
        return self._reporter.request(self._episode, self._seen())

    def flush(self) -> None:
        """Report the stops that are still waiting for their other messages."""
        while self._unsettled:
            self._report(self._unsettled.pop(0))

    def finish(self) -> None:
        """End the episode. One that never had a verdict before it began to act is `unknown`."""
        self.flush()
        episode, self._first_action = self._episode, None
        if episode.has_inputs and episode.start is None and not episode.was_under_way:
            self._save_unknown_start()

    def _observe(self, topic: str, kind: str, message: Any, now_s: float) -> None:
        self.observer.receive(topic, kind, message, now_s)
        self._episode.has_inputs |= kind in (topics.JOINT_STATE, *topics.MAP_TYPES)
        if kind == topics.JOINT_STATE and not self._episode.moved:
            pose = self.observer.joints.newest
            self._episode.note_joints({name: pose[name] for name in pose.keys() - self._grippers})

    def _on_reset(self, now_s: float) -> None:
        """One reset can show in several ways, and is still one."""
        if self._episode.is_untouched:
            self.observer.forget()
        else:
            self.start_episode(now_s)

    def _on_failure(self, failure: KernelFailure, stamp_s: float, now_s: float) -> None:
        self.observer.resets.hear(now_s)
        if not failure.is_stale_input:
            # Its own E-stop and status may have come first.
            self._unsettled = [s for s in self._unsettled if s.failure and not s.is_from_the_status]
        if failure.is_the_kernels and self._episode.was_reset_if_the_kernel_answers(now_s, stamp_s):
            self.start_episode(now_s, forget=False)
        if self._episode.note_failure(failure, stamp_s, now_s):
            self._hear_stop(now_s, failure)

    def _on_estop(self, now_s: float) -> None:
        was_latched = self._latch is not None and now_s - self._latch.since_s > COOLDOWN_S
        if not was_latched and self._episode.note_estop(now_s):
            self._unsettled = [stop for stop in self._unsettled if not stop.is_from_the_status]
            self._hear_stop(now_s, None)

    def _on_passed(self, message: Unread, now_s: float) -> None:
        self.observer.resets.hear(now_s)
        self._actions.add_passed(message, now_s)
        if self._episode.was_reset_if_the_kernel_answers(now_s):
            self.start_episode(now_s, forget=False)
            self._latch = None
        episode = self._episode
        episode.actions += 1
        if episode.actions > 1 or self._note_if_under_way(now_s):
            return
        action = read_action(message)
        self._first_action = now_s, action is None or action.checks_the_measured
        if episode.warning and episode.latched_at_s is None:
            self._assess(now_s)
            self._reporter.passed_in_spite_of_warning(episode, self.verdict, action)

    def _on_safety_status(self, cause: KernelFailure | None, now_s: float) -> None:
        self.observer.resets.hear(now_s)
        if cause is None:
            # If the reset has already shown in another way, this is the same one.
            if self._latch and self._latch.episode is self._episode:
                self._latch = None
                self.start_episode(now_s)
            self._latch, self._expects_no_latch = None, True
        elif self._latch is None:
            self._latch = _Latch(cause, self._episode, now_s)
            self._note_if_under_way(now_s)
            if self._expects_no_latch and self._episode.latched_at_s is None:
                self._hear_stop(now_s, cause, is_from_the_status=True)

    def _is_joining(self, now_s: float) -> bool:
        return self._episode is self._first_episode and now_s < JOINING_S

    def _note_if_under_way(self, now_s: float) -> bool:
        """A restarted monitor must not save the middle of an episode as another start."""
        if self._is_resumed and self._is_joining(now_s) and self._episode.latched_at_s is None:
            self._episode.was_under_way = self._episode.start_is_final = True
        return self._episode.was_under_way

    def _watch_the_start(self, now_s: float) -> None:
        """It is saved at the first verdict, at the first stop, and at the first action."""
        episode, status = self._episode, self.status
        if self._first_action:
            self._save_final_start(*self._first_action, now_s)
            return
        if status.verdict == "unknown" or not status.before_first_action:
            return
        if self._is_resumed and self._is_joining(now_s):
            return
        latched_at_s = episode.latched_at_s
        warns = status.verdict == "stop" and episode.warning is None and latched_at_s is None
        is_undisturbed = latched_at_s is None or now_s - latched_at_s <= SETTLE_S
        if warns:
            self._reporter.warning(episode, self._seen())
        if warns or (episode.start is None and is_undisturbed):
            self._reporter.start(episode, self._seen())

    def _save_final_start(self, acted_s: float, was_checked: bool, now_s: float) -> None:
        episode, outcome = self._episode, self.verdict.outcome
        if outcome == "unknown" and now_s - acted_s <= SETTLE_S:
            return
        episode.start_is_final, self._first_action = True, None
        if outcome != "unknown" and now_s - acted_s <= SETTLE_S:
            said = {
                _MAY_BE_LATE: self._is_joining(acted_s),
                _KERNEL_PASSES: outcome == "stop" and was_checked,
            }
            self._reporter.start(episode, self._seen(), warnings=tuple(w for w in said if said[w]))
        elif episode.start is None:
            self._save_unknown_start()

    def _save_unknown_start(self) -> None:
        reason = self.status.reason or "there was no verdict until the episode was under way"
        nothing = replace(self.verdict, outcome="unknown", reason=reason, self_check=None, maps={})
        status = replace(self.status, verdict="unknown", reason=reason)
        self._reporter.start(self._episode, Seen(status, nothing, None))

    def _hear_stop(
        self, now_s: float, failure: KernelFailure | None, *, is_from_the_status: bool = False
    ) -> None:
        self._assess(now_s)
        self._unsettled.append(HeardStop(self._seen(), failure, is_from_the_status))

    def _settle(self, now_s: float) -> None:
        while self._unsettled and now_s - self._unsettled[0].seen.status.time_s >= SETTLE_S:
            self._report(self._unsettled.pop(0))

    def _report(self, stop: HeardStop) -> None:
        time_s, observer = stop.seen.status.time_s, self.observer
        inputs = observer.maps.history.around(time_s), observer.joints.history.around(time_s)
        self._reporter.stop(self._episode, stop, Held(*inputs, *self._actions.around(time_s)))
        if stop.is_from_the_status:
            self._episode.note_estop(time_s)

    def _seen(self) -> Seen:
        base = self.observer.odom_from_base()
        return Seen(self.status, self.verdict, BasePose.of(base) if base else None)

    def _assess(self, now_s: float) -> None:
        episode, maps = self._episode, self.observer.maps
        self.verdict = verdict = self.observer.judge(now_s)
        if minima := verdict.minima_on(LIVE):
            episode.note_minima(minima)
        links, outcome, reason = minima.links if minima else {}, verdict.outcome, verdict.reason
        if self._latch and outcome != "stop":
            latched = f"the kernel is latched ({self._latch.cause.kind}), and passes no action"
            outcome = "unknown"
            reason = "; ".join(filter(None, (latched, reason)))
        self.status = Status(
            time_s=now_s,
            episode=episode.number,
            verdict=outcome,
            reason=reason,
            self_collision=verdict.self_check,
            latched=self._latch is not None,
            before_first_action=episode.before_first_action(self.actions_are_visible),
            min_m={link: pair.gap_m for link, pair in links.items() if pair},
            least_m=dict(episode.least_m),
            frames_used=maps.frames_used,
            invalid_points=maps.clouds.invalid_points,
            map_age_s=now_s - maps.newest.heard.at_s if maps.newest else None,
        )
