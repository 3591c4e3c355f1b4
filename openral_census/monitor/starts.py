"""Chooses the moment that is an episode's start state. Each saved start replaces the last."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.situation import Situation
from openral_census.monitor.episode import Episode
from openral_census.monitor.history import SETTLE_S
from openral_census.monitor.reporter import HeardStop, MonitorSnapshot, Reporter
from openral_census.stops.agreement import Agreement
from openral_census.stops.events import MonitorStatus

_MAY_BE_LATE = "the robot acted as soon as the monitor began, so this may not be where it started"
_KERNEL_PASSES = "the kernel passed an action at this start state, though the mirror stops it"
_MIRROR_PASSES = "the kernel refused this start state, though the mirror does not"
_NO_VERDICT = "there was no verdict when the robot first acted"
_NO_BLAME = "the kernel refused the first command, and the pose may be to blame"


@dataclass(frozen=True)
class StartKeeper:
    reporter: Reporter
    look: Callable[[], MonitorSnapshot]

    def watch(self, episode: Episode, status: MonitorStatus) -> None:
        """Save the start state at the first verdict, the first stop and the first action."""
        if episode.start_is_final:
            return
        if episode.first_action:
            self._at_the_first_action(episode, status)
            return
        if status.verdict == "unknown" or not status.before_first_action:
            return
        if episode.is_resumed and episode.is_joining(status.time_s):
            return
        latched_at_s = episode.latched_at_s
        warns = status.verdict == "stop" and episode.warning is None and latched_at_s is None
        is_undisturbed = latched_at_s is None or status.time_s - latched_at_s <= SETTLE_S
        if warns:
            self.reporter.warning(episode, self.look())
        if warns or (episode.start is None and is_undisturbed):
            self.reporter.start(episode, self.look())

    def at_a_refusal(self, episode: Episode, stop: HeardStop, comparison: Agreement) -> None:
        """Save the start state when the kernel refuses the first action for a collision."""
        episode.start_is_final = True
        seen = replace(stop.seen, verdict=comparison.measured or stop.seen.verdict)
        refused = comparison.blame == "measured_pose"
        trips = seen.verdict.outcome == "stop"
        if comparison.blame is None and not (trips or seen.verdict.reason):
            self._save_unknown(episode, seen, _NO_BLAME)
            return
        said = {
            _MAY_BE_LATE: episode.is_joining(seen.status.time_s),
            _MIRROR_PASSES: refused and not trips,
        }
        self.reporter.start(
            episode, seen, refusal=stop if refused else None, warnings=_those_true(said)
        )

    def finish(self, episode: Episode) -> None:
        """Save an `unknown` start for an episode that had inputs but never a verdict."""
        if episode.first_action and not episode.start_is_final:
            self._without_a_verdict(episode)
        elif episode.has_inputs and episode.start is None and not episode.was_under_way:
            self._save_unknown(episode, self.look(), _NO_VERDICT)

    def _at_the_first_action(self, episode: Episode, status: MonitorStatus) -> None:
        assert episode.first_action is not None
        acted_s, was_checked = episode.first_action
        seen = self.look()
        if status.time_s - acted_s > SETTLE_S:
            self._without_a_verdict(episode)
        elif seen.verdict.outcome != "unknown":
            episode.start_is_final = True
            said = {
                _MAY_BE_LATE: episode.is_joining(acted_s),
                _KERNEL_PASSES: seen.verdict.outcome == "stop" and was_checked,
            }
            self.reporter.start(episode, seen, warnings=_those_true(said))

    def _without_a_verdict(self, episode: Episode) -> None:
        """Save the start as `unknown`, as an earlier `clear` may be outdated, but keep a stop."""
        episode.start_is_final = True
        if episode.start is None or episode.start.outcome != "stop":
            self._save_unknown(episode, self.look(), _NO_VERDICT)

    def _save_unknown(self, episode: Episode, seen: MonitorSnapshot, fallback: str) -> None:
        reason = seen.status.reason or fallback
        nothing = self.reporter.setup.judge(Situation({}, {LIVE: Map(None)}, doubts=(reason,)))
        status = replace(seen.status, verdict="unknown", reason=reason)
        self.reporter.start(episode, MonitorSnapshot(status, nothing, None))


def _those_true(sentences: dict[str, bool]) -> tuple[str, ...]:
    return tuple(sentence for sentence, holds in sentences.items() if holds)
