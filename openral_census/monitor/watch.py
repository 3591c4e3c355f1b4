"""The monitor, live or in replay: turns messages into a status, start states and stops."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from openral_census.census.setup import Setup
from openral_census.kernel.map import LIVE
from openral_census.kernel.stop import KernelFailure
from openral_census.monitor import settings as topics
from openral_census.monitor.actions import ActionLog, Unread, read_action
from openral_census.monitor.alarms import Alarms
from openral_census.monitor.clock import KernelClock
from openral_census.monitor.episode import Episode
from openral_census.monitor.journal import Journal
from openral_census.monitor.observer import Observer
from openral_census.monitor.reporter import HeardStop, MonitorSnapshot, Reporter
from openral_census.monitor.settings import MonitorSettings
from openral_census.monitor.starts import StartKeeper
from openral_census.openral.messages.failure import (
    SUPPRESSED_SUMMARY,
    decode_drop,
    decode_failure,
    decode_latch,
)
from openral_census.openral.messages.fields import seconds
from openral_census.records.cell_history import CellHistory
from openral_census.records.record import BasePose
from openral_census.stops.agreement import Agreement, KernelInputs, compare_with_kernel
from openral_census.stops.events import EpisodeStart, Incident, MonitorStatus


@dataclass(frozen=True)
class _Latch:
    """A latch that the kernel's status reports."""

    cause: KernelFailure
    episode: Episode
    since_s: float


