"""Subscriptions to a graph that is not ours, which adapt to its publishers."""

from collections.abc import Callable
from typing import Any

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from openral_census.monitor import settings as topics
from openral_census.monitor.settings import MonitorSettings
from openral_census.ros.nodes.messages import installed_type

# An old event must not be taken for a new one, so these are never read from a latch.
_EVENTS = (topics.FAILURES, *topics.COUNTED_TOPICS)
_DEPTH = 100

# The type's name, whether reliable, whether latched.
_Terms = tuple[str, bool, bool]


class Listener:
    """Call `refresh` now and then, as publishers come and go."""

    def __init__(
        self, node: Any, settings: MonitorSettings, receive: Callable[[str, str, Any], None]
    ) -> None:
        self._node, self._settings, self._receive = node, settings, receive
        self._subscriptions: dict[str, tuple[_Terms, Any]] = {}
        self._types: dict[str, Any] = {}
        self.silences: dict[str, str] = {}
        self.heard: set[str] = set()
        """The topics that have a publisher and a subscription."""

    def refresh(self) -> None:
        settings, wanted = self._settings, dict(topics.FIXED_TOPICS)
        default = topics.VOXELS if settings.map_topic == topics.WORLD_VOXELS else ""
        if self._follow(settings.map_topic, topics.MAP_TYPES, default) == topics.DEPTH:
            wanted[settings.info_topic] = topics.CAMERA_INFO
        for topic, kind in wanted.items():
            self._follow(topic, (kind,), kind)

    def _follow(self, topic: str, accepted: tuple[str, ...], default: str) -> str:
        """Subscribe on the strongest terms that every publisher offers; return the type."""
        everyone = self._node.get_publishers_info_by_topic(topic)
        kind = next((info.topic_type for info in everyone if info.topic_type in accepted), default)
        offers = [info.qos_profile for info in everyone if info.topic_type == kind]
        self.silences[topic] = _describe(everyone)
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

        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        latched = latched and topic not in _EVENTS and (bool(offers) or topic == topics.TF_STATIC)
        terms, held = (kind, reliable, latched), self._subscriptions.get(topic)
        if held is None or (offers and held[0] != terms):
            if held is not None:
                self._node.destroy_subscription(held[1])
            self._subscriptions[topic] = (terms, self._subscribe(topic, terms))
        if offers:
            self.heard.add(topic)
        return kind

    def _subscribe(self, topic: str, terms: _Terms) -> Any:
        kind, reliable, latched = terms
        qos = QoSProfile(
            # Only the newest map or time is worth the work.
            depth=1 if topic in (self._settings.map_topic, topics.CLOCK) else _DEPTH,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        return self._node.create_subscription(
            self._types[kind],
            topic,
            lambda message: self._receive(topic, kind, message),
            qos,
            # The default handlers only warn of mismatched policies, and slow every wait.
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            raw=topic in topics.COUNTED_TOPICS,
        )


def _describe(publishers: list[Any]) -> str:
    offers = {
        f"{info.topic_type}, {info.qos_profile.reliability.short_key}, "
        f"{info.qos_profile.durability.short_key}"
        for info in publishers
    }
    return f"published as {' and '.join(sorted(offers))}" if offers else "it has no publisher"
