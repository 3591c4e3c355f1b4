"""What begins inside something else."""

import copy

import mujoco
import numpy as np

from openral_census.audit.simulation import Simulation
from openral_census.audit.subject import Subject

Depths = dict[tuple[int, int], float]
"""[m], by pair of geoms."""


def deepest_by_body(subject: Subject, depths: Depths) -> Depths:
    """One pair for each two bodies, deepest first."""
    deepest: dict[frozenset[int], tuple[int, int]] = {}
    for pair in sorted(depths, key=lambda pair: -depths[pair]):
        deepest.setdefault(frozenset(subject.geoms.bodies[list(pair)].tolist()), pair)
    return {pair: depths[pair] for pair in deepest.values()}


def hidden_overlaps(subject: Subject) -> Depths:
    """Those of a free object or the robot with something else, where MuJoCo makes no contact."""
    model, geoms = subject.model, subject.geoms
    collided = Simulation(model, subject.start).penetrations()
    roots = model.body_rootid[geoms.bodies]
    of_robot = subject.robot_with_base[geoms.bodies]
    moving = np.isin(roots, subject.objects) | (of_robot & (model.body_weldid[geoms.bodies] != 0))

    unfiltered, data = copy.copy(model), copy.copy(subject.start)
    unfiltered.geom_contype[:], unfiltered.geom_conaffinity[:] = geoms.solid & moving, geoms.solid
    unfiltered.body_contype[:] = unfiltered.body_conaffinity[:] = 1
    unfiltered.exclude_signature[:] = 0
    unfiltered.opt.disableflags = int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
    mujoco.mj_collision(unfiltered, data)
    return {
        (first, second): depth_m
        for (first, second), depth_m in Simulation(unfiltered, data).penetrations().items()
        if (first, second) not in collided
        and not (of_robot[first] and of_robot[second])
        and not roots[first] == roots[second] in subject.objects
    }
