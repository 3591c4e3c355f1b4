"""`sim_bridge`: resets a layout, applies no action, and publishes what the robot senses."""

from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import String

from openral_census.geometry.pose import Pose
from openral_census.mapping.camera import capture_frame
from openral_census.mapping.cloud import Cloud, map_from_base
from openral_census.ros import names, protocol
from openral_census.ros.nodes import messages
from openral_census.ros.nodes.inbox import as_string, follow_resets
from openral_census.ros.nodes.process import NodeProcess, run_node
from openral_census.ros.nodes.raw import installed_type
from openral_census.sim.cached import open_scene

_CLOCK = "clock"
_TF = "tf"
_SCENE_CAMERA_FRAME = "scene_camera_optical_frame"
_NO_CLOUD = Cloud(np.empty((0, 3), np.float32), Pose())


def _serve(process: NodeProcess) -> int:
    setup = process.setup
    cloud_topic = process.parameters["cloud_topic"]
    optical_frame = setup.sensor.optical_frame if setup.sensor else _SCENE_CAMERA_FRAME
    process.advertise(Clock, _CLOCK)
    process.advertise(JointState, names.JOINT_STATES)
    process.advertise(PoseStamped, names.BASE_POSE)
    process.advertise(String, names.CAMERAS)
    process.advertise(PoseStamped, names.CAMERA_POSE)
    process.advertise(PointCloud2, cloud_topic)
    process.advertise(PointCloud2, names.SOLID_CLOUD)
    if tf_message := installed_type("tf2_msgs", "TFMessage"):
        process.advertise(tf_message, _TF)
    else:
        process.log.warning("tf2_msgs is not installed: no transforms; the census does not need it")

    def reset_layout(reset: protocol.Reset, _: dict[str, Any]) -> None:
        assert reset.state is not None
        scene = open_scene(reset.state, setup.robot)
        frame = capture_frame(scene, setup.robot, setup.profile)
        sight = frame.sight() if frame else None
        cloud = sight.cloud if sight else None
        odom = messages.header(reset.stamp, process.parameters["odom_frame"] or "odom")
        base = messages.header(reset.stamp, setup.robot.base_frame)
        odom_from_base = scene.odom_from_base
        joints = scene.joint_positions

        process.publish(_CLOCK, Clock(clock=odom.stamp))
        if tf_message:
            transforms = [messages.transform_message(odom, base.frame_id, odom_from_base)]
            if cloud:
                base_from_map = map_from_base(setup.profile.map, odom_from_base).inverse()
                mount = base_from_map @ cloud.map_from_optical
                transforms.append(messages.transform_message(base, optical_frame, mount))
            process.publish(_TF, tf_message(transforms=transforms))
        process.publish(
            names.BASE_POSE, PoseStamped(header=odom, pose=messages.pose_message(odom_from_base))
        )
        state = JointState(header=base, name=list(joints), position=list(joints.values()))
        process.publish(names.JOINT_STATES, state)
        cameras = protocol.Cameras(reset.stamp, [(cloud.camera, cloud.range_m)] if cloud else [])
        process.publish(names.CAMERAS, as_string(cameras))
        in_map = base if setup.profile.map.frame == "base" else odom
        pose = messages.pose_message((cloud or _NO_CLOUD).map_from_optical)
        process.publish(names.CAMERA_POSE, PoseStamped(header=in_map, pose=pose))
        process.publish(cloud_topic, messages.points_message(in_map, (cloud or _NO_CLOUD).points))
        on_solids = sight.on_solids if sight else _NO_CLOUD
        process.publish(names.SOLID_CLOUD, messages.points_message(in_map, on_solids.points))

    return follow_resets(process, {}, reset_layout)


def main() -> None:
    run_node("sim_bridge", _serve)


if __name__ == "__main__":
    main()
