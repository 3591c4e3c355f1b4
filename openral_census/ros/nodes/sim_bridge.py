"""`sim_bridge`: resets a layout, applies no action, and publishes what the robot senses."""

from typing import Any

from geometry_msgs.msg import PoseStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState, PointCloud2

from openral_census.mapping.depth import capture_cloud
from openral_census.ros import protocol
from openral_census.ros.nodes import messages
from openral_census.ros.nodes.inbox import follow_resets
from openral_census.ros.nodes.process import NodeProcess, run_node
from openral_census.scenes.scene import load_scene

_CLOCK, _TF = "/clock", "/tf"


def _serve(process: NodeProcess) -> int:
    setup, cloud_topic = process.setup, process.parameters["cloud_topic"]
    process.advertise(Clock, _CLOCK)
    process.advertise(JointState, protocol.JOINT_STATES)
    process.advertise(PoseStamped, protocol.BASE_POSE)
    process.advertise(PoseStamped, protocol.CAMERA_POSE)
    process.advertise(PointCloud2, cloud_topic)
    if tf_message := messages.installed_type("tf2_msgs", "TFMessage"):
        process.advertise(tf_message, _TF)
    else:
        process.log.warning(f"tf2_msgs is not installed: no {_TF}; the census does not need it")

    def reset_layout(reset: protocol.Reset, _: dict[str, Any]) -> None:
        assert reset.state is not None
        scene = load_scene(reset.state, setup.robot)
        cloud = capture_cloud(scene, setup.sensor, setup.profile.sensor)
        odom = messages.header(reset.stamp, process.parameters["odom_frame"])
        base = messages.header(reset.stamp, setup.robot.base_frame)
        odom_from_base, joints = scene.odom_from_base, scene.joint_positions

        process.publish(_CLOCK, Clock(clock=odom.stamp))
        if tf_message:
            base_from_optical = odom_from_base.inverse() @ cloud.odom_from_optical
            transforms = [
                messages.transform_message(odom, base.frame_id, odom_from_base),
                messages.transform_message(base, setup.sensor.frame_id, base_from_optical),
            ]
            process.publish(_TF, tf_message(transforms=transforms))
        for topic, pose in (
            (protocol.BASE_POSE, odom_from_base),
            (protocol.CAMERA_POSE, cloud.odom_from_optical),
        ):
            process.publish(topic, PoseStamped(header=odom, pose=messages.pose_message(pose)))
        state = JointState(header=base, name=list(joints), position=list(joints.values()))
        process.publish(protocol.JOINT_STATES, state)
        process.publish(cloud_topic, messages.points_message(odom, cloud.points))

    return follow_resets(process, {}, reset_layout)


def main() -> None:
    run_node("sim_bridge", _serve)


if __name__ == "__main__":
    main()
