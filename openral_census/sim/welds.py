"""Arms that a weld to a mocap body drives, as MetaWorld's is."""

from dataclasses import dataclass

import mujoco
import numpy as np

_WELD, _SITE = int(mujoco.mjtEq.mjEQ_WELD), int(mujoco.mjtObj.mjOBJ_SITE)


@dataclass(frozen=True)
class MocapWeld:
    equality: int
    leader: int
    """The mocap body."""
    body: int


def mocap_welds(model: mujoco.MjModel, start: mujoco.MjData) -> list[MocapWeld]:
    welds = []
    for equality in np.flatnonzero((model.eq_type == _WELD) & (start.eq_active != 0)).tolist():
        ends = [int(model.eq_obj1id[equality]), int(model.eq_obj2id[equality])]
        if model.eq_objtype[equality] == _SITE:
            ends = model.site_bodyid[ends].tolist()
        for own, other in (ends, ends[::-1]):
            leader = int(model.body_rootid[other])
            if model.body_mocapid[leader] >= 0 and model.body_treeid[own] >= 0:
                welds.append(MocapWeld(equality, leader, own))
    return welds
