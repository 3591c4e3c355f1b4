"""Plays bags over DDS with `/clock`, as `ros2 bag play --clock` does. Run it with their paths."""

import sys
import time
from pathlib import Path

from builtin_interfaces.msg import Time
from rosbags.rosbag2 import Reader
from rosgraph_msgs.msg import Clock

from openral_census.ros.nodes.raw import installed_type
from support.peer import Peer, wait_until_received

RATE = 1.5
# Nothing happens for longer than this before a bag's first action, or after its last.
MARGIN_NS = 600_000_000


def read(bag):
    with Reader(bag) as reader:
        entries = [
            (time_ns, c.topic, c.msgtype, bytes(raw)) for c, time_ns, raw in reader.messages()
        ]
    acted = [entry[0] for entry in entries if entry[1] == "/openral/candidate_action"]
    return [entry for entry in entries if acted[0] - MARGIN_NS < entry[0] < acted[-1] + MARGIN_NS]


def play(peer, bags):
    kinds = {topic: kind for entries in bags for _, topic, kind, _ in entries}
    kinds["/clock"] = "rosgraph_msgs/msg/Clock"
    outputs = {
        t: peer.publisher(installed_type(*k.split("/msg/")), t, 50) for t, k in kinds.items()
    }
    peer.spin_until(lambda: all(output.get_subscription_count() for output in outputs.values()))
    for entries in bags:
        began_s = time.monotonic()
        for time_ns, topic, _, raw in entries:
            time.sleep(max(0, began_s + (time_ns - entries[0][0]) / 1e9 / RATE - time.monotonic()))
            seconds, nanoseconds = divmod(time_ns, 10**9)
            outputs["/clock"].publish(Clock(clock=Time(sec=seconds, nanosec=nanoseconds)))
            outputs[topic].publish(raw)
    wait_until_received(outputs.values())


if __name__ == "__main__":
    with Peer() as node:
        play(node, [read(Path(bag)) for bag in sys.argv[1:]])
