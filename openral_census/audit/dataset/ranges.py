"""A joint's recorded positions against its limits, and its start against those positions."""

from collections.abc import Iterator

import numpy as np

from openral_census.audit.dataset.comparison import Comparison
from openral_census.audit.dataset.lerobot import Dataset
from openral_census.audit.drive import unit_of
from openral_census.audit.settings import DatasetSettings, JointUnit
from openral_census.audit.subject import Subject
from openral_census.geometry.arrays import Floats
from openral_census.records.audit import Finding, amount

_START_THERE = "start where the demonstrations do, or check the joint's zero and direction"


def compare_positions(
    subject: Subject,
    dataset: Dataset,
    entry: int,
    joint: int,
    recorded_in: JointUnit | None,
    is_finger: bool,
    settings: DatasetSettings,
) -> Iterator[Comparison]:
    model, name, unit = subject.model, subject.joint_name(joint), unit_of(subject.model, joint)
    limits = model.jnt_range[joint] if model.jnt_limited[joint] else None
    start = np.full(2, subject.start.qpos[model.jnt_qposadr[joint]])
    ranges = dataset.state.ranges if dataset.state else None
    recorded = None if ranges is None else ranges[entry]
    firsts = None if dataset.first_states is None else dataset.first_states[:, entry]
    # Beside degrees too, LeRobot gives a gripper as 0 to 100 of its travel.
    is_share = recorded_in == "normalised" or (is_finger and recorded_in == "degrees")

    def in_model(values: Floats | None, if_absent: str) -> Floats | str:
        """The least and the greatest in the model's unit, or why they are untold."""
        if values is None:
            return if_absent
        ends = np.array([values.min(), values.max()])
        if recorded_in is None or (unit == "m" and recorded_in == "degrees" and not is_share):
            return "the unit is untold"
        if not is_share:
            return np.radians(ends) if recorded_in == "degrees" else ends
        if limits is None:
            return "the joint has no range to scale to"
        return np.asarray(
            limits[0] + np.ptp(limits) * (ends / 100 if is_finger else ends / 200 + 0.5)
        )

    def judge(inner: Floats, outer: Floats, kind: str, message: str, advice: str) -> Finding | None:
        beyond = max(outer[0] - inner[0], inner[1] - outer[1])
        limit = settings.range_m if unit == "m" else settings.range_rad
        return (
            Finding(kind, message, beyond, limit, unit, (name,), advice) if beyond > limit else None
        )

    seen, aspect = in_model(recorded, "the dataset has no statistics"), f"range of {name}"
    if isinstance(seen, str):
        yield Comparison(aspect, None, _spelt(limits, unit), untold=seen)
    elif is_share:
        untold = "normalised values fit any limits, and the calibration is not in the dataset"
        yield Comparison(aspect, None, _spelt(limits, unit), untold=untold)
    else:
        message = f"the dataset takes {name} beyond the model's limits"
        advice = "widen its range, or check its zero and direction"
        finding = None if limits is None else judge(seen, limits, "data_range", message, advice)
        yield Comparison(aspect, _spelt(seen, unit), _spelt(limits, unit) or "unlimited", finding)

    began = in_model(firsts, "the folder has no frames")
    for ends, kind, aspect, where in (
        (seen, "start_range", f"start of {name}", "all that the dataset has"),
        (began, "first_frames", f"first frames of {name}", "the episodes' first frames"),
    ):
        if isinstance(ends, str):
            yield Comparison(aspect, None, amount(start[0], unit), untold=ends)
        else:
            finding = judge(start, ends, kind, f"{name} starts outside {where}", _START_THERE)
            yield Comparison(aspect, _spelt(ends, unit), amount(start[0], unit), finding)


def _spelt(ends: Floats | None, unit: str) -> str | None:
    return None if ends is None else " to ".join(amount(end, unit) for end in ends)
