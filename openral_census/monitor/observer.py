"""The latest joint positions and map, and the mirror's verdict on them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from openral_census.base.errors import InputError
from openral_census.census.setup import Setup
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.kernel.checks.peers import PEERS
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.tracker import Tracker
from openral_census.kernel.verdict import Verdict
from openral_census.monitor import settings as topics
from openral_census.monitor.attachments import AttachmentFeed
from openral_census.monitor.clock import KernelClock
from openral_census.monitor.joints import JointTable
from openral_census.monitor.maps import MapFeed
from openral_census.monitor.resets import ResetWatch
from openral_census.monitor.settings import MonitorSettings
from openral_census.monitor.transforms import TransformTree
from openral_census.openral.messages.fields import seconds

_Input = TypeVar("_Input")


class Observer:
    def __init__(
        self,
        setup: Setup,
        settings: MonitorSettings,
        clock: KernelClock,
        on_reset: Callable[[float], None],
    ) -> None:
        """`on_reset` is called when time starts again, before the message that shows it is used."""
        self._setup = setup
        self._settings = settings
        self._clock = clock
        self._on_reset = on_reset
        self._transforms = TransformTree()
        self._joint_topic = settings.joint_topic or topics.JOINT_STATES
        self._strays: list[tuple[str, tuple[str, str, Any, float]]] = []
        """Messages stamped in the past, with their senders, in case a reset explains them."""
        self.resets = ResetWatch(clock)
        self.maps = MapFeed(setup, settings.odom_frame, self._transforms, clock)
        self._new_peers = partial(
            MapFeed, setup, settings.odom_frame, self._transforms, clock, is_of_peers=True
        )
        self._peers: MapFeed | None = None
        """The peers' grids, once one has come. From then on the kernel is taken to need them."""
        self.tracker = Tracker(setup.model, setup.profile.kernel)
        self.attachments = AttachmentFeed(self.tracker, setup.robot.base_frame, clock)
        self.silences: dict[str, str] = {}
        """For each topic, the transport's explanation of why nothing may be arriving."""
        self.forget()

    def forget(self) -> None:
        self.maps.clear()
        if self._peers:
            self._peers.clear()
        self._transforms.forget_motion()
        self._forget_joints()
        self._last: tuple[object, Verdict] | None = None

    def receive(self, topic: str, kind: str, message: Any, now_s: float) -> None:
        if kind == topics.JOINT_STATE and not self._select_joint_topic(topic):
            return
        if (stamped := self._sender_and_stamp(topic, kind, message)) is None:
            self._use(topic, kind, message, now_s)
            return
        self.resets.hear(now_s)
        if self.resets.is_from_before_a_reset(stamped[1], now_s):
            return
        timing = self.resets.timing(*stamped, now_s)
        if timing == "stray":
            self._strays.append((stamped[0], (topic, kind, message, now_s)))
            return
        if timing == "reset":
            self._on_reset(now_s)
            self._clock.restart()
            strays = self._strays
            self._strays = []
            for _, stray in strays:
                self._use(*stray)
        self._strays = [each for each in self._strays if each[0] != stamped[0]]
        if stamped[1]:
            self._clock.note_stamp(*stamped, now_s)
        self._use(topic, kind, message, now_s)

    def judge(self, now_s: float) -> Verdict:
        """Return the current verdict. If it is `unknown`, its reason names each missing input."""
        frame, no_map = self._current(self._settings.map_topic, self.maps.current, now_s)
        joints, no_joints = self._current(self._joint_topic, self.joints.positions, now_s)
        peers, no_peers = None, None
        if self._peers:
            peers, no_peers = self._current(topics.PEER_VOXELS, self._peers.current, now_s)
        attachments, tracker = self.attachments, self.tracker
        declared = attachments.declared(now_s)
        heard = (frame, no_map, peers, no_peers, joints, no_joints)
        inputs = (*heard, declared, attachments.problem, tracker.latch)
        if self._last is None or self._last[0] != inputs:
            tracker.maps = {LIVE: frame.map if frame else Map(None, no_map)}
            tracker.maps |= {PEERS: peers.map} if peers else {}
            tracker.declare(declared)
            situation = tracker.situation(joints or {}, self.odom_from_base() if declared else None)
            attachments.follow(situation.payloads, now_s)
            doubts = [
                no_joints and no_map,
                no_joints,
                no_peers,
                attachments.doubt and f"{topics.ATTACHMENTS}: {attachments.doubt}",
            ]
            situation = replace(situation, doubts=tuple(filter(None, doubts)))
            self._last = inputs, self._setup.judge(situation)
        return self._last[1]

    def grids_around(self, time_s: float) -> dict[str, list[Grid]]:
        """Return the grids that the kernel may have held at a time, by the name of their map."""
        feeds = {LIVE: self.maps, PEERS: self._peers}
        return {name: feed.history.around(time_s) for name, feed in feeds.items() if feed}

    def odom_from_base(self) -> Pose | None:
        try:
            return self._transforms.look_up(
                self._settings.odom_frame, self._setup.robot.base_frame, 0
            )
        except InputError:
            return None

    def _forget_joints(self) -> None:
        deadline_s = self._setup.profile.kernel.joint_deadline_s
        self.joints = JointTable(self._setup.model, self._clock, deadline_s)

    def _select_joint_topic(self, joint_topic: str) -> bool:
        """Return whether the kernel reads this joint topic, switching to a HAL's when one appears.

        Once a HAL has published on its own topic, `/joint_states` is the vendor's.
        """
        if joint_topic not in (self._joint_topic, topics.JOINT_STATES):
            self._joint_topic = joint_topic
            self._forget_joints()
        return joint_topic == self._joint_topic

    def _sender_and_stamp(self, topic: str, kind: str, message: Any) -> tuple[str, float] | None:
        """Return the sender and stamp of a message whose stamps should rise, or else None."""
        if topic == topics.CLOCK:
            return topic, seconds(message.clock)
        if kind == topics.JOINT_STATE and self.joints.concerns_arm(message):
            return min(message.name), seconds(message.header.stamp)
        return (topic, seconds(message.header.stamp)) if kind in topics.MAP_TYPES else None

    def _use(self, topic: str, kind: str, message: Any, now_s: float) -> None:
        if topic == topics.CLOCK:
            self._clock.set_simulated(seconds(message.clock), now_s)
        elif topic == topics.ATTACHMENTS:
            self.attachments.receive(message, now_s)
        elif kind == topics.JOINT_STATE:
            self.joints.update(message, now_s)
        elif topic == topics.PEER_VOXELS:
            if PEERS in self._setup.profile.kernel.checks:
                self._peers = self._peers or self._new_peers()
                self._peers.receive(kind, message, now_s)
        elif kind in topics.MAP_TYPES:
            self.maps.receive(kind, message, now_s)
        elif kind == topics.CAMERA_INFO:
            self.maps.clouds.camera_info = message
            self.maps.retry()
        else:
            static = topic == topics.TF_STATIC
            for entry in message.transforms:
                stamp_s = seconds(entry.header.stamp)
                if static or not self.resets.is_from_before_a_reset(stamp_s, now_s):
                    self._transforms.add(entry, static=static)
            self.maps.retry()

    def _current(
        self, topic: str, read: Callable[[float], _Input], now_s: float
    ) -> tuple[_Input | None, str | None]:
        """Return a topic's newest input and None, or None and the reason that it has no input."""
        try:
            return read(now_s), None
        except InputError as error:
            silence = f" ({self.silences[topic]})" if topic in self.silences else ""
            return None, f"{topic}: {error}{silence}"
