"""A state saved as one vector, as by `mj_getState`: which of its columns hold what.

A vector's form is named by the members of `mjtState` in it, as in `time_qpos_qvel` or `physics`.
"""

import re
from functools import cache
from itertools import pairwise

import mujoco
import numpy as np

from openral_census.base.errors import InputError
from openral_census.base.files.array_file import UNNAMED
from openral_census.base.tables import counted
from openral_census.geometry.arrays import Floats

FLATTENED = "flattened"
"""A state of robosuite or mujoco-py, which begins with the time."""

_SIGNATURES = {
    name.removeprefix("mjSTATE_").lower(): int(member)
    for name, member in mujoco.mjtState.__members__.items()
    if name.startswith("mjSTATE_")
}
_PARTS = {name: bit for name, bit in _SIGNATURES.items() if bit.bit_count() == 1}
_MEMBER = re.compile("|".join(sorted(_SIGNATURES, key=len, reverse=True)))
_WITH_TIME = ("time_qpos_qvel", "time_qpos_qvel_act")
_IN_USE = (
    *("qpos", *_WITH_TIME, "fullphysics", "fullphysics_user", "integration"),
    # MuJoCo's, Gymnasium's, and dm_control's without plugins and with them.
    *("physics", "qpos_qvel", "qpos_qvel_act", "qpos_qvel_act_plugin"),
)
# The names that do not say a vector's form, with the forms that each may have.
_FORMS = dict.fromkeys(("qpos", UNNAMED, "state", "states"), _IN_USE) | {
    FLATTENED: ("qpos", *_WITH_TIME)
}
# Well above the rounding of a quaternion that was typed with three digits.
_UNIT_TOLERANCE = 1e-2

Columns = dict[str, slice]


def names_a_vector(name: str) -> bool:
    return name in _FORMS or bool(_signature_of(name) & _PARTS["qpos"])


def says_its_form(name: str) -> bool:
    return _FORMS.get(name) != _IN_USE


def columns_of(name: str, vector: Floats, model: mujoco.MjModel) -> Columns:
    """Return the columns of each part of a vector that was saved under this name.

    Raises:
        InputError: No form has this width, or two have and the values allow both.
    """
    if name in _FORMS and len(vector) == model.nq:
        return {"qpos": slice(0, model.nq)}
    forms: dict[str, Columns] = {}
    for form in _FORMS.get(name, (name,)):
        if (columns := _columns_in(form, model)) not in forms.values():
            forms[form] = columns
    fitting = {form: columns for form, columns in forms.items() if _width(columns) == len(vector)}
    if not fitting:
        widths = ", or ".join(f"{_width(columns)} in {form}" for form, columns in forms.items())
        raise InputError(f"a row has {counted(len(vector), 'value')}, but the model has {widths}")
    possible = list(fitting.values())
    if possible[1:]:
        possible = [c for c in possible if _has_unit_quaternions(vector[c["qpos"]], model)]
    if len(possible) != 1:
        readings = " or ".join(f"({', '.join(columns)})" for columns in fitting.values())
        calls = " or ".join(f"numpy.savez(file, {form}=rows)" for form in fitting)
        raise InputError(
            f"a row of {counted(len(vector), 'value')} is ambiguous, as it may be {readings}; "
            f"say which by the array's name: {calls}"
        )
    return possible[0]


@cache
def _signature_of(form: str) -> int:
    """Return the `mjtState` bits that a name lists in MuJoCo's order, or else 0."""
    members = _MEMBER.findall(form)
    bits = [_SIGNATURES[member] for member in members]
    is_in_order = all(a & -a < b & -b and not a & b for a, b in pairwise(bits))
    return sum(bits) if "_".join(members) == form and is_in_order else 0


def _columns_in(form: str, model: mujoco.MjModel) -> Columns:
    columns, start = {}, 0
    for part, bit in _PARTS.items():
        if bit & _signature_of(form):
            size = mujoco.mj_stateSize(model, bit)
            if size or part == "qpos":
                columns[part] = slice(start, start + size)
            start += size
    return columns


def _width(columns: Columns) -> int:
    return int(max(part.stop for part in columns.values()))


def _has_unit_quaternions(qpos: Floats, model: mujoco.MjModel) -> bool:
    """Return whether these can be the positions. Read a column off, a quaternion is not unit."""
    free, ball = (
        model.jnt_qposadr[model.jnt_type == int(kind)]
        for kind in (mujoco.mjtJoint.mjJNT_FREE, mujoco.mjtJoint.mjJNT_BALL)
    )
    quaternions = qpos[np.concatenate([free + 3, ball])[:, None] + np.arange(4)]
    return bool((np.abs(np.linalg.norm(quaternions, axis=1) - 1) <= _UNIT_TOLERANCE).all())
