"""`SimulationMonitor`: the kernel inside a user's own simulation loop."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco

from openral_census.base.errors import InputError
from openral_census.base.files.json_file import adapter_for
from openral_census.base.outcome import Outcome
from openral_census.census.given import GivenSettings
from openral_census.census.setup import Setup, is_auto
from openral_census.census.simulation import SIMULATION, require_mujocos, setup_of, world_and_setup
from openral_census.episodes.events import EventLog
from openral_census.episodes.follower import Follower, JudgedStep
from openral_census.episodes.options import DEFAULT_SENSOR_RATE_HZ, EpisodeOptions, parse_carry
from openral_census.kernel.trip import Touch, Trip
from openral_census.records.conversion import record_of
from openral_census.records.course import EpisodeOutcome, Event
from openral_census.scenes.loading import collecting_warnings


@dataclass(frozen=True, kw_only=True)
class Status:
    """The result of one step. docs/simulation.md defines these fields."""

    verdict: Outcome
    clearance_m: float | None
    latched: bool
    reason: str | None
    trips: tuple[Trip, ...]
    contacts: tuple[Touch, ...] | None
    carried: tuple[str, ...]
    step: int
    time_s: float

    def as_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = adapter_for(Status).dump_python(self, mode="json")
        return plain


@dataclass
class _RunningEpisode:
    setup: Setup
    follower: Follower
    events: EventLog
    began_s: float
    model: mujoco.MjModel
    last: JudgedStep | None = None


class SimulationMonitor:
    """Follows a MuJoCo simulation as the kernel would, and changes nothing in it.

    Call `reset(data)` after each reset, and `step(data)` after each step of the policy. The
    options are those of `check_simulation` and of the `episode` command.

    Raises:
        InputError: A file or an argument cannot be used.
    """

    def __init__(
        self,
        model: mujoco.MjModel,
        robot: str | Path | None = None,
        profile: str | Path | None = None,
        *,
        overrides: Mapping[str, Any] | None = None,
        kernel_params: str | Path | None = None,
        camera: str | None = None,
        root: str | None = None,
        sensor_rate_hz: float = DEFAULT_SENSOR_RATE_HZ,
        carry: str | Sequence[str] = (),
        place: str | None = None,
    ) -> None:
        require_mujocos(model, mujoco.MjModel)
        self._settings = GivenSettings(robot, profile, overrides or {}, kernel_params), camera, root
        carried = parse_carry([carry] if isinstance(carry, str) else list(carry))
        self._options = EpisodeOptions(sensor_rate_hz=sensor_rate_hz, carry=carried, place=place)
        if not is_auto(robot):
            setup_of(*self._settings)
        self._episode: _RunningEpisode | None = None

    def reset(self, data: mujoco.MjData) -> Status:
        """Begin an episode, with an empty map, on the model that `data` now belongs to."""
        require_mujocos(data, mujoco.MjData)
        self._episode = None
        world, setup = world_and_setup(data.model, data, *self._settings)
        follower = Follower(world, setup, self._options)
        self._episode = _RunningEpisode(setup, follower, EventLog(setup), data.time, data.model)
        return self.step(data)

    def step(self, data: mujoco.MjData) -> Status:
        """Check the state that the simulation is in, and the motion since the last."""
        require_mujocos(data, mujoco.MjData)
        episode = self._current
        time_s = data.time - episode.began_s
        if data.model is not episode.model or not time_s >= (
            episode.last.time_s if episode.last else 0
        ):
            raise InputError("data.time has gone back, or the model has changed; call reset(data)")
        with collecting_warnings():
            episode.last = checked = episode.follower.step(data, time_s)
            episode.events.add(checked)
        verdict = checked.verdict
        return Status(
            verdict=verdict.outcome,
            clearance_m=checked.clearance_m,
            latched=episode.events.latching_step is not None,
            reason=verdict.reason,
            trips=verdict.trips,
            contacts=verdict.touches,
            carried=tuple(each.object_id for each in verdict.situation.payloads),
            step=checked.number,
            time_s=time_s,
        )

    def record(self) -> dict[str, Any]:
        """Return the record of the last step, with its gaps, classes and causes."""
        episode = self._current
        assert episode.last is not None
        return record_of(episode.last.assess(episode.setup), SIMULATION.scene).as_dict()

    @property
    def events(self) -> list[dict[str, Any]]:
        """Every stop and every contact since the reset, as `episode` gives them."""
        adapter = adapter_for(Event)
        return [adapter.dump_python(each, mode="json") for each in self._current.events.events]

    @property
    def outcome(self) -> EpisodeOutcome | None:
        """Whether the kernel has been right since the reset."""
        return self._current.events.outcome

    @property
    def _current(self) -> _RunningEpisode:
        if self._episode is None:
            raise InputError("no episode has begun; call reset(data) first")
        return self._episode
