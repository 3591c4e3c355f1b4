"""A manifest's depth sensors, and where each is mounted."""

from collections.abc import Sequence

from openral_census.base.errors import InputError, unknown_name
from openral_census.geometry.pose import Pose
from openral_census.robot.sensors import BODY_FROM_OPTICAL, Lens, Mount, Sensor, looking_at
from openral_census.robot.sources.schema import DepthSensorEntry, Manifest, OtherSensorEntry


def sensors_of(manifest: Manifest, warnings: list[str]) -> tuple[Sensor, ...]:
    entries = manifest.sensors or ()
    sensors = []
    for number, entry in enumerate(entries):
        if isinstance(entry, DepthSensorEntry) and entry.intrinsics:
            sensors.append(sensor_of(entry, Lens(**entry.intrinsics.model_dump()), entries))
        elif isinstance(entry, DepthSensorEntry):
            warnings.append(f"sensors[{number}].intrinsics: missing, so {entry.name} feeds no map")
    return tuple(sensors)


def sensor_of(
    entry: DepthSensorEntry, lens: Lens, every: Sequence[OtherSensorEntry] = ()
) -> Sensor:
    on_body = None
    if placed := entry.sim_placement:
        pose = looking_at(placed.pos, placed.target, placed.up)
        on_body = Mount(placed.parent_body or "world", pose)
    on_link = _on_link(_mount_owner(entry, every))
    gets_a_child_frame = on_link is not None and not _is_optical(entry)
    return Sensor(
        name=entry.name,
        frame_id=entry.frame_id,
        optical_frame=entry.frame_id + "_optical_frame" * gets_a_child_frame,
        lens=lens,
        range_m=entry.range_m,
        camera=entry.metadata.mjcf_camera or entry.sim_camera_name or entry.name,
        on_body=on_body,
        on_link=on_link,
    )


def _mount_owner(entry: DepthSensorEntry, every: Sequence[OtherSensorEntry]) -> OtherSensorEntry:
    if entry.static_transform_xyz_rpy or entry.shares_mount_with is None:
        return entry
    named = {str(other.name): other for other in every}
    if entry.shares_mount_with not in named:
        problem = unknown_name("sensor", entry.shares_mount_with, named)
        raise InputError(f"sensors: {entry.name}: shares_mount_with: {problem}")
    return named[entry.shares_mount_with]


def _on_link(entry: OtherSensorEntry) -> Mount | None:
    if entry.parent_frame is None or (origin := entry.static_transform_xyz_rpy) is None:
        return None
    pose = Pose.from_xyz_rpy(origin[:3], origin[3:])
    return Mount(entry.parent_frame, pose if _is_optical(entry) else pose @ BODY_FROM_OPTICAL)


def _is_optical(entry: OtherSensorEntry) -> bool:
    return "optical" in str(entry.frame_id)
