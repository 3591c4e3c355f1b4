"""The names of OpenRAL's nodes whose parameters are read."""

KERNEL = "openral_safety_kernel"
BRIDGE = "openral_octomap_voxel_bridge"
SERVER = "openral_octomap_server"
SELF_FILTER = "openral_robot_self_filter"
NODES = (KERNEL, BRIDGE, SERVER, SELF_FILTER)
