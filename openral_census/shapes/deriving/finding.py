"""Which bodies of a MuJoCo model are the robot."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import mujoco
import numpy as np

from openral_census.base.errors import InputError
from openral_census.base.tables import listed
from openral_census.scenes.binding import bodies_below, body_ids, is_movable, lineage
from openral_census.scenes.loading import look_up

HINGE, SLIDE = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)
# A motorised door, drawer or turntable has fewer joints in a row than an arm.
_JOINTS_OF_AN_ARM = 3
_TRANSMISSION, _WRAP = mujoco.mjtTrn, mujoco.mjtWrap


@dataclass(frozen=True)
class FoundRobot:
    tops: list[int]
    """The robot's joints are in these bodies and below them."""
    reason: str
    actuated_furniture: list[int]


def find_robot(model: mujoco.MjModel, root: str | None) -> FoundRobot:
    """Return the trees of bodies that are the robot.

    A tree is a jointed body with no joint above it, and all below it.
    """
    if root is not None:
        if (body := look_up("--root body", root, body_ids(model))) == 0:
            raise InputError("--root world would make the whole scene the robot; name its base")
        return FoundRobot([body], "as --root says", [])
    depths = _joints_in_a_row(model)
    if not depths:
        raise InputError("has no hinge or slide, so no robot")
    actuated = sorted({_top_of(model, body) for body in _actuated_bodies(model)} & depths.keys())
    if not actuated:
        if len(depths) > 1:
            raise _ambiguous(model, "no actuator marks the robot", depths)
        return FoundRobot(list(depths), "the only tree of hinges and slides", [])

    enough = min(_JOINTS_OF_AN_ARM, max(depths[top] for top in actuated))
    if enough < _JOINTS_OF_AN_ARM <= max(depths.values()):
        raise _ambiguous(model, "the longest chain of joints has no actuator", depths)
    arms = [top for top in actuated if depths[top] >= enough]
    if len(arms) > 1 and (enough == 1 or not all(_stands_still(model, top) for top in arms)):
        raise _ambiguous(model, "actuators drive several things that may be the robot", arms)
    return FoundRobot(arms, "marked by its actuators", [top for top in actuated if top not in arms])


def joints_of(model: mujoco.MjModel, body: int) -> range:
    first = int(model.body_jntadr[body])
    return range(first, first + int(model.body_jntnum[body]))


def _top_of(model: mujoco.MjModel, body: int) -> int:
    return min((each for each in lineage(model, body) if model.body_jntnum[each]), default=0)


def _joints_in_a_row(model: mujoco.MjModel) -> dict[int, int]:
    """Return, by tree, the most hinges and slides between its top and any of its bodies."""
    bodies = model.jnt_bodyid[np.isin(model.jnt_type, (HINGE, SLIDE))]
    counts = np.bincount(bodies, minlength=model.nbody)
    depths = dict[int, int]()
    for body in np.unique(bodies).tolist():
        top = _top_of(model, body)
        depths[top] = max(depths.get(top, 0), int(counts[lineage(model, body)].sum()))
    return depths


def _actuated_bodies(model: mujoco.MjModel) -> Iterator[int]:
    targets = model.actuator_trnid[:, 0].tolist()
    for kind, target in zip(model.actuator_trntype.tolist(), targets, strict=True):
        if kind in (int(_TRANSMISSION.mjTRN_JOINT), int(_TRANSMISSION.mjTRN_JOINTINPARENT)):
            yield int(model.jnt_bodyid[target])
        elif kind in (int(_TRANSMISSION.mjTRN_SITE), int(_TRANSMISSION.mjTRN_SLIDERCRANK)):
            yield int(model.site_bodyid[target])
        elif kind == int(_TRANSMISSION.mjTRN_BODY):
            yield target
        elif kind == int(_TRANSMISSION.mjTRN_TENDON):
            first = model.tendon_adr[target]
            for wrap in range(first, first + model.tendon_num[target]):
                if model.wrap_type[wrap] == int(_WRAP.mjWRAP_JOINT):
                    yield int(model.jnt_bodyid[model.wrap_objid[wrap]])
                elif model.wrap_type[wrap] == int(_WRAP.mjWRAP_SITE):
                    yield int(model.site_bodyid[model.wrap_objid[wrap]])


def _stands_still(model: mujoco.MjModel, top: int) -> bool:
    """Return whether a tree is bolted down, as several arms must be to share one base frame."""
    is_bolted = all(model.jnt_type[joint] in (HINGE, SLIDE) for joint in joints_of(model, top))
    return is_bolted and not is_movable(model)[model.body_parentid[top]]


def _ambiguous(model: mujoco.MjModel, problem: str, tops: Iterable[int]) -> InputError:
    names = list(body_ids(model))
    candidates = []
    for top in tops:
        count = int(bodies_below(model, [top])[model.jnt_bodyid].sum())
        parent = int(model.body_parentid[top])
        is_alone = parent and bodies_below(model, [parent])[model.jnt_bodyid].sum() == count
        candidates.append((count, names[parent if is_alone else top]))
    ranked = sorted(candidates, key=lambda candidate: -candidate[0])
    choices = listed(f"{name} ({count} joint{'s' * (count > 1)})" for count, name in ranked)
    return InputError(f"{problem}; choose with --root BODY from: {choices}")
