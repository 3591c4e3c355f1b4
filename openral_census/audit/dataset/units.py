"""The unit of a dataset's angles, which its metadata never states, from the values' sizes."""

import math

import numpy as np

from openral_census.audit.dataset.comparison import Comparison, mismatch
from openral_census.audit.dataset.lerobot import Channel, Dataset
from openral_census.audit.settings import DatasetSettings, JointUnit

_MAX_RADIANS = 2 * math.pi + 0.1
_FULL_SCALE = 100.0
_EVERY_UNIT: tuple[JointUnit, ...] = ("radians", "degrees", "normalised")


def possible_units(
    dataset: Dataset, hinges: list[int], settings: DatasetSettings
) -> tuple[JointUnit, ...]:
    """`hinges` are the state's entries for the arm. The settings only choose among what may be."""
    possible = _allowed_by_values(dataset, hinges)
    return (settings.recorded_unit,) if settings.recorded_unit in possible else possible


def possible_action_units(
    action: Channel, hinges: list[int], of_state: tuple[JointUnit, ...]
) -> tuple[JointUnit, ...]:
    """Those of the state's that the action's own values allow; if none, what its values say."""
    if action.ranges is None or not hinges:
        return _EVERY_UNIT
    own = _allowed_by_size(np.abs(action.ranges[hinges]).max())
    return tuple(unit for unit in own if unit in of_state) or own


def _allowed_by_values(dataset: Dataset, hinges: list[int]) -> tuple[JointUnit, ...]:
    state, action = dataset.state, dataset.action
    if state is None or state.ranges is None or not hinges:
        return _EVERY_UNIT
    size = np.abs(state.ranges[hinges]).max()
    if (
        size > _MAX_RADIANS
        and action
        and action.ranges is not None
        and (action.names, action.size) == (state.names, state.size)
    ):
        size = max(size, np.abs(action.ranges[hinges]).max())
    # LeRobot clips a normalised reading, so one that is exactly 100 was clipped.
    return ("normalised",) if size == _FULL_SCALE else _allowed_by_size(size)


def _allowed_by_size(size: float) -> tuple[JointUnit, ...]:
    """Return the units that an angle of this greatest magnitude may be in."""
    if size <= _MAX_RADIANS:
        return ("radians",)
    return ("degrees",) if size > _FULL_SCALE else ("degrees", "normalised")


def compare_units(
    possible: tuple[JointUnit, ...], settings: DatasetSettings, aspect: str = "unit"
) -> Comparison:
    theirs, ours = " or ".join(possible), settings.unit
    if ours not in possible:
        message = f"the dataset's {aspect} is {theirs}, and the policy is given {ours}"
        advice = "convert in your adapter, and say so in dataset.unit"
        return Comparison(
            aspect, theirs, ours, mismatch(aspect.replace(" ", "_"), message, (), advice)
        )
    untold = "the values allow several; give dataset.recorded_unit" if possible[1:] else None
    return Comparison(aspect, theirs, ours, untold=untold)
