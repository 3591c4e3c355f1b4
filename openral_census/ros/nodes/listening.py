"""Subscriptions to another system's graph, which adapt to its publishers' QoS.

Waking rclpy costs more than a check, so only the map wakes it. The other topics wait in their
queues, and are then taken together, in order of arrival.
"""

import math
import time
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from openral_census.base.errors import InputError
from openral_census.monitor import settings as topics
from openral_census.monitor.settings import MonitorSettings
from openral_census.ros.nodes.asking import Deployment
from openral_census.ros.nodes.raw import installed_type, read_message, read_voxels

# An old event must not be taken for a new one, so these topics are never read as latched.
_EVENTS = (topics.FAILURES, *topics.UNREAD_TOPICS)
_ALWAYS_LATCHED = (topics.TF_STATIC, topics.SAFETY_STATUS, topics.ATTACHMENTS)
_DEPTH = 512
# Grids may come at once after a pause, and the one that the kernel stopped on must not be lost.
_GRID_DEPTH = 8
_SIMULATIONS_DOMAIN = 77
_ROBOTS_DOMAINS = "10 to 49"
_MUTE_AFTER_S = 5.0
_MUTE = (
    "; nothing has come from it: is it active, and was this machine's Fast DDS shared memory "
    "deleted after it started?"
)


class _SubscriptionKey(NamedTuple):
    kind: str
    reliable: bool
    latched: bool


class Received(NamedTuple):
    topic: str
    kind: str
    message: Any
    system_time_s: float


class HeardBatch(NamedTuple):
    """The messages up to a time, and what the graph showed then."""

    messages: list[Received]
    until_s: float
    """The end of the batch, by the steady clock."""
    deployment: Deployment
    silences: dict[str, str]
    actions_are_visible: bool
    unread_attachments: str | None
    """Why attachments that are published cannot be read."""


class _NeverExecuted(ReentrantCallbackGroup):  # type: ignore[misc]
    def can_execute(self, entity: Any) -> bool:
        return False


