"""Finding the geoms that begin inside one another."""

import copy

import mujoco
import numpy as np

from openral_census.audit.subject import Subject
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind
from openral_census.sim.rig import Depths, Rig

"""The depth of penetration [m] of each pair of geoms."""


def deepest_by_body(subject: Subject, depths: Depths) -> Depths:
    """Return the deepest pair of geoms for each two bodies, deepest first."""
    deepest: dict[frozenset[int], tuple[int, int]] = {}
    for pair in sorted(depths, key=lambda pair: -depths[pair]):
        deepest.setdefault(frozenset(subject.geoms.bodies[list(pair)].tolist()), pair)
    return {pair: depths[pair] for pair in deepest.values()}


def hidden_overlaps(subject: Subject, collided: Depths) -> Depths:
    """Return the overlaps of a free object or the robot that are not among MuJoCo's `collided`."""
    model, geoms = subject.model, subject.geoms
    roots = model.body_rootid[geoms.bodies]
    of_robot = subject.robot_with_base[geoms.bodies]
    moving = np.isin(roots, subject.objects) | (of_robot & (model.body_weldid[geoms.bodies] != 0))

    unfiltered = copy.copy(model)
    unfiltered.geom_contype[:], unfiltered.geom_conaffinity[:] = geoms.solid & moving, geoms.solid
    unfiltered.body_contype[:] = unfiltered.body_conaffinity[:] = 1
    unfiltered.exclude_signature[:] = 0
    unfiltered.opt.disableflags = int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
    rig = Rig.copy_of(unfiltered, subject.start)
    rig.collide()
    return {
        (first, second): depth_m
        for (first, second), depth_m in rig.penetrations().items()
        if (first, second) not in collided
        and not (of_robot[first] and of_robot[second])
        and not roots[first] == roots[second] in subject.objects
    }


def base_overlaps(subject: Subject) -> Depths:
    """Return the overlaps of a robot's fixed base with fixed things, other than its mount.

    A mount is under or over the base's middle, or meets the base from above or below. Something
    that buries the base to its top is not a mount.
    """
    model, geoms = subject.model, subject.geoms
    fixed = (
        geoms.solid & (model.body_weldid[geoms.bodies] == 0) & (geoms.shapes.kinds != Kind.PLANE)
    )
    roots, of_base = model.body_rootid[geoms.bodies], fixed & subject.robot_with_base[geoms.bodies]
    lower, upper = geoms.shapes.bounds(Pose())
    data, depths, ends = copy.copy(subject.start), Depths(), np.empty(6)
    for body in np.unique(geoms.bodies[of_base]):
        own = np.flatnonzero(of_base & (geoms.bodies == body))
        whole = of_base & (roots == model.body_rootid[body])
        least, greatest = lower[whole].min(axis=0), upper[whole].max(axis=0)
        middle = (least + greatest) / 2
        around = (lower <= middle) & (middle <= upper)
        buries = around.all(axis=1) & (upper[:, 2] > greatest[2])
        others = fixed & (roots != model.body_rootid[body]) & (buries | ~around[:, :2].all(axis=1))
        for geom in own.tolist():
            near = others & ((lower < upper[geom]) & (upper > lower[geom])).all(axis=1)
            for other in np.flatnonzero(near).tolist():
                depth_m = -mujoco.mj_geomDistance(model, data, geom, other, 0.0, ends)
                is_sideways = 2 * abs(ends[5] - ends[2]) < depth_m
                if depth_m > 0 and (is_sideways or buries[other]):
                    depths[geom, other] = depth_m
    return depths
