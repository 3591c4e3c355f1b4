"""Runs the monitor over a recording."""

from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from openral_census.base.errors import CensusError, InputError, unknown_name
from openral_census.census.given import GivenSettings
from openral_census.census.setup import Setup
from openral_census.kernel.rules import WORLD
from openral_census.monitor import settings as topics
from openral_census.monitor.clock import KernelClock
from openral_census.monitor.history import SETTLE_S
from openral_census.monitor.journal import Journal
from openral_census.monitor.log import MonitorLog, open_log
from openral_census.monitor.settings import MonitorSettings
from openral_census.monitor.watch import Monitor
from openral_census.openral.messages.depth import holds_depth
from openral_census.parameters.dump import dump_beside
from openral_census.records.monitor_folder import read_stops
from openral_census.scenes.sources.catalogue import Selection
from openral_census.stops.placing import reference_state

if TYPE_CHECKING:
    from openral_census.monitor.recording import Recording


@dataclass
class ReplayResult:
    setup: Setup
    map_topic: str
    warnings: list[str]
    least_m: dict[str, float]
    """Each link's smallest kernel minimum over the whole recording."""
    had_a_verdict: bool = False
    last_reason: str | None = None


def replay_bag(
    bag: Path,
    given: GivenSettings,
    settings: MonitorSettings,
    scenes: Selection,
    folder: Path,
    *,
    overwrite: bool,
) -> ReplayResult:
    """Write what a live monitor would have written.

    An empty `map_topic` picks the bag's best map.
    """
    if find_spec("rosbags") is None:
        raise CensusError("replay needs the rosbags library: pip install rosbags")
    from openral_census.monitor.recording import open_recording

    with open_recording(bag) as recording:
        try:
            setup = given.setup_for(dump_beside(bag), _cell_m_of(recording, settings))
            settings = _choose_topics(settings, recording, setup)
        except InputError as error:
            raise InputError("; ".join([f"{bag}: {error}", *recording.warnings])) from error
        state = reference_state(scenes, setup)
        with open_log(folder, setup, state, overwrite=overwrite) as log:
            return _Player(recording, setup, settings, log).play()


class _Player:
    def __init__(
        self, recording: "Recording", setup: Setup, settings: MonitorSettings, log: MonitorLog
    ) -> None:
        self._recording = recording
        self._log = log
        self._now_s = 0.0
        self._result = ReplayResult(setup, settings.map_topic, recording.warnings, {})
        clock = KernelClock(lambda: recording.start_ns / 1e9 + self._now_s, is_recorded=True)
        self._monitor = Monitor(
            setup, settings, clock, Journal(log.folder), lambda _: log.record_pending()
        )
        self._monitor.actions_are_visible = topics.SAFE_ACTION in recording.recorded_topics
        joint_topics = settings.joint_topics(recording.kinds, setup.robot.name)[-1:]
        wanted = topics.FIXED_TOPICS | dict.fromkeys(joint_topics, topics.JOINT_STATE)
        wanted[settings.info_topic] = topics.CAMERA_INFO
        self._topics = [
            topic
            for topic, kind in recording.kinds.items()
            if topic in (settings.map_topic, *topics.UNREAD_TOPICS) or wanted.get(topic) == kind
        ]

    def play(self) -> ReplayResult:
        recording = self._recording
        try:
            for topic, read, time_ns in recording.messages(self._topics):
                self._wait_until((time_ns - recording.start_ns) / 1e9)
                try:
                    message = read if topic in topics.UNREAD_TOPICS else read()
                except InputError as error:
                    if topic not in topics.CARRIED_TOPICS:
                        raise
                    self._monitor.observer.attachments.problem = str(error)
                    continue
                self._monitor.receive(topic, recording.kinds[topic], message, self._now_s)
                self._note_status()
        finally:
            self._monitor.finish()
        self._result.had_a_verdict |= any(stop.agrees for stop in read_stops(self._log.folder))
        return self._result

    def _wait_until(self, time_s: float) -> None:
        """Tick as a live monitor would, so that inputs go stale in a silence."""
        while self._now_s < time_s:
            is_idle = self._monitor.status.verdict == "unknown"
            self._now_s = time_s if is_idle else min(time_s, self._now_s + SETTLE_S)
            self._monitor.tick(self._now_s)
            self._note_status()

    def _note_status(self) -> None:
        status = self._monitor.status
        result = self._result
        self._log.add_status(status)
        result.had_a_verdict |= status.verdict != "unknown"
        result.last_reason = status.reason
        for link, gap_m in status.min_m.items():
            result.least_m[link] = min(gap_m, result.least_m.get(link, gap_m))


def _cell_m_of(recording: "Recording", settings: MonitorSettings) -> float | None:
    """Return the cell size of the deployment's own grid, or else of its octree."""
    kinds = recording.kinds
    for kind in (topics.VOXELS, topics.OCTOMAP):
        named = [topic for topic in kinds if kinds[topic] == kind and topic != topics.PEER_VOXELS]
        for topic in (settings.map_topic, topics.WORLD_VOXELS, *named):
            if topic in named:
                return float(recording.first_of(topic).resolution)
    return None


def _choose_topics(
    settings: MonitorSettings, recording: "Recording", setup: Setup
) -> MonitorSettings:
    kinds = recording.kinds
    joints = [topic for topic, kind in kinds.items() if kind == topics.JOINT_STATE]
    if settings.joint_topic and settings.joint_topic not in joints:
        raise InputError(unknown_name("joint topic", settings.joint_topic, joints))
    if not settings.joint_topic and len(joints) == 1:
        settings = replace(settings, joint_topic=joints[0])
    filtered = setup.parameters.self_filter.joint_states_topic if setup.parameters else ""
    if not settings.joint_topic and filtered in joints:
        settings = replace(settings, joint_topic=filtered)
    maps = {
        topic: kind
        for topic, kind in kinds.items()
        if kind in topics.MAP_TYPES and topic != topics.PEER_VOXELS
        if topic == settings.map_topic
        or kind not in topics.IMAGES
        or holds_depth(recording.first_of(topic))
    }
    if not (map_topic := settings.map_topic):
        if not maps and WORLD not in setup.profile.kernel.checks:
            return replace(settings, map_topic=topics.WORLD_VOXELS)
        if not maps:
            raise InputError(f"no topic has a map; valid: {', '.join(topics.MAP_TYPES)}")
        best = min(maps.values(), key=topics.MAP_TYPES.index)
        equals = [topic for topic, kind in maps.items() if kind == best]
        if len(equals) > 1 and topics.WORLD_VOXELS not in equals:
            raise InputError(f"choose a map with --map-topic; valid: {', '.join(maps)}")
        map_topic = topics.WORLD_VOXELS if topics.WORLD_VOXELS in equals else equals[0]
    elif map_topic not in maps:
        raise InputError(unknown_name("map topic", map_topic, maps))
    settings = replace(settings, map_topic=map_topic)
    infos = [topic for topic, kind in kinds.items() if kind == topics.CAMERA_INFO]
    if maps[map_topic] not in topics.IMAGES or settings.info_topic in infos:
        return settings
    if len(infos) == 1 and not settings.camera_info_topic:
        return replace(settings, camera_info_topic=infos[0])
    raise InputError(unknown_name("CameraInfo topic", settings.info_topic, infos))
