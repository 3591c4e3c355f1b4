"""A state's MJCF as MuJoCo parsed it, which can be edited and keeps what compiling discards."""

import mujoco

from openral_census.base.errors import NotApplicableError
from openral_census.scenes.sources.snapshot import STAND_IN, is_compiled, mjcf_of
from openral_census.scenes.state import State


def load_spec(state: State, *, keep_visuals: bool = True) -> mujoco.MjSpec:
    """Return the state's parsed MJCF.

    Without `keep_visuals`, the MJCF's own `discardvisual` holds, as in the compiled model.
    """
    spec = _parsed(state)
    if keep_visuals:
        spec.compiler.discardvisual = False
    return spec


def _parsed(state: State) -> mujoco.MjSpec:
    if state.file is None:
        return mujoco.MjSpec.from_string(mjcf_of(state))
    if is_compiled(state.file):
        raise NotApplicableError("it needs the scene's MJCF, and an .mjb holds none")
    text = mjcf_of(state).encode()
    return mujoco.MjSpec.from_file(str(state.file.with_name(STAND_IN)), {STAND_IN: text})
