"""A link's collision geometry as triangles, and the voxels that they enclose."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import trimesh
from scipy import ndimage
from scipy.spatial import ConvexHull

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Floats, Ints, Mask
from openral_census.geometry.pose import Pose
from openral_census.geometry.sampling import sample_surface
from openral_census.geometry.shapes import CORNER_SIGNS, Kind, Mesh, Shape
from openral_census.geometry.surface import Surface
from openral_census.robot.sources.mesh_files import is_open

MAX_VOXELS = 40_000_000
_SAMPLES_PER_VOXEL = 4
_LAYERS_AT_ONCE = 16
_CYLINDER_SIDES = 64


@dataclass(frozen=True, eq=False)
class GeomSolid:
    """One geom. In the link's frame, voxel i starts at `(corner + i) * voxel_m`."""

    mesh: Mesh
    surface: Surface
    voxel_m: float
    corner: Ints
    filled: Mask
    """Every voxel that holds a point of the part."""
    interior: Mask
    """The filled voxels that hold no point of the part's surface."""

    def depths_m(self, points: Floats) -> Floats:
        """Return each point's distance to the surface, negative outside and in surface voxels."""
        voxels = np.floor(points / self.voxel_m).astype(np.int64) - self.corner
        inside = self.interior[tuple(np.clip(voxels, 0, np.array(self.interior.shape) - 1).T)]
        return np.where(inside, 1.0, -1.0) * self.surface.distances(points)


@dataclass(frozen=True, eq=False)
class LinkSolid:
    """All of one link's geoms, in the link's frame."""

    meshes: tuple[Mesh, ...]
    voxel_m: float

    @staticmethod
    def of(link: str, shapes: Sequence[Shape], voxel_m: float) -> "LinkSolid":
        solid = LinkSolid(tuple(_triangulate(link, shape) for shape in shapes), voxel_m)
        extent_m = np.ptp(solid.whole.vertices, axis=0)
        if not np.prod(extent_m / voxel_m + 4) <= MAX_VOXELS:
            size = " x ".join(f"{side:.3g}" for side in extent_m)
            raise InputError(
                f"{link}: is {size} m, over {MAX_VOXELS:,} voxels of {voxel_m * 1000:g} mm; "
                "raise --bulge, or scale its mesh if that is not in metres"
            )
        if not solid.whole.area > 0:
            raise InputError(f"{link}: its triangles have no area")
        return solid

    @cached_property
    def whole(self) -> trimesh.Trimesh:
        offsets = np.cumsum([0, *(len(mesh.vertices) for mesh in self.meshes[:-1])])
        faces = [mesh.faces + offset for mesh, offset in zip(self.meshes, offsets, strict=True)]
        vertices = np.concatenate([mesh.vertices for mesh in self.meshes])
        return trimesh.Trimesh(vertices, np.concatenate(faces), process=False)

    @cached_property
    def parts(self) -> tuple[GeomSolid, ...]:
        return tuple(_voxelise(mesh, self.voxel_m) for mesh in self.meshes)

    @property
    def has_holes(self) -> bool:
        return any(map(is_open, self.meshes))

    def depths_m(self, points: Floats) -> Floats:
        """Return the radius of a ball round each point that is inside the link.

        A negative value means that the link is within that distance of the point.
        """
        return np.asarray(np.max([part.depths_m(points) for part in self.parts], axis=0))


def hull_mesh(points: Floats) -> Mesh:
    """Return the points' convex hull. Qhull's joggle allows coplanar points and moves none."""
    used, faces = np.unique(ConvexHull(points, qhull_options="QJ").simplices, return_inverse=True)
    return Mesh(points[used], faces.reshape(-1, 3).astype(np.int64))


def _triangulate(link: str, shape: Shape) -> Mesh:
    if shape.kind in (Kind.PLANE, Kind.HEIGHT_FIELD, Kind.SDF):
        raise InputError(
            f"{link}: nothing can be proved to contain a geom of type {shape.kind.name}"
        )
    mesh = shape.mesh or hull_mesh(_points_round(shape))
    return Mesh(shape.frame_from_shape.apply(mesh.vertices), mesh.faces)


def _points_round(shape: Shape) -> Floats:
    """Return points whose hull holds a primitive, within 0.5 % of a round one's radius."""
    if shape.kind == Kind.BOX:
        return CORNER_SIGNS * shape.size
    if shape.kind == Kind.CYLINDER:
        angles = np.arange(_CYLINDER_SIDES) * 2 * math.pi / _CYLINDER_SIDES
        section = np.column_stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)])
        section /= math.cos(math.pi / _CYLINDER_SIDES)
    else:
        section = np.array(trimesh.creation.icosphere(3).vertices)
        section /= -ConvexHull(section).equations[:, 3].max()
    if shape.kind in (Kind.SPHERE, Kind.ELLIPSOID):
        return np.asarray(section * (shape.size if shape.kind == Kind.ELLIPSOID else shape.size[0]))
    radius, half_length = shape.size[:2]
    return np.concatenate([section * radius + [0, 0, end * half_length] for end in (-1, 1)])


def _voxelise(mesh: Mesh, voxel_m: float) -> GeomSolid:
    """Voxelise a mesh. Every surface point is within a spacing of a sample, so none is missed."""
    spacing_m = voxel_m / _SAMPLES_PER_VOXEL
    corner = np.floor(mesh.vertices.min(axis=0) / voxel_m).astype(np.int64) - 2
    size = np.floor(mesh.vertices.max(axis=0) / voxel_m).astype(np.int64) + 3 - corner
    shape = Shape(Kind.MESH, np.zeros(3), Pose(), mesh)
    skin = np.zeros(size, np.bool_)
    for layer in range(0, size[0], _LAYERS_AT_ONCE):
        lower = corner + [layer, 0, 0]
        upper = lower + [_LAYERS_AT_ONCE, *size[1:]]
        samples = sample_surface(shape, spacing_m, lower * voxel_m, upper * voxel_m)
        ends = [np.floor((samples + s) / voxel_m).astype(np.int64) for s in (-spacing_m, spacing_m)]
        for x, y, z in product(*np.transpose(np.array(ends) - corner, (2, 0, 1))):
            skin[x, y, z] = True
    regions = ndimage.label(~skin)[0]
    filled = regions != regions[0, 0, 0]
    return GeomSolid(mesh, Surface(mesh.triangles), voxel_m, corner, filled, filled & ~skin)
