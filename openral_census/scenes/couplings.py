"""Joints that a scene ties together, such as the two fingers of a gripper."""

from collections.abc import Collection, Mapping

import mujoco
import numpy as np
from numpy.polynomial.polynomial import polyval


def followers(
    model: mujoco.MjModel, start: mujoco.MjData, leaders: Mapping[int, float], own: Collection[int]
) -> dict[int, float]:
    """Return where equalities put the joints that are not the robot's `own`, given the leaders."""
    at_zero, at_start = model.qpos0[model.jnt_qposadr], start.qpos[model.jnt_qposadr]
    moved = {joint: value for joint, value in leaders.items() if value != at_start[joint]}
    tied = (model.eq_type == int(mujoco.mjtEq.mjEQ_JOINT)) & (model.eq_obj2id >= 0)
    found = {}
    for equality in np.flatnonzero(tied & (start.eq_active != 0)):
        first, second = int(model.eq_obj1id[equality]), int(model.eq_obj2id[equality])
        # Measured from qpos0, the first joint is this polynomial of the second.
        terms = model.eq_data[equality, :5]
        if second in moved and first not in own:
            found[first] = at_zero[first] + polyval(moved[second] - at_zero[second], terms)
        elif first in moved and second not in own and terms[1] and not terms[2:].any():
            found[second] = at_zero[second] + (moved[first] - at_zero[first] - terms[0]) / terms[1]
    return {joint: float(value) for joint, value in found.items()}
