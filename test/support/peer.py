"""A node of the test's own on the graph's domain."""

import json
import os
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path

import rclpy
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile

from support.commands import PATIENCE_S, wait_for
from support.data import ROOT, require

LATCHED = QoSProfile(depth=300, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Peer:
    def __enter__(self):
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context)
        self.node = rclpy.create_node("test_peer", context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        return self

    def __exit__(self, *_):
        self.node.destroy_node()
        rclpy.try_shutdown(context=self.context)

    def collect(self, kind, topic, qos=LATCHED):
        received = []
        self.node.create_subscription(kind, topic, received.append, qos)
        return received

    def publisher(self, kind, topic, qos=LATCHED):
        return self.node.create_publisher(kind, topic, qos)

    def spin_until(self, condition):
        def step():
            for _ in range(20):
                self.executor.spin_once(timeout_sec=0)
            return condition()

        return wait_for(step)

    def call(self, kind, service, request):
        client = self.node.create_client(kind, service)
        self.spin_until(client.service_is_ready)
        future = client.call_async(request)
        self.spin_until(future.done)
        return future.result()


def wait_until_received(publishers):
    """Wait until every reliable subscriber has acknowledged all that these have published."""
    wait_for(lambda: all(each.wait_for_all_acked(Duration(seconds=1)) for each in publishers))


def with_openral_msgs(form):
    """The environment of a process that has this form of `openral_msgs` installed."""
    prefix = Path(sys.prefix, "overlays", form)
    packages = prefix / Path(sysconfig.get_path("purelib")).relative_to(sys.prefix)
    require((packages / "openral_msgs").is_dir(), "openral_msgs, which scripts/test generates")
    paths = {"PYTHONPATH": packages, "LD_LIBRARY_PATH": prefix / "lib"}
    joined = {k: os.pathsep.join(filter(None, [str(v), os.getenv(k)])) for k, v in paths.items()}
    return os.environ | joined


@contextmanager
def playing(dump, bag, *joint_topic, form="census_era"):
    """`support.stack` in a process of its own. Gives a function that waits for the bag's end."""
    command = [sys.executable, "-m", "support.stack", dump, bag, *joint_topic]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=with_openral_msgs(form), **pipes) as process:

        def wait():
            assert process.stdout.readline() == "played\n"

        try:
            yield wait
        finally:
            process.kill()


class StandIn:
    """`support.deployment` in a process of its own, since only that has `openral_msgs`."""

    def __init__(self, *bag):
        self.environment = with_openral_msgs("newest")
        command = [sys.executable, "-m", "support.deployment", *map(str, bag)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen(command, cwd=ROOT / "test", env=self.environment, **pipes)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate(timeout=PATIENCE_S)

    def do(self, *command):
        print(json.dumps(command, default=str), file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"