class Listener:
    """Listens to a deployment's topics.

    Call `take` on each map and periodically, and `refresh` as publishers come and go.
    """

    def __init__(
        self,
        node: Any,
        settings: MonitorSettings,
        on_map: Callable[[], None],
    ) -> None:
        self._node = node
        self._settings = settings
        self.robot = ""
        """The robot's name, which tells its HAL from another's."""
        self.kernels_joint_topic = ""
        self._mute_since_s: dict[str, float] = {}
        self._on_map = on_map
        self._queued = _NeverExecuted()
        self._taken: list[Received] = []
        self._subscriptions: dict[str, dict[_SubscriptionKey, Any]] = {}
        self._types: dict[str, Any] = {}
        self._unreadable: dict[str, str] = {}
        self.silences: dict[str, str] = {}
        self.heard: set[str] = set()
        """The topics that have a publisher and a subscription."""
        self.is_alone = True
        """Whether neither the map nor the joints have a publisher."""

    def take(self) -> list[Received]:
        """Return every message that has arrived since the last call, oldest first."""
        for topic, held in self._subscriptions.items():
            for key, subscription in held.items():
                self._drain(topic, key.kind, subscription)
        taken = self._taken
        self._taken = []
        return sorted(taken, key=attrgetter("system_time_s"))

    def refresh(self) -> None:
        settings = self._settings
        published = dict(self._node.get_topic_names_and_types())
        joint_topics = settings.joint_topics(published, self.robot)
        if self.kernels_joint_topic and not settings.joint_topic:
            joint_topics.append(self.kernels_joint_topic)
        wanted = topics.FIXED_TOPICS | dict.fromkeys(joint_topics, topics.JOINT_STATE)
        default = topics.VOXELS if settings.map_topic == topics.WORLD_VOXELS else ""
        if self._follow(settings.map_topic, topics.MAP_TYPES, default) in topics.IMAGES:
            wanted[settings.info_topic] = topics.CAMERA_INFO
        for topic, kind in wanted.items():
            self._follow(topic, (kind,), kind)
        inputs = (settings.map_topic, *joint_topics)
        for topic in self.heard.intersection(inputs):
            if (
                time.monotonic() - self._mute_since_s.setdefault(topic, time.monotonic())
                > _MUTE_AFTER_S
            ):
                self.silences[topic] += _MUTE
        self.is_alone = not any(map(self._node.count_publishers, inputs))

    def where_else_to_listen(self) -> str:
        domain = self._node.context.get_domain_id()
        silent = f"nothing is heard on ROS domain {domain}"
        robots = f"a real robot has its own, from {_ROBOTS_DOMAINS}"
        if domain == _SIMULATIONS_DOMAIN:
            return f"{silent}; is `deploy sim` up, and in range? ({robots})"
        return (
            f"{silent}; OpenRAL's `deploy sim` uses {_SIMULATIONS_DOMAIN}, so try "
            f"ROS_DOMAIN_ID={_SIMULATIONS_DOMAIN}, and {robots}"
        )

    def _follow(self, topic: str, accepted: tuple[str, ...], default: str) -> str:
        """Subscribe with a QoS that matches the topic's publishers, and return the message type."""
        everyone = self._node.get_publishers_info_by_topic(topic)
        kind = next((info.topic_type for info in everyone if info.topic_type in accepted), default)
        offers = [info.qos_profile for info in everyone if info.topic_type == kind]
        self.silences[topic] = _describe(everyone) + self._unreadable.get(topic, "")
        self.heard.discard(topic)
        if kind and kind not in self._types:
            self._types[kind] = installed_type(*kind.split("/msg/"))
        if everyone and not offers:
            self.silences[topic] += f"; valid: {', '.join(accepted)}"
        if not kind:
            return kind
        if self._types[kind] is None:
            self.silences[topic] += f"; {kind} is not installed: source the workspace that has it"
            return kind

        if topic == topics.WORLD_STATE and not hasattr(self._types[kind], "attached_objects"):
            return kind

        held = self._subscriptions.setdefault(topic, {})
        if offers or not held:
            wanted = _subscription_keys(topic, kind, offers)
            for key in held.keys() - wanted:
                self._drain(topic, key.kind, held[key])
                self._node.destroy_subscription(held.pop(key))
            for key in wanted - held.keys():
                held[key] = self._subscribe(topic, key)
        if offers:
            self.heard.add(topic)
        return kind

    def _subscribe(self, topic: str, key: _SubscriptionKey) -> Any:
        kind, reliable, latched = key
        is_map = topic == self._settings.map_topic
        qos = QoSProfile(
            # For any map but a grid, only the newest message is worth the work.
            depth=(_GRID_DEPTH if kind == topics.VOXELS else 1) if is_map else _DEPTH,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )

        def on_message(message: Any, info: dict[str, int]) -> None:
            self._keep(topic, kind, message, info)
            self._on_map()

        return self._node.create_subscription(
            self._types[kind],
            topic,
            on_message,
            qos,
            callback_group=None if is_map else self._queued,
            # The default handlers only warn of mismatched policies, and slow every wait.
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            raw=topic in topics.UNREAD_TOPICS or kind == topics.VOXELS,
        )

    def _drain(self, topic: str, kind: str, subscription: Any) -> None:
        with subscription.handle:
            for _ in range(subscription.qos_profile.depth):
                if not (
                    taken := subscription.handle.take_message(
                        subscription.msg_type, subscription.raw
                    )
                ):
                    return
                self._keep(topic, kind, *taken)

    def _keep(self, topic: str, kind: str, message: Any, info: dict[str, int]) -> None:
        if topic in topics.UNREAD_TOPICS:
            message = partial(read_message, message, self._types[kind])
        elif kind == topics.VOXELS:
            try:
                message = read_voxels(message, self._types[kind])
            except InputError as error:
                self._unreadable[topic] = f"; {error}"
                return
            self._unreadable.pop(topic, None)
        self._mute_since_s[topic] = math.inf
        # Not every middleware notes when a message came.
        came_s = info["received_timestamp"] / 1e9 or time.time()
        self._taken.append(Received(topic, kind, message, came_s))


def _subscription_keys(topic: str, kind: str, offers: list[Any]) -> set[_SubscriptionKey]:
    """Return the strongest QoS that every publisher meets, and a latched one if only some latch."""

    def reliable(group: list[Any]) -> bool:
        return all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in group)

    latching = [each for each in offers if each.durability == DurabilityPolicy.TRANSIENT_LOCAL]
    of_the_latching = _SubscriptionKey(kind, reliable(latching), True)
    if (
        topic not in _EVENTS
        and len(latching) == len(offers)
        and (offers or topic in _ALWAYS_LATCHED)
    ):
        return {of_the_latching}
    # Both subscriptions get a latching publisher's messages, so add it only if repeats are safe.
    repeats_harmlessly = topic == topics.TF_STATIC or kind == topics.CAMERA_INFO
    of_all = _SubscriptionKey(kind, reliable(offers), False)
    return {of_all, of_the_latching} if latching and repeats_harmlessly else {of_all}


def _describe(publishers: list[Any]) -> str:
    offers = {
        f"{info.topic_type}, {info.qos_profile.reliability.short_key}, "
        f"{info.qos_profile.durability.short_key}"
        for info in publishers
    }
    return f"published as {' and '.join(sorted(offers))}" if offers else "it has no publisher"
