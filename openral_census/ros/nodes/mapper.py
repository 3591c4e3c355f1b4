"""`mapper`: builds the octree and grid from each reset's cloud, and saves the capture."""

from pathlib import Path
from typing import Any

from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String

from openral_census.base.errors import InputError
from openral_census.base.files.writing import DEFAULT_PARENT, write_atomically
from openral_census.mapping.mapper import map_cloud
from openral_census.records.grid_file import PlainLattice
from openral_census.ros import names, protocol
from openral_census.ros.nodes import messages
from openral_census.ros.nodes.inbox import as_string, follow_resets
from openral_census.ros.nodes.process import NodeProcess, run_node
from openral_census.ros.nodes.raw import installed_type


def _serve(process: NodeProcess) -> int:
    setup = process.setup
    voxels_topic = process.parameters["voxels_topic"]
    cloud_topic = process.parameters["cloud_topic"]
    out = Path(process.parameters["out"] or DEFAULT_PARENT).resolve()
    process.advertise(PointCloud2, names.GRID)
    process.advertise(String, names.GRID_INFO)
    if voxels := installed_type("openral_msgs", "OccupancyVoxels"):
        process.advertise(voxels, voxels_topic)

    def map_layout(reset: protocol.Reset, inputs: dict[str, Any]) -> None:
        # Anyone on the network can send a reset, so its path is not taken on trust.
        if not reset.capture or not reset.capture.parent.resolve().is_relative_to(out):
            raise InputError(f"mapper: the capture {reset.capture} is not under out ({out})")
        cloud = messages.read_cloud(
            inputs[cloud_topic], inputs[names.CAMERA_POSE], inputs[names.CAMERAS]
        )
        odom_from_base = messages.read_pose(inputs[names.BASE_POSE])
        live = map_cloud(cloud, odom_from_base, setup.profile)
        assert live.grid and live.capture
        write_atomically(reset.capture.with_suffix(".bt"), live.capture)

        base = messages.header(reset.stamp, setup.robot.base_frame)
        # OpenRAL's message cannot say "unknown", and would read an empty map as free space.
        if voxels and len(live.grid.occupied):
            process.publish(voxels_topic, messages.voxels_message(voxels, base, live.grid))
        process.publish(names.GRID, messages.grid_message(base, live.grid))
        evidence = protocol.Evidence(live.cloud_points, live.occupied_leaves, live.problem)
        borderline = live.borderline().occupied.tolist() if live.borderline else []
        info = protocol.GridInfo(
            reset.stamp, PlainLattice.of(live.grid.lattice), evidence, borderline
        )
        process.publish(names.GRID_INFO, as_string(info))

    inputs = {names.BASE_POSE: PoseStamped, names.CAMERAS: protocol.Cameras}
    inputs |= {cloud_topic: PointCloud2, names.CAMERA_POSE: PoseStamped}
    return follow_resets(process, inputs, map_layout)


def main() -> None:
    run_node("mapper", _serve)


if __name__ == "__main__":
    main()