class Monitor:
    """Watches a deployment. Call `tick` when idle, and `finish` last.

    Times are steady seconds from the monitor's start.
    """

    def __init__(
        self,
        setup: Setup,
        settings: MonitorSettings,
        clock: KernelClock,
        journal: Journal,
        announce: Callable[[Incident | EpisodeStart], object],
    ) -> None:
        self._use(Reporter(setup, journal, announce))
        self._actions = ActionLog(clock)
        self.observer = Observer(setup, settings, clock, self._on_reset)
        self.observer.is_given_positions = self._actions.are_of_positions
        self.actions_are_visible = False
        is_resumed = journal.last_episode > 0
        self._episode = Episode(
            journal.last_episode + 1, self._cooldown_s, is_first=True, is_resumed=is_resumed
        )
        self._alarms = Alarms()
        # A latch found at startup counts as a missed stop only if a monitor was watching before.
        self._expects_no_latch = is_resumed
        self._earlier_latch = journal.last_latch
        self._status_is_visible = False
        self._latch: _Latch | None = None
        self._assess(0.0)

    @property
    def refusal(self) -> str | None:
        return self._episode.refusal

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
            self.observer.dropping = decode_drop(message)
            self._on_safety_status(decode_latch(message), now_s)
        else:
            self._observe(topic, kind, message, now_s)
        self.tick(now_s)

    def tick(self, now_s: float) -> None:
        self._settle(now_s)
        self._assess(now_s)
        self._starts.watch(self._episode, self.status)

    def configure(self, setup: Setup, settings: MonitorSettings, now_s: float) -> None:
        """Judge by other settings from now on. Call `flush` first, for stops under the old ones.

        An episode that the kernel has not answered in starts again, under its own number.
        """
        episode = self._episode
        if not episode.has_met_the_kernel:
            if episode.warning:
                self._reporter.withdraw_warning(episode, "the kernel's own settings were then read")
            self._episode = Episode(
                episode.number, self._cooldown_s, episode.is_first, episode.is_resumed
            )
        self._use(replace(self._reporter, setup=setup))
        self._episode.cooldown_s = self._cooldown_s
        self.observer.configure(setup, settings)
        self._assess(now_s)

    def note_another_kernel(self, now_s: float) -> None:
        """Note that the kernel has restarted, so it is not latched and has been sent nothing."""
        self._latch = self.observer.dropping = None
        if self._episode.has_met_the_kernel:
            self.start_episode(now_s)
        self.observer.forget_the_kernels_memory()

    def start_episode(self, now_s: float, *, forget: bool = True) -> None:
        self.finish()
        self._episode = Episode(self._episode.number + 1, self._cooldown_s)
        if forget:
            self.observer.forget()
        else:
            self._episode.has_inputs = True
            self._episode.candidates = self._actions.count_candidates_around(now_s)
        self._assess(now_s)

    def save(self, now_s: float) -> Incident | None:
        """Record the present grid and joints, if there are any."""
        self.tick(now_s)
        if self._reporter.to_save(self.verdict) is None:
            return None
        return self._reporter.request(self._episode, self.seen())

    def flush(self) -> None:
        """Report the stops that are still waiting for their other messages."""
        self._settle(float("inf"))

    def finish(self) -> None:
        """End the episode."""
        self.flush()
        self._starts.finish(self._episode)

    def _use(self, reporter: Reporter) -> None:
        setup = reporter.setup
        self._reporter = reporter
        self._starts = StartKeeper(reporter, self.seen)
        self._cooldown_s = setup.profile.kernel.cooldown_s
        self._grippers = {j.name for j in setup.model.kinematics.joints if j.role == "gripper"}

    def _observe(self, topic: str, kind: str, message: Any, now_s: float) -> None:
        self.observer.receive(topic, kind, message, now_s)
        self._episode.has_inputs |= kind in (topics.JOINT_STATE, *topics.MAP_TYPES)
        if kind == topics.JOINT_STATE:
            positions = self.observer.joints.newest
            self._episode.note_joints({n: positions[n] for n in positions.keys() - self._grippers})

    def _on_reset(self, now_s: float, forget: bool) -> None:
        """Start a new episode, unless this reset has already shown in another way."""
        episode = self._episode
        if episode.has_met_the_kernel or (episode.has_inputs and not episode.awaits_its_scene):
            self.start_episode(now_s, forget=forget)
            return
        if episode.warning:
            self._reporter.withdraw_warning(episode, "the scene was then reset, before any action")
        if episode.has_inputs:
            self._episode = Episode(episode.number, self._cooldown_s, has_inputs=True)
        self._episode.awaits_its_scene = False
        if forget:
            self.observer.forget()

    def _on_answer(self, now_s: float, stamp_s: float = 0.0) -> None:
        """Note that the kernel passed or refused an action, so any earlier latch has cleared."""
        self._alarms.note_answer()
        if self._episode.was_unlatched_if_the_kernel_answers(now_s, stamp_s):
            self.flush()
            self._latch = None
            if not self._episode.goes_on_after_its_latch(self.actions_are_visible):
                self.start_episode(now_s, forget=False)

    def _on_failure(self, failure: KernelFailure, stamp_s: float, now_s: float) -> None:
        self.observer.resets.hear(now_s)
        if failure.is_the_kernels:
            self._on_answer(now_s, stamp_s)
        self._episode.refusal = failure.kind
        if self._episode.note_failure(failure, stamp_s, now_s):
            self._assess(now_s)
            self._alarms.add_failure(
                self.seen(), failure, status_is_visible=self._status_is_visible
            )
        else:
            self._alarms.drop_bare(failure)

    def _on_estop(self, now_s: float) -> None:
        self._episode.refusal = self._episode.refusal or "an E-stop"
        was_latched = self._latch is not None and now_s - self._latch.since_s > self._cooldown_s
        if not was_latched and self._episode.note_estop(now_s):
            self._assess(now_s)
            self._alarms.add_latch(self.seen())

    def _on_passed(self, message: Unread, now_s: float) -> None:
        self.observer.resets.hear(now_s)
        if not self._episode.actions and self._was_passed_before_a_reset(message, now_s):
            return
        self._actions.add_passed(message, now_s)
        self._on_answer(now_s)
        self.observer.jumps.note_action(now_s)
        self.observer.dropping = None
        episode = self._episode
        episode.actions += 1
        episode.refusal = episode.refusal if episode.latched_at_s is not None else None
        if episode.actions > 1 or self._note_if_under_way(now_s):
            return
        action = read_action(message)
        episode.first_action = now_s, action is None or action.checks_the_measured
        if episode.warning and episode.latched_at_s is None:
            self._assess(now_s)
            self._reporter.passed_in_spite_of_warning(episode, self.verdict, action)

    def _on_safety_status(self, cause: KernelFailure | None, now_s: float) -> None:
        self.observer.resets.hear(now_s)
        self._status_is_visible = True
        if cause is None:
            # If the reset has already shown in another way, this is the same one.
            if self._latch and self._latch.episode is self._episode:
                self.flush()
                self._latch = None
                if not self._episode.goes_on_after_its_latch(self.actions_are_visible):
                    self.start_episode(now_s)
                    self._episode.awaits_its_scene = True
            self._latch = None
            self._earlier_latch = None
            self._expects_no_latch = True
        elif self._latch is None:
            self._latch = _Latch(cause, self._episode, now_s)
            self._note_if_under_way(now_s)
            if self._expects_no_latch and self._episode.latched_at_s is None:
                self._assess(now_s)
                self._alarms.add_latch(self.seen(), cause)

    def _was_passed_before_a_reset(self, message: Unread, now_s: float) -> bool:
        action = read_action(message)
        return bool(action and self.observer.resets.is_from_before_a_reset(action.stamp_s, now_s))

    def _note_if_under_way(self, now_s: float) -> bool:
        """Return whether the episode began before this monitor resumed, so has no start to save."""
        episode = self._episode
        if episode.is_resumed and episode.is_joining(now_s) and episode.latched_at_s is None:
            episode.was_under_way = episode.start_is_final = True
        return episode.was_under_way

    def _settle(self, now_s: float) -> None:
        for stop in self._alarms.settled(now_s):
            time_s = stop.seen.status.time_s
            observer = self.observer
            inputs = observer.grids_around(time_s), observer.joints.history.around(time_s)
            if self._is_news(stop, recent_positions=inputs[1]):
                feed = observer.attachments
                declared = feed.payloads.around(time_s), feed.exemptions.around(time_s)
                actions = self._actions.around(time_s)
                self._report(stop, KernelInputs(*inputs, *actions, *declared, stop.seen.velocities))

    def _is_news(self, stop: HeardStop, recent_positions: list[dict[str, float]]) -> bool:
        if (failure := stop.failure) is None:
            return True
        if not stop.is_heard:
            earlier = self._earlier_latch
            return not (earlier and earlier.may_be(failure.kind, recent_positions))
        if not failure.may_latch:
            return True
        is_new = self._episode.note_reason("advisory" if stop.is_advisory else failure.reason)
        return is_new or bool(stop.latches)

    def _report(self, stop: HeardStop, held: KernelInputs) -> None:
        episode = self._episode
        status = stop.seen.status
        comparison = None
        if stop.latches:
            episode.note_latch(status.time_s)
            # A latched kernel passes no action, so an action heard after the stop was sent before
            # it.
            status = replace(
                status, before_first_action=status.before_first_action and not episode.actions
            )
            stop.seen = replace(stop.seen, status=status)
        if stop.is_collision and not stop.is_bare:
            comparison = compare_with_kernel(stop, held, self._reporter.setup)
        stop.before_first_action = status.before_first_action
        self._reporter.stop(episode, stop, comparison, self._history_of(stop, comparison))
        is_first = stop.before_first_action and not stop.is_advisory
        if is_first and comparison and not episode.start_is_final:
            self._starts.at_a_refusal(episode, stop, comparison)

    def _history_of(self, stop: HeardStop, comparison: Agreement | None) -> CellHistory | None:
        """Return the history of the cell that the kernel names, on the grid that it held."""
        verdict = comparison and (comparison.checked or comparison.measured)
        grid = verdict.situation.live.grid if verdict else None
        if grid is None or stop.cell is None or stop.cell not in grid.occupied:
            return None
        centre_m = grid.lattice.centre_in_base(stop.cell)
        return self.observer.trail.history_of(centre_m, stop.seen.status.time_s)

    def seen(self) -> MonitorSnapshot:
        base = self.observer.odom_from_base()
        pose = BasePose.of(base) if base else None
        velocities, maps = self.observer.joints.velocities, self.observer.maps.received
        return MonitorSnapshot(
            self.status, self.verdict, pose, velocities, has_had_one_map=maps == 1
        )

    def _assess(self, now_s: float) -> None:
        episode = self._episode
        maps = self.observer.maps
        self.observer.tracker.latch = self._latch.cause.kind if self._latch else None
        self.verdict = verdict = self.observer.judge(now_s)
        if minima := verdict.minima_on(LIVE):
            episode.note_minima(minima)
        links = minima.links if minima else {}
        self.status = MonitorStatus(
            time_s=now_s,
            episode=episode.number,
            verdict=verdict.outcome,
            reason=verdict.reason,
            trips=verdict.trips,
            self_collision=verdict.answer.self_check,
            latched=self._latch is not None,
            before_first_action=episode.before_first_action(self.actions_are_visible),
            min_m={link: pair.gap_m for link, pair in links.items() if pair},
            least_m=dict(episode.least_m),
            frames_used=maps.frames_used,
            invalid_points=maps.clouds.invalid_points,
            map_age_s=now_s - maps.newest.heard.at_s if maps.newest else None,
        )
