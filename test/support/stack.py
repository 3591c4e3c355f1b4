"""Nodes that serve a real parameter dump, and play a real bag with its own `/clock`.

Run it with the dump's path and the bag's. It plays once the joints have a subscriber, and then
stays up until it is ended.
"""

import sys
import time
from pathlib import Path
from threading import Event, Thread

import rclpy
import yaml
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rosbags.rosbag2 import Reader
from sensor_msgs.msg import JointState

from openral_census.monitor import settings as topics
from openral_census.ros.nodes.raw import installed_type
from support.commands import wait_for
from support.peer import wait_until_received

KERNEL = "openral_safety_kernel"
RATE = 2.0
_SENT_BY_THE_KERNEL = (topics.FAILURES, topics.SAFE_ACTION, topics.ESTOP)
_NOT_OURS_TO_SET = ("qos_overrides", "use_sim_time", "start_type_description_service")


def serving(name, values):
    overrides = [
        Parameter(key, value=value)
        for key, value in values.items()
        if value != [] and not key.startswith(_NOT_OURS_TO_SET)
    ]
    return rclpy.create_node(
        name, parameter_overrides=overrides, automatically_declare_parameters_from_overrides=True
    )


def noting_requests(node):
    """Return an event that is set when the node is first asked for a parameter's value."""
    was_asked, get_parameter = Event(), node.get_parameter
    node.get_parameter = lambda name: was_asked.set() or get_parameter(name)
    return was_asked


def main(dump, bag, joint_topic=topics.JOINT_STATES):
    rclpy.init(args=[])
    sections = yaml.safe_load(Path(dump).read_text())
    nodes = {
        name[1:]: serving(name[1:], each["ros__parameters"]) for name, each in sections.items()
    }
    was_asked = noting_requests(nodes[KERNEL])
    nodes["hal"] = rclpy.create_node("hal")
    nodes[KERNEL].create_subscription(JointState, joint_topic, lambda _: None, 1, raw=True)
    with Reader(Path(bag)) as reader:
        kinds = {each.topic: each.msgtype for each in reader.connections}
        entries = [(time_ns, each.topic, bytes(raw)) for each, time_ns, raw in reader.messages()]
    kinds[topics.FAILURES] = topics.FIXED_TOPICS[topics.FAILURES]
    outputs = {
        topic: nodes[KERNEL if topic in _SENT_BY_THE_KERNEL else "hal"].create_publisher(
            installed_type(*kind.split("/msg/")),
            joint_topic if topic == topics.JOINT_STATES else topic,
            100,
        )
        for topic, kind in kinds.items()
        if topic in (*topics.FIXED_TOPICS, topics.JOINT_STATES, topics.WORLD_VOXELS)
    }
    executor = SingleThreadedExecutor()
    for node in nodes.values():
        executor.add_node(node)
    Thread(target=executor.spin, daemon=True).start()
    wait_for(lambda: outputs[topics.JOINT_STATES].get_subscription_count() > 1)
    wait_for(lambda: all(output.get_subscription_count() for output in outputs.values()))
    began_s = time.monotonic()
    for time_ns, topic, raw in entries:
        time.sleep(max(0, began_s + (time_ns - entries[0][0]) / 1e9 / RATE - time.monotonic()))
        if topic in outputs:
            outputs[topic].publish(raw)
    wait_for(was_asked.is_set)
    wait_until_received(outputs.values())
    print("played", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main(*sys.argv[1:])
