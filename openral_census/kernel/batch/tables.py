"""A model and a map as plain tables, and the scratch arrays for checking one row of joints."""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from openral_census.base.profile import KernelSettings
from openral_census.geometry.arrays import Floats, Ints
from openral_census.geometry.cell_tree import CellTree, Nodes
from openral_census.geometry.extremes import DIRECTION_BINS, sort_by_direction
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Mesh
from openral_census.kernel.checks.coverage import check_coverage
from openral_census.kernel.checks.joints import usable_range
from openral_census.kernel.checks.self_collision import checked_pairs
from openral_census.kernel.map import Map
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import Joint
from openral_census.robot.shapes import DOP_AXES

Records = NDArray[Any]
SLABS = 3 + len(DOP_AXES)
WIDE = (8, SLABS)
# A batch rounds differently from `judge`. This keeps it from passing a pose that `judge` stops.
_ROUNDING_M = 1e-12

NO_CELLS = Grid(Lattice(Pose(), 1.0, (1, 1, 1)), np.empty(0, np.int64))

_JOINT = [("lower", "f8"), ("upper", "f8"), ("curve_start", "i8"), ("curve_end", "i8")]
_FRAME = [
    *[("parent", "i8"), ("column", "i8"), ("slides", "i8")],
    *[("multiplier", "f8"), ("offset", "f8")],
]
_SHAPE = [
    *[("link", "i8"), ("is_capsule", "i8"), ("is_tight", "i8"), ("has_hull", "i8")],
    *[("must_be_in_grid", "i8"), ("self_reach_m", "f8")],
]


class Tables(NamedTuple):
    """A model and a map as arrays, in the grid's frame.

    The frames are the shapes, the grid, and then each moving joint.
    """

    joints: Records
    curves: Floats
    frames: Records
    mounts: Floats
    """Each frame on its parent, as [frame, 4, 3]: three rows of rotation, then a translation."""
    shapes: Records
    sizes: Floats
    """Each shape's size and the half-extents of the box round it, as [shape, 2, 3]."""
    dop_axes: Floats
    dops: Floats
    hull_vertices: Floats
    hull_starts: Ints
    pairs: Ints
    nodes: Nodes
    coverage: Floats
    """The box that the kernel's grid fills: its rotation's rows, centre and half extents."""
    cell_m: float
    margin_m: float
    self_margin_m: float
    hull_calls: int
    links: int
    is_evidence: bool
    """Whether the map can show that a pose is clear."""


class Room(NamedTuple):
    """The scratch arrays that are written to while one row of joints is checked."""

    rotations: Floats
    centres: Floats
    """The centre of each frame, followed by that of one cell."""
    cell_half: Floats
    axes: Floats
    box_axes: Floats
    wide_axes: Floats
    simplex: Floats
    bounds: Floats
    waiting: Ints
    suspects: Ints


class Plan(NamedTuple):
    """The lengths in a `Room` that depend on the robot and the map. Each device makes its own."""

    frames: int
    levels: int
    suspects: int

    @staticmethod
    def of(tables: Tables, tree: CellTree) -> "Plan":
        return Plan(len(tables.frames) + 1, tree.depth + 1, tables.hull_calls + 1)


def tables_of(
    model: CollisionModel,
    columns: tuple[Joint, ...],
    settings: KernelSettings,
    given: Map,
    tree: CellTree,
    believes_any_joints: bool,
) -> Tables:
    """Build the tables for rows of readings of `columns`, on a map whose cells are in `tree`."""
    lattice = (given.grid or NO_CELLS).lattice
    covered = given.robot_lattice or lattice
    # Where no link moves, the grid reaches the robot in every pose or in none.
    is_unreached = not model.moving_links and bool(check_coverage(model, {}, covered).outside)
    frames, mounts = _frames(model, columns, lattice.grid_from_base)
    vertices, starts = _hulls(model)
    dops = np.zeros((len(model.shapes), 2, len(DOP_AXES)))
    dops[model.dops[0]] = model.dops[1]
    half = covered.extent_m / 2
    middle = lattice.grid_from_base @ covered.base_from_grid @ Pose(translation=half)
    return Tables(
        joints=_joints(columns, () if believes_any_joints else model.joints),
        curves=np.array([pair for joint in columns for pair in joint.curve]).reshape(-1, 2),
        frames=frames,
        mounts=mounts,
        shapes=_shapes(model, settings),
        sizes=np.stack([model.sizes, model.half_extents], axis=1),
        dop_axes=DOP_AXES,
        dops=dops,
        hull_vertices=vertices,
        hull_starts=starts,
        pairs=np.empty((0, 2), np.int64) if model.allowed_pairs is None else checked_pairs(model),
        nodes=tree.nodes,
        coverage=np.ascontiguousarray([*middle.rotation, middle.translation, half]),
        cell_m=float(lattice.resolution_m),
        margin_m=settings.margin_m + _ROUNDING_M,
        self_margin_m=model.self_margin_m + _ROUNDING_M,
        hull_calls=min(settings.hull_calls, len(tree.nodes) * len(model.shapes)),
        links=len(model.links),
        is_evidence=not (given.doubt or is_unreached),
    )


