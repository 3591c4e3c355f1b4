"""The robot and its map as last heard of, and the verdict on the two."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from openral_census.base.errors import InputError
from openral_census.census.setup import Setup
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.verdict import Verdict
from openral_census.monitor import settings as topics
from openral_census.monitor.clock import ClockWatch
from openral_census.monitor.decoders.fields import seconds
from openral_census.monitor.joints import JointTable
from openral_census.monitor.maps import MapFeed
from openral_census.monitor.settings import MonitorSettings
from openral_census.monitor.transforms import TransformTree

_POSES_KEPT = 32
_Input = TypeVar("_Input")


class Observer:
    def __init__(self, setup: Setup, settings: MonitorSettings, clock: ClockWatch) -> None:
        self._setup, self._settings, self._clock = setup, settings, clock
        self._transforms = TransformTree()
        self.maps = MapFeed(setup, settings, self._transforms)
        self.silences: dict[str, str] = {}
        """By topic, what the transport knows of why nothing may be arriving."""
        self.forget()

    def forget(self) -> None:
        self.maps.clear()
        self._transforms.forget_motion()
        self._joints = JointTable(self._setup.model, self._setup.profile.kernel.joint_deadline_s)
        self._poses: deque[tuple[float, dict[str, float]]] = deque(maxlen=_POSES_KEPT)
        self._mistimed: dict[str, str | None] = {}
        self._last: tuple[object, Verdict] | None = None

    def time_stream(self, topic: str, message: Any) -> tuple[object, float] | None:
        """The sender and stamp of a message whose stamps should only go forward."""
        if topic == topics.CLOCK:
            return topic, seconds(message.clock)
        is_arm = topic == topics.JOINT_STATES and self._joints.concerns_arm(message)
        if (is_arm or topic == self._settings.map_topic) and seconds(message.header.stamp):
            return min(message.name) if is_arm else topic, seconds(message.header.stamp)
        return None

    def receive(self, topic: str, kind: str, message: Any, now_s: float) -> None:
        if topic == topics.CLOCK:
            self._clock.simulated_s = seconds(message.clock)
        elif topic in (topics.TF, topics.TF_STATIC):
            self._transforms.update(message, static=topic == topics.TF_STATIC)
            self.maps.retry()
        elif topic == topics.JOINT_STATES:
            if not self._joints.concerns_arm(message) or self._is_timely(topic, message):
                self._joints.update(message, now_s)
                with suppress(InputError):
                    self._poses.append((now_s, self._joints.positions(now_s)))
        elif kind == topics.CAMERA_INFO:
            self.maps.set_camera_info(message)
        elif self._is_timely(topic, message):
            self.maps.receive(kind, message, now_s)

    def judge(self, now_s: float) -> Verdict:
        """An `unknown` gives every reason that there is no verdict."""
        frame, no_map = self._current(self._settings.map_topic, self.maps.current, now_s)
        joints, no_joints = self._current(topics.JOINT_STATES, self._joints.positions, now_s)
        inputs = (frame, no_map, joints, no_joints)
        if self._last is None or self._last[0] != inputs:
            verdict = self._setup.judge(
                joints or {}, {LIVE: frame.map if frame else Map(None, no_map)}
            )
            if verdict.outcome == "unknown" and no_joints:
                verdict = replace(verdict, reason="; ".join(filter(None, (no_map, no_joints))))
            self._last = inputs, verdict
        return self._last[1]

    def _current(
        self, topic: str, read: Callable[[float], _Input], now_s: float
    ) -> tuple[_Input | None, str | None]:
        """A topic's newest input, or else why it has none."""
        try:
            if mistimed := self._mistimed.get(topic):
                raise InputError(mistimed)
            return read(now_s), None
        except InputError as error:
            silence = f" ({self.silences[topic]})" if topic in self.silences else ""
            return None, f"{topic}: {error}{silence}"

    @property
    def newest_pose(self) -> dict[str, float]:
        return self._poses[-1][1] if self._poses else {}

    def around(self, time_s: float, span_s: float) -> tuple[list[Grid], list[dict[str, float]]]:
        """The grids and poses that a kernel may have held at that time, likeliest first."""
        kernel = self._setup.profile.kernel

        def likeliest(arrivals: list[tuple[float, Any]], deadline_s: float) -> list[Any]:
            earlier = [(at, item) for at, item in arrivals[::-1] if 0 <= time_s - at <= deadline_s]
            near = [item for at, item in earlier[1:] if time_s - at <= span_s]
            later = [item for at, item in arrivals if 0 < at - time_s <= span_s]
            return [item for _, item in earlier[:1]] + near + later

        frames = [(frame.received_s, frame.map.grid) for frame in self.maps.recent]
        poses = likeliest(list(self._poses), kernel.joint_deadline_s)
        distinct = [pose for index, pose in enumerate(poses) if pose not in poses[:index]]
        return likeliest(frames, kernel.grid_deadline_s), distinct

    def odom_from_base(self) -> Pose | None:
        try:
            return self._transforms.look_up(
                self._settings.odom_frame, self._setup.robot.base_frame, 0
            )
        except InputError:
            return None

    def _is_timely(self, topic: str, message: Any) -> bool:
        self._mistimed[topic] = self._clock.mismatch(seconds(message.header.stamp))
        return self._mistimed[topic] is None
