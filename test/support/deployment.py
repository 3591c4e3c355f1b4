"""A stand-in OpenRAL deployment, with real `openral_msgs`, that records what it publishes.

Run it with a bag's path. Each line of its input is JSON: a method's name, then its arguments.
Its kernel is the slow twin, so it owes nothing to the mirror.
"""

import json
import select
import sys
import time

import numpy as np
from openral_msgs.msg import ActionChunk, FailureTrigger, OccupancyVoxels, SafetyStatus
from rclpy.serialization import serialize_message
from rosbags.rosbag2 import StoragePlugin, Writer
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty
from tf2_msgs.msg import TFMessage

from openral_census.mapping.camera import capture_cloud
from openral_census.mapping.mapper import map_cloud
from openral_census.monitor import settings as topics
from openral_census.ros.nodes import messages
from openral_census.scenes.sources.catalogue import Selection
from openral_census.sim.cached import open_scene
from support.august import load_setup
from support.peer import LATCHED, Peer
from support.traffic import STORE
from support.twins import box_gaps, cell_centres

TYPES = {
    topics.WORLD_VOXELS: (OccupancyVoxels, 1),
    topics.JOINT_STATES: (JointState, 10),
    topics.TF: (TFMessage, 100),
    topics.SAFE_ACTION: (ActionChunk, 50),
    topics.FAILURES: (FailureTrigger, 50),
    topics.ESTOP: (Empty, 10),
    topics.SAFETY_STATUS: (SafetyStatus, LATCHED),
}


class Deployment:
    def __init__(self, peer, writer):
        self.writer, self.grid, self.joints, self.ticks = writer, None, None, 0
        self.outputs = {}
        for topic, (kind, qos) in TYPES.items():
            name = f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}"
            connection = writer and writer.add_connection(topic, name, typestore=STORE)
            self.outputs[topic] = (peer.publisher(kind, topic, qos), connection)

    def publish(self, topic, message):
        publisher, connection = self.outputs[topic]
        raw = serialize_message(message)
        if self.writer:
            self.writer.write(connection, time.time_ns(), raw)
        publisher.publish(raw)

    def tick(self):
        self.ticks += 1
        base, odom = (
            messages.header(divmod(time.time_ns(), 10**9), f) for f in ("base_link", "odom")
        )
        if self.joints:
            move = messages.transform_message(odom, "base_link", self.odom_from_base)
            self.publish(topics.TF, TFMessage(transforms=[move]))
            state = JointState(
                header=base, name=list(self.joints), position=list(self.joints.values())
            )
            self.publish(topics.JOINT_STATES, state)
        if self.grid and self.ticks % 3 == 0:
            self.publish(
                topics.WORLD_VOXELS, messages.voxels_message(OccupancyVoxels, base, self.grid)
            )

    def load(self, file, profile=None):
        self.setup = setup = load_setup(profile=profile)
        scene = open_scene(Selection([file]).one, setup.robot)
        cloud = capture_cloud(scene, setup.robot, setup.profile)
        self.grid = map_cloud(cloud, scene.odom_from_base, setup.profile).grid
        self.joints, self.odom_from_base = scene.joint_positions, scene.odom_from_base

    def move(self, joints):
        self.joints = self.joints | joints

    def act(self):
        self.publish(topics.SAFE_ACTION, ActionChunk(control_mode=5))

    def refuse(self, error_m=0.0):
        lattice, pairs = self.grid.lattice, []
        centres = cell_centres(lattice, self.grid.occupied)
        for box, pose in self.setup.model.placed(self.joints, lattice.grid_from_base):
            placed = (pose.rotation, pose.translation, box.half_extents_m)
            gaps = box_gaps(*placed, centres, lattice.resolution_m / 2)
            pairs.append((gaps.min(), box.link, self.grid.occupied[np.argmin(gaps)]))
        gap_m, link, voxel = min(pairs)
        assert gap_m <= 0
        evidence = {
            "kind": "collision",
            "collision_kind": "world",
            "link_a": link,
            "horizon_step": -1,
        }
        evidence |= {
            "link_b_or_object": f"voxel_{voxel}",
            "min_distance_m": round(gap_m + error_m, 7),
        }
        self.publish(
            topics.FAILURES, FailureTrigger(kind=10, severity=3, evidence_json=json.dumps(evidence))
        )
        self.publish(topics.ESTOP, Empty())
        self.publish(topics.SAFETY_STATUS, SafetyStatus(latched=True, drop_reason=10))

    def reset(self):
        self.grid = self.joints = None
        time.sleep(0.5)  # The kernel's cooldown.
        self.publish(topics.SAFETY_STATUS, SafetyStatus(latched=False))

    def lose_grid(self):
        self.grid = None

    def serve(self):
        with open(0, "rb", buffering=0) as commands:
            next_s = time.monotonic()
            while True:
                if select.select([commands], [], [], max(0.0, next_s - time.monotonic()))[0]:
                    if not (line := commands.readline()):
                        return
                    method, *arguments = json.loads(line)
                    getattr(self, method)(*arguments)
                    print("done", flush=True)
                else:
                    self.tick()
                    next_s = max(next_s + 1 / 30, time.monotonic())


if __name__ == "__main__":
    with Peer() as peer:
        if sys.argv[1:]:
            with Writer(sys.argv[1], version=9, storage_plugin=StoragePlugin.MCAP) as bag:
                Deployment(peer, bag).serve()
        else:
            Deployment(peer, None).serve()
