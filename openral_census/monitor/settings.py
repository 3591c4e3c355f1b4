"""What the monitor listens to."""

from dataclasses import dataclass

VOXELS = "openral_msgs/msg/OccupancyVoxels"
OCTOMAP = "octomap_msgs/msg/Octomap"
CLOUD = "sensor_msgs/msg/PointCloud2"
DEPTH = "sensor_msgs/msg/Image"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
# The nearer to what the kernel sees, the earlier.
MAP_TYPES = (VOXELS, OCTOMAP, CLOUD, DEPTH)

WORLD_VOXELS = "/openral/world_voxels"
JOINT_STATES = "/joint_states"
FAILURES = "/openral/failure/safety"
ESTOP = "/openral/estop"
SAFETY_STATUS = "/openral/safety_status"
CANDIDATE_ACTION = "/openral/candidate_action"
SAFE_ACTION = "/openral/safe_action"
TF, TF_STATIC, CLOCK = "/tf", "/tf_static", "/clock"

# Besides the map and its CameraInfo.
FIXED_TOPICS = {
    JOINT_STATES: "sensor_msgs/msg/JointState",
    SAFE_ACTION: "openral_msgs/msg/ActionChunk",
    CANDIDATE_ACTION: "openral_msgs/msg/ActionChunk",
    FAILURES: "openral_msgs/msg/FailureTrigger",
    ESTOP: "std_msgs/msg/Empty",
    SAFETY_STATUS: "openral_msgs/msg/SafetyStatus",
    TF: "tf2_msgs/msg/TFMessage",
    TF_STATIC: "tf2_msgs/msg/TFMessage",
    CLOCK: "rosgraph_msgs/msg/Clock",
}
# That a message came is all that is read of these, so their fields may be any version's.
COUNTED_TOPICS = (SAFE_ACTION, CANDIDATE_ACTION, ESTOP)


@dataclass(frozen=True)
class MonitorSettings:
    map_topic: str = WORLD_VOXELS
    camera_info_topic: str = ""
    odom_frame: str = "odom"

    @property
    def info_topic(self) -> str:
        """By ROS's convention, beside the image."""
        return self.camera_info_topic or f"{self.map_topic.rpartition('/')[0]}/camera_info"
