"""Which parts of the robot are a hand and its jaws, told from how its links branch."""

from collections import defaultdict
from dataclasses import dataclass

import mujoco
import numpy as np

from openral_census.audit.subject import Subject
from openral_census.geometry.arrays import Floats, Ints
from openral_census.geometry.hulls import CONVEX_KINDS, hull_of
from openral_census.robot.fingers import Branch, are_fingers
from openral_census.scenes.binding import bodies_below

_MIRROR_TOLERANCE_M = 0.001
_HINGE = int(mujoco.mjtJoint.mjJNT_HINGE)


@dataclass(frozen=True, eq=False)
class Gripper:
    body: int
    """The jointed body that carries the fingers."""
    fingers: list[Ints]
    """The solid geoms of each finger that moves on it."""
    fixed_jaw: Ints
    """The solid geoms that a single finger closes on. It is empty if there are more fingers."""
    dofs: Ints
    """The fingers' degrees of freedom."""

    @property
    def sides(self) -> list[Ints]:
        """The solid geoms of each jaw, fixed or not."""
        return [self.fixed_jaw, *self.fingers] if len(self.fixed_jaw) else self.fingers

    @property
    def geoms(self) -> Ints:
        return np.concatenate(self.sides)


def find_hands(subject: Subject) -> list[Gripper]:
    model, branches = subject.model, defaultdict(list)
    for body in np.flatnonzero(subject.robot_bodies & (model.body_dofnum > 0)).tolist():
        joint = model.body_jntadr[body]
        is_wheel = model.jnt_type[joint] == _HINGE and not model.jnt_limited[joint]
        if not is_wheel and (carrier := int(model.body_weldid[model.body_parentid[body]])):
            branches[carrier].append(body)
    hands, taken = [], np.zeros(model.nbody, np.bool_)
    for carrier, tops in sorted(branches.items()):
        fingers = {top: geoms for top in tops if len(geoms := _solids(subject, [top]))}
        described = [
            Branch(
                subject.body_name(top),
                subject.joint_name(model.body_jntadr[top]),
                _length_m(subject, top, geoms),
                top in branches,
            )
            for top, geoms in fingers.items()
        ]
        if taken[carrier] or not are_fingers(described):
            continue
        fixed_jaw = np.empty(0, np.int64)
        if len(fingers) == 1 and not len(fixed_jaw := _fixed_jaw(subject, *fingers)):
            continue
        below = bodies_below(model, tops)
        taken |= below
        dofs = np.flatnonzero(below[model.dof_bodyid])
        hands.append(Gripper(carrier, _by_side(subject, fingers), fixed_jaw, dofs))
    return hands


def has_arm(subject: Subject) -> bool:
    """Return whether the robot drives any joint but a wheel.

    A wheel is an endless hinge that carries no other joint.
    """
    model = subject.model
    carries = np.isin(np.arange(model.nv), model.dof_parentid)
    is_wheel = ((model.jnt_type == _HINGE) & (model.jnt_limited == 0))[model.dof_jntid] & ~carries
    return subject.setup is not None or bool((subject.actuation.driven_dofs & ~is_wheel).any())


def corners_of(subject: Subject, geoms: Ints) -> Floats:
    """Return the vertices of these geoms' hulls in the start state."""
    return np.concatenate([hull_of(subject.geoms.shapes[geom]).mesh.vertices for geom in geoms])


def _by_side(subject: Subject, branches: dict[int, Ints]) -> list[Ints]:
    """Return the geoms of each finger.

    In a linkage such as a Robotiq's a finger has several branches, so branches that mirror each
    other are grouped into two sides.
    """
    geoms = list(branches.values())
    if len(geoms) < 4 or len(geoms) % 2:
        return geoms
    anchors = subject.start.xanchor[subject.model.body_jntadr[list(branches)]]
    anchors -= anchors.mean(axis=0)
    across = np.linalg.svd(anchors)[2][0]
    order = np.argsort(anchors @ across)
    mirrored = anchors - 2 * np.outer(anchors @ across, across)
    if not np.allclose(anchors[order], mirrored[order[::-1]], atol=_MIRROR_TOLERANCE_M):
        return geoms
    return [np.concatenate([geoms[index] for index in half]) for half in np.split(order, 2)]


def _solids(subject: Subject, tops: list[int]) -> Ints:
    geoms = subject.geoms
    below = bodies_below(subject.model, tops)[geoms.bodies]
    return np.flatnonzero(geoms.solid & np.isin(geoms.shapes.kinds, CONVEX_KINDS) & below)


def _length_m(subject: Subject, top: int, geoms: Ints) -> float:
    anchor = subject.start.xanchor[subject.model.body_jntadr[top]]
    return float(np.linalg.norm(corners_of(subject, geoms) - anchor, axis=1).max())


def _fixed_jaw(subject: Subject, finger: int) -> Ints:
    """Return the geoms of the fixed jaw that a single finger closes on.

    It is the body of the finger's carrier that reaches furthest out, and so not a camera's mount.
    """
    model, bodies = subject.model, subject.geoms.bodies
    carrier = int(model.body_weldid[model.body_parentid[finger]])
    solids = _solids(subject, [carrier])
    solids = solids[model.body_weldid[bodies[solids]] == carrier]
    if not len(solids):
        return np.asarray(solids)
    furthest = max(solids, key=lambda geom: _length_m(subject, carrier, np.array([geom])))
    return np.asarray(solids[bodies[solids] == bodies[furthest]])
