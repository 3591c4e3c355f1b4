"""A quick, conservative estimate of the kernel's minima, which guides the search but is no proof.

It keeps the world as points: the ideal grid's samples, and the returns of every capture so far.
A return counts for each cell that it could occupy under any lattice offset.
"""

import math
from collections.abc import Iterator

import numpy as np

from openral_census.census.setup import Setup
from openral_census.geometry.arrays import Floats, as_vector, for_these_types
from openral_census.geometry.grid import Lattice
from openral_census.geometry.shapes import CORNER_SIGNS
from openral_census.geometry.sheets import sheets_in_region, sheets_of_points
from openral_census.kernel.engine.lowering import NO_CELLS, tables_of
from openral_census.kernel.rules import SELF
from openral_census.mapping.bridges import kernel_lattice
from openral_census.mapping.cloud import Cloud, map_from_odom
from openral_census.mapping.ideal import sample_spacing_m
from openral_census.profile import LatticeBridge, Profile
from openral_census.repair.contacts import ContactRule, checked_against_itself
from openral_census.repair.forecast import EVERY_LINK, ROUNDING_M, Bridge, Outlook, first_clear
from openral_census.repair.joints import MAX_TRAVEL_M, Joints
from openral_census.repair.point_tree import PointTree
from openral_census.repair.search import FoundPose
from openral_census.truth.contacts import find_contacts


class Estimate:
    def __init__(self, setup: Setup, joints: Joints, clearance_m: float) -> None:
        self._setup = setup
        self._joints = joints
        self.needed_m = setup.profile.kernel.margin_m + clearance_m + ROUNDING_M
        self.seeks_every_overlap = False
        """Whether to look for the overlaps that MuJoCo filters out too, which is slow."""
        self._contacts = ContactRule(joints, setup.robot)
        self._outlook = _outlook_of(setup, joints)
        example = (self._outlook, joints.start[None], 0, 0.0, 0.0)
        self._first_clear = for_these_types(first_clear, example)

    def learn(self, cloud: Cloud | None) -> None:
        """Add a capture's returns. No return is ever dropped, so no fix works by looking away."""
        if cloud is None:
            return
        known = self._outlook.returns
        settings = self._setup.profile.map
        # A map that is kept in the base frame belongs to a base that no fix moves.
        to_map = map_from_odom(settings, self._joints.base_at(self._joints.start))
        hits = sheets_of_points(to_map.inverse().apply(cloud.hits(settings)))
        returns = PointTree.of(np.concatenate([known.sheets, hits]), known.region)
        self._outlook = self._outlook._replace(returns=returns)

    def link_gap_m(self, link: str, positions: Floats) -> float:
        """Return one link's least gap, capped at `needed_m`."""
        number = self._setup.model.links.index(link)
        return self._first_clear(self._outlook, positions[None], number, -math.inf, self.needed_m)[
            1
        ]

    def accepts(self, positions: Floats) -> bool:
        return any(self.passing(positions[None], 0.0))

    def passing(self, rows: Floats, most_m: float) -> Iterator[FoundPose]:
        """Yield the rows whose worst link falls short of `needed_m` by at most `most_m`.

        A row fails if the robot stops on itself, gains a contact or leaves the grid.
        """
        limits_m = (self.needed_m - most_m, self.needed_m)
        row = 0
        while row < len(rows):
            skipped, least_m = self._first_clear(self._outlook, rows[row:], EVERY_LINK, *limits_m)
            row += skipped
            if row < len(rows) and self._touches_nothing_new(rows[row]):
                yield FoundPose(row, rows[row], self.needed_m - least_m)
            row += 1

    def _touches_nothing_new(self, positions: Floats) -> bool:
        if not self._contacts.allows(positions):
            return False
        if not self.seeks_every_overlap:
            return True
        scene = self._joints.world.at(self._joints.named(positions))
        return all(touch.meant for touch in find_contacts(scene, self._setup.robot).touches)


def _outlook_of(setup: Setup, joints: Joints) -> Outlook:
    model, cell_m = checked_against_itself(setup.model, joints.at_start), setup.cell_m
    by_name = {joint.name: joint for joint in model.kinematics.joints}
    columns = tuple(dict.fromkeys([*(by_name[name] for name in joints.names), *model.joints]))
    odom_from_base = joints.base_at(joints.start)
    lattice = kernel_lattice(setup.profile, odom_from_base)
    rules = setup.profile.kernel
    tables, plan = tables_of(model, columns, rules, lattice, NO_CELLS.tree)
    tables = tables._replace(
        pairs=tables.pairs if SELF in rules.checks else tables.pairs[:0],
        grid_from_base=np.empty((4, 3)),
    )
    centres = lattice.grid_from_base.apply(model.placements(joints.at_start)[1])
    corners = (odom_from_base @ lattice.base_from_grid).apply((CORNER_SIGNS > 0) * lattice.extent_m)
    travel_m = np.array([1, 1, 0]) * MAX_TRAVEL_M * joints.of_base.any() + 2 * cell_m
    lower, upper = corners.min(axis=0) - travel_m, corners.max(axis=0) + travel_m
    region = (as_vector(lower), as_vector(upper))
    # Returns count in a whole cube, which is cautious for a link that stands out of the grid.
    cube = (as_vector(lower), as_vector(lower + (upper - lower).max()))
    samples = sheets_in_region(joints.world.at().solid_world, sample_spacing_m(cell_m), region)
    return Outlook(
        tables=tables,
        scratch=plan.scratch(),
        base_chain=joints.base_chain.arrays,
        of_base=joints.of_base,
        start=joints.start,
        readings=np.array([joints.at_start[joint.name] for joint in columns], np.float64),
        order=np.arange(len(model.shapes)),
        stays_in_grid=np.asarray(((centres >= 0) & (centres <= lattice.extent_m)).all(axis=1)),
        bridge=_bridge_of(setup.profile, lattice),
        returns=PointTree.of(sheets_of_points(np.empty((0, 3))), cube),
        samples=PointTree.of(samples, region),
    )


def _bridge_of(profile: Profile, lattice: Lattice) -> Bridge:
    settings = profile.bridge
    anchor_m, radius_m = as_vector(lattice.base_from_grid.translation), 0.0
    if isinstance(settings, LatticeBridge) and profile.map.frame == "odom":
        anchor_m, radius_m = settings.centre_m, settings.radius_m
    return Bridge(
        cell_m=float(lattice.resolution_m),
        extent_m=as_vector(lattice.extent_m),
        anchor_m=as_vector(np.array(anchor_m)),
        radius_m=float(radius_m),
        is_on_the_octree=settings.rule == "lattice",
        marks_overlaps=settings.rule == "overlap",
    )