def _joints(columns: tuple[Joint, ...], limited: tuple[Joint, ...]) -> Records:
    rows = []
    end = 0
    for joint in columns:
        limits = joint.limits if joint in limited else None
        rows.append(
            (*usable_range(limits, slides=joint.slides), end, end := end + len(joint.curve))
        )
    return np.array(rows, _JOINT)


def _frames(
    model: CollisionModel, columns: tuple[Joint, ...], grid_from_base: Pose
) -> tuple[Records, Floats]:
    """Return the frames and their mounts.

    Fixed joints are merged away, and each moving joint's frame is turned so that its axis is z.
    """
    count = len(model.shapes)
    rows, mounts = [(-1, -1, False, 0.0, 0.0)], [Pose()]
    # For the base and then each link: the frame that it is fixed to, and its pose there.
    fixed_to = [(count, grid_from_base)]
    for frame in model.kinematics.frames(columns):
        parent, pose = fixed_to[frame.parent + 1]
        pose = pose @ frame.parent_from_frame
        if frame.axis is not None:
            link_from_joint = _with_z_along(frame.axis)
            pose = pose @ link_from_joint
            if frame.column < 0:
                step = (0.0, 0.0, frame.offset)
                still = (step, (0, 0, 0)) if frame.slides else ((0, 0, 0), step)
                pose = pose @ Pose.from_xyz_rpy(*still)
            else:
                rows.append((parent, frame.column, frame.slides, frame.multiplier, frame.offset))
                mounts.append(pose)
                parent, pose = count + len(rows) - 1, Pose()
            pose = pose @ link_from_joint.inverse()
        fixed_to.append((parent, pose))
    links = list(model.kinematics.links)
    held = [fixed_to[links.index(each.link) + 1] for each in model.shapes]
    rows = [(parent, -1, False, 0.0, 0.0) for parent, _ in held] + rows
    mounts = [
        on @ s.link_from_shape for (_, on), s in zip(held, model.shapes, strict=True)
    ] + mounts
    return np.array(rows, _FRAME), np.array([[*each.rotation, each.translation] for each in mounts])


def _with_z_along(axis: Floats) -> Pose:
    across = np.cross(np.eye(3)[np.abs(axis).argmin()], axis)
    across /= np.linalg.norm(across)
    return Pose(np.column_stack([across, np.cross(axis, across), axis]))


def _shapes(model: CollisionModel, settings: KernelSettings) -> Records:
    rows = []
    margin_m = max(model.self_margin_m, 0.0) + _ROUNDING_M
    for each, link in zip(model.shapes, model.shape_links, strict=True):
        is_capsule = each.shape.kind == Kind.CAPSULE
        # A box's gap is only a bound, so anything in the box grown by the margin may trip it.
        reach_m = math.hypot(*each.half_extents_m + margin_m)
        rows.append(
            (
                link,
                is_capsule,
                bool(each.tight and settings.tight_geometry),
                bool(each.tight and each.tight.hull),
                each.link in model.moving_links,
                each.half_extents_m[2] + margin_m if is_capsule else reach_m,
            )
        )
    return np.array(rows, _SHAPE)


def _hulls(model: CollisionModel) -> tuple[Floats, Ints]:
    vertices = np.empty((0, 3))
    starts = np.zeros((len(model.shapes), DIRECTION_BINS + 1), np.int64)
    for number, each in enumerate(model.shapes):
        if each.tight and each.tight.hull:
            own, own_starts = _sorted_hull(each.tight.hull)
            starts[number] = own_starts + len(vertices)
            vertices = np.concatenate([vertices, own])
    return vertices, starts


@lru_cache(maxsize=64)
def _sorted_hull(hull: Mesh) -> tuple[Floats, Ints]:
    return sort_by_direction(hull.vertices)
