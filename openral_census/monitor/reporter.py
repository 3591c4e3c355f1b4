"""Turning what the monitor knows at one moment into an entry in its journal."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from openral_census.census.setup import Setup
from openral_census.kernel.actions import Action
from openral_census.kernel.situation import Situation
from openral_census.kernel.stop import KernelStop
from openral_census.kernel.verdict import Verdict
from openral_census.monitor.episode import Episode
from openral_census.monitor.journal import Journal
from openral_census.monitor.maps import STALE
from openral_census.parameters.dump import saved_name
from openral_census.records.cell_history import CellHistory
from openral_census.records.grid_file import can_be_saved
from openral_census.records.record import BasePose
from openral_census.stops.agreement import Agreement
from openral_census.stops.events import EpisodeStart, Incident, MonitorStatus, findings_of
from openral_census.stops.violation import refuses_the_start


@dataclass(frozen=True)
class MonitorSnapshot:
    status: MonitorStatus
    verdict: Verdict
    odom_from_base: BasePose | None
    velocities: Mapping[str, float] = field(default_factory=dict)
    has_had_one_map: bool = False

    @property
    def has_only_a_stale_map(self) -> bool:
        now = self.verdict.situation
        return not now.doubts and STALE in (now.live.problem or "")


@dataclass(kw_only=True)
class HeardStop(KernelStop):
    """A stop, with the monitor's state when it was first heard."""

    seen: MonitorSnapshot

    @property
    def is_bare(self) -> bool:
        """Whether only an E-stop or a status has arrived, and no failure trigger."""
        return self.failure is None or not self.is_heard


@dataclass(frozen=True)
class Reporter:
    setup: Setup
    journal: Journal
    announce: Callable[[Incident | EpisodeStart], object]

    def start(
        self,
        episode: Episode,
        seen: MonitorSnapshot,
        *,
        refusal: KernelStop | None = None,
        warnings: tuple[str, ...] = (),
    ) -> None:
        episode.start = seen.verdict
        failure = refusal.failure if refusal else None
        start = EpisodeStart(
            **_moment(seen), refused=bool(refusal), kernel=failure, warnings=warnings
        )
        self.announce(self.journal.add(start, self.to_save(seen.verdict), self._parameters))

    def warning(self, episode: Episode, seen: MonitorSnapshot) -> None:
        incident = self._incident(episode, seen, violation="initial_configuration", source="mirror")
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

    def request(self, episode: Episode, seen: MonitorSnapshot) -> Incident:
        incident = self._incident(episode, seen, violation="on_demand", source="request")
        return self._add(incident, seen.verdict)

    def withdraw_warning(self, episode: Episode, why: str) -> None:
        assert episode.warning is not None
        self.announce(self.journal.add(replace(episode.warning, comparison=why)))

    def stop(
        self,
        episode: Episode,
        stop: HeardStop,
        comparison: Agreement | None,
        history: CellHistory | None,
    ) -> None:
        seen = stop.seen
        on_the_start = comparison is not None and refuses_the_start(stop, comparison.blame)
        # The kernel's stop on the start state replaces the mirror's warning of it.
        confirmed = episode.warning.stop_seq if on_the_start and episode.warning else None
        checked = replace(seen, verdict=(comparison and comparison.checked) or seen.verdict)
        incident = self._incident(episode, checked, confirmed, **findings_of(stop, comparison))
        self._add(replace(incident, cell_history=history), checked.verdict)

    def to_save(self, verdict: Verdict) -> Situation | None:
        return verdict.situation if can_be_saved(verdict.situation, self.setup.model) else None

    @property
    def _parameters(self) -> str | None:
        return saved_name(self.setup.parameters)

    def _incident(
        self, episode: Episode, seen: MonitorSnapshot, stop_seq: int | None = None, **fields: Any
    ) -> Incident:
        return Incident(
            **_moment(seen),
            **fields,
            stop_seq=stop_seq or next(self.journal.stop_numbers),
            warned=episode.warning is not None,
            candidate_chunks_seen=episode.candidates,
        )

    def _add(self, incident: Incident, verdict: Verdict) -> Incident:
        saved = self.journal.add(incident, self.to_save(verdict), self._parameters)
        self.announce(saved)
        return saved


def _moment(seen: MonitorSnapshot) -> dict[str, Any]:
    situation = seen.verdict.situation
    is_judged = seen.verdict.trips or seen.verdict.outcome == "clear"
    return {
        "status": seen.status,
        "odom_from_base": seen.odom_from_base,
        "joint_positions": dict(situation.joints) if is_judged else None,
        "payloads": situation.payloads,
        "exemptions": situation.exemptions,
        "doubts": situation.doubts,
    }
