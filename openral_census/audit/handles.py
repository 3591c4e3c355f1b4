"""The handles and knobs of doors, drawers and dials."""

import re

import numpy as np

from openral_census.audit.drive import is_slide
from openral_census.audit.subject import Subject
from openral_census.geometry.arrays import Ints, Mask
from openral_census.geometry.hulls import CONVEX_KINDS, hull_of, hull_of_points

_HANDLE_WORDS = re.compile("handle|knob", re.IGNORECASE)
_MAX_BAR_WIDTH_M = 0.05
# A bar is about as thick as it is wide, and a strip of panel is not.
_MAX_BAR_FLATNESS = 3.0
_MAX_KNOB_SIZE_M = 0.12
_INSIDE_PANELS_M = 0.002
_HINGE_RADIUS_M = 0.03


def find_handles(subject: Subject) -> dict[int, Ints]:
    """Return the geoms of each jointed body's handles, solid or not.

    A handle is a geom that is named as one, a bar that stands clear of the body's panels, or all of
    a small body.
    """
    model, geoms = subject.model, subject.geoms
    welds = model.body_weldid[geoms.bodies]
    convex = np.isin(geoms.shapes.kinds, CONVEX_KINDS)
    handles = {}
    for body in np.flatnonzero(~subject.robot_bodies & (model.body_dofnum == 1)).tolist():
        own = np.flatnonzero(convex & (welds == body))
        if geoms.solid[own].any():
            chosen = own[_named(subject, own) | _shaped(subject, body, own)]
            if geoms.solid[chosen].any():
                handles[body] = chosen
    return handles


def _named(subject: Subject, geoms: Ints) -> Mask:
    names = zip(subject.geom_names(geoms), subject.geoms.bodies[geoms], strict=True)
    return np.array([bool(_HANDLE_WORDS.search(f"{n} {subject.body_name(b)}")) for n, b in names])


def _shaped(subject: Subject, body: int, geoms: Ints) -> Mask:
    shapes, solid = subject.geoms.shapes, subject.geoms.solid[geoms]
    corners = [hull_of(shapes[geom]).mesh.vertices for geom in geoms]
    if np.ptp(np.concatenate(corners), axis=0).max() <= _MAX_KNOB_SIZE_M:
        return np.ones(len(geoms), np.bool_)
    thickness, width, _ = np.sort(2 * subject.model.geom_aabb[geoms, 3:], axis=1).T
    bars = (width <= _MAX_BAR_WIDTH_M) & (width <= _MAX_BAR_FLATNESS * thickness)
    panels = [corners[index] for index in np.flatnonzero(solid & ~bars)]
    bars &= ~_on_hinge(subject, body, geoms)
    if not panels:
        return np.asarray(bars)
    within = hull_of_points(np.concatenate(panels)).holds(shapes.positions[geoms], _INSIDE_PANELS_M)
    return np.asarray(bars & ~within)


def _on_hinge(subject: Subject, body: int, geoms: Ints) -> Mask:
    joint, start = subject.model.body_jntadr[body], subject.start
    levers = np.cross(start.geom_xpos[geoms] - start.xanchor[joint], start.xaxis[joint])
    near = np.linalg.norm(levers, axis=1) < _HINGE_RADIUS_M
    return np.asarray(near & ~is_slide(subject.model, joint))
