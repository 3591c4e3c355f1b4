"""The monitor over a rosbag2 recording, with no ROS installed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from openral_census.base.errors import CensusError, InputError, describe, unknown_name
from openral_census.census.setup import Setup
from openral_census.monitor import settings as topics
from openral_census.monitor.clock import ClockWatch
from openral_census.monitor.events import Incident
from openral_census.monitor.log import open_log
from openral_census.monitor.settings import MonitorSettings
from openral_census.monitor.stops import record_incident
from openral_census.monitor.watch import Monitor
from openral_census.scenes.state import State

_MOST_SPARE_BYTES = 64


@dataclass(frozen=True)
class Replayed:
    map_topic: str
    least_m: dict[str, float]
    """Each link's least minimum over the whole recording."""
    had_a_verdict: bool
    last_reason: str | None


def replay_bag(
    bag: Path,
    setup: Setup,
    settings: MonitorSettings,
    state: State | None,
    folder: Path,
    *,
    overwrite: bool,
) -> Replayed:
    """Write what the monitor would have. An empty `map_topic` picks the best that the bag has."""
    least_m: dict[str, float] = {}
    had_a_verdict = False
    with _open(bag) as reader:
        kinds = {connection.topic: connection.msgtype for connection in reader.connections}
        settings = _choose_topics(settings, kinds, bag)
        with open_log(folder, overwrite=overwrite) as log:

            def report(incident: Incident) -> None:
                log.add_stop(record_incident(incident, folder, setup, state))

            monitor = Monitor(setup, settings, ClockWatch(None, False), folder, report)
            monitor.actions_are_visible = topics.SAFE_ACTION in kinds
            try:
                for topic, message, time_s in _messages(reader, settings, bag):
                    # Between messages nothing ticks, so a silence would leave no mark in the log.
                    monitor.tick(time_s)
                    log.add_status(monitor.status)
                    monitor.receive(topic, kinds[topic], message, time_s)
                    log.add_status(monitor.status)
                    had_a_verdict |= monitor.status.verdict != "unknown"
                    for link, gap_m in monitor.status.min_m.items():
                        least_m[link] = min(gap_m, least_m.get(link, gap_m))
            finally:
                monitor.flush()
    return Replayed(settings.map_topic, least_m, had_a_verdict, monitor.status.reason)


@contextmanager
def _open(bag: Path) -> Iterator[Any]:
    try:
        from rosbags.highlevel import AnyReader
        from rosbags.typesys import Stores, get_typestore
    except ImportError as error:
        raise CensusError("replay needs the rosbags library: pip install rosbags") from error
    if not bag.exists():
        raise InputError(f"{bag}: no such file or folder")
    with _reading(bag):
        # Bags from before Iron hold no definitions; the standard types can still be read.
        reader = AnyReader([bag], default_typestore=get_typestore(Stores.ROS2_JAZZY))
        reader.open()
    try:
        yield reader
    finally:
        reader.close()


@contextmanager
def _reading(bag: Path) -> Iterator[None]:
    """rosbags passes on the errors of sqlite, zstd and struct as they are."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{bag}: cannot be read as a rosbag2: {describe(error)}") from error


def _choose_topics(settings: MonitorSettings, kinds: dict[str, str], bag: Path) -> MonitorSettings:
    maps = {topic: kind for topic, kind in kinds.items() if kind in topics.MAP_TYPES}
    if not (map_topic := settings.map_topic):
        if not maps:
            raise InputError(f"{bag}: no topic has a map; valid: {', '.join(topics.MAP_TYPES)}")
        best = min(maps.values(), key=topics.MAP_TYPES.index)
        equals = [topic for topic, kind in maps.items() if kind == best]
        if len(equals) > 1 and topics.WORLD_VOXELS not in equals:
            raise InputError(f"{bag}: choose a map with --map-topic; valid: {', '.join(maps)}")
        map_topic = topics.WORLD_VOXELS if topics.WORLD_VOXELS in equals else equals[0]
    elif map_topic not in maps:
        raise InputError(f"{bag}: {unknown_name('map topic', map_topic, maps)}")
    settings = replace(settings, map_topic=map_topic)
    infos = [topic for topic, kind in kinds.items() if kind == topics.CAMERA_INFO]
    if maps[map_topic] != topics.DEPTH or settings.info_topic in infos:
        return settings
    if len(infos) == 1 and not settings.camera_info_topic:
        return replace(settings, camera_info_topic=infos[0])
    raise InputError(f"{bag}: {unknown_name('CameraInfo topic', settings.info_topic, infos)}")


def _messages(
    reader: Any, settings: MonitorSettings, bag: Path
) -> Iterator[tuple[str, Any, float]]:
    """The topics that the monitor reads, with seconds from the start of the recording."""
    wanted = {**topics.FIXED_TOPICS, settings.info_topic: topics.CAMERA_INFO}
    connections = [
        connection
        for connection in reader.connections
        if connection.topic in (settings.map_topic, *topics.COUNTED_TOPICS)
        or wanted.get(connection.topic) == connection.msgtype
    ]
    with _reading(bag):
        for connection, time_ns, raw in reader.messages(connections):
            topic, kind, message = connection.topic, connection.msgtype, None
            if topic not in topics.COUNTED_TOPICS:
                if kind not in reader.typestore.types:
                    raise InputError(f"{bag}: {topic}: the bag holds no definition of {kind}")
                message = _deserialize(reader, raw, kind)
            yield topic, message, (time_ns - reader.start_time) / 1e9


def _deserialize(reader: Any, raw: bytes, kind: str) -> Any:
    """rclpy can serialise a few bytes too many, which ROS ignores and rosbags refuses."""
    for spare in range(0, _MOST_SPARE_BYTES, 4):
        with suppress(Exception):
            return reader.deserialize(memoryview(raw)[: len(raw) - spare], kind)
    return reader.deserialize(raw, kind)
