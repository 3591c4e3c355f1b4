"""Writing a setting as files, and as the changes to make in OpenRAL."""

import math
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import quoteattr

import numpy as np

from openral_census.base.errors import InputError
from openral_census.base.files.writing import refuse_to_replace, sole_writer, write_atomically
from openral_census.base.files.yaml_file import read_document
from openral_census.census.setup import Setup
from openral_census.comparisons.cameras import CameraChanges
from openral_census.comparisons.settings import (
    Setting,
    ShapeChanges,
    name_of,
    split,
    without_its_hull,
)
from openral_census.geometry.pose import Pose
from openral_census.profile import with_overrides
from openral_census.shapes.rewriting import Document, as_written, as_yaml, with_shapes

ROBOT, PROFILE = "robot.yaml", "profile.yaml"
_SETTABLE = ("map.resolution_m", "kernel.margin_m")
# OpenRAL's launch ignores a larger cell, and its bridge publishes no larger grid.
_LARGEST_CELL_M, _MOST_CELLS = 0.5, 4_000_000
_SCENE_FROM_OPTICAL = Pose.from_xyz_rpy((0, 0, 0), (math.pi, 0, 0))


def why_not_deployable(setting: Setting) -> str | None:
    """Return why OpenRAL cannot be given this setting, or None."""
    given, profile = setting.variants.setup, setting.setup.profile
    for key in (*split(setting.changes)[1], "kernel.tight_geometry"):
        section, _, name = key.partition(".")
        values = [getattr(getattr(each, section), name, None) for each in (given.profile, profile)]
        if key not in _SETTABLE and values[0] != values[1]:
            return f"OpenRAL has no setting for {key}"
    is_resized = profile.map.resolution_m != given.cell_m
    cells = [p.bridge.most_cells(p.map.resolution_m) for p in (given.profile, profile)]
    if cells[1] > max(cells[0], _MOST_CELLS) or (
        is_resized and setting.setup.cell_m > _LARGEST_CELL_M
    ):
        return f"OpenRAL takes cells up to {_LARGEST_CELL_M:g} m, and up to {_MOST_CELLS:,} of them"
    if is_resized and profile.bridge.rule != "lattice":
        return "this stack's cell size is fixed in its launch file"
    if given.robot.model_source == "mjcf" and any(k.startswith("shapes.") for k in setting.changes):
        return "OpenRAL takes this robot's shapes from its assets.mjcf"
    return None


def require_writable(folder: Path, setup: Setup, *, overwrite: bool) -> None:
    if setup.parameters:
        raise InputError(
            "--write edits a manifest and a profile; give --robot and --profile in place of "
            "--kernel-params"
        )
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--write {folder}: is no folder")
    for name, source in ((ROBOT, setup.robot.source), (PROFILE, setup.profile.source)):
        if (folder / name).resolve() == source.resolve():
            raise InputError(f"{folder / name}: is an input; choose another folder")
        refuse_to_replace(folder / name, overwrite=overwrite)


def write_proposal(folder: Path, setting: Setting, *, overwrite: bool) -> None:
    profile = setting.setup.profile
    has_a_camera = profile.sensor.camera or setting.variants.setup.profile.sensor.camera
    camera = {"sensor.camera": profile.sensor.camera} if has_a_camera else {}
    header = f"# From openral-census tune: {name_of(setting.changes)}\n"
    files = {
        ROBOT: _manifest(setting),
        PROFILE: with_overrides(read_document(profile.source), {**profile.overrides, **camera}),
    }
    for name, content in {name: as_yaml(header, each) for name, each in files.items()}.items():
        with sole_writer(folder / name, overwrite=overwrite):
            write_atomically(folder / name, content)


def changes_to_openral(setting: Setting) -> Iterator[str]:
    given, chosen = setting.variants.setup, setting.setup
    own, _ = split(setting.changes)
    if own.shapes != ShapeChanges():
        yield f"In the robot's manifest, take `collision_geometry` from {ROBOT}."
    if own.camera != CameraChanges() and (sensor := chosen.sensor):
        yield f"In the robot's manifest, take the sensor {sensor.name} from {ROBOT}."
        if (own.camera.position_m or own.camera.target_m) and (mount := sensor.on_body):
            pose, lens = mount.parent_from_optical @ _SCENE_FROM_OPTICAL, sensor.lens
            position, turn = (
                " ".join(f"{v + 0.0:.6g}" for v in each.round(6))
                for each in (pose.translation, np.array(pose.quaternion_wxyz))
            )
            fov_deg = math.degrees(2 * math.atan(lens.height / 2 / lens.fy))
            yield (
                "OpenRAL's simulation casts depth only from a camera of the scene, so put this in "
                f'the body {quoteattr(mount.parent)}: <camera name="{sensor.camera}" '
                f'pos="{position}" quat="{turn}" fovy="{fov_deg:.4g}"/>'
            )
            yield "On a real robot, mount the camera there, and calibrate it."
    if chosen.cell_m != given.cell_m:
        yield f"Before `openral deploy`: export OPENRAL_OCTOMAP_RESOLUTION_M={chosen.cell_m:g}"
    if (margin_m := chosen.profile.kernel.margin_m) != given.profile.kernel.margin_m:
        yield (
            f"Set the kernel's parameter world_voxel_margin_m to {margin_m:g}. "
            "deploy_e2e.launch.py gives it, and has no argument for it."
        )
    if margin_m < given.profile.kernel.margin_m:
        yield "A real robot's margin also covers errors of calibration, which no scene has."


def _manifest(setting: Setting) -> Document:
    variants, (own, _) = setting.variants, split(setting.changes)
    robot = variants.setup.robot
    document = with_shapes(as_written(robot), robot, *variants.entries(own.shapes), is_moved=True)
    if own.shapes.hulls is False:
        document["collision_geometry"] = list(map(without_its_hull, document["collision_geometry"]))
    if own.camera != CameraChanges():
        entry = variants.mounting.changed(own.camera)[1]
        sensors = list(document.get("sensors") or ())
        at = next(
            (n for n, s in enumerate(sensors) if s.get("name") == entry["name"]), len(sensors)
        )
        old = sensors[at] if sensors[at:] else {}
        outdated = ["fov_h_deg", "fov_v_deg"]
        outdated += ["shares_mount_with", "sim_camera_name", "sim_placement"] * (
            "parent_frame" in entry
        )
        merged = {
            k: (old.get(k) or {}) | entry[k] for k in ("metadata", "intrinsics") if k in entry
        }
        sensors[at : at + 1] = [
            {k: v for k, v in old.items() if k not in outdated} | entry | merged
        ]
        if "parent_frame" in entry and "static_transform_calibrated" in old:
            sensors[at]["static_transform_calibrated"] = False
        document["sensors"] = sensors
    return document
