"""What the arm can reach, and how much of it is in the map."""

import math

import numpy as np
import scipy  # Its submodules load on first use.

from openral_census.census.setup import Setup
from openral_census.episodes.follower import JudgedStep
from openral_census.geometry.arrays import Mask, as_vector
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.mapping.camera import depth_camera
from openral_census.mapping.ideal import ideal_grid
from openral_census.records.course import Surroundings
from openral_census.robot.reach import reach_of

_CELLS_A_RADIUS = 22


def surroundings_of(step: JudgedStep, setup: Setup) -> Surroundings:
    """Return the solid surfaces in the ball of the arm's reach that face the space it is in."""
    scene, reach = step.scene, reach_of(setup.robot.model)
    cell_m = reach.radius_m / _CELLS_A_RADIUS
    corner = np.floor(np.array(reach.centre_m) / cell_m).astype(np.int64) - _CELLS_A_RADIUS
    side = 2 * _CELLS_A_RADIUS + 1
    lattice = Lattice(Pose(translation=corner * cell_m), cell_m, (side, side, side))

    def mask_of(grid: Grid) -> Mask:
        mask = lattice.empty_occupancy()
        mask.flat[grid.occupied] = True
        return mask

    is_solid = mask_of(ideal_grid(scene, lattice))
    centres = lattice.centres_in_base(np.arange(math.prod(lattice.size)))
    in_reach = np.linalg.norm(centres - reach.centre_m, axis=1) <= reach.radius_m
    spaces, _ = scipy.ndimage.label(in_reach.reshape(is_solid.shape) & ~is_solid)
    arm = Grid.holding(lattice, setup.model.placements(scene.joint_positions)[1])
    is_open = np.isin(spaces, spaces.flat[arm.occupied]) & (spaces > 0)
    is_exposed = is_solid & scipy.ndimage.binary_dilation(is_open)
    live = step.verdict.situation.live.grid
    mapped = live.lattice.centres_in_base(live.occupied) if live else np.empty((0, 3))
    is_seen = mask_of(Grid.holding(lattice, mapped))
    # A mapped cell's centre may be in the next coarse cell to its surface.
    is_seen |= scipy.ndimage.binary_dilation(is_seen & ~is_solid)

    def listed(mask: Mask) -> tuple[int, ...]:
        return tuple((lattice.coordinates(np.flatnonzero(mask)) + corner).ravel().tolist())

    base_from_odom = scene.odom_from_base.inverse()
    camera = depth_camera(scene, setup.robot, setup.profile.sensor)
    return Surroundings(
        cell_m=cell_m,
        seen=listed(is_exposed & is_seen),
        unseen=listed(is_exposed & ~is_seen),
        camera_m=as_vector(base_from_odom.apply(camera.pinhole.origin)) if camera else None,
    )
