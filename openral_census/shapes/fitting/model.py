"""Shapes to try on a robot: fitted here, or supplied as a manifest or a sphere URDF."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from openral_census.base.errors import InputError
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.model import Robot
from openral_census.robot.shapes import LinkShape
from openral_census.robot.sources.manifest import link_shape, load_robot
from openral_census.robot.sources.schema import GeometryEntry
from openral_census.robot.sources.urdf import read_urdf
from openral_census.robot.sources.urdf_names import is_urdf
from openral_census.shapes.fitting.covering import fit_spheres
from openral_census.shapes.fitting.frames import require_same_links
from openral_census.shapes.fitting.source import FitSource
from openral_census.shapes.polytopes import fit_polytopes


@dataclass(frozen=True, eq=False)
class FittedModel:
    """Two alternative models, shapes and spheres, on the source's kinematics. One may be empty."""

    shapes: CollisionModel
    spheres: CollisionModel
    entries: tuple[GeometryEntry, ...] = ()
    """The manifest entries of `shapes`, if they were fitted."""
    warnings: tuple[str, ...] = ()


def fit_model(source: FitSource) -> FittedModel:
    solids = source.solids.items()
    robot = source.robot
    entries = tuple(fit_polytopes(link, np.array(s.whole.vertices)) for link, s in solids)
    spheres = [sphere for link, solid in solids for sphere in fit_spheres(link, solid)]
    return FittedModel(
        _model_with(robot, map(link_shape, entries)), _model_with(robot, spheres), entries
    )


def read_model(file: Path, robot: Robot, links: Collection[str]) -> FittedModel:
    """Read a supplied model, which must have these links of `robot` and move them the same way."""
    if is_urdf(file):
        return read_spheres(file, robot, links)
    supplied = load_robot(file)
    require_same_links(robot, links, supplied, supplied.model.links)
    shapes = supplied.model.only(links).shapes
    return FittedModel(
        _model_with(robot, shapes),
        _model_with(robot, ()),
        warnings=_unused_link_warnings(file, supplied.model.links, links),
    )


def read_spheres(file: Path, robot: Robot, links: Collection[str]) -> FittedModel:
    urdf = read_urdf(file)
    spheres = []
    require_same_links(robot, links, urdf.robot, urdf.collisions)
    for link in links:
        if any(each.find("geometry/sphere") is None for each in urdf.collisions[link]):
            raise InputError(f"{file}: link {link}: a sphere model may hold only spheres")
        for shape in urdf.shapes_of(link, {}):
            spheres.append(LinkShape.capsule(link, shape.size[0], 0.0, shape.frame_from_shape))
    return FittedModel(
        _model_with(robot, ()),
        _model_with(robot, spheres),
        warnings=_unused_link_warnings(file, urdf.collisions, links),
    )


def _model_with(robot: Robot, shapes: Iterable[LinkShape]) -> CollisionModel:
    return replace(robot.model, shapes=tuple(shapes))


def _unused_link_warnings(
    file: Path, supplied: Collection[str], used: Collection[str]
) -> tuple[str, ...]:
    others = ", ".join(link for link in supplied if link not in used)
    return (f"{file}: left out, as links that are not checked: {others}",) if others else ()
