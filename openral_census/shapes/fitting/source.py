"""What shapes are fitted to: a robot's kinematics, and the solid of each link."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from openral_census.base.errors import InputError
from openral_census.kernel.joints import why_unusable
from openral_census.robot.model import Robot
from openral_census.robot.sources.urdf import Urdf, read_urdf
from openral_census.scenes.state import State
from openral_census.shapes.fitting.covering import VOXELS_PER_BULGE
from openral_census.shapes.fitting.frames import is_same_frame, require_same_links
from openral_census.shapes.fitting.solid import LinkSolid
from openral_census.sim.world import load_world
from openral_census.truth.fit import check_axes

_BULGES_M = (0.001, 0.2)
_MAX_AXIS_ERROR_M = 0.002
_HOLED = "the mesh has holes; behind one wider than a voxel, spheres cover only the surface"
_BARE = "no shape is fitted to a link with a <visual> and no <collision>"


@dataclass(frozen=True, eq=False)
class FitSource:
    robot: Robot
    solids: dict[str, LinkSolid]
    urdf: Urdf | None = None
    """The URDF, if the kinematics come from one and not from a manifest."""
    fitted_to: Path | None = None
    """The URDF that holds the solids, if one does."""

    @property
    def warnings(self) -> list[str]:
        holed = [link for link, solid in self.solids.items() if solid.has_holes]
        problems = {_HOLED: holed, _BARE: self.urdf.bare_links if self.urdf else []}
        return [f"{', '.join(links)}: {problem}" for problem, links in problems.items() if links]


def scene_source(state: State, robot: Robot, bulge_m: float) -> FitSource:
    """Return a source with the scene's geometry for each link that has a shape in the manifest."""
    voxel_m = _voxel_m(bulge_m)
    scene = load_world(state, robot).at()
    unusable = why_unusable(robot.model, scene.joint_positions)
    if problem := unusable or check_axes(scene, robot.model, _MAX_AXIS_ERROR_M).misfit:
        raise InputError(
            f"{state.origin}: its joint frames are not those of {robot.source}: {problem}"
        )
    base_from_links = robot.kinematics.base_from_links(scene.joint_positions)
    solids = {}
    for link, body in scene.binding.link_bodies.items():
        by_kernel = scene.odom_from_base @ base_from_links[link]
        by_body = scene.odom_from_body(body)
        # Prefer the body's frame where the two agree: it is free of the manifest's rounded angles.
        frame = by_body if is_same_frame(by_body, by_kernel) else by_kernel
        geoms = scene.shapes_of(scene.binding.link_geoms[link])
        solids[link] = LinkSolid.of(link, [geom.moved(frame.inverse()) for geom in geoms], voxel_m)
    return FitSource(robot, solids)


def urdf_source(
    file: Path, robot: Robot | None, packages: Mapping[str, Path], bulge_m: float
) -> FitSource:
    """Return a source of the URDF's links with collision geometry, or of the manifest's links."""
    voxel_m = _voxel_m(bulge_m)
    urdf = read_urdf(file, packages)
    links = list(robot.model.links) if robot else list(urdf.collisions)
    if robot and robot.model_source == "derived":
        # A derived base keeps its shapes, which end short of the floor.
        links = list(robot.model.moving_links)
    if robot:
        drawn = urdf.bare_links if robot.model_source == "derived" else []
        require_same_links(robot, links, urdf.robot, [*urdf.collisions, *drawn])
    solids = {link: LinkSolid.of(link, urdf.shapes_of(link, packages), voxel_m) for link in links}
    return FitSource(robot or urdf.robot, solids, None if robot else urdf, file)


def _voxel_m(bulge_m: float) -> float:
    if not _BULGES_M[0] <= bulge_m <= _BULGES_M[1]:
        raise InputError(f"--bulge {bulge_m:g}: give metres, from {_BULGES_M[0]} to {_BULGES_M[1]}")
    return bulge_m / VOXELS_PER_BULGE
