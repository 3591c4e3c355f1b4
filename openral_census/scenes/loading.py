"""A compiled model at its start state, with MuJoCo's errors and warnings turned into ours."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import mujoco
import numpy as np

from openral_census.base.errors import InputError, unknown_name
from openral_census.scenes.sources.rows import OF_THE_DATA, Row, apply_row
from openral_census.scenes.state import State

RESET_KEYFRAME, _HOME_KEYFRAME = "reset", "home"


def names_of(model: mujoco.MjModel, kind: mujoco.mjtObj, count: int) -> dict[str, int]:
    names = (mujoco.mj_id2name(model, kind, index) for index in range(count))
    return {name: index for index, name in enumerate(names) if name}


def look_up(what: str, name: str, ids: Mapping[str, int]) -> int:
    if name not in ids:
        raise InputError(unknown_name(what, name, ids))
    return ids[name]


def keyframes_of(model: mujoco.MjModel) -> dict[str, int]:
    """Return the keyframes' ids by name, or by number for those with no name."""
    names = [model.key(index).name for index in range(model.nkey)]
    # Prefix a number with # if another keyframe has that number as its name.
    return {name or "#" * (str(n) in names) + str(n): n for n, name in enumerate(names)}


def start_keyframe(model: mujoco.MjModel, given: str | None, *, has_a_row: bool) -> int | None:
    """Return the keyframe given, else `reset`, else `home` or the first unless a row poses it."""
    keyframes = keyframes_of(model)
    if given is not None:
        numbered = {str(index): index for index in range(model.nkey)} | keyframes
        return look_up("keyframe", given, numbered if given in numbered else keyframes)
    fallback = keyframes.get(_HOME_KEYFRAME, 0) if model.nkey and not has_a_row else None
    return keyframes.get(RESET_KEYFRAME, fallback)


def reset_data(
    model: mujoco.MjModel, keyframe: str | None, row: Row, warnings: list[str]
) -> mujoco.MjData:
    """Return data at the start keyframe, with `row` applied."""
    data = mujoco.MjData(model)
    if (chosen := start_keyframe(model, keyframe, has_a_row=bool(row))) is not None:
        mujoco.mj_resetDataKeyframe(model, data, chosen)
        others = {number: name for name, number in keyframes_of(model).items()}
        if (name := others.pop(chosen)) != RESET_KEYFRAME and keyframe is None:
            warnings.append(
                f"no keyframe is named {RESET_KEYFRAME!r}, so the start state is keyframe {name}"
                + f"; --keyframe picks another: {', '.join(others.values())}" * bool(others)
            )
    pose_as(row, model, data)
    return data


def pose_as(row: Row, model: mujoco.MjModel, data: mujoco.MjData) -> None:
    set_positions(row, model, data)
    place_everything(model, data)


def set_positions(row: Row, model: mujoco.MjModel, data: mujoco.MjData) -> None:
    apply_row(row, OF_THE_DATA, data)
    if "body_pos" in row or "body_quat" in row:
        _follow_moved_mocaps(model, data, row)


def _follow_moved_mocaps(model: mujoco.MjModel, data: mujoco.MjData, row: Row) -> None:
    """Move mocap bodies to the row's body poses, which a keyframe's values would override."""
    bodies = np.flatnonzero(model.body_mocapid >= 0)
    for own, of_the_body in (("mocap_pos", "body_pos"), ("mocap_quat", "body_quat")):
        if of_the_body in row and own not in row:
            getattr(data, own)[model.body_mocapid[bodies]] = getattr(model, of_the_body)[bodies]


def place_everything(model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """Compute the poses and the contacts."""
    place_bodies(model, data)
    mujoco.mj_fwdPosition(model, data)


def place_bodies(model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """Compute the poses of bodies and geoms, which must be finite."""
    if len(addresses := np.flatnonzero(~np.isfinite(data.qpos))):
        address = addresses[0]
        joint = int(np.searchsorted(model.jnt_qposadr, address, side="right")) - 1
        name = model.joint(joint).name or f"#{joint}"
        raise InputError(f"joint {name} is {data.qpos[address]}")
    mujoco.mj_kinematics(model, data)
    if not math.isfinite(data.geom_xpos.sum() + data.geom_xmat.sum()):
        geom = np.isfinite(data.geom_xpos + data.geom_xmat[:, :3]).all(axis=1).argmin()
        raise InputError(f"geom {model.geom(geom).name or f'#{geom}'} has no finite pose")


@contextmanager
def awake(model: mujoco.MjModel) -> Iterator[None]:
    """Disable sleep for a while, since with it MuJoCo would not place a fixed body again."""
    flags = model.opt.enableflags
    model.opt.enableflags = flags & ~int(getattr(mujoco.mjtEnableBit, "mjENBL_SLEEP", 0))
    try:
        yield
    finally:
        model.opt.enableflags = flags


@contextmanager
def blaming(state: State) -> Iterator[None]:
    try:
        yield
    except (InputError, mujoco.FatalError) as error:
        raise InputError(f"{state.origin}: {error}") from error


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Collect MuJoCo's warnings, which it would print and log to a file in the working folder."""
    warnings: list[str] = []
    previous = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda text: warnings.append(f"MuJoCo: {text.strip()}"))
    try:
        yield warnings
    finally:
        mujoco.set_mju_user_warning(previous)
