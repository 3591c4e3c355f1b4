"""Turns a model, a grid and the kernel's rules into the engine's tables."""

import math
from functools import lru_cache

import numpy as np

from openral_census.geometry.arrays import Floats, Ints, Vector, as_vector
from openral_census.geometry.cell_tree import CellTree
from openral_census.geometry.extremes import DIRECTION_BINS, sort_by_direction
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Mesh
from openral_census.kernel.engine.tables import FRAME, JOINT, SHAPE, Records, ScratchSizes, Tables
from openral_census.kernel.joints import usable_readings
from openral_census.kernel.rules import Rules
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import Joint
from openral_census.robot.shapes import DOP_AXES

NO_CELLS = Grid(Lattice(Pose(), 1.0, (1, 1, 1)), np.empty(0, np.int64))
_NO_COVERAGE = np.zeros((5, 3))


def tables_of(
    model: CollisionModel,
    columns: tuple[Joint, ...] | None,
    rules: Rules,
    lattice: Lattice,
    tree: CellTree,
    extra_margin_m: float = 0.0,
) -> tuple[Tables, ScratchSizes]:
    """Return the tables for rows of readings of `columns`, which are by default `model.joints`.

    For a model with payloads, the margins and pairs are those of the payloads.
    """
    own = _model_tables(model, columns, rules.tight_geometry)
    margins_m = (rules.margin_m, model.self_margin_m)
    margin_m, self_margin_m = (rules.payload_margin_m,) * 2 if model.payloads else margins_m
    hull_calls = min(rules.hull_calls, len(tree.nodes) * len(model.shapes))
    cell_half_m, cell_radius_m = rules.cell_as_taken(float(lattice.resolution_m))
    tables = Tables(
        *own,
        nodes=tree.nodes,
        grid_from_base=lattice.grid_from_base.rows,
        coverage=_NO_COVERAGE,
        cell_m=float(lattice.resolution_m),
        cell_half_m=cell_half_m,
        cell_radius_m=cell_radius_m,
        is_evidence=True,
        margin_m=margin_m + extra_margin_m,
        self_margin_m=float(self_margin_m + extra_margin_m),
        hull_calls=hull_calls,
    )
    return tables, ScratchSizes(len(tables.frames) + 1, tree.most_waiting + 1, hull_calls + 1)


@lru_cache(maxsize=4)
def coverage_of(covered: Lattice, lattice: Lattice) -> Floats:
    """Return `Tables.coverage`: the box that `covered` fills, in the frame of `lattice`."""
    half = covered.extent_m / 2
    middle = Pose(translation=half)
    if covered is not lattice:
        middle = lattice.grid_from_base @ covered.base_from_grid @ middle
    return np.concatenate([middle.rows, half[None]])


def with_limits(tables: Tables, model: CollisionModel, columns: tuple[Joint, ...]) -> Tables:
    """Return tables that refuse a reading beyond the limits of a joint that moves a shape."""
    return tables._replace(joints=_joints(columns, model.joints))


@lru_cache(maxsize=64)
def _model_tables(
    model: CollisionModel, columns: tuple[Joint, ...] | None, uses_tight_geometry: bool
) -> tuple[
    Records, Floats, Records, Floats, Records, Floats, Floats, Floats, Floats, Ints, Ints, int
]:
    """Return the first fields of `Tables`, which depend on no map."""
    columns = model.joints if columns is None else columns
    dops = np.zeros((len(model.shapes), 2, len(DOP_AXES)))
    dops[model.dops[0]] = model.dops[1]
    return (
        _joints(columns, ()),
        np.array([pair for joint in columns for pair in joint.curve], float).reshape(-1, 2),
        *_frames(model, columns),
        _shapes(model, uses_tight_geometry),
        np.stack([model.sizes, model.half_extents], axis=1),
        DOP_AXES,
        dops,
        *_hulls(model),
        model.checked_pairs,
        len(model.links),
    )


def _joints(columns: tuple[Joint, ...], limited: tuple[Joint, ...]) -> Records:
    rows = []
    end = 0
    for joint in columns:
        usable = usable_readings(joint) if joint in limited else (-np.inf, np.inf)
        rows.append((*usable, end, end := end + len(joint.curve)))
    return np.array(rows, JOINT)


def _frames(model: CollisionModel, columns: tuple[Joint, ...]) -> tuple[Records, Floats]:
    """Return the frames and their mounts.

    Fixed joints are merged away, and each moving joint's frame is turned so that its axis is z.
    """
    count = len(model.shapes)
    rows, mounts = [(-1, -1, False, 0.0, 0.0)], [Pose()]
    # For the base and then each link: the frame that it is fixed to, and its pose there.
    fixed_to = [(count, Pose())]
    for frame in model.kinematics.frames(columns):
        parent, pose = fixed_to[frame.parent + 1]
        pose = pose @ frame.parent_from_frame
        if frame.axis is not None:
            link_from_joint = _with_z_along(as_vector(frame.axis))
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
    return np.array(rows, FRAME), np.array([[*each.rotation, each.translation] for each in mounts])


@lru_cache(maxsize=256)
def _with_z_along(axis: Vector) -> Pose:
    """Return a rotation whose z is `axis`.

    It is cached, since a model with a payload is lowered anew at every step.
    """
    across = np.cross(np.eye(3)[np.abs(axis).argmin()], axis)
    across /= np.linalg.norm(across)
    return Pose(np.column_stack([across, np.cross(axis, across), axis]))


def _shapes(model: CollisionModel, uses_tight_geometry: bool) -> Records:
    rows = []
    for each, link in zip(model.shapes, model.shape_links, strict=True):
        is_capsule = each.shape.kind == Kind.CAPSULE
        is_carried = each.link in model.payloads
        rows.append(
            (
                link,
                is_capsule,
                bool(each.tight and (uses_tight_geometry or is_carried)),
                bool(each.tight and each.tight.hull),
                is_carried,
                each.link in model.moving_links,
                each.half_extents_m[2] if is_capsule else math.hypot(*each.half_extents_m),
            )
        )
    return np.array(rows, SHAPE)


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
