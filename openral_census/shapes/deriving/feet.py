"""The bodies that a legged robot stands on."""

import mujoco
import numpy as np

from openral_census.geometry.convex import tight_bounds
from openral_census.robot.fingers import MAX_FINGER_LENGTH_M
from openral_census.scenes.binding import bodies_below, lineage
from openral_census.scenes.geoms import read_geoms
from openral_census.scenes.linkage import HINGE, SLIDE

# A link this near the ground is in its cells: a foot, its toes, and a low ankle.
_FOOT_HEIGHT_M = 0.03


def find_feet(model: mujoco.MjModel, base: int) -> list[int]:
    """Return the lowest bodies of a robot that moves about, if they end two or more legs.

    The robot is taken as drawn, within its limits, so that a kneeling state makes no knee a foot.
    """
    drawn = mujoco.MjData(model)
    limited = (model.jnt_limited != 0) & np.isin(model.jnt_type, (HINGE, SLIDE))
    at = model.jnt_qposadr[limited]
    drawn.qpos[at] = np.clip(drawn.qpos[at], *model.jnt_range[limited].T)
    mujoco.mj_kinematics(model, drawn)
    geoms = read_geoms(model, drawn)
    own = np.flatnonzero(geoms.solid & bodies_below(model, [base])[geoms.bodies])
    if not len(own):
        return []
    soles_m = np.array([tight_bounds(geoms.shapes[geom])[0][2] for geom in own.tolist()])
    ground_m = soles_m.min()
    feet = sorted(set(geoms.bodies[own[soles_m <= ground_m + _FOOT_HEIGHT_M]].tolist()))
    above = [set(lineage(model, foot)) for foot in feet]
    shared = set.intersection(*above)
    legs = [np.flatnonzero(np.isin(model.jnt_bodyid, list(each - shared))) for each in above]
    if not all(map(len, legs)):
        return []
    # Any two legs must part at a hip, whereas fingers part just above their tips.
    partings = [np.isin(model.jnt_bodyid, list(a - b)) for a in above for b in above]
    pairs = np.reshape(partings, (len(feet), len(feet), -1))
    is_a_fork = pairs.any(axis=2) & pairs.any(axis=2).T
    hips_m = drawn.xanchor[[*pairs.argmax(axis=2)[is_a_fork], *(joints[0] for joints in legs)], 2]
    return feet if (hips_m - ground_m > MAX_FINGER_LENGTH_M).all() else []
