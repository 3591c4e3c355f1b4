"""The topics that the monitor listens to."""

import re
from collections.abc import Collection
from dataclasses import dataclass

VOXELS = "openral_msgs/msg/OccupancyVoxels"
OCTOMAP = "octomap_msgs/msg/Octomap"
CLOUD = "sensor_msgs/msg/PointCloud2"
DEPTH = "sensor_msgs/msg/Image"
COMPRESSED_DEPTH = "sensor_msgs/msg/CompressedImage"
IMAGES = (DEPTH, COMPRESSED_DEPTH)
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
JOINT_STATE = "sensor_msgs/msg/JointState"
# In order of preference: the closest to what the kernel sees comes first.
MAP_TYPES = (VOXELS, OCTOMAP, CLOUD, *IMAGES)

WORLD_VOXELS = "/openral/world_voxels"
PEER_VOXELS = "/openral/peer_voxels"
JOINT_STATES = "/joint_states"
FAILURES = "/openral/failure/safety"
ESTOP = "/openral/estop"
SAFETY_STATUS = "/openral/safety_status"
CANDIDATE_ACTION = "/openral/candidate_action"
SAFE_ACTION = "/openral/safe_action"
ATTACHMENTS = "/openral/attachment_state"
WORLD_STATE = "/openral/world_state_fast"
TF = "/tf"
TF_STATIC = "/tf_static"
CLOCK = "/clock"

_HAL_JOINT_STATES = re.compile(r"(/\w+)*/openral_hal_\w+/joint_states")

# The topics that are always read, besides the joints, the map and its CameraInfo.
FIXED_TOPICS = {
    SAFE_ACTION: "openral_msgs/msg/ActionChunk",
    CANDIDATE_ACTION: "openral_msgs/msg/ActionChunk",
    FAILURES: "openral_msgs/msg/FailureTrigger",
    ESTOP: "std_msgs/msg/Empty",
    SAFETY_STATUS: "openral_msgs/msg/SafetyStatus",
    ATTACHMENTS: "openral_msgs/msg/AttachmentState",
    WORLD_STATE: "openral_msgs/msg/WorldStateStamped",
    PEER_VOXELS: VOXELS,
    TF: "tf2_msgs/msg/TFMessage",
    TF_STATIC: "tf2_msgs/msg/TFMessage",
    CLOCK: "rosgraph_msgs/msg/Clock",
}
CARRIED_TOPICS = (WORLD_STATE, ATTACHMENTS)
# Few of these messages are ever read, so each is passed on as a function that decodes it.
UNREAD_TOPICS = (SAFE_ACTION, CANDIDATE_ACTION, ESTOP)


@dataclass(frozen=True)
class MonitorSettings:
    map_topic: str = WORLD_VOXELS
    camera_info_topic: str = ""
    odom_frame: str = ""
    """The fixed frame. Empty means the one that the deployment maps in, or else `odom`."""
    joint_topic: str = ""

    @property
    def info_topic(self) -> str:
        """The CameraInfo topic: as given, or else beside the image, by ROS's convention."""
        image = re.sub("/compressed(Depth)?$", "", self.map_topic)
        return self.camera_info_topic or f"{image.rpartition('/')[0]}/camera_info"

    def joint_topics(self, published: Collection[str], robot: str) -> list[str]:
        """Return the joint topics to listen to. On a real arm the kernel reads its HAL's own."""
        if self.joint_topic:
            return [self.joint_topic]
        of_hals = [topic for topic in published if _HAL_JOINT_STATES.fullmatch(topic)]
        own = [topic for topic in of_hals if f"/openral_hal_{robot}/" in topic] or of_hals
        return [JOINT_STATES, *own] if len(own) == 1 else [JOINT_STATES]
