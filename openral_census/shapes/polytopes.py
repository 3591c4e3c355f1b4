"""A link's box, 26-DOP and hull, as an entry of a manifest's `collision_geometry`.

OpenRAL requires the hull to lie in the DOP and the DOP in the box. Each shape is therefore fitted
in the frame that the rounded figures give, and rounded outwards.
"""

from collections.abc import Sequence

import numpy as np
import scipy  # Its submodules load on first use, which spares a plain run half a second.
from transforms3d.euler import euler2mat, mat2euler

from openral_census.geometry.arrays import Floats
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import CORNER_SIGNS
from openral_census.robot.shapes import DOP_AXES
from openral_census.robot.sources.schema import MAX_HULL_VERTICES, GeometryEntry

_BOX_PLACES, _TIGHT_PLACES = 6, 9
# A flat mesh gets this much thickness, since a hull must have a volume.
_MIN_HALF_THICKNESS_M = 1e-5


def fit_polytopes(
    link: str,
    vertices: Floats,
    starts: Sequence[Floats] = (),
    max_vertices: int = MAX_HULL_VERTICES,
) -> GeometryEntry:
    """Fit a box, DOP and hull round `vertices`, which are in the link's frame.

    The box is searched for from the rotations `starts`, or else from one that lies on a hull face.
    """
    vertices = _extreme_points(vertices)
    pose = _small_box_pose(vertices, starts or [_on_a_face(vertices)])
    origin = np.round([*pose.translation, *mat2euler(pose.rotation, "sxyz")], _BOX_PLACES) + 0.0
    in_box = Pose.from_xyz_rpy(origin[:3], origin[3:]).inverse().apply(vertices)

    hull = (
        np.unique(np.round(_hull_within_limit(in_box, max_vertices), _TIGHT_PLACES), axis=0) + 0.0
    )
    along = np.concatenate([in_box, hull]) @ DOP_AXES.T
    lower, upper = (s * _rounded_up((s * along).max(axis=0), _TIGHT_PLACES) for s in (-1, 1))
    half_extents = _rounded_up(np.maximum(-lower, upper)[:3], _BOX_PLACES)
    tight = {"dop_lo_m": lower, "dop_hi_m": upper, "hull_vertices_m": hull}
    return GeometryEntry.model_validate(
        {
            "link_name": link,
            "shape": {"shape": "box", "half_extents_m": half_extents.tolist()},
            "origin_xyz_rpy": origin.tolist(),
            "tight_geometry": {key: values.tolist() for key, values in tight.items()},
        }
    )


def dop_planes(lower_m: Floats, upper_m: Floats) -> Floats:
    """Return a DOP's planes as rows of an outward unit normal n and d; inside, n·x + d <= 0."""
    return np.column_stack([np.vstack([DOP_AXES, -DOP_AXES]), np.hstack([-upper_m, lower_m])])


def corners_of(planes: Floats, inner_point: Floats) -> Floats:
    corners = scipy.spatial.HalfspaceIntersection(planes, inner_point).intersections
    return np.asarray(corners[scipy.spatial.ConvexHull(corners).vertices])


def _extreme_points(vertices: Floats) -> Floats:
    centred = vertices - vertices.mean(axis=0)
    thinnest = np.linalg.eigh(centred.T @ centred)[1][:, 0]
    if np.ptp(centred @ thinnest) < _MIN_HALF_THICKNESS_M:
        vertices = (vertices[:, None] + CORNER_SIGNS * _MIN_HALF_THICKNESS_M).reshape(-1, 3)
    return np.asarray(vertices[scipy.spatial.ConvexHull(vertices).vertices])


def _on_a_face(vertices: Floats) -> Floats:
    # Imported late: deriving a manifest needs no mesh library.
    import trimesh

    return np.asarray(trimesh.bounds.oriented_bounds(vertices)[0][:3, :3].T)


def _small_box_pose(vertices: Floats, starts: Sequence[Floats]) -> Pose:
    def turned(turn: Floats, start: Floats) -> Floats:
        return np.asarray(start @ euler2mat(*turn))

    def log_volume(turn: Floats, start: Floats) -> float:
        return float(np.log(np.ptp(turned(turn, start).T @ vertices.T, axis=1)).sum())

    principal = np.linalg.eigh(np.cov(vertices.T))[1]
    options = {"initial_simplex": np.vstack([np.zeros(3), 0.2 * np.eye(3)])}
    found = [
        (
            scipy.optimize.minimize(
                log_volume, np.zeros(3), (start,), "Nelder-Mead", options=options
            ),
            start,
        )
        for start in (*starts, principal * np.sign(np.linalg.det(principal)))
    ]
    best, start = min(found, key=lambda pair: pair[0].fun)
    rotation = turned(best.x, start)
    along = vertices @ rotation
    return Pose(rotation, rotation @ (along.min(axis=0) + along.max(axis=0)) / 2)


def _hull_within_limit(vertices: Floats, max_vertices: int) -> Floats:
    """Return at most `max_vertices` vertices whose hull holds the given ones.

    Dropping vertices would cut into the mesh. Instead the DOP is cut down by the true hull's own
    planes, the deepest cut first, for as long as the limit allows.
    """
    if len(vertices) <= max_vertices:
        return vertices
    facets = scipy.spatial.ConvexHull(vertices).equations
    along = vertices @ DOP_AXES.T
    planes = dop_planes(along.min(axis=0), along.max(axis=0))
    middle = vertices.mean(axis=0)
    corners = corners_of(planes, middle)
    for _ in range(max_vertices):
        beyond = (facets[:, :3] @ corners.T).max(axis=1) + facets[:, 3]
        planes = np.vstack([planes, facets[beyond.argmax()]])
        if len(cut := corners_of(planes, middle)) > max_vertices:
            break
        corners = cut
    return corners


def _rounded_up(values: Floats, places: int) -> Floats:
    return np.asarray((np.floor(values * 10**places + 1e-3) + 1) / 10**places)
