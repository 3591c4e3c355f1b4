"""Inferring the unit of a dataset's angles from their size, since its metadata never states it."""

import math

import numpy as np

from openral_census.audit.dataset.comparison import AspectComparison, mismatch
from openral_census.audit.dataset.lerobot import Channel, Dataset
from openral_census.audit.settings import DatasetSettings, JointUnit
from openral_census.geometry.arrays import Floats

_MAX_RADIANS = 2 * math.pi + 0.1
_FULL_SCALE = 100.0
_MAX_STROKE_M = 0.3
# Greater values are a motor's counts, such as 0 to 255.
_MAX_JAW_DEGREES = 180.0
_EVERY_UNIT: tuple[JointUnit, ...] = ("radians", "degrees", "normalised")


def possible_units(
    dataset: Dataset, hinges: list[int], settings: DatasetSettings
) -> tuple[JointUnit, ...]:
    """Return the units that the arm's angles may be in.

    `hinges` are the arm's entries in the state.

    `settings.recorded_unit` counts only if the values allow it.
    """
    possible = _allowed_by_values(dataset, hinges)
    return (settings.recorded_unit,) if settings.recorded_unit in possible else possible


def possible_action_units(
    action: Channel, hinges: list[int], of_state: tuple[JointUnit, ...]
) -> tuple[JointUnit, ...]:
    """Return the units that the action's values allow, keeping to the state's units if any fits."""
    if action.ranges is None or not hinges:
        return _EVERY_UNIT
    own = _allowed_by_size(np.abs(action.ranges[hinges]).max())
    return tuple(unit for unit in own if unit in of_state) or own


def possible_gripper_units(
    ends: Floats | None, of_arm: tuple[JointUnit, ...], settings: DatasetSettings, *, slides: bool
) -> tuple[JointUnit, ...]:
    """Return the units that a gripper's least and greatest value allow, whatever the arm's is.

    "radians" stands for the model's own unit, and "normalised" for 0 to 100 of the travel.
    """
    if settings.gripper_unit:
        return (settings.gripper_unit,)
    if ends is None:
        return ()
    size = np.abs(ends).max()
    is_small = size <= (_MAX_STROKE_M if slides else _MAX_RADIANS)
    if is_small and of_arm == ("radians",):
        return ("radians",)
    may_be_a_share = ends[0] >= 0 and size <= _FULL_SCALE
    if may_be_a_share and (of_arm == ("normalised",) or size == _FULL_SCALE):
        return ("normalised",)
    allowed: dict[JointUnit, bool] = {
        "normalised": may_be_a_share and size > 1,
        "degrees": not slides and size <= _MAX_JAW_DEGREES,
        "radians": is_small,
    }
    return tuple(unit for unit, is_allowed in allowed.items() if is_allowed)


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
) -> AspectComparison:
    theirs, ours = " or ".join(possible), settings.unit
    if ours not in possible:
        message = f"the dataset's {aspect} is {theirs}, and the policy is given {ours}"
        advice = "convert in your adapter, and say so in dataset.unit"
        return AspectComparison(
            aspect, theirs, ours, mismatch(aspect.replace(" ", "_"), message, (), advice)
        )
    untold = "the values allow several; give dataset.recorded_unit" if possible[1:] else None
    return AspectComparison(aspect, theirs, ours, untold=untold)
