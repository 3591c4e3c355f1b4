"""A state's MJCF as MuJoCo parsed it: what the compiled model has forgotten, and can be edited."""

import mujoco

from openral_census.audit.result import NotApplicableError
from openral_census.base.files.reading import read_text
from openral_census.scenes.sources.kitchens.kitchen import kitchen_mjcf
from openral_census.scenes.state import State

_STAND_IN = "openral_census_source.xml"


def load_spec(state: State) -> mujoco.MjSpec:
    if state.file is None:
        return mujoco.MjSpec.from_string(kitchen_mjcf(state.scene, state.layout))
    if state.file.suffix.lower() == ".mjb":
        raise NotApplicableError("it needs the scene's MJCF, and an .mjb holds none")
    text = read_text(state.file).lstrip().encode()
    return mujoco.MjSpec.from_file(str(state.file.with_name(_STAND_IN)), {_STAND_IN: text})
