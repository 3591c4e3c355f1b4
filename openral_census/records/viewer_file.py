"""A state as one MJCF for MuJoCo's viewer, with the kernel's shapes and the cells that trip them.

Every geom is fixed to the world where the state has it, so that the viewer shows the state at once
and nothing falls. Meshes are written into the file, which therefore opens anywhere.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from openral_census.base.errors import InputError, printable
from openral_census.base.files.writing import refuse_to_replace, sole_writer, write_atomically
from openral_census.census.assessment import Assessment
from openral_census.geometry.grid import Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Mesh, Shape
from openral_census.kernel.checks.check import Case
from openral_census.kernel.map import BORDERLINE, IDEAL, LIVE, Map
from openral_census.kernel.verdict import Verdict
from openral_census.scenes.geoms import Flex

LEGEND = (
    "Red cells trip the orange shapes, and purple parts touch. Key 3 adds decoration, 4 the map."
)
_SIGNATURE = "Drawn by openral-census, for looking at only."
# The viewer slows down with many geoms, so the map is drawn only round the robot.
_MOST_CELLS = 8000
_LEAST_SIZE_M = 1e-6


@dataclass(frozen=True)
class _Look:
    group: int
    """The viewer shows groups 0 to 2 at first, and a number key toggles each."""
    rgba: str


# Neighbouring bodies differ in shade, or a kitchen would be one grey mass.
_SOLIDS = [_Look(0, f"{shade} {shade - 0.03:g} {shade - 0.08:g} 1") for shade in (0.5, 0.8, 0.65)]
_SOFT_BODY = _Look(0, "0.85 0.75 0.3 1")
_TRIPPING_DECORATION = _Look(0, "0.5 0.7 0.5 0.7")
_ROBOT, _TOUCHING = _Look(1, "0.9 0.9 0.95 1"), _Look(1, "0.6 0.2 0.8 1")
_SHAPE, _TRIPPING_SHAPE = _Look(2, "0.2 0.5 0.9 0.25"), _Look(2, "1 0.55 0 0.45")
_TRIPPING_CELL = _Look(2, "0.9 0.05 0.05 1")
_DECORATION, _CELL = _Look(3, "0.5 0.7 0.5 0.7"), _Look(4, "0.1 0.6 0.7 0.35")

_Drawn = tuple[str, _Look, Shape]


def check_destination(file: Path, *, overwrite: bool) -> None:
    """Refuse a file that the viewer would not open, or that may be the user's own scene."""
    if file.suffix != ".xml":
        raise InputError(f"--save-mjcf {file}: MuJoCo's viewer needs a name that ends in .xml")
    if file.exists() and not (file.is_file() and _SIGNATURE.encode() in file.read_bytes()[:200]):
        raise InputError(f"--save-mjcf {file}: exists, and check did not write it; choose another")
    refuse_to_replace(file, overwrite=overwrite)


def save_for_viewer(assessment: Assessment, file: Path, *, overwrite: bool) -> None:
    with sole_writer(file, overwrite=overwrite):
        write_atomically(file, _mjcf(assessment))


def _mjcf(assessment: Assessment) -> bytes:
    """Return the MJCF, in the scene's frame or, for a map alone, in the base frame."""
    verdict = assessment.verdict
    base = assessment.odom_from_base or Pose()
    of_the_kernel = [] if verdict.answer.unusable else [*_shapes(verdict), *_cells(verdict)]
    drawn = [*_scene(assessment), *((n, look, s.moved(base)) for n, look, s in of_the_kernel)]

    root = ElementTree.Element("mujoco", model=f"verdict: {verdict.outcome}")
    root.append(ElementTree.Comment(f" {_SIGNATURE} {LEGEND} "))
    marked = [s for _, look, s in drawn if look in (_TRIPPING_CELL, _TRIPPING_SHAPE, _TOUCHING)]
    centre = marked[-1].frame_from_shape.translation if marked else base.translation
    ElementTree.SubElement(root, "statistic", center=_spelled(centre), extent="1.2")
    ElementTree.SubElement(
        ElementTree.SubElement(root, "visual"), "headlight", ambient="0.3 0.3 0.3"
    )
    defaults = ElementTree.SubElement(root, "default")
    ElementTree.SubElement(defaults, "geom", contype="0", conaffinity="0")
    assets = ElementTree.SubElement(root, "asset")
    world = ElementTree.SubElement(root, "worldbody")
    light = {"directional": "true", "castshadow": "false", "diffuse": "0.35 0.35 0.35"}
    ElementTree.SubElement(world, "light", light, dir="0.5 0.2 -1")
    meshes: dict[int, str] = {}
    for number, (name, look, shape) in enumerate(drawn):
        pose = shape.frame_from_shape
        geom = ElementTree.SubElement(world, "geom", name=f"{printable(name)} #{number}")
        geom.attrib |= {"group": str(look.group), "rgba": look.rgba}
        geom.attrib |= {"pos": _spelled(pose.translation), "quat": _spelled(pose.quaternion_wxyz)}
        if shape.mesh is None:
            # MuJoCo refuses a size of zero, which the kernel's sphere has: a capsule of no length.
            size = np.maximum(shape.size, _LEAST_SIZE_M)
            spelled = _spelled((*shape.size[:2], 1.0) if shape.kind == Kind.PLANE else size)
            geom.attrib |= {"type": shape.kind.name.lower(), "size": spelled}
            continue
        if id(shape.mesh) not in meshes:
            meshes[id(shape.mesh)] = f"mesh{len(meshes)}"
            assets.append(_mesh_element(shape.mesh, meshes[id(shape.mesh)]))
        geom.attrib |= {"type": "mesh", "mesh": meshes[id(shape.mesh)]}
    ElementTree.indent(root)
    text: bytes = ElementTree.tostring(root, encoding="utf-8")
    return text


