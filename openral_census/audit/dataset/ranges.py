"""Comparisons of a joint's recorded values with its limits and with its start position."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from openral_census.audit.dataset.comparison import AspectComparison
from openral_census.audit.dataset.lerobot import Channel, Dataset
from openral_census.audit.drive import unit_of
from openral_census.audit.servos import JointServo
from openral_census.audit.settings import DatasetSettings, JointUnit
from openral_census.audit.subject import Subject
from openral_census.geometry.arrays import Floats
from openral_census.records.audit import Finding, amount

GRIPPER_UNTOLD = "the gripper's values do not tell its unit; give dataset.gripper_unit"
_START_THERE = "start where the demonstrations do, or check the joint's zero and direction"


@dataclass(frozen=True, eq=False)
class RecordedJoint:
    """A joint, and how one of the dataset's vectors gives its position."""

    subject: Subject
    joint: int
    usable: Floats
    """The joint's range, narrowed to what its servo can ask for."""
    recorded_in: JointUnit | None
    is_finger: bool
    settings: DatasetSettings

    @property
    def name(self) -> str:
        return self.subject.joint_name(self.joint)

    @property
    def unit(self) -> str:
        return unit_of(self.subject.model, self.joint)

    @property
    def is_share(self) -> bool:
        return self.recorded_in == "normalised"

    def in_model(self, values: Floats | None, if_absent: str) -> Floats | str:
        """Return the least and greatest value in the model's unit, or why they are unknown."""
        if values is None:
            return if_absent
        model, recorded_in = self.subject.model, self.recorded_in
        ends = np.array([values.min(), values.max()])
        if recorded_in is None or (self.unit == "m" and recorded_in == "degrees"):
            return GRIPPER_UNTOLD if self.is_finger else "the dataset's unit is not known"
        if not self.is_share:
            return np.radians(ends) if recorded_in == "degrees" else ends
        if not model.jnt_limited[self.joint]:
            return "the joint has no range to scale to"
        limits = model.jnt_range[self.joint]
        shares = ends / 100 if self.is_finger else ends / 200 + 0.5
        return np.asarray(limits[0] + np.ptp(limits) * shares)

    def seen_in(self, channel: Channel | None, entry: int) -> Floats | str:
        values = None if channel is None or channel.ranges is None else channel.ranges[entry]
        return self.in_model(values, "the dataset has no statistics")

    def beyond(
        self, inner: Floats, outer: Floats, kind: str, message: str, advice: str
    ) -> Finding | None:
        return self.over(max(outer[0] - inner[0], inner[1] - outer[1]), kind, message, advice)

    def over(self, error: float, kind: str, message: str, advice: str) -> Finding | None:
        limit = self.settings.range_m if self.unit == "m" else self.settings.range_rad
        finding = Finding(kind, message, error, limit, self.unit, (self.name,), advice)
        return finding if error > limit else None


def compare_positions(
    joint: RecordedJoint, dataset: Dataset, entry: int
) -> Iterator[AspectComparison]:
    subject, name, unit = joint.subject, joint.name, joint.unit
    start = np.full(2, subject.start.qpos[subject.model.jnt_qposadr[joint.joint]])
    firsts = None if dataset.first_states is None else dataset.first_states[:, entry]
    seen = joint.seen_in(dataset.state, entry)
    yield _compare_range(joint, seen, f"range of {name}", "data_range", "the dataset takes")
    began = joint.in_model(firsts, "the folder has no frames")
    for ends, kind, aspect, where in (
        (seen, "start_range", f"start of {name}", "all that the dataset has"),
        (began, "first_frames", f"first frames of {name}", "the episodes' first frames"),
    ):
        if isinstance(ends, str):
            yield AspectComparison(aspect, None, amount(start[0], unit), untold=ends)
        else:
            finding = joint.beyond(
                start, ends, kind, f"{name} starts outside {where}", _START_THERE
            )
            yield AspectComparison(aspect, _spelt(ends, unit), amount(start[0], unit), finding)


def compare_actions(
    joint: RecordedJoint, action: Channel, entry: int, servo: JointServo | None
) -> Iterator[AspectComparison]:
    """Yield the comparisons of a joint's recorded actions with its range and its servo's scale.

    An action is taken to be a position that is passed to the servo as its control.
    """
    name, seen = joint.name, joint.seen_in(action, entry)
    if servo is None:
        untold = "its actuator is no position servo on the joint"
        yield AspectComparison(f"action of {name}", None, None, untold=untold)
        return
    yield _compare_range(joint, seen, f"action of {name}", "action_range", "the actions take")
    # With no recorded range, controls of -1 and 1 show the servo's scale.
    asked = np.array([-1.0, 1.0]) if isinstance(seen, str) else seen
    message = f"the servo of {name} does not go to the position that its control gives"
    advice = "set its gear to 1 and its gain to its stiffness, or convert in your adapter"
    error = float(np.abs(servo.positions(asked) - asked).max())
    finding = joint.over(error, "servo_scale", message, advice)
    scale = f"control = {servo.slope:.3g} x position {servo.offset + 0.0:+.3g}"
    yield AspectComparison(f"servo of {name}", None, scale, finding)


def _compare_range(
    joint: RecordedJoint, seen: Floats | str, aspect: str, kind: str, who_takes: str
) -> AspectComparison:
    ours = _spelt(joint.usable, joint.unit) if np.isfinite(joint.usable).all() else "unlimited"
    if isinstance(seen, str):
        return AspectComparison(aspect, None, ours, untold=seen)
    message = f"{who_takes} {joint.name} beyond the model's limits"
    advice = "widen its range and its servo's ctrlrange, or check its zero and direction"
    if joint.is_share:
        # Normalised values span the joint's own range, so only a narrower servo can be at fault.
        seen = np.clip(seen, *joint.subject.model.jnt_range[joint.joint])
    finding = joint.beyond(seen, joint.usable, kind, message, advice)
    if joint.is_share and not finding:
        untold = "normalised values fit any limits, and the calibration is not in the dataset"
        return AspectComparison(aspect, None, ours, untold=untold)
    return AspectComparison(aspect, _spelt(seen, joint.unit), ours, finding)


def _spelt(ends: Floats, unit: str) -> str:
    return " to ".join(amount(end, unit) for end in ends)
