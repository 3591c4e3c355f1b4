"""Decodes `openral_msgs/ActionChunk`, including the older form that lacks the later fields."""

from typing import Any

import numpy as np

from openral_census.base.errors import InputError
from openral_census.kernel.actions import Action
from openral_census.openral.messages.fields import seconds


def decode_action(message: Any) -> Action:
    if not hasattr(message, "control_mode"):
        raise InputError("it is not an ActionChunk")
    flat = np.array(message.flat, np.float64)
    shape = (int(message.horizon), int(message.n_dof))
    if len(flat) != shape[0] * shape[1] or not np.isfinite(flat).all():
        raise InputError(f"flat does not hold {shape[0]} finite rows of {shape[1]}")
    return Action(
        mode=int(message.control_mode),
        rows=flat.reshape(shape),
        delta_scale=tuple(map(float, getattr(message, "cartesian_delta_scale", ()))),
        joint_names=tuple(getattr(message, "joint_names", ())),
        tick=int(getattr(message, "tick_index", 0)),
        group_size=int(getattr(message, "tick_group_size", 0)),
        stamp_s=seconds(message.header.stamp),
    )
