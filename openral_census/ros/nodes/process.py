"""What every node's process has: parameters, latched topics, bounded waits and a clean exit."""

import math
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.event_handler import PublisherEventCallbacks
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from openral_census.base.errors import CensusError, InputError, describe
from openral_census.base.workers import collect_garbage_rarely
from openral_census.ros.graph import GAVE_UP, INTERRUPTED, MONITOR
from openral_census.ros.parameters import DESCRIPTIONS, Value, coerce, defaults_of

if TYPE_CHECKING:
    from openral_census.census.setup import Setup

_SPIN_S = 0.25
_FLUSH_S = 1.0

Condition = Callable[[], bool]


class Interrupted(Exception):  # noqa: N818
    """A signal arrived, or this node's parent process is gone."""


def latched(depth: int) -> QoSProfile:
    """Return a reliable QoS that keeps messages for late joiners, so none waits for discovery."""
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class NodeProcess:
    """A node with its own executor. Other threads may only publish."""

    def __init__(
        self, name: str, should_end: Condition, overrides: Mapping[str, Value] | None = None
    ) -> None:
        self._should_end = should_end
        defaults = defaults_of(name)
        fixed = {key: value for key, value in (overrides or {}).items() if key in defaults}
        if "use_sim_time" not in defaults:
            # Otherwise rclpy would have this node handle every tick of /clock, for nothing.
            fixed["use_sim_time"] = False
        self.node = rclpy.create_node(
            name, parameter_overrides=[Parameter(key, value=value) for key, value in fixed.items()]
        )
        self.log = self.node.get_logger()
        # For timers that must fire though simulated time stands still.
        self.steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._publishers: dict[str, Any] = {}
        self.parameters: dict[str, Any] = {}
        for key, default in defaults.items():
            descriptor = ParameterDescriptor(
                description=DESCRIPTIONS[key], dynamic_typing=True, read_only=True
            )
            if not self.node.has_parameter(key):  # rclpy declares use_sim_time itself.
                self.node.declare_parameter(key, default, descriptor)
            self.parameters[key] = coerce(key, self.node.get_parameter(key).value, default)

    @cached_property
    def setup(self) -> "Setup":
        # Imported late, since the monitor listens before the libraries are loaded.
        from openral_census.census.setup import load_setup
        from openral_census.profile import parse_overrides

        return load_setup(
            *(self.parameters[key] for key in ("robot", "profile", "camera")),
            overrides=parse_overrides(filter(None, self.parameters["set"])),
            kernel_params=self.parameters["kernel_params"],
        )

    def destroy(self) -> None:
        self._executor.shutdown()
        self.node.destroy_node()

    def advertise(self, kind: type, topic: str, depth: int = 1) -> None:
        # Every reader is compatible with a latched writer, so there are no events to wait on.
        events = PublisherEventCallbacks(use_default_callbacks=False)
        self._publishers[topic] = self.node.create_publisher(
            kind, topic, latched(depth), event_callbacks=events
        )

    def publish(self, topic: str, message: object) -> None:
        self._publishers[topic].publish(message)

    def flush(self) -> None:
        """Give subscribers time to receive what was published, before this process ends."""
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(rclpy.duration.Duration(seconds=_FLUSH_S))

    def spin_until(self, done: Callable[[], object], timeout_s: float = math.inf) -> bool:
        """Handle messages until `done`. Return False if the timeout runs out first."""
        deadline = time.monotonic() + timeout_s
        while True:
            if self._should_end():
                raise Interrupted
            if done():
                return True
            if time.monotonic() > deadline:
                return False
            self._executor.spin_once(timeout_sec=_SPIN_S)


@contextmanager
def ros_running(arguments: list[str] | None = None) -> Iterator[Condition]:
    """Start ROS, by default with the command line's arguments. Yield whether a signal has come."""
    received: list[int] = []
    # Set a flag and do not raise, so that a signal never interrupts a write.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: received.append(number))
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield lambda: bool(received)
    finally:
        rclpy.try_shutdown()


def run_process(name: str, work: Callable[[Condition], int]) -> NoReturn:
    """Run `work` and exit with its code. It is told to end on a signal, or once it is an orphan."""
    collect_garbage_rarely()
    parent = os.getppid()
    with ros_running() as is_signalled:
        try:
            code = work(lambda: is_signalled() or os.getppid() != parent)
        except Interrupted:
            code = INTERRUPTED
        except (CensusError, OSError) as error:
            rclpy.logging.get_logger(name).error(describe(error))
            code = GAVE_UP
    sys.exit(code)


def run_node(name: str, work: Callable[[NodeProcess], int]) -> NoReturn:
    """Run `work` as this process's only node."""

    def set_up_and_work(should_end: Condition) -> int:
        process = NodeProcess(name, should_end)
        if process.parameters["mode"] == MONITOR:
            raise InputError(f"{name} is a node of the census; the monitor's executable is monitor")
        _ = process.setup
        return work(process)

    run_process(name, set_up_and_work)
