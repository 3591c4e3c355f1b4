"""A round's `<collision|estop>_NN.npz`: the grid that the kernel saw, and what was carried."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from openral_census.base.errors import InputError, describe
from openral_census.census.setup import Setup
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.openral.messages.voxels import decode_voxels
from openral_census.profile import MAX_GRID_CELLS, LatticeBridge

_SAME_PLACE_M = 1e-6


@dataclass(frozen=True, eq=False, kw_only=True)
class StopSnapshot:
    file: Path
    along_base: Grid
    """The grid, assuming its cells follow the base's axes. The file holds no orientation."""
    odom_from_base: Pose | None
    attached_objects: list[dict[str, Any]]
    """`attached_objects_json`, parsed."""
    place_declaration: dict[str, Any] | None

    def readings(self, setup: Setup, odom_from_base: Pose | None) -> list[Grid]:
        """Return the grid in each possible orientation, likeliest first, or none if unknown."""
        lattice = self.along_base.lattice
        bridge = setup.profile.bridge
        origin = lattice.base_from_grid.translation
        # OpenRAL's base-aligned grid is centred on the base; a lattice-aligned one is on odom's.
        is_along_base = np.abs(origin + lattice.extent_m / 2)[:2].max() <= _SAME_PLACE_M or (
            not isinstance(bridge, LatticeBridge)
            and np.abs(origin - bridge.origin_m).max() <= _SAME_PLACE_M
        )
        if (base := self.odom_from_base or odom_from_base) is None:
            is_fixed = not setup.model.kinematics.base_joints
            return [self.along_base] if is_along_base or is_fixed else []
        turned = replace(lattice, base_from_grid=Pose(base.rotation.T, origin))
        along_odom = Grid(turned, self.along_base.occupied)
        return [self.along_base, along_odom] if is_along_base else [along_odom, self.along_base]


def read_snapshot(file: Path, base_frame: str | None) -> StopSnapshot:
    try:
        with ZipFile(file) as archive:
            if sum(each.file_size for each in archive.infolist()) > 2 * MAX_GRID_CELLS:
                raise InputError(f"holds more than a grid of {MAX_GRID_CELLS:,} cells")
        with np.load(file, allow_pickle=False) as arrays:
            if "grid_occupancy" not in arrays:
                raise InputError("holds no grid; the round's monitor had received none")
            return StopSnapshot(
                file=file,
                along_base=_grid(arrays, base_frame),
                odom_from_base=_base_pose(_parsed(arrays, "tf_json") or {}, base_frame or ""),
                attached_objects=list(_parsed(arrays, "attached_objects_json") or ()),
                place_declaration=_parsed(arrays, "place_declaration_json"),
            )
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    except OSError as error:
        raise InputError(f"{file}: {error.strerror or error}") from error
    except (
        *(BadZipFile, zlib.error, EOFError, MemoryError, RecursionError),
        *(KeyError, ValueError, TypeError, AttributeError, OverflowError),
    ) as error:
        raise InputError(f"{file}: is no grid snapshot: {describe(error)}") from error


def cell_m_of(file: Path) -> float:
    return read_snapshot(file, None).along_base.lattice.resolution_m


def _parsed(arrays: Mapping[str, Any], key: str) -> Any:
    return json.loads(arrays[key].item()) if key in arrays else None


def _grid(arrays: Mapping[str, Any], base_frame: str | None) -> Grid:
    """Decode the grid through the message it was saved from, so the kernel's checks apply."""
    (x, y, z), (size_x, size_y, size_z) = arrays["grid_origin"], arrays["grid_dims"]
    if min(size_x, size_y, size_z) < 1:
        raise InputError("grid_dims: each must be 1 or more")
    message = SimpleNamespace(
        header=SimpleNamespace(frame_id=arrays.get("grid_frame_id", "")),
        origin=SimpleNamespace(x=x, y=y, z=z),
        resolution=arrays["grid_resolution"].item(),
        size_x=size_x,
        size_y=size_y,
        size_z=size_z,
        occupancy=np.ravel(arrays["grid_occupancy"] != 0),
    )
    return decode_voxels(message, base_frame, MAX_GRID_CELLS)


def _base_pose(transforms: dict[str, Any], base_frame: str) -> Pose | None:
    """Return the base's pose in odom, through any link whose pose is given in both frames."""
    known = {key: _pose(value) for key, value in transforms.items() if value.get("ok")}
    in_odom = {key.removeprefix("odom<-"): known[key] for key in known if key.startswith("odom<-")}
    known[f"{base_frame}<-{base_frame}"] = Pose()
    # Link 0 is best, since it does not move between the two look-ups.
    for link in sorted(in_odom, key=lambda link: (not link.endswith("0"), link)):
        if base_from_link := known.get(f"{base_frame}<-{link}"):
            return in_odom[link] @ base_from_link.inverse()
    # OpenRAL's arm stands at the base frame's origin.
    return next((pose for link, pose in in_odom.items() if link.endswith("link0")), None)


def _pose(transform: dict[str, Any]) -> Pose:
    x, y, z, w = map(float, transform["rotation_xyzw"])
    pose = Pose.from_quaternion(np.reshape(transform["translation"], 3), (w, x, y, z))
    if not (np.isfinite(pose.rotation).all() and np.isfinite(pose.translation).all()):
        raise InputError("tf_json: a transform is not finite")
    return pose
