"""Mass that the compiler counts twice, because it sums over geoms that fill the same space."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import mujoco
import numpy as np

from openral_census.audit.source import load_spec
from openral_census.audit.subject import Subject
from openral_census.geometry.hulls import CONVEX_KINDS, Hull, hull_of
from openral_census.geometry.shapes import Mesh
from openral_census.scenes.sources.mending import compile_mending

_POINTS = 2000
# A visual geom depicts the solids if more than this share of it is inside them, or of them in it.
_SAME_THING = 0.5


@dataclass(frozen=True, eq=False)
class _GeomMass:
    geom: int
    hull: Hull
    mass_kg: float
    stated: bool
    """Whether `mass=` gives the mass, so that the author meant it, whatever it overlaps."""


@dataclass(frozen=True)
class MassCount:
    """The mass of one rigid body, and by geom the part of it that is counted twice."""

    body: int
    mass_kg: float
    visual_excess_kg: dict[int, float]
    overlap_excess_kg: dict[int, float]

    @property
    def once_kg(self) -> float:
        return self.mass_kg - sum((self.visual_excess_kg | self.overlap_excess_kg).values())


def count_masses(subject: Subject) -> Iterator[MassCount]:
    """Yield a count for each moving body whose mass comes from more than one geom."""
    random, solid = np.random.default_rng(0), subject.geoms.solid
    for body, lumps in _lumps_by_body(subject).items():
        if len(lumps) < 2:
            continue
        solids = [lump for lump in lumps if solid[lump.geom]]
        inside = {lump.geom: lump.hull.points_inside(_POINTS, random) for lump in lumps}
        visual, overlap = {}, {}
        for lump in lumps:
            covers = sum(other.hull.holds(inside[lump.geom]).astype(int) for other in solids)
            if not solid[lump.geom]:
                held = [lump.hull.holds(inside[other.geom]).mean() for other in solids]
                if solids and max(np.mean(covers > 0), np.mean(held)) > _SAME_THING:
                    visual[lump.geom] = lump.mass_kg
            elif not lump.stated and np.any(covers > 1):
                overlap[lump.geom] = lump.mass_kg * (1 - float(np.mean(1 / np.maximum(covers, 1))))
        # Scaled, so that the total is MuJoCo's own and not that of our polytopes.
        own_bodies = np.unique(subject.geoms.bodies[[lump.geom for lump in lumps]])
        scale = subject.model.body_mass[own_bodies].sum() / sum(lump.mass_kg for lump in lumps)
        yield MassCount(
            body,
            float(subject.model.body_mass[subject.model.body_weldid == body].sum()),
            *({g: float(kg * scale) for g, kg in excess.items()} for excess in (visual, overlap)),
        )


def _lumps_by_body(subject: Subject) -> dict[int, list[_GeomMass]]:
    model, spec = subject.model, load_spec(subject.state)
    compile_mending(spec)
    lumps = defaultdict(list)
    first_group, last_group = spec.compiler.inertiagrouprange
    mode, modes = int(spec.compiler.inertiafromgeom), mujoco.mjtInertiaFromGeom
    for body in spec.bodies:
        stated = body.explicitinertial and mode != int(modes.mjINERTIAFROMGEOM_TRUE)
        if stated or mode == int(modes.mjINERTIAFROMGEOM_FALSE) or model.body_treeid[body.id] < 0:
            continue
        for geom in body.geoms:
            if first_group <= geom.group <= last_group and int(geom.type) in CONVEX_KINDS:
                lump = _lump(subject, spec, geom)
                if lump.mass_kg > 0 and lump.hull.volume_m3:
                    lumps[int(model.body_weldid[body.id])].append(lump)
    return lumps


def _lump(subject: Subject, spec: mujoco.MjSpec, geom: mujoco.MjsGeom) -> _GeomMass:
    shape = subject.geoms.shapes[geom.id]
    hull = hull_of(shape)
    if not math.isnan(geom.mass):
        return _GeomMass(geom.id, hull, geom.mass, stated=True)
    volume_m3 = hull.volume_m3
    if shape.mesh is not None:
        rule = int(spec.meshes[subject.model.geom_dataid[geom.id]].inertia)
        if rule != int(mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX):
            volume_m3 = _mesh_volume(shape.mesh, rule)
    return _GeomMass(geom.id, hull, geom.density * volume_m3, stated=False)


def _mesh_volume(mesh: Mesh, rule: int) -> float:
    """Return what MuJoCo multiplies by the density: the mesh's volume, or a shell's area."""
    corners = mesh.vertices[mesh.faces]
    doubled = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas = np.linalg.norm(doubled, axis=1) / 2
    if rule == int(mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL):
        return float(areas.sum())
    cones = np.linalg.det(corners - np.average(corners.mean(axis=1), 0, areas)) / 6
    exact = rule == int(mujoco.mjtMeshInertia.mjMESH_INERTIA_EXACT)
    return float(abs(cones.sum()) if exact else np.abs(cones).sum())
