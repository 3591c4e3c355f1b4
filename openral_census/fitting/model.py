"""A collision model: fitted here, or supplied as a manifest or a sphere URDF."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from openral_census.errors import InputError
from openral_census.fitting.covering import fit_spheres
from openral_census.fitting.frames import require_same_links
from openral_census.fitting.polytopes import fit_polytopes
from openral_census.fitting.source import Source
from openral_census.fitting.urdf import is_urdf, read_urdf
from openral_census.kernel.spheres import LinkSpheres
from openral_census.robot.manifest import CollisionGeometry
from openral_census.robot.model import Robot, load_robot


@dataclass(frozen=True, eq=False)
class Model:
    robot: Robot
    """The source's kinematics, with the model's boxes and tight geometry if it has any."""
    spheres: dict[str, LinkSpheres] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


def fit_model(source: Source) -> Model:
    solids = source.solids.items()
    geometry = tuple(fit_polytopes(link, np.array(s.whole.vertices)) for link, s in solids)
    spheres = {link: fit_spheres(solid) for link, solid in solids}
    return Model(_with_geometry(source.robot, geometry), spheres)


def read_model(file: Path, robot: Robot, links: Collection[str]) -> Model:
    """A supplied model, which must hold these links of `robot` and move them alike."""
    if is_urdf(file):
        return read_spheres(file, robot, links)
    supplied = load_robot(file)
    boxed = [box.link for box in supplied.boxes]
    require_same_links(robot, links, supplied, boxed)
    used = tuple(g for g in supplied.manifest.collision_geometry if g.link_name in links)
    return Model(_with_geometry(robot, used), warnings=_left_out(file, boxed, links))


def read_spheres(file: Path, robot: Robot, links: Collection[str]) -> Model:
    urdf, spheres = read_urdf(file), {}
    require_same_links(robot, links, urdf.robot, urdf.collisions)
    for link in links:
        if not all(collision.geometry.sphere for collision in urdf.collisions[link]):
            raise InputError(f"{file}: link {link}: a sphere model may hold only spheres")
        shapes = urdf.shapes_of(link, {})
        centres = np.array([shape.frame_from_shape.translation for shape in shapes])
        spheres[link] = LinkSpheres(centres, np.array([shape.size[0] for shape in shapes]))
    return Model(_with_geometry(robot, ()), spheres, _left_out(file, urdf.collisions, links))


def _with_geometry(robot: Robot, geometry: tuple[CollisionGeometry, ...]) -> Robot:
    return Robot(robot.source, robot.manifest.model_copy(update={"collision_geometry": geometry}))


def _left_out(file: Path, supplied: Collection[str], used: Collection[str]) -> tuple[str, ...]:
    others = ", ".join(link for link in supplied if link not in used)
    return (f"{file}: left out, as links that are not checked: {others}",) if others else ()
