"""The unit of a dataset's angles, which its metadata never states, from the values' sizes."""

import math

import numpy as np

from openral_census.audit.dataset.comparison import Comparison, mismatch
from openral_census.audit.dataset.lerobot import Dataset
from openral_census.audit.settings import DatasetSettings, JointUnit

_MAX_RADIANS = 2 * math.pi + 0.1
_FULL_SCALE = 100.0


def possible_units(
    dataset: Dataset, hinges: list[int], settings: DatasetSettings
) -> tuple[JointUnit, ...]:
    """`hinges` are the state's entries for the arm. The settings only choose among what may be."""
    possible = _allowed_by_values(dataset, hinges)
    return (settings.recorded_unit,) if settings.recorded_unit in possible else possible


def _allowed_by_values(dataset: Dataset, hinges: list[int]) -> tuple[JointUnit, ...]:
    state, action = dataset.state, dataset.action
    if state is None or state.ranges is None or not hinges:
        return "radians", "degrees", "normalised"
    sizes = np.abs(state.ranges[hinges])
    if sizes.max() <= _MAX_RADIANS:
        return ("radians",)
    if (
        action
        and action.ranges is not None
        and (action.names, action.size) == (state.names, state.size)
    ):
        sizes = np.append(sizes, np.abs(action.ranges[hinges]))
    if sizes.max() > _FULL_SCALE:
        return ("degrees",)
    # LeRobot clips a normalised reading, so one that is exactly 100 was clipped.
    return ("normalised",) if sizes.max() == _FULL_SCALE else ("degrees", "normalised")


def compare_units(possible: tuple[JointUnit, ...], settings: DatasetSettings) -> Comparison:
    theirs, ours = " or ".join(possible), settings.unit
    if ours not in possible:
        message = f"the dataset's unit is {theirs}, and the policy is given {ours}"
        advice = "convert in your adapter, and say so in dataset.unit"
        return Comparison("unit", theirs, ours, mismatch("unit", message, (), advice))
    untold = "the values allow several; give dataset.recorded_unit" if possible[1:] else None
    return Comparison("unit", theirs, ours, untold=untold)
