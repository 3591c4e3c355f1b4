"""Which geoms show what a body looks like, and which are only there to be collided."""

import numpy as np

from openral_census.audit.subject import Subject
from openral_census.geometry.arrays import Mask
from openral_census.geometry.hulls import CONVEX_KINDS
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind

# MuJoCo draws groups 0 to 2 unless told otherwise.
_FIRST_HIDDEN_GROUP = 3


def visible_geoms(subject: Subject) -> Mask:
    """Return which geoms are drawn, leaving out markers and collision proxies."""
    model, geoms = subject.model, subject.geoms
    drawn = geoms.opaque & (model.geom_group < _FIRST_HIDDEN_GROUP)
    decoration = drawn & ~geoms.solid & ~_markers(subject)
    # robosuite keeps collision shapes in a group of their own, which it does not render.
    other_group = ~np.isin(model.geom_group, model.geom_group[decoration])
    decorated = np.isin(geoms.bodies, geoms.bodies[decoration])
    shown_solids = drawn & geoms.solid & ~(decorated & other_group)
    lower, upper = geoms.shapes.bounds(Pose())
    spans = np.linalg.norm(upper - lower, axis=1)
    for geom in np.flatnonzero(shown_solids & decorated):
        peers = decoration & (geoms.bodies == geoms.bodies[geom]) & (spans > spans[geom] / 2)
        centres = geoms.shapes.positions[peers]
        shown_solids[geom] = not ((centres > lower[geom]) & (centres < upper[geom])).all(1).any()
    return np.asarray((decoration | shown_solids) & np.isin(geoms.shapes.kinds, CONVEX_KINDS))


def faithful_geoms(subject: Subject, visible: Mask) -> Mask:
    """Return which primitives look as they collide: one geom does both, or two are identical."""
    geoms, shapes = subject.geoms, subject.geoms.shapes
    figures = np.column_stack([shapes.sizes, shapes.positions, shapes.rotations.reshape(-1, 9)])
    keys = np.column_stack([geoms.bodies, shapes.kinds, figures.round(6) + 0.0])
    twins = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
    both = np.isin(twins, twins[visible]) & np.isin(twins, twins[geoms.solid])
    return np.asarray(both & (shapes.kinds != Kind.MESH))


def _markers(subject: Subject) -> Mask:
    """Return which geoms only mark a place, such as a goal.

    A marker's body has no solid geom, and the marker is translucent, on a mocap body, or on a body
    named as a target or a goal.
    """
    model, geoms = subject.model, subject.geoms
    alpha, has_material = model.geom_rgba[:, 3].copy(), model.geom_matid >= 0
    alpha[has_material] = model.mat_rgba[model.geom_matid[has_material], 3]
    on_mocap = model.body_mocapid[model.body_rootid[geoms.bodies]] >= 0
    ghostly = ~np.isin(geoms.bodies, geoms.bodies[geoms.solid])
    named = subject.bodies_matching(("*target*", "*goal*"))[geoms.bodies]
    return np.asarray(ghostly & (on_mocap | named | (alpha < 1)))
