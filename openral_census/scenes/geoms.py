"""A MuJoCo model's geoms as plain arrays."""

from dataclasses import dataclass

import mujoco
import numpy as np

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Floats, Ints, Mask
from openral_census.geometry.height_field import height_field_mesh
from openral_census.geometry.shapes import Kind, Mesh, Shapes


@dataclass(frozen=True, eq=False)
class Geoms:
    """Every geom, by MuJoCo's geom id, posed in `odom`."""

    shapes: Shapes
    bodies: Ints
    solid: Mask
    """Whether anything can collide with each geom, by contype and conaffinity or by a `<pair>`."""
    opaque: Mask
    """False where alpha is zero, which `mj_ray` passes through."""

    def as_in(self, data: mujoco.MjData) -> "Geoms":
        """Return these geoms at their poses in `data`."""
        rotations, positions = data.geom_xmat.reshape(-1, 3, 3).copy(), data.geom_xpos.copy()
        return Geoms(self.shapes.at(rotations, positions), self.bodies, self.solid, self.opaque)


@dataclass(frozen=True, eq=False)
class Flex:
    """A rope, cloth or soft body. An element is the hull of its corners, grown by a radius."""

    name: str
    elements: Floats
    """The elements' corners in `odom`, indexed [element, corner, xyz]."""
    radius_m: float


def read_flexes(model: mujoco.MjModel, data: mujoco.MjData, arm_bodies: Mask) -> tuple[Flex, ...]:
    """Return the model's colliding flexes, without the elements that are pinned to the arm."""
    flexes = []
    for flex in np.flatnonzero(model.flex_contype | model.flex_conaffinity).tolist():
        count = model.flex_elemnum[flex]
        corners = model.flex_dim[flex] + 1
        vertices = model.flex_elem[model.flex_elemdataadr[flex] :][: count * corners]
        vertices = vertices.reshape(count, corners) + model.flex_vertadr[flex]
        bodies = model.flex_vertbodyid[vertices]
        free = vertices[~(arm_bodies[bodies] & (bodies >= 0)).any(axis=1)]
        name = mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_FLEX, flex) or f"flex #{flex}"
        flexes.append(Flex(name, data.flexvert_xpos[free], float(model.flex_radius[flex])))
    return tuple(flexes)


def read_geoms(model: mujoco.MjModel, data: mujoco.MjData) -> Geoms:
    kinds = model.geom_type.astype(np.int64)
    if unknown := set(kinds.tolist()) - set(Kind):
        raise InputError(f"geom type {mujoco.mjtGeom(unknown.pop()).name} is not supported")
    if len(non_finite := np.flatnonzero(~np.isfinite(model.geom_size).all(axis=1))):
        geom = non_finite[0]
        raise InputError(f"geom {model.geom(geom).name or f'#{geom}'} has no finite size")
    assets: dict[tuple[bool, int], Mesh] = {}
    meshes: list[Mesh | None] = [None] * model.ngeom
    for geom in np.flatnonzero(np.isin(kinds, [Kind.MESH, Kind.SDF, Kind.HEIGHT_FIELD])):
        is_terrain, asset = key = (kinds[geom] == Kind.HEIGHT_FIELD, int(model.geom_dataid[geom]))
        if key not in assets:
            assets[key] = _terrain(model, asset) if is_terrain else _mesh(model, asset)
        meshes[geom] = assets[key]

    rotations = data.geom_xmat.reshape(-1, 3, 3).copy()
    return Geoms(
        Shapes(kinds, model.geom_size.copy(), rotations, data.geom_xpos.copy(), tuple(meshes)),
        model.geom_bodyid.astype(np.int64),
        solid_geoms(model),
        alphas(model) != 0,
    )


def alphas(model: mujoco.MjModel) -> Floats:
    alpha = np.array(model.geom_rgba[:, 3], np.float64)
    has_material = model.geom_matid >= 0
    alpha[has_material] = model.mat_rgba[model.geom_matid[has_material], 3]
    return alpha


def solid_geoms(model: mujoco.MjModel) -> Mask:
    solid: Mask = (model.geom_contype != 0) | (model.geom_conaffinity != 0)
    solid[model.pair_geom1] = solid[model.pair_geom2] = True
    return solid


def _mesh(model: mujoco.MjModel, mesh: int) -> Mesh:
    """Return a mesh as compiled. Its vertices go with the compiled geom pose, not the MJCF's."""
    vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
    hull = None
    if model.mesh_graphadr[mesh] >= 0:
        # The graph starts: vertex count, face count, an edge address a vertex, then vertex ids.
        graph = model.mesh_graph[model.mesh_graphadr[mesh] :]
        hull = vertices[graph[2 + graph[0] : 2 + 2 * graph[0]]].astype(np.float64)
    return Mesh(vertices.astype(np.float64), faces.astype(np.int64), hull)


def _terrain(model: mujoco.MjModel, field: int) -> Mesh:
    rows, columns = model.hfield_nrow[field], model.hfield_ncol[field]
    half_x, half_y, rise, base = model.hfield_size[field]
    levels = model.hfield_data[model.hfield_adr[field] :][: rows * columns].astype(np.float64)
    return height_field_mesh(levels.reshape(rows, columns) * rise, half_x, half_y, base)