def _scene(assessment: Assessment) -> Iterator[_Drawn]:
    if (scene := assessment.scene) is None:
        return
    geoms = scene.geoms
    parts = assessment.survey.contacts.parts if assessment.survey else {}
    touches = [touch for touch in assessment.verdict.touches or () if not touch.meant]
    touching = {name for touch in touches for name in (touch.part, touch.other)} & parts.keys()
    marked = {geom for name in touching for geom in parts[name].geoms}
    of_parts = {geom for part in parts.values() for geom in part.geoms}
    seen = {each.backing.geom for each in assessment.explanations.values() if each.backing}
    for geom in np.flatnonzero(geoms.solid | geoms.opaque).tolist():
        name = scene.geom_name(geom)
        if scene.robot_geoms[geom]:
            if not (geoms.solid[geom] or geom in of_parts):
                continue
            look = _TOUCHING if geom in marked else _ROBOT
        elif geoms.solid[geom]:
            look = _SOLIDS[geoms.bodies[geom] % len(_SOLIDS)]
        else:
            look = _TRIPPING_DECORATION if name in seen else _DECORATION
        yield name, look, geoms.shapes[geom]
    for flex in scene.flexes:
        yield from ((flex.name, _SOFT_BODY, edge) for edge in _edges(flex))


def _edges(flex: Flex) -> Iterator[Shape]:
    """Yield a capsule for each edge of a rope, a cloth or a soft body."""
    ends = {
        tuple(sorted(pair))
        for corners in flex.elements.tolist()
        for pair in combinations(map(tuple, corners), 2)
    }
    for start, end in np.array(sorted(ends)):
        turn = np.empty(4)
        mujoco.mju_quatZ2Vec(turn, end - start)
        size = np.array([max(flex.radius_m, 0.001), np.linalg.norm(end - start) / 2, 0.0])
        yield Shape(Kind.CAPSULE, size, Pose.from_quaternion((start + end) / 2, turn))


def _shapes(verdict: Verdict) -> Iterator[_Drawn]:
    trips = (*verdict.answer.trips, *verdict.marginal_trips)
    tripping = {name for trip in trips for name in (trip.link, trip.other)}
    for each, pose in verdict.model.placed(verdict.situation.joints):
        shape = each.tightest_at(pose) if verdict.rules.tight_geometry else each.at(pose)
        yield f"shape of {each.link}", _TRIPPING_SHAPE if each.link in tripping else _SHAPE, shape


def _cells(verdict: Verdict) -> Iterator[_Drawn]:
    """Yield the live map's cells, and then those that trip, on whichever map decides."""
    if (live := verdict.grid_on(LIVE)) is not None:
        placed = verdict.model.placed(verdict.situation.joints)
        middle = np.mean([pose.translation for _, pose in placed], axis=0)
        away_m = np.linalg.norm(live.lattice.centres_in_base(live.occupied) - middle, axis=1)
        for index in live.occupied[np.argsort(away_m)[:_MOST_CELLS]].tolist():
            yield f"voxel_{index}", _CELL, _cube(live.lattice, index)
    grids = {LIVE: live, IDEAL: verdict.grid_on(IDEAL)}
    trips = verdict.answer.trips or verdict.marginal_trips
    for name in dict.fromkeys(trip.map for trip in trips if trip.cell):
        grid = verdict.situation.live.widened if name == BORDERLINE else grids.get(name or LIVE)
        if grid is None:
            continue
        case = Case(verdict.model, verdict.rules, verdict.situation.on(Map(grid)))
        for index in np.unique(np.concatenate([*case.tripping_cells.values()])).tolist():
            yield f"tripping {name} voxel_{index}", _TRIPPING_CELL, _cube(grid.lattice, index)


def _cube(lattice: Lattice, index: int) -> Shape:
    pose = Pose(lattice.base_from_grid.rotation, np.array(lattice.centre_in_base(index)))
    return Shape(Kind.BOX, np.full(3, lattice.resolution_m / 2), pose)


def _mesh_element(mesh: Mesh, name: str) -> ElementTree.Element:
    faces = " ".join(map(str, mesh.faces.ravel().tolist()))
    # As a shell, a mesh need not be closed or have a volume.
    return ElementTree.Element(
        "mesh", name=name, inertia="shell", vertex=_spelled(mesh.vertices), face=faces
    )


def _spelled(numbers: ArrayLike) -> str:
    return " ".join(f"{number:.8g}" for number in np.ravel(numbers).tolist())
