"""Converts the package's values to standard ROS messages, and back."""

import array
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, PoseStamped, Quaternion, TransformStamped, Vector3
from geometry_msgs.msg import Pose as PoseMessage
from numpy.typing import NDArray
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Floats
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.mapping.cloud import Cloud
from openral_census.ros.protocol import Cameras, Stamp

# Every field of the clouds that our nodes exchange is four bytes wide.
_POINT_FIELDS = {"x": PointField.FLOAT32, "y": PointField.FLOAT32, "z": PointField.FLOAT32}
_CELL_FIELDS = {**_POINT_FIELDS, "index": PointField.UINT32}


def header(stamp: Stamp, frame: str) -> Header:
    return Header(stamp=Time(sec=stamp[0], nanosec=stamp[1]), frame_id=frame)


def point(xyz: Floats) -> Point:
    x, y, z = xyz.tolist()
    return Point(x=x, y=y, z=z)


def vector(xyz: Floats) -> Vector3:
    x, y, z = xyz.tolist()
    return Vector3(x=x, y=y, z=z)


def quaternion(pose: Pose) -> Quaternion:
    w, x, y, z = pose.quaternion_wxyz
    return Quaternion(x=x, y=y, z=z, w=w)


def pose_message(pose: Pose) -> PoseMessage:
    return PoseMessage(position=point(pose.translation), orientation=quaternion(pose))


def read_pose(message: PoseStamped) -> Pose:
    at, turn = message.pose.position, message.pose.orientation
    return Pose.from_quaternion((at.x, at.y, at.z), (turn.w, turn.x, turn.y, turn.z))


def transform_message(parent: Header, child: str, parent_from_child: Pose) -> TransformStamped:
    message = TransformStamped(header=parent, child_frame_id=child)
    message.transform.translation = vector(parent_from_child.translation)
    message.transform.rotation = quaternion(parent_from_child)
    return message


def points_message(stamped: Header, points: NDArray[np.float32]) -> PointCloud2:
    return _cloud(stamped, _POINT_FIELDS, points.astype("<f4"))


def read_points(message: PointCloud2) -> NDArray[np.float32]:
    return np.frombuffer(message.data, "<f4").reshape(-1, len(_POINT_FIELDS))


def read_cloud(points: PointCloud2, pose: PoseStamped, cameras: Cameras) -> Cloud | None:
    """Return the cloud that `sim_bridge` sent in these three messages, or None with no camera."""
    for name, range_m in cameras.ranges_m:
        return Cloud(read_points(points), read_pose(pose), range_m, name)
    return None


def grid_message(stamped: Header, grid: Grid) -> PointCloud2:
    """Return a cloud of the occupied cells: centres for RViz, and exact indices for the nodes."""
    centres = grid.lattice.centres_in_base(grid.occupied).astype("<f4").view("<u4")
    return _cloud(stamped, _CELL_FIELDS, np.column_stack([centres, grid.occupied.astype("<u4")]))


def read_grid(message: PointCloud2, lattice: Lattice) -> Grid:
    rows = np.frombuffer(message.data, "<u4").reshape(-1, len(_CELL_FIELDS))
    return Grid(lattice, rows[:, -1].astype(np.int64))


def voxels_message(kind: Any, stamped: Header, grid: Grid) -> Any:
    """Return the grid as `openral_msgs/OccupancyVoxels`, in whichever form is installed."""
    lattice = grid.lattice
    occupancy = lattice.empty_occupancy()
    occupancy.flat[grid.occupied] = True
    if not hasattr(kind, "orientation") and not np.allclose(
        lattice.base_from_grid.rotation, np.eye(3)
    ):
        raise InputError(
            "the installed OccupancyVoxels has no orientation, which this profile's grid needs"
        )
    message = kind(header=stamped, origin=point(lattice.base_from_grid.translation))
    message.resolution = lattice.resolution_m
    message.size_x, message.size_y, message.size_z = lattice.size
    message.occupancy = array.array("B", occupancy.tobytes())
    if hasattr(message, "orientation"):
        message.orientation = quaternion(lattice.base_from_grid)
    if hasattr(message, "source_stamp"):
        message.source_stamp = stamped.stamp
    return message


def _cloud(stamped: Header, fields: dict[str, int], rows: NDArray[Any]) -> PointCloud2:
    return PointCloud2(
        header=stamped,
        height=1,
        width=len(rows),
        fields=[
            PointField(name=name, offset=4 * position, datatype=datatype, count=1)
            for position, (name, datatype) in enumerate(fields.items())
        ],
        point_step=4 * len(fields),
        row_step=rows.nbytes,
        # From a list or an ndarray this field takes over a hundred times as long to fill.
        data=array.array("B", rows.tobytes()),
        is_dense=True,
    )
